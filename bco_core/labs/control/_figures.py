"""The control labs' figures. Each can be drawn at any stage of an experiment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.episodes import Trajectory
from bco_core.labkit import Axis, Figure, Frames, Mark, Role, fixed, line, points, rule, text
from bco_core.labs.control._experiment import Experiment, compute_mean_return
from bco_core.labs.control._tasks import Task

SCENE_WIDTH = 2.3
# These limit the size of the page.
MAX_EXPERT_POINT_COUNT = 250
MAX_LEARNER_POINT_COUNT = 700
MAX_STATE_SIZE = 6  # Over all tasks.


class PolicyEpisodes(NamedTuple):
    """A policy's label, colour role and evaluation episodes, which are empty until it has run."""

    label: str
    role: Role
    episodes: list[Trajectory]


def draw_episodes(task: Task, policies: Sequence[PolicyEpisodes], height: int = 250) -> Figure:
    """Animate each policy's first episode side by side. An ended episode holds its last state."""
    lengths = {label: len(episodes[0].actions) for label, _, episodes in policies if episodes}
    frames = np.arange(max(lengths.values(), default=1) + 1)
    low, high = task.y_range
    marks = []
    for index, (label, role, episodes) in enumerate(policies):
        x_offset = index * SCENE_WIDTH
        marks += [
            line("", "neutral", task.scenery[0] + x_offset, task.scenery[1], dash="solid"),
            text(label, role, x_offset, high + 0.15, size=13),
        ]
        if episodes:
            states = episodes[0].states[np.minimum(frames, lengths[label])]
            x, y = task.locate_joints(states)
            x, y = (x + x_offset).round(3), y.round(3)
            marks.append(points("", role, x[:, 0], y[:, 0], frame=frames, size=7))
            joint_count = x.shape[1]
            if joint_count > 1:
                joint_frames = frames.repeat(joint_count)
                marks.append(line("", role, x, y, frame=joint_frames, size=4, dash="solid"))
    durations = "; ".join(f"{label}, {step_count} steps" for label, step_count in lengths.items())
    return Figure(
        "From the same start",
        f"One episode of {task.name} for each policy. They last: {durations or 'not yet played'}.",
        Axis(range=(-1.1, (len(policies) - 1) * SCENE_WIDTH + 1.1)),
        Axis(range=(low, high + 0.35)),
        marks,
        height=height,
        equal=True,
        frames=Frames("Step", int(frames[-1]), task.steps_per_second, start=int(frames[-1])),
    )


