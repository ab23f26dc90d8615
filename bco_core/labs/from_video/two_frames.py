"""Two clones of the same games with true actions: one observes one frame, and the other two."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bco_core.labkit import Figure, Frames, Role, View, readout, seed_slider, slider
from bco_core.labs.from_video._screens import (
    Screen,
    describe_catch_state,
    draw_screens,
    make_game_screen,
    render_catch_images,
)
from bco_core.progress import drain
from bco_core.tasks.rollout import Rollout
from bco_core.video import catch
from bco_core.video.pretraining import fit_player

TITLE = "One frame, or two"
BUTTON = "Train"
TRAINING_GAME_COUNT = 200
TEST_GAME_COUNT = 200
RELEASE_COLUMN = 1.0
AMBIGUOUS_BALL_SPEED = 0.5  # Pixels per step.
PLAYERS: dict[str, tuple[str, Role]] = {
    "expert": ("Expert", "expert"),
    "one": ("One frame", "naive"),
    "two": ("Two frames", "learner"),
}


@dataclass(frozen=True)
class Settings:
    landing: float = slider("The ball shown lands in column", 9.5, 0.5, 10.5, step=0.5)
    seed: int = seed_slider()


def run(settings: Settings) -> Iterator[View]:
    """Train both clones, and yield a view after each."""
    rng = np.random.default_rng(settings.seed)
    displayed_state = catch.make_initial_states(
        np.array([RELEASE_COLUMN]), np.array([settings.landing])
    )
    test_states = np.vstack([displayed_state, catch.random_throws(TEST_GAME_COUNT, rng)])
    rollouts = {
        "expert": catch.demonstrate(test_states),
        "chase": catch.demonstrate(test_states, catch.chase_ball),
    }
    yield _build_view(rollouts, 0)
    video = catch.film(
        catch.demonstrate(catch.random_throws(TRAINING_GAME_COUNT, rng)), labelled=True
    )
    for name, use_previous_frame, progress in (("one", False, 0.5), ("two", True, 1)):
        player = drain(fit_player(video, video.actions, rng, use_previous_frame=use_previous_frame))
        rollouts[name] = catch.play(player, test_states)
        yield _build_view(rollouts, progress)


def _build_view(rollouts: dict[str, Rollout], progress: float) -> View:
    # The first game is the reader's choice, so it is not scored.
    catch_percentages = {
        name: 100 * float(catch.caught(games)[1:].mean()) for name, games in rollouts.items()
    }
    replay = draw_screens(
        "The same ball, three players",
        "A ball falls at a slant towards the paddles of the expert and of both clones.",
        [
            [
                make_game_screen(label, role, rollouts.get(name))
                for name, (label, role) in PLAYERS.items()
            ]
        ],
        height=170,
        frames=Frames("Step", catch.STEPS, per_second=4, start=catch.STEPS),
    )
    reading = "Training both clones."
    if progress == 1:
        reading = (
            f"Of {TEST_GAME_COUNT} new balls, the clone that sees one frame catches "
            f"{catch_percentages['one']:.0f}%, and the one that sees two catches "
            f"{catch_percentages['two']:.0f}%."
        )
    labels = {name: label for name, (label, _) in PLAYERS.items()} | {"chase": "Chasing the ball"}
    readouts = [
        readout(name, label, catch_percentages.get(name), "%", digits=0, group="Balls caught")
        for name, label in labels.items()
    ]
    return View(reading, [replay, _draw_ambiguous_frames()], readouts, progress=progress)


def _draw_ambiguous_frames() -> Figure:
    """Draw two balls that pass through the same position with opposite velocities."""
    velocities = np.array([-AMBIGUOUS_BALL_SPEED, AMBIGUOUS_BALL_SPEED])
    release = catch.MIDDLE - velocities
    games = catch.demonstrate(
        catch.make_initial_states(release, release + catch.STEPS * velocities)
    )
    rows = [
        [
            Screen(caption, "expert", render_catch_images(state), describe_catch_state(state))
            for caption, state in zip(
                ("Before", f"Now: go {catch.ACTION_NAMES[actions[1]]}"), states[:2], strict=True
            )
        ]
        for states, actions in zip(games.states, games.actions, strict=True)
    ]
    description = (
        "Two games whose latest frames are identical. In one the expert goes left, and in the "
        "other right. Only the frames before differ."
    )
    return draw_screens("Same frame, opposite moves", description, rows, height=250)
