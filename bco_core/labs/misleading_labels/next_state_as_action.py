"""A position-controlled joint, cloned with its next angle standing in for its command."""

from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats
from bco_core.episodes import Window
from bco_core.labkit import Axis, Figure, View, fixed, line, readout, slider
from bco_core.models.least_squares import compute_rmse, solve_least_squares
from bco_core.models.model_selection import Split
from bco_core.tasks.rollout import simulate_plant

TITLE = "The next state as the action"
PRESETS = {
    "Lag and load": {"response": 0.3, "sag": 0.08},
    "Lag alone": {"response": 0.3, "sag": 0},
    "An ideal servo": {"response": 1, "sag": 0},
}
GOAL = 1.0
STEP_COUNT = 40


@dataclass(frozen=True)
class Settings:
    response: float = slider("Response λ", 0.3, 0.1, 1, step=0.05)
    sag: float = slider("Sag under load g", 0.08, 0, 0.1, step=0.01, unit="rad")


def run(settings: Settings) -> View:
    def step_joint(angle: Floats, command: Floats) -> Floats:
        return angle + settings.response * (command - settings.sag - angle)

    rng = np.random.default_rng(0)
    targets = rng.uniform(-0.5, 1.5, (21, 16, 1))
    learner = simulate_plant(
        step_joint, lambda _, step: targets[step], targets[-1], 20
    ).to_transitions()
    split = Split.from_transitions(learner)
    model = split.fit_linear_predictor(Window(0, 1))
    naive_error = compute_rmse(
        learner.next_states[split.held_out_rows], learner.actions[split.held_out_rows]
    )

    def compute_expert_command(angle: Floats, _: int) -> Floats:
        return np.full_like(angle, GOAL + settings.sag)

    demonstrations = simulate_plant(
        step_joint, compute_expert_command, np.array([[0.0], [1.5]]), STEP_COUNT
    ).to_transitions()
    rows = np.arange(len(demonstrations))
    inputs = np.column_stack([demonstrations.states[rows], np.ones(len(rows))])

    def run_clone(labels: Floats) -> Floats:
        gain, offset = solve_least_squares(inputs, labels[:, 0])
        rollout = simulate_plant(
            step_joint, lambda x, _: gain * x + offset, np.zeros((1, 1)), STEP_COUNT
        )
        return rollout.states.ravel()

    naive, repaired = run_clone(demonstrations.next_states), run_clone(model(demonstrations, rows))
    steps = np.arange(STEP_COUNT + 1)
    figure = Figure(
        "Raising the joint to 1 rad",
        "The clone with inferred labels follows the expert. With lag, the clone that copies the "
        "next angle is slower, and with a load it stops short.",
        Axis("Step", range=(0, STEP_COUNT)),
        Axis("Angle x", "rad", (-0.1, 1.15)),
        [
            line("Expert", "expert", steps, np.append(0, demonstrations.next_states[:STEP_COUNT])),
            line("Next state as label", "naive", steps, naive),
            line("Inverse model", "learner", steps, repaired),
        ],
        wide=True,
    )
    reading = (
        f"After {STEP_COUNT} steps the clone that copies the next state is at "
        f"{fixed(naive[-1], 2)} "
        f"rad, and the one with inferred labels at {fixed(repaired[-1], 2)} rad."
    )
    final_group, check_group = (
        f"Angle after {STEP_COUNT} steps",
        "The check: error on the learner's commands",
    )
    readouts = [
        readout("naive_final", "Next state", naive[-1], "rad", group=final_group),
        readout("inverse_final", "Inverse model", repaired[-1], "rad", group=final_group),
        readout("naive_error", "Next state", naive_error, "rad", group=check_group),
        readout(
            "inverse_error",
            "Inverse model",
            split.compute_errors(model)[0],
            "rad",
            group=check_group,
        ),
    ]
    return View(reading, [figure], readouts)
