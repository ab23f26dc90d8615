"""A mixture density network, for an expert who takes different actions in the same state."""

from dataclasses import dataclass

import numpy as np

from bco_core.actions import ActionSpace, Distribution, log_softmax
from bco_core.arrays import Floats
from bco_core.models.mlp import DEFAULT_HIDDEN_SIZES
from bco_core.models.model import MIN_NOISE, Examples, Model, ModelKind
from bco_core.models.network import Network
from bco_core.models.scaling import Scaler
from bco_core.models.soap import Soap
from bco_core.models.training import iter_train_network
from bco_core.progress import ProgressGenerator

MODE_COUNT = 4
INITIAL_WEIGHT_GAIN = 0.6
UPDATES_PER_HIDDEN_UNIT = 15
BATCH_SIZE = 128
LEARNING_RATE = 0.005
WEIGHT_DECAY = 0.1
VARIANCE_STEP_SIZE = 0.02  # The fraction of an EM step that the variances take in each update.
# A mode's smallest standard deviation, relative to the largest among the targets. Below this,
# modes would split to fit small errors.
MIN_RELATIVE_STD = 0.1


@dataclass(frozen=True, eq=False)
class MixtureModel(Model):
    """A mixture density network (Bishop, 1994), which predicts its most probable mode.

    The network outputs a logit for each mode, followed by each mode's outputs in turn.
    """

    kind = ModelKind.MIXTURE
    scaler: Scaler
    network: Network

    def __call__(self, inputs: Floats) -> Floats:
        return self.predict_distribution(inputs).outputs

    def predict_modes(self, inputs: Floats) -> tuple[Floats, Floats]:
        """Return the modes' logits and outputs, with the shapes of `Distribution.modes`."""
        return _unpack_modes(self.network(self.scaler(inputs)), len(self.noise))

    def predict_distribution(self, inputs: Floats) -> Distribution:
        """Return the mixture p(action | inputs) for each row."""
        mode_logits, mode_outputs = self.predict_modes(inputs)
        outputs = mode_outputs[np.arange(len(inputs)), mode_logits.argmax(axis=1)]
        standard_deviations = np.broadcast_to(self.noise, outputs.shape)
        return Distribution(self.space, outputs, standard_deviations, (mode_logits, mode_outputs))


def iter_fit_mixture(
    examples: Examples, hidden: tuple[int, ...] = DEFAULT_HIDDEN_SIZES
) -> ProgressGenerator[MixtureModel]:
    """Maximise Σ log Σₖ πₖ(inputs) pₖ(target | inputs). `hidden` is the hidden layers' widths."""
    inputs, targets, space, rng, row_weights, _ = examples
    scaler = Scaler.fit(inputs)
    output_count = MODE_COUNT * (1 + targets.shape[1])
    network = Network.from_sizes((inputs.shape[1], *hidden, output_count), rng)
    network.parameters[:] *= INITIAL_WEIGHT_GAIN
    loss = MixtureLoss(space, targets.std(axis=0))
    yield from iter_train_network(
        network,
        scaler(inputs),
        targets,
        loss,
        rng,
        updates=UPDATES_PER_HIDDEN_UNIT * sum(hidden),
        batch=BATCH_SIZE,
        rate=LEARNING_RATE,
        weights=row_weights,
        optimiser=Soap(network, WEIGHT_DECAY),
    )
    network.zero_input_weights(np.ptp(inputs, axis=0) == 0)
    return MixtureModel(space, np.sqrt(loss.variances), scaler, network)


class MixtureLoss:
    """The mixture's negative log likelihood, as a `Loss`.

    Each call also takes a partial EM step on the variances, which all modes share. They start at
    the targets' variances, so the modes separate only where the data are multimodal.
    """

    def __init__(self, space: ActionSpace, target_stds: Floats) -> None:
        self.space = space
        self.variances = np.maximum(target_stds, MIN_NOISE) ** 2
        self.min_variance = MIN_RELATIVE_STD**2 * self.variances.max()

    def __call__(self, packed_outputs: Floats, targets: Floats) -> tuple[float, Floats]:
        row_count = len(packed_outputs)
        mode_logits, mode_outputs = _unpack_modes(packed_outputs, targets.shape[1])
        errors = mode_outputs - targets[:, None]
        variances = np.maximum(self.variances, self.min_variance)

        # log πₖ pₖ, and the gradient of −log pₖ with respect to mode k's outputs
        log_priors = log_softmax(mode_logits)
        mode_gradients = errors / variances
        squared_errors = (errors * mode_gradients)[..., self.space.is_continuous_column]
        log_joints = log_priors - squared_errors.sum(axis=2) / 2
        for columns in self.space.discrete_slices:
            log_probabilities = log_softmax(mode_outputs[..., columns])
            log_joints += (targets[:, None, columns] * log_probabilities).sum(axis=2)
            mode_gradients[..., columns] = np.exp(log_probabilities) - targets[:, None, columns]

        # rₖ = πₖ pₖ / Σ πⱼ pⱼ
        log_responsibilities = log_softmax(log_joints)
        responsibilities = np.exp(log_responsibilities)[..., None]
        batch_variances = (responsibilities * errors**2).sum(axis=1).mean(axis=0)
        self.variances += VARIANCE_STEP_SIZE * (batch_variances - variances)
        self.variances = np.maximum(self.variances, self.min_variance)

        logit_gradient = np.exp(log_priors) - responsibilities[..., 0]
        output_gradient = (responsibilities * mode_gradients).reshape(row_count, -1)
        # −log Σ πⱼ pⱼ = log rₖ − log πₖ pₖ, for any k
        loss = float((log_responsibilities - log_joints)[:, 0].mean())
        return loss, np.hstack([logit_gradient, output_gradient]) / row_count


def _unpack_modes(packed_outputs: Floats, column_count: int) -> tuple[Floats, Floats]:
    row_count, output_count = packed_outputs.shape
    mode_count = output_count // (1 + column_count)
    mode_outputs = packed_outputs[:, mode_count:].reshape(row_count, mode_count, column_count)
    return packed_outputs[:, :mode_count], mode_outputs
