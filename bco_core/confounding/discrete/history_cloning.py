"""Train an `Imitator` end to end to predict the expert's next action from the history."""

import math

import numpy as np

from bco_core.actions import log_softmax
from bco_core.arrays import Floats, Integers
from bco_core.confounding.diagnostics import UNINFORMATIVE_DYNAMICS, check_recovery
from bco_core.confounding.discrete.diagnostics import (
    check_latent_limit,
    compute_final_beliefs,
    measure_agreement,
    merge_checks,
)
from bco_core.confounding.discrete.encoders import fit_encoder
from bco_core.confounding.discrete.imitator import Imitator
from bco_core.confounding.discrete.sample_size import measure_coverage
from bco_core.confounding.discrete.steps import Steps
from bco_core.confounding.mixture import fit_log_prior, iter_find_latents
from bco_core.confounding.spaces import NO_ACTION, Spaces
from bco_core.confounding.stages import CLONING_STAGE, PREDICTION_STAGE
from bco_core.models.training import Adam
from bco_core.progress import Progress, ProgressGenerator, scale_progress

REPORT_INTERVAL = 20  # In updates.
BATCH_ROW_COUNT = 1500
MIN_BATCH_EPISODE_COUNT = 4
WARM_UP_FRACTION = 1 / 3  # Of the updates, over which the histories grow to their full length.
INFERENCE_RATE_FACTOR = 1 / 5
POLICY_RATE_FACTOR = 1 / 200  # The policy starts near its optimum, and is only fine-tuned.


def compute_next_action_loss(
    imitator: Imitator, transitions: Floats, states: Floats, labels: Integers
) -> tuple[float, Floats, Floats]:
    """Return the mean of −log Σ q(θ̂ | history) π(label | s, θ̂), and two gradients.

    The gradients are by the parameters of the inference network and of the policy network.

    Args:
        imitator: Holds the two networks.
        transitions: The inference network's inputs, for n concatenated episodes of T rows.
        states: The policy network's inputs, for the same rows.
        labels: Shape `(n, T)`. Rows with `NO_ACTION` add no loss.
    """
    evidence, inference_backward = imitator.inference.forward_with_parameter_gradient(transitions)
    if states.ndim == 1:  # Finite states repeat, so the policy runs once per distinct state.
        states, state_of_row = np.unique(states, return_inverse=True)
    else:
        state_of_row = np.arange(len(states))
    logits, policy_backward = imitator.policy.forward_with_parameter_gradient(states)
    latent_count = imitator.latents
    # Column-major order makes the sums over the short last axes several times faster.
    log_policy = log_softmax(np.asfortranarray(logits.reshape(len(states), latent_count, -1)))
    # For each row and latent, the index of the label in the flattened `log_policy`.
    pairs = state_of_row.reshape(*labels.shape, 1) * latent_count + np.arange(latent_count)
    label_indices = pairs * imitator.spaces.actions + np.maximum(labels, 0)[..., None]

    total_evidence = np.asfortranarray(evidence.reshape(*labels.shape, -1).cumsum(axis=1))
    # log q(θ̂ | history) = log prior + Σ f(s, a, s′), normalised
    log_q = log_softmax(imitator.log_prior + total_evidence)
    # log p(θ̂, label) = log q(θ̂ | history) + log π(label | s, θ̂)
    log_joint = log_q + np.asfortranarray(log_policy.ravel().take(label_indices))
    log_posterior = log_softmax(log_joint)
    has_label = labels != NO_ACTION
    row_weights = np.asfortranarray(has_label)[..., None] / max(int(has_label.sum()), 1)
    loss = float(((log_posterior - log_joint) * row_weights)[..., 0].sum())

    posterior = np.exp(log_posterior) * row_weights
    # ∂loss / ∂(log belief) = q − p(θ̂ | label)
    belief_gradient = np.exp(log_q) * row_weights - posterior
    # A transition's evidence is a term of every later belief.
    evidence_gradient = belief_gradient[:, ::-1].cumsum(axis=1)[:, ::-1]
    label_counts = np.bincount(label_indices.ravel(), posterior.ravel(), logits.size)
    label_counts = label_counts.reshape(log_policy.shape)
    # ∂loss / ∂logits = Σ over rows of p(θ̂ | label) · (π − one-hot label)
    logit_gradient = np.exp(log_policy) * label_counts.sum(axis=-1, keepdims=True) - label_counts
    return (
        loss,
        inference_backward(evidence_gradient.reshape(evidence.shape)),
        policy_backward(logit_gradient.reshape(logits.shape)),
    )


