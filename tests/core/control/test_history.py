"""Plants with a delay or a partly observed state, cloned with the default method."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from bco_core import clone_from_observation
from bco_core.control import experts, make_random_policy
from tests.core.control.environments import DelayedCart, evaluate_policy, record_episodes


def clone_and_score(env, expert, seed):
    """Return the clone's normalised return (random is 0, and the expert 1), and the clone."""
    demonstrations = [episode.states for episode in record_episodes(env, expert)]
    policy = clone_from_observation(env, demonstrations, seed=seed).policy
    clone_return = evaluate_policy(env, policy)
    expert_return = evaluate_policy(env, expert)
    random_return = evaluate_policy(env, make_random_policy(env, 0))
    return (clone_return - random_return) / (expert_return - random_return), policy


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 5))]
)
@pytest.mark.parametrize(("delay", "observation_size"), [(2, 2), (0, 1)])
def test_a_delay_or_a_hidden_velocity_is_cloned(delay, observation_size, seed):
    env = DelayedCart(delay, observation_size)
    normalised_score, policy = clone_and_score(env, env.compute_expert_action, seed)
    assert normalised_score > 0.95
    assert policy.history or observation_size == 2


@pytest.mark.filterwarnings("ignore:.*the clone resembles")  # One good clone in 12 gets it.
@pytest.mark.parametrize("seed_count", [1, pytest.param(12, marks=pytest.mark.exhaustive)])
def test_a_delay_with_a_hidden_velocity_is_cloned_on_average(seed_count):
    env = DelayedCart(delay=2, observation_size=1)
    scores = [
        clone_and_score(env, env.compute_expert_action, seed)[0] for seed in range(seed_count)
    ]
    assert np.mean(scores) > 0.95
    assert min(scores) > 0.9


def test_a_cart_pole_that_observes_only_positions_is_balanced():
    full_env = gymnasium.make("CartPole-v1")
    env = gymnasium.wrappers.TransformObservation(
        full_env, lambda state: state[::2], spaces.Box(-5, 5, (2,))
    )
    assert (
        clone_and_score(env, lambda _: experts.cart_pole(np.array(full_env.unwrapped.state)), 0)[0]
        > 0.95
    )
