"""Base classes for policies that hold a belief about the latent θ, and the agent that runs one."""

# Lets `inspect.signature` work although some annotations are imported only for type checking.
from __future__ import annotations

from abc import ABC, abstractmethod
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from bco_core.actions import log_softmax
from bco_core.arrays import Floats, Integers, Numbers, as_finite_array
from bco_core.confounding.spaces import NO_ACTION, Spaces
from bco_core.episodes import Trajectory

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


def compute_softmax(logits: Floats) -> Floats:
    """Convert `logits` to probabilities along the last axis."""
    return np.exp(log_softmax(logits))


def sample_categorical(probabilities: Floats, rng: np.random.Generator) -> Integers:
    """Sample an index along the last axis, using exactly one random number per distribution."""
    columns = np.moveaxis(probabilities, -1, 0)
    cumulative = np.array(list(accumulate(columns)))
    thresholds = rng.random(cumulative.shape[1:]) * cumulative[-1]
    indices: Integers = (cumulative <= thresholds).sum(axis=0)
    return indices


class HistoryPolicy(ABC):
    """A policy on histories. Each transition adds one term to its belief's natural parameters.

    The abstract methods work on a batch of n episodes, indexed by axis 0.

    Attributes:
        spaces: The states and actions that the policy accepts.
    """

    spaces: Spaces

    @abstractmethod
    def initialise_belief(self, states: Numbers) -> Floats:
        """Return the natural parameters of the belief in each of n initial states."""

    @abstractmethod
    def compute_evidence(self, states: Numbers, actions: Numbers, next_states: Numbers) -> Floats:
        """Return the term that each of n transitions adds to the natural parameters."""

    @abstractmethod
    def compute_belief(self, natural_parameters: Floats) -> Any:
        """Convert natural parameters to probabilities, or to a mean and a covariance."""

    @abstractmethod
    def average_policies(self, natural_parameters: Floats, states: Numbers) -> Floats:
        """Average π(· | s, θ) over each belief. Returns shape `(n, actions)`."""

    @abstractmethod
    def sample_actions(
        self, natural_parameters: Floats, states: Numbers, rng: np.random.Generator
    ) -> Numbers:
        """Sample θ from each belief, and then an action from π(· | s, θ)."""

    def filter_history(self, history: Trajectory) -> tuple[Floats, Numbers]:
        """Return the natural parameters in each state of `history`, and the validated states."""
        states, actions = self.spaces.validate_history(history)
        terms = [self.initialise_belief(states[:1])]
        if len(actions):
            terms.append(self.compute_evidence(states[:-1], actions, states[1:]))
        return np.concatenate(terms).cumsum(axis=0, dtype=float), states

    def _predict_next_action(self, history: Trajectory) -> Floats:
        natural_parameters, states = self.filter_history(history)
        return self.average_policies(natural_parameters[-1:], states[-1:]).ravel()

    def action_probabilities(self, history: Trajectory) -> Floats:
        """Return the distribution of the finite action after `history`, of shape `(actions,)`."""
        if not self.spaces.has_finite_actions:
            raise ValueError("the policy's actions are continuous; use mean_action")
        return self._predict_next_action(history)

    def mean_action(self, history: Trajectory) -> Floats:
        """Return the mean of the continuous action after `history`."""
        if self.spaces.action_shape is None:
            raise ValueError("the policy's actions are finite; use action_probabilities")
        return self._predict_next_action(history).reshape(self.spaces.action_shape)


