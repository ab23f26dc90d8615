"""The imitator that predicts held-out demonstrations better is the one that acts worse."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats
from bco_core.confounding import bandit, conditional, interventional, simulate
from bco_core.labkit import Axis, Figure, View, fixed, readout, rule, slider
from bco_core.labs.hidden_confounders._shared import RIGHT_ARM_AXIS, draw_mean_curve

TITLE = "Predicting against acting"
BATCH_COUNT, BATCH_SIZE, STEP_COUNT = 4, 400, 40


@dataclass(frozen=True)
class Settings:
    skill: float = slider("Expert's skill", 0.6, 0.2, 0.95, step=0.05)


def _plot_curves(
    title: str, description: str, curves: Mapping[str, Floats], skill: float
) -> Figure:
    marks = [mark for name, rows in curves.items() for mark in draw_mean_curve(name, rows)]
    marks.append(rule("Expert", "expert", y=skill))
    return Figure(
        title, description, Axis("Step", range=(0, STEP_COUNT)), RIGHT_ARM_AXIS, marks, height=220
    )


def run(settings: Settings) -> Iterator[View]:
    task = bandit(skill=settings.skill)
    policies = {"Naive": conditional(task), "Deconfounded": interventional(task)}
    watching, acting, step_losses = (
        {name: np.zeros((0, STEP_COUNT)) for name in policies} for _ in range(3)
    )
    for batch in range(BATCH_COUNT):
        for name, policy in policies.items():
            demonstrations = simulate(task, "expert", BATCH_SIZE, STEP_COUNT, batch, watcher=policy)
            probabilities = np.take_along_axis(
                demonstrations.predicted, demonstrations.actions[..., None], axis=-1
            )
            step_losses[name] = np.vstack([step_losses[name], -np.log(probabilities[..., 0])])
            watching[name] = np.vstack([watching[name], demonstrations.agreement])
            rollouts = simulate(task, policy, BATCH_SIZE, STEP_COUNT, batch)
            acting[name] = np.vstack([acting[name], rollouts.agreement])
        losses = {name: float(rows.mean()) for name, rows in step_losses.items()}
        scores = {name: float(rows.sum(axis=1).mean()) for name, rows in acting.items()}
        figures = [
            _plot_curves(
                "On the expert's episodes",
                "The probability that each imitator gives the right arm while the expert acts.",
                watching,
                settings.skill,
            ),
            _plot_curves(
                "On its own episodes",
                "The probability that each imitator gives the right arm while it acts itself.",
                acting,
                settings.skill,
            ),
        ]
        readouts = [
            readout(f"{name.lower()}_loss", name, loss, "nats", group="Held-out loss")
            for name, loss in losses.items()
        ] + [
            readout(f"{name.lower()}_score", name, score, digits=1, group="Pulls of the right arm")
            for name, score in scores.items()
        ]
        reading = (
            "Held-out loss prefers the naive imitator, which then pulls the right arm "
            f"{fixed(scores['Naive'], 1)} times in {STEP_COUNT} steps, against "
            f"{fixed(scores['Deconfounded'], 1)}."
        )
        if losses["Naive"] > losses["Deconfounded"] - 1e-9:
            reading = "This expert pulls at random, so its actions say nothing and the two agree."
        yield View(reading, figures, readouts, progress=(batch + 1) / BATCH_COUNT)