def draw_coverage(experiment: Experiment, round_count: int, step_count: int) -> Figure:
    """Plot the states explored so far and the expert's, with a frame for each round."""
    completed_count = len(experiment.rounds)
    expert_states = (
        experiment.expert_transitions.states
        if experiment.demonstrations
        else np.empty((0, MAX_STATE_SIZE))
    )
    sampled_rows = _subsample_rows(np.arange(len(expert_states)), MAX_EXPERT_POINT_COUNT)

    def project_rounds(states_by_round: list[Floats]) -> tuple[Floats, Floats, Integers]:
        """Return the x, the y and the round number of each state."""
        states = np.concatenate([expert_states[:0], *states_by_round]).astype(float)
        x, y = experiment.task.project_states(states)
        row_counts = [len(round_states) for round_states in states_by_round]
        round_numbers = np.repeat(np.arange(1, len(states_by_round) + 1), row_counts)
        return x.round(3), y.round(4), round_numbers

    explored_states = [
        _subsample_rows(round_.experience.states, MAX_LEARNER_POINT_COUNT // round_count)
        for round_ in experiment.rounds
    ]
    sampled_states: Floats = expert_states[sampled_rows]
    error_masks = [~mask[sampled_rows] for mask in experiment.correct_masks[:completed_count]]
    mislabelled_states = [sampled_states[is_wrong] for is_wrong in error_masks]
    *explored_xy, explored_rounds = project_rounds(explored_states)
    *mislabelled_xy, mislabelled_rounds = project_rounds(mislabelled_states)
    expert_x, expert_y, _ = project_rounds([expert_states[sampled_rows]])
    error_rates = ", ".join(
        f"{1 - is_correct.mean():.0%}" for is_correct in experiment.correct_masks
    )
    return Figure(
        "Coverage",
        f"A sample of the states that the learner has explored, in up to {step_count} steps, "
        "and of those that the expert visits. The share of wrong labels after each round is "
        f"{error_rates or 'not yet known'}.",
        *experiment.task.axes,
        [
            points(
                "Explored",
                "learner",
                *explored_xy,
                frame=explored_rounds,
                trail=True,
                size=2,
                opacity=0.5,
            ),
            points("Expert", "expert", expert_x, expert_y, size=2),
            points("Wrong label", "wrong", *mislabelled_xy, frame=mislabelled_rounds, size=3.5),
        ],
        frames=Frames("Round", round_count, per_second=1, start=max(completed_count, 1), first=1),
    )


def draw_accuracy_by_round(
    experiment: Experiment, round_count: int, chance_accuracy: float | None
) -> Figure:
    """Plot the label accuracy, with its range over the demonstrations."""
    episode_ends = np.cumsum([len(episode.actions) for episode in experiment.demonstrations])[:-1]
    episode_accuracies = [
        [100 * float(mask.mean()) for mask in np.split(is_correct, episode_ends)]
        for is_correct in experiment.correct_masks
    ]
    accuracies = [100 * float(is_correct.mean()) for is_correct in experiment.correct_masks]
    return Figure(
        "Labels right",
        "The share of labels that agree with the expert's hidden actions, after each round: "
        f"{_format_values(accuracies)}. Bars run from the worst demonstration to the best.",
        _make_round_axis(round_count),
        Axis("Right", "%", (-3, 104)),
        [
            _draw_reference_line("Expert's true actions", "other", 100),
            _draw_reference_line(
                "Random", "neutral", None if chance_accuracy is None else 100 * chance_accuracy
            ),
            *_draw_clone_curve(accuracies, episode_accuracies),
        ],
        height=190,
    )


def draw_return_by_round(
    experiment: Experiment, round_count: int, references: Sequence[PolicyEpisodes]
) -> Figure:
    """Plot the clone's mean return, with its range over the episodes."""
    returns = [[episode.reward for episode in episodes] for episodes in experiment.evaluations]
    means = [float(np.mean(values)) for values in returns]
    reference_lines = [
        _draw_reference_line(label, role, compute_mean_return(episodes))
        for label, role, episodes in references
    ]
    return Figure(
        "Return",
        f"The clone's mean return after each round: {_format_values(means)}. "
        "Bars run from the worst episode to the best.",
        _make_round_axis(round_count),
        Axis("Return", range=experiment.task.return_range),
        [*reference_lines, *_draw_clone_curve(means, returns)],
        height=190,
    )


def _draw_reference_line(label: str, role: Role, height: float | None) -> Mark:
    heights = [] if height is None else [height]
    if role == "neutral":  # This role's default dash pattern is the same as the expert's.
        return rule(label, role, y=heights, dash="dotted")
    return rule(label, role, y=heights)


def _draw_clone_curve(means: list[float], samples: list[list[float]]) -> list[Mark]:
    round_numbers = np.arange(1, len(means) + 1)
    extremes = [(min(values), max(values)) for values in samples]
    bar_rounds = round_numbers.repeat(2)
    return [
        line(
            "", "learner", bar_rounds, extremes, group=bar_rounds, size=7, opacity=0.3, dash="solid"
        ),
        line("Clone", "learner", round_numbers, means),
        points("Clone", "learner", round_numbers, means),
    ]


def _make_round_axis(round_count: int) -> Axis:
    ticks = {float(number): str(number) for number in range(1, round_count + 1)}
    return Axis("Round", range=(0.5, round_count + 0.5), ticks=ticks)


def _format_values(values: list[float]) -> str:
    return ", ".join(fixed(value, 0) for value in values) or "not yet known"


def _subsample_rows(rows: np.ndarray, max_row_count: int) -> np.ndarray:
    """Sample at random, since a fixed stride would alias with the expert's periodic motion."""
    return np.random.default_rng(0).permutation(rows)[:max_row_count]
