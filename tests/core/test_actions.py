import numpy as np
import pytest
from gymnasium import spaces
from scipy import special, stats

from bco_core.actions import LABEL_TOLERANCE, ActionSpace, Distribution, log_softmax

GYMNASIUM_SPACES = [
    spaces.Discrete(3),
    spaces.Discrete(4, start=-2),
    spaces.MultiDiscrete([2, 3], start=[5, -1]),
    spaces.MultiDiscrete([[2, 2], [3, 1]]),
    spaces.MultiBinary(3),
    spaces.Box(-2, 2, (1,)),
    spaces.Box(np.float32([0, -1000, 7]), np.float32([0.001, 3000, 8])),
    spaces.Box(-1, 1, (2, 2), np.float64),
    spaces.Box(np.float32([-np.inf, 0]), np.float32([np.inf, np.inf])),
]


@pytest.mark.parametrize("gymnasium_space", GYMNASIUM_SPACES, ids=str)
def test_encoding_is_lossless_and_any_output_decodes_into_the_space(gymnasium_space):
    gymnasium_space.seed(0)
    space = ActionSpace.from_gymnasium(gymnasium_space)
    actions = np.array([gymnasium_space.sample() for _ in range(20)])
    encoded = space.encode(actions.reshape(20, -1))
    np.testing.assert_allclose(space.cast_actions(space.decode(encoded)), actions, rtol=1e-5)
    extreme_outputs = np.random.default_rng(0).normal(0, 50, encoded.shape)
    decoded_actions = space.cast_actions(space.decode(extreme_outputs))
    assert all(gymnasium_space.contains(action) for action in decoded_actions)


@pytest.mark.parametrize(
    ("gymnasium_space", "message"),
    [
        (spaces.Dict({"arm": spaces.Discrete(2)}), "action space Dict.*not supported"),
        (spaces.Box(0, 9, (2,), int), "Box of floats"),
        (spaces.Discrete(700), "700 levels; expected at most 256"),
    ],
)
def test_an_unsupported_action_space_raises_an_error_that_names_it(gymnasium_space, message):
    with pytest.raises(ValueError, match=message):
        ActionSpace.from_gymnasium(gymnasium_space)


def test_actions_are_close_only_if_every_component_is():
    continuous_space = ActionSpace.from_gymnasium(spaces.Box(0, 100, (2,)))
    estimates = np.array([[54.9, 45.1], [55.1, 50], [50, 44.9]])
    is_close = continuous_space.are_close(estimates, np.full((3, 2), 50))
    assert is_close.tolist() == [True, False, False]

    discrete_space = ActionSpace.from_gymnasium(spaces.MultiDiscrete([2, 2]))
    is_close = discrete_space.are_close(np.array([[0, 1], [0, 0]]), np.array([[0, 1]] * 2))
    assert is_close.tolist() == [True, False]


def test_discrete_samples_follow_the_softmax_probabilities():
    probabilities = np.array([0.2, 0.7, 0.1])
    space = ActionSpace.from_gymnasium(spaces.Discrete(3, start=1))
    distribution = Distribution(space, np.log([probabilities] * 5000), None)
    samples = distribution.sample(np.random.default_rng(0))
    counts = np.bincount(samples[:, 0].astype(int))[1:]
    assert stats.chisquare(counts, 5000 * probabilities).pvalue > 0.01
    assert distribution.compute_confidence()[0] == pytest.approx(0.7)


def test_gaussian_samples_are_in_the_units_of_the_action():
    standard_deviations = np.array([[0.05, 0.2]] * 2000)
    space = ActionSpace.from_gymnasium(spaces.Box(0, 20, (2,)))
    distribution = Distribution(space, np.full((2000, 2), 0.1), standard_deviations)
    samples = distribution.sample(np.random.default_rng(0))
    assert stats.kstest(samples[:, 1], stats.norm(11, 2).cdf).pvalue > 0.01
    probabilities = 2 * stats.norm(0, standard_deviations[0]).cdf(LABEL_TOLERANCE) - 1
    assert distribution.compute_confidence()[0] == pytest.approx(probabilities.prod())


def test_log_softmax_matches_scipy_on_extreme_logits():
    logits = np.array([[1e4, 0, -1e4], [-np.inf, 1, 2]])
    np.testing.assert_allclose(log_softmax(logits), special.log_softmax(logits, axis=-1))
