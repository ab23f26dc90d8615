"""A reader's malformed figure is a Python error that names the fault."""

import re

import numpy as np
import pytest

from bco_core.labkit import Axis, Figure, Frames, band, bars, line, rule, text

LINE = line("Clone", "learner", [0, 1], [0, 1])
VALID_FIGURE = Figure("Title", "What it shows.", Axis("x"), Axis("y"), [LINE])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"marks": LINE}, "figure.marks has to be a list of marks, not a single mark"),
        ({"marks": (mark for mark in [LINE])}, "figure.marks has to be a list"),
        ({"marks": [[LINE]]}, "figure.marks[0] has to be a mark"),
        ({"marks": [LINE._replace(role="teacher")]}, "role has to be one of expert, learner"),
        ({"marks": [LINE._replace(kind="pie")]}, "kind has to be one of line"),
        ({"marks": [line("", "ink", 0, 0, colour="red")]}, "style has to be made of trail, size"),
        ({"marks": [line("", "ink", 0, 0, symbol="star")]}, "symbol has to be one of circle"),
        ({"marks": [line("", "ink", 0, 0, size="big")]}, "size has to be a finite number"),
        ({"marks": [bars("", "ink", ["a", "b"], [1, 2])]}, "give the Axis ticks"),
        ({"marks": [line("", "ink", 0, 1j)]}, "the y of figure.marks[0] has to hold numbers"),
        ({"marks": [band("", "ink", 0, 0, None)]}, "has no y2"),
        ({"marks": [rule("", "ink")]}, "has no x or y"),
        ({"x": "Step"}, "figure.x has to be Axis(…), not 'Step'"),
        ({"x": Axis("x", (0, 1))}, "figure.x.unit has to be text"),
        ({"x": Axis(range=(0, 1, 2))}, "range has to be a pair of numbers"),
        ({"x": Axis(range=(0, np.nan))}, "range[1] has to be a finite number"),
        ({"x": Axis(range=(1, 1))}, "two different ends"),
        ({"y": Axis(range=(0, 1), log=True)}, "above 0 on a log axis"),
        ({"y": Axis(ticks=["a", "b"])}, "ticks has to be a dict"),
        ({"y": Axis(ticks={"a": 0})}, "a key of figure.y.ticks has to be a finite number"),
        ({"title": None}, "figure.title has to be text"),
        ({"height": -1}, "height has to be above 0"),
        ({"frames": 10}, "has to be Frames(…)"),
        ({"frames": Frames("Step", -1)}, "first ≤ last"),
    ],
)
def test_a_malformed_figure_is_refused_with_its_fault(changes, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        VALID_FIGURE._replace(**changes).show()


def test_any_kind_of_list_or_number_will_do(capsys):
    VALID_FIGURE._replace(
        x=Axis("x", range=np.array([0, 2]), ticks={np.int64(0): "none"}),
        y=Axis("y", range=[np.float32(2), 1], log=np.True_),
        marks=(
            line(3, "ink", range(3), [1, None, np.inf], group="a", dash=None),
            rule(None, "ink", y=1),
            text(["a", "b"], "ink", [0, 1], 1),
        ),
        height=180.0,
    ).show()
    assert capsys.readouterr().out == "[Title] What it shows.\n"
