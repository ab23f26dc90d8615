"""Catch: a ball falls at a slant, and a slow paddle has to be under it when it lands.

A state is (ball's row, ball's column, ball's horizontal velocity, paddle's column), in pixels. Only
the expert and the renderer read it.
"""

from collections.abc import Callable

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers
from bco_core.episodes import Transitions
from bco_core.tasks.rollout import Rollout, simulate_plant
from bco_core.video.frames import spots

SIZE = 12  # The frame's height and width.
STEPS = 10  # In one game.
MIDDLE = (SIZE - 1) / 2
ACTION_NAMES = ("left", "stay", "right")
STAY = ACTION_NAMES.index("stay")
PADDLE_SPEED = 0.5  # Pixels per step.
CATCH_RADIUS = 1.0
# Vertical and horizontal standard deviations of the rendered spots.
BALL_SPREAD = (0.7, 0.7)
PADDLE_STDS = (0.3, 1.0)
# The largest distances from `MIDDLE` at which a ball starts and lands.
MAX_RELEASE_OFFSET = 5.0
MAX_LANDING_OFFSET = 5.0

Player = Callable[[Floats, Floats], Integers]
"""Maps the previous and latest frames, each `(game_count, SIZE²)`, to action indices."""


def make_initial_states(release: Floats, landing: Floats) -> Floats:
    """Return `(game_count, 4)` states of balls that travel from column `release` to `landing`."""
    return np.column_stack(np.broadcast_arrays(0, release, (landing - release) / STEPS, MIDDLE))


def random_throws(count: int, rng: np.random.Generator) -> Floats:
    """Sample `count` initial states, with independent release and landing columns."""
    offsets = rng.uniform(-1, 1, (count, 2)) * (MAX_RELEASE_OFFSET, MAX_LANDING_OFFSET)
    release, landing = (MIDDLE + offsets).T
    return make_initial_states(release, landing)


def plant(states: Floats, actions: Integers) -> Floats:
    """Return the next states. The paddle is unbounded, so every action has a visible effect."""
    row, column, velocity, paddle = states.T
    paddle = paddle + PADDLE_SPEED * (actions - STAY)
    return np.column_stack([row + 1, column + velocity, velocity, paddle])


def expert(states: Floats) -> Integers:
    """Stay for the first step, and then move towards the ball's landing column."""
    row, column, velocity, paddle = states.T
    offset = column + velocity * (STEPS - row) - paddle
    direction = np.rint(offset / PADDLE_SPEED).clip(-1, 1) * (row > 0)
    actions: Integers = STAY + direction.astype(int)
    return actions


def chase_ball(states: Floats) -> Integers:
    """Move towards the ball's current column, ignoring its velocity."""
    return expert(states * (1, 1, 0, 1))


def render_frames(states: Floats) -> Floats:
    """Return flattened frames of shape `(…, SIZE²)`. One frame does not show the velocity."""
    paddle_coordinates = np.broadcast_arrays(SIZE - 1, states[..., 3])
    paddles = np.stack(paddle_coordinates, axis=-1)
    frames = np.maximum(
        spots(states[..., :2], SIZE, BALL_SPREAD), spots(paddles, SIZE, PADDLE_STDS)
    )
    return frames.reshape(*states.shape[:-1], SIZE * SIZE)


def demonstrate(starts: Floats, rule: Callable[[Floats], Integers] = expert) -> Rollout:
    """Play a game from each of `starts` with `rule`, a policy that reads the true state."""
    return simulate_plant(plant, lambda states, _: rule(states), starts, STEPS)


def film(games: Rollout, *, labelled: bool) -> Transitions:
    """Return the games as transitions between frames, with actions only if `labelled`."""
    actions = games.actions if labelled else np.empty((*games.actions.shape, 0))
    return Rollout(render_frames(games.states), actions, games.lengths).to_transitions()


def play(player: Player, starts: Floats) -> Rollout:
    """Play a game from each of `starts`, from pixels. The first frame is its own predecessor."""
    frames: list[Floats] = []

    def select_actions(states: Floats, step_index: int) -> Integers:
        frames.append(render_frames(states))
        return player(frames[max(step_index - 1, 0)], frames[step_index])

    return simulate_plant(plant, select_actions, starts, STEPS)


def caught(games: Rollout) -> Booleans:
    """Return a mask of shape `(game_count,)`, True if the ball was caught: the game's return."""
    _, column, _, paddle = games.states[:, -1].T
    is_caught: Booleans = np.abs(column - paddle) <= CATCH_RADIUS
    return is_caught
