"""The training data of the Gaussian learner, and the test of whether a task needs that learner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bco_core.arrays import Floats, Integers, validate_integer
from bco_core.confounding.gaussian.imitator import encode_actions
from bco_core.confounding.spaces import Spaces
from bco_core.episodes import Demonstration, Trajectory, Transitions, unwrap_deltas

MAX_LATENT_SIZE = 16


@dataclass(frozen=True, eq=False)
class Dataset:
    """The transitions of the demonstrations, followed by those of exploration.

    Attributes:
        episode_indices: The episode of each row.
        actions: Encoded by `encode_actions`.
        deltas: The change in the state, with angles unwrapped.
        periods: The period of each state column, or 0 if it is not an angle.
        expert_row_count: The number of rows that come from the demonstrations.
    """

    spaces: Spaces
    episode_indices: Integers
    states: Floats
    actions: Floats
    deltas: Floats
    periods: Floats
    expert_row_count: int

    @classmethod
    def from_episodes(
        cls, demonstrations: Sequence[Trajectory], exploration: Sequence[Trajectory], spaces: Spaces
    ) -> Self:
        """Validate the episodes against `spaces`, and concatenate those that have a transition."""
        episodes = [
            Trajectory(*spaces.validate_history(episode))
            for episode in (*demonstrations, *exploration)
            if len(episode.actions)
        ]
        transitions = Transitions.from_episodes("episodes", episodes)
        assert transitions.periods is not None
        lengths = [len(episode.actions) for episode in episodes]
        return cls(
            spaces,
            episode_indices=np.arange(len(episodes)).repeat(lengths),
            states=transitions.states,
            actions=encode_actions(transitions.actions, spaces),
            deltas=unwrap_deltas(transitions.next_states - transitions.states, transitions.periods),
            periods=transitions.periods,
            expert_row_count=sum(len(episode.actions) for episode in demonstrations),
        )

    @property
    def expert_rows(self) -> slice:
        """The rows that come from the demonstrations."""
        return slice(self.expert_row_count)

    @property
    def exploration_row_count(self) -> int:
        """The number of rows that come from exploration."""
        return len(self.states) - self.expert_row_count


def infer_gaussian_spaces(
    episodes: Sequence[Demonstration | Trajectory], latent_size: int | None, spaces: Spaces | None
) -> Spaces | None:
    """Return the task's spaces if it has a `latent_size` or continuous actions, or else None."""
    if latent_size is not None:
        validate_integer("latent_size", latent_size)
        if latent_size > MAX_LATENT_SIZE:
            raise ValueError(f"latent_size must be at most {MAX_LATENT_SIZE}; got {latent_size}")
    action_arrays = [
        episode.actions
        for episode in episodes
        if isinstance(episode, Trajectory) and len(episode.actions)
    ]
    states = episodes[0].states
    if spaces is None:
        # Integer values are finite states or actions, even if a file stored them as floats.
        has_finite_states = states.ndim == 1 and all(
            (episode.states % 1 == 0).all() for episode in episodes
        )
        has_finite_actions = has_finite_states or all(
            actions.ndim == 1 and (actions % 1 == 0).all() for actions in action_arrays
        )
    else:
        has_finite_states = not spaces.continuous
        has_finite_actions = spaces.has_finite_actions
    if latent_size is None and has_finite_actions:
        return None

    if has_finite_states:
        raise ValueError(
            "a continuous latent or action needs states of shape (T + 1, size); got finite states"
        )
    if any(isinstance(episode, Demonstration) for episode in episodes):
        raise ValueError("demonstrations without actions need finite actions, and no `latent_size`")
    if spaces is not None:
        return spaces
    if has_finite_actions:
        action_count = int(max(actions.max() for actions in action_arrays)) + 1
        return Spaces(states[0].size, action_count, continuous=True)
    action = action_arrays[0][0]
    return Spaces(states[0].size, action.size, continuous=True, action_shape=action.shape)
