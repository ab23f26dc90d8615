"""Problems on which cloning could fail silently. Each must succeed, warn or raise."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

from bco_core import Trajectory, clone_from_observation, fit_policy, load
from bco_core.actions import ActionSpace
from bco_core.control import Method, experts
from tests.core.control.environments import (
    Mass,
    Obstacle,
    brake_mass,
    evaluate_policy,
    record_episodes,
)
from tests.core.test_policy import run_onnx_export

FAST_METHOD = Method(policy_updates=1200, landmarks=64)
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 5))]
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("bound", "max_speed"), [(100, np.inf), (100, 1), (np.inf, 3), (6, 3)])
def test_wide_bounds_give_the_clone_that_tight_ones_do(bound, max_speed, seed):
    env = Mass(bound, max_speed=max_speed)
    demonstrations = record_episodes(Mass(), brake_mass)
    result = clone_from_observation(env, demonstrations, 600, seed, method=FAST_METHOD)
    assert evaluate_policy(env, result.policy) > 1.05 * evaluate_policy(env, brake_mass)
    assert sum(len(round_.experience) for round_ in result.rounds) == 600


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("bound", [10, 100])
def test_clipping_far_inside_the_declared_bounds_is_found_and_reported(bound, seed):
    env = wrappers.TransformAction(
        Mass(), lambda action: action.clip(-1, 1), spaces.Box(-bound, bound, (1,))
    )
    demonstrations = record_episodes(Mass(), brake_mass)
    result = clone_from_observation(env, demonstrations, 600, seed, method=FAST_METHOD)
    assert evaluate_policy(env, result.policy) > 1.05 * evaluate_policy(env, brake_mass)
    assert result.checks[-1].name == "Action bounds"
    assert 1 <= result.inverse.predictor.model.space.limits[1, 0] < 2.5


def test_the_learner_s_impacts_do_not_bias_the_labels_of_an_expert_that_has_none():
    demonstrations = record_episodes(Mass(), brake_mass)
    result = clone_from_observation(Mass(max_speed=1.1), demonstrations, 400, method=FAST_METHOD)
    assert any(
        (np.abs(round_.experience.next_states[:, 1]) == 1.1).any() for round_ in result.rounds
    )
    assert result.labels == pytest.approx(
        np.vstack([episode.actions for episode in demonstrations]), abs=0.01
    )


def test_fit_policy_is_as_exact_under_wide_bounds():
    space = ActionSpace.from_gymnasium(spaces.Box(-1000, 1000, (1,)))
    states = np.linspace(-1, 1, 201)[:, None]
    policy = fit_policy([Trajectory(states, np.sin(3 * states[:-1]), space=space)], model=None)
    assert np.abs(policy(states) - np.sin(3 * states)).max() < 0.05


OBSTACLE_LAYOUTS = [(0, -1), (0.02, 0.35), (0.1, -1)]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("layout", OBSTACLE_LAYOUTS, ids=str)
def test_a_clone_passes_an_obstacle_that_its_expert_passes_on_either_side(layout, seed):
    env = Obstacle(*layout)
    demonstrations = record_episodes(env, env.compute_expert_action, 40)
    policy = clone_from_observation(env, demonstrations, 400, seed, method=FAST_METHOD).policy
    assert evaluate_policy(env, policy, 40) >= 0.95


def test_a_mixture_policy_saves_samples_both_modes_and_exports(tmp_path):
    env = Obstacle(0, -1)
    demonstrations = record_episodes(env, env.compute_expert_action, 40)
    fit_policy(demonstrations).save(tmp_path / "policy.bco")
    policy = load(tmp_path / "policy.bco")
    assert policy.predictor.model.kind == "mixture"
    assert evaluate_policy(env, policy) == 1
    lateral_actions = policy.predict(np.zeros((400, 2)), deterministic=False)[0][:, 1]
    assert (np.abs(lateral_actions) > 0.6).mean() > 0.95
    assert (lateral_actions > 0).mean() == pytest.approx(
        np.mean([episode.actions[0, 1] > 0 for episode in demonstrations]), 0.3
    )
    states = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    history = {"history": np.repeat(states[:, None], policy.history, 1)} if policy.history else {}
    onnx_actions = run_onnx_export(policy, tmp_path, observation=states, **history)
    assert onnx_actions == pytest.approx(policy.predict(states)[0], abs=1e-3)


def test_noisy_actions_are_averaged_and_not_taken_for_modes():
    rng = np.random.default_rng(0)
    states = rng.uniform(-1, 1, (601, 2))
    noisy = Trajectory(states, states[:-1] + rng.uniform(-1, 1, (600, 2)))
    assert fit_policy([noisy], history=0).predictor.model.kind == "linear"


@pytest.mark.parametrize("bound", [1, 100])
def test_infeasible_transitions_give_a_warning_and_low_confidence(bound):
    def make_infeasible_episode(state):
        """Return states whose position changes faster than their velocity allows."""
        positions = state[0] + 0.1 * np.arange(20)
        return np.column_stack([positions, np.full(20, state[1] / 10)])

    demonstrations = [
        make_infeasible_episode(state) for state in np.random.default_rng(0).uniform(-1, 1, (10, 2))
    ]
    with (
        pytest.warns(UserWarning, match="the clone resembles the demonstrations"),
        pytest.warns(UserWarning, match="% of the expert's moves lie outside"),
    ):
        result = clone_from_observation(Mass(bound), demonstrations, 200, method=FAST_METHOD)
    assert result.outside_coverage.mean() > 0.9
    assert result.confidence.mean() < 0.3
    assert [check.status for check in result.checks] == ["warning", "warning"]


def test_confidence_is_low_only_where_the_expert_exceeds_the_learner_s_action_bounds():
    demonstrations = record_episodes(Mass(strength=3), lambda state: brake_mass(state * [4, 0.3]))
    with pytest.warns(UserWarning, match="learner's body"):
        result = clone_from_observation(Mass(), demonstrations, 400, method=FAST_METHOD)
    required_actions = 3 * np.concatenate([episode.actions for episode in demonstrations])
    is_correct = np.abs(result.labels - required_actions)[:, 0] <= 0.1
    assert result.confidence[is_correct].mean() > 0.9 > 0.25 > result.confidence[~is_correct].mean()


def test_raw_demonstrations_with_a_normalising_wrapper_are_refused_by_name():
    demonstrations = record_episodes(gymnasium.make("CartPole-v1"), experts.cart_pole, 3)
    env = wrappers.RecordEpisodeStatistics(
        wrappers.NormalizeObservation(gymnasium.make("CartPole-v1"))
    )
    with pytest.raises(ValueError, match=r"raw observations.* NormalizeObservation"):
        clone_from_observation(env, demonstrations)


def test_demonstrations_recorded_through_a_frozen_normaliser_are_cloned():
    env = wrappers.NormalizeObservation(Mass())
    record_episodes(env, lambda _: brake_mass(env.unwrapped.state))
    env.update_running_mean = False
    demonstrations = record_episodes(env, lambda _: brake_mass(env.unwrapped.state))
    policy = clone_from_observation(env, demonstrations, 400, method=FAST_METHOD).policy
    assert evaluate_policy(env, policy) > 1.05 * evaluate_policy(Mass(), brake_mass)
