"""Convert a table's rows to transitions, with a summary of how they were read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bco_core.actions import ActionSpace, Actuator
from bco_core.arrays import Booleans, Floats, Integers, freeze_array
from bco_core.episodes import Transitions, detect_periods
from bco_core.formatting import format_list, sanitise_text
from bco_core.io.column_roles import ROLE_BY_KIND, ColumnRoles
from bco_core.io.column_values import read_numeric_column
from bco_core.io.labels import LabelRecord
from bco_core.io.options import MAX_PATH_DISPLAY_LENGTH
from bco_core.io.segmentation import MAX_LISTED_ROW_COUNT, Segmentation, segment_rows
from bco_core.io.table import Column, ColumnTable, format_numbers
from bco_core.subsampling import subsample_blocks

GATHER_BLOCK_ROW_COUNT = 4096  # Small enough for the processor's cache.
MAX_LOST_ROW_FRACTION = 0.05
MIN_INFERRED_EPISODE_LENGTH = 10  # Rows. Shorter inferred episodes count as lost rows.
MAX_LISTED_NAME_COUNT = 32
MAX_LISTED_UNUSED_COUNT = 20


@dataclass(frozen=True)
class ReadSummary:
    """How one log was read. The fields are keys of the JSON report.

    Attributes:
        file: The log's name.
        form: A description of its format.
        rows: The number of data rows.
        transitions: The number of transitions.
        episodes: The number of episodes.
        episodes_from: What marks the episodes.
        states: The names of the state columns.
        actions: The names of the action columns.
        clocks: The sampling period of each time or step column, by name.
        unused: The kind of each column that has no role, by name.
        notes: Remarks on the reading.
        warnings: Signs that the log may have been misread, such as the loss of many rows.
        streams: The rate and the gaps of each stream that was aligned into rows, by name.
    """

    file: str = ""
    form: str = ""
    rows: int = 0
    transitions: int = 0
    episodes: int = 0
    episodes_from: str = ""
    states: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    clocks: dict[str, str] = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    streams: dict[str, str] = field(default_factory=dict)

    def format_fields(self) -> dict[str, str]:
        """Return the summary as display text, by heading. A heading's text may be empty."""
        clocks = [f"{name} every {interval}" for name, interval in self.clocks.items()]
        unused = [f"{name} ({reason})" for name, reason in self.unused.items()]
        return {
            "File": f"{self.file}: {self.form}",
            "Size": f"{self.rows:,} rows, {self.transitions:,} transitions",
            "Episodes": f"{self.episodes:,} ({self.episodes_from})",
            "States": format_list(self.states, MAX_LISTED_NAME_COUNT),
            "Actions": format_list(self.actions, MAX_LISTED_NAME_COUNT),
            "Clock": ", ".join(clocks),
            "Streams": "; ".join(f"{name}: {timing}" for name, timing in self.streams.items()),
            "Not used": format_list(unused, MAX_LISTED_UNUSED_COUNT),
            "Notes": " ".join(self.notes),
        }


class ParsedLog(NamedTuple):
    """A log's transitions, and their relation to the rows of its table.

    Attributes:
        start_indices: Shape `(transition_count,)`: the row at which each transition starts.
        episode_indices: Shape `(row_count,)`: the episode of each row, counted from 0.
        time_order: Shape `(row_count,)`: the row indices, sorted by episode and time.
        state_columns: The state columns, for a writer. Empty if the log has actions.
        start_row_numbers: The file's row number for each of `start_indices`, for messages.
        episode_names: The name of each episode, for messages.
        label_record: What the file records about its labels, if it is a labelled copy.
    """

    transitions: Transitions
    start_indices: Integers
    summary: ReadSummary
    episode_indices: Integers
    time_order: Integers
    state_columns: list[Column]
    start_row_numbers: Integers
    episode_names: Sequence[str] = ()
    label_record: LabelRecord = LabelRecord()

    @property
    def is_transition_start(self) -> Booleans:
        """Mask of shape `(row_count,)`, True for the rows in `start_indices`."""
        is_start = np.zeros(len(self.time_order), bool)
        is_start[self.start_indices] = True
        return is_start


