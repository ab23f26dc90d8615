"""A network with a robust loss, for systems with contacts, where a few rows are outliers."""

from __future__ import annotations  # Evaluating them would import numpy.random at start-up.

import math
from functools import partial
from typing import Any

import numpy as np

from bco_core.actions import ActionSpace
from bco_core.arrays import Floats
from bco_core.models.mlp import MLPModel
from bco_core.models.model import Examples, Model, estimate_noise
from bco_core.models.network import Network
from bco_core.models.scaling import Scaler
from bco_core.models.soap import Soap
from bco_core.models.training import iter_train_network
from bco_core.progress import ProgressGenerator

HUBER_DELTA = 0.1  # In encoded units. The gradient saturates for larger errors.
INITIAL_WEIGHT_GAIN = 0.6
OUTPUT_WEIGHT_GAIN = 0.1  # A further factor on the last layer's initial weights.
MAX_NOISE_ROW_COUNT = 4000  # Rows used to estimate the noise.


def iter_fit_robust_mlp(
    examples: Examples,
    hidden: tuple[int, ...],
    start: Model | None = None,
    weight_decay: float = 0,
    **training_options: Any,
) -> ProgressGenerator[MLPModel]:
    """Minimise `compute_bounded_huber_loss` with SOAP. Every action must be continuous.

    Args:
        examples: The training set.
        hidden: The widths of the hidden layers.
        start: A model to warm-start from, with its scaler, if its layer sizes match. It is not
            modified.
        weight_decay: Passed to `Soap`.
        training_options: Passed to `iter_train_network`.
    """
    inputs, targets, space, rng, row_weights, queries = examples
    sizes = (inputs.shape[1], *hidden, targets.shape[1])
    if isinstance(start, MLPModel) and start.network.sizes == sizes:
        scaler = start.scaler
        network = start.network.copy()
    else:
        query_sample = rng.permutation(inputs[:0] if queries is None else queries)[: len(inputs)]
        scaler = Scaler.fit(np.vstack([inputs, query_sample]))
        network = initialise_network(sizes, rng)
    scaled_inputs = scaler(inputs)
    bounds = encode_bounds(space)
    yield from iter_train_network(
        network,
        scaled_inputs,
        targets,
        partial(compute_bounded_huber_loss, bounds),
        rng,
        weights=row_weights,
        optimiser=Soap(network, weight_decay),
        **training_options,
    )
    network.zero_input_weights(np.ptp(inputs, axis=0) == 0)
    stride = math.ceil(len(inputs) / MAX_NOISE_ROW_COUNT)
    outputs = network(scaled_inputs[::stride]).clip(*bounds)
    return MLPModel(space, estimate_noise(outputs, targets[::stride]), scaler, network)


def initialise_network(sizes: tuple[int, ...], rng: np.random.Generator) -> Network:
    """Return a network with small weights, whose outputs start near zero."""
    network = Network.from_sizes(sizes, rng)
    network.parameters[:] *= INITIAL_WEIGHT_GAIN
    network.scale_output_weights(OUTPUT_WEIGHT_GAIN)
    return network


def compute_bounded_huber_loss(
    bounds: Floats, outputs: Floats, targets: Floats, delta: float = HUBER_DELTA
) -> tuple[float, Floats]:
    """Return the pseudo-Huber loss and its gradient, ignoring overshoot of a saturated target.

    Actions are clipped to `bounds`, so the network need not learn the saturation.
    """
    lower_bounds, upper_bounds = bounds
    errors = outputs - targets
    errors *= np.where(errors > 0, targets < upper_bounds, targets > lower_bounds)
    # loss = √(e² + δ²) − δ
    smoothed_errors = np.sqrt(errors * errors + delta**2)
    loss = float((smoothed_errors - delta).sum()) / len(errors)
    return loss, errors / (smoothed_errors * len(errors))


def encode_bounds(space: ActionSpace) -> Floats:
    """Return the encoded lower and upper bounds, of shape `(2, column_count)`."""
    return space.encode(space.limits).astype(np.float32)
