"""A batch of episodes as rows of transitions, and the windows of it that models take as input."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers, Numbers, as_finite_array, freeze_array
from bco_core.episodes.episode import Demonstration, Episodes, Trajectory, validate_episodes
from bco_core.formatting import format_list
from bco_core.rotations import detect_periods, unwrap_deltas

if TYPE_CHECKING:
    from bco_core.actions import ActionSpace

MAX_DELAY = 20  # Steps from an action to the transition that it causes.


class Window(NamedTuple):
    """A model's inputs for row t: one state, then state deltas, then previous actions.

    `Window(0, 1)` is (s, s′ − s), and `Window(0, 0)` is s alone.

    Attributes:
        start: The offset from t of the first delta.
        stop: The offset from t after the last delta.
        anchor: The offset from t of the state.
        action_count: The number of previous actions, most recent first.
        columns: The indices of the state columns to use. Empty means all.
    """

    start: int
    stop: int
    anchor: int = 0
    action_count: int = 0
    columns: tuple[int, ...] = ()

    def extend_range(self, back: int, ahead: int) -> Window:
        """Return a copy with `back` more deltas at the start and `ahead` more at the end."""
        return self._replace(start=self.start - back, stop=self.stop + ahead)


@dataclass(frozen=True, eq=False)
class Transitions:
    """Rows of (state, action, next state): a batch of episodes, concatenated.

    Attributes:
        actions: One for each row. In a batch of demonstrations, the shape is `(row_count, 0)`.
        linked: Boolean mask, True for rows that continue the previous row's episode. By default
            each row is a separate episode.
        durations: The duration of each transition, in seconds.
        periods: For each state column, its period if it is a wrapped angle, and otherwise 0.
        names: As for a `Trajectory`, and so are `space` and `margins`.
    """

    states: Numbers
    actions: Numbers
    next_states: Numbers
    _: KW_ONLY
    linked: Booleans | None = None
    durations: Floats | None = None
    periods: Floats | None = None
    names: tuple[str, ...] = ()
    space: ActionSpace | None = None
    margins: Floats | None = None

    def __post_init__(self) -> None:
        for name, dimensions in (("states", (1, 2)), ("actions", ()), ("next_states", (1, 2))):
            object.__setattr__(self, name, as_finite_array(name, getattr(self, name), *dimensions))
        if len(self) != len(self.actions):
            raise ValueError(
                f"there are {len(self)} states but {len(self.actions)} actions; "
                "expected one action for each state"
            )
        if self.states.shape != self.next_states.shape:
            raise ValueError(
                f"next_states has shape {self.next_states.shape}; "
                f"expected the shape of states, {self.states.shape}"
            )

    @classmethod
    def from_episodes(cls, name: str, episodes: Episodes, *, actions: bool = True) -> Transitions:
        """Validate and concatenate `episodes`. The arguments are those of `validate_episodes`."""
        episode_list = validate_episodes(name, episodes, actions=actions)
        _validate_matching_columns(name, episode_list)
        sequences = [episode.states.reshape(len(episode.states), -1) for episode in episode_list]
        states = freeze_array(np.vstack([sequence[:-1] for sequence in sequences], dtype=float))
        next_states = freeze_array(np.vstack([sequence[1:] for sequence in sequences], dtype=float))
        link_masks = [np.arange(len(sequence) - 1) > 0 for sequence in sequences]
        durations = [
            np.diff(episode.times) for episode in episode_list if episode.times is not None
        ]
        trajectories = [episode for episode in episode_list if _has_actions(episode)]
        action_arrays = [trajectory.actions for trajectory in trajectories]
        margin_arrays = [_get_margins(trajectory) for trajectory in trajectories]
        return cls(
            states,
            np.concatenate(action_arrays) if trajectories else states[:, :0],
            next_states,
            linked=np.concatenate(link_masks),
            durations=np.concatenate(durations) if len(durations) == len(episode_list) else None,
            periods=detect_periods(states, next_states),
            names=episode_list[0].names,
            space=trajectories[0].space if trajectories else None,
            margins=np.vstack(margin_arrays) if trajectories else None,
        )

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def episode_indices(self) -> Integers:
        """The index of each row's episode, from 0."""
        return np.arange(len(self)) if self.linked is None else np.cumsum(~self.linked) - 1

    @cached_property
    def steps_before(self) -> Integers:
        """For each row, the number of earlier transitions in its episode."""
        return np.arange(len(self)) - np.searchsorted(self.episode_indices, self.episode_indices)

    @cached_property
    def steps_after(self) -> Integers:
        """For each row, the number of later transitions in its episode."""
        episode_lengths = np.bincount(self.episode_indices)
        step_counts: Integers = episode_lengths[self.episode_indices] - 1 - self.steps_before
        return step_counts

    @property
    def unmasked_action_values(self) -> Floats:
        """The actions as floats, of shape `(row_count, action_count)`."""
        values = self.actions.reshape(len(self), math.prod(self.actions.shape[1:]))
        return values.astype(float, copy=False)

    @cached_property
    def action_values(self) -> Floats:
        """`unmasked_action_values`, with NaN wherever the margin is infinite."""
        values = self.unmasked_action_values
        return values if self.margins is None else np.where(np.isinf(self.margins), np.nan, values)

    @property
    def labelled_rows(self) -> Integers:
        """The indices of the rows that have a value for every action."""
        is_labelled = np.isfinite(self.action_values).all(axis=1)
        return np.flatnonzero(is_labelled)

    @cached_property
    def action_space(self) -> ActionSpace:
        """`space` or, if that is None, the space inferred from `actions`."""
        from bco_core.actions import ActionSpace  # Lesson 1 starts sooner without it.

        return self.space or ActionSpace.from_actions(self.actions)

    @property
    def interval(self) -> float | None:
        """The mean duration of a transition in seconds, or None without durations."""
        return float(self.durations.mean()) if self.durations is not None and len(self) else None

    def compute_deltas(self, rows: Integers | slice = slice(None)) -> Floats:
        """Return s′ − s for `rows`, with angles unwrapped."""
        return unwrap_deltas(self.next_states[rows] - self.states[rows], self.periods)

    def has_full_window(self, window: Window, rows: Integers | slice = slice(None)) -> Booleans:
        """Return a mask over `rows`, True where `window` lies within the row's episode."""
        has_past = self.steps_before[rows] >= -window.start
        has_future = self.steps_after[rows] >= window.stop - 1
        return has_past & has_future

    def build_windows(self, window: Window, rows: Integers) -> Floats:
        """Return a model's inputs for `rows`. Deltas and actions outside the episode are zero."""
        columns = list(window.columns) or slice(None)
        steps_before, steps_after = self.steps_before[rows], self.steps_after[rows]
        anchor_rows = rows + np.minimum(window.anchor, steps_after)
        blocks = [self.states[anchor_rows][:, columns]]
        for offset in range(window.start, window.stop):
            is_in_episode = (steps_before >= -offset) & (steps_after >= offset)
            deltas = self.compute_deltas(rows + offset * is_in_episode)
            blocks.append(deltas[:, columns] * is_in_episode[:, None])
        for lag in range(1, window.action_count + 1):
            lagged_rows = rows - np.minimum(lag, steps_before)
            lagged_actions = self.actions[lagged_rows].reshape(len(rows), -1)
            blocks.append(lagged_actions * (steps_before >= lag)[:, None])
        return np.hstack(blocks, dtype=float)

    def take_rows(self, rows: Integers) -> Transitions:
        """Return a batch of only `rows`. A new episode starts wherever they are not consecutive."""
        is_consecutive = np.diff(rows, prepend=-2) == 1
        return replace(
            self,
            states=self.states[rows],
            actions=self.actions[rows],
            next_states=self.next_states[rows],
            linked=is_consecutive & (self.steps_before[rows] > 0),
            durations=None if self.durations is None else self.durations[rows],
            margins=None if self.margins is None else self.margins[rows],
        )

    def split_episodes(self) -> list[Demonstration | Trajectory]:
        """Return each episode as a `Trajectory` or, without actions, as a `Demonstration`."""
        start_rows = np.flatnonzero(self.steps_before == 0)
        row_groups = np.split(np.arange(len(self)), start_rows[1:])
        return [self._extract_episode(rows) for rows in row_groups]

    def _extract_episode(self, rows: Integers) -> Demonstration | Trajectory:
        final_state = self.next_states[rows[-1]]
        states = np.vstack([self.states[rows], final_state])
        times = None if self.durations is None else np.pad(self.durations[rows], (1, 0)).cumsum()
        if not self.actions.size:
            return Demonstration(states, names=self.names, times=times)
        return Trajectory(
            states,
            self.actions[rows],
            names=self.names,
            times=times,
            space=self.space,
            margins=None if self.margins is None else self.margins[rows],
        )


