"""With the same 1,000 steps, one pass fails on MountainCar and four rounds work."""

from collections.abc import Iterator
from dataclasses import dataclass

from bco_core.episodes import Trajectory
from bco_core.labkit import View, readout, seed_slider
from bco_core.labs.control._experiment import (
    DEFAULT_SEED,
    DEMONSTRATION_COUNT,
    EVALUATION_SEEDS,
    Experiment,
    compute_mean_return,
    iter_views,
    make_paper_method,
)
from bco_core.labs.control._figures import PolicyEpisodes, draw_episodes
from bco_core.labs.control._tasks import MOUNTAIN_CAR_GOAL_POSITION, TASKS
from bco_core.progress import ProgressGenerator, scale_progress

TITLE = "Two clones, 1,000 steps each"
BUTTON = "Train"
STEP_COUNT = 1000
READOUT_NAMES = ("expert", "once", "iterated")


@dataclass(frozen=True)
class Settings:
    seed: int = seed_slider(default=DEFAULT_SEED)


def run(settings: Settings) -> Iterator[View]:
    """Train a clone with one round and a clone with four, and animate both beside the expert."""
    task = TASKS["mountain-car"]
    expert = PolicyEpisodes("Expert", "expert", [])
    single_round = PolicyEpisodes("One pass", "naive", [])
    iterated = PolicyEpisodes("Four rounds", "learner", [])
    policies = [expert, single_round, iterated]

    def iter_train_clone(policy: PolicyEpisodes, rounds: int) -> ProgressGenerator[None]:
        experiment = Experiment(task)
        yield from experiment.iter_record_demonstrations(DEMONSTRATION_COUNT)
        yield from experiment.iter_clone_expert(
            STEP_COUNT, settings.seed, make_paper_method(rounds)
        )
        policy.episodes.extend(experiment.evaluations[-1])

    def iter_run_experiment() -> ProgressGenerator[None]:
        expert.episodes.extend((yield from Experiment(task).iter_evaluate_expert()))
        yield from scale_progress(iter_train_clone(single_round, rounds=1), 0, 0.4)
        yield from scale_progress(iter_train_clone(iterated, rounds=4), 0.4, 1)

    def build_view(*, is_finished: bool) -> View:
        reading = "Training both clones."
        if is_finished:
            reading = (
                f"Of {len(EVALUATION_SEEDS)} episodes, {_count_successes(single_round.episodes)} "
                f"reach the flag after one pass, and {_count_successes(iterated.episodes)} after "
                "four rounds."
            )
        readouts = [
            readout(name, f"{label}: return", compute_mean_return(episodes), digits=0)
            for name, (label, _, episodes) in zip(READOUT_NAMES, policies, strict=True)
        ]
        return View(reading, [draw_episodes(task, policies, height=190)], readouts)

    yield from iter_views(iter_run_experiment(), build_view)


def _count_successes(episodes: list[Trajectory]) -> int:
    return sum(bool(episode.states[-1, 0] >= MOUNTAIN_CAR_GOAL_POSITION) for episode in episodes)
