"""The public control tasks and their scoring, for this project and the peer alike."""

from functools import partial
from typing import NamedTuple

import gymnasium
import numpy as np

from bco_core.progress import drain
from bco_core.tasks.environments import iter_play_episodes

DEMONSTRATION_COUNT = 50


class Task(NamedTuple):
    name: str
    file_name: str
    step_count: int
    target: float
    peer_threshold: float | None = None
    peer_random_episode_count: int = 10
    worst_seed_target: float = 0.9
    max_seconds: float = 60
    demonstration_count: int = DEMONSTRATION_COUNT
    seed_count: int = 5


TASKS = {
    task.name: task
    for task in (
        Task("CartPole-v1", "cartpole.npz", 200, 490, 495, 50),
        Task("MountainCar-v0", "mountaincar.npz", 1000, -101, -105),
        Task("Acrobot-v1", "acrobot.npz", 2000, -82, -85),
        Task("Pendulum-v1", "pendulum.npz", 1000, -165),
    )
}

# These targets are scores, with a random policy at 0 and the expert at 1.
MUJOCO_TASKS = {
    task.name: task
    for task in (
        Task("Reacher-v5", "reacher.npz", 1000, 0.97, worst_seed_target=0.95),
        Task("HalfCheetah-v5", "halfcheetah.npz", 10_000, 0.95, worst_seed_target=0.85),
        Task("Ant-v5", "ant.npz", 20_000, 0.95, worst_seed_target=0.85),
        Task("Hopper-v5", "hopper.npz", 50_000, 0.85, worst_seed_target=0.6),
    )
}
ENV_OPTIONS = {
    "Ant-v5": {"include_cfrc_ext_in_observation": False},
    "Humanoid-v5": {
        f"include_{name}_in_observation": False
        for name in ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")
    },
}


def compute_mean_return(make_env, policy, seeds=range(100)):
    return float(
        np.mean([episode.reward for episode in drain(iter_play_episodes(make_env, policy, seeds))])
    )


def make_env_factory(name):
    return partial(gymnasium.make, name, disable_env_checker=True, **ENV_OPTIONS.get(name, {}))
