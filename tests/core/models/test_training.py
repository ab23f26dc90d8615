import numpy as np
import pytest
from scipy import optimize, special

from bco_core.models.network import Network
from bco_core.models.training import (
    Adam,
    compute_cross_entropy,
    compute_gaussian_loss,
    compute_squared_error,
    iter_train_network,
)
from bco_core.progress import drain

# Each gives an array whose mean row sum is the loss.
REFERENCE_LOSS_TERMS = {
    compute_cross_entropy: lambda outputs, targets: -targets * special.log_softmax(outputs, axis=1),
    compute_squared_error: lambda outputs, targets: (outputs - targets) ** 2 / 2,
    compute_gaussian_loss: lambda outputs, targets: (
        np.log(((outputs - targets) ** 2).mean(axis=0, keepdims=True) + 1e-8) / 2
    ),
}


@pytest.mark.parametrize("compute_loss", REFERENCE_LOSS_TERMS)
def test_a_loss_and_its_gradient_match_scipy(compute_loss):
    rng = np.random.default_rng(0)
    outputs, targets = rng.normal(size=(5, 4)), rng.random((5, 4))

    def compute_reference_loss(flat_outputs):
        terms = REFERENCE_LOSS_TERMS[compute_loss](flat_outputs.reshape(5, 4), targets)
        return terms.sum(axis=1).mean()

    loss, gradient = compute_loss(outputs, targets)
    assert loss == pytest.approx(compute_reference_loss(outputs))
    expected_gradient = optimize.approx_fprime(outputs.ravel(), compute_reference_loss, 1e-7)
    np.testing.assert_allclose(gradient.ravel(), expected_gradient, rtol=1e-4, atol=1e-5)


def test_adam_converges_to_the_minimum_of_a_quadratic():
    parameters = np.zeros(3)
    minimum = np.array([1.0, -2.0, 0.5])
    optimiser = Adam(parameters)
    for _ in range(500):
        optimiser.step(parameters - minimum, rate=0.05)
    np.testing.assert_allclose(parameters, minimum, atol=1e-4)


def test_a_linear_network_converges_to_the_least_squares_solution():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 2))
    targets = inputs @ [[1.0], [-0.5]] + rng.normal(0, 0.3, (2000, 1))
    network = Network.from_sizes((2, 1), rng)
    training = iter_train_network(
        network, inputs, targets, compute_squared_error, rng, updates=900, rate=0.05
    )
    reports = list(training)
    expected = inputs @ np.linalg.lstsq(inputs, targets)[0]
    np.testing.assert_allclose(network(inputs), expected, atol=0.08)
    assert (len(reports), reports[-1].fraction) == (5, 1)
    assert reports[-1].loss == pytest.approx(0.3**2 / 2, abs=0.005)


def test_row_weights_set_the_sampling_probabilities():
    rng = np.random.default_rng(0)
    network = Network.from_sizes((1, 1), rng)
    inputs, targets = np.zeros((2, 1)), np.array([[0.0], [1.0]])
    weights = np.array([0.2, 0.8])
    training = iter_train_network(
        network, inputs, targets, compute_squared_error, rng, updates=600, weights=weights
    )
    drain(training)
    assert network(inputs)[0, 0] == pytest.approx(0.8, abs=0.02)
