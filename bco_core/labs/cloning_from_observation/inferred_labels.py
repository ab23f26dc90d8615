"""The policy fits its labels perfectly, whether or not they are right."""

from dataclasses import dataclass

import numpy as np

from bco_core.labkit import Axis, Figure, View, fixed, line, points, readout
from bco_core.labs.cloning_from_observation import _scalar
from bco_core.observation.experiment import expert, run_experiment

TITLE = "Labels, and the policy through them"


@dataclass(frozen=True)
class Settings:
    perturbation: float = _scalar.make_perturbation_slider(0.0)


def run(settings: Settings) -> View:
    clone = run_experiment(_scalar.DIVERSITY, settings.perturbation).clone
    assert clone is not None  # There is diversity, so the rank is full.
    states, labels = clone.labelled.states, clone.labelled.actions
    line_ends = np.array([-1.0, 1.0])
    figure = Figure(
        "Action against position",
        f"The eight labels lie on the policy's line, of slope {fixed(clone.gain)}. "
        "The expert's hidden actions are drawn for comparison only.",
        _scalar.STATE_AXIS,
        Axis("Command u", "m", (-0.3, 0.3)),
        [
            line("Policy", "learner", line_ends, clone.gain * line_ends),
            points("Hidden expert actions", "expert", states, expert(states), size=5),
            points("Inferred labels", "learner", states, labels),
        ],
    )
    return View(
        f"The step from {fixed(states.max(), 1)} m is labelled {fixed(labels[states.argmax()])} m. "
        f"The expert's hidden action was {fixed(expert(states.max()).item())} m.",
        [figure],
        [
            readout("policy_rmse", "Policy against labels", clone.policy_rmse, "m", digits=6),
            readout("audit_rmse", "Labels against expert", clone.audit_rmse, "m", digits=6),
        ],
    )