def build_log(
    table: ColumnTable,
    roles: ColumnRoles,
    actions: Sequence[tuple[Actuator, Floats]] = (),
    max_transition_count: int | None = None,
    whole_episodes: bool = False,
) -> ParsedLog:
    """Validate the states, and join consecutive rows into transitions.

    Args:
        table: The log's columns.
        roles: Their roles.
        actions: The actuator of each action, with its values of shape `(row_count,)`.
        max_transition_count: Subsample to about this many. The summary still counts every row.
        whole_episodes: Whether to subsample episodes, instead of short blocks of rows.
    """
    state_values = [read_numeric_column(table, column) for column in roles.states]
    segmentation = segment_rows(table, roles)
    order = segmentation.time_order
    is_complete = np.all([np.isfinite(values) for values in state_values], axis=0)[order]
    is_separated = segmentation.is_boundary | segmentation.is_gap
    # A position is an index into `order`.
    start_positions = np.flatnonzero(is_complete[:-1] & is_complete[1:] & ~is_separated)
    transition_count = len(start_positions)
    sampled_positions: Integers = start_positions
    if max_transition_count is not None and whole_episodes:
        episodes = np.append(0, segmentation.is_boundary.cumsum())[start_positions]
        sampled_positions = start_positions[_sample_episodes(episodes, max_transition_count)]
    elif max_transition_count is not None:
        sampled_positions = subsample_blocks(start_positions, max_transition_count)
    transitions = _build_transitions(table, roles, actions, segmentation, sampled_positions)

    episode_indices = np.empty(len(order), np.int32)
    episode_indices[order] = np.append(0, segmentation.is_boundary.cumsum())
    episode_start_indices = order[np.append(True, segmentation.is_boundary)]
    notes = [
        *table.notes,
        *segmentation.notes,
        *_describe_incomplete_rows(table, roles.states, order[~is_complete]),
        *_describe_periodic_states(transitions),
    ]
    start_indices = order[sampled_positions]
    return ParsedLog(
        transitions=transitions,
        start_indices=start_indices,
        summary=_build_summary(table, roles, segmentation, transition_count, notes),
        episode_indices=episode_indices,
        time_order=order,
        state_columns=[] if actions else roles.states,
        start_row_numbers=table.row_numbers[start_indices],
        episode_names=_make_episode_names(roles.find_column("episode"), episode_start_indices),
        label_record=table.label_record,
    )


def _sample_episodes(episode_indices: Integers, max_row_count: int) -> Integers:
    """Return the rows of random episodes, in order. Only an episode longer than that is cut."""
    if len(episode_indices) <= max_row_count:
        return np.arange(len(episode_indices))
    ranks = np.random.default_rng(0).permutation(episode_indices[-1] + 1)[episode_indices]
    rows = np.argsort(ranks, kind="stable")
    is_whole = ranks[rows[:max_row_count]] < ranks[rows[max_row_count]]
    return np.sort(rows[: int(is_whole.sum()) or max_row_count])


def _build_transitions(
    table: ColumnTable,
    roles: ColumnRoles,
    actions: Sequence[tuple[Actuator, Floats]],
    segmentation: Segmentation,
    positions: Integers,
) -> Transitions:
    """Return the transitions that start at `positions` in the time order."""
    start_indices = segmentation.time_order[positions]
    end_indices = segmentation.time_order[positions + 1]
    state_values = [column.numbers for column in roles.states]
    states = freeze_array(_gather_rows(state_values, start_indices))
    next_states = freeze_array(_gather_rows(state_values, end_indices))
    action_values = _gather_rows([values for _, values in actions], start_indices)

    # A missing action is stored as 0 with an infinite margin.
    margins = np.where(np.isnan(action_values), np.inf, 0.0)
    for action_index, column in enumerate(roles.actions[: len(actions)]):
        if margin_column := table.find_margin_column(column):
            stored_margins = np.abs(margin_column.numbers[start_indices])
            margins[:, action_index] += np.nan_to_num(stored_margins, nan=np.inf)
    return Transitions(
        states,
        freeze_array(np.nan_to_num(action_values, copy=False)),
        next_states,
        linked=np.diff(positions, prepend=-2) == 1,
        durations=None if segmentation.durations is None else segmentation.durations[positions],
        periods=detect_periods(states, next_states),
        names=tuple(column.name for column in roles.states),
        space=ActionSpace(tuple(actuator for actuator, _ in actions), (len(actions),)),
        margins=margins if margins.any() else None,
    )


