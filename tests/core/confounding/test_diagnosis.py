import io

import numpy as np
import pytest

from bco_core import fit_deconfounded, load
from bco_core.confounding import (
    CannotImitateError,
    Family,
    bandit,
    conditional,
    icy_road,
    sample_family,
    simulate,
)
from bco_core.confounding.cartpole import SwappedCartPole

BANDIT = bandit()
DETERMINISTIC_EXPERT_BANDIT = bandit(skill=1)
UNINFORMATIVE_BANDIT = bandit(right=0.5, wrong=0.5)
pytestmark = pytest.mark.filterwarnings("error")


def simulate_trajectories(task, actor, seed=0, episode_count=200):
    return simulate(task, actor, episode_count, seed=seed).trajectories()


@pytest.mark.parametrize(
    ("task", "explorer", "joint", "cause"),
    [
        (DETERMINISTIC_EXPERT_BANDIT, None, True, "never tried"),
        (DETERMINISTIC_EXPERT_BANDIT, "expert", True, "exploration depends on θ"),
        (DETERMINISTIC_EXPERT_BANDIT, "expert", False, "exploration depends on θ"),
        (UNINFORMATIVE_BANDIT, None, True, "does not show in the dynamics"),
        (UNINFORMATIVE_BANDIT, "random", True, "does not show in the dynamics"),
        (UNINFORMATIVE_BANDIT, "random", False, "does not show in the dynamics"),
    ],
)
def test_a_fit_that_would_score_at_chance_raises_with_its_cause(task, explorer, joint, cause):
    exploration = explorer and simulate_trajectories(task, explorer, 1)
    with pytest.raises(CannotImitateError, match=f"{cause}.*strict=False") as raised:
        fit_deconfounded(simulate_trajectories(task, "expert"), exploration, joint=joint)
    assert simulate(task, raised.value.imitator, 300).score < 35


def test_a_non_strict_fit_keeps_its_checks_through_saving():
    imitator = fit_deconfounded(simulate_trajectories(UNINFORMATIVE_BANDIT, "expert"), strict=False)
    assert [check.status for check in imitator.checks] == ["problem"]
    assert load(io.BytesIO(imitator.to_bytes())).checks == imitator.checks


def test_confounded_exploration_warns_even_when_the_fit_is_usable():
    with pytest.warns(UserWarning, match="exploration depends on θ"):
        fit_deconfounded(
            simulate_trajectories(BANDIT, "expert"), simulate_trajectories(BANDIT, "expert", 1)
        )


def test_adaptive_exploration_independent_of_the_latent_passes():
    exploration = simulate_trajectories(BANDIT, conditional(BANDIT), 1)
    (check,) = fit_deconfounded(simulate_trajectories(BANDIT, "expert"), exploration).checks
    assert check.status == "ok"


def test_uninformative_dynamics_pass_if_the_expert_ignores_the_latent():
    road = icy_road()
    task = Family(road.prior, road.start, road.dynamics[[0, 0]], road.expert[[0, 0]])
    (check,) = fit_deconfounded(
        simulate_trajectories(task, "expert"), simulate_trajectories(task, "random", 1)
    ).checks
    assert check.name == "θ hardly matters to the expert"


def test_small_valid_data_sets_pass_every_check():
    for seed in range(12):
        task = sample_family(np.random.default_rng(seed)) if seed % 2 else BANDIT
        data = (
            simulate_trajectories(task, actor, seed + offset, 40)
            for offset, actor in enumerate(("expert", "random"))
        )
        assert {check.status for check in fit_deconfounded(*data).checks} == {"ok"}


def test_untried_actions_are_named_by_ordinals_that_agree_with_the_lessons_arms():
    (check,) = fit_deconfounded(
        simulate_trajectories(DETERMINISTIC_EXPERT_BANDIT, "expert"), strict=False
    ).checks
    assert "(of the actions, the 1st, 2nd, 3rd, 4th, 5th)" in check.text


@pytest.mark.parametrize("explorer", ["random", None])
def test_two_demonstrations_with_one_latent_are_too_little_data(explorer):
    task = SwappedCartPole()
    rollouts = simulate(task, "expert", 2, seed=0)
    assert rollouts.latents[0] == rollouts.latents[1]
    exploration = explorer and simulate_trajectories(task, explorer, 1, episode_count=16)
    with pytest.warns(UserWarning, match="Too little data.*no demonstration has"):
        fit_deconfounded(rollouts.trajectories(), exploration)


def test_many_demonstrations_that_miss_a_latent_are_too_little_data():
    demonstrations = simulate_trajectories(icy_road(ice=0), "expert", episode_count=50)
    exploration = simulate_trajectories(icy_road(), "random", 1)
    with pytest.warns(UserWarning, match=r"Too little data.*estimated chance is [34]\d%"):
        fit_deconfounded(demonstrations, exploration)


def test_short_episodes_never_show_that_a_decisive_latent_hardly_matters():
    names = set()
    for seed in range(8):
        rng = np.random.default_rng(seed)
        data = (simulate(icy_road(), actor, 16, 4, rng) for actor in ("expert", "random"))
        imitator = fit_deconfounded(*(run.trajectories() for run in data), strict=False)
        names.add(imitator.checks[0].name)
    assert "Too little data" in names
    assert "θ hardly matters to the expert" not in names
