"""Validation of the arguments that the learners share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from bco_core.arrays import Integers, as_float_array, validate_integer
from bco_core.episodes import Demonstration, Trajectory, validate_episodes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from bco_core.episodes import Episodes

INDEX_UPPER_BOUND = 2**31


def as_index_array(name: str, values: ArrayLike) -> Integers:
    """Convert `values` to a vector of non-negative integers, which may be empty."""
    if np.shape(values) == (0,):
        return np.zeros(0, np.int64)
    numbers = as_float_array(name, values, 1)
    is_invalid = (numbers < 0) | (numbers >= INDEX_UPPER_BOUND) | (numbers != np.floor(numbers))
    if is_invalid.any():
        raise ValueError(f"{name} must be integers from 0; got {numbers[is_invalid][0]:g}")
    return numbers.astype(np.int64)


def validate_latent_limit(latents: int | None) -> None:
    """Raise a `ValueError` unless `latents` is None or a positive integer."""
    if latents is not None:
        validate_integer("latents", latents)


def validate_trajectories(name: str, trajectories: Iterable[Trajectory]) -> list[Trajectory]:
    """Return `trajectories` as a list. They must hold at least one transition in total."""
    return cast(list[Trajectory], validate_episodes(name, trajectories, actions=True))


def validate_demonstrations(episodes: Episodes) -> list[Demonstration | Trajectory]:
    """Return the expert's episodes as a list. A `Trajectory` keeps its actions."""
    if isinstance(episodes, Iterator):
        episodes = list(episodes)
    # A `Trajectory` of one state is valid, but cannot be converted to a `Demonstration`.
    if isinstance(episodes, Sequence) and all(
        isinstance(episode, Trajectory) for episode in episodes
    ):
        return validate_episodes("demonstrations", episodes, actions=True)
    demonstrations = validate_episodes("demonstrations", episodes, actions=False)
    return [
        episode if isinstance(episode, Trajectory) else demonstration
        for episode, demonstration in zip(episodes, demonstrations, strict=True)
    ]
