"""The whole method at a glance: one slider, and the clone that results."""

from dataclasses import dataclass

from bco_core.labkit import View
from bco_core.labs.cloning_from_observation import _scalar
from bco_core.observation.experiment import run_experiment

TITLE = "Cloned from positions"


@dataclass(frozen=True)
class Settings:
    perturbation: float = _scalar.make_perturbation_slider(0.25)


def run(settings: Settings) -> View:
    clone = run_experiment(_scalar.DIVERSITY, settings.perturbation).clone
    figure = _scalar.plot_rollout(*_scalar.run_rollouts(clone, start=1), -0.1)
    return View(_scalar.describe_gain(clone), [figure._replace(height=220)])
