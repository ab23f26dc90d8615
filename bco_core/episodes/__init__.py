"""The data types that every method takes and returns: episodes, and batches of transitions."""

from bco_core.episodes.episode import Demonstration, Episodes, Trajectory, validate_episodes
from bco_core.episodes.transitions import MAX_DELAY, Transitions, Window
from bco_core.rotations import detect_periods, unwrap_deltas

__all__ = [
    "MAX_DELAY",
    "Demonstration",
    "Episodes",
    "Trajectory",
    "Transitions",
    "Window",
    "detect_periods",
    "unwrap_deltas",
    "validate_episodes",
]
