"""Less diversity lowers the inverse model's training error and raises the error that matters."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bco_core.labkit import Axis, Figure, View, fixed, line, points
from bco_core.labs.cloning_from_observation import _scalar
from bco_core.observation.experiment import run_experiment

TITLE = "Two errors that disagree"
DIVERSITIES = np.linspace(0, _scalar.SLIDER_MAX, 26)


@dataclass(frozen=True)
class Settings:
    diversity: float = _scalar.make_diversity_slider()


@cache
def _compute_errors(diversity: float) -> tuple[float, float]:
    """Return the inverse model's training RMSE and the labels' audit RMSE, in metres."""
    clone = run_experiment(diversity, _scalar.PERTURBATION).clone
    assert clone is not None  # The reading error alone makes the rank full.
    return clone.inverse_rmse, clone.audit_rmse


def run(settings: Settings) -> View:
    training_curve, audit_curve = np.transpose([_compute_errors(a) for a in DIVERSITIES])
    training, audit = _compute_errors(settings.diversity)
    figure = Figure(
        "Error against diversity",
        "As the diversity falls to zero, the training error falls to zero and the error of the "
        "labels rises to its peak.",
        Axis("Action diversity a", "m", (-0.01, 0.51)),
        Axis("RMSE", "m", (-0.01, 0.22)),
        [
            line("Inverse model on its own rows", "learner", DIVERSITIES, training_curve),
            line("Labels against the expert", "expert", DIVERSITIES, audit_curve),
            points(
                "Inverse model on its own rows", "learner", settings.diversity, training, size=5
            ),
            points("Labels against the expert", "expert", settings.diversity, audit, size=5),
        ],
    )
    return View(
        f"The inverse model misses its own rows by {fixed(training)} m, and its labels miss the "
        f"expert's actions by {fixed(audit)} m.",
        [figure],
    )
