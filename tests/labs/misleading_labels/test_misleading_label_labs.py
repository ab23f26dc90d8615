"""Each lab's failure, check and repair, against closed forms where there are any."""

import numpy as np
import pytest

from bco_core.labs import Lab
from bco_core.labs.misleading_labels import noisy_readings


def compute_numeric_readouts(lab, **settings):
    readouts = Lab(lab).compute_readouts(settings)
    return {name: float(text) for name, text in readouts.items() if text != "—"}


@pytest.mark.parametrize("noise", [0, 0.125, 0.25])
def test_with_the_next_reading_noisy_only_the_inverse_fit_is_biased(noise):
    lab, kept_fraction = (
        compute_numeric_readouts("noisy-readings", noise=noise),
        0.25**2 / (0.25**2 + noise**2),
    )
    assert lab["inverse_gain"] == pytest.approx(0.25 - 0.5 * kept_fraction, abs=0.004)
    assert lab["forward_gain"] == pytest.approx(-0.25, abs=0.004)
    assert lab["kept"] == pytest.approx(100 * kept_fraction, abs=1)


def test_with_both_readings_noisy_only_a_second_sensor_removes_the_bias():
    lab = compute_numeric_readouts("noisy-readings", noisy="both")
    assert min(lab["inverse_gain"], lab["forward_gain"]) > -0.18
    assert lab["two_sensor_gain"] == pytest.approx(-0.25, abs=0.004)


def test_the_condensed_rows_give_the_fits_of_all_80000():
    full = noisy_readings.compute_gains(
        noisy_readings.sample_rows(), noisy_readings.Settings(noisy="both")
    )
    assert list(compute_numeric_readouts("noisy-readings", noisy="both").values())[
        :3
    ] == pytest.approx(full, abs=6e-4)


def test_the_pole_diverges_without_history_and_follows_the_expert_with_it():
    without_history, windowed = (
        compute_numeric_readouts("hidden-velocity"),
        compute_numeric_readouts("hidden-velocity", history=1),
    )
    assert without_history["growth"] > 1
    assert without_history["held_out"] > 0.5
    assert windowed["held_out"] == windowed["audit"] == 0
    closed_loop = [[1 - 0.06, 0.06], [-0.6, 0.6]]
    assert windowed["growth"] == pytest.approx(
        np.abs(np.linalg.eigvals(closed_loop)).max(), abs=1e-3
    )


@pytest.mark.parametrize("target", [-0.6, 0, 0.5])
def test_the_mean_of_two_valid_commands_misses_and_the_likeliest_does_not(target):
    lab = compute_numeric_readouts("two-valid-actions", target=target)
    assert lab["mean_miss"] == pytest.approx(1 - target, abs=0.1)
    assert lab["mode_miss"] < 0.02
    assert lab["inverse"] == pytest.approx(lab["state_alone"], rel=0.01)
    assert (
        compute_numeric_readouts("two-valid-actions", target=target, upward=100)["mean_miss"] < 0.02
    )


@pytest.mark.parametrize("delay", range(5))
@pytest.mark.parametrize("smoothness", [0, 0.5, 0.9])
def test_the_scan_finds_the_delay_and_using_it_repairs_the_labels(delay, smoothness):
    settings = {"delay": delay, "smoothness": smoothness, "assumed": (delay + 1) % 5}
    assert compute_numeric_readouts("late-actions", **settings)["audit"] > 0.05
    (repair,) = Lab("late-actions").compute_view(settings).actions
    assert repair.changes == {"assumed": delay}
    assert compute_numeric_readouts("late-actions", **settings | repair.changes)["audit"] < 0.005


def test_smooth_exploration_hides_a_wrong_pairing():
    smooth, rough = (
        compute_numeric_readouts("late-actions"),
        compute_numeric_readouts("late-actions", smoothness=0),
    )
    assert smooth["held_out"] < 0.7 * smooth["spread"]
    assert rough["held_out"] > 0.95 * rough["spread"]


@pytest.mark.parametrize(("response", "sag"), [(0.3, 0.08), (0.3, 0), (1, 0.05), (1, 0)])
def test_copying_the_next_state_applies_the_lag_and_the_load_twice(response, sag):
    lab = compute_numeric_readouts("next-state-as-action", response=response, sag=sag)
    expected = (1 - sag / response) * (1 - (1 - response**2) ** 40)
    assert lab["naive_final"] == pytest.approx(expected, abs=6e-4)
    assert (lab["inverse_final"], lab["inverse_error"]) == (1, 0)
    assert (lab["naive_error"] == 0) == ((response, sag) == (1, 0))


def test_a_weaker_body_falls_short_until_the_demonstration_is_within_coverage():
    fast, slow = (
        compute_numeric_readouts("weaker-body"),
        compute_numeric_readouts("weaker-body", stretch=2.5),
    )
    moves = np.diff(-0.8 * np.cos(np.linspace(0, np.pi, 11)))
    assert fast["held_out"] == 0
    assert fast["short"] == pytest.approx(np.maximum(moves - 0.1, 0).sum(), abs=6e-4)
    assert fast["outside"] == 100 * np.mean(moves > 0.1)
    assert (slow["outside"], slow["short"]) == (0, 0)
