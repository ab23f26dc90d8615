from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from bco_core import clone_from_observation
from bco_core.control import Method, play
from bco_core.policy.dagger import ROUND_FINISHED_STAGE
from bco_core.progress import drain
from bco_core.tasks.environments import iter_play_episodes, vectorise_policy
from tests.core.control.environments import Puck, evaluate_policy, record_episodes, steer_puck

FAST_METHOD = Method(policy_updates=400, inverse_updates=300, landmarks=40, hidden=(24,))
parametrize_inverse = pytest.mark.parametrize("inverse", ["kernel", "network"])
# Most of these runs are too short to cover the expert, or to clone it well.
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*outside what the learner made", "ignore:.*the clone (resembles|ran for only)"
)

EPISODES = record_episodes(Puck(has_reward=True), steer_puck, 30)
DEMONSTRATIONS = [episode.states for episode in EPISODES]
TRUE_ACTIONS = np.concatenate([episode.actions for episode in EPISODES])


def evaluate_on_puck(policy, space=None):
    return evaluate_policy(Puck(space, has_reward=True), policy)


@pytest.mark.parametrize(
    "method",
    [Method(), Method.paper(), Method.paper(alpha=0.5)],
    ids=["default", "BCO(0)", "BCO(0.5)"],
)
def test_two_continuous_actions_are_cloned_without_reading_a_reward(method):
    result = clone_from_observation(
        Puck(), DEMONSTRATIONS, 400, method=replace(method, policy_updates=800)
    )
    assert result.rounds[-1].demonstrated.space.are_close(result.labels, TRUE_ACTIONS).mean() > 0.9
    assert result.confidence.shape == (len(TRUE_ACTIONS),)
    assert result.confidence.mean() > 0.9
    assert evaluate_on_puck(result.policy) > 1.2 * evaluate_on_puck(steer_puck)


def test_combinations_of_discrete_actions_are_cloned():
    space = spaces.MultiDiscrete([3, 3], start=[-1, -1])

    def steer_in_unit_steps(state):
        return np.clip(np.rint(10 * (state[2:] - state[:2])), -1, 1).astype(int)

    episodes = record_episodes(Puck(space, has_reward=True), steer_in_unit_steps, 30)
    result = clone_from_observation(
        Puck(space), [episode.states for episode in episodes], 400, method=FAST_METHOD
    )
    assert (
        result.labels == np.concatenate([episode.actions for episode in episodes])
    ).mean() > 0.98
    assert evaluate_on_puck(result.policy, space) > 1.2 * evaluate_on_puck(
        steer_in_unit_steps, space
    )


@pytest.mark.parametrize("steps", [4, 7, 101])
@pytest.mark.parametrize("space", [None, spaces.Discrete(3, start=-1)], ids=str)
def test_cloning_takes_exactly_the_requested_steps_and_records_each_one(steps, space):
    env = Puck(space)
    result = clone_from_observation(
        env, DEMONSTRATIONS, steps, method=replace(FAST_METHOD, policy_updates=4)
    )
    assert len(env.action_log) == result.rounds[-1].steps == steps
    assert np.isfinite(result.confidence).all()
    for round_ in result.rounds:
        transitions = round_.experience
        actions = np.broadcast_to(
            transitions.actions.reshape(len(transitions.states), -1), (len(transitions.states), 2)
        )
        np.testing.assert_allclose(
            (transitions.next_states - transitions.states)[:, :2], 0.1 * actions, atol=1e-6
        )


@parametrize_inverse
def test_the_seed_determines_the_result(inverse):
    env = Puck()
    method = replace(FAST_METHOD, inverse=inverse, inverse_updates=20, policy_updates=20)
    actions, other_seed_actions, same_seed_actions = (
        clone_from_observation(env, DEMONSTRATIONS, 60, seed, method=method).policy(
            DEMONSTRATIONS[0]
        )
        for seed in (3, 4, 3)
    )
    assert np.array_equal(actions, same_seed_actions)
    assert not np.array_equal(actions, other_seed_actions)


@parametrize_inverse
def test_the_units_of_the_state_do_not_matter(inverse):
    units = np.array([1e3, 1e-3, 1e6, 1])
    method = replace(FAST_METHOD, inverse=inverse, rounds=1)
    unscaled = clone_from_observation(Puck(), DEMONSTRATIONS, 100, method=method)
    scaled = clone_from_observation(
        Puck(units=units), [states * units for states in DEMONSTRATIONS], 100, method=method
    )
    np.testing.assert_allclose(
        scaled.policy(DEMONSTRATIONS[0] * units), unscaled.policy(DEMONSTRATIONS[0]), atol=0.01
    )


@parametrize_inverse
@pytest.mark.parametrize("agent_state", [[0, 1], slice(2), [True, True, False, False]])
def test_the_inverse_sees_only_the_agent_s_state_and_the_policy_sees_all(inverse, agent_state):
    method = replace(FAST_METHOD, inverse=inverse, rounds=1, inverse_updates=50, policy_updates=100)
    result = clone_from_observation(
        Puck(), DEMONSTRATIONS, 100, method=method, agent_state=agent_state
    )
    states = DEMONSTRATIONS[0]
    shifted_states = DEMONSTRATIONS[0] + [0, 0, 0.5, -0.5]
    labelled, shifted_labelled = result.inverse.label([states, shifted_states])
    assert np.array_equal(labelled.actions, shifted_labelled.actions)
    assert not np.allclose(result.policy(shifted_states), result.policy(states), atol=0.1)


