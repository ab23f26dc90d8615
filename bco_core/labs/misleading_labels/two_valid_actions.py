"""A crank reaches each position at two angles, and their mean reaches neither."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bco_core.arrays import Floats
from bco_core.episodes import Transitions, Window
from bco_core.labkit import Axis, Figure, View, boxes, fixed, points, readout, rule, slider
from bco_core.models.model_selection import Split

TITLE = "Two valid actions"
ROW_COUNT = 2000
NEIGHBOUR_COUNT = 60
BIN_EDGES = np.linspace(-2.5, 2.5, 26)


@dataclass(frozen=True)
class Settings:
    target: float = slider("Expert's next position", 0.0, -0.6, 0.9, step=0.05, unit="m")
    upward: int = slider("Learner's upward turns", 50, 50, 100, step=5, unit="%")


def step_crank(angle: Floats) -> Floats:
    """x′ = cos u: a crank of 1 m, turned up or down to the angle u."""
    return np.cos(angle)


@cache
def _sample_random_numbers() -> tuple[Floats, Floats, Floats]:
    rng = np.random.default_rng(0)
    return (
        rng.uniform(0, 2.4, ROW_COUNT),
        rng.uniform(0, 100, ROW_COUNT),
        rng.normal(0, 0.01, ROW_COUNT),
    )


def run(settings: Settings) -> View:
    magnitudes, sides, errors = _sample_random_numbers()
    angles = np.where(sides < settings.upward, magnitudes, -magnitudes)
    reached = step_crank(angles) + errors
    # The commands that took the learner nearest to the target are a sample of p(u | x′).
    neighbour_angles = angles[np.argsort(np.abs(reached - settings.target))[:NEIGHBOUR_COUNT]]
    counts, _ = np.histogram(neighbour_angles, BIN_EDGES)
    mean, mode = (
        neighbour_angles.mean(),
        neighbour_angles[np.digitize(neighbour_angles, BIN_EDGES) == counts.argmax() + 1].mean(),
    )
    mean_position, mode_position = step_crank(np.array([mean, mode]))
    split = Split.from_transitions(
        Transitions(np.roll(reached, 1)[:, None], angles, reached[:, None])
    )
    state_only_error, inverse_error = (
        split.compute_errors(split.fit_linear_predictor(Window(0, stop)))[0] for stop in (0, 1)
    )
    angle_axis = Axis("Command u", "rad", (BIN_EDGES[0], BIN_EDGES[-1]))
    figures = [
        Figure(
            "Where each label goes",
            "The learner's transitions form an arch. The expert's position cuts it twice, and the "
            "mean of the two commands lies between them, where the arch is higher.",
            angle_axis,
            Axis("Next position x′", "m", (-0.9, 1.15)),
            [
                points("Logged", "neutral", angles[:200], reached[:200], size=1.5),
                rule("Expert", "expert", y=settings.target),
                points("Mean", "naive", mean, mean_position, size=6),
                points("Likeliest", "learner", mode, mode_position, size=6),
            ],
        ),
        Figure(
            "Commands that reach the expert's position",
            "A histogram of the commands, with a peak for each way of turning and none between.",
            angle_axis,
            Axis("Share", "%", (0, 100)),
            [
                boxes(
                    "", "neutral", BIN_EDGES[:-1], 0, BIN_EDGES[1:], 100 * counts / NEIGHBOUR_COUNT
                ),
                rule("Mean", "naive", x=mean),
                rule("Likeliest", "learner", x=mode),
            ],
        ),
    ]
    reading = (
        f"The expert reached {fixed(settings.target, 2)} m. The mean command reaches "
        f"{fixed(mean_position, 2)} m, and the likeliest {fixed(mode_position, 2)} m."
    )
    miss_group, check_group = "Misses the position by", "The check: held-out error"
    readouts = [
        readout("mean_miss", "Mean", abs(mean_position - settings.target), "m", group=miss_group),
        readout(
            "mode_miss", "Likeliest", abs(mode_position - settings.target), "m", group=miss_group
        ),
        readout("state_alone", "State alone", state_only_error, "rad", group=check_group),
        readout("inverse", "With the change", inverse_error, "rad", group=check_group),
    ]
    return View(reading, figures, readouts)
