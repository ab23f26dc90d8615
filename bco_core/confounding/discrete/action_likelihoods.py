"""The likelihood of each action for transitions without one, and checks that it is informative."""

from typing import NamedTuple, Self

import numpy as np

from bco_core.actions import log_softmax
from bco_core.arrays import Floats, Integers
from bco_core.checks import Check, Status
from bco_core.confounding.diagnostics import UNTRIED_ACTIONS_NAME
from bco_core.confounding.discrete.empirical_bayes import MIN_PROBABILITY
from bco_core.confounding.discrete.encoders import DynamicsModel
from bco_core.confounding.discrete.learner import ExplorationFit
from bco_core.confounding.discrete.steps import Steps
from bco_core.confounding.spaces import NO_ACTION
from bco_core.formatting import format_list, format_percentage

MIN_MUTUAL_INFORMATION = 0.002  # In nats per step, between an action and its outcome.
# A transition is unexplained if its log likelihood is this margin below this quantile of
# exploration's log likelihoods.
UNEXPLAINED_MARGIN = 1
UNEXPLAINED_QUANTILE = 0.001
WARNING_UNEXPLAINED_FRACTION = 0.1
PROBLEM_UNEXPLAINED_FRACTION = 0.5


class ActionLikelihoods(NamedTuple):
    """P(s′ | s, a, θ) for every latent and action, on a subset of the expert's transitions.

    Attributes:
        rows: The transitions' indices in the demonstrations' `Steps`.
        relative: Shape `(rows, latents, actions)`, divided by the maximum in each row.
        log_maxima: The log of that maximum, of shape `(rows,)`.
        log_start: log p(θ) + log p(s₀ | θ), of shape `(episodes, latents)`.
    """

    rows: Integers
    relative: Floats
    log_maxima: Floats
    log_start: Floats

    @classmethod
    def from_steps(
        cls, demonstrations: Steps, rows: Integers, fit: ExplorationFit, action_count: int
    ) -> Self:
        """Evaluate the dynamics of `fit` on the given `rows` of `demonstrations`."""
        weights = fit.latents.weights
        is_start = demonstrations.actions == NO_ACTION
        starts = (column[is_start] for column in demonstrations.transitions)
        log_start = fit.log_prior + fit.dynamics.score_transitions(weights, *starts)
        scores = _score_all_actions(demonstrations, rows, fit.dynamics, weights, action_count)
        # A recorded action rules out the others.
        labels = demonstrations.labels[rows - 1, None, None]
        is_possible = (labels == NO_ACTION) | (labels == np.arange(action_count))
        scores = np.where(is_possible, scores, -np.inf)
        log_maxima = scores.max(axis=(1, 2))
        relative = np.exp(scores - log_maxima[:, None, None]) + MIN_PROBABILITY
        return cls(rows, relative, log_maxima, log_start)


def _score_all_actions(
    steps: Steps, rows: Integers, dynamics: DynamicsModel, weights: Floats, action_count: int
) -> Floats:
    """Return log P(s′ | s, a, θ) for every a, of shape `(rows, latents, actions)`."""
    states = steps.previous_states[rows]
    next_states = steps.states[rows]
    scores = [
        dynamics.score_transitions(weights, states, np.full_like(rows, action), next_states)
        for action in range(action_count)
    ]
    return np.stack(scores, axis=-1)


def _estimate_mutual_information(
    exploration: Steps, rows: Integers, fit: ExplorationFit, trial_counts: Integers
) -> float:
    """Estimate I(a; s′ | s, θ) in nats, by two-fold cross-validation over episodes."""
    weights = fit.latents.weights
    log_prior = np.log(trial_counts / trial_counts.sum() + MIN_PROBABILITY)
    information = 0.0
    for fold in (0, 1):
        test_rows = rows[exploration.episode_indices[rows] % 2 == fold]
        training_weights = weights * (np.arange(len(weights)) % 2 != fold)[:, None]
        scores = _score_all_actions(
            exploration, test_rows, fit.dynamics, training_weights, len(trial_counts)
        )
        # I(a; s′ | s, θ) = E[log p(a | s, s′, θ) − log p(a)]
        log_ratios = log_softmax(scores + log_prior) - log_prior
        gains = log_ratios[np.arange(len(test_rows)), :, exploration.actions[test_rows]]
        row_weights = weights[exploration.episode_indices[test_rows]]
        information += float((gains * row_weights).sum()) / len(rows)
    return information


def check_action_effects(
    exploration: Steps, rows: Integers, fit: ExplorationFit, action_count: int
) -> list[Check]:
    """Check that every action is tried, and that a transition is informative about its action."""
    actions = exploration.actions[exploration.transition_rows]
    trial_counts = np.bincount(actions, minlength=action_count)
    checks = []
    if untried_actions := np.flatnonzero(trial_counts == 0).tolist():
        text = (
            f"The exploration never takes action {format_list(untried_actions)}, "
            "so none of the expert's moves can be put down to it."
        )
        checks.append(Check(UNTRIED_ACTIONS_NAME, "warning", text))
    if _estimate_mutual_information(exploration, rows, fit, trial_counts) < MIN_MUTUAL_INFORMATION:
        text = (
            "In the exploration every action has the same effect, for each latent that was found, "
            "so the expert's states cannot say which it took. Either θ does not show in the "
            "dynamics, or the exploration depends on θ, or there is too little of it."
        )
        checks.append(Check("The actions cannot be told apart", "problem", text))
    return checks


def check_coverage(
    likelihoods: ActionLikelihoods, exploration_rows: Integers, fit: ExplorationFit
) -> list[Check]:
    """Check that the expert's transitions are about as likely as those of exploration."""
    scores = fit.dynamics.factor.score_rows(fit.latents.weights)[exploration_rows].max(axis=1)
    threshold = np.quantile(scores, UNEXPLAINED_QUANTILE) - UNEXPLAINED_MARGIN
    fraction = float((likelihoods.log_maxima < threshold).mean())
    if fraction < WARNING_UNEXPLAINED_FRACTION:
        return []
    status: Status = "problem" if fraction > PROBLEM_UNEXPLAINED_FRACTION else "warning"
    text = (
        f"No action in the exploration explains {format_percentage(fraction)} of the expert's "
        "transitions. Explore where the expert goes, with every action, and record both in the "
        "same units."
    )
    return [Check("The exploration misses the expert's moves", status, text)]
