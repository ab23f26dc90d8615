"""Action spaces, built from Gymnasium or from data, and probability distributions over them."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Floats, Numbers, compute_rms

MAX_LEVEL_COUNT = 256
LABEL_TOLERANCE = 0.1
"""The largest error of a correct continuous label, in `Actuator.scale`s: 5% of a bounded range."""


class Actuator(NamedTuple):
    """One component of an action.

    Attributes:
        levels: The values of a discrete actuator. Empty for a continuous one.
        level_names: The text of each level, if the levels are indices of categories.
        low: The lower bound of a continuous actuator.
        high: Its upper bound.
        centre: A continuous value is encoded as (value − centre) / scale.
        scale: See `centre`.
    """

    name: str
    levels: tuple[float, ...] = ()
    level_names: tuple[str, ...] = ()
    low: float = -math.inf
    high: float = math.inf
    centre: float = 0
    scale: float = 1

    @classmethod
    def from_continuous_values(cls, name: str, values: Floats) -> Actuator:
        """Create an unbounded actuator whose encoding standardises `values`, ignoring NaN."""
        return cls(name, centre=float(np.nanmean(values)), scale=float(np.nanstd(values)) or 1)

    @classmethod
    def from_bounds(cls, name: str, low: float, high: float) -> Actuator:
        """Create a continuous actuator. A finite range is encoded as [−1, 1]."""
        if not 0 < high - low < math.inf:
            return cls(name, low=low, high=high)
        return cls(name, low=low, high=high, centre=(high + low) / 2, scale=(high - low) / 2)

    def format_level(self, level: float) -> str:
        """Return the display text of one level of a discrete actuator."""
        return self.level_names[int(level)] if self.level_names else f"{level:z.15g}"


@dataclass(frozen=True)
class ActionSpace:
    """The actuators, and the `shape` and `dtype` of one action as the environment takes it.

    Models work on encoded actions: one scaled column for each continuous actuator, and one-hot
    columns for each discrete one.
    """

    actuators: tuple[Actuator, ...]
    shape: tuple[int, ...]
    dtype: str = "float64"

    @classmethod
    def from_actions(cls, actions: Numbers) -> ActionSpace:
        """Infer the space of recorded actions: integers are discrete, and floats continuous."""
        columns = actions.reshape(len(actions), -1).T
        names = make_column_names("action", len(columns))
        actuators = tuple(map(_infer_actuator, names, columns, strict=True))
        return cls(actuators, actions.shape[1:], actions.dtype.name)

    @classmethod
    def from_gymnasium(cls, space: Any) -> ActionSpace:
        """Convert a Gymnasium space, or raise a `ValueError` if it is not supported."""
        from gymnasium import spaces

        shape = space.shape or ()
        names = make_column_names("action", math.prod(shape))
        if isinstance(space, spaces.Box) and space.low.dtype.kind == "f":
            lows, highs = space.low.ravel().tolist(), space.high.ravel().tolist()
            actuators = tuple(map(Actuator.from_bounds, names, lows, highs, strict=True))
        elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
            sizes = space.n if isinstance(space, spaces.Discrete) else getattr(space, "nvec", 2)
            level_counts = np.broadcast_to(sizes, shape).ravel()
            if level_counts.max() > MAX_LEVEL_COUNT:
                raise ValueError(
                    f"the action space {space} has {level_counts.max()} levels; "
                    f"expected at most {MAX_LEVEL_COUNT}"
                )
            starts = np.broadcast_to(getattr(space, "start", 0), shape).ravel()
            actuators = tuple(
                Actuator(name, tuple(range(start, start + level_count)))
                for name, start, level_count in zip(names, starts, level_counts, strict=True)
            )
        else:
            raise ValueError(
                f"the action space {space} is not supported: "
                "use Discrete, MultiDiscrete, MultiBinary or a Box of floats"
            )
        return cls(actuators, shape, np.dtype(space.dtype).name)

    @property
    def names(self) -> list[str]:
        """The name of each actuator."""
        return [actuator.name for actuator in self.actuators]

    @cached_property
    def is_discrete(self) -> Booleans:
        """Boolean mask of shape `(action_count,)`, True for discrete actuators."""
        return np.array([bool(actuator.levels) for actuator in self.actuators])

    @cached_property
    def is_continuous_column(self) -> Booleans:
        """Boolean mask over the encoded columns, True for those of continuous actuators."""
        return ~self.expand_to_columns(self.is_discrete)

    @cached_property
    def column_slices(self) -> list[slice]:
        """Each actuator's columns in an encoded action."""
        widths = (len(actuator.levels) or 1 for actuator in self.actuators)
        return [slice(start, stop) for start, stop in pairwise(accumulate(widths, initial=0))]

    @cached_property
    def discrete_slices(self) -> list[slice]:
        """The `column_slices` of the discrete actuators."""
        return [self.column_slices[index] for index in np.flatnonzero(self.is_discrete)]

    @cached_property
    def scales(self) -> Floats:
        """Each actuator's `scale`, of shape `(action_count,)`."""
        return np.array([actuator.scale for actuator in self.actuators], float)

    @cached_property
    def limits(self) -> Floats:
        """Each actuator's `low` and `high`, of shape `(2, action_count)`."""
        return np.array([(actuator.low, actuator.high) for actuator in self.actuators], float).T

    @cached_property
    def centres(self) -> Floats:
        """Each actuator's `centre`, of shape `(action_count,)`."""
        return np.array([actuator.centre for actuator in self.actuators], float)

    def expand_to_columns(self, actuator_values: Numbers) -> Numbers:
        """Repeat each actuator's entry on the last axis once for each of its encoded columns."""
        widths = [columns.stop - columns.start for columns in self.column_slices]
        return np.repeat(actuator_values, widths, axis=-1)

    def encode(self, values: Floats) -> Floats:
        """Encode values of shape `(row_count, action_count)` as a model's targets."""
        blocks = []
        for actuator, column in zip(self.actuators, values.T[:, :, None], strict=True):
            if actuator.levels:
                blocks.append(column == actuator.levels)
            else:
                blocks.append((column - actuator.centre) / actuator.scale)
        encoded: Floats = np.hstack(blocks, dtype=float)
        return encoded

    def decode(self, outputs: Floats) -> Floats:
        """Decode a model's outputs to shape `(row_count, action_count)`, clipped to the bounds."""
        if not self.discrete_slices:  # A policy calls this at every step.
            unclipped: Floats = self.centres + self.scales * outputs
            return unclipped.clip(*self.limits)
        values = np.empty((len(outputs), len(self.actuators)))
        for index, actuator in enumerate(self.actuators):
            columns = self.column_slices[index]
            if actuator.levels:
                values[:, index] = np.array(actuator.levels)[outputs[:, columns].argmax(axis=1)]
            else:
                encoded = outputs[:, columns.start].astype(float)
                unclipped = actuator.centre + actuator.scale * encoded
                values[:, index] = unclipped.clip(actuator.low, actuator.high)
        return values

    def cast_actions(self, values: Floats) -> Numbers:
        """Convert `(row_count, action_count)` values to shape `(row_count, *shape)` and `dtype`."""
        return values.reshape(len(values), *self.shape).astype(self.dtype, copy=False)

    def compute_errors(self, estimates: Floats, values: Floats) -> Floats:
        """Return each actuator's RMS error or, if it is discrete, its misclassification rate."""
        residuals = estimates - values
        error_rates = (residuals != 0).mean(axis=0)
        errors: Floats = np.where(self.is_discrete, error_rates, compute_rms(residuals, axis=0))
        return errors

    def are_close(self, estimates: Numbers, actions: Numbers) -> Booleans:
        """Return for each row whether all components agree, to within `LABEL_TOLERANCE`."""
        differences = np.subtract(estimates, actions, dtype=float).reshape(len(estimates), -1)
        tolerances = LABEL_TOLERANCE * self.scales * ~self.is_discrete
        is_within_tolerance = np.abs(differences) <= tolerances
        return np.array(is_within_tolerance.all(axis=1))


