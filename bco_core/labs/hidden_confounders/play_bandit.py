"""The reader pulls the arms, and both beliefs follow."""

from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats
from bco_core.confounding import Trajectory, bandit, conditional, interventional
from bco_core.labkit import (
    Action,
    Axis,
    Figure,
    View,
    bars,
    points,
    readout,
    rule,
    seed_slider,
    text_box,
    toggle,
)
from bco_core.labs.hidden_confounders._shared import ROLES

TITLE = "Play the bandit"
MAX_PULL_COUNT = 40
ARMS = range(1, 6)
TASK = bandit()
POLICIES = {"Naive": conditional(TASK), "Deconfounded": interventional(TASK)}


@dataclass(frozen=True)
class Settings:
    pulls: str = text_box(
        "Your pulls", placeholder="none yet", pattern=f"[1-5]{{0,{MAX_PULL_COUNT}}}"
    )
    game: int = seed_slider("Game", 5)
    reveal: bool = toggle("Show the right arm")


def play_game(pulls: str, game: int) -> tuple[int, Trajectory]:
    """Return the right arm and the history. `game` seeds the outcomes, so a pull can be undone."""
    episode = TASK.begin(1, np.random.default_rng(game))
    actions, states = [int(arm) - 1 for arm in pulls], [episode.states[0]]
    for action in actions:
        episode.step(np.array([action]))
        states.append(episode.states[0])
    return int(episode.latents[0]) + 1, Trajectory(states, actions)


def _describe_last_pull(history: Trajectory, beliefs: dict[str, Floats]) -> str:
    if not len(history.actions):
        return "One arm wins three times in four, and the others once in four. Pull one."
    arm = history.actions[-1]
    naive, deconfounded = (
        f"{belief[-2, arm]:.0%} to {belief[-1, arm]:.0%}" for belief in beliefs.values()
    )
    return (
        f"Arm {arm + 1} {'won' if history.states[-1] else 'lost'}. The naive belief in it went "
        f"from {naive}, and the deconfounded belief from {deconfounded}."
    )


def _list_actions(settings: Settings) -> list[Action]:
    pulls, can_pull = settings.pulls, len(settings.pulls) < MAX_PULL_COUNT
    return [
        *(Action(f"Pull {arm}", {"pulls": f"{pulls}{arm}"} if can_pull else {}) for arm in ARMS),
        Action("Undo", {"pulls": pulls[:-1]} if pulls else {}),
        Action("New game", {"pulls": "", "game": (settings.game + 1) % 100, "reveal": False}),
    ]


def run(settings: Settings) -> View:
    right_arm, history = play_game(settings.pulls, settings.game)
    beliefs = {name: policy.beliefs(history) for name, policy in POLICIES.items()}
    arms = Axis("Arm", range=(0.5, 5.5), ticks={arm: str(arm) for arm in ARMS})
    won, pulled = history.states[1:] == 1, history.actions + 1
    turns = np.arange(1, len(won) + 1)
    figures = [
        Figure(
            "Which arm is right?",
            "The two beliefs about the right arm, after your pulls.",
            arms,
            Axis("Belief", range=(0, 1)),
            [bars(name, ROLES[name], ARMS, belief[-1]) for name, belief in beliefs.items()]
            + [rule("Right arm", "expert", x=right_arm)] * settings.reveal,
            height=200,
        ),
        Figure(
            "Your pulls",
            "The arm of each pull, and whether it won.",
            Axis("Pull", range=(0, max(20, len(won)) + 1)),
            arms,
            [rule("Right arm", "expert", y=right_arm)] * settings.reveal
            + [points("Win", "ink", turns[won], pulled[won], size=4.5)]
            + [points("Loss", "wrong", turns[~won], pulled[~won], size=4.5)],
            height=200,
        ),
    ]
    readouts = [
        readout(f"{name.lower()}_{arm}", f"Arm {arm}", probability, group=f"{name}: its next pull")
        for name, policy in POLICIES.items()
        for arm, probability in enumerate(policy.action_probabilities(history), 1)
    ]
    return View(
        _describe_last_pull(history, beliefs), figures, readouts, actions=_list_actions(settings)
    )
