"""Sensor noise biases the inverse model however many rows there are."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from bco_core.arrays import Floats
from bco_core.labkit import Axis, Figure, View, choice, fixed, line, readout, rule, slider
from bco_core.logs.accuracy import kept_share
from bco_core.models.least_squares import compute_rmse, solve_least_squares
from bco_core.observation import InverseModel, Transitions, fit_inverse, fit_policy, label
from bco_core.observation.experiment import DEMONSTRATIONS, expert, plant

TITLE = "Sensor noise and more data"
DIVERSITY = 0.25
ROW_COUNTS = (20, 40, 80, 200, 400, 800, 2000, 4000, 8000, 20_000, 40_000, 80_000)


@dataclass(frozen=True)
class Settings:
    noise: float = slider("Sensor noise η", 0.125, 0, 0.25, step=0.005, unit="m")
    noisy: str = choice("Noisy readings", {"next": "The next only", "both": "Both"})


def sample_rows() -> Floats:
    """For each row: a position, a dither sign, and the errors of three readings, before scaling."""
    rng, rows = np.random.default_rng(3), ROW_COUNTS[-1]
    position, dither = rng.uniform(-0.5, 0.5, rows), rng.choice([-1.0, 1.0], rows)
    return np.column_stack([position, dither, rng.normal(size=(rows, 3))])


@cache
def _compress_rows() -> list[Floats]:
    """Five rows with the same sums of products as the first n, and so with the same linear fits."""
    rows = sample_rows()
    return [np.linalg.cholesky(rows[:size].T @ rows[:size]).T for size in ROW_COUNTS]


def build_log(rows: Floats, settings: Settings) -> tuple[Transitions, Floats]:
    """Return the learner's log as it was read, and a second sensor's reading of each position."""
    position, dither, *errors = rows.T
    state_noise = settings.noise * (settings.noisy == "both")
    reading = position + state_noise * errors[0]
    command = 0.25 * position + DIVERSITY * dither
    next_reading = plant(position, command) + settings.noise * errors[1]
    return Transitions(reading, command, next_reading), position + state_noise * errors[2]


def fit_inverted_forward(log: Transitions, instrument: Floats) -> InverseModel:
    """Fit x′ = A·x + B·u with errors unrelated to `instrument` and u, and solve it for u."""
    inputs, instruments = (np.column_stack([x, log.actions]) for x in (log.states, instrument))
    state_coefficient, command_coefficient = solve_least_squares(
        instruments.T @ inputs, instruments.T @ log.next_states
    )
    return InverseModel(np.array([1 - state_coefficient, 1]) / command_coefficient)


def compute_gains(rows: Floats, settings: Settings) -> list[float]:
    """The cloned gain from the inverse fit, the forward fit, and that with a second sensor."""
    log, second_reading = build_log(rows, settings)
    models = (
        fit_inverse(log),
        fit_inverted_forward(log, log.states),
        fit_inverted_forward(log, second_reading),
    )
    return [float(fit_policy(label(model, DEMONSTRATIONS)).gain[0]) for model in models]


def run(settings: Settings) -> View:
    direct, forward, instrumented = np.transpose(
        [compute_gains(rows, settings) for rows in _compress_rows()]
    )
    log, _ = build_log(_compress_rows()[-1], settings)
    behaviour_actions = log.states * solve_least_squares(log.states[:, None], log.actions)
    error = compute_rmse(fit_inverse(log)(log.states, log.next_states), log.actions)
    kept_fraction = kept_share(error, compute_rmse(behaviour_actions, log.actions))
    marks = [
        rule("Expert", "expert", y=expert(np.ones(1))),
        line("Inverse fit", "naive", ROW_COUNTS, direct),
        line("Forward fit", "learner", ROW_COUNTS, forward),
    ]
    if are_both_noisy := settings.noisy == "both":
        marks.append(line("Forward, two sensors", "other", ROW_COUNTS, instrumented))
    figure = Figure(
        "Cloned gain against the amount of data",
        "Each estimate settles as rows are added. With noise, the inverse fit settles away from "
        "the expert's gain, and so does the forward fit if both readings are noisy.",
        Axis("Learner rows", range=(ROW_COUNTS[0], ROW_COUNTS[-1]), log=True),
        Axis("Gain k", range=(-0.4, 0.2)),
        marks,
        wide=True,
    )
    reading = (
        f"At 80,000 rows the inverse fit gives k = {fixed(direct[-1], 2)} and the forward fit "
        f"{fixed(forward[-1], 2)}, against the expert's −0.25."
    )
    group = "Gain at 80,000 rows"
    readouts = [
        readout("inverse_gain", "Inverse fit", direct[-1], group=group),
        readout("forward_gain", "Forward fit", forward[-1], group=group),
        readout(
            "two_sensor_gain",
            "Two sensors",
            instrumented[-1] if are_both_noisy else None,
            group=group,
        ),
        readout("kept", "Labels keep", 100 * kept_fraction, "%", digits=0, group="The check"),
    ]
    return View(reading, [figure], readouts)
