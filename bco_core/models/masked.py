"""A model that ignores some of its inputs."""

from dataclasses import dataclass, replace

import numpy as np

from bco_core.arrays import Booleans, Floats
from bco_core.episodes import Transitions
from bco_core.models.model import Model, ModelKind
from bco_core.models.sparse import group_window_inputs


@dataclass(frozen=True, eq=False)
class MaskedModel(Model):
    """Replaces the unread states of a window by their means, and the unread deltas by 0.

    Attributes:
        is_read: Mask of shape `(2 * state_count,)`: each state's value, and then its deltas.
        state_means: Shape `(state_count,)`.
    """

    model: Model
    is_read: Booleans
    state_means: Floats

    def __call__(self, inputs: Floats) -> Floats:
        groups = group_window_inputs(inputs.shape[1], len(self.state_means))
        constants = np.pad(self.state_means, (0, len(self.state_means)))
        return self.model(np.where(self.is_read[groups], inputs, constants[groups]))

    def mask_transitions(self, data: Transitions) -> Transitions:
        """Return the transitions whose windows `model` is given, to fit it to."""
        is_state_read, is_delta_read = np.split(self.is_read, 2)
        states = np.where(is_state_read, data.states, self.state_means)
        next_states = states + is_delta_read * data.compute_deltas()
        return replace(data, states=states, next_states=next_states)

    def get_kinds(self) -> list[ModelKind]:
        """Return the kind of model that predicts each actuator."""
        return self.model.get_kinds()
