"""Both imitators learn a continuous latent, and are set beside their exact Gaussian beliefs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bco_core.confounding import (
    Rollouts,
    WindyCart,
    conditional,
    interventional,
    iter_fit_deconfounded,
    iter_fit_naive,
    simulate,
)
from bco_core.labkit import Axis, Figure, View, fixed, line, readout, rule, seed_slider, slider
from bco_core.labs.hidden_confounders._shared import ROLES, to_findings
from bco_core.progress import map_progress

TITLE = "A cart in a wind"
BUTTON = "Train"
EPISODE_COUNT, SCORED_EPISODE_COUNT, STEP_COUNT = 100, 300, 50
SCORING_SEEDS = 1000  # Beyond any seed that draws training data.
LEARNERS = "Deconfounded", "Naive"


@dataclass(frozen=True)
class Settings:
    noise: float = slider("Noise in the motion", 0.1, 0.05, 0.2, step=0.05)
    expert_noise: float = slider("Noise in the expert", 0.2, 0.1, 1, step=0.1)
    seed: int = seed_slider()


def _plot_errors(learnt: Mapping[str, Rollouts], exact: Mapping[str, Rollouts]) -> list[Figure]:
    steps, axis = range(STEP_COUNT), Axis("Step", range=(0, STEP_COUNT))
    # u = −θ − x, so an imitator acts as if the wind were −u − x.
    wind_estimates = [
        line(name, ROLES[name], steps, -(run.predicted[0] + run.states[0, :-1]))
        for name, run in learnt.items()
    ]
    winds = [rule("The wind", "neutral", y=run.latents[0]) for run in list(exact.values())[:1]]
    errors = [
        line("Exact", "ink", steps, np.sqrt(run.squared_errors.mean(axis=0)), size=1)
        for run in exact.values()
    ] + [
        line(name, ROLES[name], steps, np.sqrt(run.squared_errors.mean(axis=0)), size=2.5)
        for name, run in learnt.items()
    ]
    return [
        Figure(
            "One episode",
            "The wind that each imitator pushes against at each step, and the true one.",
            axis,
            Axis("Wind θ", range=(-3, 3)),
            winds + wind_estimates,
        ),
        Figure(
            "Mean of the episodes",
            "How far each imitator's mean command is from the expert's, beside its exact policy.",
            axis,
            Axis("RMSE of the command", range=(0, 1.6)),
            errors,
        ),
    ]


def run(settings: Settings) -> Iterator[View]:
    cart, seed = WindyCart(settings.noise, settings.expert_noise), settings.seed
    learnt, exact = dict[str, Rollouts](), dict[str, Rollouts]()

    def compute_error(runs: Mapping[str, Rollouts], name: str) -> float | None:
        return float(np.sqrt(runs[name].squared_errors.mean())) if name in runs else None

    def build_view(reading: str, progress: float) -> View:
        readouts = [
            readout(
                f"{kind}_{name.lower()}", name, compute_error(runs, name), digits=2, group=group
            )
            for kind, runs, group in (("learnt", learnt, "RMSE"), ("exact", exact, "Exact RMSE"))
            for name in LEARNERS
        ]
        return View(reading, _plot_errors(learnt, exact), readouts, progress=progress)

    yield build_view("Gathering episodes.", 0)
    rng = np.random.default_rng(seed)
    demonstrations = simulate(cart, "expert", EPISODE_COUNT, STEP_COUNT, rng).trajectories()
    exploration = simulate(cart, "random", EPISODE_COUNT, STEP_COUNT, rng).trajectories()
    trainings = (
        iter_fit_deconfounded(demonstrations, exploration, latent_size=1, seed=seed, strict=False),
        iter_fit_naive(demonstrations, latent_size=1, seed=seed),
    )
    limits, checks = (interventional(cart), conditional(cart)), []
    for index, (name, training, limit) in enumerate(zip(LEARNERS, trainings, limits, strict=True)):
        exact[name] = simulate(cart, limit, SCORED_EPISODE_COUNT, STEP_COUNT, SCORING_SEEDS + seed)
        training_view = build_view(f"Training the {name.lower()} imitator.", 0)
        imitator = yield from map_progress(
            training,
            lambda step, index=index, training_view=training_view: training_view._replace(  # type: ignore[misc]
                progress=0.49 * (index + step.fraction)
            ),
        )
        learnt[name] = simulate(
            cart, imitator, SCORED_EPISODE_COUNT, STEP_COUNT, SCORING_SEEDS + seed
        )
        checks += to_findings(imitator.checks)
    deconfounded, naive = (fixed(compute_error(learnt, name) or 0, 2) for name in LEARNERS)
    reading = (
        f"Over {STEP_COUNT} steps, the deconfounded imitator's command is {deconfounded} from the "
        f"expert's, and the naive one's {naive}."
    )
    yield build_view(reading, 1)._replace(findings=checks)
