"""Ids, observations that are not vectors, and vector environments."""

import io

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from bco_core import clone_from_observation, load
from bco_core.control import Method, experts, play
from bco_core.policy.observation_layout import ObservationLayout
from tests.core.control.environments import Mass, brake_mass, evaluate_policy, record_episodes
from tests.core.control.finite_tasks import solve_finite_task

FAST_METHOD = Method(policy_updates=600, landmarks=48, hidden=(24, 24), modes=False)
NESTED_SPACE = spaces.Dict(
    z=spaces.Box(-1, 1, (2, 3)),
    a=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)]),
    m=spaces.MultiDiscrete([2, 4], start=[5, 0]),
)
MASS_EPISODES = record_episodes(Mass(), brake_mass)


def assert_brakes_like_the_expert(env, policy):
    assert evaluate_policy(env, policy, 5) > 1.1 * evaluate_policy(Mass(), brake_mass, 5)


def test_the_layout_matches_gymnasium_s_flatten_for_one_observation_and_for_a_batch():
    layout = ObservationLayout.from_gymnasium(NESTED_SPACE)
    batch_space = gymnasium.vector.utils.batch_space(NESTED_SPACE, 5)
    batch_space.seed(0)
    batch = batch_space.sample()
    observations = list(gymnasium.vector.utils.iterate(batch_space, batch))
    expected = [spaces.flatten(NESTED_SPACE, observation) for observation in observations]
    np.testing.assert_array_equal(layout.flatten_observation(batch), expected)
    np.testing.assert_array_equal(layout.flatten_observation(observations[0]), expected[0])


@pytest.mark.parametrize("form", ["observations", "arrays", "flat"])
@pytest.mark.parametrize("keys", [("velocity", "position"), (0, 1)], ids=["Dict", "Tuple"])
def test_dict_and_tuple_observations_are_cloned_and_saved(keys, form):
    def convert(states):
        parts = (states[..., 1:], states[..., :1])
        return parts if keys == (0, 1) else dict(zip(keys, parts, strict=True))

    box = spaces.Box(-np.inf, np.inf, (1,), float)
    space = spaces.Tuple([box, box]) if keys == (0, 1) else spaces.Dict([(k, box) for k in keys])
    env = wrappers.TransformObservation(Mass(), convert, space)
    convert_episode = {
        "observations": lambda states: list(map(convert, states)),
        "arrays": convert,
        "flat": lambda states: states[:, ::-1],
    }[form]
    demonstrations = [convert_episode(episode.states) for episode in MASS_EPISODES]
    policy = clone_from_observation(env, demonstrations, 300, method=FAST_METHOD).policy
    assert_brakes_like_the_expert(env, load(io.BytesIO(policy.to_bytes())))


def test_an_id_is_cloned_where_the_ice_makes_single_transitions_ambiguous():
    env = gymnasium.make("FrozenLake-v1")
    expert = solve_finite_task(env)
    episodes = record_episodes(env, expert)
    result = clone_from_observation("FrozenLake-v1", episodes, 4000, method=FAST_METHOD)
    true_actions = np.concatenate([episode.actions for episode in episodes])
    assert (result.labels == true_actions).mean() > 0.9
    assert env.action_space.contains(result.policy(0))
    assert evaluate_policy(env, result.policy, 60) > 0.8 * evaluate_policy(env, expert, 60)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_environment_gives_only_real_transitions_within_the_steps(mode):
    env = SyncVectorEnv([Mass] * 3, autoreset_mode=mode)
    step_calls = []
    take_step = env.step
    env.step = lambda actions: step_calls.append(actions) or take_step(actions)
    result = clone_from_observation(env, MASS_EPISODES, 800, method=FAST_METHOD)
    assert 3 * len(step_calls) == result.rounds[-1].steps == 798
    for round_ in result.rounds:
        deltas = round_.experience.compute_deltas()
        np.testing.assert_allclose(deltas[:, 1:], 0.2 * round_.experience.actions, atol=1e-6)
    assert_brakes_like_the_expert(Mass(), result.policy)


def test_a_natively_vectorised_environment_is_cloned():
    env = gymnasium.make("CartPole-v1")
    demonstrations = record_episodes(env, experts.cart_pole, 5)
    vector_env = gymnasium.make_vec("CartPole-v1", 4)
    policy = clone_from_observation(vector_env, demonstrations, 800, method=FAST_METHOD).policy
    assert play(env, policy, 99).reward == 500


@pytest.mark.parametrize(
    ("env", "demonstrations", "message"),
    [
        ("NoSuchTask-v0", [[0, 1]], "env='NoSuchTask-v0' cannot be made"),
        (Mass, [[0, 1]], "got builtins.type"),
        ("FrozenLake-v1", [[0, 16]], "episode 0 .* integers from 0 to 15"),
        ("Blackjack-v1", [[(4, 2), (5, 2)]], r"observation\[2\] is missing"),
        (SyncVectorEnv([Mass] * 300), MASS_EPISODES, "too few for 4 rounds with num_envs=300"),
        *(
            (wrappers.TransformObservation(Mass(), str, space), [[0, 1]], name)
            for space, name in [
                (spaces.Text(5), r"space Text\(.* is not supported"),
                (spaces.Box(0, 255, (8, 8, 3)), r"\(8, 8, 3\).* is not supported"),
                (spaces.Discrete(10**6), "1,000,000 columns"),
            ]
        ),
    ],
)
def test_anything_else_is_refused_by_name(env, demonstrations, message):
    with pytest.raises(ValueError, match=message):
        clone_from_observation(env, demonstrations)
