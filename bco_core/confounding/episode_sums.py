"""Sums over concatenated episodes. `episode_indices` gives each row's episode, in sorted order."""

import numpy as np

from bco_core.arrays import Floats, Integers


def sum_by_episode(rows: Floats, episode_indices: Integers) -> Floats:
    """Return the sum of `rows` over each episode that occurs in `episode_indices`."""
    start_rows = np.flatnonzero(np.diff(episode_indices, prepend=-1))
    totals: Floats = np.add.reduceat(rows, start_rows)
    return totals


def accumulate_by_episode(rows: Floats, episode_indices: Integers) -> Floats:
    """Return the cumulative sum of `rows` along axis 0, restarted at each episode."""
    totals = rows.cumsum(axis=0, dtype=float)
    start_rows = np.searchsorted(episode_indices, episode_indices)
    restarted_totals: Floats = totals - (totals - rows)[start_rows]
    return restarted_totals
