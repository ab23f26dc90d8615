"""Chunks, command limits and rotations in a policy: called, saved and exported."""

import io
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from bco_core import Trajectory, fit_policy, load
from bco_core.policy.limits import ALLOWANCE
from bco_core.rotations import wrap_angles
from tests.core.servo_arm import HOME, draw_starts, record_demonstrations, run_policy

EPISODES = record_demonstrations(np.random.default_rng(0), 6)
COMMANDS = np.vstack([episode.actions for episode in EPISODES])
MAX_STEPS = np.vstack([np.abs(np.diff(episode.actions, axis=0)) for episode in EPISODES]).max(0)
STARTS = draw_starts(np.random.default_rng(1), 3)
FAULTY_READINGS = [65535, -65535, np.nan, np.inf, 1e300]


@pytest.fixture(scope="module", params=[(1, False, 1), (8, True, 6), (8, False, 0)], ids=str)
def fitted_policy(request):
    chunk_size, relative, history = request.param
    return fit_policy(
        EPISODES, model="linear", chunk_size=chunk_size, relative=relative, history=history
    )


@pytest.fixture
def policy(fitted_policy):
    return replace(fitted_policy)


class OnnxPolicy:
    """Runs an exported policy as the API page describes."""

    def __init__(self, policy):
        self.session = onnxruntime.InferenceSession(policy.to_onnx())
        self.history_length = policy.history
        self.output_name = "chunk" if policy.chunk_size > 1 else "action"
        self.has_previous_input = bool(self.session.get_overridable_initializers())
        self.observations, self.queue, self.previous = [], [], None

    def __call__(self, observation):
        with np.errstate(over="ignore"):
            observation = np.float32(observation)
        self.observations = self.observations or [observation] * self.history_length
        if not self.queue:
            inputs = {"observation": observation}
            if self.history_length:
                inputs["history"] = np.stack(self.observations[-self.history_length :], axis=1)
            if self.previous is not None and self.has_previous_input:
                inputs["previous_action"] = self.previous
            (outputs,) = self.session.run([self.output_name], inputs)
            self.queue = list(outputs.swapaxes(0, 1)) if outputs.ndim == 3 else [outputs]
        self.observations.append(observation)
        self.previous = self.queue.pop(0)
        return self.previous


def assert_within_limits(commands):
    allowances = (ALLOWANCE + 1e-6) * np.ptp(COMMANDS, axis=0)
    assert (commands >= COMMANDS.min(axis=0) - allowances).all()
    assert (commands <= COMMANDS.max(axis=0) + allowances).all()
    assert (np.abs(np.diff(commands, axis=0)) <= (1 + ALLOWANCE + 1e-5) * MAX_STEPS).all()


def amplify_model(policy):
    """Return `policy` with a model that asks for far more than any limit allows."""
    model = policy.predictor.model
    predictor = policy.predictor._replace(model=replace(model, offsets=model.offsets + 100))
    return replace(policy, predictor=predictor)


@pytest.mark.parametrize("wrap", [replace, OnnxPolicy])
def test_a_runaway_model_is_held_to_the_recorded_range_and_step(policy, wrap):
    angles, commands = run_policy(wrap(amplify_model(policy)), STARTS, 60)
    assert_within_limits(commands)
    assert (commands[-1] > COMMANDS.max(axis=0)).all()
    offsets = np.vstack([episode.actions - episode.states[:-1] for episode in EPISODES])
    assert (commands[0] - angles[0] < 1.03 * np.abs(offsets).max(axis=0)).all()


@pytest.mark.parametrize("reading", FAULTY_READINGS)
def test_a_faulty_reading_gives_a_warning_and_holds_the_commands(policy, reading):
    angles, commands = run_policy(policy, STARTS, 5)
    faulty = angles[-1].copy()
    faulty[0, 1] = reading
    with pytest.warns(UserWarning, match="reading of column 1 is far outside"):
        held = policy(faulty)
    assert np.array_equal(held[0], commands[-1, 0])
    assert not np.array_equal(held[1], commands[-1, 1])
    assert_within_limits(np.array([*commands, held, policy(angles[-1])]))


@pytest.mark.parametrize("reading", FAULTY_READINGS)
def test_onnx_limits_a_faulty_reading_as_the_policy_does(policy, reading):
    exported = OnnxPolicy(policy)
    faulty = np.array([[0.0, reading, 0.0]])
    with pytest.warns(UserWarning, match="far outside"):
        expected = policy(faulty)
    assert exported(faulty) == pytest.approx(expected, abs=1e-4)
    commands = np.array([exported(faulty) for _ in range(20)])
    assert_within_limits(commands)
    assert np.array_equal(commands[-1], commands[-10])


def test_a_command_that_is_offset_from_its_joint_is_still_a_position():
    episodes = [Trajectory(episode.states, episode.actions + 2) for episode in EPISODES]
    limits = fit_policy(episodes, model="linear").limits
    assert limits.max_steps == pytest.approx((1 + ALLOWANCE) * MAX_STEPS)


def test_a_state_far_outside_the_training_data_gives_a_warning():
    states = np.linspace(1, 0, 50)[:, None] ** 2
    policy = fit_policy([Trajectory(states, -2 * states[:-1], names=("height",))])
    assert policy([1.5]) == pytest.approx(-2 - 2 * ALLOWANCE, abs=1e-3)
    with pytest.warns(UserWarning, match="reading of height is far outside") as records:
        assert policy([30]) == pytest.approx(-2 - 2 * ALLOWANCE, abs=1e-3)
    assert records[0].filename == __file__


