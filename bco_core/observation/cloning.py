"""Collect, fit the inverse, label, fit the policy, execute.

States and actions are scalars, in arrays of shape (rows,), or vectors, of shape (rows, size).

Examples:
    >>> def plant(x, u): return 0.5 * x + u
    >>> inverse = fit_inverse(collect(plant, states=[1, 1, -1], actions=[0.5, 0, 0.25]))
    >>> labelled = label(inverse, [Demonstration([0.8, 0.2, 0.05])])
    >>> execute(plant, fit_policy(labelled), start=1, steps=2).round(6).tolist()
    [1.0, 0.25, 0.0625]
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bco_core.arrays import Floats, as_float_array
from bco_core.episodes import Demonstration, Transitions
from bco_core.models.least_squares import solve_least_squares

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Plant = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True, eq=False)
class InverseModel:
    """û = βx·x + βΔ·Δx. `coefficients` holds βx, then βΔ."""

    coefficients: Floats

    def __call__(self, states: ArrayLike, next_states: ArrayLike) -> Floats:
        """Infer the action behind each transition."""
        features = _build_features(states, next_states)
        _validate_state_size(features.shape[1] // 2, len(self.coefficients) // 2, "inverse model")
        actions: Floats = features @ self.coefficients
        return actions


@dataclass(frozen=True, eq=False)
class LinearPolicy:
    """u = k·x. `gain` holds k, one row for each component of the state."""

    gain: Floats

    def __call__(self, state: ArrayLike) -> Floats:
        """Return the action for one state."""
        vector = np.atleast_1d(as_float_array("state", state, 0, 1))
        _validate_state_size(len(vector), len(self.gain), "policy")
        action: Floats = vector @ self.gain
        return action


def collect(plant: Plant, states: ArrayLike, actions: ArrayLike) -> Transitions:
    """Apply each action in its state, and record the next state, `plant(state, action)`."""
    state_array = as_float_array("states", states, 1, 2)
    action_array = as_float_array("actions", actions, 1, 2)
    if len(state_array) != len(action_array):
        raise ValueError(
            f"there are {len(state_array)} states but {len(action_array)} actions; "
            "expected one action for each state"
        )
    next_states = list(map(plant, state_array, action_array, strict=True))
    return Transitions(state_array, action_array, np.array(next_states))


def fit_inverse(transitions: Transitions) -> InverseModel:
    """Regress the learner's actions on its states and their changes, with no intercept.

    Raises:
        RankDeficientError: If the change of state never varies independently of the state.
    """
    features = _build_features(transitions.states, transitions.next_states)
    return InverseModel(solve_least_squares(features, transitions.actions))


def label(inverse: InverseModel, demonstrations: Sequence[Demonstration]) -> Transitions:
    """Infer the action of each demonstrated transition. No transition spans two demonstrations."""
    if not demonstrations:
        raise ValueError("there are no demonstrations to label; expected at least one")
    expected_shape = demonstrations[0].states.shape[1:]
    for index, episode in enumerate(demonstrations):
        if episode.states.shape[1:] != expected_shape:
            raise ValueError(
                f"demonstrations[{index}] has states of shape {episode.states.shape[1:]}; "
                f"expected {expected_shape}"
            )
    states = np.concatenate([episode.states[:-1] for episode in demonstrations])
    next_states = np.concatenate([episode.states[1:] for episode in demonstrations])
    return Transitions(states, inverse(states, next_states), next_states)


def fit_policy(labelled: Transitions) -> LinearPolicy:
    """Regress the labels on the states, with no intercept."""
    return LinearPolicy(solve_least_squares(np.column_stack([labelled.states]), labelled.actions))


def execute(
    plant: Plant, policy: Callable[[Floats], Floats], start: ArrayLike, steps: int
) -> Floats:
    """Run `policy` in closed loop, and return the `steps` + 1 states that it visits."""
    if steps < 0:
        raise ValueError(f"steps must be at least 0; got {steps}")
    states = [as_float_array("start", start, 0, 1)]
    for _ in range(steps):
        states.append(plant(states[-1], policy(states[-1])))
    return as_float_array("the rollout", states, 1, 2)


def _build_features(states: ArrayLike, next_states: ArrayLike) -> Floats:
    """Return the rows (x, Δx), of shape `(row_count, 2 * state_size)`."""
    state_array = as_float_array("states", states, 1, 2)
    next_state_array = as_float_array("next_states", next_states, 1, 2)
    if next_state_array.shape != state_array.shape:
        raise ValueError(
            f"next_states has shape {next_state_array.shape}; "
            f"expected the shape of states, {state_array.shape}"
        )
    return np.column_stack([state_array, next_state_array - state_array])


def _validate_state_size(size: int, expected_size: int, model_name: str) -> None:
    if size != expected_size:
        raise ValueError(
            f"the {model_name} was fitted to states of size {expected_size}, not {size}"
        )
