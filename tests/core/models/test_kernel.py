import numpy as np
from scipy import linalg, stats
from scipy.spatial.distance import cdist

from bco_core.actions import ActionSpace, Actuator
from bco_core.models.kernel import CHUNK_ROW_COUNT, LENGTH_SCALE, iter_fit_kernel
from bco_core.models.model import Examples
from bco_core.progress import drain


def fit_kernel_model(inputs, targets, inducing_point_count):
    """Fit one continuous actuator or, to one-hot `targets`, one discrete actuator."""
    levels = tuple(range(targets.shape[1])) if targets.shape[1] > 1 else ()
    space = ActionSpace((Actuator("u", levels),), ())
    examples = Examples(inputs, targets, space, np.random.default_rng(0))
    return drain(iter_fit_kernel(examples, inducing_point_count))


def compute_true_targets(inputs):
    return np.sin(inputs[:, :1]) * inputs[:, 1:2] + 2 * inputs[:, 2:] + 5


def generate_data(row_count, noise_std):
    rng = np.random.default_rng(0)
    inputs = stats.zscore(rng.normal(size=(row_count, 3)))
    return inputs, compute_true_targets(inputs) + rng.normal(0, noise_std, (row_count, 1))


def compute_reference_kernel(points, references):
    radial_term = np.exp(-cdist(points, references, "sqeuclidean") / (6 * LENGTH_SCALE**2))
    return radial_term + 100 * (points @ references.T + 1)


def test_with_every_row_as_an_inducing_point_the_model_is_an_exact_gaussian_process():
    inputs, targets = generate_data(row_count=60, noise_std=0.3)
    model = fit_kernel_model(inputs, targets, inducing_point_count=60)
    queries = np.random.default_rng(1).normal(0, 0.7, (20, 3))

    covariance = compute_reference_kernel(inputs, inputs) + model.penalty * np.eye(60)
    cross_covariance = compute_reference_kernel(inputs, queries)
    coefficients = linalg.solve(covariance, cross_covariance)
    expected_means = coefficients.T @ (targets - targets.mean()) + targets.mean()
    posterior = compute_reference_kernel(queries, queries) - cross_covariance.T @ coefficients
    expected_leverages = posterior.diagonal() / model.penalty

    np.testing.assert_allclose(model(queries), expected_means, atol=0.01)
    np.testing.assert_allclose(model.compute_leverage(queries)[:, 0], expected_leverages, rtol=0.05)


def test_noisy_targets_get_a_larger_penalty_and_are_smoothed():
    row_count = 3 * CHUNK_ROW_COUNT + 7
    inputs, noisy_targets = generate_data(row_count, noise_std=1)
    true_targets = compute_true_targets(inputs)
    noiseless_model = fit_kernel_model(inputs, true_targets, inducing_point_count=100)
    noisy_model = fit_kernel_model(inputs, noisy_targets, inducing_point_count=100)
    assert noisy_model.penalty > noiseless_model.penalty
    assert np.std(noiseless_model(inputs) - true_targets) < 0.02
    assert np.std(noisy_model(inputs) - true_targets) < 0.25


def test_random_one_hot_targets_get_a_large_penalty():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 3))
    targets = np.eye(3)[rng.integers(3, size=300)]
    assert fit_kernel_model(inputs, targets, inducing_point_count=50).penalty >= 1


def test_identical_rows_do_not_make_the_system_singular():
    targets = np.tile([[0.0], [1.0]], (200, 1))
    model = fit_kernel_model(np.zeros((400, 2)), targets, inducing_point_count=50)
    np.testing.assert_allclose(model(np.zeros((1, 2))), 0.5, atol=1e-6)
