"""Run batches of episodes. Only the simulation has access to θ; learners get `Trajectory`s."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers, Numbers, validate_integer
from bco_core.confounding.environments.continuous_tasks import Plant
from bco_core.confounding.policy import BeliefPolicy, HistoryPolicy, sample_categorical
from bco_core.confounding.spaces import Spaces
from bco_core.episodes import Demonstration, Trajectory
from bco_core.progress import drain
from bco_core.tasks.rollout import SEED_UPPER_BOUND, Rollout, iter_run_rollout

type Actor = HistoryPolicy | Literal["expert", "random"]
type Seed = int | np.random.Generator
type Query = Callable[
    [BeliefPolicy | None, int, np.random.Generator], tuple[list[Trajectory], list[Integers]]
]
"""Runs a policy (random if None) for n episodes, and returns them with the expert's labels."""


class EpisodeBatch(Protocol):
    """A batch of episodes in progress, with the θ and the current state of each."""

    latents: Numbers
    states: Numbers

    def query_expert(self) -> Floats:
        """Return the expert's action probabilities or mean action, of shape `(n, actions)`."""

    def step(self, actions: Numbers) -> Booleans:
        """Advance every episode, and return a mask of shape `(n,)`, True if it just ended."""


class Task(Protocol):
    """Anything that can be simulated: a `Family`, a `Plant`, or the swapped cart-pole."""

    @property
    def spaces(self) -> Spaces:
        """The task's state and action spaces."""

    def begin(self, episodes: int, rng: np.random.Generator) -> EpisodeBatch:
        """Start a batch of episodes."""


@dataclass(frozen=True, eq=False)
class Rollouts:
    """A batch of n episodes of up to T steps. Entries past an episode's length are undefined.

    Continuous actions and latents have a further axis, and a mean stands for a distribution.

    Attributes:
        latents: `(n,)`, the hidden θ.
        lengths: `(n,)`, the steps taken before the episode ended.
        states: `(n, T + 1)`, or `(n, T + 1, size)`.
        actions: `(n, T)`.
        expert: `(n, T, actions)`, the expert's distribution at each step.
        predicted: `(n, T, actions)`, the distribution of the actor, or of the watcher if any.
    """

    latents: Numbers
    lengths: Integers
    states: Numbers
    actions: Numbers
    expert: Floats
    predicted: Floats

    def trajectories(self) -> list[Trajectory]:
        """Return the episodes without θ, as a learner receives them."""
        return Rollout(self.states, self.actions, self.lengths).trajectories()

    def demonstrations(self) -> list[Demonstration]:
        """Return the episodes without θ or actions."""
        return [Demonstration(episode.states) for episode in self.trajectories()]

    @property
    def agreement(self) -> Floats:
        """`(n, T)`: the probability of taking the expert's likeliest action, and 0 after the end.

        On the bandit that action is the right arm, so a row's sum is the episode's score.
        """
        modal_actions = self.expert.argmax(axis=-1, keepdims=True)
        probabilities = np.take_along_axis(self.predicted, modal_actions, axis=-1)[..., 0]
        return np.where(np.arange(probabilities.shape[1]) < self.lengths[:, None], probabilities, 0)

    @property
    def squared_errors(self) -> Floats:
        """`(n, T)`: the squared distance of a continuous mean action from the expert's."""
        squares: Floats = ((self.predicted - self.expert) ** 2).sum(axis=-1)
        return squares

    @property
    def score(self) -> float:
        """The mean over episodes of the summed `agreement`."""
        return float(self.agreement.sum(axis=1).mean())


