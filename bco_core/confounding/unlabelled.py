"""The inverse model for demonstrations without actions. `discrete/state_only.py` fits with it."""

from bco_core.arrays import Floats


def action_posterior(policy: Floats, likelihoods: Floats) -> tuple[Floats, Floats]:
    """Return the inverse model p(a | s, s′, θ) and the marginal likelihood p(s′ | s, θ).

    Args:
        policy: π(a | s, θ), with actions on the last axis.
        likelihoods: P(s′ | s, a, θ), with actions on the last axis.
    """
    # p(a, s′ | s, θ) = π(a | s, θ) P(s′ | s, a, θ)
    joint = policy * likelihoods
    marginal = joint.sum(axis=-1)
    return joint / marginal[..., None], marginal
