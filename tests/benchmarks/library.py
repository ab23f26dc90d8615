"""The Python API and the command line, at a usual size and at ten times that."""

import subprocess
import sys
import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import gymnasium
import numpy as np

from bco_core import clone_from_observation, fit_deconfounded, label_logs
from bco_core.confounding import icy_road, simulate
from bco_core.control import experts, play
from tests.benchmarks import Measurement
from tests.benchmarks.logs import write_arm_logs


def iter_cloning_calls(scale, _directory):
    env = gymnasium.make("Pendulum-v1")
    demonstrations = [play(env, experts.pendulum, seed).states for seed in range(20 * scale)]
    policy, states = clone_from_observation(env, demonstrations).policy, np.vstack(demonstrations)
    yield (
        "clone_from_observation, 20 episodes and 1,000 steps",
        lambda: clone_from_observation(env, demonstrations, steps=1000 * scale),
    )
    yield "Its policy, on 4,000 states", lambda: policy(states)


def iter_deconfounding_calls(scale, _directory):
    demonstrations, exploration = (
        simulate(icy_road(), actor, episodes=320 * scale, seed=seed).trajectories()
        for seed, actor in enumerate(("expert", "random"))
    )
    imitator = fit_deconfounded(demonstrations, exploration)
    (history,) = simulate(icy_road(), "random", episodes=1, horizon=100 * scale).trajectories()
    yield (
        "fit_deconfounded, 320 episodes of each kind",
        lambda: fit_deconfounded(demonstrations, exploration),
    )
    yield "Its next action, after 100 steps", lambda: imitator.action_probabilities(history)


def iter_labelling_calls(scale, directory):
    logs, out = write_arm_logs(directory, 10_000 * scale), directory / "labels.csv"
    command = [sys.executable, "-m", "bco_cli", "label", *logs, "--out", out]
    yield "label_logs, 10,000 rows", lambda: label_logs(*logs, out)
    yield "bco label, 10,000 rows", lambda: subprocess.run(command, capture_output=True, check=True)


def run_benchmark(options):
    with TemporaryDirectory() as directory:
        for iter_calls in (iter_cloning_calls, iter_deconfounding_calls, iter_labelling_calls):
            base_seconds, scaled_seconds = (
                {
                    name: min(timeit.repeat(call, number=1, repeat=3))
                    for name, call in iter_calls(scale, Path(directory))
                }
                for scale in (1, 10)
            )
            for name in base_seconds:
                note = (
                    f"{1000 * base_seconds[name]:.4g} ms, then {1000 * scaled_seconds[name]:.4g} ms"
                )
                yield Measurement(
                    f"{name}: × 10", scaled_seconds[name] / base_seconds[name], "×", note=note
                )
