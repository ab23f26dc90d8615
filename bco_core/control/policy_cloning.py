"""The behavioural cloning step of a round: fit the policy to the inferred labels."""

import numpy as np

from bco_core.arrays import Floats, compute_rms
from bco_core.control.method import Method
from bco_core.episodes import Transitions, Window
from bco_core.models.linear import iter_fit_linear
from bco_core.models.model_selection import Split
from bco_core.models.scaling import Scaler
from bco_core.policy import STATE_ONLY_WINDOW, Policy, iter_fit_policy, list_history_windows
from bco_core.progress import ProgressGenerator

BASE_ROW_WEIGHT = 0.3  # The weight of a stationary row. A row of average motion adds 1.
MAX_MOTION_WEIGHT = 5
# A linear policy's error on the labels, relative to a constant's. Within the first bound of the
# network's error, it is run first. Beyond the second, it is not worth the steps.
MAX_EXTRA_LINEAR_ERROR = 0.05
MAX_LINEAR_ERROR = 0.5


def iter_clone_policy(
    labelled: Transitions,
    method: Method,
    rng: np.random.Generator,
    inverse_window: Window = STATE_ONLY_WINDOW,
    initial_policy: Policy | None = None,
    *,
    is_last_round: bool = True,
) -> ProgressGenerator[Policy]:
    """Run one round's fraction of the policy's updates, continuing from `initial_policy`.

    The policy may use a history only if `inverse_window` spans more than one transition.
    """
    if inverse_window.start == 0 and inverse_window.stop <= 1:
        windows = [STATE_ONLY_WINDOW]
    else:
        windows = list_history_windows(inverse_window.anchor)
    weights = None if method.favour_motion is False else _compute_motion_weights(labelled)
    fit_functions = [method.policy_fit(initial_policy)]
    should_fit_modes = method.modes and is_last_round
    return iter_fit_policy(labelled, fit_functions, rng, windows, weights, should_fit_modes)


def iter_list_policy_kinds(
    network_policy: Policy, labelled: Transitions, rng: np.random.Generator
) -> ProgressGenerator[list[Policy]]:
    """Return `network_policy`, and a linear policy if it fits the labels, the likelier first.

    Where the demonstrations are a thin tube round an unstable point, only a line extrapolates.
    """
    window = network_policy.predictor.window
    linear_policy = yield from iter_fit_policy(labelled, [iter_fit_linear], rng, [window])
    split = Split.from_transitions(labelled)
    if not len(split.held_out_rows):
        return [network_policy]
    linear_error, network_error = (
        compute_rms(split.compute_relative_errors(policy.predictor))
        for policy in (linear_policy, network_policy)
    )
    if linear_error > MAX_LINEAR_ERROR:
        return [network_policy]
    if linear_error > network_error + MAX_EXTRA_LINEAR_ERROR:
        return [network_policy, linear_policy]
    return [linear_policy, network_policy]


def _compute_motion_weights(transitions: Transitions) -> Floats:
    """Return weights of shape `(row_count,)` that grow with the standardised change of state."""
    standardised_deltas = transitions.compute_deltas() / Scaler.fit(transitions.states).scale
    distances = np.linalg.norm(standardised_deltas, axis=1)
    relative_distances = distances / (distances.mean() or 1)
    weights: Floats = BASE_ROW_WEIGHT + np.minimum(relative_distances, MAX_MOTION_WEIGHT)
    return weights
