"""Episodes with finite actions as a table, with one row for each term of a belief's sum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bco_core.arrays import Integers, Numbers
from bco_core.confounding.spaces import NO_ACTION
from bco_core.confounding.validation import as_index_array
from bco_core.episodes import Trajectory


@dataclass(frozen=True, eq=False)
class Steps:
    """Concatenated episodes, with one row per state.

    Unlike `Transitions`, it has a row for each initial state, which is evidence about θ. It also
    keeps finite states as indices, and the expert's labels apart from the executed actions.

    Attributes:
        episode_indices: The episode of each row.
        previous_states: The preceding state. An episode's first row repeats its state.
        actions: The action that led to the state, or `NO_ACTION` in an episode's first row.
        states: Indices of shape `(rows,)`, or vectors of shape `(rows, size)`.
        labels: The expert's action in the state, or `NO_ACTION` if it is unknown.
    """

    episode_indices: Integers
    previous_states: Numbers
    actions: Integers
    states: Numbers
    labels: Integers

    @classmethod
    def from_episodes(
        cls, episodes: Sequence[Trajectory], episode_labels: Sequence[Integers] = ()
    ) -> Self:
        """Concatenate `episodes`, of which the first `len(episode_labels)` are labelled."""
        shapes = {episode.states.shape[1:] for episode in episodes}
        if len(shapes) > 1:
            raise ValueError(f"states must all have one shape; got {sorted(shapes)}")
        states = np.concatenate([episode.states for episode in episodes])
        if states.ndim == 1:
            name = "finite states (continuous ones need shape (T + 1, size))"
            states = as_index_array(name, states)
        else:
            states = states.astype(float)

        lengths = [len(episode.states) for episode in episodes]
        start_rows = np.cumsum([0, *lengths[:-1]])
        rows = np.arange(len(states))
        actions, labels = np.full((2, len(states)), NO_ACTION, np.int64)
        executed_actions = np.concatenate([episode.actions for episode in episodes])
        actions[np.delete(rows, start_rows)] = as_index_array("actions", executed_actions)
        for start_row, expert_actions in zip(start_rows, episode_labels, strict=False):
            labels[start_row : start_row + len(expert_actions)] = expert_actions
        previous_states = states[rows - (actions != NO_ACTION)]
        episode_indices = np.arange(len(episodes)).repeat(lengths)
        return cls(episode_indices, previous_states, actions, states, labels)

    @property
    def episode_count(self) -> int:
        """The number of episodes."""
        return int(self.episode_indices[-1]) + 1

    @property
    def transition_rows(self) -> Integers:
        """The indices of the rows that are not initial states."""
        return np.flatnonzero(self.actions != NO_ACTION)

    @property
    def labelled_rows(self) -> Integers:
        """The indices of the rows that have a label."""
        return np.flatnonzero(self.labels != NO_ACTION)

    @property
    def labelled_episodes(self) -> Integers:
        """The indices of the episodes that have a label."""
        return np.flatnonzero(np.bincount(self.episode_indices[self.labelled_rows]))

    @property
    def transitions(self) -> tuple[Numbers, Integers, Numbers]:
        """(s, a, s′) for every row."""
        return self.previous_states, self.actions, self.states

    def label_with_actions(self) -> Self:
        """Return a copy in which each state's label is the action executed in it."""
        return replace(self, labels=np.roll(self.actions, -1))
