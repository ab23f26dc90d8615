"""The experiment behind the control labs: demonstrate, clone, and evaluate labels and policy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from time import monotonic
from typing import Any, Protocol

import numpy as np
from gymnasium import Env

from bco_core.actions import ActionSpace
from bco_core.arrays import Booleans
from bco_core.control import Method, Round, iter_clone_from_observation, make_random_policy
from bco_core.control.policy_cloning import iter_clone_policy
from bco_core.control.rounds import POLICY_FIT_STAGE
from bco_core.episodes import Trajectory, Transitions
from bco_core.labkit import View, slider
from bco_core.labs.control._tasks import Task
from bco_core.policy.dagger import ROUND_FINISHED_STAGE
from bco_core.progress import ProgressGenerator, scale_progress
from bco_core.tasks.environments import BatchPolicy, iter_play_episodes, vectorise_policy

EVALUATION_SEEDS = range(10)  # The same for every policy, and disjoint from the demonstrations'.
DEMONSTRATION_COUNT = 20
FIRST_DEMONSTRATION_SEED = 100
DEFAULT_SEED = 5  # The learner's. The demonstrations and the evaluation do not depend on it.

# Seconds between views. The interval is shorter at first, so that something appears quickly.
INITIAL_VIEW_INTERVAL = 0.1
INITIAL_PERIOD = 0.5
VIEW_INTERVAL = 0.25


class ViewBuilder(Protocol):
    """Builds a view of an experiment's current state."""

    def __call__(self, *, is_finished: bool) -> View: ...


def make_steps_slider() -> int:
    """Return the control for the learner's total number of environment steps."""
    return slider("Steps", 1000, 100, 3000, step=100)


def make_rounds_slider(default: int) -> int:
    """Return the control for the number of rounds."""
    return slider("Rounds", default, 1, 6, step=1)


def reduce_model_sizes(method: Method) -> Method:
    """Use smaller models and fewer updates, which suffice for these simple experts."""
    return replace(method, hidden=(32, 32), policy_updates=3000, landmarks=112, modes=False)


def reduce_update_counts(method: Method) -> Method:
    """Reduce the updates further, for the lab that also clones the true actions."""
    inverse_updates = min(1000, 2400 // (method.rounds or 1))
    return replace(method, policy_updates=1500, inverse_updates=inverse_updates)


def make_paper_method(rounds: int) -> Method:
    """Return the paper's method, with rounds of equal length. One round is BCO(0)."""
    return reduce_model_sizes(Method.paper(alpha=1, rounds=rounds))


class Experiment:
    """One learner on one task. Its lists grow as its methods run, so it can be drawn at any time.

    Attributes:
        demonstrations: The expert's episodes. The learner uses only their states.
        correct_masks: For each round, True for labels that match the expert's hidden actions.
        evaluations: For each round, the clone's evaluation episodes. They are not training data.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        self.space = ActionSpace.from_gymnasium(task.make_env().action_space)
        self.demonstrations: list[Trajectory] = []
        self.rounds: list[Round] = []
        self.correct_masks: list[Booleans] = []
        self.evaluations: list[list[Trajectory]] = []

    @cached_property
    def expert_transitions(self) -> Transitions:
        """The demonstrations with their true actions. Cached, so read it only after recording."""
        return replace(Transitions.from_episodes("episodes", self.demonstrations), space=self.space)

    def iter_record_demonstrations(self, count: int) -> ProgressGenerator[None]:
        """Record `count` episodes of the expert."""
        seeds = range(FIRST_DEMONSTRATION_SEED, FIRST_DEMONSTRATION_SEED + count)
        recording = iter_play_episodes(
            self.task.make_env, vectorise_policy(self.task.expert), seeds
        )
        self.demonstrations = yield from scale_progress(recording, 0, 0)

    def iter_clone_expert(
        self, steps: int, seed: int, method: Method, env: Env[Any, Any] | None = None
    ) -> ProgressGenerator[None]:
        """Run BCO, and evaluate each round's labels and policy as they become available."""
        env = env or self.task.make_env()
        for progress in iter_clone_from_observation(
            env, self.demonstrations, steps, seed, method=method
        ):
            are_labels_scored = len(self.correct_masks) > len(self.rounds)
            if progress.stage == POLICY_FIT_STAGE and not are_labels_scored:
                self.correct_masks.append(
                    self.space.are_close(progress.latest, self.expert_transitions.actions)
                )
            if progress.stage == ROUND_FINISHED_STAGE:
                self.rounds.append(progress.latest)
                evaluation = self.iter_evaluate_policy(self.rounds[-1].policy)
                episodes = yield from scale_progress(
                    evaluation, progress.fraction, progress.fraction
                )
                self.evaluations.append(episodes)
            yield progress

    def iter_evaluate_policy(self, policy: BatchPolicy) -> ProgressGenerator[list[Trajectory]]:
        """Run one episode for each of `EVALUATION_SEEDS`."""
        return scale_progress(
            iter_play_episodes(self.task.make_env, policy, EVALUATION_SEEDS), 0, 0
        )

    def iter_evaluate_expert(self) -> ProgressGenerator[list[Trajectory]]:
        """Run the expert's evaluation episodes."""
        return self.iter_evaluate_policy(vectorise_policy(self.task.expert))

    def iter_evaluate_random_policy(self) -> ProgressGenerator[list[Trajectory]]:
        """Run a random policy's evaluation episodes."""
        return self.iter_evaluate_policy(
            vectorise_policy(make_random_policy(self.task.make_env(), seed=0))
        )

    def iter_evaluate_true_action_clone(
        self, seed: int, method: Method
    ) -> ProgressGenerator[list[Trajectory]]:
        """Evaluate behavioural cloning of the true actions, with as many updates as BCO gets."""
        rng = np.random.default_rng(seed)
        policy = yield from iter_clone_policy(
            self.expert_transitions, replace(method, rounds=1), rng
        )
        return (yield from scale_progress(self.iter_evaluate_policy(policy), 1, 1))


def compute_mean_return(episodes: list[Trajectory]) -> float | None:
    """Return the mean over episodes, if there are any yet."""
    return float(np.mean([episode.reward for episode in episodes])) if episodes else None


def iter_views(generator: ProgressGenerator[None], build_view: ViewBuilder) -> Iterator[View]:
    """Run `generator`, and yield a view at the start, a few times a second, and at the end."""
    yield build_view(is_finished=False)._replace(progress=0)
    start_time = last_view_time = monotonic()
    for progress in generator:
        is_initial_period = last_view_time - start_time < INITIAL_PERIOD
        interval = INITIAL_VIEW_INTERVAL if is_initial_period else VIEW_INTERVAL
        if monotonic() - last_view_time > interval:
            # A progress of 1 marks the final view.
            yield build_view(is_finished=False)._replace(progress=0.99 * progress.fraction)
            last_view_time = monotonic()
    yield build_view(is_finished=True)
