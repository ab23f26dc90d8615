"""Supervised training of a `Network`: losses, Adam and the minibatch loop.

A `Loss` takes outputs of shape `(row_count, output_count)` and their targets. It returns the mean
loss per row, and the gradient of that mean with respect to the outputs.
"""

import math
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from bco_core.actions import log_softmax
from bco_core.arrays import Floats
from bco_core.models.network import Network
from bco_core.progress import Progress, ProgressGenerator

type Loss = Callable[[Floats, Any], tuple[float, Floats]]

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # Kingma and Ba's defaults.
# Without clipping, one huge gradient inflates Adam's second moment for thousands of updates.
MAX_GRAD_NORM = 1.0


class Optimiser(Protocol):
    """Updates in place the parameters that it was constructed with."""

    def step(self, gradient: Floats, rate: float) -> None:
        """Apply one update for `gradient`, with learning rate `rate`."""


class Adam:
    """The Adam optimiser (Kingma and Ba, 2015), which updates `parameters` in place."""

    def __init__(self, parameters: Floats) -> None:
        self.parameters = parameters
        self.step_count = 0
        self.first_moment = np.zeros_like(parameters)
        self.second_moment = np.zeros_like(parameters)

    def step(self, gradient: Floats, rate: float) -> None:
        """Apply one update for `gradient`, with learning rate `rate`."""
        self.step_count += 1
        # m ← β₁m + (1 − β₁)g, and v ← β₂v + (1 − β₂)g²
        self.first_moment += (1 - BETA_1) * (gradient - self.first_moment)
        self.second_moment += (1 - BETA_2) * (gradient * gradient - self.second_moment)
        # θ ← θ − α · √(1 − β₂ᵗ) / (1 − β₁ᵗ) · m / (√v + ε)
        step = self.step_count
        corrected_rate = rate * (1 - BETA_2**step) ** 0.5 / (1 - BETA_1**step)
        denominator = np.sqrt(self.second_moment) + EPSILON
        self.parameters -= corrected_rate * self.first_moment / denominator


def compute_cross_entropy(logits: Floats, targets: Floats) -> tuple[float, Floats]:
    """Return the negative log likelihood under softmax(`logits`), and its gradient.

    `targets` has the shape of `logits`, with one-hot or soft rows. A row's sum is its weight, so a
    row of zeros is ignored.
    """
    log_probabilities = log_softmax(logits)
    gradient = np.exp(log_probabilities) * targets.sum(axis=-1, keepdims=True) - targets
    return -float((targets * log_probabilities).sum()) / len(logits), gradient / len(logits)


def compute_squared_error(outputs: Floats, targets: Floats) -> tuple[float, Floats]:
    """Return half the mean squared distance from `targets`, and its gradient."""
    errors = outputs - targets
    return float((errors * errors).sum()) / (2 * len(errors)), errors / len(errors)


def compute_gaussian_loss(outputs: Floats, targets: Floats) -> tuple[float, Floats]:
    """Return the Gaussian negative log likelihood at the optimal variances, and its gradient.

    It has the same minimum as `compute_squared_error`, but its gradient does not vanish near it.
    """
    errors = outputs - targets
    variances = (errors * errors).mean(axis=0) + EPSILON
    # −log p = Σ log σ² / 2 + constant, where σ² is each column's mean squared error
    return float(np.log(variances).sum()) / 2, errors / (variances * len(errors))


def iter_train_network(
    network: Network,
    inputs: Floats,
    targets: Floats,
    loss: Loss,
    rng: np.random.Generator,
    *,
    updates: int,
    batch: int = 64,
    rate: float = 0.01,
    report_every: int = 200,
    weights: Floats | None = None,
    optimiser: Optimiser | None = None,
) -> ProgressGenerator[None]:
    """Train `network` in place by minibatch gradient descent.

    Args:
        network: The network to train.
        inputs: Shape `(row_count, input_count)`.
        targets: One row for each row of `inputs`.
        loss: The loss to minimise.
        rng: Draws the minibatches, with replacement.
        updates: The number of optimiser steps.
        batch: The number of rows in a minibatch.
        rate: The initial learning rate, which decays to 0 on a cosine schedule.
        report_every: The number of updates between two `Progress` reports of the mean loss.
        weights: Each row's relative probability of being drawn. None means uniform.
        optimiser: By default, `Adam`.
    """
    optimiser = optimiser or Adam(network.parameters)
    dtype = network.parameters.dtype
    probabilities = None if weights is None else weights / weights.sum()
    for start in range(0, updates, report_every):
        batch_count = min(report_every, updates - start)
        rows = rng.choice(len(inputs), (batch_count, batch), p=probabilities)
        batches = zip(inputs[rows].astype(dtype), targets[rows].astype(dtype), strict=True)
        total_loss = 0.0
        for update, (batch_inputs, batch_targets) in enumerate(batches, start):
            outputs, backward = network.forward_with_parameter_gradient(batch_inputs)
            batch_loss, output_gradient = loss(outputs, batch_targets)
            gradient = backward(output_gradient)
            gradient /= max(1.0, float(np.linalg.norm(gradient)) / MAX_GRAD_NORM)
            optimiser.step(gradient, rate * math.cos(math.pi / 2 * update / updates) ** 2)
            total_loss += batch_loss
        yield Progress((start + batch_count) / updates, loss=total_loss / batch_count)
