"""Convert between Arrow and NumPy, and select the library that opens and writes Arrow's files."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from bco_core.arrays import Numbers
from bco_core.formatting import sanitise_text
from bco_core.io.file_tree import FileEntry
from bco_core.io.formats import require_formats_extra
from bco_core.io.formats.named_arrays import MAX_ARRAY_WIDTH, Arrays
from bco_core.io.options import LogError

with require_formats_extra("Parquet"):
    from arro3 import core
    from arro3.core import Array, DataType

    if sys.platform == "emscripten":
        from bco_core.io.formats import arrow_browser as backend
    else:
        from bco_core.io.formats import arrow_native as backend

__all__ = ["backend", "core"]  # Re-exported, so that a missing library is reported in one module.


@contextmanager
def translate_arrow_errors(entry: FileEntry, format_name: str = "Parquet") -> Iterator[None]:
    """Convert a reader's errors, which include Rust panics, to a `LogError`."""
    try:
        yield
    except LogError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit:
        raise
    except BaseException as error:
        if isinstance(error, OSError) and error.errno:  # pyarrow's, for bad data, have none.
            raise
        cause = sanitise_text(str(error), 120)
        raise LogError(
            f"{entry.name} is a damaged or cut-off {format_name} file ({cause})."
        ) from error


def convert_batch(batch: core.RecordBatch, skipped_keys: dict[str, None]) -> Arrays:
    """Convert a record batch, adding its non-tabular columns to `skipped_keys`."""
    arrays: Arrays = {}
    for key, array in zip(batch.column_names, batch.columns, strict=True):
        column_arrays = convert_column(key, array)
        if not column_arrays:
            skipped_keys[key] = None
        arrays |= column_arrays
    return arrays


def build_record_batch(arrays: Mapping[str, Any]) -> core.RecordBatch:
    """Convert NumPy arrays, with each row of a matrix as a fixed-size list. Keep Arrow arrays."""
    columns = {
        key: _convert_to_arrow(values) if isinstance(values, np.ndarray) else values
        for key, values in arrays.items()
    }
    return core.RecordBatch.from_pydict(columns)


def convert_column(key: str, array: Array) -> Arrays:
    """Convert a column to NumPy, one array per struct field. Non-tabular data are omitted."""
    data_type = array.type
    if DataType.is_struct(data_type):
        arrays: Arrays = {}
        for index, field in enumerate(data_type.fields):
            arrays |= convert_column(f"{key}.{field.name}", core.struct_field(array, [index]))
        return arrays
    if DataType.is_dictionary(data_type):
        return convert_column(key, array.cast(core.dictionary_dictionary(array).type))
    if is_list_type(data_type):
        matrix = _convert_lists(array)
        return {} if matrix is None else {key: matrix}
    if _is_number(data_type):
        return {key: _convert_numbers(array)}
    is_timestamp = DataType.is_timestamp(data_type)
    if is_timestamp or DataType.is_duration(data_type) or DataType.is_time64(data_type):
        ticks = array.cast(DataType.int64())
        dtype = f"{'datetime64' if is_timestamp else 'timedelta64'}[{data_type.time_unit}]"
        return {
            key: np.array(ticks.to_pylist() if array.null_count else backend.to_numpy(ticks), dtype)
        }
    if _is_text(data_type) or DataType.is_temporal(data_type):
        texts = array.cast(DataType.string()).to_pylist()
        return {key: np.array([text or "" for text in texts], object)}
    return {}


def build_list_array(values: Numbers, row_counts: Numbers | None = None) -> Array:
    """Convert each row of `values` to a list, then group the rows by `row_counts`, if given."""
    array = Array.from_numpy(np.ascontiguousarray(values).reshape(-1))
    if values.ndim > 1:
        width = np.prod(values.shape[1:], dtype=int)
        array = group_items(array, np.full(len(values), width))
    return array if row_counts is None else group_items(array, row_counts)


def group_items(items: Array, lengths: Numbers) -> Array:
    """Return lists of consecutive `items`, with the given `lengths`."""
    offsets = np.append(0, lengths.cumsum()).astype(np.int32)
    field = core.Field("", DataType.list(core.Field("item", items.type)))
    return core.list_array(Array.from_numpy(offsets), items, type=field)


def is_media_type(data_type: Any) -> bool:
    """Return whether `data_type` can only be an image or the like: bytes, or a large array."""
    if DataType.is_struct(data_type):
        return any(is_media_type(field.type) for field in data_type.fields)
    if is_list_type(data_type):
        is_wide = (data_type.list_size or 0) > MAX_ARRAY_WIDTH
        return is_wide or not _is_number(data_type.value_type)
    predicates = (
        *(DataType.is_binary, DataType.is_large_binary),
        *(DataType.is_fixed_size_binary, DataType.is_binary_view),
    )
    return any(predicate(data_type) for predicate in predicates)


def is_list_type(data_type: DataType) -> bool:
    """Return whether `data_type` is any of Arrow's list types."""
    return (
        DataType.is_list(data_type)
        or DataType.is_large_list(data_type)
        or DataType.is_fixed_size_list(data_type)
    )


def get_list_lengths(array: Array) -> Numbers:
    """Return the item count of each row of a list column, with shape `(row_count,)`."""
    if DataType.is_fixed_size_list(array.type):
        return np.full(len(array), array.type.list_size)
    return np.diff(backend.to_numpy(core.list_offsets(array)))


def _convert_to_arrow(values: Numbers) -> Array:
    if values.dtype == object:
        return Array(values.tolist(), DataType.string())
    items = Array.from_numpy(np.ascontiguousarray(values).reshape(-1))
    if values.ndim == 1:
        return items
    list_type = DataType.list(core.Field("element", items.type), values.shape[1])
    return core.fixed_size_list_array(items, values.shape[1], type=core.Field("", list_type))


def _convert_lists(array: Array) -> Numbers | None:
    """Return shape `(row_count, width)`, or None if the lists are ragged or not numeric."""
    items = core.list_flatten(array)
    if not (_is_number(items.type) and len(array)):
        return None
    if DataType.is_fixed_size_list(array.type) and not array.null_count:
        return _convert_numbers(items).reshape(len(array), -1)
    lengths = get_list_lengths(array)
    width = lengths.max()
    if ((lengths != width) & (lengths > 0)).any():
        return None
    if not width:
        return np.empty((len(array), 0))
    if lengths.all() and not array.null_count:
        return _convert_numbers(items).reshape(len(array), -1)
    missing_row = [None] * width  # A null or empty list becomes a row of NaN.
    return np.array([row or missing_row for row in array.to_pylist()], float)


def _convert_numbers(array: Array) -> Numbers:
    """Convert a numeric column, with NaN for null."""
    if array.null_count:
        dtype = np.float32 if DataType.is_float32(array.type) else float
        return np.array(array.to_pylist(), dtype)
    if DataType.is_decimal(array.type):
        array = array.cast(DataType.float64())
    return backend.to_numpy(array)


def _is_number(data_type: Any) -> bool:
    predicates = DataType.is_numeric, DataType.is_boolean, DataType.is_null
    return any(predicate(data_type) for predicate in predicates)


def _is_text(data_type: Any) -> bool:
    predicates = DataType.is_string, DataType.is_large_string, DataType.is_string_view
    return any(predicate(data_type) for predicate in predicates)
