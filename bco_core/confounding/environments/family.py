"""Finite Markov decision processes that differ by a hidden latent θ, and their exact policies."""

# Lets `inspect.signature` work although some annotations are imported only for type checking.
from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers, Numbers, as_float_array
from bco_core.confounding.policy import BeliefPolicy, sample_categorical
from bco_core.confounding.spaces import NO_ACTION, Spaces

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# Stands for log 0 in the expert's table. An imitator can do what no expert would, and must still
# act afterwards: this gives the limit for an expert whose mistakes become vanishingly rare.
MIN_EXPERT_LOG_PROBABILITY = -1e8
PROBABILITY_TOLERANCE = 1e-6


def _validate_distributions(name: str, values: ArrayLike, dimension_count: int) -> Floats:
    table = as_float_array(name, values, dimension_count)
    if (table < 0).any():
        raise ValueError(f"{name} must hold probabilities; got {table.min():g}")
    sums = np.ravel(table.sum(axis=-1))
    invalid_sums = sums[np.abs(sums - 1) > PROBABILITY_TOLERANCE]
    if len(invalid_sums):
        raise ValueError(
            f"{name} must hold probabilities that sum to 1 along the last axis; "
            f"got a sum of {invalid_sums[0]:.7g}"
        )
    return table


@dataclass(frozen=True, eq=False, init=False)
class Family:
    """One decision process for each value of θ, with an expert who observes θ.

    Args:
        prior: p(θ), of shape `(latents,)`. θ is drawn once an episode.
        start: p(s₀ | θ), of shape `(latents, states)`.
        dynamics: P(s′ | s, a, θ), of shape `(latents, states, actions, states)`.
        expert: π(a | s, θ), of shape `(latents, states, actions)`.
    """

    prior: Floats
    start: Floats
    dynamics: Floats
    expert: Floats

    def __init__(
        self, prior: ArrayLike, start: ArrayLike, dynamics: ArrayLike, expert: ArrayLike
    ) -> None:
        latent_count, state_count, action_count = _validate_distributions("expert", expert, 3).shape
        for name, values, shape in [
            ("prior", prior, (latent_count,)),
            ("start", start, (latent_count, state_count)),
            ("dynamics", dynamics, (latent_count, state_count, action_count, state_count)),
            ("expert", expert, (latent_count, state_count, action_count)),
        ]:
            table = _validate_distributions(name, values, len(shape))
            if table.shape != shape:
                raise ValueError(f"{name} needs shape {shape} to match expert; got {table.shape}")
            object.__setattr__(self, name, table)

    @property
    def spaces(self) -> Spaces:
        """The numbers of states and actions."""
        return Spaces(self.expert.shape[1], self.expert.shape[2])

    def exact(self, *, actions_are_evidence: bool) -> ExactPolicy:
        """Return the policy that applies Bayes' rule to the true tables."""
        return ExactPolicy(self, actions_are_evidence=actions_are_evidence)

    def begin(self, episodes: int, rng: np.random.Generator) -> _FamilyBatch:
        """Sample θ and the initial state for a batch of `episodes` episodes."""
        latents = sample_categorical(np.tile(self.prior, (episodes, 1)), rng)
        return _FamilyBatch(self, rng, latents, sample_categorical(self.start[latents], rng))


@dataclass
class _FamilyBatch:
    family: Family
    rng: np.random.Generator
    latents: Numbers
    states: Numbers

    def query_expert(self) -> Floats:
        return self.family.expert[self.latents, self.states]

    def step(self, actions: Integers) -> Booleans:
        self.states = sample_categorical(
            self.family.dynamics[self.latents, self.states, actions], self.rng
        )
        return np.zeros(len(actions), bool)


class ExactPolicy(BeliefPolicy):
    """Bayes' rule on a family's true tables, in log space.

    Args:
        family: The true decision processes.
        actions_are_evidence: Whether past actions are scored under the expert's policy.
    """

    def __init__(self, family: Family, *, actions_are_evidence: bool) -> None:
        self.spaces = family.spaces
        self._expert = family.expert.transpose(1, 0, 2)
        with np.errstate(divide="ignore"):
            self.log_prior = np.log(family.prior)
            self._log_start = np.log(family.start).T
            log_factors = np.log(family.dynamics)
            if actions_are_evidence:  # The only difference between the two policies.
                log_expert = np.maximum(np.log(family.expert), MIN_EXPERT_LOG_PROBABILITY)
                log_factors += log_expert[..., None]
        self._log_factors = np.moveaxis(log_factors, 0, -1)

    def compute_evidence(self, states: Numbers, actions: Integers, next_states: Numbers) -> Floats:
        """Return log p(s₀ | θ) at a start, and otherwise the transition's log likelihood."""
        evidence: Floats = self._log_factors[states, actions, next_states]
        is_start = actions == NO_ACTION
        evidence[is_start] = self._log_start[next_states[is_start]]
        return evidence

    def evaluate_policy(self, states: Numbers) -> Floats:
        """Return the expert's π(a | s, θ), of shape `(n, latents, actions)`."""
        return self._expert[states]


class Solvable[Exact](Protocol):
    """A task whose two beliefs are known exactly: a `Family`, or the cart in a wind."""

    def exact(self, *, actions_are_evidence: bool) -> Exact:
        """Return the conditional policy if `actions_are_evidence`, or else the interventional."""


def conditional[Exact](family: Solvable[Exact]) -> Exact:
    """Return the limit of naive cloning, with belief ∝ p(θ) p(s₀|θ) Π P(s′|s,a,θ) π(a|s,θ).

    Examples:
        >>> from bco_core.confounding import Trajectory, bandit
        >>> conditional(bandit()).action_probabilities(Trajectory([0, 1, 0], [0, 1])).round(4)
        array([0.4913, 0.1435, 0.1217, 0.1217, 0.1217])
    """
    return family.exact(actions_are_evidence=True)


def interventional[Exact](family: Solvable[Exact]) -> Exact:
    """Return the deconfounded policy, with belief ∝ p(θ) p(s₀|θ) Π P(s′|s,a,θ).

    Examples:
        >>> from bco_core.confounding import Trajectory, bandit
        >>> interventional(bandit()).action_probabilities(Trajectory([0, 1, 0], [0, 1])).round(4)
        array([0.3368, 0.1263, 0.1789, 0.1789, 0.1789])
    """
    return family.exact(actions_are_evidence=False)
