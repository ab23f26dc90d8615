"""Plot one action over one of the expert's episodes: its label, its margin and a related state."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.episodes import Transitions
from bco_core.io.log import ParsedLog
from bco_core.io.table import normalise_column_name
from bco_core.labkit import Axis, Figure, Mark, band, line, points
from bco_core.labkit.menus import Menu
from bco_core.reporting.labelling_result import LabellingResult, get_fit_statistics

MAX_SEGMENT_ROW_COUNT = 1000  # A longer episode is plotted in segments.
# The menu lists this many segments on each side of the selected one, and as many from the rest.
MENU_NEIGHBOUR_COUNT = 300
STATE_FIGURE_HEIGHT = 170  # In pixels.


class _Segment(NamedTuple):
    """Consecutive steps of one episode. `rows` are the expert's data rows, in order of time."""

    episode_name: str
    rows: Integers
    steps: Integers

    @property
    def step_axis(self) -> Axis:
        return Axis("Step", range=(int(self.steps[0]) - 0.5, int(self.steps[-1]) + 0.5))


def plot_episode(
    result: LabellingResult, joint: str = "", episode: str = "", state: str = ""
) -> tuple[list[Menu], list[Figure]]:
    """Return the menus and the figures for the menu values `joint`, `episode` and `state`.

    A value that is not among its menu's options selects the default.
    """
    statistics = get_fit_statistics(result)
    if not (result.rows and statistics):
        return [], []
    action_names = [action.name for action in result.report.actions]
    first_labelled_index = int(result.rows.is_written.any(axis=0).argmax())
    action_index = action_names.index(joint) if joint in action_names else first_labelled_index
    action = result.report.actions[action_index]
    joint_menu = Menu("joint", "Joint", [(name, name) for name in action_names], action.name)
    episode_menu, segment = _select_segment(result.logs.expert, episode)

    state_names = result.report.expert.states
    default_state_index = _find_state_by_name(action.joint_name, state_names)
    target_state_index = int(statistics.joint_indices[action_index])
    if target_state_index >= 0 and default_state_index in (None, target_state_index):
        # A position command has its state's unit, so both go in one figure.
        figure = _plot_labels(result, action_index, segment, target_state_index)
        return [joint_menu, episode_menu], [figure]

    # The correlations of a withheld action do not identify its effect.
    if default_state_index is None and action.verdict != "withheld":
        default_state_index = _find_best_correlated_state(statistics.sample, action_index)
    state_menu, state_index = _select_state(action.name, state_names, state, default_state_index)
    figures = [_plot_labels(result, action_index, segment)]
    if state_index is not None:
        figures.append(_plot_state(result, state_index, segment))
    return [joint_menu, episode_menu, state_menu], figures


def plot_all_actions(result: LabellingResult) -> list[Figure]:
    """Return the first episode's figures for each action that has labels, without duplicates."""
    if not result.rows:
        return []
    figures_by_title: dict[str, Figure] = {}
    for action_index in np.flatnonzero(result.rows.is_written.any(axis=0)):
        _, figures = plot_episode(result, result.report.actions[action_index].name)
        figures_by_title |= {figure.title: figure for figure in figures}
    return list(figures_by_title.values())


