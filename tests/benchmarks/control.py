"""`clone_from_observation` with its defaults: returns, collapses and speed against the peer."""

import json
import math
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np

from bco_core.control import Method, clone_from_observation, experts, make_random_policy, play
from bco_core.labs import Lab
from bco_core.tasks.environments import vectorise_policy
from tests.benchmarks import Measurement
from tests.benchmarks._control import (
    DEMONSTRATION_COUNT,
    TASKS,
    compute_mean_return,
    make_env_factory,
)

SEEDS, PEER_SEEDS = range(5), range(3)
PEER_TIMEOUT = 30  # CPU seconds a run. A capped run counts as this, which flatters the peer.
HELD_OUT_SEEDS = range(1000, 1300)


def run_benchmark(options):
    if options.data is None:
        print("  Left out: the public demonstrations and the peer, which need --data FOLDER.")
    else:
        if options.peer is None:
            print("  Left out: the race against il-datasets, which needs --peer PYTHON.")
        for task in TASKS.values():
            yield from measure_public_task(
                task, options.data / "demonstrations" / task.file_name, options.peer
            )
    yield from measure_untuned_tasks()
    yield from measure_lesson_coverage()


def measure_public_task(task, path, peer):
    with np.load(path) as file:
        episodes = np.split(file["obs"], np.flatnonzero(file["episode_starts"])[1:])
        demonstrations = episodes[:DEMONSTRATION_COUNT]
        expert = file["episode_returns"][:DEMONSTRATION_COUNT].mean()
    make_env = make_env_factory(task.name)
    policies, seconds = fit_clones(make_env, demonstrations, task.step_count)
    returns = [compute_mean_return(make_env, policy) for policy in policies]
    note = f"{task.step_count} steps; seeds: " + " ".join(f"{value:.1f}" for value in returns)
    yield Measurement(
        f"{task.name}: median return", median(returns), at_least=task.target, note=note
    )
    yield measure_worst_seed(task.name, make_env, returns, expert)
    elsewhere = median(compute_mean_return(make_env, policy, HELD_OUT_SEEDS) for policy in policies)
    yield Measurement(
        f"{task.name}: median return from {len(HELD_OUT_SEEDS)} other starts", elsewhere
    )
    yield Measurement(f"{task.name}: median CPU time", median(seconds), "s")
    for name, method in (("BCO(0)", Method.paper()), ("BCO(1)", Method.paper(alpha=1))):
        plain_policies, _ = fit_clones(make_env, demonstrations, task.step_count, method=method)
        scores = [compute_mean_return(make_env, policy) for policy in plain_policies]
        note = f"worst {min(scores):.1f}"
        yield Measurement(f"{task.name}: median return of plain {name}", median(scores), note=note)
    if peer and task.peer_threshold:
        # A run of ours counts only once it has ended, and only if it ends above the threshold.
        runs = zip(seconds, returns, strict=True)
        our_seconds = median(t if score >= task.peer_threshold else math.inf for t, score in runs)
        yield compare_with_peer(task, path, peer, our_seconds)


def fit_clones(make_env, demonstrations, steps, **options):
    """Return each seed's policy, and its training time in CPU seconds."""
    policies, seconds = [], []
    for seed in SEEDS:
        start = time.process_time()
        result = clone_from_observation(make_env(), demonstrations, steps, seed, **options)
        seconds.append(time.process_time() - start)
        policies.append(result.policy)
    return policies, seconds


def measure_worst_seed(name, make_env, returns, expert):
    random_return = compute_mean_return(
        make_env, vectorise_policy(make_random_policy(make_env(), seed=0))
    )
    note = f"random {random_return:.1f}, expert {expert:.1f}"
    score = (min(returns) - random_return) / (expert - random_return)
    return Measurement(f"{name}: worst seed's score", score, at_least=0.9, note=note)


def compare_with_peer(task, path, peer, our_seconds):
    """Measure how many times sooner than the peer we reach the task's threshold."""
    runs = []
    for seed in PEER_SEEDS:
        arguments = [task.name, path.resolve(), str(seed), str(PEER_TIMEOUT)]
        with tempfile.TemporaryDirectory() as directory:
            run = subprocess.run(
                [peer.absolute(), "-m", "tests.benchmarks._control_peer", *arguments],
                cwd=directory,
                env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
                capture_output=True,
                text=True,
            )
            if run.returncode:
                raise RuntimeError(f"the peer failed:\n{run.stderr}")
            runs.append(json.loads(Path(directory, "result.json").read_text()))
    note = "peer: " + ", ".join(
        f"{'' if run['reached'] else 'not in '}{run['seconds']:.1f} s ({run['steps']} steps)"
        for run in runs
    )
    ratio = median(run["seconds"] for run in runs) / our_seconds
    name = f"{task.name}: sooner than il-datasets to {task.peer_threshold}"
    return Measurement(name, ratio, "×", at_least=5, note=note)


def measure_untuned_tasks():
    """Other experts, another task and other units, from 20 demonstrations and 1,000 steps."""

    def make_scaled_env():
        space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))
        env = make_env_factory("MountainCar-v0")()
        return gymnasium.wrappers.TransformObservation(env, lambda state: 1000 * state, space)

    cases = {
        "MountainCarContinuous-v0": (
            make_env_factory("MountainCarContinuous-v0"),
            experts.mountain_car_continuous,
        ),
        "MountainCar-v0, states × 1,000": (
            make_scaled_env,
            lambda state: experts.mountain_car(state / 1000),
        ),
        "Pendulum-v1, the lesson's expert": (make_env_factory("Pendulum-v1"), experts.pendulum),
    }
    for name, (make_env, expert) in cases.items():
        demonstrations = [play(make_env(), expert, seed).states for seed in range(2000, 2020)]
        policies, _ = fit_clones(make_env, demonstrations, 1000)
        returns = [compute_mean_return(make_env, policy) for policy in policies]
        yield measure_worst_seed(
            name, make_env, returns, compute_mean_return(make_env, vectorise_policy(expert))
        )


def measure_lesson_coverage():
    """The lesson's MountainCar experiment with plain BCO, on twenty seeds."""
    lab = Lab("mountain-coverage")
    for name, preset in lab.presets.items():
        runs = [lab.compute_readouts({**preset, "seed": seed}) for seed in range(1, 21)]
        scores, covered = ([float(run[key]) for run in runs] for key in ("score", "covered"))
        yield Measurement(
            f"Lesson, {name.lower()}: seeds of 20 with a return over −125",
            sum(score > -125 for score in scores),
            note=f"median return {median(scores):.0f}, median coverage {median(covered):.0f}%",
        )
