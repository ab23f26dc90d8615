"""Select how many previous observations a policy reads."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bco_core.arrays import compute_rms
from bco_core.episodes import Window
from bco_core.models.kernel import iter_fit_kernel
from bco_core.models.linear import iter_fit_linear
from bco_core.models.model import FitFunction
from bco_core.models.model_selection import Split
from bco_core.progress import ProgressGenerator

STATE_ONLY_WINDOW = Window(0, 0)
HISTORY_LENGTHS = (1, 2)
# History lets a policy copy its previous action, so a longer window must reduce the relative
# held-out error both to this ratio and by this amount.
MAX_ERROR_RATIO = 0.6
MIN_ERROR_REDUCTION = 0.05
MIN_HELD_OUT_ROW_COUNT = 10
MAX_COMPARISON_ROW_COUNT = 1500
COMPARISON_FIT_FUNCTIONS: tuple[FitFunction, ...] = (
    iter_fit_linear,
    partial(iter_fit_kernel, inducing_point_count=64),
)


def list_history_windows(delay: int = 0) -> list[Window]:
    """Return the candidate windows, shortest first. Those with history hold `delay` actions."""
    history_windows = [Window(-length, 0, action_count=delay) for length in HISTORY_LENGTHS]
    return [STATE_ONLY_WINDOW, *history_windows]


def iter_select_window(split: Split, windows: Sequence[Window]) -> ProgressGenerator[Window]:
    """Return the shortest of `windows` that no longer one clearly beats on held-out rows."""
    split = split.restrict_to_window(min(windows)).limit_train_rows(MAX_COMPARISON_ROW_COUNT)
    best_window, best_error = windows[0], np.inf
    if len(split.held_out_rows) < MIN_HELD_OUT_ROW_COUNT:
        return best_window
    for window in windows:
        if best_error <= MIN_ERROR_REDUCTION:
            break
        predictor = yield from split.iter_select_predictor(window, COMPARISON_FIT_FUNCTIONS)
        error = float(compute_rms(split.compute_relative_errors(predictor)))
        # Under a delay, pending actions are part of the state, so they are always included.
        adds_pending_actions = window.action_count > best_window.action_count
        error_threshold = min(MAX_ERROR_RATIO * best_error, best_error - MIN_ERROR_REDUCTION)
        if adds_pending_actions or error < error_threshold:
            best_window, best_error = window, error
    return best_window