def _select_segment(log: ParsedLog, menu_value: str) -> tuple[Menu, _Segment]:
    """Return the episode menu, and the segment whose index is `menu_value`."""
    episode_indices = log.episode_indices[log.time_order]
    episode_lengths = np.bincount(episode_indices)
    steps = np.arange(len(episode_indices)) - np.searchsorted(episode_indices, episode_indices)
    boundaries = [*np.flatnonzero(steps % MAX_SEGMENT_ROW_COUNT == 0), len(steps)]
    segment_count = len(boundaries) - 1
    is_valid = menu_value.isdecimal() and int(menu_value) < segment_count
    selected_index = int(menu_value) if is_valid else 0

    def format_title(segment_index: int) -> str:
        start, stop = boundaries[segment_index : segment_index + 2]
        name: str = log.episode_names[episode_indices[start]]
        if episode_lengths[episode_indices[start]] <= MAX_SEGMENT_ROW_COUNT:
            return name
        return f"{name}, steps {steps[start]:,} to {steps[stop - 1]:,}"

    spaced_indices = range(0, segment_count, segment_count // MENU_NEIGHBOUR_COUNT + 1)
    neighbour_indices = range(
        max(0, selected_index - MENU_NEIGHBOUR_COUNT),
        min(segment_count, selected_index + MENU_NEIGHBOUR_COUNT),
    )
    listed_indices = sorted({*spaced_indices, *neighbour_indices})
    options = [(str(index), format_title(index)) for index in listed_indices]
    start, stop = boundaries[selected_index : selected_index + 2]
    episode_name = log.episode_names[episode_indices[start]]
    segment = _Segment(episode_name, log.time_order[start:stop], steps[start:stop])
    return Menu("episode", "Episode", options, str(selected_index)), segment


def _select_state(
    action_name: str, state_names: Sequence[str], menu_value: str, default_index: int | None
) -> tuple[Menu, int | None]:
    """Return the state menu, and the index of the selected state, or None for no state."""
    # Each value includes the action, so a state chosen for one is not plotted under the next.
    no_state_value = f"{action_name}/"
    options = [(no_state_value + name, name) for name in state_names]
    indices_by_value: dict[str, int | None] = {no_state_value: None}
    indices_by_value |= {value: index for index, (value, _) in enumerate(options)}
    state_index = indices_by_value.get(menu_value, default_index)
    selected_value = no_state_value if state_index is None else options[state_index][0]
    return Menu("state", "State", [(no_state_value, "None"), *options], selected_value), state_index


def _find_state_by_name(joint_name: str, state_names: Sequence[str]) -> int | None:
    """Return the index of the state called `joint_name`, if there is exactly one."""
    key = normalise_column_name(joint_name)
    matches = [i for i, name in enumerate(state_names) if normalise_column_name(name) == key]
    return matches[0] if len(matches) == 1 else None


def _find_best_correlated_state(learner: Transitions, action_index: int) -> int | None:
    """Return the state whose delta correlates best with the action, or None if that is constant."""
    action_values = learner.unmasked_action_values[:, action_index]
    if not np.ptp(action_values):
        return None
    deltas = learner.compute_deltas()
    delta_stds = deltas.std(axis=0)
    covariances = (action_values - action_values.mean()) @ deltas
    scores = covariances / np.where(delta_stds, delta_stds, 1)
    return int(np.abs(scores).argmax())


def _get_state_values(result: LabellingResult, state_index: int, segment: _Segment) -> Floats:
    return result.logs.expert.state_columns[state_index].numbers[segment.rows].astype(float)


def _plot_labels(
    result: LabellingResult, action_index: int, segment: _Segment, state_index: int | None = None
) -> Figure:
    """Plot an action's labels and margins, over the state at `state_index` if one is given."""
    assert result.rows
    action = result.report.actions[action_index]
    steps = segment.steps
    cells = segment.rows, action_index
    labels = np.where(result.rows.is_written[cells], result.rows.values[cells], np.nan)
    margins = result.rows.margins[cells]
    has_labels = np.isfinite(labels).any()

    marks = []
    if not action.discrete and np.isfinite(margins).any():
        margins = np.where(np.isinf(margins), np.nan, margins)
        marks.append(band("Margin", "learner", steps, labels - margins, labels + margins))
    marks += _build_reference_marks(result, action_index, segment, state_index)
    if has_labels:
        build_mark = points if action.discrete else line
        legend = "Forced guess" if action.verdict == "withheld" else "Label"
        marks.append(build_mark(legend, "learner", steps, labels, size=2))
        is_outside = result.rows.is_outside_coverage[segment.rows]
        if is_outside.any():
            marks.append(
                points("Outside coverage", "wrong", steps[is_outside], labels[is_outside], size=2)
            )

    level_values = result.rows.action_space.actuators[action_index].levels
    ticks = dict(zip(level_values, action.levels, strict=False)) or None
    title_suffix = "" if has_labels else ": no labels"
    return Figure(
        f"{action.name} in episode {segment.episode_name}{title_suffix}",
        f"The inferred {action.name} at each step, with its 90% interval where it has one. A gap "
        "is a row without a label.",
        segment.step_axis,
        Axis(action.name, ticks=ticks),
        marks,
        wide=True,
    )


def _build_reference_marks(
    result: LabellingResult, action_index: int, segment: _Segment, state_index: int | None
) -> list[Mark]:
    """Return lines for the state and for the expert's recorded action, where they exist."""
    marks = []
    if state_index is not None:
        state_values = _get_state_values(result, state_index, segment)
        marks.append(line("State", "neutral", segment.steps, state_values, size=1.5))
    if result.logs.recorded_actions.size:
        recorded_values = result.logs.recorded_actions[action_index, segment.rows]
        if np.isfinite(recorded_values).any():
            marks.append(line("Recorded", "expert", segment.steps, recorded_values, size=1))
    return marks


def _plot_state(result: LabellingResult, state_index: int, segment: _Segment) -> Figure:
    name = result.report.expert.states[state_index]
    return Figure(
        f"The state {name} in episode {segment.episode_name}",
        f"The expert's {name} at each step.",
        segment.step_axis,
        Axis(name),
        [line("", "neutral", segment.steps, _get_state_values(result, state_index, segment))],
        height=STATE_FIGURE_HEIGHT,
        wide=True,
    )
