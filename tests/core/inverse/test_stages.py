"""Single stages of the estimator, against independent references."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from bco_core.episodes import Transitions
from bco_core.inverse.config import DEFAULT_CONFIG
from bco_core.inverse.identification.noise import estimate_sensor_noise
from bco_core.inverse.preprocessing.resampling import resample_transitions
from bco_core.inverse.smoothing import WienerSmoother
from bco_core.models.linear import PENALTIES, solve_ridge


@pytest.mark.parametrize("noise_std", [0, 0.05])
def test_white_noise_on_a_random_walk_is_detected_only_if_present(noise_std):
    rng = np.random.default_rng(0)
    states = rng.normal(0, 0.05, (3000, 20)).cumsum(axis=0) + rng.normal(0, noise_std, (3000, 20))
    data = Transitions.from_episodes("episodes", [states], actions=False)
    variances, is_significant = estimate_sensor_noise(data, DEFAULT_CONFIG)
    assert is_significant.tolist() == [noise_std > 0] * 20
    assert np.sqrt(variances[is_significant]) == pytest.approx(noise_std, rel=0.15)


def test_the_smoother_is_the_wiener_filter():
    rng = np.random.default_rng(0)
    covariance = 0.8 ** np.abs(np.subtract.outer(range(5), range(5)))
    signal = rng.multivariate_normal(np.zeros(5), covariance, 50_000)
    noise = rng.normal(0, 0.5, (50_000, 5))
    expected = np.linalg.solve(covariance + 0.25 * np.eye(5), covariance)
    smoother = WienerSmoother.fit(signal + noise, noise, DEFAULT_CONFIG)
    assert smoother.matrix == pytest.approx(expected, abs=0.02)
    assert smoother.variances == pytest.approx(0.25 * expected.diagonal(), rel=0.05)


def test_ridge_matches_scikit_learn_at_one_of_its_penalties():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(60, 30))
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0)
    targets = inputs[:, :1] + rng.normal(size=(60, 1))
    weights = solve_ridge(inputs, targets)[0].ravel()
    differences = [
        np.abs(Ridge(60 * penalty).fit(inputs, targets).coef_ - weights).max()
        for penalty in PENALTIES
    ]
    assert min(differences) < 1e-9
    assert PENALTIES[np.argmin(differences)] >= 0.1


def test_resampling_follows_a_smooth_curve_and_restores_the_original_times():
    times = np.append(0, np.random.default_rng(0).uniform(0.05, 0.15, 99).cumsum())
    data = Transitions.from_episodes("episodes", [np.sin(times), np.cos(times)], actions=False)
    resampled = resample_transitions(data, np.tile(np.diff(times), 2), 0.04, DEFAULT_CONFIG)
    new_times = 0.04 * resampled.data.steps_before
    expected_states = np.sin(new_times + resampled.data.episode_indices * np.pi / 2)
    assert resampled.data.states[:, 0] == pytest.approx(expected_states, abs=2e-3)
    midpoint_times = np.tile((times[1:] + times[:-1]) / 2, 2)
    restored_times = resampled.restore_linear(new_times[:, None] + 0.02)[:, 0]
    assert restored_times == pytest.approx(midpoint_times, abs=0.03)
