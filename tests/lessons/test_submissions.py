"""Each exercise's check accepts correct submissions and rejects incorrect ones.

`submissions/LESSON.toml` has the tables `EXERCISE.correct` and `EXERCISE.incorrect`. An entry is
either a whole program, `code`, or the solution with `old` replaced by `new`. An incorrect entry may
give a substring of the expected `feedback`.
"""

import tomllib
from pathlib import Path

import pytest

from tests.lessons.grading import LESSONS, grade_submission, read_source

EXERCISES = sorted(
    path.parent.relative_to(LESSONS).as_posix() for path in LESSONS.glob("*/*/check.py")
)
SUBMISSIONS = {
    f"{path.stem}/{name}": tables
    for path in sorted(Path(__file__).with_name("submissions").glob("*.toml"))
    for name, tables in tomllib.loads(path.read_text(encoding="utf-8")).items()
}


def list_submissions(category):
    return [
        pytest.param(exercise, submission, id=f"{exercise}/{name}")
        for exercise, tables in SUBMISSIONS.items()
        for name, submission in tables.get(category, {}).items()
    ]


def build_code(exercise, submission):
    if "code" in submission:
        return submission["code"]
    solution = read_source(exercise, "solution")
    assert submission["old"] in solution
    return solution.replace(submission["old"], submission["new"])


@pytest.mark.parametrize("exercise", EXERCISES)
def test_every_exercise_has_a_rewritten_solution_and_three_incorrect_submissions(exercise):
    assert exercise in SUBMISSIONS, f"add {exercise} to tests/lessons/submissions/"
    tables = SUBMISSIONS[exercise]
    assert any("code" in submission for submission in tables["correct"].values())
    assert len({build_code(exercise, entry) for entry in tables["incorrect"].values()}) >= 3


@pytest.mark.parametrize("exercise", EXERCISES)
def test_the_solution_passes_and_the_starter_fails(exercise):
    assert grade_submission(exercise, read_source(exercise, "solution")) == "pass"
    assert grade_submission(exercise, read_source(exercise, "starter")) != "pass"


@pytest.mark.parametrize(("exercise", "submission"), list_submissions("correct"))
def test_a_correct_submission_passes(exercise, submission):
    assert grade_submission(exercise, build_code(exercise, submission)) == "pass"


# Incorrect submissions may divide by zero.
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("exercise", "submission"), list_submissions("incorrect"))
def test_an_incorrect_submission_fails_with_feedback(exercise, submission):
    feedback = grade_submission(exercise, build_code(exercise, submission))
    assert feedback != "pass"
    assert submission.get("feedback", "") in feedback
