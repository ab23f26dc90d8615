"""Detect the rotations that only the dynamics reveal: angles that keep growing, and actions.

Each test regresses the state deltas on a column, once as a rotation and once as a plain number.
"""

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.episodes.transitions import Transitions, Window
from bco_core.rotations import (
    CANDIDATE_PERIODS,
    Rotations,
    detect_periods,
    detect_quaternions,
    wrap_angles,
)

MAX_ROW_COUNT = 2000
MIN_ROWS_PER_FEATURE = 5
MAX_MODULATED_COLUMN_COUNT = 16  # With more inputs, their products with an angle are left out.
MAX_ERROR_RATIO = 0.7  # The squared error as a rotation, over that as a plain number.
CONTROL_PERIOD_RATIOS = (0.73, 1.37)  # Incorrect periods, which a true angle must beat.
ERROR_FLOOR = 1e-6  # Of a delta's variance. Smaller errors count as equal.


def detect_growing_angles(data: Transitions) -> Floats:
    """Return the period of each state that is an angle and spans over a turn, and 0 for the rest.

    The dynamics must repeat with that period, and must not depend on the number of turns.
    """
    periods = np.zeros(data.states.shape[1])
    window = Window(-1, 0)  # The previous delta stands in for a velocity that was not logged.
    rows = _sample_rows(data.labelled_rows[data.has_full_window(window, data.labelled_rows)])
    if not len(rows):
        return periods
    ranges = np.ptp(data.states[rows], axis=0)
    inputs = np.hstack([data.build_windows(window, rows), data.action_values[rows]])
    deltas = data.compute_deltas(rows)
    for column in np.flatnonzero(ranges > min(CANDIDATE_PERIODS)):
        other_inputs = np.delete(inputs, column, axis=1)
        for period in CANDIDATE_PERIODS:
            phases = 2 * np.pi * inputs[:, column, None] / period
            if ranges[column] > period and _has_periodic_effect(phases, other_inputs, deltas):
                periods[column] = period
    return periods


def detect_action_rotations(data: Transitions, states: Rotations) -> tuple[Rotations, Integers]:
    """Return the actions' rotations, and the state column that each is a target for, or −1."""
    space, rows = data.action_space, data.labelled_rows
    values = data.action_values[rows]
    has_next = (np.diff(rows, append=-1) == 1) & (data.steps_after[rows] > 0)
    next_values = values[np.arange(len(rows)) + has_next]
    # Planar rotations have components that are always 0, which may have been read as discrete.
    is_continuous = np.array([not any(actuator.levels) for actuator in space.actuators])
    quaternions = detect_quaternions(values, next_values, space.names)
    quaternions = quaternions[is_continuous[quaternions].all(axis=1)]
    periods = detect_periods(values, next_values) * ~space.is_discrete

    sample = data.take_rows(_sample_rows(rows))
    deltas = sample.compute_deltas()
    joint_indices = np.full(len(periods), -1)
    for index in np.flatnonzero(~space.is_discrete & ~np.isin(range(len(periods)), quaternions)):
        targets = sample.action_values[:, index]
        joint_periods = np.where(states.periods, states.periods, periods[index])
        joint_indices[index] = _find_joint(targets, sample, deltas, joint_periods)
        if joint_indices[index] >= 0:
            periods[index] = joint_periods[joint_indices[index]]
        elif periods[index] and not _is_direction(targets, periods[index], sample, deltas):
            periods[index] = 0

    actions = Rotations.fit(values, periods, quaternions)
    for columns in quaternions:
        # A target is nearer to its state than to its own mean.
        candidates = [np.full(4, -1), *states.quaternions]
        references = [actions.centres[columns], *(sample.next_states[:, q] for q in candidates[1:])]
        targets = sample.action_values[:, columns]
        dot_products = [(targets * reference).sum(axis=1) for reference in references]
        similarities = np.abs(dot_products).mean(axis=1)
        joint_indices[columns] = candidates[similarities.argmax()]
    return actions, joint_indices


