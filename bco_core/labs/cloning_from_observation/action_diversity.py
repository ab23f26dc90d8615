"""Exploration with exact readings: any diversity fixes the inverse, and none does not."""

from dataclasses import dataclass

from bco_core.labkit import View, fixed
from bco_core.labs.cloning_from_observation import _scalar
from bco_core.observation.experiment import run_experiment

TITLE = "Eight rows of exploration"


@dataclass(frozen=True)
class Settings:
    diversity: float = _scalar.make_diversity_slider()


def run(settings: Settings) -> View:
    experiment = run_experiment(settings.diversity, perturbation=0)
    reading = _scalar.RANK_DEFICIENT_TEXT
    if experiment.clone:
        state_coefficient, change_coefficient = experiment.clone.inverse.coefficients
        reading = (
            "Two different commands at each position separate the command from the drift. "
            f"The fit is û = {fixed(state_coefficient)} x + {fixed(change_coefficient)} Δx."
        )
    return View(reading, [_scalar.plot_coverage(experiment)])
