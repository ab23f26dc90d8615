"""TD3's actor, which climbs the critic's gradient and is held to the labels."""

import numpy as np

from bco_core.actions import ActionSpace, log_softmax
from bco_core.arrays import Floats, compute_rms
from bco_core.control.state_matching.critic import TwinCritic
from bco_core.control.state_matching.replay_buffer import ReplayBuffer
from bco_core.control.tracking_loss import TrackingLoss
from bco_core.models.robust import compute_bounded_huber_loss, encode_bounds, initialise_network
from bco_core.models.soap import Soap

HIDDEN_SIZES = (128, 128)
LEARNING_RATE = 0.001
TRACKING_LEARNING_RATE = 0.002
WEIGHT_DECAY = 0.05
AVERAGING_RATE = 0.02
SLOW_AVERAGING_RATE = 0.002
WARM_UP_FACTOR = 4
LABEL_BATCH_SIZE = 64
LABEL_HUBER_DELTA = 0.5
TARGET_NOISE_STD = 0.1  # Keeps the critic's target from exploiting a narrow peak.
SATURATION_PENALTY = 0.1  # On an output beyond its bounds, where the critic gives no gradient.
MAX_LOGIT = 3  # Bounds a discrete actuator's outputs, so that a choice can still change.
MIN_GRADIENT_RMS = 1e-12


class Actor:
    """A network from a standardised state to encoded actions and logits.

    Attributes:
        average: A moving average of the weights. It acts more steadily than the network that is
            being trained, so it is the target policy and the one that explores.
        slow_average: An average over about 4,000 steps, which is the result. The reward keeps
            moving, so the weights wander round a good policy and do not settle on it.
    """

    def __init__(self, buffer: ReplayBuffer, rng: np.random.Generator) -> None:
        self.buffer = buffer
        self.rng = rng
        sizes = (buffer.states.shape[1], *HIDDEN_SIZES, buffer.actions.shape[1])
        self.network = initialise_network(sizes, rng)
        self.average = self.network.copy()
        self.slow_average = self.network.copy()
        self._update_count = 0
        self._optimiser = Soap(self.network, WEIGHT_DECAY)
        self._tracking_optimiser = Soap(self.network)
        self._bounds = _compute_output_bounds(buffer.space)
        self._discrete_slices = buffer.space.discrete_slices

    def select_target_actions(self, states: Floats) -> Floats:
        """Return the average network's encoded actions, with noise."""
        outputs = self.average(states).clip(*self._bounds)
        outputs += TARGET_NOISE_STD * self.rng.standard_normal(outputs.shape, np.float32)
        return self.convert_to_actions(outputs)

    def convert_to_actions(self, outputs: Floats) -> Floats:
        """Clip `outputs` to their bounds, and replace logits with the likeliest level."""
        actions: Floats = outputs.clip(*self._bounds)
        for columns in self._discrete_slices:
            levels = np.eye(columns.stop - columns.start)
            actions[:, columns] = levels[actions[:, columns].argmax(axis=1)]
        return actions

    def update_network(
        self, states: Floats, critic: TwinCritic, label_weight: float, rate_factor: float
    ) -> None:
        """Take one step on −Q(s, π(s)) at `states`, plus the loss to a batch of labels."""
        label_rows = self.buffer.sample_expert_rows(LABEL_BATCH_SIZE, self.rng)
        inputs = np.vstack([states, self.buffer.states[label_rows]])
        outputs, backpropagate = self.network.forward_with_parameter_gradient(inputs)
        value_gradient = self._compute_value_gradient(states, outputs[: len(states)], critic)
        label_gradient = self._compute_label_gradient(
            outputs[len(states) :], self.buffer.actions[label_rows]
        )
        gradient = backpropagate(np.vstack([value_gradient, label_weight * label_gradient]))
        self._optimiser.step(gradient, rate_factor * LEARNING_RATE)
        self.average.move_towards(self.network, AVERAGING_RATE)
        self._update_count += 1
        # At first the rate is higher, so that the untrained weights are soon forgotten.
        slow_rate = max(SLOW_AVERAGING_RATE, min(1, WARM_UP_FACTOR / self._update_count))
        self.slow_average.move_towards(self.network, slow_rate)

    def update_tracking(self, tracking_loss: TrackingLoss, rate_factor: float) -> None:
        """Take one step on the loss of simulated rollouts, as in fine-tuning."""
        _, gradient = tracking_loss.sample_gradient(self.rng)
        self._tracking_optimiser.step(gradient, rate_factor * TRACKING_LEARNING_RATE)

    def _compute_value_gradient(
        self, states: Floats, outputs: Floats, critic: TwinCritic
    ) -> Floats:
        """Return the gradient of −Q with respect to `outputs`, normalised to unit RMS."""
        actions = self.convert_to_actions(outputs)
        critic_index = int(self.rng.integers(2))
        ascent = critic.compute_action_gradient(states, actions, critic_index)
        for columns in self._discrete_slices:
            # The critic has seen only one-hot actions, so its slope between them means nothing.
            values = critic.compute_level_values(states, actions, columns, critic_index)
            ascent[:, columns] = values - values.mean(axis=1, keepdims=True)
        low, high = self._bounds
        ascent *= np.where(ascent > 0, outputs < high, outputs > low)
        # The normalisation makes `label_weight` mean the same on every task.
        ascent /= compute_rms(ascent) + MIN_GRADIENT_RMS
        overshoot = outputs - outputs.clip(low, high)
        gradient: Floats = (SATURATION_PENALTY * overshoot - ascent) / len(outputs)
        return gradient

    def _compute_label_gradient(self, outputs: Floats, labels: Floats) -> Floats:
        """Use the Huber loss for continuous actuators, and cross-entropy for discrete ones."""
        _, gradient = compute_bounded_huber_loss(self._bounds, outputs, labels, LABEL_HUBER_DELTA)
        for columns in self._discrete_slices:
            probabilities = np.exp(log_softmax(outputs[:, columns]))
            gradient[:, columns] = (probabilities - labels[:, columns]) / len(outputs)
        return gradient


def _compute_output_bounds(space: ActionSpace) -> Floats:
    """Return the lower and upper bounds, of shape `(2, column_count)`."""
    bounds = encode_bounds(space)
    bounds[:, ~space.is_continuous_column] = [[-MAX_LOGIT], [MAX_LOGIT]]
    return bounds
