"""Deconfounded imitation from demonstrations without actions.

Exploration gives P(s′ | s, a, θ). The expert's policy then maximises the likelihood of its states,
with the action summed out, and θ inferred for each episode:

    p(s′ | s, θ) = Σₐ π(a | s, θ) P(s′ | s, a, θ)
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.confounding.discrete.action_likelihoods import (
    ActionLikelihoods,
    check_action_effects,
    check_coverage,
)
from bco_core.confounding.discrete.empirical_bayes import (
    MIN_PROBABILITY,
    StateStatistics,
    estimate_posterior_policy,
)
from bco_core.confounding.discrete.encoders import DiscreteStateEncoder, VectorStateEncoder
from bco_core.confounding.discrete.factors import PRIOR_COUNT, CategoricalFactor
from bco_core.confounding.discrete.identifiability import (
    check_identifiability,
    estimate_network_gap,
    estimate_table_gap,
)
from bco_core.confounding.discrete.imitator import Imitator
from bco_core.confounding.discrete.learner import DiscreteLearner, ExplorationFit
from bco_core.confounding.discrete.lookup_table import LookupTable
from bco_core.confounding.discrete.policy_network import (
    SHALLOW,
    CloningData,
    iter_select_policy,
    iter_train_policy,
)
from bco_core.confounding.discrete.steps import Steps
from bco_core.confounding.mixture import iter_find_latents
from bco_core.confounding.policy import compute_softmax, sample_categorical
from bco_core.confounding.spaces import NO_ACTION, Spaces
from bco_core.confounding.stages import CLONING_STAGE
from bco_core.confounding.unlabelled import action_posterior
from bco_core.models.network import Network
from bco_core.progress import Progress, ProgressGenerator, scale_progress

TABLE_ROUND_COUNT = 10  # Of EM over the episodes' latents.
POLICY_ITERATION_COUNT = 50  # Of EM over the actions, within each round.
NETWORK_ROUND_COUNT = 2
WEIGHT_SMOOTHING = 0.05  # Of each demonstration, added to all latents so that none has no data.
MAX_ROW_COUNT = 40_000  # Of sampled transitions. More would add time, but little accuracy.


class _PolicyFit(NamedTuple):
    """The policy, the episodes' weights, and the expected gap that `identifiability` defines."""

    policy: Network
    weights: Floats
    gap: float


def _count_trials(exploration: Steps, weights: Floats, spaces: Spaces) -> Floats:
    """Return the dynamics' sample sizes, of shape `(states, latents, actions)`."""
    rows = exploration.transition_rows
    pairs = exploration.previous_states[rows] * spaces.actions + exploration.actions[rows]
    row_weights = weights[exploration.episode_indices[rows]]
    pair_count = spaces.states * spaces.actions
    counts = [np.bincount(pairs, column, pair_count) for column in row_weights.T]
    smoothed_counts: Floats = (
        np.reshape(counts, (-1, spaces.states, spaces.actions)).swapaxes(0, 1) + PRIOR_COUNT
    )
    return smoothed_counts


def _count_distinct_transitions(
    encoder: DiscreteStateEncoder, steps: Steps
) -> tuple[Integers, Floats]:
    """Return one row for each distinct (s, label, s′), sorted by s, and its count per episode."""
    rows = steps.transition_rows
    states = steps.previous_states[rows]
    codes = encoder.compute_codes(states, steps.labels[rows - 1] + 1, steps.states[rows])
    codes += states * (codes.max() + 1)
    _, first_indices, code_indices = np.unique(codes, return_index=True, return_inverse=True)
    counts = np.zeros((steps.episode_count, len(first_indices)))
    np.add.at(counts, (steps.episode_indices[rows], code_indices), 1)
    return rows[first_indices], counts


def _iter_cluster_episodes(steps: Steps, rng: np.random.Generator) -> ProgressGenerator[Floats]:
    """Cluster the episodes as Markov chains. Returns weights of shape `(episodes, clusters)`."""
    rows = steps.transition_rows
    chain = CategoricalFactor(
        steps.episode_indices[rows],
        steps.previous_states[rows],
        steps.states[rows],
        steps.episode_count,
    )
    latents = yield from iter_find_latents([chain], steps.episode_count, None, rng)
    return latents.weights


