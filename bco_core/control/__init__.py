"""The full BCO algorithm, on a Gymnasium environment.

Start at `rounds.py`, whose loop is the algorithm.
"""

from bco_core.control.cloning import clone_from_observation, iter_clone_from_observation
from bco_core.control.method import Method
from bco_core.control.results import Result, Round
from bco_core.tasks.environments import make_random_policy, play

__all__ = [
    "Method",
    "Result",
    "Round",
    "clone_from_observation",
    "iter_clone_from_observation",
    "make_random_policy",
    "play",
]
