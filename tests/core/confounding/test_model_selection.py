"""Held-out demonstrations choose the policy network and the number of latents."""

import io

import numpy as np
import pytest

from bco_core import Trajectory, fit_deconfounded, load
from bco_core.confounding import simulate
from tests.core.confounding.pendulum import ReversedPendulum

pytestmark = pytest.mark.filterwarnings("error")


def fit_pendulum(task, **options):
    rng = np.random.default_rng(0)
    data = (simulate(task, actor, 60, seed=rng).trajectories() for actor in ("expert", "random"))
    return fit_deconfounded(*data, **options)


def test_a_pendulum_with_a_reversed_motor_is_swung_up():
    task = ReversedPendulum()
    imitator = fit_pendulum(task)
    assert imitator.latents == 2
    assert task.measure_error(imitator) < task.measure_error("expert") + 0.1
    # A step across ±π is as small as any other, also after loading.
    crossing = Trajectory(np.array([[3.1, 1], [3.185 - 2 * np.pi, 1.7]]), [2])
    beliefs = load(io.BytesIO(imitator.to_bytes())).beliefs(crossing)
    np.testing.assert_array_equal(beliefs, imitator.beliefs(crossing))
    assert beliefs[-1].max() > 0.99


@pytest.mark.exhaustive
def test_latents_that_only_stand_for_regions_of_the_state_space_are_merged():
    task = ReversedPendulum(target=1.2, max_initial_angle=3.1, torque_ripple=0.8, is_wrapped=False)
    imitator = fit_pendulum(task)
    assert imitator.latents == 2
    assert task.measure_error(imitator) < task.measure_error("expert") + 0.05


@pytest.mark.exhaustive
def test_true_latents_are_not_merged():
    directions = np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [0, 0]])
    rng = np.random.default_rng(0)
    episodes = []
    for latent in np.arange(40) % 5:
        actions = np.where(rng.random(30) < 0.7, latent, rng.integers(5, size=30))
        states = directions[(actions + latent) % 5] + rng.normal(0, 0.2, (30, 2))
        episodes.append(Trajectory(np.vstack([[0, 0], states]), actions))
    assert fit_deconfounded(episodes).latents == 5
