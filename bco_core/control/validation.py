"""Validate the arguments of `clone_from_observation` against the environment."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np

from bco_core.episodes import Demonstration, Trajectory, Transitions
from bco_core.policy.observation_layout import ObservationLayout
from bco_core.tasks.simulators import AnyEnv

if TYPE_CHECKING:
    from bco_core.episodes import Episodes


@contextmanager
def open_environment(env: AnyEnv | str) -> Iterator[AnyEnv]:
    """Yield `env`. For an id, make the environment, and close it afterwards."""
    if not isinstance(env, str):
        yield env
        return
    try:
        made_env = gymnasium.make(env)
    except gymnasium.error.Error as error:
        raise ValueError(f"env={env!r} cannot be made: {error}") from error
    with closing(made_env):
        yield made_env


def validate_demonstrations(layout: ObservationLayout, demonstrations: Episodes) -> Transitions:
    """Return the unlabelled transitions, with flat states, or raise a `ValueError`."""
    if not layout.is_vector and isinstance(demonstrations, Iterable):
        demonstrations = list(_iter_flatten_episodes(layout, demonstrations))
    transitions = Transitions.from_episodes("demonstrations", demonstrations, actions=False)
    if transitions.states.shape[1] != layout.column_count:
        raise ValueError(
            f"the demonstrations have states of width {transitions.states.shape[1]}, "
            f"but the environment's observations have width {layout.column_count}"
        )
    return transitions


def _iter_flatten_episodes(layout: ObservationLayout, episodes: Episodes) -> Iterator[Any]:
    for index, episode in enumerate(episodes):
        try:
            yield _flatten_episode(layout, episode)
        except (TypeError, ValueError) as error:
            raise ValueError(f"episode {index} of demonstrations: {error}") from None


def _flatten_episode(layout: ObservationLayout, episode: Any) -> Any:
    """Accept flat states, a dict or tuple of arrays, or a sequence of observations."""
    states = episode.states if isinstance(episode, Demonstration | Trajectory) else episode
    if isinstance(states, np.ndarray) and states.shape[1:] == (layout.column_count,):
        return episode
    if isinstance(states, Mapping | tuple):
        return layout.flatten_observation(states)
    if isinstance(states, np.ndarray) and states.shape[1:] == (1,):
        states = states[:, 0]  # A file holds a `Discrete` observation as one column.
    return np.array([layout.flatten_observation(observation) for observation in states])


def resolve_agent_columns(
    agent_state: Sequence[int] | slice | None, state_size: int
) -> tuple[int, ...]:
    """Return the sorted column indices that `agent_state` selects, or `()` for all columns."""
    if agent_state is None:
        return ()
    try:
        selector = agent_state if isinstance(agent_state, slice) else list(agent_state)
        columns = np.arange(state_size)[selector]
    except (IndexError, TypeError) as error:
        raise ValueError(
            f"agent_state must be a slice or a list of columns from 0 to {state_size - 1}; "
            f"got {agent_state!r}"
        ) from error
    if not columns.size:
        raise ValueError(f"agent_state={agent_state!r} selects no column; expected at least one")
    return tuple(sorted(set(columns.tolist())))
