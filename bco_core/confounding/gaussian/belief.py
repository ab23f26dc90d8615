"""Policies whose belief about a continuous latent is Gaussian.

The natural parameters are a sum with one term per transition, like a finite belief's log weights.
They are stored as one matrix [Λ | h], where Λ is the precision and h = Λ · mean.
"""

from abc import abstractmethod
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from bco_core.arrays import Floats, Numbers
from bco_core.confounding.policy import HistoryPolicy, sample_categorical
from bco_core.episodes import Trajectory

MIN_NODE_PAIR_COUNT = 8  # Of the quadrature nodes that approximate a Gaussian expectation.


class Gaussian(NamedTuple):
    """Beliefs, with `mean` of shape `(…, size)` and `covariance` of shape `(…, size, size)`."""

    mean: Floats
    covariance: Floats

    @classmethod
    def from_natural_parameters(cls, natural_parameters: Floats) -> Self:
        """Convert [Λ | h], of shape `(…, size, size + 1)`."""
        # Σ = Λ⁻¹, and μ = Σ h
        covariance = np.linalg.inv(natural_parameters[..., :-1])
        return cls((covariance @ natural_parameters[..., -1:])[..., 0], covariance)

    def transform_normals(self, normals: Floats) -> Floats:
        """Map standard normal points ε to μ + L ε, where Σ = L Lᵀ. Returns `(n, points, size)`."""
        lower = np.linalg.cholesky(self.covariance)
        points: Floats = self.mean[:, None] + normals @ lower.swapaxes(-1, -2)
        return points


def compute_linear_evidence(
    loadings: Floats, residuals: Floats, variances: Floats | float
) -> Floats:
    """Return the term that observations r = G θ + noise add to the natural parameters.

    Args:
        loadings: G, of shape `(n, outputs, size)`.
        residuals: r, of shape `(n, outputs)`.
        variances: The noise variance, broadcastable to the shape of r.
    """
    # [Λ | h] = Gᵀ diag(σ²)⁻¹ [G | r]
    weighted_loadings = loadings / np.asarray(variances)[..., None]
    evidence: Floats = weighted_loadings.swapaxes(1, 2) @ np.dstack([loadings, residuals])
    return evidence


def compute_log_partition(natural_parameters: Floats) -> Floats:
    """Return log ∫ exp(hᵀz − ½ zᵀΛz) dz, up to a constant."""
    mean = Gaussian.from_natural_parameters(natural_parameters).mean
    # log Z = ½ hᵀμ − ½ log det Λ
    quadratic_term = (natural_parameters[..., -1] * mean).sum(axis=-1)
    log_determinant = np.linalg.slogdet(natural_parameters[..., :-1]).logabsdet
    log_partition: Floats = (quadratic_term - log_determinant) / 2
    return log_partition


def make_standard_prior(size: int) -> Floats:
    """Return the natural parameters of N(0, I), of shape `(size, size + 1)`."""
    return np.eye(size, size + 1)


@cache
def _make_quadrature_nodes(size: int) -> Floats:
    """Return points whose mean and covariance are exactly those of N(0, I)."""
    pair_count = max(MIN_NODE_PAIR_COUNT, size)
    # The columns of a discrete cosine transform are orthogonal.
    positions = np.arange(pair_count) + 0.5
    frequencies = 1 + 2 * np.arange(size)
    phases = np.pi / (2 * pair_count) * np.outer(positions, frequencies)
    nodes = np.sqrt(2) * np.cos(phases)
    return np.vstack([nodes, -nodes])


class GaussianPolicy(HistoryPolicy):
    """A policy on histories of vector states, with a Gaussian belief.

    Attributes:
        prior: The natural parameters of p(θ), of shape `(size, size + 1)`.
    """

    prior: Floats

    @property
    def latent_size(self) -> int:
        """The dimension of the latent vector."""
        return len(self.prior)

    @abstractmethod
    def evaluate_policy(self, states: Floats, latents: Floats) -> Floats:
        """Return the mean action, or the action probabilities, for n states and n latents."""

    def initialise_belief(self, states: Numbers) -> Floats:
        """Return n copies of the prior. An initial state is not used as evidence."""
        return np.tile(self.prior, (len(states), 1, 1))

    def compute_belief(self, natural_parameters: Floats) -> Gaussian:
        """Return each belief's mean and covariance."""
        return Gaussian.from_natural_parameters(natural_parameters)

    def beliefs(self, history: Trajectory) -> Gaussian:
        """Return the belief's `mean` and `covariance` in each state of `history`."""
        natural_parameters, _ = self.filter_history(history)
        return self.compute_belief(natural_parameters)

    def compute_quadrature(self, natural_parameters: Floats) -> tuple[Floats, Floats]:
        """Return latents `(n, points, size)` and weights `(n, points)` that represent n beliefs."""
        nodes = _make_quadrature_nodes(self.latent_size)
        weights = np.full((len(natural_parameters), len(nodes)), 1 / len(nodes))
        beliefs = Gaussian.from_natural_parameters(natural_parameters)
        return beliefs.transform_normals(nodes), weights

    def average_policies(self, natural_parameters: Floats, states: Numbers) -> Floats:
        """Return ∫ b(θ) π(· | s, θ) dθ, of shape `(n, actions)`."""
        latents, weights = self.compute_quadrature(natural_parameters)
        outputs = self.evaluate_policy(
            states.repeat(weights.shape[1], 0), latents.reshape(-1, self.latent_size)
        )
        averages: Floats = np.einsum("nk,nka->na", weights, outputs.reshape(*weights.shape, -1))
        return averages

    def sample_latents(self, natural_parameters: Floats, rng: np.random.Generator) -> Floats:
        """Sample one latent from each belief. Returns shape `(n, size)`."""
        normals = rng.normal(size=(len(natural_parameters), 1, self.latent_size))
        return Gaussian.from_natural_parameters(natural_parameters).transform_normals(normals)[:, 0]

    def sample_actions(
        self, natural_parameters: Floats, states: Numbers, rng: np.random.Generator
    ) -> Numbers:
        """Sample a latent, and return a sampled finite action or the mean continuous action."""
        outputs = self.evaluate_policy(states, self.sample_latents(natural_parameters, rng))
        return sample_categorical(outputs, rng) if self.spaces.has_finite_actions else outputs
