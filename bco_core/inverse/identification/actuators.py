"""Identify which actions are position targets, and where actuators saturate."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bco_core.arrays import Floats, Integers, compute_rms
from bco_core.episodes import Window
from bco_core.inverse.config import InverseConfig
from bco_core.models.linear import compute_residuals
from bco_core.models.model_selection import Split
from bco_core.models.scaling import Whitener


def match_position_targets(split: Split, config: InverseConfig) -> Integers:
    """Return the state column that each action is a position target for, or −1 for none."""
    actions = split.data.action_values[split.train_rows]
    next_states = split.data.next_states[split.train_rows]
    squared_distances = np.array(
        [((next_states - action[:, None]) ** 2).mean(axis=0) for action in actions.T]
    )
    is_near = squared_distances.min(axis=1) <= config.clear_ratio**2 * actions.var(axis=0)
    return np.where(is_near & ~split.space.is_discrete, squared_distances.argmin(axis=1), -1)


def compute_copy_errors(split: Split, joint_indices: Integers) -> Floats:
    """Return the held-out errors of using the state, and the next state, as each position target.

    The shape is `(2, action_count)`, with NaN for other actions.
    """
    data, rows = split.data, split.held_out_rows
    errors = [
        compute_rms(states[rows][:, joint_indices] - data.action_values[rows], axis=0)
        for states in (data.states, data.next_states)
    ]
    return np.where(joint_indices < 0, np.nan, errors)


def find_saturation_limits(
    split: Split, window: Window, joint_indices: Integers, config: InverseConfig
) -> Floats:
    """Return the limits beyond which each action has no more effect, or ±∞: `(2, action_count)`."""
    rows = (
        split.restrict_to_window(window).limit_train_rows(config.budget.search_row_count).train_rows
    )
    inputs = split.data.build_windows(window, rows)
    score_actions = partial(_compute_unexplained_fractions, Whitener.fit(inputs)(inputs))
    limits = np.outer([-np.inf, np.inf], np.ones(len(joint_indices)))
    # A gripper that stalls on an object is meant to be commanded further, so skip position targets.
    for index in np.flatnonzero(~split.space.is_discrete & (joint_indices < 0)):
        actions = split.data.action_values[rows, index, None]
        unclipped_score = score_actions(actions).item()
        if not np.ptp(actions) or unclipped_score < config.negligible_error**2:
            continue
        bounds = _search_bounds(actions, score_actions, config)
        clipped = actions.clip(*bounds)
        residuals = compute_residuals(inputs, clipped)
        excess = actions - clipped
        # Under soft saturation, the states still show how far the action exceeded the bound.
        is_flat = abs((residuals * excess).sum()) < config.max_saturated_slope * (excess**2).sum()
        max_score = config.clear_ratio**2 * unclipped_score
        if is_flat and score_actions(clipped).item() < max_score:
            clipped_fractions = (actions < bounds[0]).mean(), (actions > bounds[1]).mean()
            is_reached = np.greater(clipped_fractions, config.tail_fraction)
            limits[:, index] = np.where(is_reached, bounds, limits[:, index])
    return limits


def _compute_unexplained_fractions(whitened_inputs: Floats, targets: Floats) -> Floats:
    """Return 1 − R² of each target column. With whitened inputs, no regression is solved."""
    centred = targets - targets.mean(axis=0)
    covariances = whitened_inputs.T @ centred / len(whitened_inputs)
    fractions: Floats = 1 - (covariances**2).sum(axis=0) / (centred.var(axis=0) + 1e-300)
    return fractions


def _search_bounds(
    actions: Floats, score_actions: Callable[[Floats], Floats], config: InverseConfig
) -> Floats:
    """Return the (low, high) clipping of `actions` with the least score, by coordinate search."""
    bounds = np.array([actions.min(), actions.max()])
    step_count = config.budget.saturation_step_count
    offsets = np.arange(-step_count, step_count + 1) / step_count
    radius = np.ptp(actions) / 2
    for _ in range(config.budget.saturation_round_count):
        radius /= 2
        for side in (0, 1):
            candidates = np.tile(bounds, (len(offsets), 1))
            candidates[:, side] += radius * offsets
            scores = score_actions(actions.clip(*candidates.T))
            bounds = candidates[scores.argmin()]
    return bounds
