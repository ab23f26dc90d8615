"""BCO, the deconfounder on BCO's labels, and the method that sums the action out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats
from bco_core.confounding import (
    Demonstration,
    Family,
    Spaces,
    Trajectory,
    bandit,
    icy_road,
    interventional,
    iter_fit_deconfounded,
    sample_family,
    simulate,
)
from bco_core.confounding.environments.simulation import Actor
from bco_core.confounding.policy import sample_categorical
from bco_core.labkit import (
    Axis,
    Figure,
    Role,
    View,
    choice,
    fixed,
    line,
    readout,
    seed_slider,
    slider,
)
from bco_core.labs.hidden_confounders._shared import to_findings
from bco_core.progress import map_progress

TITLE = "Three learners, and no expert actions"
BUTTON = "Train"
TASKS = {
    "bandit": "Bandit",
    "family": "Random family",
    "road": "Icy road",
    "silent": "Bandit, silent dynamics",
}
CURVES: dict[str, tuple[str, Role]] = {
    "exact": ("Exact", "ink"),
    "bco": ("BCO", "naive"),
    "relabelled": ("Label, then deconfound", "other"),
    "summed": ("Sum the action out", "learner"),
}
STEP_COUNT, SCORED_EPISODE_COUNT = 100, 400
SCORING_SEED = 1000  # Beyond any seed that draws training data.
PSEUDOCOUNT = 1e-9  # A count that leaves an unseen transition's actions equally likely.


@dataclass(frozen=True)
class Settings:
    task: str = choice("Task", TASKS)
    episodes: int = slider("Episodes", 320, 32, 640, step=32)
    seed: int = seed_slider()


def _make_task(name: str, rng: np.random.Generator) -> Family:
    if name == "family":
        return sample_family(rng, sizes=(3, 6, 3), deterministic_expert=True)
    return {"bandit": bandit(), "road": icy_road(), "silent": bandit(right=0.5, wrong=0.5)}[name]


def sample_bco_labels(
    demonstrations: list[Demonstration],
    exploration: list[Trajectory],
    spaces: Spaces,
    rng: np.random.Generator,
) -> list[Trajectory]:
    """BCO's labels: draw each action from p(a | s, s′), counted over all the exploration."""
    counts = np.full((spaces.states, spaces.states, spaces.actions), PSEUDOCOUNT)
    for episode in exploration:
        np.add.at(counts, (episode.states[:-1], episode.states[1:], episode.actions), 1)
    return [
        Trajectory(
            episode.states, sample_categorical(counts[episode.states[:-1], episode.states[1:]], rng)
        )
        for episode in demonstrations
    ]


def run(settings: Settings) -> Iterator[View]:
    rng = np.random.default_rng(settings.seed)
    task, curves = _make_task(settings.task, rng), dict[str, Floats]()

    def build_view(reading: str, progress: float) -> View:
        figure = Figure(
            "On its own episodes",
            "The chance that each imitator takes the expert's likeliest action, at each step.",
            Axis("Step", range=(0, STEP_COUNT)),
            Axis("Agreement with the expert", range=(0, 1)),
            [
                line(*CURVES[name], range(STEP_COUNT), curve.round(3))
                for name, curve in curves.items()
            ],
            wide=True,
        )
        group = f"Steps of {STEP_COUNT} that agree"
        scores = {name: float(curve.sum()) for name, curve in curves.items()}
        readouts = [
            readout(name, title, scores.get(name), digits=1, group=group)
            for name, (title, _) in CURVES.items()
        ]
        return View(reading, [figure], readouts, progress=progress)

    def record_curve(name: str, actor: Actor) -> None:
        curves[name] = simulate(
            task, actor, SCORED_EPISODE_COUNT, STEP_COUNT, SCORING_SEED
        ).agreement.mean(axis=0)

    yield build_view("Gathering episodes.", 0)
    demonstrations = simulate(task, "expert", settings.episodes, STEP_COUNT, rng).demonstrations()
    exploration = simulate(task, "random", settings.episodes, STEP_COUNT, rng).trajectories()
    yield build_view("Gathering episodes.", 0)
    record_curve("exact", interventional(task))
    labelled = sample_bco_labels(demonstrations, exploration, task.spaces, rng)
    # With one latent and no exploration, the deconfounder is plain cloning of π(a | s).
    fits: dict[
        str, tuple[Sequence[Demonstration | Trajectory], list[Trajectory] | None, int | None]
    ] = {
        "bco": (labelled, None, 1),
        "relabelled": (labelled, exploration, None),
        "summed": (demonstrations, exploration, None),
    }
    for index, (name, (episodes, fit_exploration, latents)) in enumerate(fits.items()):
        training = iter_fit_deconfounded(
            episodes,
            fit_exploration,
            latents=latents,
            seed=settings.seed,
            spaces=task.spaces,
            strict=False,
        )
        training_view = build_view(f"Training: {CURVES[name][0]}.", index / len(fits))
        imitator = yield from map_progress(
            training,
            lambda _, training_view=training_view: training_view,  # type: ignore[misc]
        )
        record_curve(name, imitator)
    exact, bco, relabelled, summed = (fixed(float(curves[name].sum()), 1) for name in CURVES)
    reading = (
        f"Summing the action out scores {summed}, where the exact policy scores {exact}. "
        f"BCO scores {bco}, and deconfounding its labels {relabelled}."
    )
    yield build_view(reading, 1)._replace(findings=to_findings(imitator.checks))
