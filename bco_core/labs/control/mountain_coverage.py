"""Why one pass fails: change only where the learner explores, and evaluate the labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from bco_core.arrays import Booleans, Floats
from bco_core.inverse import Coverage
from bco_core.labkit import View, readout, seed_slider, toggle
from bco_core.labs.control._experiment import (
    DEFAULT_SEED,
    DEMONSTRATION_COUNT,
    Experiment,
    compute_mean_return,
    iter_views,
    make_paper_method,
    make_rounds_slider,
    make_steps_slider,
)
from bco_core.labs.control._figures import draw_coverage
from bco_core.labs.control._tasks import TASKS
from bco_core.progress import ProgressGenerator, drain

TITLE = "Where the labels go wrong"
BUTTON = "Train"
PLACED_EPISODE_STEP_COUNT = 10  # Short episodes stay near the expert's states.
MIN_SAMPLE_SIZE = 50
PRESETS: dict[str, dict[str, int]] = {
    "One pass": {"steps": 1000, "rounds": 1, "placed": False},
    "Three times as long": {"steps": 3000, "rounds": 1, "placed": False},
    "Four rounds": {"steps": 1000, "rounds": 4, "placed": False},
    "On the expert's path": {"steps": 1000, "rounds": 1, "placed": True},
}


@dataclass(frozen=True)
class Settings:
    steps: int = make_steps_slider()
    rounds: int = make_rounds_slider(1)
    seed: int = seed_slider(default=DEFAULT_SEED)
    placed: bool = toggle("Lift on to the expert's path")


class InitialStateWrapper(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Starts each episode at one of `states`, which only a simulator can do."""

    def __init__(self, env: gymnasium.Env[Any, Any], states: Floats) -> None:
        super().__init__(env)
        self.states = states

    def reset(self, **arguments: Any) -> tuple[Any, dict[str, Any]]:
        """Reset the environment, and overwrite its state with a random one of `states`."""
        _, info = self.env.reset(**arguments)
        state = self.np_random.choice(self.states)
        self.set_wrapper_attr("state", state)
        return state, info


def run(settings: Settings) -> Iterator[View]:
    """Train a clone, and report its label accuracy inside and outside the explored region."""
    experiment = Experiment(TASKS["mountain-car"])
    rounds, steps = settings.rounds, settings.steps

    def iter_run_experiment() -> ProgressGenerator[None]:
        yield from experiment.iter_record_demonstrations(DEMONSTRATION_COUNT)
        env = experiment.task.make_env()
        if settings.placed:
            env = gymnasium.wrappers.TimeLimit(
                InitialStateWrapper(env, experiment.expert_transitions.states),
                PLACED_EPISODE_STEP_COUNT,
            )
        yield from experiment.iter_clone_expert(
            steps, settings.seed, make_paper_method(rounds), env
        )

    def build_view(*, is_finished: bool) -> View:
        reading = "Exploring and training."
        covered = inside = outside = score = None
        if is_finished:
            is_covered = _find_covered_states(experiment)
            is_correct = experiment.correct_masks[-1]
            covered = _compute_percentage(is_covered)
            inside = _compute_percentage(is_correct[is_covered])
            outside = _compute_percentage(is_correct[~is_covered])
            score = compute_mean_return(experiment.evaluations[-1])
            reading = (
                f"In {steps:,} steps the learner covered {is_covered.mean():.0%} of the expert's "
                f"states, and {is_correct.mean():.0%} of the labels are right."
            )
        readouts = [
            readout("covered", "Expert's states covered", covered, "%", digits=0),
            readout("inside", "Right where covered", inside, "%", digits=0),
            readout("outside", "Right elsewhere", outside, "%", digits=0),
            readout("score", "Mean return", score, digits=0),
        ]
        return View(
            reading, [draw_coverage(experiment, rounds, steps)._replace(height=290)], readouts
        )

    yield from iter_views(iter_run_experiment(), build_view)


def _find_covered_states(experiment: Experiment) -> Booleans:
    explored = np.concatenate([round_.experience.states for round_ in experiment.rounds])
    return ~drain(Coverage.fit(explored).iter_find_outside(experiment.expert_transitions.states))


def _compute_percentage(mask: Booleans) -> float | None:
    """Return the percentage of True values, or `None` if the sample is too small."""
    return 100 * float(mask.mean()) if mask.size >= MIN_SAMPLE_SIZE else None
