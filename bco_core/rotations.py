"""Angles and quaternions: detect them, choose between their equivalent values, and subtract them.

An angle is equivalent to itself plus any whole number of periods, and a quaternion q to −q. No
operation here depends on whether a quaternion's w is first or last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers

CANDIDATE_PERIODS = (2 * np.pi, 360.0)  # Radians and degrees.
MIN_RANGE_RATIO, MAX_RANGE_RATIO = 0.9, 1.001  # A wrapped angle's range, divided by its period.
MAX_NORM_ERROR = 0.05  # Of a quaternion's squared norm, in 90% of the rows.
MAX_QUATERNION_ROW_COUNT = 4000  # The rows on which the norm is tested.


class Rotations(NamedTuple):
    """The rotations among an array's columns. Methods take `(row_count, column_count)` arrays.

    Attributes:
        periods: For each column, its period if it is an angle, and otherwise 0.
        quaternions: The column indices of each quaternion, of shape `(quaternion_count, 4)`.
        centres: One row: the middle of the arc that each angle covers, each quaternion's mean
            rotation, and the middle of every other column's range.

    Examples:
        >>> headings = np.array([[350.0], [358.0], [4.0], [10.0]])
        >>> rotations = Rotations.detect(headings[:-1], headings[1:])
        >>> rotations.align_values(headings).ravel()
        array([-10.,  -2.,   4.,  10.])
    """

    periods: Floats
    quaternions: Integers
    centres: Floats

    @classmethod
    def detect(cls, values: Floats, next_values: Floats, names: Sequence[str] = ()) -> Rotations:
        """Find the wrapped angles and the quaternions. `next_values` are one step later."""
        periods = detect_periods(values, next_values)
        return cls.fit(values, periods, detect_quaternions(values, next_values, names))

    @classmethod
    def fit(cls, values: Floats, periods: Floats, quaternions: Integers) -> Rotations:
        """Measure the centres of `values`, whose rotations are known."""
        centres = (values.min(axis=0) + values.max(axis=0)) / 2
        for column in np.flatnonzero(periods):
            centres[column] = _find_arc_centre(values[:, column], periods[column])
        for columns in quaternions:
            centres[columns] = _compute_mean_quaternion(values[:, columns])
        return cls(periods, quaternions, centres)

    @property
    def is_rotation(self) -> Booleans:
        """Mask of shape `(column_count,)`, True for an angle or a quaternion's component."""
        is_rotation = self.periods > 0
        is_rotation[self.quaternions] = True
        return is_rotation

    def align_values(self, values: Floats, references: Floats | None = None) -> Floats:
        """Return the equivalents of `values` nearest to `references`, by default `centres`."""
        references = np.broadcast_to(
            self.centres if references is None else references, values.shape
        )
        aligned = values - self.periods * _count_turns(values - references, self.periods)
        for columns in self.quaternions:
            aligned[:, columns] *= _compute_signs(values[:, columns], references[:, columns])
        return aligned

    def subtract_values(self, values: Floats, references: Floats) -> Floats:
        """Return `values − references`, with each rotation taken the shorter way round."""
        return self.align_values(values, references) - references

    def unwrap_episodes(self, values: Floats, is_start: Booleans) -> Floats:
        """Return equivalents that are continuous in each episode, with a mean nearest `centres`.

        `is_start` is True for each episode's first row.
        """
        previous_values = np.roll(values, 1, axis=0)
        turns = _count_turns(values - previous_values, self.periods)
        continuous = values - self.periods * turns.cumsum(axis=0)
        for columns in self.quaternions:
            signs = _compute_signs(values[:, columns], previous_values[:, columns])
            continuous[:, columns] *= signs.cumprod(axis=0)

        start_rows = np.flatnonzero(is_start)
        lengths = np.diff(start_rows, append=len(values))
        means = np.add.reduceat(continuous, start_rows) / lengths[:, None]
        row_means = means.repeat(lengths, axis=0)
        continuous -= self.periods * _count_turns(row_means - self.centres, self.periods)
        for columns in self.quaternions:
            continuous[:, columns] *= _compute_signs(row_means[:, columns], self.centres[columns])
        return continuous

    def normalise_quaternions(self, values: Floats) -> Floats:
        """Return `values` with each non-zero quaternion scaled to unit norm."""
        normalised = values.copy()
        for columns in self.quaternions:
            norms = np.linalg.norm(values[:, columns], axis=1, keepdims=True)
            normalised[:, columns] /= np.where(norms > 0, norms, 1)
        return normalised


def detect_periods(states: Floats, next_states: Floats) -> Floats:
    """Return the period of each column that is a wrapped angle, and 0 for the rest.

    A wrapped angle spans one period. Each of its steps is under a quarter of the period or, at a
    wrap, over three quarters.
    """
    maxima = [np.fmax.reduce(rows, initial=-np.inf) for rows in (states, next_states)]
    minima = [np.fmin.reduce(rows, initial=np.inf) for rows in (states, next_states)]
    ranges = np.fmax(*maxima) - np.fmin(*minima)
    periods = np.zeros(states.shape[1])
    for column, value_range in enumerate(ranges):
        for period in CANDIDATE_PERIODS:
            if MIN_RANGE_RATIO * period < value_range < MAX_RANGE_RATIO * period:
                quarter_turns = 4 * np.abs(next_states[:, column] - states[:, column]) / period
                has_wrap = (quarter_turns > 3).any()
                has_ambiguous_step = ((quarter_turns > 1) & (quarter_turns < 3)).any()
                if has_wrap and not has_ambiguous_step:
                    periods[column] = period
    return periods


