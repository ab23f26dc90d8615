"""Balancing a pole from its angle alone: one transition cannot show the push."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bco_core.arrays import Floats
from bco_core.episodes import Transitions, Window
from bco_core.labkit import Axis, Figure, View, bars, fixed, line, points, readout, slider, text
from bco_core.models.least_squares import compute_rmse, solve_least_squares
from bco_core.models.model_selection import Split
from bco_core.tasks.rollout import Rollout, simulate_plant

TITLE = "A hidden velocity"
TIME_STEP = 0.1  # seconds
STEP_COUNT = 40
MAX_HISTORY_LENGTH = 3
START_ANGLE = 0.2


@dataclass(frozen=True)
class Settings:
    history: int = slider("Earlier angles", 0, 0, MAX_HISTORY_LENGTH, step=1)
    noise: float = slider("Sensor noise", 0.0, 0, 10, step=0.5, unit="mrad")


def step_pole(state: Floats, push: Floats) -> Floats:
    """A pole near upright. The state is its angle x and its velocity, and ẍ = 4x + u."""
    angle, velocity = state[:, :1], state[:, 1:] + TIME_STEP * (4 * state[:, :1] + push)
    return np.hstack([angle + TIME_STEP * velocity, velocity])


def _compute_feedback(state: Floats, stiffness: float, damping: float) -> Floats:
    """Return the PD command in rad/s², shape (n, 1), for states of shape (n, 2)."""
    return -stiffness * state[:, :1] - damping * state[:, 1:]


def _compute_expert_push(state: Floats, _: int) -> Floats:
    return _compute_feedback(state, 10, 4)


@cache
def _simulate_recordings() -> tuple[Rollout, Floats, Transitions]:
    """The learner's episodes, its sensor's errors, and the expert's episodes, with angles alone."""
    rng = np.random.default_rng(0)
    dither = rng.normal(size=(STEP_COUNT + 1, 24, 1))
    starts = rng.uniform(-0.3, 0.3, (24, 2))
    learner = simulate_plant(
        step_pole, lambda x, t: _compute_feedback(x, 6, 1) + dither[t], starts, STEP_COUNT
    )
    demonstrations = simulate_plant(
        step_pole, _compute_expert_push, starts[:6] * [1, 3], STEP_COUNT
    )
    learner, demonstrations = (
        rollout._replace(states=rollout.states[..., :1]) for rollout in (learner, demonstrations)
    )
    return learner, rng.normal(size=learner.states.shape), demonstrations.to_transitions()


def run(settings: Settings) -> View:
    learner, sensor_errors, expert = _simulate_recordings()
    noisy_learner = learner._replace(states=learner.states + settings.noise / 1000 * sensor_errors)
    split = Split.from_transitions(noisy_learner.to_transitions()).restrict_to_window(
        Window(-MAX_HISTORY_LENGTH, 1)
    )
    models = [
        split.fit_linear_predictor(Window(-history_length, 1))
        for history_length in range(MAX_HISTORY_LENGTH + 1)
    ]
    held_out_errors = [split.compute_errors(model)[0] for model in models]
    rows = np.flatnonzero(expert.has_full_window(Window(-MAX_HISTORY_LENGTH, 1)))
    labels = models[settings.history](expert, rows)[:, 0]
    # The policy always reads the last change too, so that only the labels differ.
    gains = solve_least_squares(expert.build_windows(Window(-1, 0), rows), labels) * [1, TIME_STEP]
    start = np.array([[START_ANGLE, 0]])
    reference, clone = (
        simulate_plant(step_pole, policy, start, STEP_COUNT)[0][0, :, 0]
        for policy in (_compute_expert_push, lambda state, _: state @ gains[:, None])
    )
    growth = np.abs(np.linalg.eigvals(step_pole(np.eye(2), gains[:, None]))).max()
    times, windows = TIME_STEP * np.arange(STEP_COUNT + 1), np.arange(MAX_HISTORY_LENGTH + 1)
    figures = [
        Figure(
            "The pole, let go at 0.2 rad",
            "The expert brings the pole upright. The clone does so only if its labels are good.",
            Axis("Time", "s", (0, TIME_STEP * STEP_COUNT)),
            Axis("Angle x", "rad", (-0.8, 0.8)),
            [line("Expert", "expert", times, reference), line("Clone", "learner", times, clone)],
        ),
        Figure(
            "The check: held-out error by window",
            "Without noise, the error falls to zero once the model reads one earlier angle.",
            Axis(
                "Earlier angles",
                ticks={
                    history_length: str(history_length)
                    for history_length in range(MAX_HISTORY_LENGTH + 1)
                },
            ),
            Axis("Label error", "rad/s²", (0, 1.2)),
            [
                bars("", "neutral", windows, held_out_errors),
                text(
                    [fixed(error, 2) for error in held_out_errors],
                    "ink",
                    windows,
                    np.add(held_out_errors, 0.12),
                ),
                points(
                    "In use", "learner", settings.history, held_out_errors[settings.history], size=6
                ),
            ],
        ),
    ]
    outcome = "so the pole swings ever wider" if growth > 1 else "so it balances the pole"
    reading = f"In the long run the clone multiplies a swing by {fixed(growth)} a step, {outcome}."
    readouts = [
        readout("held_out", "Held-out error", held_out_errors[settings.history], "rad/s²"),
        readout("audit", "Audit error", compute_rmse(labels, expert.actions[rows, 0]), "rad/s²"),
        readout("growth", "Growth a step", growth),
    ]
    return View(reading, figures, readouts)
