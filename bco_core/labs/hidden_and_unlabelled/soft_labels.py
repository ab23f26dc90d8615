"""Expectation-maximisation on the bandit, for one value of θ, a round at a time."""

from dataclasses import dataclass

import numpy as np

from bco_core.confounding import bandit
from bco_core.confounding.unlabelled import action_posterior
from bco_core.labkit import Axis, Figure, View, bars, fixed, line, points, readout, rule, slider

TITLE = "Label, refit, repeat"
MAX_ROUND_COUNT = 30
ARMS = range(1, 6)


@dataclass(frozen=True)
class Settings:
    rounds: int = slider("Rounds", 0, 0, MAX_ROUND_COUNT, step=1)
    skill: float = slider("Expert's skill", 0.6, 0.05, 0.95, step=0.05)


def run(settings: Settings) -> View:
    task = bandit(skill=settings.skill)
    likelihoods = task.dynamics[0, 0].T  # P(s′ | a) when arm 1 is right: a loss, then a win.
    outcomes = likelihoods @ task.expert[0, 0]
    policies = [np.full(len(ARMS), 1 / len(ARMS))]
    for _ in range(MAX_ROUND_COUNT):
        # π(a) = Σ over s′ of (how often the expert reached s′) · p(a | s′, θ)
        policies.append(outcomes @ action_posterior(policies[-1], likelihoods)[0])
    policy = policies[settings.rounds]
    (after_loss, after_win), (_, wins) = action_posterior(policy, likelihoods)
    figures = [
        Figure(
            "The labels, if arm 1 is right",
            "The chance that the expert pulled each arm, given a win and given a loss.",
            Axis("Arm", range=(0.5, 5.5), ticks={arm: str(arm) for arm in ARMS}),
            Axis("Chance that it was pulled", range=(0, 1)),
            [
                bars("After a win", "ink", ARMS, after_win),
                bars("After a loss", "neutral", ARMS, after_loss),
            ],
            height=220,
        ),
        Figure(
            "The policy",
            "The fitted chance of the right arm after each round, and the expert's true one.",
            Axis("Round", range=(0, MAX_ROUND_COUNT)),
            Axis("Chance of the right arm", range=(0, 1)),
            [
                rule("Expert", "expert", y=settings.skill),
                line("Fitted", "learner", range(MAX_ROUND_COUNT + 1), np.array(policies)[:, 0]),
                points("Fitted", "learner", settings.rounds, policy[0], size=5),
            ],
            height=220,
        ),
    ]
    reading = (
        f"This policy pulls the right arm with probability {fixed(policy[0])}, so it would win "
        f"{fixed(100 * wins, 1)}% of the time. The expert won {fixed(100 * outcomes[1], 1)}%."
    )
    readouts = [
        readout("right", "Right arm", policy[0], group="Policy"),
        readout("after_win", "After a win", after_win[0], group="Label of the right arm"),
        readout("after_loss", "After a loss", after_loss[0], group="Label of the right arm"),
    ]
    return View(reading, figures, readouts)
