"""The expert and the two exact imitators, driving the same dry and icy roads."""

from dataclasses import dataclass

import numpy as np

from bco_core.confounding import icy_road, simulate
from bco_core.confounding.environments.tabular_tasks import SKID_STATE
from bco_core.labkit import Axis, Figure, View, fixed, readout, slider
from bco_core.labs.hidden_confounders._shared import draw_mean_curve, make_actors

TITLE = "A driver on ice"
EPISODE_COUNT, STEP_COUNT = 400, 40


@dataclass(frozen=True)
class Settings:
    skill: float = slider("Expert's consistency", 0.9, 0.4, 0.99, step=0.01)


def run(settings: Settings) -> View:
    road = icy_road(settings.skill)
    speeds, skids = {}, {}
    for name, actor in make_actors(road).items():
        rollouts = simulate(road, actor, EPISODE_COUNT, STEP_COUNT)
        is_skidding, is_icy = rollouts.states == SKID_STATE, rollouts.latents == 1
        speeds[name] = np.where(is_skidding, 0.0, rollouts.states)[~is_icy]
        skids[name] = is_skidding[is_icy].cumsum(axis=1, dtype=float)
    totals = {name: float(counts[:, -1].mean()) for name, counts in skids.items()}
    steps = Axis("Step", range=(0, STEP_COUNT))
    figures = [
        Figure(
            "On a dry road",
            "Each driver's mean speed at each step, with a band of two standard errors.",
            steps,
            Axis("Speed", range=(0, 3)),
            [mark for name, rows in speeds.items() for mark in draw_mean_curve(name, rows)],
            height=210,
        ),
        Figure(
            "On ice",
            "Each driver's mean number of skids so far, with a band of two standard errors.",
            steps,
            Axis("Skids so far", range=(0, 3)),
            [mark for name, rows in skids.items() for mark in draw_mean_curve(name, rows)],
            height=210,
        ),
    ]
    reading = (
        f"In {STEP_COUNT} steps on ice the naive imitator skids {fixed(totals['Naive'], 1)} times, "
        f"the deconfounded one {fixed(totals['Deconfounded'], 1)} times, "
        f"and the expert {fixed(totals['Expert'], 1)}."
    )
    readouts = [
        readout(f"{name.lower()}_skids", name, total, "skids", digits=1)
        for name, total in totals.items()
    ]
    return View(reading, figures, readouts)
