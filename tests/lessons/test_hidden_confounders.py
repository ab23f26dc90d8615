import re

import pytest

from bco_core.confounding import Trajectory, bandit, conditional, interventional, simulate
from tests.lessons.grading import read_source, run_module

LESSON = "hidden-confounders"
FILTER_EXERCISE = f"{LESSON}/deluded_filter"


def test_the_script_reproduces_the_cores_curves_without_it(capsys):
    assert re.findall(r"^(?:from|import) (\w+)", read_source(LESSON, "script"), re.M) == [
        "random",
        "statistics",
    ]
    run_module(LESSON, "script")
    *rows, scores = (line.split()[1:] for line in capsys.readouterr().out.splitlines()[1:])
    for column, policy in enumerate((conditional, interventional)):
        curve = simulate(bandit(), policy(bandit()), 10_000).agreement.mean(axis=0)
        printed_curve = [float(row[column]) for row in rows]
        assert printed_curve == pytest.approx(curve[[0, 10, 20, 50, 99]], abs=0.015)
        total, _, margin = scores[3 * column : 3 * column + 3]
        assert float(total) == pytest.approx(curve.sum(), abs=1.5 * float(margin))


def test_the_library_example_brakes_after_a_skid_and_not_otherwise():
    example = run_module(LESSON, "library")
    imitator, skid_history = example["imitator"], example["history"]
    no_skid_history = Trajectory(skid_history.states[:3], skid_history.actions[:2])
    assert imitator.action_probabilities(skid_history).argmax() == 0
    assert imitator.action_probabilities(no_skid_history).argmax() == 2


def test_the_typed_answers_are_those_of_the_worked_solution():
    answers = run_module(LESSON, "one_loss")["ANSWERS"]
    assert [answer.value for answer in answers] == pytest.approx([1 / 13, 1 / 3, 4 / 15])
    assert all(abs(mistake - a.value) > 2 * a.tolerance for a in answers for mistake in a.mistakes)


def test_the_solution_is_the_cores_interventional_policy_and_the_starter_its_conditional():
    task, history = bandit(), ([0, 1, 0], [0, 1])
    for name, policy in (("solution", interventional), ("starter", conditional)):
        function = run_module(FILTER_EXERCISE, name)["next_action"]
        expected = policy(task).action_probabilities(Trajectory(*history))
        assert function(task.prior, task.dynamics, task.expert, *history) == pytest.approx(expected)
