"""Empirical Bayes for a policy table that is observed only through noisy dynamics.

Maximum likelihood attributes every error in P(s′ | s, a, θ) to other actions, so a deterministic
expert is estimated as stochastic. Here each row of the table is instead a posterior mean over
candidate policies. The prior is over confidence levels, which are bins of a policy's highest
probability, and it is fitted to all the rows together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats
from bco_core.confounding.policy import compute_softmax

CANDIDATE_CONCENTRATIONS = (0.1, 0.5, 2)  # Of the Dirichlets that candidates are sampled from.
CANDIDATES_PER_CONCENTRATION = 700
LEVEL_COUNT = 16  # A deterministic policy has one further level.
JUST_BELOW_ONE = 1 - 1e-9  # Keeps the maximum-likelihood policy out of the deterministic level.
ITERATION_COUNT = 50
MIN_PROBABILITY = 1e-30  # Added before a logarithm or a division.


class StateStatistics(NamedTuple):
    """The data about the expert in one state, for every latent.

    Attributes:
        outcome_counts: The count of each next state, of shape `(outcomes, latents)`.
        dynamics: The estimate of P(s′ | s, a, θ), of shape `(outcomes, latents, actions)`.
        trial_counts: The sample size of that estimate, of shape `(latents, actions)`.
        max_likelihood_policy: Shape `(latents, actions)`.
    """

    outcome_counts: Floats
    dynamics: Floats
    trial_counts: Floats
    max_likelihood_policy: Floats


class PolicyPosterior(NamedTuple):
    """Moments of the posterior over the expert's policy table.

    Attributes:
        mean: E[π(a | s, θ)], of shape `(states, latents, actions)`.
        mode_probabilities: The probability that each action is the likeliest, of the same shape.
        max_probability: E[maxₐ π(a | s, θ)], of shape `(states, latents)`.
    """

    mean: Floats
    mode_probabilities: Floats
    max_probability: Floats


def _score_candidates(state: StateStatistics, policies: Floats) -> Floats:
    """Return the log likelihood of `policies`, of shape `(latents, candidates, actions)`."""
    visit_counts = state.outcome_counts.sum(axis=0)[:, None]
    frequencies = (state.outcome_counts.T / visit_counts)[:, None]
    predictions = policies @ state.dynamics.transpose(1, 2, 0)
    divergences = (np.log(frequencies / (predictions + MIN_PROBABILITY)) * frequencies).sum(axis=-1)
    # 1 / n_eff = 1 / n + Σ π(a)² / trials(a), since both counts are noisy
    dynamics_variances = (policies**2 / state.trial_counts[:, None]).sum(axis=-1)
    sample_sizes = 1 / (1 / visit_counts + dynamics_variances)
    # log p = −n_eff KL(frequencies ‖ predictions) + ½ (outcomes − 1) log n_eff
    log_normalisers = (len(state.outcome_counts) - 1) / 2 * np.log(sample_sizes)
    log_likelihoods: Floats = log_normalisers - sample_sizes * divergences
    return log_likelihoods


def _encode_levels(policies: Floats) -> Floats:
    """Return each policy's confidence level, one-hot on the last axis."""
    levels = np.floor(LEVEL_COUNT * policies.max(axis=-1, keepdims=True))
    return np.array(levels == np.arange(LEVEL_COUNT + 1), float)


def _compute_level_moments(state: StateStatistics, candidates: Floats, levels: Floats) -> Floats:
    """Return each level's mean of likelihood · [1, max π, π, one-hot argmax π], per latent."""
    best_policy = state.max_likelihood_policy
    # The maximum-likelihood policy is a candidate too. It wins if the data are very precise.
    tiled_candidates = np.tile(candidates, (len(best_policy), 1, 1))
    policies = np.hstack([tiled_candidates, best_policy[:, None]])
    likelihoods = compute_softmax(_score_candidates(state, policies))[..., None]
    maxima = policies.max(axis=-1, keepdims=True)
    is_mode = policies.argmax(axis=-1, keepdims=True) == np.arange(policies.shape[-1])
    terms = likelihoods * np.dstack([np.ones_like(likelihoods), maxima, policies, is_mode])
    best_terms = _encode_levels(best_policy * JUST_BELOW_ONE)[..., None] * terms[:, -1:]
    level_sizes = np.maximum(levels.sum(axis=0), 1)
    moments: Floats = (levels.T @ terms[:, :-1] + best_terms) / level_sizes[:, None]
    return moments


def estimate_posterior_policy(
    states: Sequence[StateStatistics], rng: np.random.Generator
) -> PolicyPosterior:
    """Return the posterior over π(a | s, θ) in each of `states`."""
    action_count = states[0].max_likelihood_policy.shape[1]
    samples = [
        rng.dirichlet(np.full(action_count, concentration), CANDIDATES_PER_CONCENTRATION)
        for concentration in CANDIDATE_CONCENTRATIONS
    ]
    candidates = np.vstack([np.eye(action_count), *samples])
    levels = _encode_levels(candidates)
    moments = np.array([_compute_level_moments(state, candidates, levels) for state in states])
    level_likelihoods = moments[..., 0].copy()

    smoothed_sizes = levels.sum(axis=0) + 1
    base_prior = smoothed_sizes / smoothed_sizes.sum()
    prior = base_prior
    for _ in range(ITERATION_COUNT):
        # p(level) ∝ Σ over rows of p(level | row), plus the base prior weighted as one row
        posterior = prior * level_likelihoods / (level_likelihoods @ prior)[..., None]
        prior = posterior.sum(axis=(0, 1)) + base_prior
    totals = np.einsum("l,sklm->skm", prior, moments)
    means = totals / totals[..., :1]
    policy, mode_probabilities = np.split(means[..., 2:], 2, axis=-1)
    return PolicyPosterior(policy, mode_probabilities, means[..., 1])
