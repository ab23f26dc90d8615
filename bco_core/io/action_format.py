"""The shape, dtype and range of one action, where a file declares them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bco_core.actions import MAX_LEVEL_COUNT, ActionSpace, Actuator
from bco_core.arrays import Floats, freeze_array
from bco_core.episodes import Transitions


class ActionFormat(NamedTuple):
    """One action as the environment takes it.

    Attributes:
        is_discrete: Whether the file declares that every component is discrete.
        bounds: The `(low, high)` of each component, if the file declares a continuous range.
    """

    shape: tuple[int, ...]
    dtype: str
    is_discrete: bool = False
    bounds: tuple[tuple[float, float], ...] = ()

    def apply_to_transitions(self, transitions: Transitions) -> Transitions:
        """Convert the actions and their space to this format, if it can represent the actions."""
        space, values = transitions.action_space, transitions.unmasked_action_values
        if not len(values) or math.prod(self.shape) != values.shape[1]:
            return transitions
        with np.errstate(invalid="ignore", over="ignore"):
            is_lossless = np.array_equal(values.astype(self.dtype), values)
        is_float = np.dtype(self.dtype).kind == "f"
        # An integer dtype would truncate the predictions for a continuous actuator.
        if not is_lossless or not (is_float or space.is_discrete.all()):
            return transitions
        actuators = list(space.actuators)
        for index, (low, high) in enumerate(self.bounds):
            column = values[:, index]
            if low <= column.min() and column.max() <= high:
                actuators[index] = actuators[index]._replace(low=low, high=high)
        space = ActionSpace(tuple(actuators), self.shape, self.dtype)
        return replace(transitions, actions=freeze_array(space.cast_actions(values)), space=space)

    def apply_levels(
        self, actions: Sequence[tuple[Actuator, Floats]]
    ) -> list[tuple[Actuator, Floats]]:
        """Make each actuator discrete if the file declares so, however rare its levels are."""
        converted = []
        for actuator, values in actions:
            levels = np.unique(values[np.isfinite(values)]) if self.is_discrete else np.empty(0)
            if 0 < len(levels) <= MAX_LEVEL_COUNT:
                actuator = Actuator(actuator.name, tuple(levels.tolist()))
            converted.append((actuator, values))
        return converted
