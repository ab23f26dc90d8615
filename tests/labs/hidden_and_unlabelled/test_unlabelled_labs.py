import pytest

from bco_core.labs import Lab


def compute_numeric_readouts(lab, **settings):
    return {name: float(text) for name, text in Lab(lab).compute_readouts(settings).items()}


def test_on_the_bandit_only_summing_the_action_out_beats_chance():
    readouts = compute_numeric_readouts("three-learners")
    assert [readouts["bco"], readouts["relabelled"]] == pytest.approx([20, 20], abs=2)
    assert readouts["summed"] == pytest.approx(readouts["exact"], abs=2)


@pytest.mark.exhaustive
def test_in_a_random_family_it_is_near_exact_and_the_others_are_not():
    readouts = compute_numeric_readouts("three-learners", task="family")
    assert readouts["summed"] > 0.95 * readouts["exact"] > readouts["relabelled"] > readouts["bco"]


def test_silent_dynamics_are_diagnosed():
    (finding,) = Lab("three-learners").compute_view({"task": "silent", "episodes": 64}).findings
    assert (finding.title, finding.level) == ("The actions cannot be told apart.", "problem")


def test_one_round_of_labels_falls_short_and_many_reach_the_expert():
    assert compute_numeric_readouts("soft-labels", rounds=1)["right"] == pytest.approx(
        0.55 * 3 / 7 + 0.45 / 13, abs=1e-3
    )
    assert compute_numeric_readouts("soft-labels", rounds=30)["right"] == pytest.approx(
        0.6, abs=0.005
    )


@pytest.mark.parametrize(
    ("preset", "alike"), [("Another wrong arm", True), ("Twin arms", True), ("Less skill", False)]
)
def test_policies_with_the_experts_win_rate_cannot_be_told_from_it(preset, alike):
    lab = Lab("same-states")
    assert ("cannot tell" in lab.compute_view(lab.presets[preset]).reading) == alike


def test_every_policy_on_the_drawn_line_wins_as_often_as_the_expert():
    ridge = Lab("same-states").compute_view({"rate": 0.5}).figures[0].marks[1].columns
    for first, second in zip(ridge["x"], ridge["y"], strict=True):
        wins = 0.75 * first + (1 - first) * (0.5 * second + 0.25 * (1 - second))
        assert wins == pytest.approx(0.6 * 0.75 + 0.1 * 0.5 + 0.3 * 0.25, abs=1e-5)
