"""Margins for the arm's labels. It is separate so that the home page need not import it."""

from functools import lru_cache

import numpy as np

from bco_core.arrays import Floats
from bco_core.inverse import ConformalIntervals
from bco_core.labs.teach_by_hand._teaching import ONE_STEP, TrainedArm, build_inputs
from bco_core.models.kernel import KernelModel
from bco_core.models.model_selection import Split


def compute_margins(trained_arm: TrainedArm, angles: Floats) -> Floats:
    """Return the half-width of each label's 90% interval, `(steps, 2)`, in radians."""
    intervals = _calibrate_intervals(trained_arm.model, trained_arm.split)
    inflation = _compute_noise_inflation(trained_arm.model, build_inputs(angles))
    margins: Floats = intervals.width * np.sqrt(intervals.predict_variances(inflation))
    return margins


@lru_cache(maxsize=1)  # A new path needs no new calibration.
def _calibrate_intervals(model: KernelModel, split: Split) -> ConformalIntervals:
    inputs = split.data.build_windows(ONE_STEP, split.held_out_rows)
    residuals = model.space.decode(model(inputs)) - split.data.action_values[split.held_out_rows]
    return ConformalIntervals.fit(residuals, _compute_noise_inflation(model, inputs))


def _compute_noise_inflation(model: KernelModel, inputs: Floats) -> Floats:
    """Return √(1 + leverage), which grows with a row's distance from the training rows."""
    return np.sqrt(1 + model.compute_leverage(inputs))
