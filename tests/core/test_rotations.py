"""Angles and quaternions, with SciPy and `np.unwrap` as the references."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from scipy.stats import circmean

from bco_core.rotations import Rotations, detect_quaternions, wrap_angles

IS_START = np.arange(600) % 200 == 0


def generate_orientations(step_std, initial=(np.pi, 0, 0)):
    steps = np.random.default_rng(0).normal(0, step_std, (600, 3))
    return Rotation.from_rotvec(steps.cumsum(axis=0)) * Rotation.from_rotvec(initial)


def detect_rotations(values, names=()):
    return Rotations.detect(values[:-1], values[1:], names)


def test_wrapping_agrees_with_scipy():
    angles = np.random.default_rng(0).uniform(-2000, 2000, (100, 1))
    expected = Rotation.from_euler("z", angles, degrees=True).as_euler("zyx", degrees=True)[:, :1]
    assert wrap_angles(angles, 360) == pytest.approx(expected)
    assert wrap_angles(angles, 360, 180) == pytest.approx(angles % 360)


@pytest.mark.parametrize("period", [2 * np.pi, 360])
@pytest.mark.parametrize("start_fraction", [-0.5, 0])
def test_an_angle_on_the_wrap_is_aligned_with_its_circular_mean(period, start_fraction):
    low = start_fraction * period
    offsets = 0.1 * period * np.sin(np.linspace(0, 4 * np.pi, 600))
    angles = (low + offsets % period)[:, None]
    rotations = detect_rotations(angles)
    mean = circmean(angles, low + period, low)
    assert wrap_angles(rotations.centres - mean, period) == pytest.approx(0, abs=1e-3 * period)
    aligned = rotations.align_values(angles)[:, 0]
    assert aligned - aligned[0] == pytest.approx(offsets)


def test_unwrapping_agrees_with_numpy_in_each_episode():
    angles = (np.random.default_rng(0).normal(5, 10, (600, 1)).cumsum(axis=0)) % 360
    rotations = detect_rotations(angles)
    episodes = rotations.unwrap_episodes(angles, IS_START).reshape(3, 200)
    expected = np.unwrap(angles.reshape(3, 200), period=360)
    assert np.diff(episodes) == pytest.approx(np.diff(expected))
    assert episodes % 360 == pytest.approx(angles.reshape(3, 200))
    assert np.abs(episodes.mean(axis=1) - rotations.centres).max() <= 180


@pytest.mark.parametrize("scalar_first", [False, True])
def test_quaternions_agree_with_scipy_in_either_order_and_sign(scalar_first):
    orientations = generate_orientations(0.02)
    expected = orientations.as_quat(scalar_first=scalar_first)
    logged = expected * np.random.default_rng(1).choice([-1, 1], (600, 1))
    rotations = detect_rotations(np.column_stack([np.arange(600), logged]))
    assert rotations.quaternions.tolist() == [[1, 2, 3, 4]]

    rotations = detect_rotations(logged)
    mean = Rotation.from_quat(rotations.centres, scalar_first=scalar_first)
    assert mean.approx_equal(orientations[:-1].mean(), atol=1e-6)
    sign = np.sign(rotations.centres @ expected[0])
    assert rotations.align_values(logged) == pytest.approx(sign * expected)
    # The chord between two unit quaternions is 2 sin(θ / 4), for a rotation by θ between them.
    chords = np.linalg.norm(rotations.subtract_values(logged[1:], logged[:-1]), axis=1)
    angles = (orientations[1:] * orientations[:-1].inv()).magnitude()
    assert 4 * np.arcsin(chords / 2) == pytest.approx(angles)
    assert rotations.normalise_quaternions(3 * logged) == pytest.approx(logged)


def test_a_tumbling_quaternion_becomes_continuous():
    orientations = generate_orientations(0.15)
    logged = orientations.as_quat(canonical=True)
    assert np.abs(np.diff(logged, axis=0)).max() > 1
    continuous = detect_rotations(logged).unwrap_episodes(logged, IS_START)
    assert Rotation.from_quat(continuous).approx_equal(orientations, atol=1e-6).all()
    assert np.abs(np.diff(continuous.reshape(3, 200, 4), axis=1)).max() < 0.4


def build_unit_norm_columns():
    rng, phases = np.random.default_rng(0), np.linspace(0, 20, 600)
    small = rng.normal(0, 0.01, (600, 2))
    return {
        "cosine and sine": np.column_stack([np.cos(phases), np.sin(phases), small]),
        "cosine, sine and zeros": np.column_stack([np.cos(phases), np.sin(phases), 0 * small]),
        "direction": np.column_stack([generate_orientations(0.1).apply([0, 0, 1]), small[:, 0]]),
        "idle joints": 0.5 + rng.normal(0, 0.001, (600, 4)),
        "signed one-hot": np.eye(4)[rng.integers(4, size=600)] * rng.choice([-1, 1], (600, 1)),
    }


@pytest.mark.parametrize("kind", build_unit_norm_columns())
def test_other_columns_of_unit_norm_are_not_a_quaternion(kind):
    values = build_unit_norm_columns()[kind]
    assert not detect_quaternions(values[:-1], values[1:]).size


def test_a_planar_quaternion_is_known_by_its_names_or_by_a_flip():
    orientations = Rotation.from_euler("z", np.linspace(0, 20, 600)[:, None])
    names = [f"pose.orientation.{axis}" for axis in "xyzw"]
    assert detect_rotations(orientations.as_quat(), names).is_rotation.all()
    assert detect_rotations(orientations.as_quat(canonical=True)).is_rotation.all()


def test_named_components_need_not_be_adjacent():
    names = ["w_rot", "x_pos", "x_rot", "y_pos", "y_rot", "z_pos", "z_rot"]
    values = np.random.default_rng(0).normal(size=(600, 7))
    values[:, ::2] = generate_orientations(0.02).as_quat(scalar_first=True)
    assert detect_rotations(values, names).quaternions.tolist() == [[0, 2, 4, 6]]
