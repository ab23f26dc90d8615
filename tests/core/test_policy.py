import numpy as np
import onnxruntime
import pytest
from sklearn.ensemble import ExtraTreesRegressor

from bco_core import Trajectory, fit_deconfounded, fit_inverse, fit_policy, load, read_episodes
from bco_core.confounding import bandit, simulate
from bco_core.episodes import Transitions, Window
from bco_core.logs.samples import compute_expert_force, sample_logs, step_cart
from bco_core.models.linear import iter_fit_linear
from bco_core.policy import iter_fit_policy
from bco_core.progress import drain
from bco_core.tasks.rollout import simulate_plant
from tests.core.serialization.sample_models import get_sample_path

INITIAL_STATES = np.random.default_rng(1).uniform(-0.5, 0.5, (12, 2))


def simulate_positions(policy):
    rollouts = simulate_plant(step_cart, lambda states, _: policy(states), INITIAL_STATES, 50)
    return rollouts.states[..., 0]


def fit_history_policy():
    """Return a linear policy with two deltas and two actions of history, and eight states."""
    rng = np.random.default_rng(0)
    states = rng.normal(size=(200, 2)).cumsum(axis=0)
    actions = rng.normal(size=(199, 2))
    transitions = Transitions.from_episodes("episodes", [Trajectory(states, actions)])
    windows = [Window(-2, 0, action_count=2)]
    return drain(iter_fit_policy(transitions, [iter_fit_linear], rng, windows)), states[:8]


def run_onnx_export(policy, directory, **inputs):
    policy.save(directory / "policy.onnx")
    session = onnxruntime.InferenceSession(directory / "policy.onnx")
    return session.run(["action"], {name: np.float32(value) for name, value in inputs.items()})[0]


@pytest.mark.parametrize(("sample_name", "state_count"), [("cart", 2), ("hidden", 1)])
def test_a_policy_cloned_from_labels_tracks_the_expert_s_cart(sample_name, state_count):
    learner_episodes, demonstrations = map(read_episodes, sample_logs(sample_name))
    policy = fit_policy(fit_inverse(learner_episodes).label(demonstrations))
    assert policy.names == ("position", "velocity")[:state_count]
    assert policy.history == 2 - state_count
    assert policy.interval == pytest.approx(0.1)
    positions = simulate_positions(lambda states: policy(states[:, :state_count]))
    # From some of these starts the expert exceeds every recorded force, and the policy may not.
    bounds = policy.limits.action_bounds
    expected = simulate_positions(lambda states: compute_expert_force(states).clip(*bounds))
    errors = np.abs(positions - expected)
    # A policy that infers the velocity from history cannot observe the initial velocity.
    assert errors.max() < (0.08 if policy.history else 0.01)


def test_a_custom_estimator_labels_and_clones_but_is_never_pickled():
    learner_episodes, demonstrations = map(read_episodes, sample_logs("cart"))
    estimator = ExtraTreesRegressor(10, random_state=0)
    labelled = fit_inverse(learner_episodes, model=estimator).label(demonstrations)[0]
    assert np.abs(labelled.actions - compute_expert_force(labelled.states[:-1])).mean() < 0.2
    policy = fit_policy([labelled], model=estimator)
    assert policy(labelled.states[3]) == pytest.approx(labelled.actions[3])
    with pytest.raises(ValueError, match="pickle"):
        policy.to_bytes()


def test_fit_deconfounded_gives_the_same_result_for_integer_and_float_episodes():
    integer_episodes = simulate(bandit(), "expert", 100).trajectories()
    float_episodes = [
        Trajectory(episode.states.astype(float), episode.actions.astype(float))
        for episode in integer_episodes
    ]
    expected = fit_deconfounded(integer_episodes).action_probabilities(integer_episodes[0])
    actual = fit_deconfounded(float_episodes).action_probabilities(float_episodes[0])
    assert np.array_equal(actual, expected)


