"""Convert a labelled log of any format to table columns or to step arrays, for writing."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bco_core.arrays import Numbers
from bco_core.io.column_roles import classify_column_name
from bco_core.io.formats.concatenate import index_columns
from bco_core.io.formats.named_arrays import MAX_EXACT_INTEGER, Arrays, build_column
from bco_core.io.label_batches import ColumnLayout
from bco_core.io.labels import RowLabels
from bco_core.io.table import (
    LABELLED_COLUMN,
    MARGIN_PREFIX,
    OUTSIDE_COVERAGE_COLUMN,
    Column,
    ColumnTable,
)
from bco_core.io.writer_types import LabelledLog

INTEGER_PATTERN = re.compile(r"-?\d{1,19}")
INT64_LIMIT = 2**63
INTEGER_ROLES = ("episode", "step", "index", "bookkeeping")


def build_label_columns(labels: RowLabels) -> Arrays:
    """Return the action, margin and flag columns. An unlabelled cell is NaN, or None for text."""
    actions, margins = {}, {}
    for index, actuator in enumerate(labels.action_space.actuators):
        values, is_written = labels.values[:, index], labels.is_written[:, index]
        if actuator.level_names:
            level_names = np.array([*actuator.level_names, None], object)
            actions[actuator.name] = level_names[np.where(is_written, values, -1).astype(int)]
        else:
            actions[actuator.name] = np.where(is_written, values, np.nan)
        actuator_margins = np.where(is_written, labels.margins[:, index], np.nan)
        margins[MARGIN_PREFIX + actuator.name] = actuator_margins.astype(np.float32)
    flags = {
        LABELLED_COLUMN: labels.is_labelled,
        OUTSIDE_COVERAGE_COLUMN: labels.is_outside_coverage,
    }
    return actions | margins | flags


def extract_columns(labelled: LabelledLog) -> Arrays:
    """Return the columns as numeric or text arrays. A duplicate name gains a trailing `_`."""
    arrays: Arrays = {}
    for column in labelled.table.columns:
        if column.name or not column.is_empty or column in labelled.column_dtypes:
            name = column.name or "Unnamed: 0"
            while name in arrays:
                name += "_"
            arrays[name] = extract_column_values(labelled, column)
    return arrays


def extract_column_values(labelled: LabelledLog, column: Column) -> Numbers:
    """Return the column in a lossless dtype: object for text, otherwise int64 or float."""
    table, numbers = labelled.table, column.numbers
    if column in labelled.column_dtypes:
        dtype = labelled.column_dtypes[column]
    else:
        dtype = _select_dtype(table, column)
    if dtype.kind == "O":
        return np.array([cell or None for cell in _get_cell_texts(table, column)], object)
    if dtype.kind == "i" and np.abs(numbers).max() >= MAX_EXACT_INTEGER:
        return np.array(list(map(int, _get_cell_texts(table, column))), np.int64)
    return numbers.astype(dtype, copy=False)


def update_column_layout(layout: ColumnLayout, table: ColumnTable, *, is_first: bool) -> None:
    """Widen `layout` in place, to hold the columns of another batch."""
    columns = {
        key: column
        for key, column in index_columns(table).items()
        if column.name or not column.is_empty
    }
    missing_dtype = np.dtype(np.float32)  # It holds NaN, and it widens int64 to float64.
    for key in {**layout, **columns}:
        dtypes = [_select_dtype(table, columns[key]) if key in columns else missing_dtype]
        if not is_first:
            dtypes.append(layout[key][1] if key in layout else missing_dtype)
        name = layout[key][0] if key in layout else columns[key].name
        layout[key] = name, np.result_type(*dtypes)


def iter_uniform_batches(labelled: LabelledLog) -> Iterator[LabelledLog]:
    """Yield each batch with the same columns, order and dtypes, to write them as one table."""
    if not labelled.batches:
        yield labelled
        return
    layout = labelled.all_labels.column_layout
    for batch in labelled.iter_batches():
        table = batch.table
        table_columns = index_columns(table)
        dtypes = {}
        for key, (name, dtype) in layout.items():
            column = table_columns.get(key)
            if column is None:
                column = build_column(name, np.full(table.row_count, None), table.block_boundaries)
                column.missing_from = table.name
            column.name = name
            dtypes[column] = dtype
        if list(dtypes) != table.columns:  # A stored line has its fields in the batch's order.
            table = replace(table, columns=list(dtypes), numeric_block_loaders={})
        yield batch._replace(table=table, state_names=labelled.state_names, column_dtypes=dtypes)


def build_step_arrays(labelled: LabelledLog) -> Arrays:
    """Return the log in the stable-baselines layout, in time order.

    The layout has no time column that could show a gap, so a missing row starts a new episode.
    """
    time_order = labelled.time_order
    columns = extract_columns(labelled)
    state_columns = [columns.pop(name).astype(float)[time_order] for name in labelled.state_names]
    infos = {
        name.replace("/", "_"): values[time_order]
        for name, values in columns.items()
        if values.dtype != object
    }
    arrays: Arrays = {
        "obs": np.stack(state_columns, axis=1),
        **labelled.build_label_arrays(time_order),
        "episode_starts": np.append(True, ~labelled.is_transition_start[time_order[:-1]]),
    }
    if reward_names := [name for name in infos if classify_column_name(name) == "reward"]:
        arrays["rewards"] = infos.pop(reward_names[0])
    return arrays | {f"infos/{name}": values for name, values in infos.items()}


def _select_dtype(table: ColumnTable, column: Column) -> np.dtype[Any]:
    if column.non_numeric_count:
        return np.dtype(object)
    numbers = column.numbers
    if not (numbers == numbers.round()).all():
        return numbers.dtype
    magnitude = np.abs(numbers).max()
    if magnitude >= MAX_EXACT_INTEGER:
        cells = _get_cell_texts(table, column)
        is_integer = magnitude < INT64_LIMIT and all(map(INTEGER_PATTERN.fullmatch, cells))
    else:
        is_integer = (column.declared_role or classify_column_name(column.name)) in INTEGER_ROLES
    return np.dtype(np.int64) if is_integer else numbers.dtype


def _get_cell_texts(table: ColumnTable, column: Column) -> list[str]:
    block_indices = range(len(table.block_boundaries) - 1)
    return [cell.strip() for index in block_indices for cell in table.get_cell_texts(column, index)]
