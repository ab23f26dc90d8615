"""The network model: a softmax for each discrete actuator, and a Gaussian for each continuous."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bco_core.actions import ActionSpace
from bco_core.arrays import Floats
from bco_core.models.linear import LinearModel, iter_fit_linear
from bco_core.models.model import Examples, Model, ModelKind, estimate_noise
from bco_core.models.network import Network
from bco_core.models.scaling import Scaler, Whitener
from bco_core.models.training import (
    Loss,
    compute_cross_entropy,
    compute_squared_error,
    iter_train_network,
)
from bco_core.progress import ProgressGenerator, drain

DEFAULT_HIDDEN_SIZES: tuple[int, ...] = (48, 48)
RESIDUAL_UPDATE_COUNT_BOUNDS = (1000, 3000)  # Within these, there is one update for each row.
INITIAL_BIAS_STD = 2  # In the first layer, so that the ReLUs' kinks cover the whitened inputs.


@dataclass(frozen=True, eq=False)
class MLPModel(Model):
    """outputs = scales · network(scaler(inputs)) + base(inputs).

    The variance does not depend on the input. With a learnt variance, training would treat the
    hardest states as noise and stop fitting them.
    """

    kind = ModelKind.NETWORK
    scaler: Scaler | Whitener
    network: Network
    scales: Floats | float = 1.0
    base: LinearModel | None = None

    def __call__(self, inputs: Floats) -> Floats:
        outputs = self.scales * self.network(self.scaler(inputs))
        return outputs + self.base(inputs) if self.base else outputs


def iter_fit_mlp(
    examples: Examples,
    hidden: tuple[int, ...] = DEFAULT_HIDDEN_SIZES,
    gain: float = 1,
    start: Model | None = None,
    loss: Loss = compute_squared_error,
    **training_options: Any,
) -> ProgressGenerator[Model]:
    """Maximise Σ log p(target | inputs).

    Args:
        examples: The training set.
        hidden: The widths of the hidden layers.
        gain: Multiplies the initial weights. A smaller gain interpolates more smoothly.
        start: A model to warm-start from, if its layer sizes match. It is not modified.
        loss: The loss to use if every action is continuous.
        training_options: Passed to `iter_train_network`.
    """
    inputs, targets, space, rng, row_weights, _ = examples
    scaler = Scaler.fit(inputs)
    network = Network.from_sizes((inputs.shape[1], *hidden, targets.shape[1]), rng)
    network.parameters[:] *= gain
    network.zero_input_weights(np.ptp(inputs, axis=0) == 0)
    if isinstance(start, MLPModel) and start.network.sizes == network.sizes:
        network.parameters[:] = start.network.parameters
    scaled_inputs = scaler(inputs)
    loss = _select_loss(space, loss)
    yield from iter_train_network(
        network, scaled_inputs, targets, loss, rng, weights=row_weights, **training_options
    )
    return MLPModel(space, estimate_noise(network(scaled_inputs), targets), scaler, network)


def iter_fit_residual_mlp(examples: Examples) -> ProgressGenerator[Model]:
    """Fit a network to the discrete actions, and to a linear model's continuous residuals."""
    inputs, targets, space, rng, row_weights, _ = examples
    linear = drain(iter_fit_linear(examples))
    is_continuous = space.is_continuous_column
    base = LinearModel(
        space, linear.noise, is_continuous * linear.weights, is_continuous * linear.offsets
    )
    scales = np.where(is_continuous, linear.noise, 1)
    residuals = (targets - base(inputs)) / scales
    whitener = Whitener.fit(inputs)
    whitened_inputs = whitener(inputs)

    network = Network.from_sizes((inputs.shape[1], *DEFAULT_HIDDEN_SIZES, targets.shape[1]), rng)
    _, first_layer_biases = network.layers[0]
    first_layer_biases[:] = rng.normal(0, INITIAL_BIAS_STD, len(first_layer_biases))
    network.scale_output_weights(0)  # The initial model equals the linear one.
    update_count = int(np.clip(len(inputs), *RESIDUAL_UPDATE_COUNT_BOUNDS))
    loss = _select_loss(space, compute_squared_error)
    yield from iter_train_network(
        network, whitened_inputs, residuals, loss, rng, updates=update_count, weights=row_weights
    )
    noise = scales * estimate_noise(network(whitened_inputs), residuals)
    return MLPModel(space, noise, whitener, network, scales, base)


def _select_loss(space: ActionSpace, continuous_loss: Loss) -> Loss:
    if not space.discrete_slices:
        return continuous_loss
    if len(space.actuators) == 1:
        return compute_cross_entropy
    return partial(_compute_mixed_loss, space.discrete_slices)


def _compute_mixed_loss(
    discrete_slices: list[slice], outputs: Floats, targets: Floats
) -> tuple[float, Floats]:
    """Use cross-entropy on the columns in `discrete_slices`, and squared error on the rest."""
    loss, gradient = compute_squared_error(outputs, targets)
    for columns in discrete_slices:
        logits, one_hot_targets = outputs[:, columns], targets[:, columns]
        cross_entropy, gradient[:, columns] = compute_cross_entropy(logits, one_hot_targets)
        squared_error, _ = compute_squared_error(logits, one_hot_targets)
        loss += cross_entropy - squared_error
    return loss, gradient
