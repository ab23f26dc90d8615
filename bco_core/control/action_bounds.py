"""Narrow the range of random actions. Limits of ±100 say little about an expert that needs ±1.

An actuator's bounds are its `centre` ± `scale`. They start at its limits, `low` and `high`.
"""

from dataclasses import replace

from bco_core.actions import ActionSpace, Actuator
from bco_core.arrays import Floats

SHRINK_FACTOR = 6  # The minimum factor between two probes, and the maximum between two rounds.
LABEL_RANGE_MARGIN = 1.25
# In a narrower range, the inverse model can hardly distinguish actions.
MIN_SCALE_TO_ERROR_RATIO = 20
MIN_INITIAL_NARROWING = 4  # The factor that justifies bounds other than the limits.
MIN_FURTHER_NARROWING = 2  # The factor that justifies a change to bounds that cover the labels.


def shrink_action_bounds(bounds: ActionSpace, factor: float) -> ActionSpace:
    """Contract each actuator's bounds by `factor`, towards the valid action nearest to zero."""
    actuators = tuple(_shrink_actuator(actuator, factor) for actuator in bounds.actuators)
    return replace(bounds, actuators=actuators)


def fit_action_bounds(
    space: ActionSpace, current_bounds: ActionSpace, labels: Floats, label_errors: Floats
) -> ActionSpace:
    """Return bounds within `space` that cover `labels`, of shape `(row_count, action_count)`.

    `label_errors` has shape `(action_count,)`, and is in the units of the actions.
    """
    actuators = map(
        _fit_actuator,
        space.actuators,
        current_bounds.actuators,
        labels.T,
        label_errors.tolist(),
        strict=True,
    )
    return replace(space, actuators=tuple(actuators))


def compute_neutral_action(actuator: Actuator) -> float:
    """Return the valid action that is nearest to zero."""
    return min(max(0, actuator.low), actuator.high)


def _shrink_actuator(actuator: Actuator, factor: float) -> Actuator:
    neutral_action = compute_neutral_action(actuator)
    centre = neutral_action + (actuator.centre - neutral_action) / factor
    return actuator._replace(centre=centre, scale=actuator.scale / factor)


def _fit_actuator(
    original: Actuator, current: Actuator, labels: Floats, label_error: float
) -> Actuator:
    low, high = float(labels.min()), float(labels.max())
    scale = max(LABEL_RANGE_MARGIN * (high - low) / 2, MIN_SCALE_TO_ERROR_RATIO * label_error)
    if scale > (original.high - original.low) / 2 / MIN_INITIAL_NARROWING:
        return original
    are_labels_covered = max(current.centre - low, high - current.centre) <= current.scale
    if are_labels_covered and current.scale < MIN_FURTHER_NARROWING * scale:
        return current
    scale = max(scale, current.scale / SHRINK_FACTOR)
    return original._replace(centre=(high + low) / 2, scale=scale)
