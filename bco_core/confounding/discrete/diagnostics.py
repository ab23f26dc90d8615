"""Measurements and checks of a fit with finitely many latents and actions."""

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.checks import Check
from bco_core.confounding.diagnostics import (
    CONFOUNDED_EXPLORATION,
    INSUFFICIENT_DATA_NAME,
    UNINFORMATIVE_DYNAMICS,
    Agreement,
    FailureCause,
    describe_untried_actions,
)
from bco_core.confounding.discrete.encoders import Encoder
from bco_core.confounding.discrete.imitator import Imitator
from bco_core.confounding.discrete.policy_network import FOLD_COUNT
from bco_core.confounding.discrete.steps import Steps
from bco_core.confounding.episode_sums import accumulate_by_episode, sum_by_episode
from bco_core.confounding.mixture import Factor, LatentWeights, fit_log_prior, iter_find_latents
from bco_core.confounding.policy import compute_softmax
from bco_core.confounding.spaces import NO_ACTION
from bco_core.progress import drain

MAX_ROW_COUNT = 10_000  # Enough to measure an agreement to half a percentage point.
MIN_EXTRA_LATENT_GAIN = 0.03  # In nats per row, for a warning that the limit is too low.
MIN_TRIED_FRACTION = 0.01  # Of a state's visits. A rarer action counts as untried there.
MAX_UNTRIED_FRACTION = 0.3  # Of the actions that the imitator needs evidence from.
# The test of independence between exploration and θ:
INDEPENDENCE_STEP_COUNT = 30  # Later, the belief has mostly converged and changes little.
MAX_T_STATISTIC = 6  # High, because every action and latent is tested at once.
MIN_EPISODE_COUNT = 30  # With fewer, the standard error is too noisy.


def compute_held_out_beliefs(dynamics: Factor, weights: Floats) -> Floats:
    """Return each episode's interventional belief, under dynamics fitted to the other folds."""
    folds = np.arange(len(weights)) % FOLD_COUNT
    log_likelihoods = np.empty(weights.shape)
    for fold in range(FOLD_COUNT):
        is_held_out = folds == fold
        scores = dynamics.score_episodes(weights * ~is_held_out[:, None])
        log_likelihoods[is_held_out] = scores[is_held_out]
    return compute_softmax(fit_log_prior(weights) + log_likelihoods)


def compute_final_beliefs(imitator: Imitator, steps: Steps) -> Floats:
    """Return the imitator's belief at the end of each episode, of shape `(episodes, latents)`."""
    evidence = imitator.compute_evidence(*steps.transitions).astype(float)
    return compute_softmax(imitator.log_prior + sum_by_episode(evidence, steps.episode_indices))


def measure_agreement(
    imitator: Imitator,
    steps: Steps,
    inferred_beliefs: Floats,
    oracle_beliefs: Floats,
    rng: np.random.Generator,
) -> Agreement:
    """Return the mean probability of the labels, under beliefs of shape `(episodes, latents)`."""
    rows = rng.permutation(steps.labelled_rows)[:MAX_ROW_COUNT]
    policies = imitator.evaluate_policy(steps.states[rows])
    label_probabilities = policies[np.arange(len(rows)), :, steps.labels[rows]]
    episode_indices = steps.episode_indices[rows]

    def compute_agreement(beliefs: Floats) -> float:
        # agreement = mean over rows of Σ b(θ) π(label | s, θ)
        return float((beliefs * label_probabilities).sum()) / len(rows)

    return Agreement(
        chance=1 / imitator.spaces.actions,
        prior=compute_agreement(oracle_beliefs[episode_indices].mean(axis=0)),
        inferred=compute_agreement(inferred_beliefs[episode_indices]),
        oracle=compute_agreement(oracle_beliefs[episode_indices]),
    )


def find_failure_cause(
    encoder: Encoder,
    steps: Steps,
    weights: Floats,
    exploration: Steps | None,
    rng: np.random.Generator,
) -> FailureCause:
    """Find why the dynamics in `steps`, whose episodes have `weights`, do not identify θ."""
    if exploration and _has_action_clusters(encoder, exploration, rng):
        return CONFOUNDED_EXPLORATION
    rows = steps.transition_rows
    cause = _detect_untried_actions(
        cells=encoder.assign_cells(steps.previous_states[rows]),
        actions=steps.actions[rows],
        row_weights=weights[steps.episode_indices[rows]],
        expert_indicator=(steps.labels[rows - 1] != NO_ACTION).astype(float),
    )
    return cause or UNINFORMATIVE_DYNAMICS


def _has_action_clusters(encoder: Encoder, exploration: Steps, rng: np.random.Generator) -> bool:
    """Return whether the explorer's actions alone separate its episodes into clusters."""
    factor = encoder.build_expert_factor(exploration.label_with_actions(), rng)
    weights, _ = drain(iter_find_latents([factor], exploration.episode_count, 2, rng))
    return len(weights.T) > 1


