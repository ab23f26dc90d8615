import pytest

from bco_core.labs import Lab

LAB = Lab("observation-cloning")
FITTED_READOUTS = [
    "state_coefficient",
    "change_coefficient",
    "inverse_rmse",
    "policy_gain",
    "audit_rmse",
]


def test_the_default_readouts():
    assert LAB.compute_readouts({}) == {
        "status": "Unique least-squares fit",
        "state_coefficient": "0.450000",
        "change_coefficient": "0.800000",
        "inverse_rmse": "0.111803",
        "audit_rmse": "0.041312",
        "policy_gain": "-0.150000",
        "policy_rmse": "0.000000",
        "learned_final": "0.000225",
        "reference_final": "0.000015",
        "trajectory_rmse": "0.040121",
        "learner_state": "1.000000",
        "learner_action": "0.500000",
        "true_next": "1.000000",
        "observed_next": "1.125000",
        "reference_position": "0.003906",
        "learned_position": "0.015006",
    }


@pytest.mark.parametrize(
    ("preset", "coefficients", "gain", "one_step"),
    [
        ("Perturbed readings", ("0.450000", "0.800000"), "-0.150000", "0.350000"),
        ("Clean diverse actions", ("0.500000", "1.000000"), "-0.250000", "0.250000"),
        ("Apparent rank from noise", ("0.250000", "0.000000"), "0.250000", "0.750000"),
    ],
)
def test_the_presets(preset, coefficients, gain, one_step):
    readouts = LAB.compute_readouts({**LAB.presets[preset], "step": 1})
    assert (readouts["state_coefficient"], readouts["change_coefficient"]) == coefficients
    assert (readouts["policy_gain"], readouts["learned_position"]) == (gain, one_step)


def test_without_diversity_nothing_is_inferred_and_the_expert_stays():
    changes = LAB.presets["No action diversity"]
    readouts = LAB.compute_readouts(changes)
    assert readouts["status"] == "Rank deficient"
    assert {readouts[name] for name in [*FITTED_READOUTS, "learned_final", "trajectory_rmse"]} == {
        "—"
    }
    assert readouts["reference_final"] == "0.000015"
    assert {mark.label for mark in LAB.compute_view(changes).figures[1].marks} == {"Expert", "Step"}


def test_inspecting_changes_no_coefficient():
    default, moved = (
        LAB.compute_readouts({}),
        LAB.compute_readouts({"transition": 2, "start": -0.5, "step": 0}),
    )
    assert [moved[name] for name in FITTED_READOUTS] == [default[name] for name in FITTED_READOUTS]
    assert (moved["learner_state"], moved["learned_position"]) == ("-1.000000", "-0.500000")


def test_a_tiny_negative_is_never_minus_zero():
    assert (
        LAB.compute_readouts({"start": -0.05, "perturbation": 0, "step": 8})["learned_final"]
        == "-0.000001"
    )
    assert (
        LAB.compute_readouts({"diversity": 0.25, "perturbation": 0.25})["policy_gain"] == "0.000000"
    )
    assert "-0.000000" not in LAB.compute_readouts({"diversity": 0}).values()


def test_the_reading_says_when_a_rollout_tells_nothing():
    assert "tells nothing" in LAB.compute_view({"start": 0}).reading
    assert "tells nothing" not in LAB.compute_view({}).reading


def test_each_wedge_of_the_map_holds_the_gain_of_its_ray():
    wedges = LAB.compute_view({}).figures[2].marks[0].columns

    def compute_gain(corner):
        a, eta = wedges["x"][corner], wedges["y"][corner]
        return 0.25 - 0.5 * a**2 / (a**2 + eta**2)

    assert len(wedges["value"]) > 30
    for origin in range(0, len(wedges["value"]), 3):
        assert compute_gain(origin + 1) < wedges["value"][origin] < compute_gain(origin + 2)


@pytest.mark.parametrize("changes", [{"diversity": 0.6}, {"diversity": 0.001}, {"speed": 1}])
def test_a_setting_that_no_control_allows_is_refused(changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        LAB.build_settings(changes)
