from functools import cache

import numpy as np
import pytest

from bco_core.labs import Lab
from bco_core.labs.hidden_confounders.causal_graphs import NODES


@cache
def compute_view(lab, **settings):
    return Lab(lab).compute_view(settings)


def compute_numeric_readouts(lab, **settings):
    return {
        readout.name: float(readout.text)
        for readout in compute_view(lab, **settings).readouts
        if readout.text != "—"
    }


def test_the_naive_driver_skids_most_and_a_steadier_expert_does_not_help_it():
    default, steady = (
        compute_numeric_readouts("icy-road"),
        compute_numeric_readouts("icy-road", skill=0.99),
    )
    assert default["expert_skids"] < default["deconfounded_skids"] < default["naive_skids"]
    assert steady["expert_skids"] < default["expert_skids"]
    assert steady["naive_skids"] >= default["naive_skids"]


def test_the_latent_points_at_the_experts_actions_only():
    def get_arrow_heads(figure):
        arrows = [mark.columns for mark in figure.marks if mark.kind == "arrows"]
        ends = [end for item in arrows for end in zip(item["x2"], item["y2"], strict=True)]
        return {min(NODES, key=lambda n: np.hypot(*np.subtract(NODES[n], end))) for end in ends}

    expert, imitator = map(get_arrow_heads, compute_view("causal-graphs", evidence=True).figures)
    assert imitator == {"s₀", "s₁", "s₂"}
    assert expert == imitator | {"a₀", "a₁"}


def test_a_win_then_a_loss_gives_the_known_distributions():
    readouts = compute_numeric_readouts("play-bandit", game=2, pulls="12")
    assert [readouts[f"naive_{arm}"] for arm in (1, 2, 3)] == [0.491, 0.143, 0.122]
    assert [readouts[f"deconfounded_{arm}"] for arm in (1, 2, 3)] == [0.337, 0.126, 0.179]


def test_three_pulls_of_arm_one_part_the_beliefs():
    lab, settings = Lab("play-bandit"), {}
    for _ in range(3):
        settings |= lab.compute_view(settings).actions[0].changes
    assert lab.compute_view(settings).reading == (
        "Arm 1 lost. The naive belief in it went from 50% to 67%, "
        "and the deconfounded belief from 3% to 1%."
    )


def test_the_bandits_buttons_never_leave_its_range():
    lab = Lab("play-bandit")
    for settings in ({}, {"pulls": "5" * 40, "game": 99}):
        for action in lab.compute_view(settings).actions:
            assert lab.compute_view({**settings, **action.changes}).figures


def test_the_right_arm_stays_hidden_until_asked_for():
    def get_labels(view):
        return {mark.label for figure in view.figures for mark in figure.marks}

    assert "Right arm" not in get_labels(compute_view("play-bandit"))
    assert "Right arm" in get_labels(compute_view("play-bandit", reveal=True))


def test_the_race_gives_the_published_scores():
    readouts = compute_numeric_readouts("bandit-race")
    assert readouts["expert_score"] == 60
    assert readouts["deconfounded_score"] == pytest.approx(54.1, abs=0.3)
    assert readouts["naive_score"] == pytest.approx(32.4, abs=1.5)
    assert readouts["naive_lost"] == pytest.approx(54, abs=3)


def test_neither_a_better_expert_nor_a_longer_horizon_helps_the_naive_imitator():
    default = compute_numeric_readouts("bandit-race")
    assert (
        compute_numeric_readouts("bandit-race", skill=0.95)["naive_score"]
        < default["naive_score"] - 5
    )
    assert (
        compute_numeric_readouts("bandit-race", horizon=200)["naive_lost"]
        >= default["naive_lost"] - 1
    )


def test_with_silent_dynamics_the_race_says_that_nothing_can_work():
    assert compute_view("bandit-race", gap=0).findings[0].title == "No imitator can recover θ here."
    assert compute_numeric_readouts("bandit-race", gap=0)["deconfounded_score"] == pytest.approx(
        20, abs=1
    )
    assert not compute_view("bandit-race").findings


@pytest.mark.parametrize(
    ("settings", "title", "level"),
    [
        ({}, "θ shows in the dynamics.", "good"),
        ({"task": "silent"}, "θ does not show in the dynamics.", "problem"),
        pytest.param(
            {"task": "silent", "data": "queries"},
            "θ does not show in the dynamics.",
            "problem",
            marks=pytest.mark.exhaustive,
        ),
        ({"task": "flawless", "data": "alone"}, "Some actions are never tried.", "problem"),
        ({"task": "flawless", "data": "sighted"}, "The exploration depends on θ.", "problem"),
        ({"latents": 2}, "Too few latents.", "warning"),
    ],
)
def test_the_training_lab_shows_the_fits_own_diagnosis(settings, title, level):
    (finding,) = compute_view("train-imitators", **settings).findings
    assert (finding.title, finding.level) == (title, level)
    assert (compute_numeric_readouts("train-imitators", **settings)["score"] < 27) == (
        level == "problem"
    )


@pytest.mark.exhaustive
def test_the_cart_pole_keeps_no_more_latents_than_the_reader_allows():
    assert (
        compute_numeric_readouts("train-imitators", task="cart-pole", latents=1, episodes=64)[
            "latents"
        ]
        == 1
    )


def test_held_out_loss_picks_the_worse_actor_and_more_so_with_skill():
    def compute_gaps(**settings):
        readouts = compute_numeric_readouts("held-out-trap", **settings)
        return np.array(
            [readouts[f"deconfounded_{x}"] - readouts[f"naive_{x}"] for x in ("loss", "score")]
        )

    assert (compute_gaps(skill=0.9) > compute_gaps()).all()
    assert (compute_gaps() > 0).all()
    assert "the two agree" in compute_view("held-out-trap", skill=0.2).reading


@pytest.mark.parametrize("settings", [{}, {"data": "alone"}, {"data": "queries"}, {"latents": 10}])
def test_each_data_setting_reaches_the_exact_policy_and_naive_cloning_does_not(settings):
    readouts = compute_numeric_readouts("train-imitators", **settings)
    assert readouts["score"] == pytest.approx(readouts["exact_score"], abs=1)
    assert readouts["naive_score"] < 40
    assert readouts["latents"] == 5


def test_a_flawless_experts_demonstrations_fail_until_exploration_is_added():
    assert compute_numeric_readouts("train-imitators", task="flawless", data="alone")["score"] < 25
    assert compute_numeric_readouts("train-imitators", task="flawless")["score"] > 85


def test_training_reports_rising_progress_with_growing_curves():
    views = list(Lab("train-imitators").iter_views({"task": "road"}))
    progress = [view.progress for view in views]
    assert progress == sorted(progress)
    assert progress.count(1) == 1
    points = [sum(len(mark.columns["y"]) for mark in view.figures[0].marks) for view in views]
    assert len(set(points)) > 8


def test_in_the_wind_each_learner_reaches_its_exact_policy():
    views = list(Lab("windy-cart").iter_views({}))
    progress = [view.progress for view in views]
    assert progress == sorted(progress)
    readouts = {readout.name: float(readout.text) for readout in views[-1].readouts}
    assert readouts["learnt_deconfounded"] == pytest.approx(readouts["exact_deconfounded"], rel=0.1)
    assert readouts["learnt_naive"] == pytest.approx(readouts["exact_naive"], rel=0.2)
    assert readouts["learnt_naive"] > 3 * readouts["learnt_deconfounded"]
