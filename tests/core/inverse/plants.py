"""Simulated robots that write logs. Their true actions are the oracle for the labels."""

import io
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bco_core.logs import Options, iter_label_logs
from bco_core.progress import drain


def step_scalar(x, u):
    return 0.5 * x + u


def step_servo(x, u):
    return x + 0.3 * (u - 0.05 - x)


def step_cart(x, u):
    v = 0.98 * x[:, 1:] + 0.1 * (u - x[:, :1])
    return np.hstack([x[:, :1] + 0.1 * v, v])


def step_held_cart(x, u):
    """The force is held over the step, so half of its effect on the position comes a step later."""
    a = u - x[:, :1] - 0.2 * x[:, 1:]
    return np.hstack([x[:, :1] + 0.1 * x[:, 1:] + 0.005 * a, x[:, 1:] + 0.1 * a])


def step_pendulum(x, u):
    v = 0.9 * x[:, 1:] + 0.1 * (u - 6 * np.sin(2 * x[:, :1]))
    return np.hstack([x[:, :1] + 0.1 * v, v])


def step_unicycle(x, u):
    next_states = x + 0.2 * np.column_stack(
        [u[:, 0] * np.cos(x[:, 2]), u[:, 0] * np.sin(x[:, 2]), u[:, 1]]
    )
    next_states[:, 2] = (next_states[:, 2] + np.pi) % (2 * np.pi) - np.pi
    return next_states


FREQUENCIES = np.array([0.07, 0.13, 0.29, 0.41])[:, None, None]
_ACTION_MIXING = np.eye(6) + 0.2 * np.random.default_rng(1).normal(size=(6, 6))
_POLICY_WEIGHTS = (
    np.random.default_rng(2).normal(size=(12, 16)),
    np.random.default_rng(3).normal(size=(16, 6)),
)


def step_arm(x, u):
    v = 0.9 * x[:, 6:] + 0.1 * (u @ _ACTION_MIXING - np.sin(x[:, :6]))
    return np.hstack([x[:, :6] + 0.1 * v, v])


def compute_neural_actions(y):
    return 0.2 * np.tanh(0.5 * y @ _POLICY_WEIGHTS[0]) @ _POLICY_WEIGHTS[1] - 0.5 * y[:, :6]


def compute_damping_actions(y):
    return -1.5 * y[:, :1] - 0.8 * y[:, 1:]


@dataclass(frozen=True)
class Robot:
    """A plant under a controller, with sensor noise, disturbances and delays.

    `size` is (state count, action count). `policy` reads the logged state y, or the true state x
    if `uses_true_state`. A signal of type `dither`, times `dither_scale`, is added to its action u.
    """

    plant: Callable = step_cart
    size: tuple = (2, 1)
    policy: Callable | None = None
    dither_scale: float = 1.0
    dither: str = "white"
    frequency_scale: float = 1.0
    levels: tuple = ()
    sensor_noise_std: float = 0.001
    disturbance_std: float = 0.0
    uses_true_state: bool = False
    derivative_gain: float = 0.0
    delay: int | tuple = 0
    logged_columns: slice = None
    initial_state_scale: float = 1.0
    episode_count: int = 40
    step_count: int = 50

    def simulate_episodes(self, seed):
        """Return the logged states and the actions, each of shape (episodes, steps + 1, size)."""
        rng, shape = np.random.default_rng(seed), (self.episode_count, self.size[1])
        x = self.initial_state_scale * rng.uniform(-1, 1, (self.episode_count, self.size[0]))
        phases = rng.uniform(0, 7, (4, *shape))
        delays = np.broadcast_to(self.delay, self.size[1])
        states, actions, dither = [], [], rng.normal(size=shape)
        for step in range(self.step_count + 1):
            y = x + self.sensor_noise_std * rng.normal(size=x.shape)
            white_noise = rng.normal(size=shape)
            dither = {
                "white": white_noise,
                "smooth": 0.9 * dither + 0.436 * white_noise,
                "constant": dither,
                "wandering": dither + 0.05 * white_noise,
                "held": dither if step % 8 else white_noise,
                "sines": 0.7
                * np.sin(phases + self.frequency_scale * step * FREQUENCIES).sum(axis=0),
            }[self.dither]
            u = self.dither_scale * dither + (
                self.policy(x if self.uses_true_state else y) if self.policy else 0
            )
            if self.derivative_gain and states:
                u = u - self.derivative_gain * (y - states[-1])[:, :1]
            if self.levels:
                u = np.take(self.levels, np.abs(u[..., None] - self.levels).argmin(axis=-1))
            states.append(y)
            actions.append(u)
            applied_actions = [
                actions[step - delay][:, index] if step >= delay else 0 * u[:, index]
                for index, delay in enumerate(delays)
            ]
            x = self.plant(x, np.transpose(applied_actions)) + self.disturbance_std * rng.normal(
                size=x.shape
            )
        return np.stack(states, 1)[..., self.logged_columns or slice(None)], np.stack(actions, 1)

    def make_expert(self):
        """Return the same plant under another controller, with smaller and smoother actions."""
        action_count = self.size[1]
        return replace(
            self,
            policy=lambda y: -0.25 * np.tanh(y[:, :action_count]),
            dither_scale=0.5,
            dither="smooth",
            derivative_gain=0,
            initial_state_scale=0.5 * self.initial_state_scale,
            episode_count=5,
            step_count=min(self.step_count, 40),
        )


