"""Recognise the tables that do not have one row for each step, and convert them to that form.

The tests here are cheap. Only a table that passes one loads `streams`, which makes the decision.
"""

import re
from itertools import pairwise

import numpy as np

from bco_core.arrays import Floats
from bco_core.io.column_roles import JOINT_COLUMN_PATTERN
from bco_core.io.options import LearnerColumns, Options
from bco_core.io.table import LABELLED_COLUMN, Column, ColumnTable, normalise_column_name

PLOTJUGGLER_TIME_COLUMN = "__time"
KEY_SAMPLE_COUNT = 2000
MAX_SLOW_COLUMN_FILL = 0.7  # Of two streams at different times or rates, one fills fewer rows.
# A column with such a name can hold one joint after another, which otherwise means episodes.
SORTED_JOINT_COLUMN_PATTERN = re.compile(r"(joint|motor|servo|actuator|axis).*")


def reshape_table(
    table: ColumnTable, options: Options, learner_columns: LearnerColumns | None
) -> ColumnTable:
    """Pivot a row for each joint, or align columns of different rates. Else return `table`."""
    has_declared_states = any(column.declared_role == "state" for column in table.columns)
    if has_declared_states or table.find_column(LABELLED_COLUMN):
        return table
    if _has_topic_columns(table, options, learner_columns):
        from bco_core.io.formats.streams.sparse import align_topic_columns

        return align_topic_columns(table, options, learner_columns)
    if key_candidates := [column for column in table.columns if _could_name_joints(table, column)]:
        from bco_core.io.formats.streams.pivot import pivot_joints

        pivoted = pivot_joints(table, key_candidates, options, learner_columns)
        if pivoted is not table:
            return pivoted
    if any(_is_partly_filled(column, MAX_SLOW_COLUMN_FILL) for column in table.columns):
        from bco_core.io.formats.streams.sparse import align_sparse_columns

        return align_sparse_columns(table, options, learner_columns)
    return table


def _has_topic_columns(
    table: ColumnTable, options: Options, learner_columns: LearnerColumns | None
) -> bool:
    """Return whether the columns are named `/topic/field`, and cannot be used as they are."""
    is_plotjuggler = PLOTJUGGLER_TIME_COLUMN in table.column_names
    topic_columns = [
        column
        for column in table.columns
        if column.name.startswith("/") or (is_plotjuggler and "/" in column.name)
    ]
    if 2 * len(topic_columns) < len(table.columns):
        return False
    partial_columns = list(filter(_is_partly_filled, topic_columns))
    is_incomplete = np.any([np.isnan(column.numbers) for column in partial_columns], axis=0)
    names = learner_columns.states if learner_columns else [*options.states, *options.actions]
    has_usable_names = bool(names) and all(map(table.resolve_columns, names))
    return bool(is_incomplete.mean() > 0.5) or (is_plotjuggler and not has_usable_names)


def _is_partly_filled(column: Column, max_fraction: float = 1) -> bool:
    return not column.is_text and 0 < column.numeric_count < max_fraction * len(column.numbers)


def _could_name_joints(table: ColumnTable, column: Column) -> bool:
    """Return whether the first cells of `column` repeat, and often differ from the one above."""
    name = normalise_column_name(column.name)
    if not (column.is_text or JOINT_COLUMN_PATTERN.fullmatch(name)):
        return _is_cyclic(column.numbers[:KEY_SAMPLE_COUNT])
    cells = table.get_cell_texts(column, 0)[:KEY_SAMPLE_COUNT]
    if 2 * len(set(cells)) > len(cells):
        return False
    change_count = sum(above != below for above, below in pairwise(cells))
    is_sortable = column.is_text or name.endswith(("joint", "id"))
    return 3 * change_count > len(cells) or (
        is_sortable and bool(SORTED_JOINT_COLUMN_PATTERN.fullmatch(name))
    )


def _is_cyclic(values: Floats) -> bool:
    """Return whether `values` go through the same few numbers again and again."""
    period = len(set(values.tolist()))
    return 1 < period <= len(values) // 2 and np.array_equal(values[period:], values[:-period])
