"""Subsample a long log without separating rows from their neighbours."""

import numpy as np

from bco_core.arrays import Integers

BLOCK_ROW_COUNT = 250


def subsample_blocks(rows: Integers, max_row_count: int) -> Integers:
    """Return about `max_row_count` of `rows`, as random contiguous blocks, in order."""
    block_indices = np.arange(len(rows)) // BLOCK_ROW_COUNT
    block_ranks = np.random.default_rng(0).permutation(len(rows) // BLOCK_ROW_COUNT + 1)
    return rows[block_ranks[block_indices] <= max_row_count // BLOCK_ROW_COUNT]
