"""The controls, figures and words that the labs on the scalar experiment share."""

import numpy as np

from bco_core.arrays import Floats
from bco_core.labkit import Axis, Figure, Mark, fixed, line, points, slider
from bco_core.observation import execute
from bco_core.observation.experiment import (
    DEMONSTRATIONS,
    ROLLOUT_STEP_COUNT,
    CloningResult,
    ExperimentResult,
    expert,
    plant,
)

DIVERSITY, PERTURBATION, SLIDER_MAX = 0.25, 0.125, 0.5
STATE_AXIS = Axis("Position x", "m", (-1.15, 1.15))
RANK_DEFICIENT_TEXT = (
    "Every command follows from x alone, so many inverse models fit the rows equally well. "
    "The fit stops: there are no labels and no policy."
)


def make_diversity_slider(default: float = DIVERSITY) -> float:
    return slider("Action diversity a", default, 0, SLIDER_MAX, step=0.005, unit="m")


def make_perturbation_slider(default: float = PERTURBATION) -> float:
    return slider("Reading error η", default, 0, SLIDER_MAX, step=0.005, unit="m")


def run_rollouts(clone: CloningResult | None, start: float) -> tuple[Floats, Floats | None]:
    """Return the expert's positions and the clone's, each on its own states."""
    learned = execute(plant, clone.policy, start, ROLLOUT_STEP_COUNT) if clone else None
    return execute(plant, expert, start, ROLLOUT_STEP_COUNT), learned


def plot_rollout(
    reference: Floats, learned: Floats | None, y_min: float, *extra_marks: Mark
) -> Figure:
    steps = np.arange(len(reference))
    marks = [
        line("Expert", "expert", steps, reference),
        points("Expert", "expert", steps, reference),
    ]
    first_step = f"the expert is at {fixed(reference[1])} m"
    if learned is not None:
        marks += [
            line("Clone", "learner", steps, learned),
            points("Clone", "learner", steps, learned),
        ]
        first_step += f" and the clone at {fixed(learned[1])} m"
    return Figure(
        "Rollout",
        f"Position over eight commands from {fixed(reference[0])} m. After one, {first_step}.",
        Axis("Step", range=(-0.3, ROLLOUT_STEP_COUNT + 0.3)),
        STATE_AXIS._replace(range=(y_min, 1.1)),
        [*marks, *extra_marks],
    )


def plot_coverage(experiment: ExperimentResult, *extra_marks: Mark) -> Figure:
    rows = experiment.observed_transitions
    return Figure(
        "Coverage",
        "Change against position for the learner's eight transitions and the expert's eight. "
        "The inverse model is fitted at the learner's points and used at the expert's.",
        STATE_AXIS,
        Axis("Change Δx", "m", (-1.4, 1.4)),
        [
            points(
                "Expert",
                "expert",
                [episode.states[:-1] for episode in DEMONSTRATIONS],
                [np.diff(episode.states) for episode in DEMONSTRATIONS],
            ),
            points("Learner, as read", "learner", rows.states, rows.next_states - rows.states),
            *extra_marks,
        ],
    )


def describe_gain(clone: CloningResult | None) -> str:
    """Compare the factors by which one step of the clone and of the expert scale the position."""
    if clone is None:
        return RANK_DEFICIENT_TEXT
    one_metre = np.ones(())
    multiplier = fixed(float(plant(one_metre, clone.policy(one_metre))))
    expert_multiplier = fixed(float(plant(one_metre, expert(one_metre))))
    verdict = (
        "just as the expert does"
        if multiplier == expert_multiplier
        else f"against the expert's {expert_multiplier}"
    )
    return (
        f"The cloned gain is {fixed(clone.gain)}, so each step multiplies the position "
        f"by {multiplier}, {verdict}."
    )