def _detect_untried_actions(
    cells: Integers, actions: Integers, row_weights: Floats, expert_indicator: Floats
) -> FailureCause | None:
    """Return a cause if the expert's actions under one latent are not tried under the others.

    Args:
        cells: The state-space cell in which each transition starts.
        actions: Each transition's action.
        row_weights: The weights of each transition's episode, of shape `(rows, latents)`.
        expert_indicator: 1 for the expert's transitions, and 0 for the others.
    """
    action_count = int(actions.max()) + 1
    pair_codes, pair_of_row = np.unique(cells * action_count + actions, return_inverse=True)
    _, cell_starts, cell_of_pair = np.unique(
        pair_codes // action_count, return_index=True, return_inverse=True
    )

    def count_pairs(columns: Floats) -> Floats:
        counts = [np.bincount(pair_of_row, column) for column in columns]
        return np.stack(counts, axis=1, dtype=float)

    trial_counts = count_pairs(row_weights.T)
    visit_counts = np.add.reduceat(trial_counts, cell_starts)[cell_of_pair]
    is_untried = trial_counts < MIN_TRIED_FRACTION * visit_counts
    # An imitator that is uncertain of θ takes, under each latent, the actions of the others.
    required_counts = count_pairs(expert_indicator * (1 - row_weights.T))
    missing_counts = required_counts * is_untried
    if missing_counts.sum() <= MAX_UNTRIED_FRACTION * required_counts.sum():
        return None
    missing_codes = pair_codes[missing_counts.sum(axis=1) >= 1]
    return describe_untried_actions(np.unique(missing_codes % action_count).tolist())


def check_exploration(
    imitator: Imitator, exploration: Steps, log_likelihoods: Floats
) -> list[Check]:
    """Warn if exploration depends on θ, given the dynamics' log likelihood of each row.

    A belief is a martingale, so the actions of an explorer that cannot observe θ do not predict how
    the belief changes, even if that explorer adapts to its history.
    """
    statistics = _compute_dependence_statistics(imitator, exploration, log_likelihoods)
    if len(statistics) < MIN_EPISODE_COUNT:
        return []
    standard_errors = statistics.std(axis=0) / np.sqrt(len(statistics))
    # A rare latent's statistics are small and skewed, so the mean standard error is a lower bound.
    standard_errors = np.maximum(standard_errors, standard_errors.mean())
    if (np.abs(statistics.mean(axis=0)) <= MAX_T_STATISTIC * standard_errors).all():
        return []
    text = (
        "Its actions foretell what the dynamics only later reveal, so the dynamics learnt from it "
        "may be biased. Explore with a policy that cannot see θ, such as a random one."
    )
    return [Check(CONFOUNDED_EXPLORATION.name, "warning", text)]


def _compute_dependence_statistics(
    imitator: Imitator, exploration: Steps, log_likelihoods: Floats
) -> Floats:
    """Return Σₜ g(sₜ, aₜ) · (final belief − belief at t) for several g: `(episodes, tests)`."""
    episode_indices = exploration.episode_indices
    actions = exploration.label_with_actions().labels
    log_beliefs = imitator.log_prior + accumulate_by_episode(log_likelihoods, episode_indices)
    times = np.arange(len(actions)) - np.searchsorted(episode_indices, episode_indices)
    rows = np.flatnonzero((actions != NO_ACTION) & (times < INDEPENDENCE_STEP_COUNT))
    final_rows = np.searchsorted(episode_indices, episode_indices[rows], side="right") - 1
    belief_changes = compute_softmax(log_beliefs[final_rows]) - compute_softmax(log_beliefs[rows])

    distinct_actions = np.unique(actions[rows])
    indicators = (actions[rows, None] == distinct_actions).astype(float)
    indicators -= indicators.mean(axis=0)
    # g is each latent's centred probability of the action, or the centred one-hot action itself.
    policies = imitator.evaluate_policy(exploration.states[rows])[..., distinct_actions]
    policy_terms = np.einsum("nka,na,nk->n", policies, indicators, belief_changes)[:, None]
    action_terms = [belief_changes * indicator[:, None] for indicator in indicators.T]
    return np.hstack(
        [sum_by_episode(terms, episode_indices[rows]) for terms in (policy_terms, *action_terms)]
    )


def check_latent_limit(latents: LatentWeights, factor: Factor, row_count: int) -> list[Check]:
    """Warn if the latents beyond the limit would explain the rows of `factor` much better."""
    limited_score, unlimited_score = (
        float((weights * factor.score_episodes(weights)).sum()) for weights in latents
    )
    if unlimited_score - limited_score <= MIN_EXTRA_LATENT_GAIN * row_count:
        return []
    text = (
        f"The data support at least {latents.unlimited_weights.shape[1]} values of θ, but the "
        f"limit is {latents.weights.shape[1]}. Raise it."
    )
    return [Check("Too few latents", "warning", text)]


def merge_checks(recovery: Check, limit_checks: list[Check]) -> list[Check]:
    """List both, but omit a `recovery` whose verdict follows from a limit that is too low."""
    if limit_checks and (recovery.status == "ok" or recovery.name == INSUFFICIENT_DATA_NAME):
        return limit_checks
    return [recovery, *limit_checks]
