"""Do demonstrations without actions determine the expert's policy?

The measure is the expected gap: the fraction of its agreement with the expert's likeliest action
that the imitator loses, because other policies lead to the same next states.
"""

import numpy as np

from bco_core.arrays import Floats
from bco_core.checks import Check
from bco_core.confounding.discrete.empirical_bayes import MIN_PROBABILITY, PolicyPosterior
from bco_core.formatting import format_percentage

MAX_GAP = 0.05
# The KL divergence, in nats, below which two actions have the same effect. For Gaussian dynamics,
# their means are then within a fifth of a standard deviation.
MIN_EFFECT_DIVERGENCE = 0.02


def estimate_table_gap(posterior: PolicyPosterior, visit_counts: Floats) -> float:
    """Return the expected gap for finite states. `visit_counts` has shape `(states, latents)`."""
    # The imitator agrees with probability Σₐ P(a is likeliest) E[π(a)], and the expert E[max π].
    agreements = (posterior.mode_probabilities * posterior.mean).sum(axis=-1)
    attainable = (visit_counts * posterior.max_probability).sum()
    return 1 - float((visit_counts * agreements).sum() / attainable)


def estimate_network_gap(policies: Floats, likelihoods: Floats, row_weights: Floats) -> float:
    """Return the expected gap for vector states, from the actions that have the same effect.

    Args:
        policies: π(a | s, θ) for each transition, of shape `(rows, latents, actions)`.
        likelihoods: P(s′ | s, a, θ), of the same shape, up to a factor for each row.
        row_weights: The weights of each row's episode, of shape `(rows, latents)`.
    """
    log_likelihoods = np.log(likelihoods)
    modes = policies.argmax(axis=-1)
    lost_row_count = 0.0
    for latent, action in np.ndindex(policies.shape[1:]):
        weights = row_weights[:, latent] * (modes[:, latent] == action)
        log_ratios = log_likelihoods[:, latent] - log_likelihoods[:, latent, action, None]
        # KL ≈ ½ E[(log ratio)²] for nearby distributions
        divergences = weights @ log_ratios**2 / (2 * weights.sum() + MIN_PROBABILITY)
        equivalent_count = np.count_nonzero(divergences < MIN_EFFECT_DIVERGENCE)
        lost_row_count += float(weights.sum()) * (1 - 1 / int(equivalent_count))
    return lost_row_count / len(row_weights)


def check_identifiability(gap: float) -> list[Check]:
    """Warn if the expected `gap` exceeds `MAX_GAP`."""
    if gap <= MAX_GAP:
        return []
    text = (
        "As far as this much data can tell, several policies lead to the same next states. The "
        f"imitator is expected to take the expert's action {format_percentage(gap)} less often "
        "than if the actions had been recorded. Record them for some episodes, or add a sensor "
        "that shows them. More episodes help only if the actions differ in their effects."
    )
    return [Check("The expert's policy cannot be identified", "warning", text)]
