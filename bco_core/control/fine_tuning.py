"""Model-based fine-tuning: train the policy to recover, in a learned forward model.

Demonstrations cover a narrow set of states, and do not show how to return to it. So the policy is
simulated from the expert's states with action noise, and is trained to track the expert's next
states. This needs no environment step and no reward, but is not part of the published algorithm.
"""

from dataclasses import dataclass, replace

import numpy as np

from bco_core.actions import ActionSpace
from bco_core.control.tracking_loss import TrackingLoss
from bco_core.episodes import Transitions
from bco_core.models.mlp import MLPModel
from bco_core.models.model import Examples, Predictor
from bco_core.models.robust import encode_bounds, iter_fit_robust_mlp
from bco_core.models.soap import Soap
from bco_core.policy import Policy
from bco_core.progress import Progress, ProgressGenerator, scale_progress

LABEL_BATCH_SIZE = 128
LABEL_LOSS_WEIGHT = 0.3  # Keeps the policy near the labels where the forward model is wrong.
LEARNING_RATE = 0.003
PROGRESS_INTERVAL = 20  # Updates.
MIN_EPISODE_LENGTH_FRACTION = 0.4  # Of the possible length. Shorter counts as early termination.
FIRST_AND_LAST_UPDATE_MULTIPLE = 3
INITIAL_FORWARD_UPDATE_COUNT = 2000
FORWARD_UPDATE_COUNT = 300  # When continuing from the previous round's forward model.


def has_early_terminations(learner: Transitions, expert: Transitions, round_steps: int) -> bool:
    """Return whether the learner's episodes are far shorter than both the expert's and a round.

    Fine-tuning trades speed for stability, so it is applied only to a learner that needs it.
    """
    possible_length = min(_compute_mean_episode_length(expert), round_steps)
    return _compute_mean_episode_length(learner) < MIN_EPISODE_LENGTH_FRACTION * possible_length


def _compute_mean_episode_length(transitions: Transitions) -> float:
    episode_count = int(transitions.episode_indices[-1]) + 1
    return len(transitions) / episode_count


@dataclass(eq=False)
class FineTuner:
    """Carries the forward model and the fine-tuned policy from one round to the next."""

    hidden_sizes: tuple[int, ...]
    update_count: int
    rng: np.random.Generator
    forward_model: MLPModel | None = None
    policy_model: MLPModel | None = None

    @property
    def has_started(self) -> bool:
        """Whether an earlier round has fine-tuned the policy."""
        return self.policy_model is not None

    def iter_tune_policy(
        self, policy: Policy, learner: Transitions, labelled: Transitions, *, is_last_round: bool
    ) -> ProgressGenerator[Policy]:
        """Return the fine-tuned policy, or `policy` unless it is a memoryless continuous MLP."""
        window, model = policy.predictor
        if policy.history or not isinstance(model, MLPModel) or model.space.is_discrete.any():
            return policy
        fitting = iter_fit_forward_model(learner, self.hidden_sizes, self.forward_model, self.rng)
        self.forward_model = yield from scale_progress(fitting, 0, 0.3)
        update_count = self.update_count
        if is_last_round or not self.has_started:
            update_count *= FIRST_AND_LAST_UPDATE_MULTIPLE
        training = _iter_minimise_tracking_loss(
            self.policy_model or model, self.forward_model, labelled, update_count, self.rng
        )
        self.policy_model = yield from scale_progress(training, 0.3, 1)
        return replace(policy, predictor=Predictor(window, self.policy_model))


def iter_fit_forward_model(
    learner: Transitions,
    hidden_sizes: tuple[int, ...],
    initial_model: MLPModel | None,
    rng: np.random.Generator,
) -> ProgressGenerator[MLPModel]:
    """Regress s′ − s on (s, a), continuing from `initial_model`."""
    deltas = learner.compute_deltas()
    delta_space = initial_model.space if initial_model else ActionSpace.from_actions(deltas)
    inputs = np.hstack([learner.states, learner.action_values])
    return iter_fit_robust_mlp(
        Examples(inputs, delta_space.encode(deltas), delta_space, rng),
        hidden_sizes,
        initial_model,
        updates=FORWARD_UPDATE_COUNT if initial_model else INITIAL_FORWARD_UPDATE_COUNT,
        batch=256,
        rate=0.006,
        weight_decay=0.05,
    )


def _iter_minimise_tracking_loss(
    policy_model: MLPModel,
    forward_model: MLPModel,
    labelled: Transitions,
    update_count: int,
    rng: np.random.Generator,
) -> ProgressGenerator[MLPModel]:
    """Train a copy of `policy_model` on the tracking loss plus the squared error of the labels."""
    network = policy_model.network.copy()
    policy_model = replace(policy_model, network=network)
    optimiser = Soap(network)
    tracking_loss = TrackingLoss(policy_model, forward_model, labelled)
    inputs = policy_model.scaler(labelled.states)
    labels = policy_model.space.encode(labelled.action_values)
    low, high = encode_bounds(policy_model.space)

    for update_index in range(update_count):
        loss, gradient = tracking_loss.sample_gradient(rng)

        batch_rows = rng.choice(len(labels), LABEL_BATCH_SIZE)
        batch_labels = labels[batch_rows]
        outputs, backpropagate = network.forward_with_parameter_gradient(inputs[batch_rows])
        residuals = outputs - batch_labels
        # An output beyond a saturated label is clipped to that label, so it has no error.
        residuals *= np.where(residuals > 0, batch_labels < high, batch_labels > low)
        gradient += backpropagate(LABEL_LOSS_WEIGHT * residuals / LABEL_BATCH_SIZE)

        optimiser.step(gradient, LEARNING_RATE * (1 - update_index / update_count))
        if update_index % PROGRESS_INTERVAL == 0:
            yield Progress(update_index / update_count, loss=loss)
    network.zero_input_weights(np.ptp(labelled.states, axis=0) == 0)
    return policy_model
