"""A model that is nonlinear in its inputs but linear in a Gaussian latent z, and its likelihood.

    target ~ N(f(inputs) + G(inputs) z, σ(inputs)²),    z ~ N(0, I), sampled once per episode

The posterior of z is then Gaussian in closed form. With it as q, the evidence lower bound equals
the log likelihood, and no inference network has to be trained.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.confounding.episode_sums import sum_by_episode
from bco_core.confounding.gaussian.belief import (
    Gaussian,
    compute_linear_evidence,
    compute_log_partition,
)
from bco_core.models.network import Network
from bco_core.models.scaling import Scaler

HIDDEN_SIZES = (64, 64)
INITIAL_LOADING_STD = 0.1  # G = 0 is a saddle point, so G starts random.
LOG_STD_BOUNDS = -8, 2  # Keep σ finite far from the data.


@dataclass(frozen=True, eq=False)
class ResidualNetwork:
    """A linear map, plus an optional network that fits its residuals."""

    linear: Network
    network: Network | None = None

    @property
    def components(self) -> list[Network]:
        """The networks whose outputs are summed."""
        return [self.linear, self.network] if self.network else [self.linear]

    def __call__(self, inputs: Floats) -> Floats:
        terms = [component(inputs) for component in self.components]
        outputs: Floats = np.sum(terms, axis=0, dtype=float)
        return outputs

    def add_network(self, rng: np.random.Generator) -> Self:
        """Return the same function, with a new residual network whose output is zero."""
        sizes = (self.linear.sizes[0], *HIDDEN_SIZES, self.linear.sizes[-1])
        network = Network.from_sizes(sizes, rng)
        # Random biases distribute the ReLUs' breakpoints over the data.
        network.layers[0][1][:] = rng.normal(size=HIDDEN_SIZES[0])
        network.layers[-1][0][:] = 0
        return replace(self, network=network)


class LinearTerms(NamedTuple):
    """The model's predictions for n rows, as the linear problem r = G z + noise.

    Attributes:
        loadings: G, of shape `(n, targets, latent_size)`.
        residuals: r = target − f, of shape `(n, targets)`.
        variances: σ², of shape `(n, targets)`.
    """

    loadings: Floats
    residuals: Floats
    variances: Floats

    def compute_errors(self, latents: Floats) -> Floats:
        """Return r − G z, for `latents` of shape `(n, latent_size)`."""
        errors: Floats = self.residuals - (self.loadings * latents[:, None]).sum(axis=-1)
        return errors


@dataclass(frozen=True, eq=False)
class LatentLinearModel:
    """The model, on standardised inputs and targets.

    Attributes:
        heads: Outputs f, log σ and the row of G for each target, in that order.
        min_std: The lower bound on σ.
        kl_weight: Divides the evidence, as for `fit_deconfounded`.
    """

    input_scaler: Scaler
    target_scaler: Scaler
    heads: ResidualNetwork
    min_std: float
    kl_weight: float = 1

    @classmethod
    def from_data(
        cls,
        inputs: Floats,
        targets: Floats,
        latent_size: int,
        min_std: float,
        rng: np.random.Generator,
    ) -> Self:
        """Create an untrained linear model, with scalers fitted to the data."""
        head_size = latent_size + 2
        linear = Network.from_sizes((inputs.shape[1], targets.shape[1] * head_size), rng)
        linear.parameters[:] = 0
        loadings = linear.parameters.reshape(-1, head_size)[:, 2:]
        loadings[:] = rng.normal(0, INITIAL_LOADING_STD, loadings.shape)
        return cls(Scaler.fit(inputs), Scaler.fit(targets), ResidualNetwork(linear), min_std)

    def unpack_outputs(self, outputs: Floats, targets: Floats) -> LinearTerms:
        """Split the heads' `outputs`, given the standardised `targets`."""
        outputs = outputs.reshape(*targets.shape, -1)
        variances = self.min_std**2 + np.exp(2 * outputs[..., 1].clip(*LOG_STD_BOUNDS))
        return LinearTerms(outputs[..., 2:], targets - outputs[..., 0], variances)

    def compute_evidence(self, inputs: Floats, targets: Floats) -> Floats:
        """Return the term that each unstandardised row adds to the natural parameters of z."""
        outputs = self.heads(self.input_scaler(inputs))
        terms = self.unpack_outputs(outputs, self.target_scaler(targets))
        return compute_linear_evidence(*terms) / self.kl_weight


def compute_negative_log_likelihood(
    model_terms: Sequence[LinearTerms], episode_indices: Integers, priors: Floats
) -> tuple[float, list[Floats]]:
    """Compute −log p(targets) per row with z integrated out, for models that share z.

    Args:
        model_terms: Each model's terms, for a prefix of the rows.
        episode_indices: Each row's episode, sorted and numbered from 0.
        priors: The natural parameters of each episode's belief before these rows.

    Returns:
        The loss, and each model's gradient by f, log σ and G, concatenated along the last axis.
    """
    row_count = len(episode_indices)
    evidence = np.zeros((row_count, *priors.shape[1:]))
    for terms in model_terms:
        evidence[: len(terms.loadings)] += compute_linear_evidence(*terms)
    posteriors = priors + sum_by_episode(evidence, episode_indices)
    mean, covariance = Gaussian.from_natural_parameters(posteriors)
    # −2 log p = Σ (r² / σ² + log σ²) + 2 (log Z before − log Z after)
    loss = 2 * (compute_log_partition(priors) - compute_log_partition(posteriors)).sum()
    gradients = []
    for terms in model_terms:
        loadings, residuals, variances = terms
        loss += (residuals**2 / variances + np.log(variances)).sum()
        episodes = episode_indices[: len(loadings)]
        # The gradient is that of E_q[−log p(target | z)], with q held at the posterior.
        errors = terms.compute_errors(mean[episodes])
        cross_covariances = loadings @ covariance[episodes]
        expected_squares = errors**2 + (cross_covariances * loadings).sum(axis=-1)
        mean_gradient = -errors / variances
        log_std_gradient = 1 - expected_squares / variances
        loading_gradient = (
            mean_gradient[..., None] * mean[episodes, None]
            + cross_covariances / variances[..., None]
        )
        gradients.append(np.dstack([mean_gradient, log_std_gradient, loading_gradient]) / row_count)
    return float(loss) / (2 * row_count), gradients
