"""Run `bco` in a test, and create logs whose expert follows a known linear policy."""

import os
import subprocess
import sys

import numpy as np

from bco_cli import main
from tests.core.io.recordings import Recording
from tests.hosting import ROOT

EXPERT_GAIN = np.array([[0.6, -0.3], [0.2, 0.5]], np.float32)
SUBPROCESS_ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}


def run_bco(command_line):
    """Run `bco` in this process and return its exit status."""
    return main(command_line.split())


def start_bco_process(command_line, **popen_options):
    command = [sys.executable, "-m", "bco_cli", *command_line.split()]
    return subprocess.Popen(command, env=SUBPROCESS_ENVIRONMENT, **popen_options)


def make_expert_recording(episode_count=8, step_count=8):
    """Simulate the servos of `make_recording` under the policy `state @ EXPERT_GAIN`."""
    shape = episode_count, step_count + 1, 2
    states = np.random.default_rng(1).normal(size=shape).astype(np.float32)
    for step in range(step_count):
        states[:, step + 1] = (states[:, step] + states[:, step] @ EXPERT_GAIN) / 2
    return Recording(states, states[:, :-1] @ EXPERT_GAIN)
