"""The state and action spaces of a task, and validation of data against them."""

from dataclasses import dataclass

from bco_core.arrays import Floats, Integers, Numbers
from bco_core.confounding.validation import as_index_array
from bco_core.episodes import Trajectory

NO_ACTION = -1  # In place of a finite action: at the start of an episode, or where it is unknown.


@dataclass(frozen=True)
class Spaces:
    """The sizes of a task's state and action spaces.

    Finite states and actions are indices from 0. Unlike an `ActionSpace`, this also describes the
    states, and has no actuator names, bounds or levels.

    Attributes:
        states: The number of finite states, or the size of a continuous state.
        actions: The number of finite actions, or the size of a continuous action.
        continuous: Whether a state is a vector.
        action_shape: The shape of a continuous action, or None if actions are finite.
    """

    states: int
    actions: int
    continuous: bool = False
    action_shape: tuple[int, ...] | None = None

    @property
    def has_finite_actions(self) -> bool:
        """Whether an action is an index."""
        return self.action_shape is None

    def validate_arrays(self, states: Numbers, actions: Numbers) -> tuple[Numbers, Numbers]:
        """Return each argument as indices `(n,)` if finite, or floats `(n, size)` if continuous."""
        if self.continuous:
            states = _validate_vectors("states", states, self.states)
        elif states.ndim > 1:
            raise ValueError(f"states must be integers of shape (n,); got shape {states.shape}")
        else:
            states = _validate_indices("states", states, self.states)
        validate_actions = _validate_indices if self.has_finite_actions else _validate_vectors
        return states, validate_actions("actions", actions, self.actions)

    def validate_history(self, history: Trajectory) -> tuple[Numbers, Numbers]:
        """Return the states and actions of `history`, converted by `validate_arrays`."""
        if not isinstance(history, Trajectory):
            raise ValueError(f"history must be a Trajectory; got {type(history).__name__}")
        return self.validate_arrays(history.states, history.actions)


def _validate_vectors(name: str, rows: Numbers, size: int) -> Floats:
    if rows.size != len(rows) * size:
        raise ValueError(f"{name} must be vectors of size {size}; got shape {rows.shape}")
    return rows.reshape(len(rows), size).astype(float)


def _validate_indices(name: str, values: Numbers, count: int) -> Integers:
    indices = as_index_array(name, values)
    max_index = indices.max(initial=0)
    if max_index >= count:
        raise ValueError(f"{name} run from 0 to {count - 1}; got {max_index}")
    return indices
