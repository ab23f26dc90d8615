"""Convert `Discrete`, `Dict` and `Tuple` observations to vectors, in Gymnasium's column order."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from bco_core.arrays import Floats, as_float_array

MAX_STATE_SIZE = 2000  # Columns after one-hot encoding.


class ObservationPart(NamedTuple):
    """One array in an observation.

    Attributes:
        path: The keys and indices that lead to it.
        shape: Its shape in one observation.
        levels: For each element, the range `(start, stop)` of its integer values, which are
            one-hot encoded. Empty if the values are used as they are.
    """

    path: tuple[str | int, ...]
    shape: tuple[int, ...]
    levels: tuple[tuple[int, int], ...] = ()

    @property
    def column_count(self) -> int:
        """The number of columns that it occupies in a flat state."""
        return sum(stop - start for start, stop in self.levels) or math.prod(self.shape)

    def flatten_values(self, observation: Any) -> Floats:
        """Return this part's columns, for one observation or with a leading batch axis."""
        name = "observation" + "".join(f"[{key!r}]" for key in self.path)
        try:
            raw_values = reduce(getitem, self.path, observation)
        except (LookupError, TypeError) as error:
            raise ValueError(f"{name} is missing; got a {type(observation).__name__}") from error
        values = as_float_array(name, raw_values)
        if self.shape not in (values.shape, values.shape[1:]):
            raise ValueError(f"{name} has shape {values.shape}; expected {self.shape}")
        batch_shape = () if values.shape == self.shape else values.shape[:1]
        values = values.reshape(*batch_shape, -1)
        if not self.levels:
            return values
        blocks = []
        for index, (start, stop) in enumerate(self.levels):
            is_level = values[..., index, None] == np.arange(start, stop)
            if not is_level.any(axis=-1).all():
                raise ValueError(f"{name} must hold integers from {start} to {stop - 1}")
            blocks.append(is_level)
        return np.concatenate(blocks, axis=-1, dtype=float)


class ObservationLayout(NamedTuple):
    """The parts of an observation, in the order of their columns."""

    parts: tuple[ObservationPart, ...]

    @classmethod
    def from_gymnasium(cls, space: Any) -> ObservationLayout:
        """Convert a Gymnasium space, or raise a `ValueError` that names what is not supported."""
        layout = cls(tuple(_iter_parts(space, ())))
        if not 0 < layout.column_count <= MAX_STATE_SIZE:
            raise ValueError(
                f"the observation space {space} has {layout.column_count:,} columns as a vector; "
                f"expected from 1 to {MAX_STATE_SIZE:,}"
            )
        return layout

    @property
    def column_count(self) -> int:
        """The width of a flat state."""
        return sum(part.column_count for part in self.parts)

    @property
    def is_vector(self) -> bool:
        """Whether an observation is already a flat state."""
        return self.parts == (ObservationPart((), (self.column_count,)),)

    @property
    def is_finite(self) -> bool:
        """Whether every part is discrete."""
        return all(part.levels for part in self.parts)

    def flatten_observation(self, observation: Any) -> Floats:
        """Return a state, or a row for each of a batch as a vector environment gives it."""
        return np.concatenate([part.flatten_values(observation) for part in self.parts], axis=-1)


def _iter_parts(space: Any, path: tuple[str | int, ...]) -> Iterator[ObservationPart]:
    from gymnasium import spaces

    match space:
        case spaces.Dict():
            for key, subspace in space.items():
                yield from _iter_parts(subspace, (*path, key))
        case spaces.Tuple():
            for index, subspace in enumerate(space):
                yield from _iter_parts(subspace, (*path, index))
        case spaces.Discrete() | spaces.MultiDiscrete():
            sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
            starts = np.ravel(space.start)
            stops = starts + np.ravel(sizes)
            levels = tuple(zip(starts.tolist(), stops.tolist(), strict=True))
            yield ObservationPart(path, space.shape or (), levels)
        case spaces.Box() | spaces.MultiBinary() if path or len(space.shape) <= 1:
            yield ObservationPart(path, space.shape)
        case _:
            raise ValueError(
                f"the observation space {space} is not supported: use a Box vector, Discrete, "
                "MultiDiscrete, MultiBinary, or a Dict or Tuple of these. "
                "gymnasium.wrappers.FlattenObservation makes a vector of any Box"
            )
