"""A two-joint arm in an upright plane, whose servos lag their commands and deflect under load.

A state is the angles of the shoulder and the elbow, and a command is a target for each, in radians.
The gear ratio is high enough to neglect inertia.
"""

from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats
from bco_core.tasks.rollout import Rollout, simulate_plant

TIME_STEP = 0.05  # s
LINK_LENGTH = 0.5  # m
LINK_MASS = 0.5  # kg
GRAVITY = 9.81  # m/s²
STIFFNESS = (160.0, 80.0)  # Of each servo, in N·m/rad.
RESPONSE = 0.2  # λ: the fraction of the distance to its target that a servo covers in one step.
WORKSPACE_BOUNDS = ((0.25, 0.9), (-0.35, 0.35))  # The tip's x and y ranges, in m from the shoulder.

# Exploration.
EPISODE_COUNT = 16
EPISODE_STEP_COUNT = 40
STEPS_PER_TARGET = 8
COMMAND_NOISE_STD = 0.4  # rad


@dataclass(frozen=True)
class Arm:
    """The plant, with a `load` at its tip in kg. Call it with batches of angles and commands."""

    load: float = 1.0

    def compute_deflection(self, angles: Floats) -> Floats:
        """Return the steady-state offset of each joint below its command, in radians."""
        headings = np.cumsum(angles, axis=-1)
        upper_arm_x, forearm_x = LINK_LENGTH * np.cos(headings).T
        # τ = g Σ mass · horizontal distance from the joint
        elbow_torque = GRAVITY * (LINK_MASS / 2 + self.load) * forearm_x
        shoulder_torque = GRAVITY * (1.5 * LINK_MASS + self.load) * upper_arm_x + elbow_torque
        deflection: Floats = np.array([shoulder_torque, elbow_torque]).T / STIFFNESS
        return deflection

    def __call__(self, angles: Floats, commands: Floats) -> Floats:
        """Return the angles after one time step."""
        # q′ = q + λ (u − g(q) − q)
        return angles + RESPONSE * (commands - self.compute_deflection(angles) - angles)

    def compute_commands(self, angles: Floats) -> Floats:
        """Return the exact `(T, 2)` commands for `(T + 1, 2)` angles. For evaluation only."""
        # u = q + (q′ − q) / λ + g(q)
        deltas = np.diff(angles, axis=0)
        return angles[:-1] + deltas / RESPONSE + self.compute_deflection(angles[:-1])

    def replay(self, start: Floats, commands: Floats) -> Floats:
        """Apply `(T, 2)` commands in open loop, and return the `(T + 1, 2)` angles."""
        rollout = simulate_plant(
            self, lambda _, step_index: commands[step_index][None], start[None], len(commands)
        )
        angles: Floats = rollout.states[0]
        return angles

    def explore(self, rng: np.random.Generator, workspace_fraction: float = 1) -> Rollout:
        """Send noisy commands towards random targets in a central fraction of the workspace."""
        low, high = np.transpose(WORKSPACE_BOUNDS)
        target_count = EPISODE_STEP_COUNT // STEPS_PER_TARGET + 1  # The last is the initial state.
        offsets = rng.uniform(-0.5, 0.5, (target_count, EPISODE_COUNT, 2))
        targets = angles_at((low + high) / 2 + workspace_fraction * (high - low) * offsets)
        noise = rng.normal(
            0, workspace_fraction * COMMAND_NOISE_STD, (EPISODE_STEP_COUNT, EPISODE_COUNT, 2)
        )

        def select_commands(_: Floats, step_index: int) -> Floats:
            commands: Floats = targets[step_index // STEPS_PER_TARGET] + noise[step_index]
            return commands

        return simulate_plant(self, select_commands, targets[-1], EPISODE_STEP_COUNT)


def compute_joint_positions(angles: Floats) -> Floats:
    """Return the (x, y) of the shoulder, the elbow and the tip in metres, of shape `(…, 3, 2)`."""
    headings = np.cumsum(angles, axis=-1)
    directions = np.stack([np.cos(headings), np.sin(headings)], axis=-1)
    link_ends = np.cumsum(LINK_LENGTH * directions, axis=-2)
    shoulder = np.zeros_like(link_ends[..., :1, :])
    return np.concatenate([shoulder, link_ends], axis=-2)


def tip(angles: Floats) -> Floats:
    """Forward kinematics: return the tip's (x, y) in metres, of shape `(…, 2)`."""
    return compute_joint_positions(angles)[..., -1, :]


def angles_at(tips: Floats) -> Floats:
    """Inverse kinematics: return the elbow-up angles that put the tip nearest to each (x, y)."""
    x, y = tips[..., 0], tips[..., 1]
    # The links and the line to the tip form an isosceles triangle.
    base_cosine = (np.hypot(x, y) / (2 * LINK_LENGTH)).clip(max=1)
    base_angle = np.arccos(base_cosine)
    return np.stack([np.arctan2(y, x) + base_angle, -2 * base_angle], axis=-1)