def _gather_rows(columns: Sequence[Floats], row_indices: Integers) -> Floats:
    """Return an array of shape `(len(row_indices), len(columns))`, with no temporary copy."""
    matrix = np.empty((len(row_indices), len(columns)))
    for start in range(0, len(row_indices), GATHER_BLOCK_ROW_COUNT):
        block = slice(start, start + GATHER_BLOCK_ROW_COUNT)
        for column_index, values in enumerate(columns):
            matrix[block, column_index] = values[row_indices[block]]
    return matrix


def _describe_incomplete_rows(
    table: ColumnTable, state_columns: list[Column], row_indices: Integers
) -> list[str]:
    if not len(row_indices):
        return []
    first_row = int(row_indices[0])
    first_values = [column.numbers[first_row] for column in state_columns]
    is_missing = np.isnan(first_values)
    column_name = sanitise_text(state_columns[int(is_missing.argmax())].name)
    row_list = format_list(table.row_numbers[row_indices].tolist(), MAX_LISTED_ROW_COUNT)
    return [f"Skipped row {row_list} for a missing value, first in column {column_name}."]


def _describe_periodic_states(transitions: Transitions) -> list[str]:
    if transitions.periods is None:
        return []
    angle_names = [transitions.names[index] for index in np.flatnonzero(transitions.periods)]
    if not angle_names:
        return []
    return [f"Read {format_list(angle_names)} as an angle that wraps round."]


def _build_summary(
    table: ColumnTable,
    roles: ColumnRoles,
    segmentation: Segmentation,
    transition_count: int,
    notes: list[str],
) -> ReadSummary:
    episode_count = int(np.count_nonzero(segmentation.is_boundary)) + 1
    # The last row of an episode starts no transition, so it is not lost.
    final_row_count = episode_count
    if not roles.find_column("episode"):
        final_row_count = min(episode_count, 1 + table.row_count // MIN_INFERRED_EPISODE_LENGTH)
    expected_count = table.row_count - final_row_count
    warnings = [*table.warnings, *roles.warnings]
    if transition_count < (1 - MAX_LOST_ROW_FRACTION) * expected_count - 1:
        warning = (
            f"Only {transition_count:,} of the {table.row_count:,} rows of "
            f"{sanitise_text(table.name)} lead on to the next, in {episode_count:,} episodes "
            f"({segmentation.episode_source})."
        )
        warnings.append(" ".join([warning, *notes]))
    return ReadSummary(
        file=sanitise_text(table.name, MAX_PATH_DISPLAY_LENGTH),
        form=table.format_description,
        rows=table.row_count,
        transitions=transition_count,
        episodes=episode_count,
        episodes_from=segmentation.episode_source,
        states=[sanitise_text(column.name) for column in roles.states],
        actions=[sanitise_text(column.name) for column in roles.actions],
        clocks=segmentation.interval_descriptions,
        unused={
            sanitise_text(column.name) or "unnamed": "ignored" if kind == "ignore" else kind
            for column, kind in roles.kinds.items()
            if kind not in ROLE_BY_KIND and (column.name or column.numeric_count)
        },
        notes=notes,
        warnings=warnings,
        streams={
            sanitise_text(name, MAX_PATH_DISPLAY_LENGTH): timing.describe()
            for name, timing in table.streams.items()
        },
    )


def _make_episode_names(episode_column: Column | None, start_indices: Integers) -> list[str]:
    """Return the file's episode numbers if they are distinct, or else count from 0."""
    numbers = episode_column.numbers[start_indices] if episode_column else np.empty(0)
    if len(np.unique(numbers[np.isfinite(numbers)])) < len(start_indices):
        numbers = np.arange(len(start_indices), dtype=float)
    return format_numbers(numbers, "%.17g")
