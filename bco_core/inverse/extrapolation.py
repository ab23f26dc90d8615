"""Mark the rows that the learner's log does not support, and widen their margins."""

import numpy as np

from bco_core.arrays import Booleans, Integers
from bco_core.episodes import Transitions
from bco_core.inverse.config import InverseConfig
from bco_core.inverse.fit_statistics import FitStatistics
from bco_core.inverse.identification.forward import ForwardModel
from bco_core.inverse.inputs import InputRegion, compute_extrapolated_parts
from bco_core.inverse.prediction import Prediction
from bco_core.models.model import BATCH_ROW_COUNT
from bco_core.progress import ProgressGenerator, scale_progress


def iter_find_outside(
    statistics: FitStatistics,
    learner: Transitions,
    expert: Transitions,
    prediction: Prediction,
    region: InputRegion,
    config: InverseConfig,
) -> ProgressGenerator[Booleans]:
    """Mark the rows outside the learner's coverage, or inconsistent with its dynamics.

    Only the states that some action reads are tested.
    """
    labels, margins = prediction.labels, prediction.margins
    is_state_read, is_delta_read = np.split(region.is_read.any(axis=1), 2)
    is_tested = np.append(is_state_read, np.ones(labels.shape[1], bool))
    coverage = statistics.coverage.restrict_to_columns(is_tested)
    searching = coverage.iter_find_outside(expert.states, labels)
    is_uncovered = yield from scale_progress(searching, 0, 0.6)
    forward = ForwardModel.fit(learner, statistics.history_length, config)
    searching = forward.iter_find_inconsistent(expert, labels, margins, is_delta_read, config)
    is_inconsistent = yield from scale_progress(searching, 0.6, 1)
    return is_uncovered | is_inconsistent | prediction.is_extrapolated.any(axis=1)


def widen_margins(
    statistics: FitStatistics,
    expert: Transitions,
    prediction: Prediction,
    region: InputRegion,
    outside_rows: Integers,
) -> None:
    """Widen, in place, the margin of each label that is extrapolated or at a saturation limit.

    No held-out row tests the part of a label that comes from inputs beyond the learner's range.
    So the margin takes in all of that part.
    """
    labels, margins = prediction.labels, prediction.margins
    is_continuous = ~statistics.sample.action_space.is_discrete
    for start in range(0, len(outside_rows), BATCH_ROW_COUNT):
        rows = outside_rows[start : start + BATCH_ROW_COUNT]
        parts = compute_extrapolated_parts(statistics, region.compute_excess(expert, rows))
        margins[rows] = np.hypot(margins[rows], parts * is_continuous)
    for index in np.flatnonzero(np.isfinite(statistics.saturation_limits).any(axis=0)):
        low, high = statistics.saturation_limits[:, index]
        distances = np.minimum(labels[:, index] - low, high - labels[:, index])
        is_saturated = distances <= margins[:, index]
        margins[is_saturated, index] += statistics.baseline_errors[index]
