"""The scalar experiment: one plant, one expert, eight rows of exploration. Lengths are metres."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats
from bco_core.episodes import Demonstration, Transitions
from bco_core.models.least_squares import RankDeficientError, compute_rmse
from bco_core.observation.cloning import (
    InverseModel,
    LinearPolicy,
    collect,
    execute,
    fit_inverse,
    fit_policy,
    label,
)

ROLLOUT_STEP_COUNT = 8
EXPLORED_STATES = np.repeat([-1, -0.5, 0.5, 1], 2)
EXCITATION_SIGNS = np.tile([-1.0, 1.0], 4)


def plant(state: Floats, command: Floats) -> Floats:
    """x′ = 0.5x + u."""
    return 0.5 * state + command


def expert(state: Floats) -> Floats:
    """u = −0.25x."""
    return -0.25 * state


DEMONSTRATIONS = tuple(
    Demonstration(execute(plant, expert, start, steps=4)) for start in (-0.8, 0.8)
)


def explore(diversity: float) -> Transitions:
    """Collect eight transitions with u = 0.25x + a·v: four states, each with v = ±1."""
    return collect(plant, EXPLORED_STATES, 0.25 * EXPLORED_STATES + diversity * EXCITATION_SIGNS)


def misread(rows: Transitions, perturbation: float) -> Transitions:
    """Add a deterministic, zero-mean measurement error: x̃′ = x′ + η·sign(x)·v."""
    errors = perturbation * np.sign(rows.states) * EXCITATION_SIGNS
    return replace(rows, next_states=rows.next_states + errors)


class CloningResult(NamedTuple):
    """The inverse model, its labels, the policy fitted to them, and the inverse's training RMSE."""

    inverse: InverseModel
    labelled: Transitions
    policy: LinearPolicy
    inverse_rmse: float

    @property
    def gain(self) -> float:
        """The policy's scalar gain k."""
        return float(self.policy.gain[0])

    @property
    def policy_rmse(self) -> float:
        """The RMSE of the policy against the labels."""
        return compute_rmse(self.gain * self.labelled.states, self.labelled.actions)

    @property
    def audit_rmse(self) -> float:
        """The RMSE of the labels against the expert's hidden actions, which no fit uses."""
        return compute_rmse(self.labelled.actions, expert(self.labelled.states))


class ExperimentResult(NamedTuple):
    """The true and measured transitions, and the clone, or `None` if the inverse is not unique."""

    true_transitions: Transitions
    observed_transitions: Transitions
    clone: CloningResult | None


def run_experiment(diversity: float, perturbation: float) -> ExperimentResult:
    """Explore with diversity a, measure with error η, and clone the expert from its states alone.

    >>> round(run_experiment(diversity=0.25, perturbation=0.125).clone.gain, 6)
    -0.15
    """
    true_transitions = explore(diversity)
    observed_transitions = misread(true_transitions, perturbation)
    try:
        inverse = fit_inverse(observed_transitions)
    except RankDeficientError:
        return ExperimentResult(true_transitions, observed_transitions, clone=None)
    labelled = label(inverse, DEMONSTRATIONS)
    inverse_rmse = compute_rmse(
        inverse(observed_transitions.states, observed_transitions.next_states),
        observed_transitions.actions,
    )
    return ExperimentResult(
        true_transitions,
        observed_transitions,
        CloningResult(inverse, labelled, fit_policy(labelled), inverse_rmse),
    )
