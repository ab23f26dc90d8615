"""The defaults on real Gymnasium tasks. The benchmark does the same with public experts."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from bco_core.control import Method, clone_from_observation, experts, play
from bco_core.gymnasium_warnings import ignore_acrobot_warning

# The expert, the steps, and a mean return that only a competent controller reaches.
TASKS = {
    "CartPole-v1": (experts.cart_pole, 200, 490),
    "MountainCar-v0": (experts.mountain_car, 1000, -115),
    "Acrobot-v1": (experts.acrobot, 2000, -100),
    "Pendulum-v1": (experts.pendulum, 1000, -220),
    "MountainCarContinuous-v0": (experts.mountain_car_continuous, 1000, 90),
}


def clone_expert(name, **options):
    ignore_acrobot_warning()  # `pytest.warns` overrides the configured filters.
    env = gymnasium.make(name)
    expert, steps, _ = TASKS[name]
    episodes = [play(env, expert, seed) for seed in range(100, 120)]
    result = clone_from_observation(env, [episode.states for episode in episodes], steps, **options)
    is_correct = result.rounds[-1].demonstrated.space.are_close(
        result.labels, np.concatenate([episode.actions for episode in episodes])
    )
    return env, result, is_correct


@pytest.mark.parametrize("name", TASKS)
def test_one_set_of_defaults_clones_every_expert(name):
    env, result, is_correct = clone_expert(name)
    assert is_correct.mean() > 0.9
    assert result.confidence.mean() == pytest.approx(is_correct.mean(), abs=0.1)
    assert {check.name: check.status for check in result.checks} == {
        "Coverage": "ok",
        "Rollout": "ok",
    }
    *_, min_return = TASKS[name]
    assert np.mean([play(env, result.policy, seed).reward for seed in range(8)]) > min_return


@pytest.mark.parametrize(
    ("name", "inverse"), [("Acrobot-v1", "kernel"), ("MountainCar-v0", "network")]
)
def test_confidence_is_calibrated_after_one_pass_and_lower_on_wrong_labels(name, inverse):
    with pytest.warns(UserWarning, match="outside what the learner made"):
        _, result, is_correct = clone_expert(
            name, method=Method(rounds=1, policy_updates=1, inverse=inverse, rollout_share=0)
        )
    assert result.confidence[~is_correct].mean() < result.confidence[is_correct].mean() - 0.1
    assert -0.15 < result.confidence.mean() - is_correct.mean() < 0.1


@pytest.mark.parametrize(
    "seed", [5, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(5))]
)
@pytest.mark.filterwarnings("ignore:.*outside what the learner made")
def test_confidence_is_calibrated_where_the_inverse_model_has_learned_the_policy(seed):
    method = replace(Method.paper(alpha=1, rounds=6), inverse_updates=400, policy_updates=800)
    _, result, is_correct = clone_expert("Acrobot-v1", seed=seed, method=method)
    assert result.confidence.mean() == pytest.approx(is_correct.mean(), abs=0.15)
