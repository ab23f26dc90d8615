import pytest

from tests.lessons.grading import run_module

LESSON = "misleading-labels"


@pytest.mark.parametrize(
    ("module_name", "expected"),
    [("shrunk_label", [0.64, -0.28]), ("lagging_joint", [0.85, 0.4125])],
)
def test_the_typed_answers_are_those_of_the_worked_solutions(module_name, expected):
    answers = run_module(LESSON, module_name)["ANSWERS"]
    assert [answer.value for answer in answers] == pytest.approx(expected)


def test_the_solution_pairs_each_command_with_the_change_that_it_caused():
    pair = run_module(LESSON, "pairing/solution")["pair"]
    assert pair([0, 0, 0, 5, 12], [5, 7, 1, 1, 1], 2).tolist() == [[0, 5, 5], [5, 7, 7]]
