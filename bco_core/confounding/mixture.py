"""Search for the mixture of latents that maximises the evidence lower bound.

    bound = Σ over episodes  E_q[log p(θ) + log p(episode | θ)] + entropy of q

Coordinate ascent (EM) alone stops in local optima, where one latent stands for two true ones or two
for one. So the search starts from a single latent, and splits or removes one whenever that raises
the bound. The models' parameters are integrated out of the bound, so a redundant latent lowers it,
and a high limit on their number does no harm.

Throughout, `weights[e, k]` is q(θ = k) for episode e.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from bco_core.actions import log_softmax
from bco_core.arrays import Floats
from bco_core.confounding.policy import compute_softmax
from bco_core.confounding.stages import SEARCH_STAGE
from bco_core.progress import Progress, ProgressGenerator

DEFAULT_MAX_LATENT_COUNT = 64  # A continuous θ would support ever more.
# Exceeding the limit and then removing latents escapes optima that splits cannot.
EXTRA_LATENT_COUNT = 2
SEEDED_SPLIT_COUNT = 10
SEED_GROUP_SIZE = 3  # The episodes in the first pass of a seeded split.
MIN_GROUP_SIZE_EXPONENT = 0.3  # The second pass takes (episodes / 2) to a power from this to 1.
MIN_BOUND_GAIN = 1  # In nats, for a split or a removal to be accepted.
WEIGHT_TOLERANCE = 0.05  # EM stops when the total absolute change in the weights is below this.
SEARCH_ITERATION_COUNT = 20
FINAL_ITERATION_COUNT = 100
PRIOR_CONCENTRATIONS = 4.0 ** np.arange(7)  # Of the candidate Dirichlet priors on p(θ).
LOG_EPSILON = 1e-300  # Keeps 0 · log 0 finite.

compute_log_gamma = np.vectorize(math.lgamma, otypes=[float])


class Factor(Protocol):
    """A model of one factor of an episode's likelihood, with parameters for each latent."""

    def score_episodes(self, weights: Floats) -> Floats:
        """Fit to `weights`, and return log likelihoods of shape `(episodes, latents)`."""

    def compute_log_evidence(self, weights: Floats) -> float:
        """Return the log likelihood with the parameters integrated out."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """The episodes' `weights`, and the evidence lower `bound` that they achieve, in nats."""

    weights: Floats
    bound: float

    @property
    def latent_count(self) -> int:
        """The number of mixture components."""
        return int(self.weights.shape[1])


class LatentWeights(NamedTuple):
    """The search's result: the weights after, and before, reduction to the limit on latents."""

    weights: Floats
    unlimited_weights: Floats


def _estimate_log_proportions(weights: Floats, concentration: float = 1) -> Floats:
    """Return the log posterior mean of p(θ) under a symmetric Dirichlet prior."""
    return log_softmax(np.log(weights.sum(axis=0) + concentration))


def _score_proportions(weights: Floats, concentration: float = 1) -> float:
    """Return the Dirichlet-multinomial log likelihood of the latents' episode counts."""
    prior = np.full(weights.shape[1], concentration)
    counts = prior + weights.sum(axis=0)
    terms = compute_log_gamma(counts) - compute_log_gamma(prior)
    return float(terms.sum() - compute_log_gamma(counts.sum()) + compute_log_gamma(prior.sum()))


def fit_log_prior(weights: Floats) -> Floats:
    """Return log p(θ), shrunk towards uniform by averaging over `PRIOR_CONCENTRATIONS`."""
    scores = [_score_proportions(weights, alpha) for alpha in PRIOR_CONCENTRATIONS]
    log_proportions = [_estimate_log_proportions(weights, alpha) for alpha in PRIOR_CONCENTRATIONS]
    concentration_posterior = compute_softmax(np.array(scores))
    proportions = concentration_posterior @ np.exp(log_proportions)
    return log_softmax(np.log(proportions))


def _score_episodes(factors: Sequence[Factor], weights: Floats) -> Floats:
    # Column-major order makes the sums over the few latents several times faster.
    return np.asfortranarray(sum(factor.score_episodes(weights) for factor in factors))


def _compute_log_joint(factors: Sequence[Factor], weights: Floats) -> Floats:
    # log p(θ, episode) = log p(θ) + Σ over factors log p(episode | θ)
    log_joint: Floats = _estimate_log_proportions(weights) + _score_episodes(factors, weights)
    return log_joint


