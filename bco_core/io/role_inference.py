"""Infer the kind of each column: its name suggests one, and its values must confirm it."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from bco_core.arrays import Floats
from bco_core.episodes import detect_periods
from bco_core.formatting import sanitise_text
from bco_core.io.clocks import (
    has_constant_step,
    has_smooth_rate,
    is_monotonic_with_restarts,
    is_proportional_to_clock,
)
from bco_core.io.column_roles import (
    ROLE_BY_KIND,
    ColumnRoles,
    classify_column_name,
    find_current_state_column,
)
from bco_core.io.column_values import match_next_states
from bco_core.io.table import Column, ColumnTable, normalise_column_name
from bco_core.io.time_parsing import TIMESTAMP_PATTERN, infer_unix_time_unit

MIN_SAMPLE_COUNT = 20  # With fewer values, a column's name is accepted untested.
MAX_SAMPLE_COUNT = 5000
MIN_NEXT_STATE_MATCH_FRACTION = 0.4
CANDIDATE_STATE_KINDS = "state", "u", "a"
CANONICAL_KINDS = {"t": "time", "index": "step"}
# A number with a unit, in brackets, with thousands separators, or in a list.
FORMATTED_NUMBER_PATTERN = re.compile(
    r"(?!\d{1,4}([-/.])\d{1,2}\1\d{2,4}\b)"  # Excludes dates.
    r"[-+−(\[\s]*\d[-+−\d.,'eE\s()\[\]]*(?<![eE])\s*[^\W\d]{0,3}[/°%²]?[^\W\d]{0,2}²?"
    r"|(tensor|array|np\.float\d+)\(.*|[-+]?inf"
)


def infer_roles(
    table: ColumnTable, assigned_roles: Mapping[Column, str], exclusive_roles: Collection[str]
) -> ColumnRoles:
    """Infer the kind of every column of `table`.

    Args:
        table: The log's columns.
        assigned_roles: The roles that the caller has chosen, which override the inference.
        exclusive_roles: The roles that only the columns in `assigned_roles` may have.
    """
    kinds, warnings = _verify_name_kinds(table, assigned_roles)
    unassigned_columns = [column for column in kinds if column not in assigned_roles]
    action_kind = None
    if "action" not in exclusive_roles:
        unassigned_kinds = {kinds[column] for column in unassigned_columns}
        action_kind = _select_action_kind(unassigned_kinds, assigned_roles.values())
    overridden_roles = {"episode", "time"}.intersection(assigned_roles.values())
    for column in unassigned_columns:
        kind = _resolve_kind(table, column, kinds[column], action_kind)
        if ("time" if kind == "step" else kind) in overridden_roles:
            kind = "overridden"
        if kind == "state" and column.missing_from:
            kind = "not in every file"
        kinds[column] = "not state" if kind in exclusive_roles else kind
    for column, role in assigned_roles.items():
        if ROLE_BY_KIND.get(kinds[column]) != role:
            kinds[column] = role

    roles = ColumnRoles(kinds, states=[], actions=[], warnings=warnings)
    _demote_redundant_columns(roles)
    roles.states = _sort_columns(table, roles.get_columns("state"))
    roles.actions = _sort_columns(table, roles.get_columns("action"))
    return roles


def sample_finite_values(column: Column) -> Floats:
    """Return the first `MAX_SAMPLE_COUNT` finite values of `column`."""
    values = column.numbers[:MAX_SAMPLE_COUNT]
    if not np.isfinite(values).all():  # Only then is the whole column scanned.
        values = column.numbers[np.isfinite(column.numbers)][:MAX_SAMPLE_COUNT]
    return values.astype(float)


def _classify_names(table: ColumnTable) -> dict[Column, str]:
    """Return the kind that the format declares for each column, or that its name suggests."""
    kinds = {
        column: column.declared_role or classify_column_name(column.name) or "state"
        for column in table.columns
    }
    for column, kind in kinds.items():
        is_candidate_state = kind in CANDIDATE_STATE_KINDS and not column.declared_role
        if margin_column := table.find_margin_column(column):
            kinds[column] = "label"
            kinds[margin_column] = "margin"
        elif is_candidate_state and find_current_state_column(table, column):
            kinds[column] = "next state"
        elif column.is_empty and kind not in ("action", "u", "margin"):
            kinds[column] = "empty"
        elif column.is_optional and np.nanmin(column.numbers) == np.nanmax(column.numbers):
            kinds[column] = "constant"
    return kinds


def _verify_name_kinds(
    table: ColumnTable, assigned_roles: Mapping[Column, str]
) -> tuple[dict[Column, str], list[str]]:
    """Return each name's kind, or "state" where the values contradict it, and any warnings."""
    name_kinds = _classify_names(table)
    # If episodes are interleaved, adjacent rows are unrelated and cannot test a name.
    is_interleaved = any(
        _is_consistent_with_name(table, column, name_kinds)
        and not _is_piecewise_constant(table, column)
        for column, kind in name_kinds.items()
        if assigned_roles.get(column, kind) == "episode"
    )
    kinds, warnings = {}, []
    for column, kind in name_kinds.items():
        is_explicit = bool(column.declared_role) or column in assigned_roles
        is_testable = kind == "episode" or not is_interleaved
        if is_testable and not (is_explicit or _is_consistent_with_name(table, column, name_kinds)):
            if kind == "time":
                warnings.append(
                    f"Column {sanitise_text(column.name)} of {sanitise_text(table.name)} does not "
                    "rise, so it is not read as a clock. If it is one, sort the rows by it."
                )
            kind = "state"
        if not column.name and (kind == "state" or column is not table.columns[0]):
            kind = "unnamed"
        if kind in ("step", "index") and column.is_text:
            kind = "text"
        kinds[column] = CANONICAL_KINDS.get(kind, kind)
    return kinds, warnings


