"""Decide which labels the caller gets. This is the only code that interprets `force`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Floats
from bco_core.checks import Check
from bco_core.episodes import Transitions
from bco_core.inverse.diagnostics.findings import Finding, find_withheld_actions


class CannotLabelError(ValueError):
    """The episodes cannot support labels. From `label_logs`, it holds the whole `report`."""

    def __init__(self, checks: Iterable[Check], report: Any = None) -> None:
        super().__init__(list(checks), report)
        self.checks, self.report = self.args

    def __str__(self) -> str:
        return " ".join(check.text for check in self.checks if check.status == "problem")


class ActionEstimates(NamedTuple):
    """An expert's labels, before any are withheld.

    Attributes:
        labelled: The expert's rows with labels. A margin is infinite where a row has no label.
        outside: Mask of shape `(row_count,)`, True outside the learner's coverage.
        errors: The expected error for this expert, of shape `(action_count,)` like the next two.
        is_smoothed: Whether the action's labels are smoothed.
        is_continuous: Whether an action explored at a few levels is labelled between them.
    """

    labelled: Transitions
    outside: Booleans
    errors: Floats
    is_smoothed: Booleans
    is_continuous: Booleans
    findings: list[Finding]
    checks: list[Check]

    @property
    def withheld(self) -> Booleans:
        """Mask of shape `(action_count,)`, True for the actions that a finding withholds."""
        return find_withheld_actions(self.findings, len(self.errors))


class ReleasedLabels(NamedTuple):
    """What the caller gets of an `ActionEstimates`.

    Attributes:
        margins: Shape `(row_count, action_count)`, and infinite for a withheld action.
        is_released: Mask of the same shape, True for the labels that may be written.
        checks: With each problem reduced to a warning.
    """

    margins: Floats
    is_released: Booleans
    checks: list[Check]


def release_labels(estimates: ActionEstimates, *, force: bool) -> ReleasedLabels:
    """Withhold the unsupported actions. With `force`, release them with infinite margins.

    Raises:
        CannotLabelError: If every action is withheld and `force` is False.
    """
    is_withheld = estimates.withheld
    if is_withheld.all() and not force:
        raise CannotLabelError(estimates.checks)
    margins = estimates.labelled.margins
    assert margins is not None
    return ReleasedLabels(
        margins=np.where(is_withheld, np.inf, margins) if is_withheld.any() else margins,
        is_released=np.isfinite(margins) & (force | ~is_withheld),
        checks=[
            replace(check, status="warning") if check.status == "problem" else check
            for check in estimates.checks
        ],
    )