def _fit_mixture(
    factors: Sequence[Factor], weights: Floats, iteration_count: int = SEARCH_ITERATION_COUNT
) -> Mixture:
    """Run EM from the initial `weights`."""
    for _ in range(iteration_count):
        previous_weights = weights
        # q(θ) ∝ p(θ, episode)
        weights = compute_softmax(_compute_log_joint(factors, weights))
        if np.abs(weights - previous_weights).sum() < WEIGHT_TOLERANCE:
            break
    entropy = -(weights * np.log(weights + LOG_EPSILON)).sum()
    log_evidence = sum(factor.compute_log_evidence(weights) for factor in factors)
    return Mixture(weights, float(log_evidence + _score_proportions(weights) + entropy))


def _add_latent(weights: Floats, new_weights: Floats) -> Floats:
    """Append the column `new_weights`, and rescale the others so that rows still sum to 1."""
    return np.column_stack([weights * (1 - new_weights[:, None]), new_weights])


def _propose_splits(
    factors: Sequence[Factor], weights: Floats, rng: np.random.Generator
) -> Iterator[Floats]:
    """Yield initial weights with one more latent."""
    episode_count = len(weights)
    # Halve a latent at random. If it covers two large groups, EM separates them.
    for latent in np.argsort(-weights.sum(axis=0)):
        yield _add_latent(weights, weights[:, latent] * rng.integers(2, size=episode_count))
    # A rare group needs a better start: one seed episode, and the episodes most similar to it.
    scores = (weights * _score_episodes(factors, weights)).sum(axis=1)
    worst_first = np.argsort(scores)
    for attempt in range(SEEDED_SPLIT_COUNT):
        if attempt % 2:
            seed_episode = worst_first[int(episode_count ** rng.random()) - 1]
        else:
            seed_episode = rng.integers(episode_count)
        new_weights = (np.arange(episode_count) == seed_episode).astype(float)
        final_size = int((episode_count / 2) ** rng.uniform(MIN_GROUP_SIZE_EXPONENT, 1))
        for group_size in (SEED_GROUP_SIZE, final_size):
            gains = _score_episodes(factors, new_weights[:, None])[:, 0] - scores
            min_gain = np.sort(gains)[-min(max(group_size, 1), episode_count)]
            new_weights = (gains >= min_gain).astype(float)
        yield _add_latent(weights, new_weights)


def _propose_removals(factors: Sequence[Factor], weights: Floats) -> Iterator[Floats]:
    """Yield initial weights with one latent fewer, removing the smallest first."""
    if weights.shape[1] > 1:
        log_joint = _compute_log_joint(factors, weights)
        for latent in np.argsort(weights.sum(axis=0)):
            yield compute_softmax(np.delete(log_joint, latent, axis=1))


def iter_find_latents(
    factors: Sequence[Factor],
    episode_count: int,
    max_latent_count: int | None,
    rng: np.random.Generator,
) -> ProgressGenerator[LatentWeights]:
    """Return each episode's weight on each latent, in the best mixture found.

    The log likelihoods of `factors` add up to an episode's.
    """
    max_latent_count = max_latent_count or DEFAULT_MAX_LATENT_COUNT
    best = _fit_mixture(factors, np.ones((episode_count, 1)))
    has_improved = True
    while has_improved:
        has_improved = False
        can_split = best.latent_count < max_latent_count + EXTRA_LATENT_COUNT
        splits = _propose_splits(factors, best.weights, rng) if can_split else ()
        for proposal in chain(splits, _propose_removals(factors, best.weights)):
            candidate = _fit_mixture(factors, proposal)
            has_improved = candidate.bound > best.bound + MIN_BOUND_GAIN
            if has_improved:
                best = candidate
            yield Progress(0, SEARCH_STAGE, -best.bound / episode_count)
            if has_improved:
                break
    unlimited = best
    while best.latent_count > max_latent_count:
        removals = _propose_removals(factors, best.weights)
        candidates = (_fit_mixture(factors, proposal) for proposal in removals)
        best = max(candidates, key=lambda mixture: mixture.bound)
        yield Progress(0, SEARCH_STAGE, -best.bound / episode_count)
    weights = _fit_mixture(factors, best.weights, FINAL_ITERATION_COUNT).weights
    return LatentWeights(weights, weights if best is unlimited else unlimited.weights)