def format_csv_log(states, actions=None, interval=0.1):
    episode_count, row_count, state_count = states.shape
    names = ["episode", "time", *(f"x{index}" for index in range(state_count))]
    columns = [
        np.repeat(np.arange(episode_count), row_count),
        np.tile(np.arange(row_count) * interval, episode_count),
    ]
    columns.append(states.reshape(-1, state_count))
    if actions is not None:
        names += [f"action_{index}" for index in range(actions.shape[2])]
        columns.append(actions.reshape(episode_count * row_count, -1))
    file = io.BytesIO()
    np.savetxt(file, np.column_stack(columns), "%.9g", ",", header=",".join(names), comments="")
    return file.getvalue()


def run_labelling(learner, expert, **overrides):
    """As `label_logs`, but return the result of a refusal instead of raising."""
    return drain(iter_label_logs(learner, expert, Options(**overrides)))


def run_trial(robot, seed=0, expert=None, **overrides):
    """Return the result of labelling an expert, and the true actions of the labelled rows."""
    states, actions = (expert or robot.make_expert()).simulate_episodes(seed + 1000)
    learner_log = format_csv_log(*robot.simulate_episodes(seed))
    result = run_labelling(learner_log, format_csv_log(states), **overrides)
    return result, actions.reshape(-1, actions.shape[2])[result.positions]


def get_check(result, name):
    return next(check for check in result.report.checks if check.name == name)


SCALAR_ROBOT = Robot(step_scalar, (1, 1))
ARM_ROBOT = Robot(step_arm, (12, 6), episode_count=100)
POSITION_COLUMN = slice(1)
DETERMINISTIC_ROBOT = Robot(policy=compute_damping_actions, dither_scale=0, sensor_noise_std=0.01)

DETERMINISTIC_ROBOTS = {
    "linear": DETERMINISTIC_ROBOT,
    "linear, scalar": replace(
        SCALAR_ROBOT, policy=lambda y: 0.25 * y, dither_scale=0, sensor_noise_std=0.05, step_count=8
    ),
    "linear, on the true state": replace(DETERMINISTIC_ROBOT, uses_true_state=True),
    "linear, on the true state, very noisy": replace(
        DETERMINISTIC_ROBOT, uses_true_state=True, sensor_noise_std=0.2
    ),
    "linear, on the true state, disturbed": replace(
        DETERMINISTIC_ROBOT, uses_true_state=True, disturbance_std=0.02
    ),
    "linear, disturbed": replace(DETERMINISTIC_ROBOT, disturbance_std=0.2),
    "linear, late": replace(DETERMINISTIC_ROBOT, delay=2),
    "saturating": replace(
        DETERMINISTIC_ROBOT,
        policy=lambda y: np.clip(4 * compute_damping_actions(y), -1, 1),
        sensor_noise_std=0.001,
    ),
    "smooth curve": replace(
        DETERMINISTIC_ROBOT,
        policy=lambda y: np.tanh(3 * compute_damping_actions(y)),
        sensor_noise_std=0.001,
    ),
    "curve, on the true state": replace(
        DETERMINISTIC_ROBOT,
        policy=lambda y: np.tanh(3 * compute_damping_actions(y)),
        uses_true_state=True,
        sensor_noise_std=0.003,
    ),
    "wavy": replace(
        DETERMINISTIC_ROBOT,
        policy=lambda y: np.sin(6 * y[:, :1]) - y[:, 1:],
        sensor_noise_std=0.001,
    ),
    "wavy, scalar": replace(
        SCALAR_ROBOT, policy=lambda y: np.sin(9 * y), dither_scale=0, sensor_noise_std=0.01
    ),
    "switching": replace(
        DETERMINISTIC_ROBOT,
        policy=lambda y: np.sign(y[:, 1:]) * 0.4 + compute_damping_actions(y),
        sensor_noise_std=0.001,
    ),
    "bang-bang": replace(
        DETERMINISTIC_ROBOT, policy=compute_damping_actions, levels=(-1, 1), sensor_noise_std=0.002
    ),
    "three levels": replace(
        DETERMINISTIC_ROBOT,
        policy=lambda y: 3 * compute_damping_actions(y),
        levels=(-1, 0, 1),
        sensor_noise_std=0.002,
    ),
    "curve, short log": replace(
        DETERMINISTIC_ROBOT,
        policy=lambda y: np.tanh(3 * compute_damping_actions(y)),
        episode_count=8,
        step_count=30,
    ),
    "neural, 12 states": replace(ARM_ROBOT, policy=compute_neural_actions, dither_scale=0),
    "with memory": replace(
        DETERMINISTIC_ROBOT,
        policy=lambda y: -y[:, :1],
        derivative_gain=8,
        logged_columns=POSITION_COLUMN,
        sensor_noise_std=0.002,
    ),
    "hidden velocity": replace(
        DETERMINISTIC_ROBOT,
        uses_true_state=True,
        logged_columns=POSITION_COLUMN,
        sensor_noise_std=0.001,
    ),
    "hidden velocity, noisy": replace(DETERMINISTIC_ROBOT, logged_columns=POSITION_COLUMN),
}