def _iter_train_imitator(
    imitator: Imitator, steps: Steps, update_count: int, rng: np.random.Generator
) -> ProgressGenerator[None]:
    """Minimise the next-action loss over both networks, in place."""
    encoder = imitator.encoder
    transitions = encoder.encode_transitions(*steps.transitions)
    states = encoder.encode_states(steps.states)
    lengths = np.bincount(steps.episode_indices)
    start_rows = lengths.cumsum() - lengths
    max_length = int(lengths.max())
    inference_optimiser = Adam(imitator.inference.parameters)
    policy_optimiser = Adam(imitator.policy.parameters)
    yield Progress(0, PREDICTION_STAGE, latest=imitator)
    total_loss = 0.0
    for update in range(1, update_count + 1):
        # Histories start short, because over long ones early errors saturate q at a wrong latent.
        length_fraction = min(update / (WARM_UP_FRACTION * update_count), 1)
        times = np.arange(math.ceil(max_length * length_fraction))
        batch_size = max(BATCH_ROW_COUNT // len(times), MIN_BATCH_EPISODE_COUNT)
        episodes = rng.integers(steps.episode_count, size=(batch_size, 1))
        # Shorter episodes repeat their last row, which has no label.
        rows = start_rows[episodes] + np.minimum(times, lengths[episodes] - 1)
        loss, inference_gradient, policy_gradient = compute_next_action_loss(
            imitator, transitions[rows.ravel()], states[rows.ravel()], steps.labels[rows]
        )
        learning_rate = encoder.learning_rate * (1 - update / update_count)
        inference_optimiser.step(inference_gradient, learning_rate * INFERENCE_RATE_FACTOR)
        policy_optimiser.step(policy_gradient, learning_rate * POLICY_RATE_FACTOR)
        total_loss += loss
        if update % REPORT_INTERVAL == 0:
            mean_loss = total_loss / REPORT_INTERVAL
            yield Progress(update / update_count, PREDICTION_STAGE, mean_loss, imitator)
            total_loss = 0.0


def iter_clone_histories(
    steps: Steps,
    max_latent_count: int | None,
    spaces: Spaces | None,
    update_count: int,
    rng: np.random.Generator,
) -> ProgressGenerator[Imitator]:
    """Fit an imitator that predicts each label in `steps` from the history before it."""
    encoder = fit_encoder(steps, spaces, rng)
    # Initialising from clusters of the expert's actions avoids poor local optima.
    expert = encoder.build_expert_factor(steps, rng)
    latents = yield from iter_find_latents([expert], steps.episode_count, max_latent_count, rng)
    weights = latents.weights
    checks = check_latent_limit(latents, expert, expert.row_count)
    cloning = encoder.iter_clone_policy(steps, weights, rng, select_size=not checks)
    policy = yield from scale_progress(cloning, 0, 0, stage=CLONING_STAGE)
    inference = encoder.build_inference_network(weights.shape[1], rng)
    imitator = Imitator(encoder, fit_log_prior(weights), inference, policy)
    yield from _iter_train_imitator(imitator, steps, update_count, rng)

    beliefs = compute_final_beliefs(imitator, steps)
    agreement = measure_agreement(imitator, steps, beliefs, weights, rng)
    # If the histories hold the expert's actions, agreement says nothing about the dynamics.
    if (steps.labels != steps.label_with_actions().labels).any():
        coverage = measure_coverage(imitator, steps, weights, explorer_weights=weights[:0])
        recovery = check_recovery(agreement, coverage, lambda: UNINFORMATIVE_DYNAMICS)
        checks = merge_checks(recovery, checks)
    imitator.checks = tuple(checks)
    return imitator
