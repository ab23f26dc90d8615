"""Grey frames from 0 (black) to 1 (white). Row 0 is the top, and positions are in pixels."""

import numpy as np

from bco_core.arrays import Floats


def spots(positions: Floats, size: int, stds: tuple[float, float], *, wrap: bool = False) -> Floats:
    """Draw a Gaussian spot at each (row, column) of `positions`, one to a frame.

    Args:
        positions: Shape `(…, 2)`. The frames have shape `(…, size, size)`.
        size: The frame's height and width.
        stds: The spot's vertical and horizontal standard deviations.
        wrap: Whether the frame's edges are periodic.
    """
    offsets = np.arange(size) - positions[..., None]
    if wrap:
        offsets = (offsets + size / 2) % size - size / 2
    profiles = np.exp(-0.5 * (offsets / np.array(stds)[:, None]) ** 2)
    frames: Floats = profiles[..., 0, :, None] * profiles[..., 1, None, :]
    return frames


def compute_horizontal_motion(before: Floats, after: Floats) -> Floats:
    """Return the net rightward flow of brightness in each row of pixels, of shape `(…, height)`.

    The sum along the row makes it invariant to horizontal translation.
    """
    # m = Σ_c o(c) · o′(c + 1) − o(c + 1) · o′(c)
    flow: Floats = before[..., :-1] * after[..., 1:] - before[..., 1:] * after[..., :-1]
    return np.asarray(flow.sum(axis=-1))
