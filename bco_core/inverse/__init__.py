"""The inverse dynamics estimator p(a | s, s′).

Start with `fitting.iter_fit_model` and `labelling.iter_estimate_actions`, which call every other
step in order. `docs/reference/estimator.md` gives the equations.
"""

from bco_core.inverse.coverage import Coverage
from bco_core.inverse.diagnostics.excitation import compute_kept_fractions, kept_share
from bco_core.inverse.dynamics import (
    MAX_ROW_COUNT,
    InverseDynamics,
    fit_inverse,
    iter_fit_inverse,
    iter_fit_unchecked_inverse,
)
from bco_core.inverse.fit_statistics import FitStatistics
from bco_core.inverse.identification.delay import iter_scan_delays
from bco_core.inverse.intervals import ConformalIntervals
from bco_core.inverse.withholding import ActionEstimates, CannotLabelError

__all__ = [
    "MAX_ROW_COUNT",
    "ActionEstimates",
    "CannotLabelError",
    "ConformalIntervals",
    "Coverage",
    "FitStatistics",
    "InverseDynamics",
    "compute_kept_fractions",
    "fit_inverse",
    "iter_fit_inverse",
    "iter_fit_unchecked_inverse",
    "iter_scan_delays",
    "kept_share",
]