def _iter_fit_policy_table(
    encoder: DiscreteStateEncoder,
    demonstrations: Steps,
    exploration: Steps,
    fit: ExplorationFit,
    rng: np.random.Generator,
) -> ProgressGenerator[_PolicyFit]:
    """Fit a tabular policy by EM."""
    action_count = encoder.spaces.actions
    rows, counts = _count_distinct_transitions(encoder, demonstrations)
    likelihoods = ActionLikelihoods.from_steps(demonstrations, rows, fit, action_count)
    states, state_starts, state_of_row = np.unique(
        demonstrations.previous_states[rows], return_index=True, return_inverse=True
    )
    # A latent with no demonstrations in a state is fitted to the pooled transitions.
    pooled_counts = counts.sum(axis=0)
    visit_counts = np.add.reduceat(pooled_counts, state_starts)[state_of_row]
    prior_counts = (PRIOR_COUNT * pooled_counts / visit_counts)[:, None]

    def optimise_policy(policy: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Return the best policy for `weights`, and each episode's log likelihood under it."""
        weighted_counts = (counts.T @ weights + prior_counts)[..., None]
        for _ in range(POLICY_ITERATION_COUNT):
            # π(a | s, θ) ∝ Σ over transitions from s of w(θ) p(a | s, s′, θ)
            posterior, marginal = action_posterior(policy[state_of_row], likelihoods.relative)
            policy = np.add.reduceat(weighted_counts * posterior, state_starts) + MIN_PROBABILITY
            policy /= policy.sum(axis=-1, keepdims=True)
        return policy, counts @ np.log(marginal)

    # Initialise with how well each latent could explain each cluster of similar episodes.
    clusters = yield from _iter_cluster_episodes(demonstrations, rng)
    policy: Floats = np.full((len(states), len(fit.log_prior), action_count), 1 / action_count)
    log_likelihoods = sum(
        membership * optimise_policy(policy, membership)[1] for membership in clusters.T[..., None]
    )
    for _ in range(TABLE_ROUND_COUNT):
        # w(θ) ∝ p(θ) p(s₀ | θ) Π p(s′ | s, θ)
        weights = compute_softmax(likelihoods.log_start + log_likelihoods)
        policy, log_likelihoods = optimise_policy(policy, weights)
        yield Progress(1)

    gap = 0.0
    if not len(demonstrations.labelled_rows):  # Recorded actions would regularise the policy.
        dynamics = likelihoods.relative * np.exp(likelihoods.log_maxima)[:, None, None]
        statistics = map(
            StateStatistics,
            np.split(counts.T @ weights + prior_counts, state_starts[1:]),
            np.split(dynamics, state_starts[1:]),
            _count_trials(exploration, fit.latents.weights, encoder.spaces)[states],
            policy,
            strict=True,
        )
        posterior = estimate_posterior_policy(list(statistics), rng)
        policy = posterior.mean
        gap = estimate_table_gap(posterior, np.add.reduceat(counts.T @ weights, state_starts))
    network = LookupTable.from_shape(encoder.spaces.states, policy[0].size)
    network.table[states] = np.log(policy + MIN_PROBABILITY).reshape(len(states), -1)
    return _PolicyFit(network, weights, gap)


def _iter_fit_policy_network(
    encoder: VectorStateEncoder,
    demonstrations: Steps,
    likelihoods: ActionLikelihoods,
    rng: np.random.Generator,
) -> ProgressGenerator[_PolicyFit]:
    """Fit a policy network by EM with gradient steps."""
    episode_indices = demonstrations.episode_indices[likelihoods.rows]
    inputs = encoder.encode_states(demonstrations.previous_states[likelihoods.rows])
    normalised = likelihoods.relative / likelihoods.relative.sum(axis=-1, keepdims=True)

    def infer_weights(policy: Floats | float) -> Floats:
        marginals = (policy * likelihoods.relative).sum(axis=-1)
        log_weights = likelihoods.log_start.copy()
        np.add.at(log_weights, episode_indices, np.log(marginals))
        return compute_softmax(log_weights)

    weights = infer_weights(1)
    for round_index in range(NETWORK_ROUND_COUNT):
        row_weights = _smooth_weights(weights)[episode_indices]
        row_weights /= row_weights.mean(axis=0) * row_weights.shape[1]
        data = CloningData(inputs, row_weights[..., None] * normalised, episode_indices)
        if round_index < NETWORK_ROUND_COUNT - 1:  # An earlier round only refines the weights.
            network = yield from iter_train_policy(data, SHALLOW, rng)
        else:
            network = yield from iter_select_policy(data, rng)
        logits = network(inputs).reshape(normalised.shape)
        policies = compute_softmax(logits.astype(float))
        weights = infer_weights(policies + MIN_PROBABILITY)
    gap = estimate_network_gap(policies, likelihoods.relative, weights[episode_indices])
    # The diagnosis samples each episode's latent as the policy was trained, so that it sees all.
    smoothed_weights = _smooth_weights(weights)
    return _PolicyFit(network, smoothed_weights / smoothed_weights.mean(axis=0), gap)


def _smooth_weights(weights: Floats) -> Floats:
    # If latents explain the states equally well, model error assigns every episode to one.
    means = weights.mean(axis=0)
    smoothed: Floats = weights + WEIGHT_SMOOTHING * means.clip(1 / len(weights))
    return smoothed


def _sample_transition_rows(steps: Steps, rng: np.random.Generator) -> Integers:
    return np.sort(rng.permutation(steps.transition_rows)[:MAX_ROW_COUNT])


def _impute_actions(
    imitator: Imitator,
    demonstrations: Steps,
    likelihoods: ActionLikelihoods,
    weights: Floats,
    rng: np.random.Generator,
) -> Steps:
    """Sample each episode's latent, and then the action in each of `likelihoods.rows`."""
    rows = likelihoods.rows
    latents = sample_categorical(weights, rng)[demonstrations.episode_indices[rows]]
    selection = np.arange(len(rows)), latents
    policy = imitator.evaluate_policy(demonstrations.previous_states[rows])[selection]
    posterior, _ = action_posterior(policy + MIN_PROBABILITY, likelihoods.relative[selection])
    actions, labels = np.full((2, len(demonstrations.states)), NO_ACTION)
    actions[rows] = labels[rows - 1] = sample_categorical(posterior, rng)
    return replace(demonstrations, actions=actions, labels=labels)


def iter_fit_state_only(
    learner: DiscreteLearner, demonstrations: Steps, exploration: Steps
) -> ProgressGenerator[Imitator]:
    """Fit an imitator to the states of `demonstrations`, and to any labels that they have."""
    encoder, rng = learner.encoder, learner.rng
    action_count = encoder.spaces.actions
    fit = yield from learner.iter_fit_exploration(exploration)
    rows = _sample_transition_rows(demonstrations, rng)
    likelihoods = ActionLikelihoods.from_steps(demonstrations, rows, fit, action_count)
    if isinstance(encoder, DiscreteStateEncoder):
        cloning = _iter_fit_policy_table(encoder, demonstrations, exploration, fit, rng)
    else:
        cloning = _iter_fit_policy_network(encoder, demonstrations, likelihoods, rng)
    policy, weights, gap = yield from scale_progress(cloning, 1, 1, stage=CLONING_STAGE)
    imitator = Imitator(encoder, fit.log_prior, fit.inference, policy)

    exploration_rows = _sample_transition_rows(exploration, rng)
    checks = check_coverage(likelihoods, exploration_rows, fit)
    checks += check_action_effects(exploration, exploration_rows, fit, action_count)
    if all(check.status != "problem" for check in checks):
        imputed = _impute_actions(imitator, demonstrations, likelihoods, weights, rng)
        checks += yield from learner.iter_check_sequential_fit(imitator, imputed, exploration, fit)
    if all(check.status != "problem" for check in checks):
        checks += check_identifiability(gap)
    imitator.checks = tuple(checks)
    return imitator
