"""Loss functions for finite latents. Each returns the mean loss and its gradient by the logits."""

import numpy as np

from bco_core.actions import log_softmax
from bco_core.arrays import Floats

NATURAL_GRADIENT_WEIGHT = 0.1


def compute_negative_elbo(logits: Floats, log_joint: Floats) -> tuple[float, Floats]:
    """Compute minus the evidence lower bound, for q = softmax(`logits`).

    Both arguments have shape `(histories, latents)`.
    """
    log_q = log_softmax(logits)
    q = np.exp(log_q)
    log_ratio = log_q - log_joint
    # −ELBO = E_q[log q(θ) − log p(θ, history)]
    losses = (q * log_ratio).sum(axis=1, keepdims=True)
    # ∂/∂logits = q · (log ratio − its mean under q)
    return float(losses.mean()), q * (log_ratio - losses) / len(logits)


def compute_damped_negative_elbo(logits: Floats, log_joint: Floats) -> tuple[float, Floats]:
    """Add a natural-gradient term, which keeps the optimum but lets a saturated q recover."""
    loss, gradient = compute_negative_elbo(logits, log_joint)
    natural_gradient = log_softmax(logits) - log_joint
    natural_gradient -= natural_gradient.mean(axis=1, keepdims=True)
    return loss, gradient + NATURAL_GRADIENT_WEIGHT * natural_gradient / len(logits)


def compute_marginal_loss(logits: Floats, targets: Floats) -> tuple[float, Floats]:
    """Compute the cross-entropy of an uncertain label, with the action summed out.

    `targets`, of shape `(rows, latents, actions)`, sums over actions to each latent's weight.
    """
    log_policy = log_softmax(logits.reshape(targets.shape))
    weights = targets.sum(axis=-1, keepdims=True)
    likelihoods = np.where(weights > 0, targets, 1) / np.where(weights > 0, weights, 1)
    with np.errstate(divide="ignore"):
        log_likelihoods = np.log(likelihoods)
    # p(a | label) ∝ π(a) · likelihood(a)
    log_joint = log_policy + log_likelihoods
    log_posterior = log_softmax(log_joint)
    log_marginal = log_joint.max(axis=-1) - log_posterior.max(axis=-1)
    # ∂loss / ∂logits = weight · (π − posterior)
    gradient = weights * (np.exp(log_policy) - np.exp(log_posterior)) / len(logits)
    loss = -float((weights[..., 0] * log_marginal).sum()) / len(logits)
    return loss, gradient.reshape(logits.shape)
