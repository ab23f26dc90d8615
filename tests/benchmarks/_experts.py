"""Experts from files or functions, scored with a random policy at 0 and the expert at 1."""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from typing import NamedTuple

import numpy as np

from bco_core.control import clone_from_observation, make_random_policy, play
from bco_core.tasks.environments import vectorise_policy
from tests.benchmarks import Measurement
from tests.benchmarks._control import compute_mean_return, make_env_factory

FIRST_DEMONSTRATION_SEED = 2000
LONG_EPISODE_LENGTH = 400
LONG_EPISODE_SEEDS, SHORT_EPISODE_SEEDS = range(10), range(100)
MAX_MEGABYTES = 1000


class Expert:
    """Demonstrations of one task, and the returns that normalise a score."""

    def __init__(self, make_env, episodes, actions, expert_return=None, policy=None):
        self.make_env, self.episodes, self.actions = make_env, episodes, actions
        is_long = np.mean([len(states) for states in episodes]) > LONG_EPISODE_LENGTH
        self.seeds = LONG_EPISODE_SEEDS if is_long else SHORT_EPISODE_SEEDS
        self.random_return = self._compute_return(make_random_policy(make_env(), seed=0))
        self.expert_return = self._compute_return(policy) if policy else expert_return

    @classmethod
    def from_file(cls, name, path):
        with np.load(path) as file:
            starts = np.flatnonzero(file["episode_starts"])[1:]
            actions = [rows[:-1] for rows in np.split(file["actions"], starts)]
            episodes, expert_return = np.split(file["obs"], starts), file["episode_returns"].mean()
        return cls(make_env_factory(name), episodes, actions, expert_return)

    @classmethod
    def from_policy(cls, make_env, policy, episode_count=20):
        seeds = range(FIRST_DEMONSTRATION_SEED, FIRST_DEMONSTRATION_SEED + episode_count)
        episodes = [play(make_env(), policy, seed) for seed in seeds]
        states, actions = zip(*((item.states, item.actions) for item in episodes), strict=True)
        return cls(make_env, states, actions, policy=policy)

    def fit_clone(self, demonstration_count, steps, seed, **options):
        with warnings.catch_warnings(action="ignore"):
            episodes = self.episodes[:demonstration_count]
            return clone_from_observation(self.make_env(), episodes, steps, seed, **options)

    def compute_score(self, policy):
        mean_return = compute_mean_return(self.make_env, policy, self.seeds)
        return (mean_return - self.random_return) / (self.expert_return - self.random_return)

    def _compute_return(self, policy):
        return compute_mean_return(self.make_env, vectorise_policy(policy), self.seeds)


class Run(NamedTuple):
    score: float
    seconds: float
    megabytes: float
    is_warned: bool
    label_accuracy: float
    confidence: float


def run_seed(expert, demonstration_count, steps, seed):
    start = time.process_time()
    result = expert.fit_clone(demonstration_count, steps, seed)
    seconds = time.process_time() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    true_actions = np.concatenate(expert.actions[:demonstration_count])
    space = result.rounds[result.best_index].demonstrated.space
    return Run(
        expert.compute_score(result.policy),
        seconds,
        megabytes,
        is_warned_by_rollouts(result),
        space.are_close(result.labels, true_actions).mean(),
        result.confidence.mean(),
    )


def is_warned_by_rollouts(result):
    return next(check.status != "ok" for check in result.checks if check.name == "Rollout")


def measure_task(task, expert):
    """Yield the scores, time, memory and calibration of the default method on `task`."""
    seeds = range(task.seed_count)
    # A process of its own, so that the peak memory is this task's.
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        arguments = (expert, task.demonstration_count, task.step_count)
        futures = [pool.submit(run_seed, *arguments, seed) for seed in seeds]
        runs = Run(*zip(*(future.result() for future in futures), strict=True))
    name = f"{task.name}, {task.step_count:,} steps"
    seed_scores = zip(runs.score, runs.is_warned, strict=True)
    note = "seeds: " + " ".join(f"{score:.3f}{'!' * is_warned}" for score, is_warned in seed_scores)
    yield Measurement(f"{name}: median score", median(runs.score), at_least=task.target, note=note)
    note = f"random {expert.random_return:.1f}, expert {expert.expert_return:.1f}"
    yield Measurement(
        f"{name}: worst seed's score", min(runs.score), at_least=task.worst_seed_target, note=note
    )
    yield Measurement(f"{name}: longest CPU time", max(runs.seconds), "s", at_most=task.max_seconds)
    yield Measurement(f"{name}: peak memory", max(runs.megabytes), "MB", at_most=MAX_MEGABYTES)
    accuracy, confidence = np.mean(runs.label_accuracy), np.mean(runs.confidence)
    note = f"confidence {confidence:.2f}, labels right {accuracy:.2f}"
    yield Measurement(
        f"{name}: error of the confidence", abs(confidence - accuracy), at_most=0.15, note=note
    )
