import numpy as np
import pytest

from bco_core.confounding import icy_road, simulate
from tests.lessons.grading import read_source, run_module

LESSON = "hidden-and-unlabelled"


def test_the_script_imitates_the_bandit_without_the_library():
    assert "bco_core" not in read_source(LESSON, "script")
    script = run_module(LESSON, "script")
    assert script["score"] == pytest.approx(54.1, abs=2)
    assert script["policy"].diagonal() == pytest.approx(0.6, abs=0.07)


def test_the_library_example_balances_the_pole(capsys):
    run_module(LESSON, "library")
    latents_line, score_line, check_line = capsys.readouterr().out.splitlines()
    assert (latents_line, check_line) == ("latents kept: 2", "ok: θ shows in the dynamics")
    assert float(score_line.split()[-1]) > 180


def test_the_typed_answers_are_those_of_the_worked_solution():
    answers = run_module(LESSON, "win_rate")["ANSWERS"]
    assert [answer.value for answer in answers] == pytest.approx([0.8, 12 / 13, 4 / 7])
    assert all(abs(mistake - a.value) > 2 * a.tolerance for a in answers for mistake in a.mistakes)


def test_the_solutions_match_frequencies_in_the_experts_own_episodes():
    road = icy_road(skill=0.5)
    runs = simulate(road, "expert", 40_000, horizon=2)
    episode_mask = (runs.states == [0, 1, 1]).all(axis=1)
    weights = run_module(LESSON, "episode_belief/solution")["weigh"](
        road.prior, road.dynamics, road.expert, [0, 1, 1]
    )
    assert weights[1] == pytest.approx(runs.latents[episode_mask].mean(), abs=0.02)
    labels = run_module(LESSON, "inverse_model/solution")["soft_labels"](
        road.dynamics, road.expert, 1, 1
    )
    icy_actions = runs.actions[episode_mask & (runs.latents == 1), 1]
    assert labels[1] == pytest.approx(np.bincount(icy_actions) / len(icy_actions), abs=0.03)


@pytest.mark.parametrize(("name", "expected_probability"), [("solution", 0.6), ("starter", 0.27)])
def test_the_silent_bug_stops_at_the_first_round(name, expected_probability):
    namespace = run_module(LESSON, f"silent_bug/{name}")
    policy = namespace["fit_policy"](namespace["arms"], np.array([450, 550]), 100)
    assert policy[0] == pytest.approx(expected_probability, abs=0.001)
