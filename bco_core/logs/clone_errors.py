"""A trial policy's one-step errors on held-out rows, beside those of two baselines."""

from collections.abc import Sequence

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers, compute_rms
from bco_core.checks import Check
from bco_core.episodes import Transitions
from bco_core.formatting import format_list
from bco_core.logs.clone_report import EpisodeScore
from bco_core.logs.learner import build_action_reports
from bco_core.policy import Policy
from bco_core.reporting.report import ActionReport

MAX_RELATIVE_ERROR = 0.9  # A fraction of the baseline error. Above it, an action gets a warning.


def measure_one_step_errors(
    policy: Policy,
    data: Transitions,
    is_held_out: Booleans,
    episode_indices: Integers,
    episode_names: Sequence[str],
) -> tuple[list[ActionReport], dict[str, EpisodeScore], list[Check]]:
    """Return the errors of `policy` by action and by episode, with any warning.

    Args:
        policy: A policy that was trained without the held-out rows.
        data: The transitions, with the rotations aligned as `policy` aligns them.
        is_held_out: A mask over the rows of `data`.
        episode_indices: For each row of `data`, its index in `episode_names`.
        episode_names: The log's name for each episode.
    """
    codec, space, labels = policy.rotations, data.action_space, data.action_values
    assert codec
    rows = data.labelled_rows
    test_rows = rows[is_held_out[rows]]
    targets = labels[test_rows]

    def align_estimates(estimates: Floats) -> Floats:
        return codec.actions.align_values(np.broadcast_to(estimates, targets.shape), targets)

    predictions = align_estimates(policy.predictor(data, test_rows))
    errors = space.compute_errors(predictions, targets)
    # The blind guess is the training mean, or the most frequent level.
    mean_encoding = space.encode(labels[rows[~is_held_out[rows]]]).mean(axis=0)
    blind_guesses = align_estimates(space.decode(mean_encoding[None]))
    baseline_errors = space.compute_errors(blind_guesses, targets)
    still_errors = space.compute_errors(codec.build_references(data.states[test_rows]), targets)
    is_varying = (np.ptp(labels[rows], axis=0) > 0) & (baseline_errors > 0)

    actions = build_action_reports(space)
    for index, action in enumerate(actions):
        action.spread = float(baseline_errors[index])
        action.held_out_error = float(errors[index])
        if codec.joint_indices[index] >= 0:
            action.state_error = float(still_errors[index])

    scores = {}
    for episode_index, indices in _group_rows(episode_indices[test_rows]).items():
        episode_errors = space.compute_errors(predictions[indices], targets[indices])
        relative_errors = episode_errors[is_varying] / baseline_errors[is_varying]
        overall_error = float(compute_rms(relative_errors)) if is_varying.any() else 0
        scores[episode_names[episode_index]] = EpisodeScore(len(indices), overall_error)

    is_inaccurate = is_varying & (errors > MAX_RELATIVE_ERROR * baseline_errors)
    if not is_inaccurate.any():
        return actions, scores, []
    names = [space.names[index] for index in np.flatnonzero(is_inaccurate)]
    text = (
        f"The policy predicts {format_list(names)} little better than a blind guess. The expert "
        "may react to something that the states do not show, or the log may need more episodes."
    )
    return actions, scores, [Check("Held-out error", "warning", text)]


def _group_rows(keys: Integers) -> dict[int, Integers]:
    """Return the indices at which each value of `keys` occurs, in increasing order of value."""
    order = np.argsort(keys, kind="stable")
    unique_keys, group_starts = np.unique(keys[order], return_index=True)
    return dict(zip(unique_keys.tolist(), np.split(order, group_starts[1:]), strict=True))
