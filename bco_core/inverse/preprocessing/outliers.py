"""Detect outliers in a log's states and actions."""

from dataclasses import replace

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers
from bco_core.episodes import Transitions
from bco_core.inverse.config import InverseConfig


def sample_rows(rows: Integers, max_row_count: int) -> Integers:
    """Return a repeatable random sample of `rows`, sorted."""
    shuffled_rows = np.random.default_rng(0).permutation(rows)
    return np.sort(shuffled_rows[:max_row_count])


def interpolate_outliers(data: Transitions, config: InverseConfig) -> tuple[Transitions, Booleans]:
    """Replace each state value that jumps and returns at once by the mean of its neighbours.

    Returns:
        The transitions, and a mask of shape `(row_count,)`, True where a row starts at an outlier.
    """
    sampled_rows = sample_rows(np.arange(len(data)), config.budget.quantile_row_count)
    delta_sizes = np.abs(data.compute_deltas(sampled_rows))
    reference_deltas = np.quantile(delta_sizes, 1 - 2 * config.tail_fraction, axis=0)
    is_aperiodic = True if data.periods is None else data.periods == 0
    states, next_states = data.states, data.next_states
    is_outlier = np.zeros(len(data), bool)
    for column in np.flatnonzero(reference_deltas * is_aperiodic):
        deltas = data.next_states[:, column] - data.states[:, column]
        is_jump = np.abs(deltas) > config.gross_ratio * reference_deltas[column]
        rows = np.flatnonzero(is_jump & (data.steps_before > 0))
        jumps: Floats = deltas[rows]
        previous_deltas: Floats = deltas[rows - 1]
        net_changes = np.abs(jumps + previous_deltas)
        rows = rows[net_changes < np.abs(jumps) / config.gross_ratio]
        if not len(rows):
            continue
        if states is data.states:
            states, next_states = states.copy(), next_states.copy()
        midpoints = (states[rows - 1, column] + next_states[rows, column]) / 2
        states[rows, column] = midpoints
        next_states[rows - 1, column] = midpoints
        is_outlier[rows] = True
    if is_outlier.any():
        data = replace(data, states=states, next_states=next_states)
    return data, is_outlier


def find_affected_rows(is_outlier: Booleans, history_length: int) -> Booleans:
    """Mark the transitions that start or end at a state outlier, or have one in their history."""
    is_affected = is_outlier | np.roll(is_outlier, -1)
    for offset in range(history_length):
        is_affected |= np.roll(is_outlier, offset + 1)
    return is_affected


def find_action_outliers(data: Transitions, config: InverseConfig) -> Booleans:
    """Mark the rows with a continuous action far outside the range of almost all the others."""
    sampled_rows = sample_rows(np.arange(len(data)), config.budget.quantile_row_count)
    actions = data.action_values[sampled_rows]
    has_action = np.isfinite(actions).all(axis=1)
    low, high = np.quantile(
        actions[has_action], [config.tail_fraction, 1 - config.tail_fraction], axis=0
    )
    is_tested = (high > low) & ~data.action_space.is_discrete
    tolerances = np.where(is_tested, config.min_outlier_distance * (high - low), np.inf)
    is_outside = (data.action_values < low - tolerances) | (data.action_values > high + tolerances)
    return np.asarray(is_outside.any(axis=1))
