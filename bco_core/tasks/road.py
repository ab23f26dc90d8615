"""A car on a winding, crowned road. A state is (distance, lateral position), in metres."""

from collections.abc import Callable

import numpy as np

from bco_core.arrays import Floats
from bco_core.tasks.rollout import simulate_plant

SteeringPolicy = Callable[[Floats], Floats]

STATES_PER_EPISODE = 81
HALF_WIDTH = 1.0  # m
MAX_LATERAL_OFFSET = 3 * HALF_WIDTH  # Keeps the state finite after the car leaves the road.
LATERAL_NOISE_STD = 0.002  # m


def compute_centreline(distance: Floats) -> Floats:
    """Return the lateral position of the centreline at each distance."""
    position: Floats = 2 * np.sin(distance / 9)
    return position


def compute_lateral_offset(states: Floats) -> Floats:
    """Return each state's signed distance from the centreline."""
    return states[..., 1] - compute_centreline(states[..., 0])


def compute_expert_steering(states: Floats) -> Floats:
    """Return the steering that follows the curve and cancels half of the lateral offset."""
    distance = states[..., 0]
    feedforward = compute_centreline(distance + 1) - compute_centreline(distance)
    return feedforward - 0.5 * compute_lateral_offset(states)


def simulate_drives(
    driver: SteeringPolicy, crown: float, episode_count: int, rng: np.random.Generator
) -> Floats:
    """Return states of shape `(episode_count, STATES_PER_EPISODE, 2)`, a metre apart.

    `crown` is the fraction of its lateral offset by which the car drifts outwards in one step.
    """

    def advance_car(states: Floats, steering: Floats) -> Floats:
        drift = crown * compute_lateral_offset(states).clip(-HALF_WIDTH, HALF_WIDTH)
        position = states[:, 1] + steering + drift + rng.normal(0, LATERAL_NOISE_STD, episode_count)
        distance = states[:, 0] + 1
        centre = compute_centreline(distance)
        position = position.clip(centre - MAX_LATERAL_OFFSET, centre + MAX_LATERAL_OFFSET)
        return np.column_stack([distance, position])

    initial_states = np.zeros((episode_count, 2))
    rollout = simulate_plant(
        advance_car, lambda states, _: driver(states), initial_states, STATES_PER_EPISODE - 1
    )
    return rollout.states