def _has_actions(episode: Demonstration | Trajectory) -> TypeGuard[Trajectory]:
    return isinstance(episode, Trajectory) and len(episode.actions) > 0


def _get_margins(trajectory: Trajectory) -> Floats:
    """Return the margins, of shape `(T, action_count)`. Recorded actions have margins of 0."""
    if trajectory.margins is not None:
        return trajectory.margins
    return np.zeros(trajectory.actions.shape).reshape(len(trajectory.actions), -1)


def _validate_matching_columns(name: str, episodes: Sequence[Demonstration | Trajectory]) -> None:
    """Raise a `ValueError` unless all episodes have the same state columns and action shape."""
    expected_count = episodes[0].states[0].size
    expected_names = episodes[0].names
    expected_shape = None
    for index, episode in enumerate(episodes):
        column_count = episode.states[0].size
        if column_count != expected_count:
            raise ValueError(
                f"{name}[{index}] has {column_count} state columns; expected {expected_count}"
            )
        if episode.names != expected_names:
            raise ValueError(
                f"{name}[{index}] has state names [{format_list(episode.names)}]; "
                f"expected [{format_list(expected_names)}]"
            )
        if _has_actions(episode):
            action_shape = episode.actions.shape[1:]
            if expected_shape not in (None, action_shape):
                raise ValueError(
                    f"{name}[{index}] has actions of shape {action_shape}; "
                    f"expected {expected_shape}"
                )
            expected_shape = action_shape
