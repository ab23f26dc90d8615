"""Pivot a table that has a row for each joint at each time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.formatting import sanitise_text
from bco_core.io.column_matching import assign_roles, translate_names
from bco_core.io.column_roles import JOINT_COLUMN_PATTERN, ColumnRoles, classify_column_name
from bco_core.io.column_values import read_numeric_column
from bco_core.io.formats.streams.alignment import align_fields
from bco_core.io.formats.streams.fields import Field, Stream
from bco_core.io.formats.streams.table_rows import (
    SourceRows,
    build_aligned_table,
    build_streams,
    read_row_times,
)
from bco_core.io.options import MAX_STATE_COUNT, LearnerColumns, Options
from bco_core.io.table import (
    Cell,
    Column,
    ColumnTable,
    Topic,
    format_numbers,
    normalise_column_name,
)

MIN_CONFORMING_FRACTION = 0.9  # Of the rows, for a test below to pass.
MIN_CYCLE_COUNT = 4
MIN_JOINT_ROW_RATIO = 0.005  # To the rows of the most frequent joint.
JOINT_VALUE_KINDS = "state", "action", "not state", "ignore"
ACTION_NAME_KINDS = "action", "u", "a"


def pivot_joints(
    table: ColumnTable,
    key_candidates: Sequence[Column],
    options: Options,
    learner_columns: LearnerColumns | None,
) -> ColumnTable:
    """Return `table` with a row for each time, or as it is if no candidate names the joints."""
    if learner_columns:
        options = replace(options, learner_roles=options.expert_roles)
    roles = assign_roles(table, options, "learner")
    learner_states = translate_names(options, learner_columns.states) if learner_columns else []
    assigned_names = [*options.states, *options.learner_roles, *learner_states]
    assigned_keys = set(map(normalise_column_name, assigned_names))
    for key_column in key_candidates:
        is_assigned = normalise_column_name(key_column.name) in assigned_keys
        if is_assigned or not _could_be_key(roles, key_column):
            continue
        if source_rows := _split_by_joint(table, roles, key_column):
            _check_joint_names(table, key_column, source_rows)
            del roles.kinds[key_column]
            for column in [] if learner_columns else roles.get_columns("state"):
                read_numeric_column(table, column, allow_sparse=True)  # Reports the file's row.
            pivoted = _build_pivoted_table(table, roles, source_rows, assigned_keys)
            pivoted.format_description += f", with a row for each {sanitise_text(key_column.name)}"
            return pivoted
    return table


def _could_be_key(roles: ColumnRoles, column: Column) -> bool:
    """Return whether `column` has no other use. By its values, a joint's number is a counter."""
    is_unnamed_counter = roles.kinds[column] == "counter" and not classify_column_name(column.name)
    return is_unnamed_counter or roles.kinds[column] in ("text", "state", "not state")


def _check_joint_names(table: ColumnTable, key_column: Column, source_rows: SourceRows) -> None:
    """Reject a rare name. It is misspelt, and would become a joint that never moves."""
    row_counts = [len(rows) for rows in source_rows.values()]
    for stream, rows in source_rows.items():
        if len(rows) < max(MIN_CYCLE_COUNT, MIN_JOINT_ROW_RATIO * max(row_counts)):
            problem = (
                f"is the name in only {len(rows):,} of the {table.row_count:,} rows. Correct it, "
                "or delete its rows."
            )
            raise table.make_cell_error(key_column, Cell(int(rows[0]), stream.topic.name), problem)


