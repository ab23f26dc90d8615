"""The audit: compare the finished labels with the expert's recorded actions, if it has any."""

from collections.abc import Sequence

import numpy as np

from bco_core.arrays import Floats, compute_rms
from bco_core.checks import Check
from bco_core.formatting import format_list
from bco_core.inverse import kept_share as kept_share
from bco_core.inverse.config import DEFAULT_CONFIG, InverseConfig
from bco_core.inverse.diagnostics.messages import CheckName
from bco_core.reporting.report import ActionReport

MAX_LISTED_ACTION_COUNT = 32


def audit_labels(
    labels: Floats,
    recorded_actions: Floats,
    reports: Sequence[ActionReport],
    config: InverseConfig = DEFAULT_CONFIG,
) -> Check | None:
    """Set each report's `audit_error`, and return the check, or None if no action was recorded.

    Both arrays have shape `(row_count, action_count)`, with NaN for a missing value.
    """
    descriptions, inaccurate_names = [], []
    for index, report in enumerate(reports):
        residuals = labels[:, index] - recorded_actions[:, index]
        residuals = residuals[np.isfinite(residuals)]
        if not len(residuals):
            continue
        error = float((residuals != 0).mean() if report.discrete else compute_rms(residuals))
        report.audit_error = error
        descriptions.append(f"{report.format_error(error)} for {report.name}")
        tolerance = config.negligible_error * (report.spread or 0)
        if error > config.excess_ratio * (report.expected_error or 0) + tolerance:
            inaccurate_names.append(report.name)
    if not descriptions:
        return None
    text = (
        "The expert's own actions played no part in the labels. "
        f"Error: {format_list(descriptions, MAX_LISTED_ACTION_COUNT)}."
    )
    if inaccurate_names:
        text += (
            f" That is well above the expected error for {format_list(inaccurate_names)}: the "
            "expert may go outside the learner's coverage, or differ from it in body, units or "
            "timing."
        )
    return CheckName.AUDIT.build_check("warning" if inaccurate_names else "ok", text)
