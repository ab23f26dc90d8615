"""Ordinary least squares that raises an error if the solution is not unique."""

import numpy as np

from bco_core.arrays import Floats, compute_rms

RANK_TOLERANCE = 1e-10  # A singular value below this fraction of the largest counts as zero.


class RankDeficientError(ValueError):
    """The features are linearly dependent, so the coefficients are not unique."""


def solve_least_squares(features: Floats, targets: Floats) -> Floats:
    """Minimise ‖features @ coefficients − targets‖ by singular value decomposition.

    Args:
        features: Shape `(row_count, column_count)`.
        targets: Shape `(row_count,)` or `(row_count, output_count)`.

    Returns:
        The coefficients, of shape `(column_count,)` or `(column_count, output_count)`.

    Raises:
        RankDeficientError: If one column is a linear combination of the rest.
    """
    # Scaling each column makes the rank test independent of its unit.
    scales = np.abs(features).max(axis=0)
    scales[scales == 0] = 1
    solution, _, rank, _ = np.linalg.lstsq(features / scales, targets, rcond=RANK_TOLERANCE)
    row_count, column_count = features.shape
    if rank < column_count:
        raise RankDeficientError(
            f"rank deficient: the {row_count} rows fix only {rank} of {column_count} "
            "coefficients, because the inputs do not vary independently"
        )
    coefficients: Floats = (solution.T / scales).T
    return coefficients


def compute_rmse(estimates: Floats, targets: Floats) -> float:
    """Return the root mean square error over all elements."""
    return float(compute_rms(np.subtract(estimates, targets)))