def _is_consistent_with_name(
    table: ColumnTable, column: Column, name_kinds: Mapping[Column, str]
) -> bool:
    """Return whether the values of `column` are plausible for the kind that its name suggests."""
    if column.is_text:
        return True
    values = sample_finite_values(column)
    if len(values) < MIN_SAMPLE_COUNT:
        return True
    match name_kinds[column]:
        case "episode" if not _is_piecewise_constant(table, column):
            has_repeats = len(np.unique(column.numbers)) <= column.numeric_count / 2
            is_integral = not (values % 1).any()
            return is_integral and (has_repeats or is_monotonic_with_restarts(values))
        case "time" | "step" | "index":
            return is_monotonic_with_restarts(values)
        case "t":
            return _is_clock(column, name_kinds)
        case "start" | "end":
            return _is_binary(values)
        case "bookkeeping":
            return _is_binary(values) or _is_piecewise_constant(table, column)
        case "return":
            return "reward" in name_kinds.values() or _is_piecewise_constant(table, column)
        case "next state" if state_column := find_current_state_column(table, column):
            is_match = match_next_states(
                column.numbers[:MAX_SAMPLE_COUNT], state_column.numbers[:MAX_SAMPLE_COUNT]
            )
            return bool(is_match.mean() > MIN_NEXT_STATE_MATCH_FRACTION)
    return True


def _is_clock(column: Column, name_kinds: Mapping[Column, str]) -> bool:
    """Return whether a column named like "t" is a time, and not, say, a temperature."""
    for time_column, kind in name_kinds.items():
        if kind == "time" and time_column.numeric_count:
            return is_proportional_to_clock(
                column.numbers[:MAX_SAMPLE_COUNT], time_column.numbers[:MAX_SAMPLE_COUNT]
            )
    values = sample_finite_values(column)
    return is_monotonic_with_restarts(values) and not has_smooth_rate(values)