def _sample_rows(rows: Integers) -> Integers:
    return rows[:: 1 + len(rows) // MAX_ROW_COUNT]


def _find_joint(targets: Floats, data: Transitions, deltas: Floats, periods: Floats) -> int:
    """Return the state column that follows `targets`, or −1. `periods` are the columns'."""
    # A target is nearer to its joint than to its own mean. On a circle, the variance is that of
    # the chords, so that a torque, which stays near 0 while the joint turns, does not qualify.
    distances = ((data.next_states - targets[:, None]) ** 2).mean(axis=0)
    variances = np.full(len(periods), targets.var())
    for column in np.flatnonzero(periods):
        period, angles = periods[column], data.states[:, column]
        points = np.exp(2j * np.pi * targets / period)
        joint_points = np.exp(2j * np.pi * data.next_states[:, column] / period)
        distances[column] = (np.abs(points - joint_points) ** 2).mean()
        variances[column] = points.var()
        # Targets drawn from the whole circle are far from a slow joint, but determine its delta.
        offsets = wrap_angles(targets - angles, period)
        delta = deltas[:, column, None]
        error = _compute_errors(offsets[:, None], delta).item()
        phases = 2 * np.pi * angles / period
        plain_features = np.column_stack([targets, phases, np.cos(phases), np.sin(phases)])
        plain_error = _compute_errors(plain_features, delta).item()
        if error < MAX_ERROR_RATIO * plain_error and offsets @ delta[:, 0] > 0:
            return int(column)
    ratios = distances / (variances + np.finfo(float).eps)
    return int(ratios.argmin()) if ratios.min() < MAX_ERROR_RATIO and np.ptp(targets) else -1


def _is_direction(actions: Floats, period: float, data: Transitions, deltas: Floats) -> bool:
    """Return whether an action that seems to wrap is an angle, as a sawtooth or a switch is not."""
    phases = 2 * np.pi * actions[:, None] / period
    errors = _compute_errors(np.hstack([data.states, np.cos(phases), np.sin(phases)]), deltas)
    plain_errors = _compute_errors(np.hstack([data.states, phases]), deltas)
    return _is_improvement(errors, plain_errors)


def _has_periodic_effect(phases: Floats, other_inputs: Floats, deltas: Floats) -> bool:
    """Return whether `deltas` depend on the column `phases` only through its value modulo 2π."""
    # An angle adds a force, as gravity does, or turns another input, as a heading does.
    factors = np.ones((len(phases), 1))
    if other_inputs.shape[1] <= MAX_MODULATED_COLUMN_COUNT:
        factors = np.hstack([factors, other_inputs])
    if len(phases) < MIN_ROWS_PER_FEATURE * (other_inputs.shape[1] + 4 * factors.shape[1]):
        return False

    def compute_basis_errors(basis: Floats, *extra_columns: Floats) -> Floats:
        products = (basis[:, :, None] * factors[:, None]).reshape(len(basis), -1)
        return _compute_errors(np.hstack([other_inputs, products, *extra_columns]), deltas)

    harmonics = _build_harmonics(phases)
    errors = compute_basis_errors(harmonics)
    polynomials = ((phases - phases.mean()) / phases.std()) ** np.arange(1, 5)
    control_bases = [_build_harmonics(phases / ratio) for ratio in CONTROL_PERIOD_RATIOS]
    control_errors = np.full_like(errors, np.inf)
    for basis in (polynomials, *control_bases):
        control_errors = np.minimum(control_errors, compute_basis_errors(basis))
        if not _is_improvement(errors, control_errors):
            return False
    return not _is_improvement(compute_basis_errors(harmonics, phases), errors)


def _build_harmonics(phases: Floats) -> Floats:
    """Return the cosines and sines of the first two harmonics of the column `phases`."""
    multiples = phases * [1, 2]
    return np.hstack([np.cos(multiples), np.sin(multiples)])


def _is_improvement(errors: Floats, baseline_errors: Floats) -> bool:
    """Compare the products of the deltas' errors, as a Gaussian likelihood ratio does."""
    log_ratios = np.log(errors / baseline_errors)
    return bool(log_ratios.sum() < np.log(MAX_ERROR_RATIO))


def _compute_errors(features: Floats, targets: Floats) -> Floats:
    """Return 1 − R² of a linear regression, for each column of `targets`."""
    features, targets = _standardise_columns(features), _standardise_columns(targets)
    gram = features.T @ features + 1e-9 * len(features) * np.eye(features.shape[1])
    residuals = targets - features @ np.linalg.solve(gram, features.T @ targets)
    errors: Floats = residuals.var(axis=0) + ERROR_FLOOR
    return errors


def _standardise_columns(values: Floats) -> Floats:
    deviations = values.std(axis=0)
    standardised: Floats = (values - values.mean(axis=0)) / np.where(deviations, deviations, 1)
    return standardised
