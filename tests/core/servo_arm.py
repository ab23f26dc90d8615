"""A simulated arm of three lagging, sagging servos, and a pick-and-place task with pauses."""

from itertools import pairwise

import numpy as np

from bco_core import Trajectory

SERVO_GAINS = np.array([0.3, 0.25, 0.4])
GRAVITY_SAG = np.array([0.1, 0.15, 0.05])
# A pose is (pan, lift, gripper). The arm grips and releases without moving its other joints.
HOME = np.array([0.0, 0.8, 0.0])
PICK, PLACE = np.array([-0.6, -0.3]), np.array([0.7, 0.0])
OPEN, CLOSED = 0.8, 0.1
TASK_POSES = np.array([[*PICK, OPEN], [*PICK, CLOSED], [*PLACE, CLOSED], [*PLACE, OPEN]])
POSE_TOLERANCE = 0.08


def step_servos(angles, commands):
    """Each servo removes a fraction of its position error, less an offset from gravity."""
    return angles + SERVO_GAINS * (commands - angles - GRAVITY_SAG * (1 - angles / 2))


def draw_starts(rng, count):
    return HOME + rng.normal(0, 0.05, (count, 3))


def simulate_hand_guiding(rng, step_count=170):
    """Return the angles of one demonstration, which pauses before each move, with tremor."""
    poses = [draw_starts(rng, 1)[0], *(TASK_POSES + rng.normal(0, 0.015, 3))]
    segments = []
    for start, end in pairwise(poses):
        phases = np.linspace(0, 1, rng.integers(14, 22))[:, None]
        segments += [
            [start] * rng.integers(6, 18),
            start + (end - start) * np.sin(np.pi / 2 * phases) ** 2,
        ]
    path = np.vstack(segments)
    path = np.pad(path, ((0, step_count + 1 - len(path)), (0, 0)), mode="edge")
    tremor = np.zeros(3)
    for angles in path:
        tremor = 0.8 * tremor + rng.normal(0, 0.002, 3)
        angles += tremor
    return path


def record_demonstrations(rng, episode_count=12):
    """Return trajectories with the commands that reproduce hand-guided paths exactly."""
    paths = [simulate_hand_guiding(rng) for _ in range(episode_count)]
    return [
        Trajectory(path, path[:-1] + (path[1:] - step_servos(path[:-1], path[:-1])) / SERVO_GAINS)
        for path in paths
    ]


def run_policy(policy, starts, step_count=220):
    """Return the angles `(step_count + 1, len(starts), 3)` and the commands of a rollout."""
    angles, commands = [starts], []
    for _ in range(step_count):
        commands.append(policy(angles[-1]))
        angles.append(step_servos(angles[-1], commands[-1]))
    return np.array(angles), np.array(commands)


def has_finished_task(path):
    """Return whether `path` visits `TASK_POSES` in order, and ends at the last."""
    is_near = np.abs(path[:, None] - TASK_POSES).max(axis=2) < POSE_TOLERANCE
    first_visits = is_near.argmax(axis=0)
    return bool(is_near.any(axis=0).all() and (np.diff(first_visits) > 0).all() and is_near[-1, -1])
