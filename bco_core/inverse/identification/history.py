"""Identify hidden state, and the window of transitions that determines an action."""

from collections.abc import Sequence

import numpy as np

from bco_core.episodes import Window
from bco_core.inverse.config import InverseConfig
from bco_core.models.linear import compute_unexplained_fraction
from bco_core.models.model import FitFunction
from bco_core.models.model_selection import Split
from bco_core.progress import ProgressGenerator, scale_progress

ONE_STEP = Window(0, 1)
STATE_ONLY = Window(0, 0)


def find_max_extension(split: Split, window: Window, config: InverseConfig) -> int:
    """Return how many transitions can be added on each side of `window` and leave enough rows."""
    state_count, action_count = split.data.states.shape[1], len(split.baseline_errors)
    for extension in range(max(map(max, config.budget.extensions)), 0, -1):
        extended = window.extend_range(extension, extension)
        input_count = state_count * (extended.stop - extended.start + 1) + 2 * action_count
        min_train_row_count = max(
            config.majority_fraction * len(split.train_rows),
            config.min_rows_per_input * input_count,
        )
        restricted = split.restrict_to_window(extended)
        has_held_out_rows = len(restricted.held_out_rows) >= config.min_rows_per_input
        if len(restricted.train_rows) >= min_train_row_count and has_held_out_rows:
            return extension
    return 0


def iter_select_window(
    split: Split, base_window: Window, fit_functions: Sequence[FitFunction], config: InverseConfig
) -> ProgressGenerator[Window]:
    """Return the narrowest extension of `base_window` that no other clearly outperforms.

    Linear models propose it. They can mistake nonlinearity for hidden state, so `fit_functions`
    must confirm it.
    """
    extension = find_max_extension(split, base_window, config)
    if not extension:
        return base_window
    split = split.restrict_to_window(base_window.extend_range(extension, extension))
    split = split.limit_train_rows(config.budget.search_row_count)
    windows = [
        base_window.extend_range(*sides)
        for sides in config.budget.extensions
        if max(sides) <= extension
    ]
    errors = np.array(
        [split.compute_relative_errors(split.fit_linear_predictor(window)) for window in windows]
    )
    best_errors = errors.min(axis=0)
    if not (best_errors < config.clear_ratio * errors[0] - config.negligible_error).any():
        return base_window
    near_best_errors = config.tie_ratio * best_errors + config.exact_error
    is_near_best = (errors <= near_best_errors).all(axis=1)
    candidate = windows[int(is_near_best.argmax()) if is_near_best.any() else -1]

    selecting = split.iter_select_predictor(base_window, fit_functions)
    narrow = yield from scale_progress(selecting, 0, 0.5)
    wide = yield from scale_progress(split.iter_select_predictor(candidate, fit_functions), 0.5, 1)
    narrow_errors = split.compute_relative_errors(narrow)
    wide_errors = split.compute_relative_errors(wide)
    # A few wrong discrete labels can disappear by chance.
    chance_gains = split.space.is_discrete / np.sqrt(len(split.held_out_rows))
    min_gains = np.maximum(chance_gains, config.negligible_error)
    is_better = wide_errors < config.clear_ratio * narrow_errors - min_gains
    is_acceptable = wide_errors < config.tie_ratio * narrow_errors + config.negligible_error
    return candidate if is_better.any() and is_acceptable.all() else base_window


def find_history_length(split: Split, config: InverseConfig) -> int:
    """Return how many earlier deltas, with the state and the action, determine the next delta."""
    data = split.data
    max_length = min(find_max_extension(split, ONE_STEP, config), config.budget.max_history_length)
    restricted = split.restrict_to_window(Window(-max_length, 1))
    rows = restricted.limit_train_rows(config.budget.search_row_count).train_rows
    subsampled = split.limit_train_rows(config.budget.search_row_count)
    forward_residuals, action_errors = [], []
    for length in range(max_length + 1):
        inputs = np.hstack([data.build_windows(Window(-length, 0), rows), data.action_values[rows]])
        residuals = compute_unexplained_fraction(inputs, data.compute_deltas(rows))
        forward_residuals.append(residuals + config.exact_error**2)
        predictor = subsampled.fit_linear_predictor(Window(-length, 1))
        action_errors.append(split.compute_relative_errors(predictor))

    best_length = 0
    for length in range(1, max_length + 1):
        # History also reveals a nonlinearity's slope, which matters only if it changes the labels.
        max_errors = action_errors[best_length] / config.tie_ratio - config.negligible_error
        has_better_labels = (action_errors[length] < max_errors).any()
        residual_ratio = np.median(forward_residuals[length] / forward_residuals[best_length])
        if has_better_labels and residual_ratio < config.max_hidden_residual_ratio:
            best_length = length
    return best_length
