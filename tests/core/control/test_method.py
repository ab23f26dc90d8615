"""The defaults of `Method`, and the robust networks and their losses."""

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit
from scipy.optimize import approx_fprime
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from bco_core import clone_from_observation
from bco_core.actions import ActionSpace
from bco_core.control import Method
from bco_core.control.fine_tuning import has_early_terminations
from bco_core.control.rounds import FINE_TUNING_STAGE
from bco_core.control.tracking_loss import TrackingLoss
from bco_core.episodes import Transitions
from bco_core.models.mixture import MixtureLoss
from bco_core.models.mlp import MLPModel
from bco_core.models.network import Network
from bco_core.models.robust import compute_bounded_huber_loss
from bco_core.models.scaling import Scaler
from bco_core.models.soap import Soap
from bco_core.models.training import compute_squared_error, iter_train_network
from bco_core.progress import drain
from tests.core.control.environments import Mass, brake_mass, evaluate_policy, record_episodes

CONTINUOUS_SPACE = ActionSpace.from_gymnasium(spaces.Box(-1, 1, (3,)))
DISCRETE_SPACE = ActionSpace.from_gymnasium(spaces.Discrete(3))


@pytest.mark.parametrize("steps", [1000, 500_000])
@pytest.mark.parametrize("space", [CONTINUOUS_SPACE, DISCRETE_SPACE])
def test_the_size_of_a_problem_does_not_select_the_model(steps, space):
    method = Method().sized(steps, 17, space)
    assert method.inverse == "kernel"
    assert None not in vars(method).values()


def test_sizing_keeps_explicit_fields_and_the_paper_s_method():
    explicit_method = Method(rounds=3, hidden=(), random_share=0.2, inverse="robust")
    method = explicit_method.sized(50_000, 11, CONTINUOUS_SPACE)
    assert (method.rounds, method.hidden, method.random_share, method.inverse) == (
        3,
        (),
        0.2,
        "robust",
    )
    paper = Method.paper().sized(50_000, 11, CONTINUOUS_SPACE)
    assert (paper.rounds, paper.inverse, paper.noise, paper.hidden) == (1, "network", 0, (48, 48))
    with pytest.raises(ValueError, match="all continuous"):
        Method(inverse="robust").sized(1000, 4, DISCRETE_SPACE)


@pytest.mark.parametrize("bound", [pytest.param(1, marks=pytest.mark.exhaustive), 100])
def test_the_robust_networks_clone_a_mass_that_reaches_its_maximum_speed(bound):
    env = Mass(bound, max_speed=1)
    demonstrations = record_episodes(Mass(max_speed=1), brake_mass)
    method = Method(inverse="robust", hidden=(32, 32), policy_updates=600, inverse_updates=150)
    policy = clone_from_observation(env, demonstrations, 1200, method=method).policy
    assert evaluate_policy(env, policy) > 1.1 * evaluate_policy(env, brake_mass)


def test_a_policy_is_fine_tuned_only_if_its_episodes_end_early():
    demonstrations = record_episodes(Mass(), brake_mass)
    method = Method(
        inverse="robust", hidden=(24,), rehearsals=15, policy_updates=600, inverse_updates=100
    )
    stages = set()
    transitions = Transitions.from_episodes("episodes", demonstrations)
    assert not has_early_terminations(transitions, transitions, 500)
    env = TimeLimit(Mass(), 12)
    with pytest.warns(UserWarning, match="last 12 steps, where the demonstrations last 40"):
        result = clone_from_observation(
            env, demonstrations, 600, method=method, progress=lambda item: stages.add(item.stage)
        )
    assert FINE_TUNING_STAGE in stages
    assert evaluate_policy(Mass(), result.policy) > 1.2 * evaluate_policy(Mass(), brake_mass)


def test_the_tracking_loss_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    demonstrations = Transitions.from_episodes("episodes", record_episodes(Mass(), brake_mass, 3))

    def make_random_model(space, inputs):
        network = Network.from_sizes((inputs.shape[1], 5, len(space.actuators)), rng, np.float64)
        network.parameters[:] = rng.normal(0, 0.3, network.parameters.shape)
        return MLPModel(space, np.ones(1), Scaler.fit(inputs), network)

    policy = make_random_model(
        ActionSpace.from_gymnasium(spaces.Box(-2, 6, (1,))), demonstrations.states
    )
    forward_model = make_random_model(
        ActionSpace.from_actions(demonstrations.compute_deltas()),
        np.hstack([demonstrations.states, demonstrations.action_values]),
    )
    tracking_loss = TrackingLoss(policy, forward_model, demonstrations)
    action_noise = rng.normal(0, 0.05, (4, 3, 1))

    def compute_loss_and_gradient(parameters):
        policy.network.parameters[:] = parameters
        return tracking_loss(np.array([0, 45, 90]), action_noise)

    initial_parameters = policy.network.parameters.copy()
    numerical_gradient = approx_fprime(
        initial_parameters, lambda parameters: compute_loss_and_gradient(parameters)[0]
    )
    assert np.abs(numerical_gradient).max() > 0.01
    assert compute_loss_and_gradient(initial_parameters)[1] == pytest.approx(
        numerical_gradient, abs=1e-5
    )


def test_soap_fits_correlated_inputs_far_closer_than_adam():
    def compute_training_error(use_soap):
        rng = np.random.default_rng(0)
        factors = rng.normal(size=(500, 4))
        inputs = factors[:, :1] + 0.05 * factors
        network = Network.from_sizes((4, 16, 3), rng)
        options = {"updates": 1000, "optimiser": Soap(network) if use_soap else None}
        drain(
            iter_train_network(
                network, inputs, factors[:, 1:], compute_squared_error, rng, **options
            )
        )
        return compute_squared_error(network(inputs), factors[:, 1:])[0]

    assert compute_training_error(use_soap=True) < compute_training_error(use_soap=False) / 10


def test_passing_a_bound_costs_nothing_only_where_the_target_is_at_it():
    bounds = np.array([[-1.0], [1.0]])
    targets = np.array([[1.0], [1], [-1], [0.9]])
    outputs = np.array([[3.0], [0.5], [-3], [3]])
    _, gradient = compute_bounded_huber_loss(bounds, outputs, targets)
    assert np.sign(gradient).ravel().tolist() == [0, -1, 0, 1]
    numerical_gradient = approx_fprime(
        outputs[:, 0], lambda x: compute_bounded_huber_loss(bounds, x[:, None], targets)[0]
    )
    assert gradient.ravel() == pytest.approx(numerical_gradient, abs=1e-5)


def test_the_mixture_s_gradient_is_that_of_scipy_s_likelihood():
    rng = np.random.default_rng(0)
    stds = np.array([0.5, 1, 1])
    space = ActionSpace(
        (CONTINUOUS_SPACE.actuators[0], DISCRETE_SPACE.actuators[0]._replace(levels=(0, 1))), (2,)
    )
    outputs = rng.normal(size=8)
    target = np.array([[0.3, 0, 1]])

    def compute_negative_log_likelihood(outputs):
        modes = outputs[2:].reshape(2, 3)
        weights = softmax(outputs[:2]) * softmax(modes[:, 1:], axis=1)[:, 1]
        return -logsumexp(norm(modes[:, 0], 0.5).logpdf(0.3), b=weights)

    _, gradient = MixtureLoss(space, stds)(outputs[None], target)
    assert gradient[0] == pytest.approx(
        approx_fprime(outputs, compute_negative_log_likelihood), abs=1e-5
    )
