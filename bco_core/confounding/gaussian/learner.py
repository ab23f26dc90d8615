"""Deconfounded imitation with a continuous latent, and its naive counterpart.

As with finite latents, a model of the dynamics and an approximate model of the expert together
infer each episode's latent. A policy is cloned on those latents, and the imitator then infers from
the dynamics alone.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.confounding.gaussian.belief import (
    Gaussian,
    compute_log_partition,
    make_standard_prior,
)
from bco_core.confounding.gaussian.dataset import Dataset
from bco_core.confounding.gaussian.diagnostics import check_imitator, iter_measure_expert_fit
from bco_core.confounding.gaussian.imitator import (
    DiscreteSupport,
    GaussianImitator,
    LatentConditionedPolicy,
    score_latent_values,
)
from bco_core.confounding.gaussian.latent_linear import ResidualNetwork
from bco_core.confounding.gaussian.models import iter_fit_models
from bco_core.confounding.gaussian.training import is_nonlinear
from bco_core.confounding.mixture import fit_log_prior, iter_find_latents
from bco_core.confounding.stages import CLONING_STAGE, DIAGNOSIS_STAGE, DYNAMICS_STAGE
from bco_core.models.network import Network
from bco_core.models.scaling import Scaler
from bco_core.models.training import (
    compute_cross_entropy,
    compute_squared_error,
    iter_train_network,
)
from bco_core.progress import Progress, ProgressGenerator, scale_progress

DEFAULT_LATENT_SIZE = 2
LATENT_ERROR_STDS = np.geomspace(0.003, 3, 13)  # The candidates for τ in `_discount_evidence`.
CLONING_UPDATE_COUNT = 3000
CLONING_BATCH_SIZE = 128
CLONING_LEARNING_RATE = 0.01
CLONING_START_FRACTION = 0.8  # Of the progress bar.
# Relative to the largest. A redundant latent dimension is nearly collinear, and gets no weight.
MIN_SINGULAR_VALUE = 1e-3


def _discount_evidence(evidence: Floats, priors: Floats) -> Floats:
    """Allow for an error η ~ N(0, τ² I) in the latent that an approximate model infers.

    τ maximises the marginal likelihood of `evidence` under the beliefs in `priors`.
    """
    size = evidence.shape[1]
    candidates = []
    for std in LATENT_ERROR_STDS:
        # Integrating η out leaves (I + τ²Λ)⁻¹ [Λ | h], and a constant.
        inflation = np.eye(size) + std**2 * evidence[..., :-1]
        discounted = np.linalg.solve(inflation, evidence)
        error_posteriors = make_standard_prior(size) / std**2 + evidence
        constants = compute_log_partition(error_posteriors) - size * np.log(std)
        score = float((compute_log_partition(priors + discounted) + constants).sum())
        candidates.append((score, discounted))
    _, best_evidence = max(candidates, key=lambda candidate: candidate[0])
    return best_evidence


def _sample_row_latents(
    posteriors: Gaussian, episode_indices: Integers, rng: np.random.Generator
) -> Floats:
    """Sample a latent for each row, so that the policy learns to ignore uncertain dimensions."""
    lower = np.linalg.cholesky(posteriors.covariance)[episode_indices]
    normals = rng.normal(size=(len(episode_indices), posteriors.mean.shape[1], 1))
    latents: Floats = posteriors.mean[episode_indices] + (lower @ normals)[..., 0]
    return latents


def _iter_clone_policy(
    data: Dataset, latents: Floats, budget: float, rng: np.random.Generator
) -> ProgressGenerator[LatentConditionedPolicy]:
    """Fit π(a | s, z) to the demonstrations, given the latent of each of their rows."""
    has_finite_actions = data.spaces.has_finite_actions
    inputs = np.hstack([data.states[data.expert_rows], latents])
    targets = data.actions[data.expert_rows]
    input_scaler = Scaler.fit(inputs)
    action_scaler = Scaler.fit(targets)
    inputs = input_scaler(inputs)
    network = ResidualNetwork(Network.from_sizes((inputs.shape[1], data.spaces.actions), rng))
    network.linear.parameters[:] = 0
    if not has_finite_actions:
        # Both sides are centred, so least squares needs no intercept.
        targets = action_scaler(targets)
        slopes = np.linalg.lstsq(inputs, targets, rcond=MIN_SINGULAR_VALUE)[0]
        network.linear.layers[0][0][:] = slopes
        targets = targets - network(inputs)
    if has_finite_actions or is_nonlinear(inputs, targets, np.zeros(len(inputs), int), rng):
        network = network.add_network(rng)
        yield from iter_train_network(
            network.components[-1],
            inputs,
            targets,
            compute_cross_entropy if has_finite_actions else compute_squared_error,
            rng,
            updates=math.ceil(budget * CLONING_UPDATE_COUNT),
            batch=CLONING_BATCH_SIZE,
            rate=CLONING_LEARNING_RATE,
        )
    if has_finite_actions:
        return LatentConditionedPolicy(input_scaler, network)
    bounds = np.array([data.actions.min(axis=0), data.actions.max(axis=0)])
    return LatentConditionedPolicy(input_scaler, network, action_scaler, bounds)


@dataclass(frozen=True, eq=False)
class _LatentValueFactor:
    """A `mixture.Factor` over the episodes' `evidence`, where each component is one value of z."""

    evidence: Floats

    def _pool_evidence(self, weights: Floats) -> Floats:
        prior = make_standard_prior(self.evidence.shape[1])
        pooled: Floats = prior + np.tensordot(weights.T, self.evidence, 1)
        return pooled

    def fit_values(self, weights: Floats) -> Floats:
        return Gaussian.from_natural_parameters(self._pool_evidence(weights)).mean

    def score_episodes(self, weights: Floats) -> Floats:
        return score_latent_values(self.fit_values(weights), self.evidence)

    def compute_log_evidence(self, weights: Floats) -> float:
        return float(compute_log_partition(self._pool_evidence(weights)).sum())