def _split_by_joint(table: ColumnTable, roles: ColumnRoles, key_column: Column) -> SourceRows:
    """Return a stream for each value of `key_column`, or {} if those are not joints."""
    if key_column.non_numeric_count or key_column.numeric_count < table.row_count:
        codes, joint_names = table.factorise_column(key_column)
    else:
        numbers, codes = np.unique(key_column.numbers, return_inverse=True)
        joint_names = format_numbers(numbers, "%g")
    joint_count = len(joint_names)
    if not 2 <= joint_count <= min(MAX_STATE_COUNT, table.row_count // MIN_CYCLE_COUNT):
        return {}
    row_groups = [np.flatnonzero(codes == code) for code in range(joint_count)]
    is_cyclic = (codes[joint_count:] == codes[:-joint_count]).mean() >= MIN_CONFORMING_FRACTION
    is_cyclic &= np.count_nonzero(np.diff(codes)) > table.row_count / 2
    # A text column that merely alternates, such as the phase of a gait, has neither.
    has_joint_name = bool(JOINT_COLUMN_PATTERN.fullmatch(normalise_column_name(key_column.name)))
    times = read_row_times(table, roles)
    if times is None:
        if not (is_cyclic and has_joint_name):
            return {}
        times = np.cumsum(codes == codes[0], dtype=float)
    groups = [
        (Topic(name, "", len(rows)), rows)
        for name, rows in zip(joint_names, row_groups, strict=True)
        if name and np.isfinite(times[rows]).any()
    ]
    source_rows = build_streams(table, roles, times, groups)
    if len(source_rows) < 2 or not all(map(_has_distinct_times, source_rows)):
        return {}
    return source_rows if (is_cyclic and has_joint_name) or _share_times(source_rows) else {}


def _has_distinct_times(stream: Stream) -> bool:
    repeated_count = np.count_nonzero(np.diff(stream.times) == 0)
    return bool(repeated_count <= (1 - MIN_CONFORMING_FRACTION) * len(stream.times))


def _share_times(source_rows: SourceRows) -> bool:
    """Return whether most rows have the episode and the time of another joint's row."""
    keys = np.concatenate([stream.make_sort_keys() for stream in source_rows])
    counts = np.unique(keys, return_counts=True)[1]
    return bool(counts[counts > 1].sum() > len(keys) / 2)


def _build_pivoted_table(
    table: ColumnTable, roles: ColumnRoles, source_rows: SourceRows, required_keys: set[str]
) -> ColumnTable:
    value_columns = [column for column, kind in roles.kinds.items() if kind in JOINT_VALUE_KINDS]
    sources: list[tuple[Column, Stream | None]] = [
        (column, None) for column in roles.kinds if column not in value_columns
    ]
    indices_by_group: dict[str, list[int]] = {}
    for column in value_columns:
        kind = roles.kinds[column]
        for stream, rows in source_rows.items():
            if _is_empty(column.numbers, rows) and not column.non_numeric_count:
                continue
            name = _make_column_name(column, stream.topic.name, len(value_columns))
            if normalise_column_name(name) in required_keys:
                read_numeric_column(table, column, allow_sparse=True)  # Reports the file's row.
            role = kind if kind in ("state", "action") and name != stream.topic.name else ""
            indices_by_group.setdefault(column.name, []).append(len(sources))
            sources.append((replace(column, name=name, declared_role=role), stream))
    # If the joints are read in turn, a row at the last one's time has the whole cycle.
    field_roles = {Field(stream, "", stream.times): "state" for stream in reversed(source_rows)}
    alignment = align_fields(table.name, field_roles, require_action=False)
    pivoted = build_aligned_table(table, alignment, source_rows, sources)
    pivoted.streams = dict(reversed(pivoted.streams.items()))
    if not (roles.find_column("time") or roles.find_column("step")):
        pivoted.streams = {}
    pivoted.column_groups = {
        name: [pivoted.columns[index] for index in indices]
        for name, indices in indices_by_group.items()
    }
    return pivoted


def _is_empty(numbers: Floats, rows: Integers) -> bool:
    return bool(np.isnan(numbers[rows]).all())


def _make_column_name(column: Column, joint_name: str, value_column_count: int) -> str:
    """Return "elbow.position" or "action.elbow", or for rows of `name,value` just the name."""
    if value_column_count == 1 and normalise_column_name(column.name) == "value":
        return joint_name
    if classify_column_name(column.name) in ACTION_NAME_KINDS:
        return f"{column.name}.{joint_name}"
    return f"{joint_name}.{column.name}"