class BeliefPolicy(HistoryPolicy):
    """A policy with finitely many latents. Its natural parameters are unnormalised log beliefs.

    Attributes:
        log_prior: log p(θ), of shape `(latents,)`.
    """

    log_prior: Floats

    @property
    def latents(self) -> int:
        """The number of values of the latent."""
        return len(self.log_prior)

    @abstractmethod
    def compute_evidence(self, states: Numbers, actions: Integers, next_states: Numbers) -> Floats:
        """Return log belief terms of shape `(n, latents)`. `NO_ACTION` marks an initial state."""

    @abstractmethod
    def evaluate_policy(self, states: Numbers) -> Floats:
        """Return π(a | s, θ), of shape `(n, latents, actions)`."""

    def initialise_belief(self, states: Numbers) -> Floats:
        """Return log p(θ) + log p(s₀ | θ), of shape `(n, latents)`."""
        evidence = self.compute_evidence(states, np.full(len(states), NO_ACTION), states)
        natural_parameters: Floats = self.log_prior.astype(float) + evidence
        return natural_parameters

    def compute_belief(self, natural_parameters: Floats) -> Floats:
        """Return the probability of each latent, of shape `(n, latents)`."""
        # Column-major order makes sums over the short last axis several times faster.
        log_beliefs = np.asfortranarray(natural_parameters)
        if (log_beliefs.max(axis=-1) == -np.inf).any():
            raise ValueError("history is impossible: it has probability 0 under every latent")
        return compute_softmax(log_beliefs)

    def beliefs(self, history: Trajectory) -> Floats:
        """Return the belief in each state of `history`, of shape `(T + 1, latents)`."""
        natural_parameters, _ = self.filter_history(history)
        return self.compute_belief(natural_parameters)

    def average_policies(self, natural_parameters: Floats, states: Numbers) -> Floats:
        """Return Σ b(θ) π(a | s, θ), of shape `(n, actions)`."""
        beliefs = self.compute_belief(natural_parameters)
        probabilities: Floats = np.einsum("nk,nka->na", beliefs, self.evaluate_policy(states))
        return probabilities

    def sample_actions(
        self, natural_parameters: Floats, states: Numbers, rng: np.random.Generator
    ) -> Numbers:
        """Sample θ from each belief, and then an action from π(· | s, θ)."""
        latents = sample_categorical(self.compute_belief(natural_parameters), rng)
        probabilities = self.evaluate_policy(states)[np.arange(len(states)), latents]
        return sample_categorical(probabilities, rng)


class Agent:
    """Runs a policy for one episode, updating its belief in constant time per step.

    Args:
        policy: A fitted imitator, or an exact policy.
        state: The episode's first state.
        seed: Seeds the sampling.

    Examples:
        >>> from bco_core.confounding import bandit, interventional
        >>> agent = Agent(interventional(bandit(arms=2)), state=0)
        >>> agent.observe(action=0, state=1)
        >>> agent.belief.round(2)
        array([0.75, 0.25])
    """

    def __init__(self, policy: HistoryPolicy, state: ArrayLike, seed: int | None = None) -> None:
        self._policy = policy
        self._rng = np.random.default_rng(seed)
        history = Trajectory(np.array([state]), [])
        # Both arrays are batches of one episode.
        self._natural_parameters, self._states = policy.filter_history(history)

    @property
    def belief(self) -> Any:
        """The current belief: each latent's probability, or a `mean` and a `covariance`."""
        beliefs = self._policy.compute_belief(self._natural_parameters)
        if isinstance(beliefs, np.ndarray):
            return beliefs[0]
        return beliefs._make(moment[0] for moment in beliefs)

    def act(self) -> Any:
        """Sample a latent, and return a sampled finite action or the mean continuous action."""
        action = self._policy.sample_actions(self._natural_parameters, self._states, self._rng)[0]
        shape = self._policy.spaces.action_shape
        return int(action) if shape is None else action.reshape(shape)

    def observe(self, action: ArrayLike, state: ArrayLike) -> None:
        """Update the belief with the executed `action` and the resulting `state`."""
        next_states, actions = self._policy.spaces.validate_arrays(
            as_finite_array("state", np.array([state])),
            as_finite_array("action", np.array([action])),
        )
        evidence = self._policy.compute_evidence(self._states, actions, next_states)
        self._natural_parameters = self._natural_parameters + evidence
        self._states = next_states
