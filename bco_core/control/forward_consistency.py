"""Test labels against a forward model, which is a second opinion beside the inverse model.

A policy's actions follow from its states, so an inverse model can score well on the learner's
steps by predicting the policy. A forward model has to learn what each action does.
"""

from typing import NamedTuple

import numpy as np

from bco_core.actions import ActionSpace, log_softmax
from bco_core.arrays import Floats, Integers, compute_rms
from bco_core.episodes import Transitions
from bco_core.models.kernel import iter_fit_kernel
from bco_core.models.linear import iter_fit_linear
from bco_core.models.model import Examples, Predictor
from bco_core.models.scaling import Whitener
from bco_core.progress import drain

SUPPORT_INDUCING_POINT_COUNT = 128
# The forward model explains a state change if its residual is within a multiple of its RMS error.
# That tolerance is clipped to a range, in units of the scale of the learner's state changes.
ERROR_MULTIPLE = 3
MIN_TOLERANCE = 0.07
MAX_TOLERANCE = 0.25
DEGREES_OF_FREEDOM = 3  # With heavy tails, a transition that no action explains favours none.
# An action's effect is assumed to vary slowly with the state, so that the random steps still show
# it in states where the learner only followed its policy.
ACTION_RELEVANCE = 0.2
MIN_RELATIVE_RESIDUAL_STD = 1e-3


class ForwardRows(NamedTuple):
    """Each row's state history and encoded action, and the change of state that they cause."""

    histories: Floats
    actions: Floats
    deltas: Floats

    @classmethod
    def from_transitions(
        cls, inverse: Predictor, transitions: Transitions, rows: Integers
    ) -> ForwardRows:
        """Take `rows`, with the history, the delay and the columns that `inverse` uses."""
        window, model = inverse
        histories = transitions.build_windows(window._replace(stop=window.anchor), rows)
        effect_window = window._replace(start=window.anchor, stop=window.anchor + 1)
        _, deltas = np.hsplit(transitions.build_windows(effect_window, rows), 2)
        actions = model.space.encode(transitions.unmasked_action_values[rows])
        return cls(histories, actions, deltas)

    @property
    def inputs(self) -> Floats:
        """The forward model's inputs."""
        return np.hstack([self.histories, self.actions])


def compute_support(learner: ForwardRows, labelled: ForwardRows) -> Floats:
    """Score from 0 to 1 how well each row's label predicts its change of state."""
    examples = _build_examples(learner, labelled)
    kernel = drain(iter_fit_kernel(examples, inducing_point_count=SUPPORT_INDUCING_POINT_COUNT))
    linear = drain(iter_fit_linear(examples))
    queries, targets = labelled.inputs, examples.space.encode(labelled.deltas)
    kernel_residuals = np.abs(kernel(queries) - targets)
    min_residuals = np.minimum(kernel_residuals, np.abs(linear(queries) - targets))
    # On a column that it fits poorly, the kernel model may extrapolate worse than the linear.
    residuals = np.where(kernel.noise > MIN_TOLERANCE, min_residuals, kernel_residuals)
    tolerance = ERROR_MULTIPLE * compute_rms(kernel.noise)
    tolerance = tolerance.clip(MIN_TOLERANCE, MAX_TOLERANCE)
    support: Floats = tolerance / compute_rms(residuals, axis=1).clip(tolerance)
    return support


def compute_label_posterior(
    learner: ForwardRows, labelled: ForwardRows, space: ActionSpace
) -> Floats:
    """Return the probability of each row's discrete label, given its change of state."""
    examples = _build_examples(learner, labelled)
    relevances = np.ones(examples.inputs.shape[1])
    relevances[learner.histories.shape[1] :] = ACTION_RELEVANCE
    model = drain(iter_fit_kernel(examples, input_relevances=relevances))
    training_residuals = model(examples.inputs) - examples.targets
    whitening_matrix = Whitener.fit(training_residuals, MIN_RELATIVE_RESIDUAL_STD).matrix
    targets = examples.space.encode(labelled.deltas)
    variance_ratios = 1 + model.compute_leverage(labelled.inputs)

    def compute_squared_residuals(columns: slice, one_hot_level: Floats) -> Floats:
        actions = labelled.actions.copy()
        actions[:, columns] = one_hot_level
        residuals = model(labelled._replace(actions=actions).inputs) - targets
        whitened_residuals = residuals @ whitening_matrix
        squared_norms: Floats = (whitened_residuals**2).sum(axis=1)
        return squared_norms

    probabilities = np.ones(len(targets))
    exponent = -(DEGREES_OF_FREEDOM + targets.shape[1]) / 2
    for columns in space.discrete_slices:
        levels = np.eye(columns.stop - columns.start)
        squares = np.column_stack([compute_squared_residuals(columns, level) for level in levels])
        # p(a | s, s′) ∝ p(s′ | s, a) ∝ (1 + d² / ν)^−(ν + dimensions) / 2
        logits = exponent * np.log1p(squares / variance_ratios / DEGREES_OF_FREEDOM)
        posteriors = np.exp(log_softmax(logits))
        probabilities *= (posteriors * labelled.actions[:, columns]).sum(axis=1)
    return probabilities


def _build_examples(learner: ForwardRows, labelled: ForwardRows) -> Examples:
    delta_space = ActionSpace.from_actions(learner.deltas)
    targets = delta_space.encode(learner.deltas)
    rng = np.random.default_rng(0)
    return Examples(learner.inputs, targets, delta_space, rng, queries=labelled.inputs)
