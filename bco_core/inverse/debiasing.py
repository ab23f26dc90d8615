"""Undo the shrinkage of a least-squares inverse model towards the behaviour policy."""

from typing import NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers
from bco_core.episodes import Transitions, Window
from bco_core.inverse.config import InverseConfig
from bco_core.models.linear import solve_regression
from bco_core.models.sparse import group_window_inputs


class DebiasedLinearInverse(NamedTuple):
    """A linear inverse model that keeps all of an action's innovation, at the cost of more noise.

    Attributes:
        collinear_loadings: Each action's largest loading in a unit combination of actions whose
            effect is never observed, with shape `(action_count,)`.
    """

    window: Window
    weights: Floats
    offsets: Floats
    collinear_loadings: Floats

    @classmethod
    def fit(
        cls,
        data: Transitions,
        rows: Integers,
        history_length: int,
        is_read: Booleans,
        config: InverseConfig,
    ) -> DebiasedLinearInverse:
        """Fit to `rows` of `data`, whose actions are delay-aligned. See `inputs` for `is_read`."""
        window = Window(-history_length, 1)
        inputs, actions = data.build_windows(window, rows), data.action_values[rows]
        input_count, state_count = inputs.shape[1], data.states.shape[1]
        is_effect = np.arange(input_count) >= input_count - state_count
        weights, offsets, loadings = _solve_debiased(inputs, actions, is_effect, config)
        masks = is_read[group_window_inputs(input_count, state_count)].T
        for mask in np.unique(masks[~masks.all(axis=1)], axis=0):
            # The actions that these inputs determine are debiased together.
            is_included, has_mask = (masks <= mask).all(axis=1), (masks == mask).all(axis=1)
            solution = _solve_debiased(
                inputs[:, mask], actions[:, is_included], is_effect[mask], config
            )
            weights[:, has_mask] = 0
            weights[np.ix_(mask, has_mask)] = solution[0][:, has_mask[is_included]]
            offsets[has_mask] = solution[1][has_mask[is_included]]
        return cls(window, weights, offsets, loadings)

    def __call__(self, data: Transitions, rows: Integers) -> Floats:
        """Return the labels of `rows`, with shape `(len(rows), action_count)`."""
        labels: Floats = data.build_windows(self.window, rows) @ self.weights + self.offsets
        return labels


def _solve_debiased(
    inputs: Floats, actions: Floats, is_effect: Booleans, config: InverseConfig
) -> tuple[Floats, Floats, Floats]:
    """Return the weights, the offsets and the collinear loadings."""
    weights, offsets = solve_regression(inputs, actions)
    # The behaviour policy has every input but the last delta, which is the action's effect.
    policy_weights, policy_offsets = solve_regression(inputs * ~is_effect, actions)
    policy_weights[is_effect] = 0
    innovations = actions - inputs @ policy_weights - policy_offsets
    residuals = actions - inputs @ weights - offsets
    scales = innovations.std(axis=0) + 1e-9 * actions.std(axis=0) + 1e-300
    gain, loadings = _invert_shrinkage(innovations, residuals, scales, config)
    # z = policy + (model − policy) / kept
    debiased_weights = policy_weights + (weights - policy_weights) @ gain
    return debiased_weights, policy_offsets + (offsets - policy_offsets) @ gain, loadings


def _invert_shrinkage(
    innovations: Floats, residuals: Floats, scales: Floats, config: InverseConfig
) -> tuple[Floats, Floats]:
    """Return the square matrix that restores shrunk innovations, and the collinear loadings."""
    row_count = len(innovations)
    variances, axes = np.linalg.eigh((innovations / scales).T @ (innovations / scales) / row_count)
    stds = np.sqrt(variances.clip(1e-9))
    whitening = axes / stds / scales[:, None]
    # With whitened innovations, each eigenvalue of the residual covariance is a fraction lost.
    covariance = (residuals @ whitening).T @ (residuals @ whitening) / row_count
    lost_fractions, directions = np.linalg.eigh(covariance)
    kept_fractions = 1 - lost_fractions
    to_components = whitening @ directions
    from_components = directions.T @ (axes * stds).T * scales
    gain = to_components / kept_fractions.clip(config.negligible_kept_fraction, 1) @ from_components

    unexcited = axes.T[variances < config.max_collinear_variance]
    unobserved = from_components[kept_fractions < config.negligible_kept_fraction] / scales
    combinations = np.vstack([unexcited, unobserved])
    loadings = np.abs(combinations) / np.linalg.norm(combinations, axis=1, keepdims=True)
    loadings *= loadings > config.min_collinear_loading
    has_several_actions = np.count_nonzero(loadings, axis=1) > 1
    return gain, loadings[has_several_actions].max(axis=0, initial=0)


def compute_innovation_ratios(
    learner: Transitions, is_held_out: Booleans, expert: Transitions, config: InverseConfig
) -> Floats:
    """Return the size of the expert's state innovations over the learner's: `(state_count,)`."""
    history_length = min(
        config.budget.max_history_length,
        int(learner.steps_before.max()),
        int(expert.steps_before.max()),
    )
    window = Window(-history_length, 0)
    train_rows = np.flatnonzero(learner.has_full_window(window) & ~is_held_out)
    held_out_rows = np.flatnonzero(learner.has_full_window(window) & is_held_out)
    weights, offsets = solve_regression(
        learner.build_windows(window, train_rows), learner.compute_deltas(train_rows)
    )

    def measure_innovations(data: Transitions, rows: Integers) -> Floats:
        innovations = (
            data.compute_deltas(rows) - data.build_windows(window, rows) @ weights - offsets
        )
        sizes: Floats = np.quantile(np.abs(innovations), config.level, axis=0)
        return sizes

    learner_sizes = measure_innovations(
        learner, held_out_rows if len(held_out_rows) else train_rows
    )
    expert_sizes = measure_innovations(expert, np.flatnonzero(expert.has_full_window(window)))
    expert_stds = expert.compute_deltas().std(axis=0)
    ratios: Floats = expert_sizes / (learner_sizes + 1e-6 * expert_stds + 1e-300)
    return ratios
