"""Runs an exercise's check on some code, as the page does."""

import runpy

from bco_core.labkit.exercises import MismatchError
from tests.hosting import ROOT

LESSONS = ROOT / "docs" / "lessons"


def read_source(directory, name):
    return (LESSONS / directory / f"{name}.py").read_text(encoding="utf-8")


def run_module(directory, name):
    """Return the globals of `name`.py in `directory`, which is relative to LESSONS."""
    return runpy.run_path(LESSONS / directory / f"{name}.py")


def grade_submission(exercise, code):
    """Return "pass", or the feedback. `exercise` is a path such as "evaluation/episode_split"."""
    namespace = {}
    exec(code, namespace)
    try:
        run_module(exercise, "check")["check"](namespace, run_module(exercise, "solution"))
    except MismatchError as mismatch:
        return str(mismatch)
    return "pass"
