"""Detect an environment that clips its actions far inside the bounds that it declares."""

from dataclasses import replace

import numpy as np

from bco_core.actions import ActionSpace, Actuator
from bco_core.arrays import Floats
from bco_core.checks import Check
from bco_core.control.action_bounds import compute_neutral_action
from bco_core.episodes import Transitions
from bco_core.formatting import format_list

MAX_ROW_COUNT = 2000
MIN_ROWS_PER_INPUT = 5
# The candidate limits, as fractions of the range that was explored. The first is no clipping.
RANGE_FRACTIONS = np.geomspace(1, 1 / 256, 25)
MAX_RANGE_FRACTION = 0.55  # Clipping nearer to the bounds does little harm.
# Clipping must reduce some state column's unexplained variance to this fraction. Merely clipping
# uniform actions to their sign would leave a quarter of their variance unexplained.
MAX_VARIANCE_RATIO = 0.3
MIN_LOG_LIKELIHOOD_RATIO = 10
VARIANCE_FLOOR = 1e-10  # As a fraction of a column's variance. Below it is only rounding.


def narrow_clipped_limits(space: ActionSpace, learner: Transitions) -> ActionSpace:
    """Return `space` with narrower limits for each actuator whose effect saturates well inside.

    An estimate errs on the wide side, so actions beyond it all have the same effect.
    """
    rows = np.arange(len(learner))[-MAX_ROW_COUNT:]
    states, actions = learner.states[rows], learner.action_values[rows]
    if len(rows) < MIN_ROWS_PER_INPUT * (states.shape[1] + actions.shape[1]):
        return space
    deltas = learner.compute_deltas(rows)
    deltas = deltas[:, np.ptp(deltas, axis=0) > 0]
    actuators = list(space.actuators)
    for index, actuator in enumerate(actuators):
        if not actuator.levels and deltas.size:
            other_inputs = np.hstack([states, np.delete(actions, index, axis=1)])
            actuators[index] = _narrow_actuator(actuator, actions[:, index], other_inputs, deltas)
    return replace(space, actuators=tuple(actuators))


def check_clipping(declared_space: ActionSpace, space: ActionSpace) -> tuple[Check, ...]:
    """Report the limits that were narrowed, if any were."""
    descriptions = [
        f"{actuator.name} beyond {actuator.low:.3g} to {actuator.high:.3g}"
        for actuator, declared in zip(space.actuators, declared_space.actuators, strict=True)
        if actuator != declared
    ]
    text = (
        "The environment clips its actions inside the bounds that it declares: there is no "
        f"further effect of {format_list(descriptions)}. The clone keeps within that range."
    )
    return (Check("Action bounds", "ok", text),) if descriptions else ()


def _narrow_actuator(
    actuator: Actuator, values: Floats, other_inputs: Floats, deltas: Floats
) -> Actuator:
    """Regress the changes of state on `values` clipped to each candidate limit, and compare."""
    neutral_action = compute_neutral_action(actuator)
    limits = RANGE_FRACTIONS * np.abs(values - neutral_action).max()
    clipped_values = (values[:, None] - neutral_action).clip(-limits, limits)
    variances = _compute_unexplained_variances(clipped_values, other_inputs, deltas)
    column = (variances.min(axis=0) / variances[0]).argmin()
    # log p = −n/2 · log σ² + constant
    log_likelihoods = -len(values) / 2 * np.log(variances[:, column])
    is_plausible = log_likelihoods > log_likelihoods.max() - MIN_LOG_LIKELIHOOD_RATIO
    index = is_plausible.argmax()
    variance_ratio = variances[index, column] / variances[0, column]
    if RANGE_FRACTIONS[index] > MAX_RANGE_FRACTION or variance_ratio > MAX_VARIANCE_RATIO:
        return actuator
    limit = float(limits[index - 1])
    low, high = (
        max(actuator.low, neutral_action - limit),
        min(actuator.high, neutral_action + limit),
    )
    return Actuator.from_bounds(actuator.name, low, high)


def _compute_unexplained_variances(
    candidates: Floats, other_inputs: Floats, deltas: Floats
) -> Floats:
    """Return shape `(candidate_count, column_count)`, for a linear fit with each candidate."""
    basis, _ = np.linalg.qr(np.column_stack([other_inputs, np.ones(len(deltas))]))
    candidates = candidates - basis @ (basis.T @ candidates)
    residuals = deltas - basis @ (basis.T @ deltas)
    # Frisch–Waugh–Lovell: a candidate x explains (xᵀr)² / xᵀx of a residual r
    norms = (candidates**2).sum(axis=0).clip(np.finfo(float).tiny)
    explained = (candidates.T @ residuals) ** 2 / norms[:, None]
    variances = ((residuals**2).sum(axis=0) - explained) / len(deltas)
    floored_variances: Floats = np.maximum(variances, VARIANCE_FLOOR * deltas.var(axis=0))
    return floored_variances
