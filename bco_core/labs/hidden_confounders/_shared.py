"""What the labs on hidden confounders share."""

from collections.abc import Iterable, Mapping

import numpy as np

from bco_core.arrays import Floats
from bco_core.checks import Check
from bco_core.confounding import Family, conditional, interventional
from bco_core.confounding.environments.simulation import Actor
from bco_core.labkit import Axis, Finding, Mark, Role, band, line

ROLES: Mapping[str, Role] = {"Expert": "expert", "Naive": "naive", "Deconfounded": "learner"}
RIGHT_ARM_AXIS = Axis("Chance of the right arm", range=(0, 1))


def make_actors(family: Family) -> dict[str, Actor]:
    """The expert, and the exact policies that the two kinds of imitator approach."""
    return {
        "Expert": "expert",
        "Naive": conditional(family),
        "Deconfounded": interventional(family),
    }


def draw_mean_curve(name: str, episodes: Floats) -> list[Mark]:
    """The mean of rows of `(episodes, steps)`, in a band of two standard errors."""
    steps, mean = np.arange(episodes.shape[1]), episodes.mean(axis=0)
    margin = 2 * episodes.std(axis=0) / np.sqrt(len(episodes))
    low, high = (mean - margin).round(3), (mean + margin).round(3)
    return [
        band(name, ROLES[name], steps, low, high),
        line(name, ROLES[name], steps, mean.round(3)),
    ]


def to_findings(checks: Iterable[Check]) -> list[Finding]:
    """Convert a fit's checks to the findings that a lab shows."""
    return [
        Finding(f"{check.name}.", check.text, "good" if check.status == "ok" else check.status)
        for check in checks
    ]
