"""Read MATLAB's MAT files: with SciPy up to version 7, and with h5py for version 7.3."""

import math
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import IO, Any

import numpy as np

from bco_core.arrays import Numbers
from bco_core.formatting import format_list, sanitise_text
from bco_core.io.file_tree import FileEntry, ReadBudget
from bco_core.io.formats import BrowserLimitError, require_formats_extra
from bco_core.io.formats.named_arrays import (
    NUMERIC_KINDS,
    Arrays,
    build_table_from_arrays,
    is_tabular,
)
from bco_core.io.formats.step_arrays import OBSERVATION_KEYS, build_flat_table, find_keys
from bco_core.io.options import LogError
from bco_core.io.table import ColumnTable

HDF5_HEADER = b"MATLAB 7.3"
BYTES_PER_VALUE = 8
SIMULINK_TIME_KEY = "tout"


def read_mat(entry: FileEntry, budget: ReadBudget) -> ColumnTable:
    """Read the variables that have a row for each step. A struct's fields count as variables."""
    if sys.platform == "emscripten":
        raise BrowserLimitError(entry.name, "a MATLAB file")
    with entry.open_seekable() as file:
        is_hdf5 = file.read(len(HDF5_HEADER)) == HDF5_HEADER
        file.seek(0)
        try:
            variables = _load_hdf5(file, budget) if is_hdf5 else _load_version_7(file, budget)
        except LogError, MemoryError:
            raise
        except Exception as error:  # Both libraries raise arbitrary exceptions for a damaged file.
            cause = sanitise_text(str(error), 120)
            raise LogError(f"{entry.name} is a damaged or cut-off MAT file ({cause}).") from error
    arrays, skipped_keys = _select_step_arrays(dict(_flatten_variables(variables)))
    if not arrays:
        raise LogError(
            f"{entry.name} has no numeric array with a row for each step"
            f"{f', only {format_list(skipped_keys)}' if skipped_keys else ''}. A table or a "
            "timeseries cannot be read outside MATLAB: save its columns as arrays, or export it "
            "with writetable."
        )
    width = sum(values[:1].size for values in arrays.values())
    budget.add_rows(len(next(iter(arrays.values()))), width)
    if find_keys(arrays, OBSERVATION_KEYS):
        return build_flat_table(entry.name, "MATLAB", arrays, skipped_keys)[0]
    return build_table_from_arrays(entry.name, "MATLAB", arrays, skipped_keys)


def _load_version_7(file: IO[bytes], budget: ReadBudget) -> dict[str, Any]:
    with require_formats_extra("A MAT file"):
        from scipy.io import loadmat, whosmat

    with warnings.catch_warnings(action="ignore"):  # Objects that SciPy cannot decode.
        shapes = {name: shape for name, shape, _ in whosmat(file)}
        names = [name for name, shape in shapes.items() if _is_matrix(shape)]
        budget.add_bytes(BYTES_PER_VALUE * sum(math.prod(shapes[name]) for name in names))
        file.seek(0)
        variables = loadmat(file, variable_names=names, simplify_cells=True)
    return {name: variables.get(name) for name in shapes if not name.startswith("__")}


def _load_hdf5(file: IO[bytes], budget: ReadBudget) -> dict[str, Any]:
    with require_formats_extra("A MAT file of version 7.3"):
        import h5py

    def load_item(item: Any) -> Any:
        if isinstance(item, h5py.Group):
            return {name: load_item(item[name]) for name in item if not name.startswith("#")}
        is_text = item.attrs.get("MATLAB_class") == b"char"
        if is_text or "MATLAB_object_decode" in item.attrs or not _is_matrix(item.shape):
            return None
        budget.add_bytes(BYTES_PER_VALUE * item.size)
        return item[()].T.squeeze()  # MATLAB stores the axes in reverse order.

    with h5py.File(file) as root:
        return dict(load_item(root))


def _is_matrix(shape: tuple[int, ...]) -> bool:
    """Return whether at most two axes are longer than 1, which excludes a stack of images."""
    return sum(size > 1 for size in shape) <= 2


def _flatten_variables(variables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield `(name, value)`. A field keeps its own name, unless several structs have it."""
    members = [
        (name, dict(_flatten_struct(name, value)) if isinstance(value, Mapping) else {name: value})
        for name, value in variables.items()
    ]
    name_counts = Counter(key for _, fields in members for key in fields)
    for name, fields in members:
        for key, value in fields.items():
            yield key if name_counts[key] == 1 or key == name else f"{name}.{key}", value


def _flatten_struct(name: str, struct: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    if "signals" not in struct:
        yield from _flatten_variables(struct)
        return
    # Simulink's "structure with time".
    yield "time", struct.get("time")
    signals = struct["signals"]
    signal_list = [signals] if isinstance(signals, Mapping) else signals
    for index, signal in enumerate(signal_list):
        label = signal.get("label")
        default_label = name if len(signal_list) == 1 else f"{name}_{index}"
        yield label if isinstance(label, str) and label else default_label, signal.get("values")


def _select_step_arrays(variables: Mapping[str, Any]) -> tuple[Arrays, list[str]]:
    """Return the arrays of the most common length, with time first, and the other variables' names.

    An array that is one shorter, as actions often are, is padded with a missing value.
    """
    matrices = {
        "time" if name == SIMULINK_TIME_KEY and "time" not in variables else name: value
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and value.dtype.kind in NUMERIC_KINDS and value.size > 1
    }
    lengths = [max(values.shape) for values in matrices.values()]
    row_count = max(lengths, key=lambda length: length * lengths.count(length), default=0)
    row_count += row_count + 1 in lengths
    arrays = {}
    for name, matrix in matrices.items():
        values = matrix if len(matrix) == max(matrix.shape) else matrix.T
        if len(values) in (row_count, row_count - 1) and is_tabular(values.shape):
            arrays[name] = values if len(values) == row_count else _append_missing_row(values)
    skipped_keys = [
        name
        for name, value in variables.items()
        if name not in arrays and name != SIMULINK_TIME_KEY and not np.isscalar(value)
    ]
    return arrays, skipped_keys


def _append_missing_row(values: Numbers) -> Numbers:
    return np.concatenate([values, np.full((1, *values.shape[1:]), np.nan)])
