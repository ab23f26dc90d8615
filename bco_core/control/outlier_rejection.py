"""Exclude the learner's impacts from a smooth inverse model's data, if the expert has none."""

import numpy as np

from bco_core.models.linear import iter_fit_linear
from bco_core.models.model import Examples, FitFunction, Model
from bco_core.models.neighbours import find_nearest
from bco_core.models.scaling import Scaler
from bco_core.progress import ProgressGenerator, drain

OUTLIER_THRESHOLD = 10  # As a multiple of the median residual.
MAX_OUTLIER_FRACTION = 0.1
REFIT_COUNT = 3
MAX_QUERY_COUNT = 400
# If more of the expert's transitions than this lie nearest to an outlier, no row is dropped.
MAX_AFFECTED_QUERY_FRACTION = 0.03


def iter_fit_without_outliers(fit: FitFunction, examples: Examples) -> ProgressGenerator[Model]:
    """Call `fit` without the rows that have very large linear residuals, as at a joint limit.

    A smooth model cannot represent those rows, and they bias it everywhere else.
    """
    if examples.space.is_discrete.any() or examples.queries is None:
        return fit(examples)
    inputs, targets = examples.inputs, examples.targets
    inliers = examples
    for _ in range(REFIT_COUNT):
        linear_model = drain(iter_fit_linear(inliers))
        residuals = np.linalg.norm(linear_model(inputs) - targets, axis=1)
        min_threshold = np.quantile(residuals, 1 - MAX_OUTLIER_FRACTION)
        is_inlier = residuals <= max(OUTLIER_THRESHOLD * np.median(residuals), min_threshold)
        inliers = examples._replace(
            inputs=inputs[is_inlier], targets=targets[is_inlier], weights=None
        )

    scaler = Scaler.fit(inputs)
    queries = np.random.default_rng(0).permutation(examples.queries)[:MAX_QUERY_COUNT]
    nearest_rows, _ = find_nearest(scaler(queries), scaler(inputs))
    affected_fraction = (~is_inlier[nearest_rows]).mean()
    return fit(inliers if affected_fraction <= MAX_AFFECTED_QUERY_FRACTION else examples)
