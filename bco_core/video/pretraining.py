"""Learn Catch from its frames: an inverse model that labels video, and a policy cloned from labels.

Both are linear, and both use the horizontal motion between two frames as features.
"""

from collections.abc import Callable

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.episodes import Transitions
from bco_core.models.network import Network
from bco_core.models.training import compute_cross_entropy, iter_train_network
from bco_core.progress import ProgressGenerator
from bco_core.video.catch import ACTION_NAMES, SIZE, Player
from bco_core.video.frames import compute_horizontal_motion

MOTION_GAIN = 3  # Puts a policy's motion inputs on the scale of its pixels.
MIN_VARIANCE = 1e-3  # Stops a pixel row that is constant in a small sample from dominating.
UPDATE_COUNT = 400
BATCH_SIZE = 32
LEARNING_RATE = 0.3

Labeller = Callable[[Transitions], Integers]
"""Maps transitions between frames to the inferred action indices, of shape `(row_count,)`."""


def fit_labeller(labelled: Transitions) -> Labeller:
    """Fit the inverse model p(aₜ | oₜ, oₜ₊₁) to `labelled` transitions between frames.

    It is diagonal linear discriminant analysis of the motion in each pixel row. Rows with a large
    variance within an action get little weight, which excludes the ball.
    """
    _validate_actions(labelled, labelled.actions)
    motions = _compute_motion(labelled.states, labelled.next_states)
    actions, action_indices = np.unique(labelled.actions, return_inverse=True)
    mean_motions = np.array(
        [motions[labelled.actions == action].mean(axis=0) for action in actions]
    )
    variances = ((motions - mean_motions[action_indices]) ** 2).mean(axis=0) + MIN_VARIANCE

    def label_video(video: Transitions) -> Integers:
        # argmin over a of Σ (m − μₐ)² / σ², the most likely action if motion is Gaussian
        deviations = _compute_motion(video.states, video.next_states)[:, None] - mean_motions
        distances = (deviations**2 / variances).sum(axis=2)
        return np.asarray(actions[distances.argmin(axis=1)])

    return label_video


def fit_player(
    video: Transitions,
    actions: Integers,
    rng: np.random.Generator,
    *,
    use_previous_frame: bool = True,
) -> ProgressGenerator[Player]:
    """Fit π(aₜ | oₜ₋₁, oₜ) to `actions`, or π(aₜ | oₜ) without `use_previous_frame`."""
    _validate_actions(video, actions)

    def build_inputs(previous: Floats, latest: Floats) -> Floats:
        if not use_previous_frame:
            return latest
        return np.hstack([latest, MOTION_GAIN * _compute_motion(previous, latest)])

    # A game's first frame is its own predecessor: the row before it belongs to another game.
    previous_rows = np.arange(len(video)) - (video.steps_before > 0)
    inputs = build_inputs(video.states[previous_rows], video.states)
    targets = np.eye(len(ACTION_NAMES))[actions]
    # Double precision keeps a browser's result equal to a native one.
    network = Network.from_sizes((inputs.shape[1], len(ACTION_NAMES)), rng, np.float64)
    network.parameters[:] = 0  # Otherwise a pixel that is always zero would keep a random weight.
    yield from iter_train_network(
        network,
        inputs,
        targets,
        compute_cross_entropy,
        rng,
        updates=UPDATE_COUNT,
        batch=BATCH_SIZE,
        rate=LEARNING_RATE,
    )
    return lambda previous, latest: network(build_inputs(previous, latest)).argmax(axis=1)


def _compute_motion(before: Floats, after: Floats) -> Floats:
    return compute_horizontal_motion(before.reshape(-1, SIZE, SIZE), after.reshape(-1, SIZE, SIZE))


def _validate_actions(video: Transitions, actions: Integers) -> None:
    if actions.shape != (len(video),):
        raise ValueError(
            f"the actions have shape {actions.shape}; expected ({len(video)},), one for each step"
        )
