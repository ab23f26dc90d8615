"""Write labels to a copy of an HDF5 file, or convert any log to the D4RL layout."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

import numpy as np

from bco_core.actions import make_column_names
from bco_core.arrays import Numbers
from bco_core.io.file_tree import FileEntry
from bco_core.io.formats.conversion import build_step_arrays, iter_uniform_batches
from bco_core.io.formats.hdf5_file import import_h5py
from bco_core.io.formats.named_arrays import LABEL_METADATA_KEYS, Arrays
from bco_core.io.labels import RECORD_KEY
from bco_core.io.writer_types import FileWriter, LabelledLog

CHUNK_ROW_COUNT = 16_384  # Of a dataset that grows by batches.


@dataclass(frozen=True)
class CopyExporter:
    """Copies a file's bytes, and then replaces the label arrays of its groups.

    Attributes:
        action_key: The name of the actions' dataset.
        split_labels: Returns the label arrays of one batch, by the path of their group.
        is_flat: Whether every batch continues the same group.
    """

    entry: FileEntry
    action_key: str
    split_labels: Callable[[LabelledLog], dict[str, Arrays]]
    is_flat: bool

    def __call__(self, labelled: LabelledLog) -> FileWriter:
        """Return the writer of the labelled copy."""
        import_h5py()
        return partial(self._write_file, labelled)

    def _write_file(self, labelled: LabelledLog, file: IO[bytes]) -> None:
        with self.entry.open_stream() as source:
            shutil.copyfileobj(source, file)
        names = labelled.array_labels.action_space.names
        has_names = names != make_column_names("action", len(names))
        is_resizable = self.is_flat and labelled.batches is not None
        with _open_output(file, "r+") as (output, check_writes):
            output.attrs[RECORD_KEY] = labelled.labels.record.to_json()
            for batch_index, batch in enumerate(labelled.iter_batches()):
                exporter = batch.table.native_exporters[".hdf5"]
                assert isinstance(exporter, CopyExporter)
                for group_path, arrays in exporter.split_labels(batch).items():
                    group = output[group_path]
                    if batch_index == 0 or not self.is_flat:
                        for key in set(group) & {self.action_key, *LABEL_METADATA_KEYS}:
                            del group[key]
                    for key, values in arrays.items():
                        name = self.action_key if key == "actions" else key
                        _append_rows(group, name, values, is_resizable=is_resizable)
                    if has_names:
                        group[self.action_key].attrs["names"] = json.dumps(names)
                    check_writes()


def export_hdf5(labelled: LabelledLog) -> FileWriter:
    """Return a writer that converts a log of any format to the D4RL layout."""
    import_h5py()

    def write_file(file: IO[bytes]) -> None:
        with _open_output(file, "w") as (output, check_writes):
            for batch in iter_uniform_batches(labelled):
                for key, values in _build_d4rl_arrays(batch).items():
                    _append_rows(output, key, values, is_resizable=labelled.batches is not None)
                    check_writes()
            output["observations"].attrs["names"] = json.dumps(labelled.state_names)
            output["actions"].attrs["names"] = json.dumps(labelled.array_labels.action_space.names)
            output.attrs[RECORD_KEY] = labelled.labels.record.to_json()

    return write_file


def _build_d4rl_arrays(labelled: LabelledLog) -> Arrays:
    arrays = build_step_arrays(labelled)
    arrays["observations"] = arrays.pop("obs")
    arrays["timeouts"] = np.roll(arrays.pop("episode_starts"), -1)
    arrays["terminals"] = np.zeros_like(arrays["timeouts"])
    arrays.setdefault("rewards", np.zeros(len(arrays["timeouts"]), np.float32))
    return arrays


def _append_rows(group: Any, key: str, values: Numbers, *, is_resizable: bool) -> None:
    row_shape = values.shape[1:]
    if not is_resizable:
        group[key] = values
    elif key not in group:
        chunks = (CHUNK_ROW_COUNT, *row_shape)
        group.create_dataset(key, data=values, maxshape=(None, *row_shape), chunks=chunks)
    else:
        dataset = group[key]
        start = len(dataset)
        dataset.resize(start + len(values), axis=0)
        dataset[start:] = values


@contextmanager
def _open_output(file: IO[bytes], mode: str) -> Iterator[tuple[Any, Callable[[], None]]]:
    """Yield an h5py file, and a function that raises the first `OSError` of writing it."""
    guarded_file = _ErrorDeferringFile(file)
    try:
        with import_h5py().File(guarded_file, mode) as output:
            yield output, guarded_file.raise_error
    finally:
        guarded_file.raise_error()  # It is the cause of any error that h5py has raised since.


class _ErrorDeferringFile:
    """Hides I/O errors from the HDF5 library, which crashes if it fails to flush a file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._error: OSError | None = None
        self.read = partial(self._call, file.read, b"")
        self.readinto = partial(self._call, file.readinto, 0)  # type: ignore[attr-defined]
        self.write = partial(self._call, file.write, 0)
        self.seek = partial(self._call, file.seek, 0)
        self.tell = partial(self._call, file.tell, 0)
        self.truncate = partial(self._call, file.truncate, 0)
        self.flush = partial(self._call, file.flush, None)

    def raise_error(self) -> None:
        """Raise the first error, if there has been one."""
        if self._error:
            raise self._error

    def _call(self, method: Callable[..., object], failure_result: object, *args: object) -> object:
        if not self._error:
            try:
                return method(*args)
            except OSError as error:
                self._error = error
        return failure_result