def _select_action_kind(kinds: Collection[str], assigned_roles: Collection[str]) -> str | None:
    """Return which of `kinds` holds the actions, or None."""
    # Beside a column named action, u is more likely a velocity, and a an acceleration.
    ranked_kinds = ["label", "action", "u"]
    if "action" not in assigned_roles:
        ranked_kinds.append("a")
    return next((kind for kind in ranked_kinds if kind in kinds), None)


def _resolve_kind(table: ColumnTable, column: Column, kind: str, action_kind: str | None) -> str:
    """Return the final kind of a column whose name suggests `kind`."""
    if kind == action_kind:
        return "action"
    if kind in CANDIDATE_STATE_KINDS:
        return column.declared_role or _classify_values(table, column)
    return "not state" if kind in ("label", "action") else kind


def _classify_values(table: ColumnTable, column: Column) -> str:
    """Return the kind of a column whose name suggests none."""
    if column.first_non_numeric and column.is_text:
        cells = table.get_cell_texts(column, 0)[:MIN_SAMPLE_COUNT]
        if all(map(TIMESTAMP_PATTERN.fullmatch, cells)) and cells == sorted(set(cells)):
            return "time"
        # As a state, an unparsable number raises an error. As text, it would be dropped silently.
        is_number = FORMATTED_NUMBER_PATTERN.fullmatch(column.first_non_numeric.text.strip())
        return "state" if is_number else "text"
    values = sample_finite_values(column)
    if len(values) < MIN_SAMPLE_COUNT:
        return "state" if len(values) else "empty"
    is_increasing = (np.diff(values) > 0).mean() > 0.5 and is_monotonic_with_restarts(values)
    if is_increasing and infer_unix_time_unit(values):
        return "time"
    if has_constant_step(values) and not detect_periods(values[:-1, None], values[1:, None]).any():
        return "step"
    return "state"


def _demote_redundant_columns(roles: ColumnRoles) -> None:
    """Keep at most one episode column, one time column and one step column."""
    for kind in ("episode", "time", "step"):
        for rank, column in enumerate(sorted(roles.get_columns(kind), key=_get_priority_key)):
            # An unrecognised counter may wrap around, so a time column takes precedence.
            is_superseded = (
                kind == "step" and roles.find_column("time") and _has_unrecognised_name(column)
            )
            if rank > 0 or is_superseded:
                roles.kinds[column] = "counter" if kind == "step" else f"second {kind}"


def _get_priority_key(column: Column) -> tuple[int | str, ...]:
    """Return a key that sorts the best column of a kind first, whatever the file's order."""
    name = normalise_column_name(column.name)
    name_kind = classify_column_name(column.name)
    is_inferred = not column.declared_role
    if name_kind == "episode":
        # The zeros align this key with the one below.
        return is_inferred, not name.startswith("ep"), 0, 0, 0, column.is_text, name
    values = sample_finite_values(column)
    is_coarse = bool(np.count_nonzero(np.diff(values)) < len(values) / 2)
    name_penalties = _has_unrecognised_name(column), name_kind == "index", name == "date"
    return is_inferred, is_coarse, *name_penalties, column.is_text, name


def _sort_columns(table: ColumnTable, columns: list[Column]) -> list[Column]:
    """Sort by name, with digits compared as numbers, so that the file's order changes no result."""
    for column in columns:
        table.find_column(column.name)  # Raises a LogError for a duplicate name.
    if all(column.declared_role for column in columns):
        return columns

    def get_sort_key(column: Column) -> str:
        return re.sub(r"\d+", lambda match: match[0].zfill(9), normalise_column_name(column.name))

    return sorted(columns, key=get_sort_key)


def _is_piecewise_constant(table: ColumnTable, column: Column) -> bool:
    """Return whether the value changes on at most half of the rows."""
    values = table.factorise_column(column)[0] if column.is_text else sample_finite_values(column)
    return bool(np.count_nonzero(np.diff(values)) <= len(values) / 2)


def _is_binary(values: Floats) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def _has_unrecognised_name(column: Column) -> bool:
    return not column.declared_role and classify_column_name(column.name) is None
