"""Why a reading error shrinks βΔ: the regression with the dependence on x removed."""

from dataclasses import dataclass

import numpy as np

from bco_core.labkit import Axis, Figure, View, fixed, line, points
from bco_core.labs.cloning_from_observation import _scalar
from bco_core.models.least_squares import solve_least_squares
from bco_core.observation.experiment import run_experiment

TITLE = "What is left once x is accounted for"


@dataclass(frozen=True)
class Settings:
    perturbation: float = _scalar.make_perturbation_slider(0.0)


def run(settings: Settings) -> View:
    rows = run_experiment(_scalar.DIVERSITY, settings.perturbation).observed_transitions
    states = rows.states[:, None]
    targets = np.column_stack([rows.next_states - rows.states, rows.actions])
    change, command = (targets - states @ solve_least_squares(states, targets)).T
    (slope,) = solve_least_squares(change[:, None], command)
    line_ends = np.array([-0.8, 0.8])
    figure = Figure(
        "Command against change",
        "The part of each command that x does not explain, against the same part of the change. "
        f"The fitted line has slope {fixed(slope)}; the true one has slope 1.",
        Axis("Change left over", "m", (-0.8, 0.8)),
        Axis("Command left over", "m", (-0.5, 0.5)),
        [
            line("True slope", "neutral", line_ends, line_ends),
            line("Fitted slope", "learner", line_ends, slope * line_ends),
            points("Learner, as read", "learner", change, command, size=5),
        ],
    )
    return View(
        f"The fitted slope is {fixed(slope)}: the model puts {slope:.0%} of an unexpected change "
        "down to the command.",
        [figure],
    )
