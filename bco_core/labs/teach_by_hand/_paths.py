"""The boards that the labs are drawn on, with their ready-made paths."""

import numpy as np

from bco_core.arrays import Floats
from bco_core.labkit.drawing import SAMPLE_RATE, Board, Ready
from bco_core.tasks.arm import WORKSPACE_BOUNDS

BOARD_CENTRE = np.mean(WORKSPACE_BOUNDS, axis=1)


def make_polyline(*corners: tuple[float, float], seconds: float) -> Floats:
    """Straight lines through `corners`, each of which takes the same time."""
    positions = np.linspace(0, len(corners) - 1, round(seconds * SAMPLE_RATE) + 1)
    return np.column_stack(
        [
            np.interp(positions, range(len(coordinates)), coordinates)
            for coordinates in np.transpose(corners)
        ]
    )


def _make_star() -> Floats:
    angles = np.arange(6) * 0.8 * np.pi
    x, y = np.sin(angles), np.cos(angles)
    corners = BOARD_CENTRE + 0.3 * np.column_stack([x, y])
    return make_polyline(*corners, seconds=4)


def _make_figure_of_eight() -> Floats:
    angles = np.linspace(0, 2 * np.pi, 3 * SAMPLE_RATE + 1)
    x, y = 0.22 * np.sin(2 * angles), 0.29 * np.cos(angles)
    path: Floats = BOARD_CENTRE + np.column_stack([x, y])
    return path


_SQUARE = (0.36, 0.22), (0.8, 0.22), (0.8, -0.22), (0.36, -0.22), (0.36, 0.22)
PATH_BOARD = Board(
    *WORKSPACE_BOUNDS,
    {
        "star": Ready("A star", [_make_star()]),
        "eight": Ready("A figure of eight", [_make_figure_of_eight()]),
        "square": Ready("A slow square", [make_polyline(*_SQUARE, seconds=8)]),
    },
)
