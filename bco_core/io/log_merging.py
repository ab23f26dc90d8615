"""Combine what was read from each batch of a long log."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from bco_core.actions import Actuator
from bco_core.arrays import Floats, freeze_array
from bco_core.episodes import Transitions, detect_periods
from bco_core.formatting import sanitise_text
from bco_core.io.log import ParsedLog, ReadSummary
from bco_core.io.options import MAX_LEVEL_COUNT, MAX_PATH_DISPLAY_LENGTH
from bco_core.io.table import ColumnTable, StreamTiming, normalise_column_name

MAX_LATER_REMARK_COUNT = 5  # Notes, and warnings, kept from the batches after the first.


class SummaryMerger:
    """Adds up the summaries of a log's batches."""

    def __init__(self) -> None:
        self._summaries: list[ReadSummary] = []
        self._streams: dict[str, StreamTiming] = {}

    def add_batch(self, summary: ReadSummary, table: ColumnTable) -> None:
        """Add the next batch's summary, and the timing of its streams."""
        self._summaries.append(summary)
        for name, timing in table.streams.items():
            self._streams[name] = timing.merge(self._streams.get(name, StreamTiming()))

    def merge(self) -> ReadSummary:
        """Return the summary of every batch that was added."""
        summaries = self._summaries
        if len(summaries) == 1:
            return summaries[0]
        notes = _merge_remarks([summary.notes for summary in summaries])
        return replace(
            summaries[0],
            rows=sum(summary.rows for summary in summaries),
            transitions=sum(summary.transitions for summary in summaries),
            episodes=sum(summary.episodes for summary in summaries),
            notes=[f"Read in {len(summaries):,} batches, and no transition spans two.", *notes],
            warnings=_merge_remarks([summary.warnings for summary in summaries]),
            streams={
                sanitise_text(name, MAX_PATH_DISPLAY_LENGTH): timing.describe()
                for name, timing in self._streams.items()
            },
        )


def keep_sampled_rows(log: ParsedLog) -> ParsedLog:
    """Return `log` with a row for each transition, so that it holds nothing of the other rows."""
    sampled_episodes = log.episode_indices[log.start_indices]
    episodes, episode_indices = np.unique(sampled_episodes, return_inverse=True)
    rows = np.arange(len(log.transitions))
    return log._replace(
        start_indices=rows,
        time_order=rows,
        episode_indices=episode_indices,
        episode_names=[log.episode_names[index] for index in episodes.tolist()],
        state_columns=[],
    )


def concatenate_samples(samples: Sequence[ParsedLog], summary: ReadSummary) -> ParsedLog:
    """Join the results of `keep_sampled_rows`, which have the same states and actions."""
    samples = [sample for sample in samples if len(sample.transitions)] or samples[:1]
    episode_indices, episode_names = [], list[str]()
    for sample in samples:
        episode_indices.append(sample.episode_indices + len(episode_names))
        episode_names += sample.episode_names
    if len(set(episode_names)) < len(episode_names):
        episode_names = list(map(str, range(len(episode_names))))
    transitions = _concatenate_transitions([sample.transitions for sample in samples])
    rows = np.arange(len(transitions))
    return samples[0]._replace(
        transitions=transitions,
        start_indices=rows,
        summary=summary,
        episode_indices=np.concatenate(episode_indices),
        time_order=rows,
        start_row_numbers=np.concatenate([sample.start_row_numbers for sample in samples]),
        episode_names=episode_names,
    )


def _merge_remarks(remarks_by_batch: list[list[str]]) -> list[str]:
    unique_remarks = list(dict.fromkeys(chain.from_iterable(remarks_by_batch)))
    return unique_remarks[: len(remarks_by_batch[0]) + MAX_LATER_REMARK_COUNT]


def _concatenate_transitions(parts: list[Transitions]) -> Transitions:
    first = parts[0]
    if len(parts) == 1:
        return first
    states = freeze_array(np.concatenate([part.states for part in parts]))
    next_states = freeze_array(np.concatenate([part.next_states for part in parts]))
    actions = np.concatenate([part.unmasked_action_values for part in parts])
    actuators = []
    for index in range(len(first.action_space.names)):
        actuator, actions[:, index] = _merge_actuator(parts, index)
        actuators.append(actuator)
    margins = np.concatenate(
        [np.zeros(part.actions.shape) if part.margins is None else part.margins for part in parts]
    )
    durations = [part.durations for part in parts if part.durations is not None]
    return replace(
        first,
        states=states,
        actions=freeze_array(actions),
        next_states=next_states,
        linked=np.concatenate([part.steps_before > 0 for part in parts]),
        durations=np.concatenate(durations) if len(durations) == len(parts) else None,
        periods=detect_periods(states, next_states),
        space=replace(first.action_space, actuators=tuple(actuators)),
        margins=margins if margins.any() else None,
    )


def _merge_actuator(parts: list[Transitions], index: int) -> tuple[Actuator, Floats]:
    """Return one actuator that covers action `index` of every part, and its values."""
    actuators = [part.action_space.actuators[index] for part in parts]
    columns = [part.unmasked_action_values[:, index] for part in parts]
    name = actuators[0].name
    name_by_key = {
        normalise_column_name(text): text for item in actuators for text in item.level_names
    }
    if name_by_key:
        keys = sorted(name_by_key)
        for part_index, actuator in enumerate(actuators):
            codes = [keys.index(normalise_column_name(text)) for text in actuator.level_names]
            if codes:
                columns[part_index] = np.array(codes, float)[columns[part_index].astype(int)]
        level_names = tuple(name_by_key[key] for key in keys)
        actuator = Actuator(name, tuple(map(float, range(len(keys)))), level_names)
        return actuator, np.concatenate(columns)
    values = np.concatenate(columns)
    levels = sorted({level for actuator in actuators for level in actuator.levels})
    if all(actuator.levels for actuator in actuators) and len(levels) <= MAX_LEVEL_COUNT:
        return Actuator(name, tuple(levels)), values
    known_values = np.concatenate([part.action_values[:, index] for part in parts])
    if np.isnan(known_values).all():  # Withheld, or forced guesses.
        known_values = values
    return Actuator.from_continuous_values(name, known_values), values