EXCITED_ROBOTS = {
    "random": Robot(),
    "random, exact sensors": Robot(sensor_noise_std=0),
    "random, short log": Robot(episode_count=6, step_count=12),
    "random, one episode": Robot(episode_count=1, step_count=600),
    "single transitions": replace(SCALAR_ROBOT, episode_count=200, step_count=1),
    "smooth": Robot(dither="smooth"),
    "smooth, noisy": Robot(dither="smooth", sensor_noise_std=0.01),
    "held": Robot(dither="held"),
    "sines": Robot(dither="sines"),
    "sines, exact sensors": Robot(dither="sines", sensor_noise_std=0),
    "sines, noisy": Robot(dither="sines", sensor_noise_std=0.01),
    "slow sines": Robot(dither="sines", frequency_scale=0.1, step_count=200, episode_count=10),
    "slow sines, exact sensors": Robot(
        dither="sines", frequency_scale=0.1, step_count=200, episode_count=10, sensor_noise_std=0
    ),
    "slow sines, noisy": Robot(
        dither="sines", frequency_scale=0.1, step_count=200, episode_count=10, sensor_noise_std=0.01
    ),
    "smooth, very noisy": Robot(dither="smooth", sensor_noise_std=0.03),
    "controller with dither": Robot(policy=compute_damping_actions, dither_scale=0.3),
    "controller with slight dither": Robot(
        policy=compute_damping_actions, dither_scale=0.02, sensor_noise_std=1e-5
    ),
    "curve with dither": Robot(
        policy=lambda y: np.tanh(3 * compute_damping_actions(y)),
        dither_scale=0.1,
        sensor_noise_std=1e-4,
    ),
    "curve with smooth dither": Robot(
        policy=lambda y: np.tanh(3 * compute_damping_actions(y)), dither_scale=0.4, dither="smooth"
    ),
    "step tests": Robot(dither="constant"),
    "servo": Robot(step_servo, (1, 1), dither="held"),
    "servo, wandering target": Robot(step_servo, (2, 2), dither="wandering"),
    "servo, late": Robot(step_servo, (2, 2), dither="smooth", delay=2),
    "ideal servo": Robot(lambda x, u: u, (1, 1), dither="wandering"),
    "two levels": Robot(levels=(-1, 1)),
    "three levels": Robot(levels=(-1, 0, 1)),
    "levels under a controller": Robot(
        policy=compute_damping_actions, dither_scale=0.3, levels=(-1, 1)
    ),
    "pendulum": Robot(step_pendulum),
    "pendulum, three levels": Robot(step_pendulum, levels=(-0.5, 0, 0.5), episode_count=100),
    "unicycle": Robot(step_unicycle, (3, 2), initial_state_scale=3, episode_count=100),
    "arm": ARM_ROBOT,
    "neural policy with dither": replace(
        ARM_ROBOT, policy=compute_neural_actions, dither_scale=0.4
    ),
    "late by 1": Robot(delay=1),
    "late by 7": Robot(delay=7),
    "late, smooth": Robot(delay=3, dither="smooth"),
    "late, smooth, noisy": Robot(delay=3, dither="smooth", sensor_noise_std=0.01),
    "late, held": Robot(delay=3, dither="held"),
    "late, sines": Robot(delay=3, dither="sines"),
    "late, under a controller": Robot(delay=2, policy=compute_damping_actions, dither_scale=0.3),
    "late, two levels": Robot(delay=2, levels=(-1, 1)),
    "late, one joint": replace(ARM_ROBOT, delay=(0, 0, 2, 0, 0, 0)),
    "late, unicycle": Robot(
        step_unicycle, (3, 2), initial_state_scale=3, episode_count=100, delay=2
    ),
    "hidden velocity": Robot(logged_columns=POSITION_COLUMN, sensor_noise_std=1e-4),
    "hidden velocity, smooth": Robot(
        logged_columns=POSITION_COLUMN, sensor_noise_std=1e-4, dither="smooth"
    ),
    "hidden velocity, late": Robot(logged_columns=POSITION_COLUMN, sensor_noise_std=1e-4, delay=2),
    "hidden velocity, controller": Robot(
        logged_columns=POSITION_COLUMN,
        sensor_noise_std=1e-5,
        policy=compute_damping_actions,
        dither_scale=0.3,
    ),
    "hidden velocity, held force": Robot(
        step_held_cart, logged_columns=POSITION_COLUMN, sensor_noise_std=1e-5
    ),
    "hidden velocity, pendulum": Robot(
        step_pendulum, logged_columns=POSITION_COLUMN, sensor_noise_std=1e-5
    ),
}
