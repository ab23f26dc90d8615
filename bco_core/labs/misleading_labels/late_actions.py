"""Pairing each command with the wrong transition, because of a delay or a shifted column."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bco_core.arrays import Floats
from bco_core.episodes import Window
from bco_core.inverse import iter_scan_delays
from bco_core.labkit import Action, Axis, Figure, View, bars, line, readout, rule, slider
from bco_core.models.least_squares import compute_rmse
from bco_core.models.model_selection import Split
from bco_core.observation.experiment import plant
from bco_core.progress import drain
from bco_core.tasks.rollout import Rollout, simulate_plant

TITLE = "A late command"
MAX_DELAY = 4
STEP_COUNT = 13
EPISODE_COUNT = 60
# The expert's commands: a push, a pause and a pull.
EXPERT_COMMANDS = 0.3 * np.array([0, 0, 1, 1, 1, 0, 0, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0, 0.0])


@dataclass(frozen=True)
class Settings:
    delay: int = slider("True delay", 1, 0, MAX_DELAY, step=1, unit="steps")
    assumed: int = slider("Assumed delay", 0, 0, MAX_DELAY, step=1, unit="steps")
    smoothness: float = slider("Smoothness of exploring", 0.9, 0, 0.9, step=0.1)


def _simulate_delayed(commands: Floats, delay: int) -> Rollout:
    """Give `commands`, of shape (episodes, rows, 1), from rest. The last has no time to act."""
    delayed_commands = np.pad(commands, ((0, 0), (delay, 0), (0, 0)))
    starts, steps = np.zeros((len(commands), 1)), commands.shape[1] - 1
    return simulate_plant(plant, lambda _, t: delayed_commands[:, t], starts, steps)._replace(
        actions=commands[:, :-1]
    )


@cache
def _explore_and_scan(delay: int, smoothness: float) -> tuple[Split, int, Floats]:
    """Return the learner's split, the estimated delay and the effect at each lag."""
    rng = np.random.default_rng(0)
    commands = rng.normal(0, 0.25, (EPISODE_COUNT, STEP_COUNT + 1, 1))
    for step in range(1, STEP_COUNT + 1):
        commands[:, step] *= np.sqrt(1 - smoothness**2)
        commands[:, step] += smoothness * commands[:, step - 1]
    rollout = _simulate_delayed(commands, delay)
    transitions = rollout._replace(
        states=rollout.states + rng.normal(0, 0.005, commands.shape)
    ).to_transitions()
    (estimated_delay,), effects = drain(iter_scan_delays(transitions))
    return Split.from_transitions(transitions), int(estimated_delay), effects


def run(settings: Settings) -> View:
    split, estimated_delay, effects = _explore_and_scan(settings.delay, settings.smoothness)
    model = split.fit_linear_predictor(
        Window(settings.assumed, settings.assumed + 1, settings.assumed)
    )
    rows = np.arange(len(EXPERT_COMMANDS) - MAX_DELAY - 1)
    labels = model(
        _simulate_delayed(EXPERT_COMMANDS[None, :, None], settings.delay).to_transitions(), rows
    )[:, 0]
    lags = np.arange(len(effects))
    figures = [
        Figure(
            "The expert's commands and their labels",
            "With the wrong delay the labels are shifted in time, or flat.",
            Axis("Step", range=(0, len(rows) - 1)),
            Axis("Command u", "m", (-0.45, 0.45)),
            [
                line("Expert", "expert", rows, EXPERT_COMMANDS[rows]),
                line("Labels", "learner", rows, labels),
            ],
        ),
        Figure(
            "The check: when a command shows",
            "The share of a command's unpredictable part that shows in each later change of state. "
            "The first tall bar is at the true delay.",
            Axis("Steps later", ticks={lag: str(lag) for lag in lags.tolist()}),
            Axis("Share that shows", "%", (0, 100)),
            [
                bars("", "neutral", lags, 100 * effects[:, 0]),
                rule("Assumed", "learner", x=settings.assumed),
            ],
        ),
    ]
    verdict = (
        "as assumed"
        if estimated_delay == settings.assumed
        else f"but the fit assumes {settings.assumed}"
    )
    reading = f"The scan of the learner's log finds a delay of {estimated_delay}, {verdict}."
    readouts = [
        readout("found", "Delay found", estimated_delay, digits=0),
        readout("spread", "Spread of commands", split.baseline_errors[0], "m"),
        readout("held_out", "Held-out error", split.compute_errors(model)[0], "m"),
        readout("audit", "Audit error", compute_rmse(labels, EXPERT_COMMANDS[rows]), "m"),
    ]
    repair = Action(
        "Use the delay found",
        {} if estimated_delay == settings.assumed else {"assumed": estimated_delay},
    )
    return View(reading, figures, readouts, actions=[repair])
