import numpy as np
import pytest
from scipy import optimize

from bco_core.models.network import Network


@pytest.mark.parametrize("sizes", [(3, 2), (3, 5, 2), (3, 6, 4, 2)])
def test_the_parameter_gradient_matches_finite_differences(sizes):
    rng = np.random.default_rng(0)
    network = Network.from_sizes(sizes, rng, np.float64)
    inputs = rng.normal(size=(7, 3))
    output_gradient = rng.normal(size=(7, 2))
    initial_parameters = rng.normal(size=network.parameters.shape)

    def compute_loss(parameters):
        network.parameters[:] = parameters
        return (network(inputs) * output_gradient).sum()

    expected = optimize.approx_fprime(initial_parameters, compute_loss, 1e-7)
    network.parameters[:] = initial_parameters
    _, backward = network.forward_with_parameter_gradient(inputs)
    np.testing.assert_allclose(backward(output_gradient), expected, atol=1e-5)