def test_an_unlabelled_row_is_skipped_and_a_wide_margin_lowers_a_row_s_weight():
    actions = np.tile([0.0, 1, 99], 100)
    margins = np.tile([0.1, 1, np.inf], 100)
    episode = Trajectory(np.zeros((301, 1)), actions, margins=margins[:, None])
    assert 0.1 < fit_policy([episode], model="network")([0]) < 0.3


def test_an_action_with_no_labels_is_named_in_the_error():
    episode = Trajectory(np.zeros((4, 1)), np.zeros((3, 2)), margins=np.tile([0, np.inf], (3, 1)))
    with pytest.raises(ValueError, match="nothing to clone: action_1 has none"):
        fit_policy([episode])


def test_a_policy_s_memory_reproduces_the_training_windows():
    policy, states = fit_history_policy()
    actions = np.array([policy(state) for state in states])
    replay = Transitions.from_episodes("episodes", [Trajectory(states, actions[:-1])])
    assert policy.predictor(replay, np.arange(7)) == pytest.approx(actions[:-1])
    policy.reset()
    assert policy(states[0]) == pytest.approx(actions[0])
    distant_state = states[0] + 1000
    expected, _ = policy.predict(distant_state)
    assert policy(distant_state) == pytest.approx(expected), "a jump starts a new episode"


def test_predict_keeps_each_environment_s_memory_until_its_episode_starts():
    policy, states = fit_history_policy()
    _, memory = policy.predict(states[[0, 0]])
    actions, _ = policy.predict(states[[1, 1]], memory, episode_start=[False, True])
    continued_action, restarted_action = actions
    assert restarted_action == pytest.approx(policy.predict(states[1])[0])
    policy(states[0])
    assert continued_action == pytest.approx(policy(states[1]))


def test_predict_keeps_the_memory_that_its_caller_drops():
    policy, states = fit_history_policy()
    expected = np.array([policy(state) for state in states])
    for _ in range(2):
        assert np.array([policy.predict(state)[0] for state in states]) == pytest.approx(expected)
        policy.reset()


def test_predict_starts_an_episode_when_a_caller_who_keeps_the_memory_passes_none():
    policy, states = fit_history_policy()
    expected = [policy(state) for state in states]
    for _ in range(2):
        memory = None
        for state, expected_action in zip(states, expected, strict=True):
            action, memory = policy.predict(state, memory)
            assert action == pytest.approx(expected_action)


def test_predict_samples_actions_when_it_is_not_deterministic():
    policy, states = fit_history_policy()
    samples = [policy.predict(states[0], deterministic=False)[0] for _ in range(2)]
    assert not np.array_equal(*samples)


@pytest.mark.parametrize("model", ["linear", "network"])
@pytest.mark.parametrize("is_discrete", [False, True])
def test_onnxruntime_reproduces_the_policy_s_actions(model, is_discrete, tmp_path):
    states = np.random.default_rng(0).normal(size=(301, 3))
    actions = np.sin(2 * states[:-1, :2]) * 2
    trajectory = Trajectory(states, actions.astype(int) if is_discrete else actions)
    policy = fit_policy([trajectory], model=model)
    expected = policy(states)
    actual = run_onnx_export(policy, tmp_path, observation=states)
    assert actual.dtype.kind == expected.dtype.kind
    assert actual == pytest.approx(expected, abs=1e-4)


def test_onnxruntime_selects_the_same_mode_of_a_mixture(tmp_path):
    policy = load(get_sample_path("mixture-policy"))
    states = np.linspace(-1, 1, 21)[:, None]
    actual = run_onnx_export(policy, tmp_path, observation=states)
    assert actual == pytest.approx(policy(states), abs=1e-4)


def test_the_onnx_graph_takes_history_and_commands_as_inputs(tmp_path):
    policy, states = fit_history_policy()
    actions = np.array([policy(state) for state in states])
    actual = run_onnx_export(
        policy, tmp_path, observation=states[5:6], history=[states[3:5]], commands=[actions[[4, 3]]]
    )
    assert actual == pytest.approx(actions[5:6], abs=1e-4)
