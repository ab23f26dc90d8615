"""The expert and the two exact imitators play the same bandits on the same random numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats
from bco_core.confounding import Rollouts, bandit, simulate
from bco_core.labkit import (
    Axis,
    Figure,
    Finding,
    View,
    fixed,
    points,
    readout,
    rule,
    seed_slider,
    slider,
)
from bco_core.labs.hidden_confounders._shared import (
    RIGHT_ARM_AXIS,
    ROLES,
    draw_mean_curve,
    make_actors,
)

TITLE = "Side by side"
PRESETS = {
    "The paper's bandit": {"arms": 5, "skill": 0.6, "gap": 0.5},
    "Better expert": {"arms": 5, "skill": 0.95, "gap": 0.5},
    "Faint dynamics": {"arms": 5, "skill": 0.6, "gap": 0.2},
    "Silent dynamics": {"arms": 5, "skill": 0.6, "gap": 0},
}
BATCH_COUNT, BATCH_SIZE = 8, 250
LANE_OFFSETS = {"Expert": 0.24, "Naive": 0, "Deconfounded": -0.24}
SILENT_FINDING = Finding(
    "No imitator can recover θ here.",
    "Every arm wins equally often, so nothing that an imitator sees depends on θ. More data, more "
    "steps and an expert to query would all leave it at chance.",
    "warning",
)


@dataclass(frozen=True)
class Settings:
    arms: int = slider("Arms", 5, 2, 8, step=1)
    skill: float = slider("Expert's skill", 0.6, 0.5, 1, step=0.05)
    gap: float = slider("Gap in win rates", 0.5, 0, 0.9, step=0.05)
    horizon: int = slider("Horizon", 100, 10, 200, step=10, unit="steps")
    seed: int = seed_slider(default=1)


def _plot_episode(runs: Mapping[str, Rollouts], settings: Settings) -> Figure:
    steps, right_arm = range(settings.horizon), int(runs["Expert"].latents[0]) + 1
    pulls = [
        points(name, ROLES[name], steps, run.actions[0] + 1 + LANE_OFFSETS[name], size=2)
        for name, run in runs.items()
    ]
    arms = range(1, settings.arms + 1)
    names: dict[float, str] = {arm: f"θ = {arm}" if arm == right_arm else str(arm) for arm in arms}
    return Figure(
        "One episode",
        f"The arm that each of the three pulled at each step. The right arm is {right_arm}.",
        Axis("Step", range=(-1, settings.horizon)),
        Axis("Arm", range=(0.5, settings.arms + 0.5), ticks=names),
        pulls,
    )


def _build_view(episode: Figure, curves: Mapping[str, Floats], settings: Settings) -> View:
    count, chance = len(curves["Expert"]), 1 / settings.arms
    scores = {name: float(rows.sum(axis=1).mean()) for name, rows in curves.items()}
    margin = max(2 * rows.sum(axis=1).std() / count**0.5 for rows in curves.values())
    mean = Figure(
        "Mean of the episodes",
        "The chance of pulling the right arm at each step, with bands of two standard errors.",
        Axis("Step", range=(0, settings.horizon)),
        RIGHT_ARM_AXIS,
        [mark for name, rows in curves.items() for mark in draw_mean_curve(name, rows)]
        + [rule("Chance", "neutral", y=chance)],
    )
    reading = (
        f"Over {count:,} episodes of {settings.horizon} steps, the expert pulls the right arm "
        f"{fixed(scores['Expert'], 1)} times, the deconfounded imitator "
        f"{fixed(scores['Deconfounded'], 1)} and the naive one {fixed(scores['Naive'], 1)}. "
        f"Chance gives {fixed(settings.horizon * chance, 1)}. "
        f"The widest margin of error is ±{fixed(margin, 1)}."
    )
    readouts = [
        readout(f"{name.lower()}_score", name, score, digits=1, group="Pulls of the right arm")
        for name, score in scores.items()
    ]
    for name in ("Naive", "Deconfounded"):
        below_chance_percentage = 100 * float((curves[name][:, -1] < chance - 1e-9).mean())
        group = "Episodes that end worse than chance"
        readouts.append(
            readout(
                f"{name.lower()}_lost", name, below_chance_percentage, "%", digits=0, group=group
            )
        )
    findings = [SILENT_FINDING] if settings.gap == 0 else []
    return View(
        reading, [episode, mean], readouts, findings, progress=count / (BATCH_COUNT * BATCH_SIZE)
    )


def run(settings: Settings) -> Iterator[View]:
    task = bandit(settings.arms, settings.skill, (1 + settings.gap) / 2, (1 - settings.gap) / 2)
    curves = {name: np.zeros((0, settings.horizon)) for name in ROLES}
    for batch in range(BATCH_COUNT):
        runs = {
            name: simulate(
                task, actor, BATCH_SIZE, settings.horizon, settings.seed * BATCH_COUNT + batch
            )
            for name, actor in make_actors(task).items()
        }
        if not batch:
            episode = _plot_episode(runs, settings)
        curves = {name: np.vstack([curves[name], runs[name].agreement]) for name in runs}
        yield _build_view(episode, curves, settings)
