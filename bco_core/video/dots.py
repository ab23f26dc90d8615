"""Video of a dot that takes one of five random actions, with an optional blob as a distractor."""

from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.video.frames import spots

FRAME_SIZE = 16
ACTION_NAMES = ("stay", "up", "down", "left", "right")
DISPLACEMENTS = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)])
DOT_STDS = (0.7, 0.7)
BLOB_STDS = (2.0, 2.0)
DOT_BRIGHTNESS = 0.4  # Leaves room for a blob that is brighter.
PIXEL_NOISE_STD = 0.004  # About one level of an 8-bit camera.


class Clips(NamedTuple):
    """Frames of shape `(pair_count, 2, FRAME_SIZE, FRAME_SIZE)`, and each pair's true actions."""

    frame_pairs: Floats
    actions: Integers
    distractor_actions: Integers


def render_dot(positions: Floats) -> Floats:
    """Draw the dot alone at each (row, column). The edges are periodic."""
    return DOT_BRIGHTNESS * spots(positions, FRAME_SIZE, DOT_STDS, wrap=True)


def sample_clips(pair_count: int, rng: np.random.Generator, blob_brightness: float = 0) -> Clips:
    """Render random actions from random positions. `blob_brightness` is relative to the dot's."""
    actions = rng.integers(len(ACTION_NAMES), size=(2, pair_count))
    starts = rng.uniform(0, FRAME_SIZE, (2, pair_count, 2))
    ends = starts + DISPLACEMENTS[actions]
    dot_positions, blob_positions = np.stack([starts, ends], axis=2)
    background = (
        blob_brightness * DOT_BRIGHTNESS * spots(blob_positions, FRAME_SIZE, BLOB_STDS, wrap=True)
    )
    noise = rng.normal(0, PIXEL_NOISE_STD, background.shape)
    return Clips(render_dot(dot_positions) + background + noise, *actions)
