"""A clone with a tiny error on held-out demonstrations drives off the road."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bco_core.labkit import View, fixed, readout, seed_slider
from bco_core.labs.evaluation._road import TRIAL_COUNT, Course, make_crown_slider, plot_road
from bco_core.progress import drain
from bco_core.tasks import road

TITLE = "A clone that passes its test"
BUTTON = "Train"


@dataclass(frozen=True)
class Settings:
    crown: float = make_crown_slider()
    seed: int = seed_slider()


def run(settings: Settings) -> Iterator[View]:
    course = Course(settings.crown, np.random.default_rng(settings.seed))
    expert = course.evaluate_policy(road.compute_expert_steering)
    yield View("Training the clone.", [plot_road([("Expert", "expert", expert)])], progress=0.1)
    score = course.evaluate_policy(
        drain(course.iter_fit_clone(course.collect_labelled_drives(road.compute_expert_steering)))
    )
    yield View(
        f"On held-out demonstrations the clone's steering is off by {fixed(score.error, 1)} mm a "
        "step. Driving by itself, it stays on the road in "
        f"{score.on_road_count} of {TRIAL_COUNT} trials.",
        [plot_road([("Expert", "expert", expert), ("Clone", "naive", score)])],
        [
            readout("error", "Held-out steering error", score.error, "mm", digits=1),
            readout(
                "stayed", f"Drives on the road, of {TRIAL_COUNT}", score.on_road_count, digits=0
            ),
        ],
    )
