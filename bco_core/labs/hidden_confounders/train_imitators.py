"""Train an imitator on one kind of data, and a naive clone beside it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from bco_core.confounding import (
    Trajectory,
    expert_queries,
    iter_fit_dagger,
    iter_fit_deconfounded,
    iter_fit_naive,
    simulate,
)
from bco_core.confounding.deconfounded import FittedImitator
from bco_core.confounding.environments.simulation import Actor
from bco_core.labkit import (
    Axis,
    Figure,
    Role,
    View,
    choice,
    fixed,
    line,
    readout,
    rule,
    seed_slider,
    slider,
)
from bco_core.labs.hidden_confounders._shared import to_findings
from bco_core.labs.hidden_confounders._trials import TRIALS, Trial
from bco_core.progress import ProgressGenerator

TITLE = "Train the imitators"
BUTTON = "Train"
PRESETS = {
    "With exploration": {"task": "bandit", "data": "explore"},
    "Demonstrations alone": {"task": "bandit", "data": "alone"},
    "DAgger": {"task": "bandit", "data": "queries"},
    "Flawless, alone": {"task": "flawless", "data": "alone"},
    "Flawless, exploring": {"task": "flawless", "data": "explore"},
    "Cart-pole": {"task": "cart-pole", "data": "explore"},
}
DATA = {
    "explore": "With exploration",
    "alone": "Demonstrations alone",
    "queries": "Expert queries",
    "sighted": "Exploration that sees θ",
}
EXPLORERS: dict[str, Literal["expert", "random"]] = {"explore": "random", "sighted": "expert"}
FINAL_REPEATS = 4


@dataclass(frozen=True)
class Settings:
    task: str = choice("Task", {name: trial.label for name, trial in TRIALS.items()})
    data: str = choice("Data", DATA)
    episodes: int = slider("Episodes", 320, 16, 640, step=16)
    latents: int = slider("Most latents", 5, 1, 10, step=1)
    seed: int = seed_slider()


@dataclass
class TrainingRecord:
    """One learner's curves, against the percentage of its training that is done."""

    name: str
    role: Role
    loss_label: str = "Gap in the bound"
    scores: dict[float, float] = field(default_factory=dict)
    losses: dict[float, float] = field(default_factory=dict)
    result: float | None = None
    imitator: FittedImitator | None = None


def _iter_trainings(
    settings: Settings, trial: Trial
) -> Iterator[ProgressGenerator[FittedImitator]]:
    """The chosen learner's training, then the naive clone's."""
    task, rng = trial.task, np.random.default_rng(settings.seed)
    latents, seed = settings.latents, settings.seed
    episode_counts = {
        "expert": settings.episodes // trial.episode_divisor,
        "random": settings.episodes,
    }

    def simulate_trajectories(actor: Actor, episodes: int) -> list[Trajectory]:
        return simulate(task, actor, episodes, trial.horizon, rng).trajectories()

    demonstrations = simulate_trajectories("expert", episode_counts["expert"])
    if settings.data == "queries":
        query = expert_queries(task, trial.horizon)
        yield iter_fit_dagger(
            query,
            episodes=2 * episode_counts["expert"],
            latents=latents,
            seed=seed,
            spaces=task.spaces,
        )
    else:
        explorer = EXPLORERS.get(settings.data)
        exploration = (
            simulate_trajectories(explorer, episode_counts[explorer]) if explorer else None
        )
        yield iter_fit_deconfounded(
            demonstrations,
            exploration,
            latents=latents,
            seed=seed,
            spaces=task.spaces,
            strict=False,
        )
    yield iter_fit_naive(demonstrations, latents=latents, seed=seed, spaces=task.spaces)


