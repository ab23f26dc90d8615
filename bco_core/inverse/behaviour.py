"""Identify the learner's behaviour policy: its actions as predicted without their effects."""

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers
from bco_core.episodes import Window
from bco_core.inverse.config import InverseConfig
from bco_core.inverse.identification.history import STATE_ONLY, find_max_extension
from bco_core.inverse.selection import build_kernel_candidates, has_model_type
from bco_core.models.linear import LinearModel, compute_unexplained_fraction, iter_fit_linear
from bco_core.models.model import Predictor
from bco_core.models.model_selection import FIT_FUNCTIONS, Split
from bco_core.progress import ProgressGenerator, scale_progress


def iter_fit_behaviour_policies(
    split: Split, config: InverseConfig
) -> ProgressGenerator[tuple[Predictor, Predictor]]:
    """Return the best model of the action from the state, and a linear one from the history."""
    subsampled = split.limit_train_rows(config.budget.sample_row_count)
    kernels = build_kernel_candidates(split, config.budget.inducing_point_count, config)
    selecting = subsampled.iter_select_predictor(STATE_ONLY, [iter_fit_linear, *kernels])
    state_policy = yield from scale_progress(selecting, 0, 0.4)
    if split.compute_relative_errors(state_policy).min() < 1 / config.tie_ratio:
        selecting = subsampled.iter_select_predictor(
            STATE_ONLY, [FIT_FUNCTIONS["network"]], state_policy, config.negligible_error
        )
        state_policy = yield from scale_progress(selecting, 0.4, 1)
    history = Window(-find_max_extension(split, STATE_ONLY, config), 0)
    return state_policy, subsampled.fit_linear_predictor(history)


def compute_with_effect_errors(
    split: Split,
    predictor: Predictor,
    history_length: int,
    joint_indices: Integers,
    config: InverseConfig,
) -> Floats:
    """Return both behaviour policies' errors once they also see the transition: `(2, actions)`.

    The inverse model's error is not always comparable, since a wide window also averages noise.
    """
    subsampled = split.limit_train_rows(config.budget.sample_row_count)
    max_length = max(find_max_extension(split, STATE_ONLY, config), history_length)
    linear_errors = [
        split.compute_errors(subsampled.fit_linear_predictor(Window(-length, 1)))
        for length in (history_length, max_length)
    ]
    best_errors = np.minimum(split.compute_errors(predictor), linear_errors)
    is_comparable = ~has_model_type(predictor, LinearModel) & (predictor.window.stop == 1)
    return np.where(is_comparable | (joint_indices >= 0), best_errors, linear_errors)


def detect_linear_recurrence(split: Split, config: InverseConfig) -> Booleans:
    """Mark the actions that are an exact linear function of the preceding actions.

    That holds for a linear controller of a linear plant, and for a single sine.
    """
    actions = split.data.action_values
    action_count = actions.shape[1]
    restricted = split.restrict_to_window(Window(-config.budget.max_history_length, 1))
    rows = restricted.limit_train_rows(config.budget.search_row_count).train_rows
    lags = range(1, config.budget.max_history_length + 1)
    earlier_actions = np.hstack([actions[rows - lag] for lag in lags])
    has_history = np.isfinite(earlier_actions).all(axis=1)
    rows = rows[has_history]
    if len(rows) < config.min_row_count + config.min_rows_per_input * action_count:
        return np.zeros(action_count, bool)
    residuals = compute_unexplained_fraction(earlier_actions[has_history], actions[rows])
    is_changing = (actions[rows] != actions[rows - 1]).mean(axis=0) > config.majority_fraction
    return np.array((residuals < config.exact_error**2 / config.min_row_count) & is_changing)
