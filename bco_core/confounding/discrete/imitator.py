"""The learned policy with finitely many latents. Its learners differ only in data and loss."""

from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Floats, Integers, Numbers
from bco_core.checks import Check
from bco_core.confounding.discrete.encoders import Encoder
from bco_core.confounding.policy import BeliefPolicy, compute_softmax
from bco_core.models.network import Network
from bco_core.serialization import Saveable


@dataclass(eq=False)
class Imitator(BeliefPolicy, Saveable):
    """A learned policy on histories.

    Its belief is q(θ̂ | history) = softmax(log prior + Σ f(s, a, s′)), and it acts by π(a | s, θ̂).
    The order of its latents is arbitrary.

    Attributes:
        inference: The network f.
        policy: The network that gives the logits of π for every latent.
        checks: The fit's diagnosis. Each has a `name`, a `text`, and a `status` of `"ok"`,
            `"warning"` or `"problem"`.
    """

    encoder: Encoder
    log_prior: Floats
    inference: Network
    policy: Network
    checks: tuple[Check, ...] = ()

    def __post_init__(self) -> None:
        self.spaces = self.encoder.spaces

    def compute_evidence(self, states: Numbers, actions: Integers, next_states: Numbers) -> Floats:
        """Return f(s, a, s′), of shape `(n, latents)`."""
        return self.inference(self.encoder.encode_transitions(states, actions, next_states))

    def evaluate_policy(self, states: Numbers) -> Floats:
        """Return π(a | s, θ̂), of shape `(n, latents, actions)`."""
        logits = self.policy(self.encoder.encode_states(states)).astype(float)
        return compute_softmax(np.asfortranarray(logits.reshape(len(states), self.latents, -1)))