def _track_training(
    training: ProgressGenerator[FittedImitator], record: TrainingRecord, trial: Trial
) -> Iterator[tuple[str, float]]:
    """Run a training, fill in its record, and yield its stage and fraction now and then."""
    next_score_percent, stage = 0.0, ""
    for count, report in enumerate(training):
        percent = round(100 * report.fraction, 1)
        if report.latest:
            record.imitator, record.losses[percent] = report.latest, report.loss
            # DAgger restarts each round, but its curve should follow the imitators that act.
            restarted = bool(record.scores) and np.isnan(report.loss)
            if next_score_percent <= percent < 100 and not restarted:
                record.scores[percent] = trial.compute_score(report.latest)
                next_score_percent = (
                    percent + 4 * len(record.scores) ** 2 - 3
                )  # Most of the change comes early.
        if report.stage != stage or count % 3 == 0:
            yield (stage := report.stage), report.fraction
    assert record.imitator
    record.result = record.scores[100] = trial.compute_score(record.imitator, FINAL_REPEATS)


def _plot_training(
    records: list[TrainingRecord], trial: Trial, levels: dict[str, float]
) -> list[Figure]:
    progress_axis, learner = Axis("Training done", "%", range=(0, 100)), records[0]
    roles: dict[str, Role] = {
        "Expert": "expert",
        "Exact": "ink",
        "Random": "neutral",
    }
    marks = [rule(name, roles[name], y=level) for name, level in levels.items()]
    marks += [
        line(record.name, record.role, [*record.scores], [*record.scores.values()], size=2.5)
        for record in records
    ]
    max_loss = float(np.nanmax([0.02, *learner.losses.values()]))
    return [
        Figure(
            "Score on its own episodes",
            "Each imitator's score as it trains, between a random policy and the expert.",
            progress_axis,
            Axis(trial.measure, range=(0, 1.03 * trial.horizon)),
            marks,
        ),
        Figure(
            "Training loss",
            f"The loss that the {learner.name} imitator's inference network minimises.",
            progress_axis,
            Axis(learner.loss_label, "nats a step", range=(-0.02 * max_loss, 1.05 * max_loss)),
            [line(learner.name, learner.role, [*learner.losses], [*learner.losses.values()])],
        ),
    ]


def run(settings: Settings) -> Iterator[View]:
    trial = TRIALS[settings.task]
    uses_queries = settings.data == "queries"
    learner = (
        TrainingRecord("DAgger", "other", "Next-action loss")
        if uses_queries
        else TrainingRecord("Deconfounded", "learner")
    )
    naive, levels = TrainingRecord("Naive", "naive"), dict[str, float]()

    def build_view(reading: str, progress: float) -> View:
        group, latent_count = trial.measure, learner.imitator.latents if learner.imitator else None
        readouts = [
            readout("score", learner.name, learner.result, digits=1, group=group),
            readout("naive_score", "Naive", naive.result, digits=1, group=group),
            readout("exact_score", "Exact", levels.get("Exact"), digits=1, group=group),
            readout("expert_score", "Expert", levels.get("Expert"), digits=1, group=group),
            readout("latents", "Latents kept", latent_count, digits=0, group="Model"),
        ]
        return View(
            reading, _plot_training([learner, naive], trial, levels), readouts, progress=progress
        )

    yield build_view("Gathering episodes.", 0)
    levels |= {"Expert": trial.compute_score("expert"), "Random": trial.compute_score("random")}
    yield build_view("Gathering episodes.", 0)
    if (exact := trial.compute_exact_score(FINAL_REPEATS)) is not None:
        levels["Exact"] = exact
    trainings = zip([learner, naive], _iter_trainings(settings, trial), strict=True)
    for index, (record, training) in enumerate(trainings):
        for stage, fraction in _track_training(training, record, trial):
            yield build_view(f"{record.name}: {stage}.", 0.49 * (index + fraction))
    assert learner.imitator
    subject = {
        "explore": "With exploration, the deconfounded imitator",
        "alone": "From demonstrations alone, the deconfounded imitator",
        "queries": "With expert queries, DAgger",
        "sighted": "With the expert as its explorer, the deconfounded imitator",
    }[settings.data]
    reading = (
        f"{subject} scores {fixed(learner.scores[100], 1)} against the expert's "
        f"{fixed(levels['Expert'], 1)}. Naive cloning scores {fixed(naive.scores[100], 1)}."
    )
    yield build_view(reading, 1)._replace(findings=to_findings(learner.imitator.checks))
