"""Move labels to the logged rows on which they were commanded, and total their error."""

from typing import NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers
from bco_core.episodes import Transitions
from bco_core.inverse.config import InverseConfig
from bco_core.inverse.fit_statistics import FitStatistics
from bco_core.inverse.prediction import Prediction
from bco_core.inverse.preprocessing.expert import PreprocessedExpert
from bco_core.inverse.preprocessing.outliers import find_affected_rows
from bco_core.models.jointwise import JOINTWISE_WINDOW
from bco_core.models.model import Predictor


class FinalLabels(NamedTuple):
    """The labels of the logged rows.

    Attributes:
        values: Shape `(row_count, action_count)`, as is `margins`.
        is_outside: Mask of shape `(row_count,)`, True outside the learner's coverage.
        errors: The stated error of each action.
        is_timing_dominant: Whether most of that error comes from changing the time step.
    """

    values: Floats
    margins: Floats
    is_outside: Booleans
    errors: Floats
    is_timing_dominant: Booleans


def postprocess_labels(
    predictor: Predictor,
    statistics: FitStatistics,
    expert: PreprocessedExpert,
    prediction: Prediction,
    is_outside: Booleans,
    config: InverseConfig,
) -> FinalLabels:
    """Undo the delay alignment and the resampling. This overwrites `prediction`'s arrays."""
    is_discrete = statistics.sample.action_space.is_discrete
    labels, margins = prediction.labels, prediction.margins
    is_counted = np.isfinite(margins) | np.isinf(margins).all(axis=0)
    variances = prediction.variances.mean(axis=0, where=is_counted)

    can_hold = statistics.is_position_target & (predictor.window == JOINTWISE_WINDOW)
    hold_variances, is_outside = _shift_labels_by_delay(
        expert.data, statistics.delays, can_hold, prediction, is_outside, config
    )
    timing_variances = expert.estimate_timing_variances(predictor, labels) * ~is_discrete
    if resampling := expert.resampling:
        labels = np.where(
            is_discrete, resampling.restore_nearest(labels), resampling.restore_linear(labels)
        )
        margins = resampling.restore_nearest(margins)
        margins[~resampling.is_covered] = np.inf
        is_outside = resampling.restore_nearest(is_outside)
    if timing_variances.any():
        margins = np.sqrt(margins**2 + config.gaussian_margin**2 * timing_variances)
    margins[find_affected_rows(expert.is_outlier, statistics.history_length)] = np.inf

    rms_errors = np.sqrt(variances + timing_variances + hold_variances)
    errors = np.where(is_discrete, variances, rms_errors)
    return FinalLabels(labels, margins, is_outside, errors, timing_variances > variances)


def _shift_labels_by_delay(
    data: Transitions,
    delays: Integers,
    can_hold: Booleans,
    prediction: Prediction,
    is_outside: Booleans,
    config: InverseConfig,
) -> tuple[Floats, Booleans]:
    """Move each label and margin back, in place, to the row on which it was commanded.

    An episode's last commands have no visible effect, so they repeat the last label. Their margin
    is infinite unless the action `can_hold` its label, and then allows for its drift.

    Returns:
        The squared error that this adds to each action, and the shifted `is_outside`.
    """
    labels, margins = prediction.labels, prediction.margins
    is_shifted_outside = is_outside & (delays <= 0).any()
    hold_variances = np.zeros(len(delays))
    for index in np.flatnonzero(delays > 0):
        effect_rows = np.arange(len(data)) + np.minimum(delays[index], data.steps_after)
        drift = (labels[effect_rows, index] - labels[:, index]).std()
        labels[:, index] = labels[effect_rows, index]
        margins[:, index] = margins[effect_rows, index]
        is_unobserved = data.steps_after < delays[index]
        drift_margin = config.gaussian_margin * drift if can_hold[index] else np.inf
        margins[is_unobserved, index] = np.hypot(margins[is_unobserved, index], drift_margin)
        hold_variances[index] = can_hold[index] * is_unobserved.mean() * drift**2
        is_shifted_outside |= is_outside[effect_rows]
    return hold_variances, is_shifted_outside
