"""Run Gymnasium environments in batches: to explore without rewards, or to evaluate a policy."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Env, spaces, wrappers

from bco_core.arrays import Booleans, Floats, Numbers, as_finite_array
from bco_core.episodes import Trajectory
from bco_core.gymnasium_warnings import ignore_acrobot_warning
from bco_core.policy import Policy
from bco_core.progress import ProgressGenerator, drain
from bco_core.tasks.rollout import Act, iter_run_rollout

BatchPolicy = Callable[[Floats], Any]
MAX_EPISODE_STEPS = 100_000

ignore_acrobot_warning()


def iter_run_episodes(
    envs: Sequence[Env[Any, Any]],
    seeds: Iterable[int],
    act: Act,
    horizon: int,
    *,
    record_rewards: bool,
) -> ProgressGenerator[list[Trajectory]]:
    """Run one episode in each environment. Rewards are never read unless `record_rewards`."""
    running_indices = list(range(len(envs)))
    returns = np.zeros(len(envs))

    def step_environments(states: Numbers, actions: Numbers) -> tuple[Numbers, Booleans]:
        next_states = states.copy()
        has_ended = np.zeros(len(envs), bool)
        for index in list(running_indices):
            action = actions[index].copy()  # Some environments clip the action in place.
            next_states[index], reward, is_terminated, is_truncated, _ = envs[index].step(action)
            returns[index] += float(reward) if record_rewards else np.nan
            if is_terminated or is_truncated:
                has_ended[index] = True
                running_indices.remove(index)
        return _validate_observations(next_states), has_ended

    observations = [env.reset(seed=seed)[0] for env, seed in zip(envs, seeds, strict=True)]
    rollout = yield from iter_run_rollout(
        step_environments, act, _validate_observations(observations), horizon
    )
    episodes = rollout.trajectories()
    if record_rewards and running_indices:
        raise ValueError(
            f"an episode did not end in {horizon} steps: use gymnasium.wrappers.TimeLimit"
        )
    return [
        replace(episode, reward=episode_return)
        for episode, episode_return in zip(episodes, returns.tolist(), strict=True)
    ]


def _validate_observations(observations: Any) -> Numbers:
    return as_finite_array("the environment's observation", observations)


def play(env: Env[Any, Any], policy: Callable[[Any], Any], seed: int) -> Trajectory:
    """Run `policy` for one episode, starting from `env.reset(seed=seed)`.

    The policy gets the environment's own observations. A `Dict` or `Tuple` is recorded as a vector.

    Raises:
        ValueError: If the episode has not ended after 100,000 steps.

    Examples:
        >>> import gymnasium
        >>> episode = play(gymnasium.make("MountainCar-v0"), lambda state: 1, seed=0)
        >>> episode.states.shape, episode.actions.shape, episode.reward
        ((201, 2), (200,), -200.0)
    """
    space = env.observation_space
    if isinstance(space, spaces.Dict | spaces.Tuple):
        if isinstance(policy, Policy):
            policy.reset()
        flat_env = wrappers.FlattenObservation(env)
        return play(flat_env, lambda state: policy(spaces.unflatten(space, state)), seed)
    batch_policy = policy if isinstance(policy, Policy) else vectorise_policy(policy)
    return drain(iter_play_episodes(lambda: env, batch_policy, [seed]))[0]


def iter_play_episodes(
    make_env: Callable[[], Env[Any, Any]], policy: BatchPolicy, seeds: Sequence[int]
) -> ProgressGenerator[list[Trajectory]]:
    """Run one episode for each seed, in lockstep, so that `policy` is called once per step."""
    if isinstance(policy, Policy):
        policy.reset()
    envs = [make_env() for _ in seeds]
    return iter_run_episodes(
        envs,
        seeds,
        lambda states, _: np.asarray(policy(states)),
        MAX_EPISODE_STEPS,
        record_rewards=True,
    )


def vectorise_policy(policy: Callable[[Any], Any]) -> BatchPolicy:
    """Convert a policy for one observation to a policy for a batch."""
    return lambda states: [policy(state) for state in states]


def make_random_policy(env: Env[Any, Any], seed: int) -> Callable[[Any], Any]:
    """Return a policy that ignores the state, and samples the action space."""
    space = deepcopy(env.action_space)  # Seeding the original would change the caller's samples.
    space.seed(seed)
    return lambda _: space.sample()
