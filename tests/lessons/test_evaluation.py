import numpy as np
import pytest
from scipy.spatial import KDTree

from bco_core.labs import Lab
from bco_core.models.neighbours import find_nearest
from bco_core.policy.dagger import iter_run_dagger
from bco_core.progress import Progress, drain
from bco_core.tasks import leakage, road
from tests.lessons.grading import run_module


def get_readouts(lab, **overrides):
    return {name: float(text) for name, text in Lab(lab).compute_readouts(overrides).items()}


@pytest.mark.parametrize("seed", [0, 31, 62])
def test_a_low_error_leaves_a_crowned_road_and_not_a_flat_one(seed):
    crowned = get_readouts("compounding-errors", seed=seed)
    flat = get_readouts("compounding-errors", seed=seed, crown=0)
    assert max(crowned["error"], flat["error"]) < 5
    assert crowned["stayed"] <= 10
    assert flat["stayed"] == 20


@pytest.mark.parametrize("seed", [0, 31, 62])
def test_dagger_drives_better_with_a_worse_held_out_error(seed):
    result = get_readouts("dagger-repair", seed=seed)
    assert result["dagger_stayed"] == 20
    assert result["cloning_stayed"] <= 12
    assert result["dagger_error"] > result["cloning_error"]


def test_dagger_queries_with_the_latest_policy_and_fits_to_every_round():
    def fit_policy(episodes, _):
        yield Progress()
        return "".join(episodes)

    assert (
        drain(iter_run_dagger(lambda policy, _: [f"({policy or ''})"], fit_policy, 3))
        == "()(())(()(()))"
    )


def test_the_expert_stays_within_millimetres_of_the_middle():
    offsets = road.compute_lateral_offset(
        road.simulate_drives(road.compute_expert_steering, 0.1, 200, np.random.default_rng(0))
    )
    # x′ = 0.6x + a bump, whose stationary standard deviation is the bump's over √(1 − 0.6²).
    assert offsets[:, 20:].std() == pytest.approx(road.LATERAL_NOISE_STD / 0.8, rel=0.05)


def test_a_row_split_underestimates_the_table_error_and_an_episode_split_does_not():
    runs = [get_readouts("row-leakage", seed=seed) for seed in range(30)]
    assert all(run["table_rows"] < min(run["linear_rows"], run["table_new"] / 2) for run in runs)
    ratios = np.array([run["table_episodes"] / run["table_new"] for run in runs])
    assert ratios.min() < 1 < ratios.max()
    assert ratios.mean() == pytest.approx(1, abs=0.1)
    uncorrelated = get_readouts("row-leakage", likeness=0)
    assert uncorrelated["table_rows"] == pytest.approx(uncorrelated["table_new"], rel=0.2)


def test_a_split_by_episode_keeps_each_episode_on_one_side():
    rng = np.random.default_rng(0)
    log = leakage.simulate_log(12, 0.9, rng)
    held_out_mask = leakage.sample_held_out_episodes(log, rng)
    assert len(set(log.episode_indices[held_out_mask])) == 3
    assert set(log.episode_indices[held_out_mask]).isdisjoint(log.episode_indices[~held_out_mask])


def test_nearest_agrees_with_a_k_d_tree():
    points, references = np.random.default_rng(0).normal(size=(2, 200, 4))
    np.testing.assert_allclose(
        find_nearest(points, references)[::-1], KDTree(references).query(points)
    )


def test_the_typed_answers():
    answers = run_module("evaluation", "drift")["ANSWERS"]
    assert [answer.value for answer in answers] == pytest.approx([100, 4])


@pytest.mark.parametrize(
    ("resources", "expected_methods"),
    [
        ({"interaction": False}, ["Latent"]),
        ({"interaction": False, "actions": True}, ["Behavioural", "Latent", "Deconfounded"]),
        (
            {"queries": True},
            ["DAgger", "Cloning", "Adversarial", "Inverse", "Latent", "Deconfounded"],
        ),
    ],
)
def test_the_map_offers_only_methods_whose_requirements_are_met(resources, expected_methods):
    findings = [f for f in Lab("which-method").compute_view(resources).findings if f.tag == "Fits"]
    assert [
        finding.title.split()[0].split("-")[0].strip(".") for finding in findings
    ] == expected_methods