def detect_quaternions(values: Floats, next_values: Floats, names: Sequence[str] = ()) -> Integers:
    """Return the column indices of each quaternion, of shape `(quaternion_count, 4)`.

    A quaternion is four columns of unit norm. A direction, or a cosine and a sine, has that norm
    too beside columns near 0, and its sign matters. So the names must say that it is a quaternion.
    Or else the columns must be adjacent, and flip sign between two rows or all affect the norm.
    """
    squares = values[:: 1 + len(values) // MAX_QUATERNION_ROW_COUNT] ** 2
    adjacent_groups = [list(range(start, start + 4)) for start in range(values.shape[1] - 3)]
    named_groups = _find_named_quaternions(names)
    candidates = []
    for columns in (*named_groups, *adjacent_groups):
        norm_errors = np.abs(squares[:, columns].sum(axis=1) - 1)
        norm_error = np.quantile(norm_errors, 0.9)
        if norm_error < MAX_NORM_ERROR:
            is_named = columns in named_groups
            if is_named or _has_quaternion_values(values[:, columns], next_values[:, columns]):
                candidates.append((not is_named, norm_error, columns))
    groups: list[list[int]] = []
    for *_, columns in sorted(candidates):
        if all(set(columns).isdisjoint(group) for group in groups):
            groups.append(columns)
    return np.array(sorted(groups), int).reshape(-1, 4)


def wrap_angles(angles: Floats, periods: Floats | float, centres: Floats | float = 0) -> Floats:
    """Return `angles` within half a period of `centres`. A period of 0 leaves a column as it is."""
    wrapped: Floats = angles - periods * _count_turns(angles - centres, periods)
    return wrapped


def unwrap_deltas(deltas: Floats, periods: Floats | None) -> Floats:
    """Reduce the deltas of each column with a non-zero period to within half a period of 0."""
    return deltas if periods is None or not periods.any() else wrap_angles(deltas, periods)


def _count_turns(differences: Floats, periods: Floats | float) -> Floats:
    """Return the nearest whole number of periods in `differences`."""
    turns: Floats = np.round(differences / np.where(periods, periods, 1))
    return turns


def _compute_signs(quaternions: Floats, references: Floats) -> Floats:
    """Return a column that is −1 where −q is nearer to the reference than q is, and otherwise 1."""
    dot_products = (quaternions * references).sum(axis=1, keepdims=True)
    return np.where(dot_products < 0, -1.0, 1.0)


def _find_arc_centre(angles: Floats, period: float) -> float:
    """Return the angle opposite the middle of the widest gap, within half a period of 0.

    Angles that cover the whole circle keep the wrap of their convention.
    """
    ordered = np.sort(angles % period)
    gaps = np.diff(ordered, append=ordered[0] + period)
    index = gaps.argmax()
    if period - gaps[index] > MIN_RANGE_RATIO * period:
        return period / 2 if 0 <= angles.min() <= angles.max() <= period else 0
    return float((ordered[index] + gaps[index] / 2) % period - period / 2)


def _compute_mean_quaternion(quaternions: Floats) -> Floats:
    """Return the unit m that maximises Σ (q · m)² / |q|², with the sign that most rows have."""
    norms = np.linalg.norm(quaternions, axis=1, keepdims=True)
    directions = quaternions / np.where(norms > 0, norms, 1)
    _, eigenvectors = np.linalg.eigh(directions.T @ directions)
    mean: Floats = eigenvectors[:, -1]
    return mean if _compute_signs(directions, mean).sum() >= 0 else -mean


def _find_named_quaternions(names: Sequence[str]) -> list[list[int]]:
    """Return each four columns whose names differ only in w, x, y, z, or hold "quat" in a row."""
    lowercase_names = [name.lower() for name in names]
    groups = []
    for index, name in enumerate(lowercase_names):
        if sum("quat" in neighbour for neighbour in lowercase_names[index : index + 4]) == 4:
            groups.append(list(range(index, index + 4)))
        for position in (position for position, letter in enumerate(name) if letter == "w"):
            siblings = [name[:position] + letter + name[position + 1 :] for letter in "wxyz"]
            if set(siblings).issubset(lowercase_names):
                groups.append(sorted(map(lowercase_names.index, siblings)))
    return groups


def _has_quaternion_values(values: Floats, next_values: Floats) -> bool:
    """Return whether four columns of unit norm can be nothing but a quaternion."""
    if (values == values.round()).all():
        return False  # A one-hot encoding.
    dot_products = (values * next_values).sum(axis=1)
    # A flip is a jump to −q in a sequence whose steps are otherwise small.
    is_small_step = np.abs(dot_products) > 1 - MAX_NORM_ERROR
    has_flip = is_small_step.all() and (dot_products < 0).any()
    squares = np.column_stack([values**2, (values**2).sum(axis=1)])
    low, high = np.quantile(squares, [0.05, 0.95], axis=0)
    *column_ranges, norm_range = high - low
    return bool(has_flip or 2 * norm_range < min(column_ranges))
