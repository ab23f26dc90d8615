"""The stored sample of each kind of saved model, and an expression that evaluates it.

`samples/v1` was written by release 87da3e7, and must never be regenerated. `samples/v2` holds the
kinds that version 2 adds. Each `outputs.json` holds the value that each expression had then.
"""

import json
from pathlib import Path

import numpy as np

from bco_core import Trajectory

SAMPLE_DIRECTORY = Path(__file__).parent / "samples"
# Strings, so that the browser test can evaluate them in Pyodide too. "policy" is a network, and
# "inverse" is a residual network.
OUTPUT_EXPRESSIONS = {
    "inverse": "model.label([[[0.1], [0.2], [0.15], [0.3]]])[0].actions",
    "between-levels-inverse": "model.label([[[0.1], [0.2], [0.15], [0.3]]])[0].actions",
    "rotation-inverse": "model.label([[[3.0], [3.1], [-3.1], [-3.0]]])[0].actions",
    "masked-inverse": "model.label([[[0.1, 50.0], [0.2, 59.0], [0.15, 7.0]]])[0].actions",
    "unchecked-inverse": "model.label([[[0.1], [0.2], [0.15], [0.3]]])[0].actions",
    "per-action-inverse": "model.label([[[0.1, 0.0], [0.2, 0.4], [0.15, -0.3]]])[0].actions",
    "jointwise-inverse": "model.label([np.sin(np.arange(50).reshape(25, 2) / 9)])[0].actions",
    "policy": "model([[0.3], [-0.2]])",
    "linear-policy": "model([[0.3], [-0.2]])",
    "kernel-policy": "model([[0.3], [-0.2]])",
    "discrete-kernel-policy": "model([[0.8], [0.0], [-0.7]])",
    "mixture-policy": "model([[0.3], [-0.2]])",
    "history-policy": "(model.reset(), [model([state]) for state in (0.3, 0.1, -0.2, 0.0)])[1]",
    "imitator": "model.action_probabilities(Trajectory([0, 1, 0], [0, 1]))",
    "vector-imitator": "model.action_probabilities(Trajectory([[0] * 4, [0, 1, 0, -1]], [1]))",
    "gaussian-imitator": "model.mean_action(Trajectory([[0.5], [0.3]], [[-1.0]]))",
    "discrete-support-imitator": "model.mean_action(Trajectory([[0.5], [0.3]], [[-1.0]]))",
    "chunk-policy": "(model.reset(), [model([0.1 * step, 0.5, 0.2]) for step in range(5)])[1]",
    "dict-observation-policy": "model({'cell': [1, 0], 'speed': [[0.3], [-0.2]]})",
}


def get_sample_path(kind):
    (path,) = SAMPLE_DIRECTORY.glob(f"v*/{kind}.bco")
    return path


def read_expected_outputs(kind):
    return json.loads(get_sample_path(kind).with_name("outputs.json").read_text())[kind]


def compute_outputs(kind, model):
    namespace = {"model": model, "np": np, "Trajectory": Trajectory}
    return np.ravel(eval(OUTPUT_EXPRESSIONS[kind], namespace)).tolist()