def make_column_names(name: str, count: int) -> list[str]:
    """Return `[name]` for one column, and `name_0`, `name_1`, … for several."""
    return [name] if count == 1 else [f"{name}_{index}" for index in range(count)]


def _infer_actuator(name: str, values: Numbers) -> Actuator:
    if values.dtype.kind == "i":
        levels = tuple(np.unique(values).tolist())
        if len(levels) <= MAX_LEVEL_COUNT:
            return Actuator(name, levels)
    return Actuator.from_continuous_values(name, values)


class Distribution(NamedTuple):
    """For each row, a softmax over each discrete actuator and a Gaussian over each continuous one.

    Attributes:
        outputs: Logits and encoded means, of shape `(row_count, column_count)`. For a mixture,
            those of the most probable mode.
        standard_deviations: Of the Gaussians, in encoded units, with the shape of `outputs`.
        modes: For a mixture, the modes' logits `(row_count, mode_count)` and their outputs
            `(row_count, mode_count, column_count)`.
    """

    space: ActionSpace
    outputs: Floats
    standard_deviations: Floats
    modes: tuple[Floats, Floats] | None = None

    def sample(self, rng: np.random.Generator) -> Floats:
        """Draw `(row_count, action_count)` values, using the Gumbel-max trick for categories."""
        samples = self.outputs.astype(float)
        if self.modes:
            mode_logits, mode_outputs = self.modes
            mode_indices = (mode_logits + rng.gumbel(size=mode_logits.shape)).argmax(axis=1)
            samples[:] = mode_outputs[np.arange(len(samples)), mode_indices]
        for actuator, columns in zip(self.space.actuators, self.space.column_slices, strict=True):
            if actuator.levels:
                samples[:, columns] += rng.gumbel(size=samples[:, columns].shape)
            else:
                samples[:, columns] += rng.normal(0, self.standard_deviations[:, columns])
        return self.space.decode(samples)

    def compute_confidence(self) -> Floats:
        """Return the probability that each row's most probable action is within tolerance."""
        probabilities = np.ones(len(self.outputs))
        for actuator, columns in zip(self.space.actuators, self.space.column_slices, strict=True):
            if actuator.levels:
                probabilities *= np.exp(log_softmax(self.outputs[:, columns]).max(axis=1))
            else:
                deviations = self.standard_deviations[:, columns.start]
                probabilities *= compute_tolerance_probability(deviations)
        return probabilities


def compute_tolerance_probability(standard_deviations: Floats) -> Floats:
    """Return the probability that a Gaussian error, in encoded units, is within tolerance."""
    # P(|error| < t) = erf(t / σ√2)
    erf = np.vectorize(math.erf, [float])
    probabilities: Floats = erf(LABEL_TOLERANCE / (math.sqrt(2) * standard_deviations))
    return probabilities


def log_softmax(logits: Floats) -> Floats:
    """Normalise `logits` to log probabilities along the last axis, without overflow."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    normalisers = np.exp(shifted).sum(axis=-1, keepdims=True)
    log_probabilities: Floats = shifted - np.log(normalisers)
    return log_probabilities
