"""Draw video frames in a grid, each under a caption."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats
from bco_core.labkit import Axis, Figure, Frames, Mark, Role, image, text
from bco_core.tasks.rollout import Rollout
from bco_core.video import catch

# In units of one screen's width.
SCREEN_GAP = 0.12
CAPTION_HEIGHT = 0.28
ROW_HEIGHT = 1 + CAPTION_HEIGHT + SCREEN_GAP / 2


class Screen(NamedTuple):
    """One image, or a stack for an animation, with one `alt_text` for each image."""

    caption: str
    role: Role
    images: Floats
    alt_text: str | Sequence[str]


def draw_screens(
    title: str,
    description: str,
    rows: Sequence[Sequence[Screen]],
    height: int,
    frames: Frames | None = None,
) -> Figure:
    """Lay out rows of square screens."""
    marks: list[Mark] = []
    for row_index, row in enumerate(rows):
        for column_index, (caption, role, images, alt_text) in enumerate(row):
            x = column_index * (1 + SCREEN_GAP)
            top = -row_index * ROW_HEIGHT
            arguments = alt_text, role, images, x, top - 1, x + 1, top
            is_animated = images.ndim == 3
            marks += [
                image(*arguments, frame=range(len(images))) if is_animated else image(*arguments),
                text(caption, role, x + 0.5, top + CAPTION_HEIGHT / 2),
            ]
    column_count = max(map(len, rows))
    x_axis = Axis(range=(-SCREEN_GAP / 2, column_count * (1 + SCREEN_GAP) - SCREEN_GAP / 2))
    y_axis = Axis(range=(CAPTION_HEIGHT - len(rows) * ROW_HEIGHT, CAPTION_HEIGHT))
    return Figure(title, description, x_axis, y_axis, marks, height, equal=True, frames=frames)


def make_game_screen(caption: str, role: Role, games: Rollout | None) -> Screen:
    """Return the first of `games` of Catch as an animation, or a blank screen for `None`."""
    if games is None:
        return Screen(caption, role, np.zeros((catch.SIZE, catch.SIZE)), "Not played yet")
    states = games.states[0]
    alt_text = [f"{caption}. {describe_catch_state(state)}" for state in states]
    return Screen(caption, role, render_catch_images(states), alt_text)


def render_catch_images(states: Floats) -> Floats:
    """Return an image for each state, of shape `(…, SIZE, SIZE)`."""
    return catch.render_frames(states).reshape(*states.shape[:-1], catch.SIZE, catch.SIZE)


def describe_catch_state(state: Floats) -> str:
    """Return the alt text for one state of Catch."""
    row, column, _, paddle = state
    return f"Ball in row {row:.0f}, column {column:.1f}; paddle in column {paddle:z.1f}"


def describe_brightest_pixel(frame: Floats) -> str:
    """Return alt text that locates the brightest pixel of `frame`."""
    row, column = np.unravel_index(frame.argmax(), frame.shape)
    return f"Brightest in row {row}, column {column}"
