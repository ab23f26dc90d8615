from functools import cache

import numpy as np
import pytest

from bco_core import Trajectory, fit_deconfounded
from bco_core.confounding import (
    Agent,
    Family,
    bandit,
    conditional,
    expert_queries,
    fit_dagger,
    fit_naive,
    icy_road,
    interventional,
    iter_fit_dagger,
    iter_fit_deconfounded,
    iter_fit_naive,
    sample_family,
    simulate,
)
from bco_core.confounding.cartpole import SwappedCartPole

BANDIT = bandit()
WIN_THEN_LOSS = Trajectory([0, 1, 0], [0, 1])


@cache
def simulate_data(task, seed=0, demonstration_count=320, horizon=100):
    rng = np.random.default_rng(seed)
    episode_counts = {"expert": demonstration_count, "random": 320}
    return [
        simulate(task, actor, count, horizon, rng).trajectories()
        for actor, count in episode_counts.items()
    ]


def compute_score(task, policy, episode_count=1000):
    return simulate(task, policy, episode_count, seed=99).score


def compute_policy_distance(task, learned, exact):
    """The mean total variation between two policies' actions, early in random episodes."""
    first_result, second_result = (
        simulate(task, "random", 200, 20, watcher=policy).predicted for policy in (learned, exact)
    )
    return np.abs(first_result - second_result).sum(axis=-1).mean() / 2


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("explores", "joint"), [(True, True), (True, False), (False, True)])
def test_any_seed_learns_the_interventional_policy_of_the_bandit(seed, explores, joint):
    demonstrations, exploration = simulate_data(BANDIT, seed)
    imitator = fit_deconfounded(
        demonstrations, exploration if explores else None, seed=seed, joint=joint
    )
    assert imitator.latents == 5
    assert compute_policy_distance(BANDIT, imitator, interventional(BANDIT)) < 0.05
    assert compute_policy_distance(BANDIT, imitator, conditional(BANDIT)) > 0.15
    expected = interventional(BANDIT).action_probabilities(WIN_THEN_LOSS)
    assert imitator.action_probabilities(WIN_THEN_LOSS) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("latents", [6, 20, 1000])
def test_a_higher_limit_on_latents_gives_the_same_policy(latents):
    imitator = fit_deconfounded(*simulate_data(BANDIT), latents=latents)
    assert imitator.latents == 5
    assert (
        compute_policy_distance(
            BANDIT, imitator, fit_deconfounded(*simulate_data(BANDIT), latents=5)
        )
        < 0.002
    )


@pytest.mark.parametrize("latents", [1, 3])
def test_a_low_limit_on_latents_is_respected_with_a_warning(latents):
    with pytest.warns(UserWarning, match=f"Too few latents.* the limit is {latents}"):
        assert fit_deconfounded(*simulate_data(BANDIT), latents=latents).latents == latents


def test_by_default_it_finds_all_ten_arms():
    task = bandit(arms=10)
    imitator = fit_deconfounded(*simulate_data(task))
    assert imitator.latents == 10
    assert compute_score(task, imitator) == pytest.approx(
        compute_score(task, interventional(task)), rel=0.03
    )


def test_a_seed_fixes_the_result():
    first_result, second_result = (
        fit_deconfounded(*simulate_data(BANDIT), seed=3) for _ in range(2)
    )
    assert (first_result.inference.parameters == second_result.inference.parameters).all()


def test_a_lower_kl_weight_raises_the_likelihood_to_a_power():
    imitator = fit_deconfounded(*simulate_data(BANDIT), kl_weight=0.5)
    assert imitator.beliefs(Trajectory([0, 1], [0]))[-1].max() == pytest.approx(9 / 13, abs=0.04)


def test_naive_cloning_learns_the_conditional_policy_with_a_model_of_the_same_size():
    demonstrations = simulate_data(BANDIT, demonstration_count=3200)[0]
    naive, deconfounded = fit_naive(demonstrations), fit_deconfounded(demonstrations)
    assert naive.inference.sizes == deconfounded.inference.sizes
    assert naive.policy.sizes == deconfounded.policy.sizes
    assert compute_score(BANDIT, naive, 4000) == pytest.approx(
        compute_score(BANDIT, conditional(BANDIT), 4000), abs=2
    )


