from dataclasses import fields

import numpy as np
import pytest
from scipy import linalg

from bco_core import observation as bco
from bco_core.models.least_squares import RankDeficientError, solve_least_squares
from bco_core.observation.experiment import DEMONSTRATIONS, explore, plant, run_experiment


def test_the_estimates_match_the_closed_forms_at_every_slider_setting():
    grid = np.linspace(0, 0.5, 101)
    diversity, perturbation = (values.ravel()[1:] for values in np.meshgrid(grid, grid))
    clones = [
        run_experiment(*setting).clone for setting in zip(diversity, perturbation, strict=True)
    ]
    estimates = [[*clone.inverse.coefficients, clone.gain, clone.inverse_rmse] for clone in clones]
    change_coefficient = diversity**2 / (diversity**2 + perturbation**2)
    state_coefficient = 0.25 + 0.25 * change_coefficient
    closed_forms = [
        state_coefficient,
        change_coefficient,
        state_coefficient - 0.75 * change_coefficient,
        diversity * perturbation / np.hypot(diversity, perturbation),
    ]
    np.testing.assert_allclose(np.transpose(estimates), closed_forms, atol=1e-12)


def test_exploration_has_its_eight_rows_in_order():
    rows = explore(0.25)
    assert rows.states.tolist() == [-1, -1, -0.5, -0.5, 0.5, 0.5, 1, 1]
    assert rows.actions.tolist() == [-0.5, 0, -0.375, 0.125, -0.125, 0.375, 0, 0.5]


def test_the_experts_step_from_0_8_is_labelled_minus_0_12():
    labelled = run_experiment(0.25, 0.125).clone.labelled
    assert len(labelled.states) == 8
    assert labelled.actions[labelled.states == 0.8] == pytest.approx([-0.12])


def test_a_demonstration_cannot_carry_actions():
    assert "actions" not in [field.name for field in fields(bco.Demonstration)]
    assert sum(len(episode.states) for episode in DEMONSTRATIONS) == 10


def test_rank_deficiency_stops_inference():
    assert run_experiment(0, 0).clone is None
    with pytest.raises(RankDeficientError, match="8 rows fix only 1 of 2"):
        bco.fit_inverse(explore(0))
    with pytest.raises(RankDeficientError):
        bco.fit_policy(bco.Transitions([0, 0], [1, 2], [0, 0]))


@pytest.mark.parametrize("seed", range(10))
def test_any_linear_expert_on_any_linear_plant_is_recovered(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 5)
    state_matrix, input_matrix, gain = rng.normal(0, 0.5, size=(3, size, size))

    def advance_state(x, u):
        return x @ state_matrix + u @ input_matrix

    inverse = bco.fit_inverse(bco.collect(advance_state, *rng.normal(size=(2, 30, size))))
    demonstrations = [
        bco.Demonstration(bco.execute(advance_state, lambda x: x @ gain, start, 3))
        for start in rng.normal(size=(5, size))
    ]
    np.testing.assert_allclose(
        bco.fit_policy(bco.label(inverse, demonstrations)).gain, gain, atol=1e-8
    )


@pytest.mark.parametrize("seed", range(5))
def test_least_squares_agrees_with_qr_whatever_the_units(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(20, 3))
    targets = rng.normal(size=20)
    units = np.array([1e-9, 1, 1e9])
    expected = linalg.lstsq(features, targets, lapack_driver="gelsy")[0]
    np.testing.assert_allclose(solve_least_squares(features * units, targets) * units, expected)


INVERSE = bco.fit_inverse(explore(0.25))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bco.Transitions([1, np.nan], [1, 2], [1, 2]), r"states must be finite.*\[1\]"),
        (lambda: bco.Transitions([1], [np.inf], [1]), "actions must be finite"),
        (lambda: bco.Transitions([1, 2], [1], [1, 2]), "2 states but 1 actions"),
        (lambda: bco.Transitions([1, 2], [1, 2], [[1], [2]]), "next_states"),
        (lambda: bco.fit_inverse(bco.Transitions([], [], [])), "states is empty"),
        (lambda: bco.Demonstration([[1, 2], [3]]), "rectangular"),
        (lambda: bco.Demonstration(["1", "2"]), "real numbers"),
        (lambda: bco.Demonstration([1j, 2]), "real numbers"),
        (lambda: bco.Demonstration(np.ones((2, 2, 2))), "dimension"),
        (lambda: bco.Demonstration([1]), "at least two states"),
        (lambda: bco.collect(plant, [1, 2], [1]), "2 states but 1 actions"),
        (lambda: bco.label(INVERSE, []), "no demonstrations"),
        (
            lambda: bco.label(INVERSE, [*DEMONSTRATIONS, bco.Demonstration(np.eye(2))]),
            r"demonstrations\[2\] has states of shape \(2,\)",
        ),
        (lambda: bco.label(INVERSE, [bco.Demonstration(np.eye(2))]), "size 1, not 2"),
        (lambda: bco.execute(plant, lambda x: np.nan, 1, 2), "rollout must be finite"),
        (lambda: bco.execute(plant, lambda x: x, 1, -1), "steps must be"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
