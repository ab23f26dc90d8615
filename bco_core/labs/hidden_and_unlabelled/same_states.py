"""Every policy on a ridge explains the expert's wins and losses equally well."""

from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats
from bco_core.labkit import Axis, Figure, View, bars, boxes, fixed, line, points, readout, slider

TITLE = "Which expert made these states?"
PRESETS = {
    "The expert": {"first": 0.6, "second": 0.25, "rate": 0.25},
    "Another wrong arm": {"first": 0.6, "second": 1, "rate": 0.25},
    "Less skill": {"first": 0.4, "second": 0.25, "rate": 0.25},
    "Twin arms": {"first": 0, "second": 0.7, "rate": 0.75},
}
RIGHT_WIN_RATE, WRONG_WIN_RATE, STEP_COUNT = 0.75, 0.25, 100
EXPERT = 0.6, 0.25
ARMS = range(1, 6)
GRID_SIZE = 20  # Cells along each side of the map.
MAX_SHADE = 5  # Nats.
LIKELIHOOD_TOLERANCE = 0.005  # Nats an episode.


@dataclass(frozen=True)
class Settings:
    first: float = slider("Chance of arm 1", 0.6, 0, 1, step=0.05)
    second: float = slider("Arm 2's share of the rest", 0.25, 0, 1, step=0.05)
    rate: float = slider("Arm 2's win rate", 0.25, 0.25, 0.75, step=0.05)


def _build_policy(first_probability: Floats | float, second_fraction: Floats | float) -> Floats:
    """Return arm probabilities of shape (..., 5); arms 3 to 5 are equally likely."""
    remainder = 1 - np.asarray(first_probability)
    return np.stack(
        [1 - remainder, remainder * second_fraction, *[remainder * (1 - second_fraction) / 3] * 3],
        axis=-1,
    )


def run(settings: Settings) -> View:
    rates = np.array(
        [RIGHT_WIN_RATE, settings.rate, WRONG_WIN_RATE, WRONG_WIN_RATE, WRONG_WIN_RATE]
    )
    expert, reader_policy = _build_policy(*EXPERT), _build_policy(settings.first, settings.second)
    expert_win_rate = float(expert @ rates)

    def compute_likelihood_loss(policies: Floats) -> Floats:
        wins = policies @ rates
        # T · KL(the expert's outcomes ‖ the policy's)
        win_term = expert_win_rate * np.log(expert_win_rate / wins)
        loss_term = (1 - expert_win_rate) * np.log((1 - expert_win_rate) / (1 - wins))
        divergences: Floats = STEP_COUNT * (win_term + loss_term)
        return divergences

    x, y = np.indices((GRID_SIZE, GRID_SIZE)).reshape(2, -1) / GRID_SIZE
    losses = compute_likelihood_loss(_build_policy(x + 0.5 / GRID_SIZE, y + 0.5 / GRID_SIZE)).clip(
        max=MAX_SHADE
    )
    # first · (right arm's rate) + (1 − first) · (the other arms' mean rate) = the expert's win rate
    second_fractions = np.linspace(0, 1, 2 * GRID_SIZE + 1)
    other_win_rates = WRONG_WIN_RATE + second_fractions * (settings.rate - WRONG_WIN_RATE)
    second_fractions = second_fractions[other_win_rates <= expert_win_rate]
    other_win_rates = other_win_rates[other_win_rates <= expert_win_rate]
    figures = [
        Figure(
            "How well each policy explains the states",
            "The log likelihood that each policy loses, which is zero along a whole line.",
            Axis("Chance of arm 1", range=(0, 1)),
            Axis("Arm 2's share of the rest", range=(0, 1)),
            [
                boxes(
                    "", "neutral", x, y, x + 1 / GRID_SIZE, y + 1 / GRID_SIZE, value=losses.round(2)
                ),
                line(
                    "Same states",
                    "ink",
                    (expert_win_rate - other_win_rates) / (RIGHT_WIN_RATE - other_win_rates),
                    second_fractions,
                ),
                points("Expert", "expert", *EXPERT, size=7),
                points("Yours", "learner", settings.first, settings.second, size=4),
            ],
            shade=Axis("Likelihood lost", "nats", range=(0, MAX_SHADE)),
        ),
        Figure(
            "The two policies",
            "The chance that the expert pulls each arm, and that your policy does.",
            Axis("Arm", range=(0.5, 5.5), ticks={arm: str(arm) for arm in ARMS}),
            Axis("Chance of a pull", range=(0, 1)),
            [bars("Expert", "expert", ARMS, expert), bars("Yours", "learner", ARMS, reader_policy)],
        ),
    ]
    likelihood_loss = float(compute_likelihood_loss(reader_policy))
    wins = float(reader_policy @ rates)
    verdict = (
        "The states cannot tell"
        if likelihood_loss < LIKELIHOOD_TOLERANCE
        else "Enough episodes would tell"
    )
    reading = (
        f"Your policy wins {fixed(100 * wins, 1)}% of its pulls, and the expert "
        f"{fixed(100 * expert_win_rate, 1)}%. {verdict} them apart."
    )
    readouts = [
        readout("wins", "Yours", wins, group="Win rate"),
        readout("expert_wins", "Expert", expert_win_rate, group="Win rate"),
        readout("lost", "An episode", likelihood_loss, "nats", digits=2, group="Likelihood lost"),
    ]
    return View(reading, figures, readouts)