def test_a_column_that_the_expert_never_varied_does_not_affect_the_policy():
    demonstrations = [states * [1, 1, 1, 0] for states in DEMONSTRATIONS]
    policy = clone_from_observation(Puck(), demonstrations, 40, method=FAST_METHOD).policy
    assert np.array_equal(policy([0.1, 0.2, 0.3, 0]), policy([0.1, 0.2, 0.3, 1000]))


def test_later_rounds_follow_the_policy_except_for_their_random_share():
    def measure_agreement(random_share):
        method = replace(FAST_METHOD, rounds=2, random_share=random_share, rollout_share=0)
        first_round, second_round = clone_from_observation(
            Puck(), DEMONSTRATIONS, 600, method=method
        ).rounds
        differences = abs(
            second_round.experience.actions - first_round.policy(second_round.experience.states)
        )
        return (differences < [0.4, 0.8]).all(axis=1).mean()

    assert (
        measure_agreement(0)
        > 0.9
        > 0.75
        > measure_agreement(0.4)
        > 0.5
        > 0.2
        > measure_agreement(1)
    )


def test_progress_rises_to_one_and_earlier_rounds_are_not_mutated():
    reports = []
    actions_by_round = {}

    def record_progress(report):
        reports.append(report)
        if report.stage == ROUND_FINISHED_STAGE:
            actions_by_round[len(actions_by_round) + 1] = report.latest.policy(DEMONSTRATIONS[0])

    result = clone_from_observation(
        Puck(), DEMONSTRATIONS, 40, method=FAST_METHOD, progress=record_progress
    )
    fractions = [round(report.fraction, 9) for report in reports]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert [round_.steps for round_ in result.rounds] == [8, 17, 26, 40]  # With 6 for rollouts.
    for number, round_ in enumerate(result.rounds, 1):
        assert np.array_equal(round_.policy(DEMONSTRATIONS[0]), actions_by_round[number])


def test_the_policy_takes_one_observation_or_a_batch_and_refuses_others():
    policy = clone_from_observation(Puck(), DEMONSTRATIONS, 40, method=FAST_METHOD).policy
    assert policy(DEMONSTRATIONS[0]).shape == (16, 2)
    np.testing.assert_allclose(
        policy(DEMONSTRATIONS[0][3].tolist()), policy(DEMONSTRATIONS[0])[3], atol=1e-5
    )
    with pytest.raises(ValueError, match="width 4"):
        policy([1, 2, 3])
    with pytest.raises(ValueError, match="nan"):
        policy([1, 2, 3, np.nan])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"demonstrations": []}, "at least one transition"),
        (
            {"demonstrations": [DEMONSTRATIONS[0], np.zeros((0, 4))]},
            "episode 1 of demonstrations: states is empty",
        ),
        ({"demonstrations": [DEMONSTRATIONS[0][:1]]}, "at least two states"),
        ({"demonstrations": [np.zeros((5, 3))]}, "width 3, but .* width 4"),
        ({"demonstrations": DEMONSTRATIONS[0]}, "list of episodes"),
        ({"demonstrations": [[[0, 0, 0, 0], [0, 0, np.nan, 0]]]}, r"nan at index \[1, 2\]"),
        ({"demonstrations": [[[0, 0, 0, 0], [0, 0]]]}, "rectangular"),
        ({"steps": 0}, "steps must be a whole number"),
        ({"steps": 10.5}, "steps must be a whole number"),
        ({"steps": 3}, "too few for 4 rounds"),
        ({"seed": None}, "seed must be a whole number"),
        ({"agent_state": [4]}, "columns from 0 to 3"),
        ({"agent_state": 2}, "a slice or a list"),
        ({"agent_state": slice(0)}, "selects no column"),
    ],
)
def test_bad_arguments_are_named_before_any_step(overrides, message):
    env = Puck()
    with pytest.raises(ValueError, match=message):
        clone_from_observation(env, **{"demonstrations": DEMONSTRATIONS} | overrides)
    assert not env.action_log


def test_a_simulator_that_returns_nan_raises():
    with pytest.raises(ValueError, match="environment's observation must be finite"):
        clone_from_observation(Puck(units=np.nan), DEMONSTRATIONS)


@pytest.mark.parametrize(
    "overrides",
    [
        {"rounds": 0},
        {"alpha": 0},
        {"alpha": np.nan},
        {"random_share": 2},
        {"inverse": "forest"},
        {"rollout_share": 1},
        {"state_matching": True},
        {"label_weight": 0},
    ],
)
def test_an_invalid_method_field_is_named(overrides):
    with pytest.raises(ValueError, match=next(iter(overrides))):
        Method(**overrides)


def test_an_episode_that_never_ends_is_reported(monkeypatch):
    monkeypatch.setattr("bco_core.tasks.environments.MAX_EPISODE_STEPS", 300)
    with pytest.raises(ValueError, match="TimeLimit"):
        play(gymnasium.make("MountainCar-v0").unwrapped, lambda _: 1, seed=0)


def test_batched_episodes_equal_sequential_episodes():
    def push_under_pole(state):
        return int(state[2] > 0)

    batched = drain(
        iter_play_episodes(
            lambda: gymnasium.make("CartPole-v1"), vectorise_policy(push_under_pole), range(5)
        )
    )
    sequential = [play(gymnasium.make("CartPole-v1"), push_under_pole, seed) for seed in range(5)]
    assert len({episode.reward for episode in sequential}) > 1
    for batched_episode, sequential_episode in zip(batched, sequential, strict=True):
        assert np.array_equal(batched_episode.states, sequential_episode.states)
        assert batched_episode.reward == sequential_episode.reward == len(batched_episode.actions)
