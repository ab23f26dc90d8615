"""DAgger against more demonstrations, label for label."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bco_core.episodes import Trajectory
from bco_core.labkit import Axis, Figure, Role, View, line, points, readout, seed_slider, slider
from bco_core.labs.evaluation._road import (
    DRIVES_PER_ROUND,
    TRIAL_COUNT,
    Course,
    Score,
    make_crown_slider,
    plot_road,
)
from bco_core.policy import Policy
from bco_core.policy.dagger import ROUND_FINISHED_STAGE, iter_run_dagger
from bco_core.tasks import road

TITLE = "More demonstrations, or DAgger"
BUTTON = "Train"
LEARNERS: dict[str, tuple[str, Role]] = {
    "cloning": ("More demonstrations", "naive"),
    "dagger": ("DAgger", "other"),
}


@dataclass(frozen=True)
class Settings:
    rounds: int = slider("Rounds", 3, 1, 6, step=1)
    crown: float = make_crown_slider()
    seed: int = seed_slider()


def run(settings: Settings) -> Iterator[View]:
    course = Course(settings.crown, np.random.default_rng(settings.seed))
    demonstrations = course.collect_labelled_drives(road.compute_expert_steering)
    rounds = settings.rounds + 1

    def iter_policies(name: str) -> Iterator[Policy]:
        def query_expert(policy: Policy | None, _: int) -> list[Trajectory]:
            if not policy:
                return demonstrations
            # The one difference: who drives while the new labels are gathered.
            driver = policy if name == "dagger" else road.compute_expert_steering
            return course.collect_labelled_drives(driver)

        steps = iter_run_dagger(query_expert, course.iter_fit_clone, rounds)
        return (step.latest for step in steps if step.stage == ROUND_FINISHED_STAGE)

    learners = {name: iter_policies(name) for name in LEARNERS}
    scores: dict[str, list[Score]] = {name: [] for name in LEARNERS}
    yield _build_view(settings, scores)
    for _ in range(rounds):
        for name, learner in learners.items():
            scores[name].append(course.evaluate_policy(next(learner)))
            yield _build_view(settings, scores)


def _build_view(settings: Settings, scores: dict[str, list[Score]]) -> View:
    progress = sum(map(len, scores.values())) / (len(scores) * (settings.rounds + 1))
    latest = {name: history[-1] for name, history in scores.items() if history}
    curves = Figure(
        "Drives that stay on the road",
        "How many trial drives stay on the road after each round. Round 0 is plain cloning.",
        Axis("Round", range=(-0.2, settings.rounds + 0.2), ticks={n: str(n) for n in range(7)}),
        Axis(f"Drives, of {TRIAL_COUNT}", range=(-1, TRIAL_COUNT + 1)),
        [
            mark(*LEARNERS[name], range(len(history)), [score.on_road_count for score in history])
            for name, history in scores.items()
            for mark in (line, points)
        ],
        height=230,
    )
    reading = "Training both."
    if progress == 1:
        labels = DRIVES_PER_ROUND * (road.STATES_PER_EPISODE - 1) * (settings.rounds + 1)
        reading = (
            f"With {labels:,} labels each, more demonstrations keep "
            f"{latest['cloning'].on_road_count} of "
            f"{TRIAL_COUNT} drives on the road, and DAgger {latest['dagger'].on_road_count}."
        )
    readouts = [
        readout(f"{name}_{field}", label, value, unit, digits=digits, group=LEARNERS[name][0])
        for name, score in latest.items()
        for field, label, value, unit, digits in (
            ("error", "Held-out steering error", score.error, "mm", 1),
            ("stayed", f"Drives on the road, of {TRIAL_COUNT}", score.on_road_count, "", 0),
        )
    ]
    drives = plot_road([(*LEARNERS[name], score) for name, score in latest.items()])
    return View(reading, [drives, curves], readouts, progress=progress)
