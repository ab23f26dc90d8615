"""A model that memorises scores too well on held-out rows, but not on held-out episodes."""

from dataclasses import dataclass

import numpy as np

from bco_core.labkit import Axis, Figure, View, bars, fixed, readout, seed_slider, slider
from bco_core.tasks import leakage

TITLE = "Three ways to score two models"
EPISODE_COUNT = 32
TESTS = {"rows": "Held-out rows", "episodes": "Held-out episodes", "new": "New episodes"}


@dataclass(frozen=True)
class Settings:
    likeness: float = slider("Likeness of rows", 0.99, 0, 0.99, step=0.01)
    seed: int = seed_slider()


def run(settings: Settings) -> View:
    rng = np.random.default_rng(settings.seed)
    log, new_log = (
        leakage.simulate_log(count, settings.likeness, rng)
        for count in (EPISODE_COUNT, 4 * EPISODE_COUNT)
    )
    row_mask = leakage.sample_held_out_rows(log, rng)
    episode_mask = leakage.sample_held_out_episodes(log, rng)
    splits = [
        (log.take_rows(np.flatnonzero(~is_held_out)), log.take_rows(np.flatnonzero(is_held_out)))
        for is_held_out in (row_mask, episode_mask)
    ]
    splits.append(
        (
            splits[-1][0],
            new_log.take_rows(np.arange(0, len(new_log), leakage.ROWS_PER_EPISODE // 2)),
        )
    )
    table_errors, linear_errors = (
        [leakage.compute_test_rmse(model, *split) for split in splits]
        for model in (leakage.predict_nearest_neighbour, leakage.predict_linear)
    )
    figure = Figure(
        "Error in the predicted torque",
        "The error of a look-up table and of a linear model, on held-out rows, on held-out "
        "episodes, and on episodes recorded afterwards.",
        Axis(range=(-0.6, 2.6), ticks=dict(enumerate(("Rows", "Episodes", "New episodes")))),
        Axis("RMSE", "N·m", (0, 2.6)),
        [
            bars("Look-up table", "naive", range(3), table_errors),
            bars("Linear", "learner", range(3), linear_errors),
        ],
        height=210,
    )
    winners = [
        "the look-up table" if table_error < linear_error else "the linear model"
        for table_error, linear_error in zip(table_errors, linear_errors, strict=True)
    ]
    return View(
        f"Held-out rows choose {winners[0]}, and held-out episodes {winners[1]}. The look-up table "
        f"scores {fixed(table_errors[0], 2)} N·m on held-out rows and "
        f"{fixed(table_errors[2], 2)} N·m on "
        "new episodes.",
        [figure],
        [
            readout(f"{model}_{test}", label, value, "N·m", digits=2, group=group)
            for model, group, errors in (
                ("table", "Look-up table", table_errors),
                ("linear", "Linear", linear_errors),
            )
            for (test, label), value in zip(TESTS.items(), errors, strict=True)
        ],
    )
