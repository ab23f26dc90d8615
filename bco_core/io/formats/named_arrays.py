"""Build a `ColumnTable` from named arrays, the common form of every non-text format."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bco_core.actions import make_column_names
from bco_core.arrays import Numbers
from bco_core.formatting import format_list, sanitise_text
from bco_core.io.cell_parsing import is_non_numeric, parse_number
from bco_core.io.options import LogError
from bco_core.io.table import (
    LABELLED_COLUMN,
    MARGIN_PREFIX,
    OUTSIDE_COVERAGE_COLUMN,
    Cell,
    Column,
    ColumnTable,
)
from bco_core.io.writer_types import MARGINS_KEY

BLOCK_ROW_COUNT = 5000
MAX_ARRAY_WIDTH = 1000  # Wider rows are taken to be images or point clouds.
MAX_EXACT_INTEGER = 2**53  # float64 rounds larger integers.
NUMERIC_KINDS = "biuf"  # `dtype.kind` of booleans, integers and floats.
ACTION_KEYS = ("actions", "action", "acts")
LABEL_METADATA_KEYS = (MARGINS_KEY, LABELLED_COLUMN, OUTSIDE_COVERAGE_COLUMN)
NON_STATE_ROLE = "not state"

type Arrays = dict[str, Numbers]
"""Arrays of shape `(row_count,)` or `(row_count, width)`, by their keys in the file."""


class Feature(NamedTuple):
    """One stored array, with the role and column names that its format declares, if any."""

    key: str
    values: Numbers
    role: str = ""
    declared_names: Sequence[str] = ()

    @property
    def column_names(self) -> list[str]:
        """The declared names, or else names generated from `key`."""
        width = math.prod(self.values.shape[1:])
        return list(self.declared_names) or make_column_names(self.key, width)


def is_tabular(shape: Sequence[int]) -> bool:
    """Return whether each row of `shape` is a vector of at most `MAX_ARRAY_WIDTH` values.

    >>> [is_tabular(shape) for shape in ((9,), (9, 1, 7), (9, 84, 84, 3), ())]
    [True, True, False, False]
    """
    is_vector = sum(size > 1 for size in shape[1:]) < 2
    return bool(shape) and is_vector and 0 < math.prod(shape[1:]) <= MAX_ARRAY_WIDTH


def make_observation_names(width: int) -> list[str]:
    """Return `obs_0`, `obs_1`, …, the names of state columns that a file leaves unnamed."""
    return [f"obs_{index}" for index in range(width)]


def concatenate_arrays(
    batches: Sequence[tuple[str, Arrays]], skipped_keys: Iterable[str] = ()
) -> Arrays:
    """Concatenate `(source name, arrays)` batches by key, into column-major arrays.

    The arrays are removed from `batches` as they are copied, to limit peak memory.
    """
    first_name, first_arrays = batches[0]
    excluded_keys = set(skipped_keys)
    keys = [key for key in first_arrays if key not in excluded_keys]
    for name, arrays in batches:
        if unmatched_keys := sorted((arrays.keys() - excluded_keys) ^ set(keys)):
            raise LogError(
                f"{first_name} and {name} differ: only one has {format_list(unmatched_keys)}."
            )
    concatenated = {}
    for key in keys:
        row_shape = max(arrays[key].shape[1:] for _, arrays in batches)
        blocks = []
        for name, arrays in batches:
            block = arrays.pop(key)
            if block.shape[1:] == (0,):  # Every list in this batch is null or empty.
                block = np.full((len(block), *row_shape), np.nan, np.float32)
            if block.shape[1:] != row_shape:
                raise LogError(f"{name}: {sanitise_text(key)} is not the same width on every row.")
            blocks.append(block)
        dtype = np.result_type(*{block.dtype for block in blocks})
        output = np.empty((sum(map(len, blocks)), *row_shape), dtype, order="F")
        concatenated[key] = np.concatenate(blocks, out=output)
    return concatenated


def build_table_from_arrays(
    name: str, format_description: str, arrays: Arrays, skipped_keys: Sequence[str] = ()
) -> ColumnTable:
    """Build a table with no declared roles, so that they are inferred as for a CSV file."""
    features = [Feature(key, values) for key, values in arrays.items()]
    return build_table_from_features(name, format_description, features, skipped_keys)


def build_table_from_features(
    name: str, format_description: str, features: list[Feature], skipped_keys: Sequence[str] = ()
) -> ColumnTable:
    """Split `features` into columns. `skipped_keys` names the non-tabular arrays, for a note."""
    row_count = len(features[0].values) if features else 0
    if not row_count:
        message = f"{name} has no rows of data."
        if skipped_keys:
            message += f" Of {format_list(skipped_keys)}, none is a short row of numbers a step."
        raise LogError(message)
    block_boundaries = [*range(0, row_count, BLOCK_ROW_COUNT), row_count]
    description = f"{format_description}, with rows counted from 0"
    table = ColumnTable(name, [], np.arange(row_count), block_boundaries, description)
    for feature in _name_margin_columns(features):
        column_names = feature.column_names
        matrix = np.asfortranarray(feature.values.reshape(row_count, len(column_names)))
        columns = [
            build_column(column_name, values, block_boundaries)
            for column_name, values in zip(column_names, matrix.T, strict=True)
        ]
        for column in columns:
            column.declared_role = "" if feature.key in LABEL_METADATA_KEYS else feature.role
        table.column_groups[feature.key] = columns
        table.columns.extend(columns)
    state_names = [column.name for column in table.columns if column.declared_role == "state"]
    table.has_generated_names = bool(state_names) and all(
        re.fullmatch(r"obs_\d+", state_name) for state_name in state_names
    )
    if skipped_keys:
        table.notes.append(
            f"Left {format_list(skipped_keys)} unread: not a short row of numbers a step."
        )
    return table


def build_column(name: str, values: Numbers, block_boundaries: list[int]) -> Column:
    """Build a column from numbers, durations, dates or text of shape `(row_count,)`."""
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
    if values.dtype.kind == "M":
        return _build_text_column(name, np.datetime_as_string(values), block_boundaries)
    if values.dtype.kind not in NUMERIC_KINDS:
        return _build_text_column(name, values, block_boundaries)
    numbers = values if values.dtype == np.float32 else values.astype(float, copy=False)
    column = Column(name, numbers)
    if values.dtype.kind in "iu" and np.abs(numbers).max() >= MAX_EXACT_INTEGER:
        # Keep the exact digits, for example of nanosecond timestamps.
        column.text_blocks = _join_text_blocks(list(map(str, values.tolist())), block_boundaries)
    elif values.dtype.kind == "f":
        is_infinite = np.isinf(values)
        if is_infinite.any():
            row_index = int(is_infinite.argmax())
            column.numbers = np.where(is_infinite, np.nan, numbers)
            column.non_numeric_count = 1
            column.first_non_numeric = Cell(row_index, str(values[row_index]))
    return column


def _build_text_column(name: str, values: Numbers, block_boundaries: list[int]) -> Column:
    if values.dtype.kind == "S":
        values = np.strings.decode(values, errors="replace")
    cells = ["" if cell is None else str(cell).replace("\0", "") for cell in values.tolist()]
    number_by_cell = {cell: parse_number(cell) for cell in set(cells)}
    numbers = np.array([number_by_cell[cell] for cell in cells])
    non_numeric_cells = {
        cell
        for cell, number in number_by_cell.items()
        if not math.isfinite(number) and is_non_numeric(cell)
    }
    row_indices = [index for index, cell in enumerate(cells) if cell in non_numeric_cells]
    column = Column(name, np.where(np.isinf(numbers), np.nan, numbers))
    column.text_blocks = _join_text_blocks(cells, block_boundaries)
    column.non_numeric_count = len(row_indices)
    if row_indices:
        column.first_non_numeric = Cell(row_indices[0], cells[row_indices[0]])
    return column


def _join_text_blocks(cells: list[str], block_boundaries: list[int]) -> dict[int, str]:
    return {
        block_index: "\0".join(cells[start:stop])
        for block_index, (start, stop) in enumerate(pairwise(block_boundaries))
    }


def _name_margin_columns(features: list[Feature]) -> list[Feature]:
    """Name a labelled copy's margins `margin_<action>`, and read infinite margins as missing."""
    action_features = [feature for feature in features if feature.role == "action"]
    if not action_features:
        action_features = [feature for feature in features if feature.key in ACTION_KEYS][:1]
    margin_names = [
        MARGIN_PREFIX + name for feature in action_features for name in feature.column_names
    ]

    def rename_margins(feature: Feature) -> Feature:
        if feature.key != MARGINS_KEY or len(feature.column_names) != len(margin_names):
            return feature
        margins = np.where(np.isinf(feature.values), np.nan, feature.values)
        return feature._replace(declared_names=margin_names, values=margins)

    return [rename_margins(feature) for feature in features]