def simulate(
    task: Task,
    actor: Actor,
    episodes: int,
    horizon: int = 100,
    seed: Seed = 0,
    *,
    watcher: HistoryPolicy | None = None,
) -> Rollouts:
    """Run a batch of episodes. With one seed, every actor gets the same random numbers.

    Args:
        task: The environment to simulate.
        actor: A policy, `"expert"`, or `"random"` for exploration independent of θ. A policy
            acts as an `Agent` does.
        episodes: The number of episodes.
        horizon: The maximum number of steps per episode.
        seed: Seeds θ, the dynamics and the choice of actions.
        watcher: A policy that only predicts the actions in expert or random episodes.

    Examples:
        >>> from bco_core.confounding import bandit
        >>> round(simulate(bandit(), "expert", episodes=10).score)
        60
    """
    validate_integer("episodes", episodes)
    validate_integer("horizon", horizon)
    policy = _select_tracked_policy(task, actor, watcher)
    rng = np.random.default_rng(seed)
    batch = task.begin(episodes, rng)
    if isinstance(task, Plant):
        # A plant's actors consume different amounts of random numbers, so they get a separate rng.
        action_rng = np.random.default_rng(rng.integers(SEED_UPPER_BOUND))
        random_output = np.full((episodes, task.spaces.actions), 0)
    else:
        action_rng = rng
        random_output = np.full((episodes, task.spaces.actions), 1 / task.spaces.actions)
    previous_states = batch.states
    previous_actions: Numbers = np.zeros(0)
    natural_parameters = policy.initialise_belief(batch.states) if policy else np.zeros(0)
    expert_outputs: list[Floats] = []
    predictions: list[Floats] = []

    def sample_actions(actor_output: Floats, states: Numbers) -> Numbers:
        if not isinstance(task, Plant):
            # Sampling from the averaged policy is equivalent to sampling a latent first.
            return sample_categorical(actor_output, action_rng)
        if isinstance(actor, HistoryPolicy):
            return actor.sample_actions(natural_parameters, states, action_rng)
        if actor == "expert":
            return action_rng.normal(actor_output, task.expert_noise)
        bound = task.max_random_command
        return action_rng.uniform(-bound, bound, actor_output.shape)

    def select_actions(states: Numbers, step_index: int) -> Numbers:
        nonlocal previous_states, previous_actions, natural_parameters
        expert_outputs.append(batch.query_expert())
        baseline_output = expert_outputs[-1] if actor == "expert" else random_output
        prediction = baseline_output
        if policy:
            if step_index:
                evidence = policy.compute_evidence(previous_states, previous_actions, states)
                natural_parameters = natural_parameters + evidence
            prediction = policy.average_policies(natural_parameters, states)
        predictions.append(prediction)
        previous_states = states
        previous_actions = sample_actions(
            prediction if policy is actor else baseline_output, states
        )
        return previous_actions

    def advance_batch(_: Numbers, actions: Numbers) -> tuple[Numbers, Booleans]:
        has_ended = batch.step(actions)
        return batch.states, has_ended

    rollout = iter_run_rollout(advance_batch, select_actions, batch.states, horizon)
    states, actions, lengths = drain(rollout)
    expert = np.array(expert_outputs).swapaxes(0, 1)
    predicted = np.array(predictions).swapaxes(0, 1)
    return Rollouts(batch.latents, lengths, states, actions, expert, predicted)


def _select_tracked_policy(
    task: Task, actor: Actor, watcher: HistoryPolicy | None
) -> HistoryPolicy | None:
    """Validate `actor` and `watcher`, and return whichever of them has a belief to update."""
    if not isinstance(actor, HistoryPolicy) and actor not in ("expert", "random"):
        raise ValueError(f'actor must be a policy, "expert" or "random"; got {actor!r}')
    if watcher and isinstance(actor, HistoryPolicy):
        raise ValueError(f'watcher requires actor="expert" or "random"; got {type(actor).__name__}')
    policy = actor if isinstance(actor, HistoryPolicy) else watcher
    if policy and policy.spaces != task.spaces:
        raise ValueError(f"the policy is for {policy.spaces}, but the task has {task.spaces}")
    return policy


def expert_queries(task: Task, horizon: int = 100) -> Query:
    """Return a `query` for `fit_dagger`, which runs a policy and has the expert label each step."""

    def query_expert(
        policy: BeliefPolicy | None, episode_count: int, rng: np.random.Generator
    ) -> tuple[list[Trajectory], list[Integers]]:
        rollouts = simulate(task, policy or "random", episode_count, horizon, rng)
        padded_labels = zip(sample_categorical(rollouts.expert, rng), rollouts.lengths, strict=True)
        return rollouts.trajectories(), [labels[:length] for labels, length in padded_labels]

    return query_expert
