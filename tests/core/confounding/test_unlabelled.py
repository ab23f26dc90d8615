"""Demonstrations that hold no actions."""

import re

import numpy as np
import pytest

from bco_core import Demonstration, Trajectory, fit_deconfounded
from bco_core.confounding import (
    CannotImitateError,
    Family,
    bandit,
    icy_road,
    interventional,
    sample_family,
    simulate,
)
from bco_core.confounding.cartpole import SwappedCartPole

pytestmark = pytest.mark.filterwarnings("error")


def simulate_data(task, seed=0, demonstration_count=320, horizon=100):
    rng = np.random.default_rng(seed)
    demonstrations = simulate(task, "expert", demonstration_count, horizon, rng).demonstrations()
    return demonstrations, simulate(task, "random", 320, horizon, rng).trajectories()


def compute_relative_score(task, imitator):
    learnt_score, exact_score = (
        simulate(task, policy, 300, seed=99).score for policy in (imitator, interventional(task))
    )
    return learnt_score / exact_score


def test_wins_and_losses_alone_teach_the_bandit():
    task = bandit()
    relative_scores = [
        compute_relative_score(task, fit_deconfounded(*simulate_data(task, seed)))
        for seed in range(3)
    ]
    assert np.mean(relative_scores) == pytest.approx(1, abs=0.025)


@pytest.mark.parametrize("seed", range(4))
def test_a_deterministic_expert_is_recovered_although_the_dynamics_are_noisy(seed):
    task = sample_family(np.random.default_rng(seed), sizes=(3, 6, 3), deterministic_expert=True)
    assert compute_relative_score(task, fit_deconfounded(*simulate_data(task, seed))) > 0.97


def test_actions_with_the_same_effect_are_reported_and_reproduce_the_states():
    road = icy_road()
    with pytest.warns(UserWarning, match="policy cannot be identified") as caught:
        imitator = fit_deconfounded(*simulate_data(road))
    relative_score = compute_relative_score(road, imitator)
    assert relative_score < 0.9
    expected_gap = int(re.search(r"(\d+)%", str(caught[0].message))[1]) / 100
    assert expected_gap == pytest.approx(1 - relative_score, abs=0.1)
    visits = [
        np.bincount(simulate(road, policy, 500).states.ravel()) / 50_500
        for policy in (imitator, interventional(road))
    ]
    assert visits[0] == pytest.approx(visits[1], abs=0.03)


def test_recorded_actions_are_used_where_some_demonstrations_have_them():
    road = icy_road()
    demonstrations, exploration = simulate_data(road, demonstration_count=100)
    labelled = simulate(road, "expert", 100, seed=7).trajectories()
    state_arrays = [episode.states for episode in demonstrations]
    assert (
        compute_relative_score(road, fit_deconfounded(state_arrays + labelled, exploration)) > 0.97
    )


def test_the_swapped_cart_pole_is_balanced_although_both_latents_look_alike():
    task = SwappedCartPole()
    imitator = fit_deconfounded(*simulate_data(task, 0, 40, 500))
    assert simulate(task, imitator, 20, 500, seed=1).lengths.mean() >= 450


@pytest.mark.exhaustive
def test_two_actions_with_the_same_effect_on_vector_states_are_reported():
    demonstrations, exploration = simulate_data(SwappedCartPole(), 0, 20, 100)
    rng = np.random.default_rng(0)
    # Action 2 is a copy of action 1.
    exploration = [
        Trajectory(episode.states, episode.actions * rng.integers(1, 3, len(episode.actions)))
        for episode in exploration
    ]
    with pytest.warns(UserWarning, match="policy cannot be identified"):
        fit_deconfounded(demonstrations, exploration)


def test_actions_without_effect_are_refused():
    with pytest.raises(CannotImitateError, match="cannot be told apart"):
        fit_deconfounded(*simulate_data(bandit(right=0.5, wrong=0.5)))


def test_a_latent_that_only_the_expert_acts_on_is_refused():
    dynamics = np.tile(np.eye(2), (2, 2, 1, 1))
    task = Family([0.5, 0.5], [[1, 0]] * 2, dynamics, np.eye(2)[:, None].repeat(2, 1) * 0.8 + 0.1)
    with pytest.raises(CannotImitateError, match="does not show in the dynamics"):
        fit_deconfounded(*simulate_data(task))


def test_transitions_absent_from_exploration_are_refused():
    exploration = [Trajectory([0, 1, 1, 0, 0], [1, 1, 0, 0])] * 20
    with pytest.raises(CannotImitateError, match="misses the expert's moves"):
        fit_deconfounded([Demonstration([0, 2, 3, 2, 3])] * 5, exploration)
