"""The learned policy with a continuous latent."""

from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats, Numbers
from bco_core.checks import Check
from bco_core.confounding.gaussian.belief import Gaussian, GaussianPolicy
from bco_core.confounding.gaussian.latent_linear import LatentLinearModel, ResidualNetwork
from bco_core.confounding.policy import compute_softmax, sample_categorical
from bco_core.confounding.spaces import Spaces
from bco_core.episodes import unwrap_deltas
from bco_core.models.scaling import Scaler
from bco_core.serialization import Saveable


def encode_actions(actions: Numbers, spaces: Spaces) -> Floats:
    """Return shape `(n, spaces.actions)`: finite actions one-hot, and continuous ones flattened."""
    if spaces.has_finite_actions:
        return np.eye(spaces.actions).take(actions.astype(int), axis=0)
    return actions.reshape(len(actions), spaces.actions).astype(float)


@dataclass(frozen=True, eq=False)
class LatentConditionedPolicy:
    """π(a | s, z), which returns action probabilities or a mean action.

    Attributes:
        network: Outputs logits for finite actions, or a standardised continuous action.
        action_scaler: None for finite actions.
        action_bounds: The minimum and maximum, of shape `(2, actions)`. None for finite actions.
    """

    input_scaler: Scaler
    network: ResidualNetwork
    action_scaler: Scaler | None = None
    action_bounds: Floats | None = None

    def __call__(self, states: Floats, latents: Floats) -> Floats:
        outputs = self.network(self.input_scaler(np.hstack([states, latents])))
        if self.action_scaler is None or self.action_bounds is None:
            return compute_softmax(outputs)
        actions: Floats = self.action_scaler.mean + self.action_scaler.scale * outputs
        return actions.clip(self.action_bounds[0], self.action_bounds[1])


def score_latent_values(values: Floats, evidence: Floats) -> Floats:
    """Return the log likelihood of each row of `values` under n `evidence` terms: `(n, values)`."""
    # log p = hᵀz − ½ zᵀΛz = zᵀ (h − ½ Λz)
    coefficients = evidence[..., -1:] - evidence[..., :-1] @ values.T / 2
    log_likelihoods: Floats = (coefficients * values.T).sum(axis=1)
    return log_likelihoods


@dataclass(frozen=True, eq=False)
class DiscreteSupport:
    """A finite set of latent `values`, of shape `(count, size)`, with the log prior of each."""

    values: Floats
    log_prior: Floats


@dataclass(eq=False)
class GaussianImitator(GaussianPolicy, Saveable):
    """The result of `fit_deconfounded` for a continuous latent, or for continuous actions.

    Its latent is in learned coordinates, in which it is roughly standard normal.

    Attributes:
        checks: The fit's diagnosis, as for an `Imitator`.
    """

    spaces: Spaces
    prior: Floats
    dynamics: LatentLinearModel
    periods: Floats
    policy: LatentConditionedPolicy
    expert: LatentLinearModel | None = None  # Set in a naive clone, whose actions are evidence.
    support: DiscreteSupport | None = None
    checks: tuple[Check, ...] = ()

    @property
    def latents(self) -> int | None:
        """The number of values of the latent if the fit was given `latents`, or else None."""
        return len(self.support.values) if self.support else None

    def compute_evidence(self, states: Numbers, actions: Numbers, next_states: Numbers) -> Floats:
        """Return each transition's term of [Λ | h], of shape `(n, size, size + 1)`."""
        actions = encode_actions(actions, self.spaces)
        deltas = unwrap_deltas(next_states - states, self.periods)
        evidence = self.dynamics.compute_evidence(np.hstack([states, actions]), deltas)
        if self.expert:
            evidence = evidence + self.expert.compute_evidence(states, actions)
        return evidence

    def evaluate_policy(self, states: Floats, latents: Floats) -> Floats:
        """Return the mean action, or the action probabilities, for n states and n latents."""
        return self.policy(states, latents)

    def compute_quadrature(self, natural_parameters: Floats) -> tuple[Floats, Floats]:
        """Use the values of any `support` as the points, weighted by their posterior."""
        if not self.support:
            return super().compute_quadrature(natural_parameters)
        log_likelihoods = score_latent_values(self.support.values, natural_parameters - self.prior)
        latents = np.tile(self.support.values, (len(natural_parameters), 1, 1))
        return latents, compute_softmax(self.support.log_prior + log_likelihoods)

    def compute_belief(self, natural_parameters: Floats) -> Gaussian:
        """Return each belief's mean and covariance, over any `support`."""
        if not self.support:
            return super().compute_belief(natural_parameters)
        latents, weights = self.compute_quadrature(natural_parameters)
        mean = weights @ self.support.values
        offsets = latents - mean[:, None]
        return Gaussian(mean, np.einsum("nk,nki,nkj->nij", weights, offsets, offsets))

    def sample_latents(self, natural_parameters: Floats, rng: np.random.Generator) -> Floats:
        """Sample one latent from each belief, within any `support`."""
        if not self.support:
            return super().sample_latents(natural_parameters, rng)
        _, weights = self.compute_quadrature(natural_parameters)
        return self.support.values[sample_categorical(weights, rng)]
