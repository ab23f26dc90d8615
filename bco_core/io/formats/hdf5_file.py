"""Open an HDF5 file and find its arrays. pyfive reads it, since h5py does not run in a browser."""

import io
import math
import sys
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import IO, Any

import numpy as np

from bco_core.arrays import Numbers
from bco_core.formatting import sanitise_text
from bco_core.io.file_tree import FileEntry, ReadBudget, get_natural_sort_key
from bco_core.io.formats import require_formats_extra
from bco_core.io.formats.named_arrays import NUMERIC_KINDS, Arrays, is_tabular
from bco_core.io.options import LogError
from bco_core.progress import ProgressGenerator

with require_formats_extra("HDF5"):
    import pyfive

IS_BROWSER = sys.platform == "emscripten"
MAX_GROUP_DEPTH = 6
END_ADDRESS_OFFSETS = {0: 40, 1: 44, 2: 28, 3: 28}  # Of the end-of-file address, by version.

type Datasets = dict[str, Any]
"""Unloaded pyfive or h5py datasets, by path."""


def iter_read_with_fallback[T](
    entry: FileEntry, budget: ReadBudget, iter_read: Callable[[Any], ProgressGenerator[T]]
) -> ProgressGenerator[T]:
    """Run `iter_read` on the file opened with pyfive and, if that fails, with h5py.

    pyfive does not support LZF compression or the chunk indexes of `libver="latest"`.
    """
    initial_usage = budget.byte_count, budget.row_count
    cause = ""
    openers: list[Callable[[IO[bytes]], Any]] = [
        lambda source: pyfive.File(_FileWithoutDescriptor(source))
    ]
    alternative_cause = ""
    if IS_BROWSER:
        alternative_cause = ", or is stored in a way that only bco label reads"
    elif find_spec("h5py"):
        openers.append(lambda source: import_h5py().File(source))
    else:
        alternative_cause = f", or is stored in a way that needs h5py, {_describe_missing_h5py()}"
    for open_file in openers:
        budget.byte_count, budget.row_count = initial_usage
        try:
            with entry.open_seekable() as source:
                _check_not_truncated(source)
                with open_file(source) as file:
                    return (yield from iter_read(file))
        except LogError, MemoryError:
            raise
        except Exception as error:  # Both libraries raise arbitrary exceptions for a damaged file.
            cause = sanitise_text(str(error) or type(error).__name__, 120)
    raise LogError(f"{entry.name} is a damaged or cut-off HDF5 file{alternative_cause} ({cause}).")


def get_child(group: Any, key: str) -> Any:
    """Return a member of `group` without loading it. Links to other files are rejected."""
    if isinstance(group, pyfive.Group):
        return group.get_lazy_view(key)
    if not hasattr(group.get(key, getlink=True), "filename"):
        item = group.get(key)
        if not (getattr(item, "is_virtual", False) or getattr(item, "external", None)):
            return item
    raise LogError(
        f"{sanitise_text(key)} is in another HDF5 file, which is not followed. Give that one."
    )


def find_datasets(
    group: Any, keys: list[str], skipped_keys: dict[str, None], prefix: str = ""
) -> Datasets:
    """Find the tabular numeric datasets at or under `keys`, and add the rest to `skipped_keys`."""
    datasets: Datasets = {}
    for key in keys:
        if prefix + key in skipped_keys:
            continue
        item = get_child(group, key)
        if isinstance(item, Mapping) and prefix.count("/") < MAX_GROUP_DEPTH:
            datasets |= find_datasets(
                item, sorted(item, key=get_natural_sort_key), skipped_keys, f"{prefix}{key}/"
            )
        elif getattr(item, "shape", None):
            if is_tabular(item.shape) and np.dtype(item.dtype).kind in NUMERIC_KINDS:
                datasets[prefix + key] = item
            else:
                skipped_keys[prefix + key] = None
    return datasets


def load_datasets(datasets: Datasets, budget: ReadBudget, rows: range | None = None) -> Arrays:
    """Count the datasets' sizes towards `budget`, and then load them, or only their `rows`."""
    shapes = [dataset.shape for dataset in datasets.values()]
    if rows is not None:
        shapes = [(len(rows), *shape[1:]) for shape in shapes]
    widths = [math.prod(shape[1:]) for shape in shapes]
    budget.add_rows(max((shape[0] for shape in shapes), default=0), sum(widths))
    # A chunk is decompressed whole, and can be larger than its array.
    element_counts = [
        max(math.prod(shape), math.prod(dataset.chunks or ()))
        for shape, dataset in zip(shapes, datasets.values(), strict=True)
    ]
    item_sizes = [np.dtype(dataset.dtype).itemsize for dataset in datasets.values()]
    budget.add_bytes(int(np.dot(element_counts, item_sizes)))
    selection = ... if rows is None else slice(rows.start, rows.stop)
    return {key: normalise_array(dataset[selection]) for key, dataset in datasets.items()}


def normalise_array(values: Numbers) -> Numbers:
    """Convert to native byte order, and flatten each row to a vector."""
    native = values.astype(values.dtype.newbyteorder("="), copy=False)
    return native if native.ndim < 3 else native.reshape(len(native), math.prod(native.shape[1:]))


def import_h5py() -> Any:
    """Return h5py, which writing requires, or raise a `LogError` if it is unavailable."""
    if IS_BROWSER:
        raise LogError(
            "HDF5 cannot be written in a browser. Choose Parquet or CSV, or use bco label."
        )
    try:
        import h5py
    except ImportError as error:
        raise LogError(
            f"Writing HDF5 needs h5py, {_describe_missing_h5py()}. Parquet and CSV do not need it."
        ) from error
    return h5py


def _describe_missing_h5py() -> str:
    # The same condition as h5py's environment marker in pyproject.toml.
    if sys.version_info >= (3, 15):
        return "which the formats extra installs only on Python 3.14"
    return 'which pip install ".[formats]" installs in a clone'


def _check_not_truncated(file: IO[bytes]) -> None:
    """Raise a `ValueError` if the file is shorter than its superblock says. pyfive does not."""
    header = file.read(64)
    if header.startswith(b"\x89HDF"):
        superblock_version = header[8]
        offset = END_ADDRESS_OFFSETS[superblock_version]
        expected_size = int.from_bytes(header[offset : offset + 8], "little")
        size = file.seek(0, io.SEEK_END)
        if size < expected_size:
            raise ValueError(f"it has {size:,} of its {expected_size:,} bytes")
    file.seek(0)


class _FileWithoutDescriptor:
    """Hides `fileno`, with which pyfive would reopen the file for every dataset."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read = file.read
        self.seek = file.seek
        self.tell = file.tell
        self.closed = False
