import numpy as np

from bco_core.labkit.exercises import compare
from bco_core.video.catch import BALL_SPREAD, SIZE
from bco_core.video.frames import spots


def render_ball(row, column):
    return spots(np.array([row, column]), SIZE, BALL_SPREAD)


def check(reader, solution):
    # A Gaussian spot has the same centroid in every row. This one does not.
    before, after = [[0, 1, 0, 0], [0, 0, 0, 0]], [[0, 0, 0.5, 0.25], [0, 0, 0.25, 0]]
    cases = [
        ("a spot that goes two columns right", (render_ball(5, 4), render_ball(5, 6))),
        (
            "a spot that goes one row down and 0.4 columns left",
            (render_ball(3, 6), render_ball(4, 5.6)),
        ),
        (
            "a spot that goes one column right and fades by half",
            (render_ball(5, 5), render_ball(5, 6) / 2),
        ),
        (f"the frames {before} and {after}", (np.array(before, float), np.array(after))),
    ]
    compare(reader, "velocity", solution["velocity"], cases, tolerance=0.01)
