"""Exploration of a Gymnasium environment by the current imitator."""

from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.spaces import Box, Discrete, Space

from bco_core.arrays import Numbers
from bco_core.confounding.policy import Agent, HistoryPolicy
from bco_core.confounding.spaces import Spaces
from bco_core.episodes import Trajectory
from bco_core.progress import drain
from bco_core.tasks.environments import iter_run_episodes, make_random_policy
from bco_core.tasks.rollout import SEED_UPPER_BOUND

RANDOM_ACTION_PROBABILITY = 0.2  # So that the imitator also tries actions it would not choose.


def _get_space_size(name: str, space: Space[Any]) -> int:
    """Return the number of values of a `Discrete` space, or the size of a `Box`."""
    if isinstance(space, Discrete) and not space.start:
        return int(space.n)
    if isinstance(space, Box) and len(space.shape) <= 1:
        return int(space.low.size)
    raise ValueError(f"env.{name} must be Discrete from 0, or a flat Box; got {space}")


def describe_spaces(env: Env[Any, Any]) -> Spaces:
    """Return the spaces of `env`, or raise a `ValueError` if they are not supported."""
    return Spaces(
        states=_get_space_size("observation_space", env.observation_space),
        actions=_get_space_size("action_space", env.action_space),
        continuous=isinstance(env.observation_space, Box),
        action_shape=env.action_space.shape if isinstance(env.action_space, Box) else None,
    )


def explore_environment(
    env: Env[Any, Any],
    imitator: HistoryPolicy | None,
    step_count: int,
    horizon: int,
    rng: np.random.Generator,
) -> list[Trajectory]:
    """Take `step_count` steps in episodes of at most `horizon`, at random if `imitator` is None."""

    def sample_seed() -> int:
        return int(rng.integers(SEED_UPPER_BOUND))

    random_policy = make_random_policy(env, sample_seed())
    space = env.action_space
    agent: Agent | None = None
    action: Any = None

    def select_actions(states: Numbers, step_index: int) -> Numbers:
        nonlocal agent, action
        if agent and step_index:
            agent.observe(action, states[0])
        elif imitator:
            agent = Agent(imitator, states[0], sample_seed())
        if agent and rng.random() >= RANDOM_ACTION_PROBABILITY:
            action = agent.act()
            if isinstance(space, Box):
                action = np.clip(action, space.low, space.high).astype(space.dtype)
        else:
            action = random_policy(None)
        return np.array([action])

    episodes: list[Trajectory] = []
    remaining_step_count = step_count
    while remaining_step_count:
        max_length = min(remaining_step_count, horizon)
        episodes += drain(
            iter_run_episodes(
                [env], [sample_seed()], select_actions, max_length, record_rewards=False
            )
        )
        remaining_step_count -= len(episodes[-1].actions)
    return episodes
