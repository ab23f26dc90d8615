"""A log whose consecutive rows are highly correlated, and two models to evaluate on it."""

from collections.abc import Callable

import numpy as np

from bco_core.arrays import Booleans, Floats
from bco_core.episodes import Transitions
from bco_core.models.least_squares import compute_rmse, solve_least_squares
from bco_core.models.neighbours import find_nearest
from bco_core.tasks.rollout import simulate_plant

ROWS_PER_EPISODE = 40
STIFFNESS = np.array([1.0, -0.6, 0.4, 0.2])
PredictFunction = Callable[[Transitions, Floats], Floats]


def simulate_log(
    episode_count: int, autocorrelation: float, rng: np.random.Generator
) -> Transitions:
    """Log the four angles and the torque of an arm whose unrecorded load differs by episode.

    `autocorrelation` is that of each angle, at a lag of one row.
    """
    initial_angles = rng.normal(size=(episode_count, len(STIFFNESS)))
    loads = rng.normal(size=episode_count)

    def advance_angles(angles: Floats, _: Floats) -> Floats:
        # q′ = ρq + √(1 − ρ²) ε
        return autocorrelation * angles + rng.normal(
            0, (1 - autocorrelation**2) ** 0.5, angles.shape
        )

    rollout = simulate_plant(
        advance_angles,
        lambda angles, _: angles @ STIFFNESS + loads,
        initial_angles,
        ROWS_PER_EPISODE,
    )
    return rollout.to_transitions()


def predict_linear(training: Transitions, states: Floats) -> Floats:
    """Predict with least squares, which is the correct model class for this arm."""
    torques: Floats = states @ solve_least_squares(training.states, training.actions)
    return torques


def predict_nearest_neighbour(training: Transitions, states: Floats) -> Floats:
    """Predict the action of the nearest training row."""
    nearest_rows, _ = find_nearest(states, training.states)
    return training.actions[nearest_rows]


def sample_held_out_rows(log: Transitions, rng: np.random.Generator) -> Booleans:
    """Return a row mask that is True for a random quarter of the rows, ignoring episodes."""
    return rng.permutation(len(log.actions)) < len(log.actions) // 4


def sample_held_out_episodes(log: Transitions, rng: np.random.Generator) -> Booleans:
    """Return a row mask that is True for a random quarter of the episodes."""
    episode_count = int(log.episode_indices.max()) + 1
    return (rng.permutation(episode_count) < episode_count // 4)[log.episode_indices]


def compute_test_rmse(model: PredictFunction, training: Transitions, test: Transitions) -> float:
    """Return the root mean squared error on `test` of a model fitted only to `training`."""
    return compute_rmse(model(training, test.states), test.actions)
