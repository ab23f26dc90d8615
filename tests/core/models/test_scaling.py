import numpy as np
from scipy import stats

from bco_core.models.scaling import Scaler


def test_scaling_is_independent_of_units_and_maps_constant_columns_to_zero():
    varying_columns = np.random.default_rng(0).normal(size=(99, 2))
    rows = np.column_stack([varying_columns, np.full(99, 0.1), np.zeros(99)])
    converted_rows = rows * [1e-9, 1e9, 1e3, 1] + [0, 1e9, 0, 0]
    scaled_rows = Scaler.fit(converted_rows)(converted_rows)
    np.testing.assert_allclose(scaled_rows[:, :2], stats.zscore(varying_columns), atol=1e-9)
    np.testing.assert_allclose(scaled_rows[:, 2:], 0, atol=1e-9)
