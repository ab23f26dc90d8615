import numpy as np
import pytest
from scipy import linalg
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bco_core.episodes import Transitions, Window
from bco_core.models.model_selection import Split


def predict_in_sample(inputs, actions):
    transitions = Transitions(inputs, actions, inputs)
    split = Split.from_transitions(transitions).train_on_all_rows()
    predictor = split.fit_linear_predictor(Window(0, 0))
    return predictor(transitions, np.arange(len(inputs)))


def test_a_continuous_fit_is_least_squares_despite_mixed_units_and_collinear_columns():
    rng = np.random.default_rng(0)
    inputs, targets = rng.normal(size=(50, 3)), rng.normal(size=(50, 1))
    design = np.column_stack([inputs, np.ones(50)])
    expected = design @ linalg.lstsq(design, targets)[0]
    ill_conditioned = np.column_stack([inputs * [1e-6, 1, 1e6], inputs[:, 0] + 5, np.full(50, 0.1)])
    assert predict_in_sample(ill_conditioned, targets) == pytest.approx(expected, abs=1e-7)


def test_a_discrete_fit_is_linear_discriminant_analysis():
    rng = np.random.default_rng(0)
    levels = rng.choice([-1, 0, 5], 600, p=[0.6, 0.3, 0.1])
    inputs = rng.normal(size=(600, 2)) + np.column_stack([levels == 0, levels / 3])
    expected = LinearDiscriminantAnalysis().fit(inputs, levels).predict(inputs)
    assert (predict_in_sample(inputs, levels)[:, 0] == expected).mean() > 0.995
