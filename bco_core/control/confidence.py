"""Estimate each label's reliability from the learner's transitions, whose actions are known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bco_core.actions import LABEL_TOLERANCE, compute_tolerance_probability
from bco_core.arrays import Booleans, Floats, Integers
from bco_core.checks import Check
from bco_core.control.forward_consistency import (
    ForwardRows,
    compute_label_posterior,
    compute_support,
)
from bco_core.episodes import Transitions, Window
from bco_core.formatting import format_list
from bco_core.inverse import Coverage
from bco_core.models.model import MIN_NOISE, Predictor
from bco_core.models.neighbours import compute_squared_distances
from bco_core.models.scaling import Scaler
from bco_core.progress import drain

NEIGHBOUR_COUNT = 12
MAX_REFERENCE_ROW_COUNT = 4000
MAX_COVERAGE_ROW_COUNT = 20_000
BATCH_SIZE = 500  # Bounds the size of the distance matrix.
MAX_UNSUPPORTED_FRACTION = 0.1  # Of the expert's transitions. More gives a warning.
UNIFORM_ACTION_STD = 1 / math.sqrt(3)  # Of an encoded action that is uniform on [−1, 1].


@dataclass(frozen=True, eq=False)
class LabelAssessment:
    """Compares the rows `row_indices` of `labelled` with the `learner`'s transitions.

    Each property has shape `(len(row_indices),)`.
    """

    inverse: Predictor
    policy: Predictor
    learner: Transitions
    labelled: Transitions
    row_indices: Integers

    @cached_property
    def outside_coverage(self) -> Booleans:
        """True for transitions that are far from all of the learner's."""
        window = Window(0, 1, columns=self.inverse.window.columns)
        learner_rows = self._sample_learner_rows(MAX_COVERAGE_ROW_COUNT)
        coverage = Coverage.fit(self.learner.build_windows(window, learner_rows))
        queries = self.labelled.build_windows(window, self.row_indices)
        return drain(coverage.iter_find_outside(queries))

    @cached_property
    def support(self) -> Floats:
        """1 within coverage. Outside, it falls as a forward model's residual for the label grows.

        So a cart that is only further along its track than the learner went is still supported.
        """
        support = np.ones(len(self.row_indices))
        if self.outside_coverage.any():
            uncovered_rows = self.row_indices[self.outside_coverage]
            support[self.outside_coverage] = compute_support(
                *self._build_forward_rows(uncovered_rows)
            )
        return support

    @cached_property
    def confidence(self) -> Floats:
        """The probability that each label is correct."""
        space = self.inverse.model.space
        if space.is_discrete.all():
            return compute_label_posterior(*self._build_forward_rows(self.row_indices), space)
        chance_accuracy = math.prod(
            1 / len(actuator.levels) if actuator.levels else LABEL_TOLERANCE
            for actuator in space.actuators
        )
        local_accuracy = self._estimate_local_accuracy()
        confidence: Floats = self.support * local_accuracy + (1 - self.support) * chance_accuracy
        return confidence

    def check_coverage(self, wrapper_names: Sequence[str]) -> Check:
        """Report the fraction of labels that are extrapolated, and the likely causes."""
        outside_fraction = self.outside_coverage.mean()
        text = f"{outside_fraction:.0%} of the expert's moves lie outside what the learner made"
        if outside_fraction <= MAX_UNSUPPORTED_FRACTION:
            return Check("Coverage", "ok", f"{text}.")
        unsupported_fraction = (self.support < 1).mean()
        if unsupported_fraction <= MAX_UNSUPPORTED_FRACTION:
            return Check("Coverage", "ok", f"{text}, but the learner's dynamics account for them.")
        text += (
            f", and its dynamics do not account for {unsupported_fraction:.0%}. Their labels "
            "are guesses, so the clone may fail. Allow more steps, or check that the expert has "
            "the learner's body, units and time step."
        )
        if wrapper_names:
            text += f" Were the demonstrations recorded through {format_list(wrapper_names)} too?"
        return Check("Coverage", "warning", text)

    def _estimate_local_accuracy(self) -> Floats:
        """Return the inverse model's accuracy on each label's nearest learner transitions."""
        window, model = self.inverse
        learner_rows = self._sample_learner_rows(MAX_REFERENCE_ROW_COUNT)
        actions = self.learner.action_values[learner_rows]
        inferred_actions = self.inverse(self.learner, learner_rows)
        is_correct = model.space.are_close(inferred_actions, actions)
        is_continuous = ~model.space.is_discrete
        inverse_errors = np.abs(inferred_actions - actions)[:, is_continuous]
        policy_errors = np.abs(self.policy(self.learner, learner_rows) - actions)[:, is_continuous]

        learner_windows = self.learner.build_windows(window, learner_rows)
        scaler = Scaler.fit(learner_windows)
        references = scaler(learner_windows)
        neighbour_count = min(NEIGHBOUR_COUNT, len(learner_rows))
        accuracies = []
        for start in range(0, len(self.row_indices), BATCH_SIZE):
            batch_rows = self.row_indices[start : start + BATCH_SIZE]
            queries = scaler(self.labelled.build_windows(window, batch_rows))
            distances = compute_squared_distances(queries, references)
            neighbours = distances.argpartition(neighbour_count - 1)[:, :neighbour_count]
            accuracy_bound = _compute_accuracy_bound(
                inverse_errors[neighbours].mean(axis=1), policy_errors[neighbours].mean(axis=1)
            )
            accuracies.append(np.minimum(is_correct[neighbours].mean(axis=1), accuracy_bound))
        return np.concatenate(accuracies)

    def _build_forward_rows(self, labelled_rows: Integers) -> tuple[ForwardRows, ForwardRows]:
        """Return the learner's rows to fit a forward model to, and the rows to test."""
        learner_rows = self._sample_learner_rows(MAX_REFERENCE_ROW_COUNT)
        return (
            ForwardRows.from_transitions(self.inverse, self.learner, learner_rows),
            ForwardRows.from_transitions(self.inverse, self.labelled, labelled_rows),
        )

    def _sample_learner_rows(self, max_row_count: int) -> Integers:
        """Return row indices, denser in late rounds, which lie nearest to the expert's states."""
        row_count = len(self.learner)
        if row_count <= max_row_count:
            return np.arange(row_count)
        positions = np.sqrt(np.linspace(0, 1, max_row_count)) * (row_count - 1)
        return np.unique(positions.astype(int))


def _compute_accuracy_bound(inverse_errors: Floats, policy_errors: Floats) -> Floats:
    """Bound each row's accuracy, from local errors of shape `(row_count, continuous_count)`.

    If an action has no effect, as at a joint limit, the inverse model can only predict the
    behaviour policy. Its error then equals the policy's, and it says nothing about the expert.
    """
    error_ratios = inverse_errors / policy_errors.clip(MIN_NOISE)
    label_stds = (UNIFORM_ACTION_STD * error_ratios.clip(0, 1) ** 2).clip(MIN_NOISE)
    bound: Floats = compute_tolerance_probability(label_stds).prod(axis=1)
    return bound
