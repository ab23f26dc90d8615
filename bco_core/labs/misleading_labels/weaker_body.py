"""A learner that cannot move as fast as the expert did."""

from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats
from bco_core.episodes import Transitions, Window
from bco_core.inverse import Coverage
from bco_core.labkit import Axis, Figure, View, fixed, line, points, readout, slider
from bco_core.models.model_selection import Split
from bco_core.progress import drain
from bco_core.tasks.rollout import simulate_plant

TITLE = "A weaker body"
STEP_COUNT = 10
MAX_STRETCH = 4
AMPLITUDE = 0.8


@dataclass(frozen=True)
class Settings:
    limit: float = slider("Learner's largest move", 0.1, 0.07, 0.3, step=0.01, unit="m")
    stretch: float = slider("Slow the demonstration", 1.0, 1, MAX_STRETCH, step=0.5, unit="×")


def run(settings: Settings) -> View:
    def step_body(position: Floats, command: Floats) -> Floats:
        return position + np.clip(command, -settings.limit, settings.limit)

    rng = np.random.default_rng(0)
    moves = settings.limit * rng.uniform(-1, 1, (6, 80, 1))
    starts = rng.uniform(-1, 1, (80, 1))
    split, window = (
        Split.from_transitions(
            simulate_plant(step_body, lambda _, t: moves[t], starts, 5).to_transitions()
        ),
        Window(0, 1),
    )
    model = split.fit_linear_predictor(window)
    rows = np.arange(round(STEP_COUNT * settings.stretch))
    times = np.arange(len(rows) + 1)
    path = -AMPLITUDE * np.cos(np.pi * times / len(rows))
    demonstration = Transitions.from_episodes("demonstrations", [path], actions=False)
    labels, error = model(demonstration, rows), split.compute_errors(model)
    coverage = Coverage.fit(split.data.build_windows(window, np.arange(len(split.data))))
    is_outside = drain(coverage.iter_find_outside(demonstration.build_windows(window, rows)))
    commands = np.append(labels, 0)[:, None, None]
    replay = simulate_plant(step_body, lambda _, t: commands[t], path[:1, None], len(rows))[
        0
    ].ravel()
    changes, learner_windows = (
        np.diff(path),
        split.data.build_windows(window, split.train_rows[::2]),
    )
    figures = [
        Figure(
            "Replaying the labels",
            "The learner falls behind wherever the expert moves further than its largest move.",
            Axis("Step", range=(0, STEP_COUNT * MAX_STRETCH)),
            Axis("Position x", "m", (-1, 1)),
            [line("Expert", "expert", times, path), line("Learner", "learner", times, replay)],
        ),
        Figure(
            "The check: coverage",
            "The learner's transitions fill a band. A fast expert's arch rises out of it.",
            Axis("Position x", "m", (-1.2, 1.2)),
            Axis("Change Δx", "m", (-0.32, 0.32)),
            [
                points("Learner", "learner", *learner_windows.T, size=1.5, opacity=0.5),
                points("Expert", "expert", path[rows][~is_outside], changes[~is_outside]),
                points("Outside", "wrong", path[rows][is_outside], changes[is_outside], size=5),
            ],
        ),
    ]
    shortfall = path[-1] - replay[-1]
    reading = (
        f"{is_outside.sum()} of {len(rows)} transitions lie outside what the learner saw, and the "
        f"replay ends {fixed(shortfall, 2)} m short."
    )
    readouts = [
        readout("held_out", "Held-out error", error[0], "m"),
        readout("outside", "Outside coverage", 100 * is_outside.mean(), "%", digits=0),
        readout("short", "Ends short by", shortfall, "m"),
    ]
    return View(reading, figures, readouts)