def test_predict_a_saved_copy_and_onnx_all_give_the_commands_of_a_call(policy):
    _, expected = run_policy(policy, STARTS, 20)
    memory = None

    def predict_with_memory(angles):
        nonlocal memory
        commands, memory = policy.predict(angles, memory)
        return commands

    for act in (
        lambda angles: policy.predict(angles)[0],
        predict_with_memory,
        load(io.BytesIO(policy.to_bytes())),
        OnnxPolicy(policy),
    ):
        policy.reset()
        assert run_policy(act, STARTS, 20)[1] == pytest.approx(expected, abs=1e-3)


def test_a_new_episode_discards_the_chunk_of_its_row_only(policy):
    _, expected = run_policy(policy, STARTS, 4)
    angles, _ = run_policy(lambda angles: policy.predict(angles)[0], STARTS, 3)
    angles[-1, 0] = STARTS[0]
    commands, _ = policy.predict(angles[-1], episode_start=[True, False, False])
    assert commands[0] == pytest.approx(expected[0, 0])
    assert commands[1:] == pytest.approx(expected[3, 1:])


def test_sampled_commands_are_limited_too(policy):
    _, commands = run_policy(lambda angles: policy.predict(angles, deterministic=False)[0], STARTS)
    assert_within_limits(commands)
    assert not np.allclose(commands, run_policy(policy, STARTS)[1])


def test_a_chunk_can_hold_discrete_actions():
    states = np.tile(np.arange(10.0), 6)[:, None]
    actions = np.column_stack([states[:-1, 0] < 5, states[:-1, 0] < 3]).astype(int)
    policy = fit_policy([Trajectory(states, actions)], model="linear", chunk_size=2, history=0)
    commands = [policy([state]) for state in (0.0, 1.0, 6.0, 7.0)]
    assert np.array_equal(commands, [[1, 1], [1, 1], [0, 0], [0, 0]])
    exported = OnnxPolicy(policy)
    assert np.array_equal([exported([[state]])[0] for state in (0, 1, 6, 7)], commands)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chunk_size": 0}, "chunk_size must be a whole number"),
        ({"chunk_size": 2.5}, "chunk_size must be a whole number"),
        ({"chunk_size": 10**6}, "chunk_size must be at most"),
        ({"relative": "yes"}, "relative must be True, False or None"),
        ({"relative": True}, "needs an action that is a target"),
    ],
)
def test_an_invalid_option_is_named(options, message):
    states = np.linspace(1, 0, 50)[:, None]
    with pytest.raises(ValueError, match=message):
        fit_policy([Trajectory(states, -2 * states[:-1])], **options)


def test_an_observation_of_the_wrong_width_is_refused(policy):
    with pytest.raises(ValueError, match="must have width 3"):
        policy(HOME[:2])


def step_wrist(angles, commands, period, centre):
    return wrap_angles(angles + 0.5 * wrap_angles(commands - angles, period), period, centre)


@pytest.mark.parametrize("chunk_size", [1, 4])
@pytest.mark.parametrize(("period", "centre"), [(2 * np.pi, 0), (360, 180)])
@pytest.mark.parametrize("is_spinning", [False, True])
def test_a_wrapped_joint_is_commanded_across_its_wrap(is_spinning, period, centre, chunk_size):
    wrap = centre + period / 2

    def command_wrist(angles):
        leads = (
            period / 20 if is_spinning else 0.3 * wrap_angles(wrap + period / 50 - angles, period)
        )
        return wrap_angles(angles + leads, period, centre)

    def simulate(act, starts):
        angles, commands = [wrap_angles(starts, period, centre)], []
        for _ in range(60):
            commands.append(act(angles[-1]))
            angles.append(step_wrist(angles[-1], commands[-1], period, centre))
        return np.stack(angles, axis=1), np.stack(commands, axis=1)

    starts = wrap + period * np.linspace(-0.12, 0.12, 8)[:, None]
    episodes = list(map(Trajectory, *simulate(command_wrist, starts), strict=True))
    policy = fit_policy(episodes, model="linear", chunk_size=chunk_size, history=0)
    new_starts = wrap + period * np.array([[-0.1], [-0.001], [0.1]])
    expected, _ = simulate(command_wrist, new_starts)
    for act in (policy, OnnxPolicy(policy)):
        angles, commands = simulate(act, new_starts)
        # The last chunks of an episode repeat its final command, which slows a spin slightly.
        tolerance = 0.05 if is_spinning and chunk_size > 1 else 0.001
        assert np.abs(wrap_angles(angles - expected, period)).max() < tolerance * period
        assert np.abs(commands - centre).max() <= 1.000001 * period / 2


@pytest.mark.parametrize("chunk_size", [1, 4])
def test_a_quaternion_s_sign_changes_no_rotation_that_is_commanded(chunk_size):
    rng = np.random.default_rng(0)
    goal = np.array([0.0, 0.8, 0.6, 0.0])

    def normalise(quaternions):
        return quaternions / np.linalg.norm(quaternions, axis=-1, keepdims=True)

    offsets = rng.normal(0, 0.15, (12, 1, 4)) * 0.9 ** np.arange(42)[:, None]
    paths = normalise(goal + offsets) * rng.choice([-1, 1], (12, 42, 1))
    names = ("qw", "qx", "qy", "qz")
    episodes = [Trajectory(path[:-1], path[2:], names=names) for path in paths]
    policy = fit_policy(episodes, model="linear", chunk_size=chunk_size, history=0)
    start = normalise(goal + 0.1)
    commands = policy([start, -start])
    assert commands[0] == pytest.approx(-commands[1])
    assert np.linalg.norm(commands[0]) == pytest.approx(1)
    assert commands[0] == pytest.approx(normalise(goal + 0.081), abs=0.01)
    assert OnnxPolicy(policy)([start, -start]) == pytest.approx(commands, abs=1e-4)