def test_dagger_learns_the_interventional_policy_with_the_same_loss():
    assert compute_score(BANDIT, fit_dagger(expert_queries(BANDIT))) == pytest.approx(54.1, abs=1)


@pytest.mark.parametrize("seed", range(8))
def test_random_families_are_learned_to_within_three_per_cent(seed):
    family = sample_family(np.random.default_rng(seed))
    imitator = fit_deconfounded(*simulate_data(family, seed), latents=6, seed=seed)
    exact = compute_score(family, interventional(family), 500)
    assert compute_score(family, imitator, 500) == pytest.approx(exact, rel=0.03)


def test_the_icy_road_is_learned_from_episodes_of_uneven_length():
    road, rng = icy_road(ice=0.2), np.random.default_rng(0)

    def truncate_episode(episode):
        length = rng.integers(60)
        return Trajectory(episode.states[: length + 1], episode.actions[:length])

    demonstrations, exploration = (
        [truncate_episode(episode) for episode in episodes] for episodes in simulate_data(road)
    )
    exact = compute_score(road, interventional(road))
    assert compute_score(road, fit_deconfounded(demonstrations, exploration)) == pytest.approx(
        exact, rel=0.02
    )


def test_a_first_state_that_reveals_the_latent_is_used():
    task = Family(**vars(bandit(2, 0.9, 0.5, 0.5)) | {"start": np.eye(2)})
    imitator = fit_deconfounded(*simulate_data(task))
    assert imitator.action_probabilities(Trajectory([1], [])) == pytest.approx([0.1, 0.9], abs=0.02)


def test_exploration_compensates_for_a_deterministic_expert():
    task = bandit(skill=1)
    exact = compute_score(task, interventional(task))
    assert compute_score(task, fit_deconfounded(*simulate_data(task))) == pytest.approx(
        exact, rel=0.02
    )


@pytest.mark.parametrize(
    "start_fit",
    [
        lambda: iter_fit_deconfounded(*simulate_data(BANDIT)),
        lambda: iter_fit_deconfounded(*simulate_data(BANDIT), joint=False),
        lambda: iter_fit_naive(simulate_data(BANDIT)[0]),
        lambda: iter_fit_dagger(expert_queries(BANDIT), episodes=100),
    ],
)
def test_progress_rises_to_one_as_the_loss_falls(start_fit):
    reports = list(start_fit())
    fractions = [report.fraction for report in reports]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    first_stage_losses = [report.loss for report in reports if report.stage == reports[0].stage]
    assert first_stage_losses[-1] < first_stage_losses[0]


@pytest.mark.parametrize("latents", [2, None])
def test_the_swapped_cart_pole_is_balanced(latents):
    task = SwappedCartPole()
    imitator = fit_deconfounded(*simulate_data(task, 0, 40, 500), latents=latents)
    assert imitator.latents == 2
    assert simulate(task, imitator, 30, 500, seed=1).lengths.mean() >= 450


def test_an_agent_balances_a_real_swapped_cart_pole_in_other_units():
    import gymnasium

    units = np.array([1000, 1, 0.001, 57])
    demonstrations, exploration = (
        [Trajectory(episode.states * units + 5, episode.actions) for episode in episodes]
        for episodes in simulate_data(SwappedCartPole(), 0, 40, 500)
    )
    imitator, env = fit_deconfounded(demonstrations, exploration), gymnasium.make("CartPole-v1")
    for swapped in (0, 1):
        agent = Agent(imitator, env.reset(seed=swapped)[0] * units + 5, seed=0)
        for _ in range(500):
            action = agent.act()
            state, _, is_terminated, _, _ = env.step(action ^ swapped)
            assert not is_terminated
            agent.observe(action, state * units + 5)