def _fit_prior(posteriors: Gaussian) -> Floats:
    """Return the natural parameters of the Gaussian that best fits the episodes' posteriors."""
    mean = posteriors.mean.mean(axis=0)
    offsets = posteriors.mean - mean
    # Σ = Cov[μ] + E[Σ], with the standard prior counted as one more episode
    scatter = offsets.T @ offsets + posteriors.covariance.sum(axis=0) + np.eye(len(mean))
    precision = np.linalg.inv(scatter / (len(offsets) + 1))
    return np.column_stack([precision, precision @ mean])


def iter_fit_gaussian_imitator(
    data: Dataset,
    rng: np.random.Generator,
    *,
    latent_size: int | None,
    max_latent_count: int | None,
    kl_weight: float = 1,
    budget: float = 1,
    is_naive: bool = False,
) -> ProgressGenerator[GaussianImitator]:
    """Fit an imitator whose latent is a vector, restricted to `max_latent_count` values if given.

    `budget` is the fraction of the networks' updates to run. Below 1, the check is skipped too.
    A naive imitator also treats its actions as evidence.
    """
    latent_size = latent_size or DEFAULT_LATENT_SIZE
    fraction = CLONING_START_FRACTION
    fitting = iter_fit_models(data, latent_size, budget, rng)
    dynamics, expert = yield from scale_progress(fitting, 0, fraction, stage=DYNAMICS_STAGE)

    prior = make_standard_prior(latent_size)
    dynamics_evidence = dynamics.compute_episode_evidence(data.episode_indices)
    expert_evidence = expert.compute_episode_evidence(data.episode_indices)
    evidence = dynamics_evidence + _discount_evidence(expert_evidence, prior + dynamics_evidence)
    posteriors = Gaussian.from_natural_parameters(prior + evidence)
    expert_indices = data.episode_indices[data.expert_rows]
    latents = _sample_row_latents(posteriors, expert_indices, rng)
    support = None
    if max_latent_count:
        factor = _LatentValueFactor(evidence)
        search = iter_find_latents([factor], len(evidence), max_latent_count, rng)
        weights, _ = yield from scale_progress(search, fraction, fraction)
        support = DiscreteSupport(factor.fit_values(weights), fit_log_prior(weights))
        latents = (weights @ support.values)[expert_indices]

    cloning = _iter_clone_policy(data, latents, budget, rng)
    policy = yield from scale_progress(cloning, fraction, 1, stage=CLONING_STAGE)
    imitator = GaussianImitator(
        data.spaces,
        prior=_fit_prior(posteriors),
        dynamics=replace(dynamics.model, kl_weight=kl_weight),
        periods=data.periods,
        policy=policy,
        expert=expert.model if is_naive else None,
        support=support,
    )
    if budget == 1 and not is_naive:
        measurement = iter_measure_expert_fit(data, latent_size, rng)
        expert_fit = yield from scale_progress(measurement, 1, 1, stage=DIAGNOSIS_STAGE)
        check = check_imitator(imitator, data, dynamics_evidence, expert.model, expert_fit, rng)
        imitator.checks = (check,)
    yield Progress(1, CLONING_STAGE, latest=imitator)
    return imitator
