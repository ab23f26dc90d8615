import numpy as np
import pytest

from bco_core.models.linear import solve_regression
from bco_core.models.sparse import select_inputs, solve_sparse


def test_each_target_reads_only_the_inputs_that_it_depends_on():
    masks = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        inputs = rng.normal(size=(400, 4))
        targets = inputs @ [[1, 0], [1, 0], [0, 1], [0, 0]] + rng.normal(0, 0.5, (400, 2))
        masks.append(select_inputs(inputs, targets, np.arange(4)))
    assert np.mean(masks, axis=0).tolist() == [[1, 0], [1, 0], [0, 1], [0, 0]]


def test_an_input_that_matters_in_one_block_of_rows_is_kept():
    inputs = np.random.default_rng(0).normal(size=(480, 2))
    inputs[10:, 1] *= 1e-3
    weights, _ = solve_sparse(solve_regression, inputs, inputs @ [[1], [2]], state_count=1)
    assert weights.ravel() == pytest.approx([1, 2])
