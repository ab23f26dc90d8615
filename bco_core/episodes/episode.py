"""One episode, with actions (`Trajectory`) or without (`Demonstration`), and its validation."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bco_core.arrays import Floats, Numbers, as_finite_array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from bco_core.actions import ActionSpace

type Episodes = Iterable[Demonstration | Trajectory | ArrayLike]


@dataclass(frozen=True, eq=False)
class Demonstration:
    """The states of one expert episode. It has no field for actions, so no fit can read them.

    Attributes:
        states: Shape `(T + 1, state_count)`, or `(T + 1,)` for scalar or discrete states.
        names: The names of the state columns. Two sets of named episodes are matched by name.
        times: The time of each state in seconds, strictly increasing.
    """

    states: Numbers
    _: KW_ONLY
    names: tuple[str, ...] = ()
    times: Floats | None = None

    if TYPE_CHECKING:

        def __init__(self, states: ArrayLike, **metadata: Any) -> None: ...

    def __post_init__(self) -> None:
        _validate_states(self)
        if len(self.states) < 2:
            raise ValueError(
                "a demonstration needs at least two states to hold a transition; "
                f"got len(states)={len(self.states)}"
            )


@dataclass(frozen=True, eq=False)
class Trajectory:
    """An episode, or the history so far: `actions[t]` led from `states[t]` to `states[t + 1]`.

    Attributes:
        states: Shape `(T + 1, state_count)`, or `T + 1` integers from 0 for discrete states.
        actions: `T` actions: integers if they are discrete, and floats or rows of floats if not.
        names: The names of the state columns, as for a `Demonstration`.
        times: The time of each state in seconds, strictly increasing.
        space: The actions' names, levels and bounds, if they are known.
        margins: For inferred actions, the half-width of a 90% interval, of shape
            `(T, action_count)`. It is infinite where the action is not a valid label.
        reward: The sum of the episode's rewards, for evaluation. No fit reads it.

    Examples:
        >>> len(Trajectory(states=[0, 1, 0], actions=[3, 2]).actions)
        2
    """

    states: Numbers
    actions: Numbers
    _: KW_ONLY
    names: tuple[str, ...] = ()
    times: Floats | None = None
    space: ActionSpace | None = None
    margins: Floats | None = None
    reward: float = np.nan

    if TYPE_CHECKING:

        def __init__(self, states: ArrayLike, actions: ArrayLike, **metadata: Any) -> None: ...

    def __post_init__(self) -> None:
        _validate_states(self)
        object.__setattr__(self, "actions", as_finite_array("actions", np.atleast_1d(self.actions)))
        if len(self.states) != len(self.actions) + 1:
            raise ValueError(
                "a trajectory has one more state than actions; "
                f"got len(states)={len(self.states)} and len(actions)={len(self.actions)}"
            )


def _validate_states(episode: Demonstration | Trajectory) -> None:
    """Validate `states`, `names` and `times`, and replace them with immutable copies."""
    states = as_finite_array("states", episode.states, 1, 2)
    object.__setattr__(episode, "states", states)
    object.__setattr__(episode, "names", tuple(episode.names))
    if not states.size:
        raise ValueError("states is empty")
    column_count = states[0].size
    if len(episode.names) not in (0, column_count):
        raise ValueError(f"len(names)={len(episode.names)}, but states has {column_count} columns")
    if episode.times is not None:
        object.__setattr__(episode, "times", _validate_times(episode.times, len(states)))


def _validate_times(values: ArrayLike, expected_length: int) -> Floats:
    times = as_finite_array("times", values, 1)
    if len(times) != expected_length:
        raise ValueError(f"len(times)={len(times)} != len(states)={expected_length}")
    is_out_of_order = np.diff(times) <= 0
    if is_out_of_order.any():
        index = is_out_of_order.argmax() + 1
        raise ValueError(
            f"times must be strictly increasing at index {index}; "
            f"got {times[index]} after {times[index - 1]}"
        )
    return times


def validate_episodes(
    name: str, episodes: Episodes, *, actions: bool
) -> list[Demonstration | Trajectory]:
    """Return `episodes` as a list that holds at least one transition, or raise a `ValueError`.

    Args:
        name: The parameter name to use in error messages.
        episodes: The episodes to validate.
        actions: If True, each episode must be a `Trajectory`. If False, each is converted to a
            `Demonstration`, and may also be an array of states.
    """
    if not isinstance(episodes, Iterable) or getattr(episodes, "ndim", 3) < 3:
        raise ValueError(f"{name} must be a list of episodes, even if there is only one")
    validated: list[Demonstration | Trajectory] = []
    for index, episode in enumerate(episodes):
        if not actions:
            try:
                validated.append(_convert_to_demonstration(episode))
            except ValueError as error:
                raise ValueError(f"episode {index} of {name}: {error}") from None
        elif isinstance(episode, Trajectory):
            validated.append(episode)
        else:
            raise ValueError(
                f"{name} must be a list of Trajectory, which holds the actions; "
                f"{name}[{index}] has type {type(episode).__name__}"
            )
    if not any(len(episode.states) > 1 for episode in validated):
        raise ValueError(f"{name} must hold at least one transition")
    return validated


def _convert_to_demonstration(episode: Demonstration | Trajectory | ArrayLike) -> Demonstration:
    if isinstance(episode, Demonstration):
        return episode
    if isinstance(episode, Trajectory):
        return Demonstration(episode.states, names=episode.names, times=episode.times)
    return Demonstration(episode)
