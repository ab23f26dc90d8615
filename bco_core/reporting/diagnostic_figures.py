"""The report's excitation, timing and coverage figures. Each draws at most a few hundred rows."""

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.episodes import Transitions
from bco_core.inverse import FitStatistics
from bco_core.labkit import Axis, Figure, bars, points
from bco_core.reporting.labelling_result import LabellingResult, get_fit_statistics
from bco_core.reporting.report import ActionReport

MAX_POINT_COUNT = 150  # In one series of the coverage figure.
MIN_VISIBLE_LAG_EFFECT = 0.02  # A fraction. Below it, the timing figure would have no bar.
MAX_NAMED_ACTION_COUNT = 8  # With more, the action axis shows indices.
AXIS_CHARACTER_COUNT = 48  # Divided among the action names.
ERROR_EPSILON = 1e-300  # Avoids dividing by a constant action's baseline error.
STD_EPSILON = 1e-12  # Avoids dividing by a constant state's standard deviation.


def plot_diagnostics(result: LabellingResult) -> list[Figure]:
    """Return the diagnostic figures, or none if no model was fitted."""
    statistics = get_fit_statistics(result)
    if not statistics:
        return []
    actions = result.report.actions
    figures = [_plot_excitation(actions, statistics)]
    action_index = _select_timing_action(statistics)
    lag_effects = statistics.lag_effects[:, action_index]
    if lag_effects.max() > MIN_VISIBLE_LAG_EFFECT:
        figures.append(_plot_timing(actions[action_index].name, lag_effects))
    return [*figures, _plot_coverage(result)]


def _select_timing_action(statistics: FitStatistics) -> int:
    """Return the index of the most delayed action or, with no delay, of the least accurate."""
    if statistics.delays.max() > 0:
        return int(statistics.delays.argmax())
    relative_errors = statistics.held_out_errors / (statistics.baseline_errors + ERROR_EPSILON)
    return int(relative_errors.argmax())


def _plot_excitation(actions: list[ActionReport], statistics: FitStatistics) -> Figure:
    indices = np.arange(len(actions))
    baseline_errors = np.where(statistics.baseline_errors, statistics.baseline_errors, np.nan)
    state_only_percentages = 100 * statistics.state_only_errors / baseline_errors
    held_out_percentages = 100 * statistics.held_out_errors / baseline_errors
    return Figure(
        "Excitation",
        "Each action's held-out error from the state alone, and with the change of state, as a "
        "share of the error of a blind guess. The second has to be well below the first.",
        _build_action_axis(actions),
        Axis("Held-out error", "% of spread", (0, 120)),
        [
            bars("State alone", "naive", indices, state_only_percentages),
            bars("With the change", "learner", indices, held_out_percentages),
        ],
    )


def _build_action_axis(actions: list[ActionReport]) -> Axis:
    max_name_length = AXIS_CHARACTER_COUNT // len(actions)
    names = [action.joint_name[:max_name_length] for action in actions]
    # Truncation can give two joints one name, as with shoulder_pan and shoulder_lift.
    if len(set(names)) < len(names) or len(names) > MAX_NAMED_ACTION_COUNT:
        return Axis("Action, counted from 0")
    return Axis("Action", ticks=dict(enumerate(names)))


def _plot_timing(action_name: str, lag_effects: Floats) -> Figure:
    lags = np.arange(len(lag_effects))
    return Figure(
        f"Timing of {action_name}",
        "The share of the action's unpredictable part that shows in each later change of state. "
        "The first tall bar is at the delay.",
        Axis("Steps later", range=(-0.6, len(lags) - 0.4)),
        Axis("Share that shows", "%", (0, 100)),
        [bars("", "learner", lags, 100 * lag_effects)],
    )


def _plot_coverage(result: LabellingResult) -> Figure:
    learner = result.logs.learner.transitions
    expert = result.logs.expert.transitions
    is_outside = np.isin(result.logs.expert.start_indices, result.positions[result.outside])
    learner_points = _sample_phase_points(learner, np.arange(len(learner)))
    inside_points = _sample_phase_points(expert, np.flatnonzero(~is_outside))
    outside_points = _sample_phase_points(expert, np.flatnonzero(is_outside))
    state_index = _find_largest_shift(
        learner_points, outside_points if is_outside.any() else inside_points
    )
    state_name = result.report.learner.states[state_index]
    marks = [
        points("Learner", "learner", *learner_points[..., state_index], size=2, opacity=0.6),
        points("Expert", "expert", *inside_points[..., state_index], size=2),
    ]
    if is_outside.any():
        marks.append(points("Outside", "wrong", *outside_points[..., state_index], size=3))
    return Figure(
        "Coverage",
        f"A sample of both logs' transitions in {state_name}, the state in which they differ "
        "most. A transition can also be outside because of a state that is not shown.",
        Axis(state_name),
        Axis("Its change in one step"),
        marks,
    )


def _sample_phase_points(transitions: Transitions, rows: Integers) -> Floats:
    """Return the states and deltas of a random subset of `rows`: `(2, points, states)`."""
    sampled_rows = np.random.default_rng(0).permutation(rows)[:MAX_POINT_COUNT]
    return np.array([transitions.states[sampled_rows], transitions.compute_deltas(sampled_rows)])


def _find_largest_shift(learner_points: Floats, expert_points: Floats) -> int:
    """Return the index of the state whose value or delta is furthest from the learner's mean."""
    offsets = expert_points - learner_points.mean(axis=1, keepdims=True)
    distances = np.abs(offsets).mean(axis=1)
    standardised_distances = distances / (learner_points.std(axis=1) + STD_EPSILON)
    return int(standardised_distances.max(axis=0).argmax())
