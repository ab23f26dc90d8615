"""A pendulum with three torques, whose motor is reversed in half the episodes."""

from dataclasses import dataclass

import numpy as np

from bco_core.confounding import simulate
from bco_core.confounding.spaces import Spaces

TIME_STEP = 0.05  # s
EXPERT_ERROR_RATE = 0.05


def wrap_angles(angles):
    return np.angle(np.exp(1j * angles))


@dataclass(frozen=True)
class ReversedPendulum:
    """The state is the angle from hanging and its velocity. The actions are −1, 0 and 1 torques.

    Args:
        target: The angle to hold, in radians.
        max_initial_angle: In radians.
        torque_ripple: The fraction by which the motor's torque varies with the angle.
    """

    target: float = np.pi
    max_initial_angle: float = 0.5
    torque_ripple: float = 0
    is_wrapped: bool = True
    torque = 14
    spaces = Spaces(states=2, actions=3, continuous=True)

    def begin(self, episodes, rng):
        return _PendulumBatch(self, episodes, rng)

    def measure_error(self, actor):
        """Return the mean distance from the target in radians, on fixed random numbers."""
        angles = simulate(self, actor, 100, seed=10**6).states[..., 0]
        return np.abs(wrap_angles(angles - self.target)).mean()


class _PendulumBatch:
    def __init__(self, task, episode_count, rng):
        self.task, self.rng = task, rng
        self.latents = rng.choice([-1, 1], episode_count)
        self.angles = task.max_initial_angle * rng.uniform(-1, 1, episode_count)
        self.velocities = rng.uniform(-0.5, 0.5, episode_count)

    @property
    def states(self):
        angles = wrap_angles(self.angles) if self.task.is_wrapped else self.angles
        return np.column_stack([angles, self.velocities])

    def query_expert(self):
        errors = wrap_angles(self.task.target - self.angles)
        torques = 30 * errors - 8 * self.velocities + 10 * np.sin(self.angles)
        commands = np.round(torques / self.task.torque).clip(-1, 1).astype(int)
        one_hot = np.eye(3)[commands * self.latents + 1]
        return (1 - EXPERT_ERROR_RATE) * one_hot + EXPERT_ERROR_RATE / 3

    def step(self, actions):
        gains = self.task.torque * (1 + self.task.torque_ripple * np.cos(2 * self.angles))
        torques = (actions - 1) * self.latents * gains
        accelerations = torques - 10 * np.sin(self.angles) - 0.2 * self.velocities
        noise = self.rng.normal(0, 0.05, len(actions))
        self.velocities = self.velocities + TIME_STEP * accelerations + noise
        self.angles = self.angles + TIME_STEP * self.velocities
        return np.zeros(len(actions), bool)
