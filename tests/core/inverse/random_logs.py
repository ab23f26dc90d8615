"""Random plants, explorations, experts, sensors and faults, with the expert's true actions.

The estimator was tuned on `DEVELOPMENT_PLANTS`, and the benchmark scores it on `HELD_OUT_PLANTS`.
Each builder returns (action count, state count, step function, logged state count). In a plant's
equations, x is the position, v the velocity, u the action and n the number of coordinates.
"""

import warnings
from typing import NamedTuple

import numpy as np

from bco_core import Demonstration, Trajectory
from bco_core.episodes import Transitions
from bco_core.inverse import CannotLabelError, iter_fit_inverse
from bco_core.inverse.config import DEFAULT_CONFIG
from bco_core.progress import drain

DT = 0.1


def build_second_order_plant(n, compute_acceleration, rng):
    """Positions and velocities, of which a log may hold the positions alone."""

    def step_plant(x, u, dt):
        velocity = x[:, n:] + dt * compute_acceleration(x[:, :n], x[:, n:], u)
        return np.hstack([x[:, :n] + dt * velocity, velocity])

    return 2 * n, step_plant, n if rng.random() < 0.2 else 2 * n


def build_first_order_plant(n, compute_rate):
    return n, lambda x, u, dt: x + dt * compute_rate(x, u), n


def build_springs(rng):
    n = rng.integers(1, 4)
    mixing, k, c = (
        np.eye(n) + 0.2 * rng.normal(size=(n, n)),
        rng.uniform(0.5, 4, n),
        rng.uniform(0.3, 2),
    )
    return n, *build_second_order_plant(n, lambda x, v, u: u @ mixing - k * x - c * v, rng)


def build_pendulum(rng):
    g, c = rng.uniform(2, 8), rng.uniform(0.3, 1.5)
    return 1, *build_second_order_plant(1, lambda x, v, u: 2 * u - g * np.sin(x) - c * v, rng)


def build_servos(rng):
    n = rng.integers(1, 5)
    speed, sag = rng.uniform(1.5, 6, n), rng.uniform(0, 0.1, n)
    return n, *build_first_order_plant(n, lambda x, u: speed * (u - x - sag * np.cos(x)))


def build_mixer(rng):
    n, m = rng.integers(2, 6), rng.integers(1, 3)
    rotation, b = rng.normal(0, 0.5, (n, n)), rng.normal(size=(m, n)) + np.eye(m, n)
    return m, *build_first_order_plant(n, lambda x, u: x @ (rotation - rotation.T) - x + u @ b)


def build_tanks(rng):
    drain_rate, flow = rng.uniform(0.5, 2), rng.uniform(0.2, 1)

    def compute_rate(x, u):
        outflow = drain_rate * (np.sqrt(np.abs(x + 4)) - 2)
        return np.column_stack([u[:, 0] - outflow[:, 0], flow * outflow[:, 0] - outflow[:, 1]])

    return 1, *build_first_order_plant(2, compute_rate)


def build_rooms(rng):
    n = rng.integers(2, 5)
    loss, wall, heater = rng.uniform(0.3, 1.5, n), rng.uniform(0.1, 1), rng.uniform(0.5, 3, n)
    return n, *build_first_order_plant(
        n, lambda x, u: heater * u - loss * x + wall * (x.mean(1, keepdims=True) - x)
    )


def build_boat(rng):
    drag, tether = rng.uniform(0.3, 1.5), rng.uniform(0.2, 1)
    return 2, *build_second_order_plant(
        2, lambda x, v, u: u - drag * v * (0.5 + np.abs(v)) - tether * x, rng
    )


def build_geared_motor(rng):
    friction, gain = rng.uniform(0.05, 0.3), rng.uniform(1, 3)
    return 1, *build_second_order_plant(
        1, lambda x, v, u: gain * u - v - x - friction * np.tanh(5 * v), rng
    )


def build_stiffening_spring(rng):
    cubic, damping = rng.uniform(0.2, 2), rng.uniform(0.4, 1.5)
    return 1, *build_second_order_plant(1, lambda x, v, u: u - x - cubic * x**3 - damping * v, rng)


def build_compliant_arm(rng):
    n = rng.integers(2, 4)
    stiffness, load = rng.uniform(8, 25, n), rng.uniform(0, 1.5, n)

    def compute_acceleration(x, v, u):
        return stiffness * (u - x) - 5 * v - load * np.cos(x.cumsum(axis=1))

    return n, *build_second_order_plant(n, compute_acceleration, rng)


def build_motor(rng):
    """The winding's current, and the shaft's speed."""
    r, emf, load = rng.uniform(2, 6), rng.uniform(0.3, 1), rng.uniform(0.2, 1)
    coupling, gain = np.array([[-r, 1], [-emf, -load]]), np.array([[r / 2, 0]])
    return 1, *build_first_order_plant(2, lambda x, u: x @ coupling + u @ gain)


def build_belt_drive(rng):
    """A driven pulley, and an idler on an elastic belt."""
    k = rng.uniform(1, 5)
    belt = np.array([[-k - 0.5, k], [k, -k]])
    return 1, *build_second_order_plant(2, lambda x, v, u: x @ belt - 0.8 * v + u * [1.5, 0], rng)


def build_oven(rng):
    n, power, emissivity = rng.integers(1, 4), rng.uniform(0.7, 2.5), rng.uniform(0.002, 0.01)
    return n, *build_first_order_plant(
        n, lambda x, u: power * u - 0.3 * x - emissivity * ((x + 3).clip(0) ** 4 - 81)
    )


def build_airship(rng):
    lift, drag = rng.uniform(0.8, 2), rng.uniform(0.5, 1.5)
    return 2, *build_second_order_plant(
        2, lambda x, v, u: lift * u - drag * v - np.tanh(x) + 0.2 * v[:, ::-1], rng
    )


def build_gimbal(rng):
    spin = rng.uniform(0.3, 2) * np.array([[0, 1], [-1, 0]])
    return 2, *build_second_order_plant(2, lambda x, v, u: 3 * (u - x) - 2 * v + v @ spin, rng)


def build_valve(rng):
    """Its gain falls as the pressure behind it rises."""
    leak, gain_drop = rng.uniform(0.5, 2), rng.uniform(0.05, 0.25)
    return 1, *build_first_order_plant(
        1, lambda x, u: 2 * u * (1 - gain_drop * np.tanh(x)) - leak * x
    )


def build_crane(rng):
    """A trolley on a spring, and the load that swings under it."""
    g = rng.uniform(2, 6)

    def compute_acceleration(x, v, u):
        trolley = u[:, 0] - v[:, 0] - 0.5 * x[:, 0]
        return np.column_stack([trolley, -g * np.sin(x[:, 1]) - 0.5 * trolley - 0.8 * v[:, 1]])

    return 1, *build_second_order_plant(2, compute_acceleration, rng)


def build_reactor(rng):
    """Two feeds, and a reaction that uses both."""
    k, dilution = rng.uniform(0.05, 0.3), rng.uniform(0.7, 2)
    return 2, *build_first_order_plant(
        2, lambda x, u: 1.5 * u - dilution * x - k * np.tanh(x).prod(1, keepdims=True)
    )


def build_steering(rng):
    """A car's side slip and rate of yaw."""
    a, b = rng.uniform(1.5, 4), rng.uniform(0.3, 1.5)
    return 1, *build_first_order_plant(
        2, lambda x, u: x @ np.array([[-a, b], [-1, -a]]) + u * [1, 3]
    )


def build_slider_on_magnets(rng):
    cogging, damping = rng.uniform(0.1, 0.5), rng.uniform(0.7, 2)
    return 1, *build_second_order_plant(
        1, lambda x, v, u: 2 * u - x - damping * v - cogging * np.sin(3 * x), rng
    )


def build_circuit(rng):
    """A ladder of resistors and capacitors, driven at both ends."""
    n, g = rng.integers(3, 6), rng.uniform(0.5, 2)
    ladder = g * (np.eye(n, k=1) + np.eye(n, k=-1) - 2 * np.eye(n))
    return 2, *build_first_order_plant(n, lambda x, u: x @ ladder + g * u @ np.eye(n)[[0, -1]])


def build_soft_finger(rng):
    n, speed = rng.integers(1, 4), rng.uniform(2, 5)
    return n, *build_first_order_plant(
        n, lambda x, u: speed * (u - x - 0.3 * np.tanh(x) + 0.1 * x.mean(1, keepdims=True))
    )


DEVELOPMENT_PLANTS = build_springs, build_pendulum, build_servos, build_mixer
DEVELOPMENT_PLANTS += (
    build_tanks,
    build_rooms,
    build_boat,
    build_geared_motor,
    build_stiffening_spring,
    build_compliant_arm,
)
DEVELOPMENT_PLANTS += (
    build_motor,
    build_belt_drive,
    build_oven,
    build_airship,
    build_gimbal,
    build_valve,
)
HELD_OUT_PLANTS = (
    build_crane,
    build_reactor,
    build_steering,
    build_slider_on_magnets,
    build_circuit,
    build_soft_finger,
)
EXPLORATIONS = "white", "smooth", "held", "sines", "dithered", "levels"
MOTIONS = "sines", "goals", "smooth", "held"
FAULTS = "noisier", "coarser", "uneven", "faster", "slower", "wild", "saturating", "units"


def build_policy(kind, amplitude, shape, rng):
    """Return a function from the logged states, the step index and the time to the actions."""
    action_count = shape[1]
    phases, speeds = rng.uniform(0, 7, (3, *shape)), rng.uniform(0.3, 3, (3, 1, action_count))
    goals, gain, correlation = rng.normal(size=shape), rng.uniform(0.3, 1), rng.uniform(0.8, 0.97)
    hold_step_count, previous = rng.integers(3, 10), [rng.normal(size=shape)]
    nonlinearity = (lambda e: e, lambda e: np.tanh(3 * e), lambda e: np.clip(2 * e, -0.6, 0.6))[
        rng.integers(3)
    ]

    def choose_actions(y, step, time):
        white_noise, feedback = rng.normal(size=shape), -gain * y[:, :action_count]
        if kind == "smooth":
            previous[0] = correlation * previous[0] + np.sqrt(1 - correlation**2) * white_noise
        elif step % hold_step_count == 0:
            previous[0] = white_noise
        return {
            "white": amplitude * white_noise,
            "levels": amplitude * np.sign(white_noise),
            "smooth": amplitude * previous[0],
            "held": amplitude * previous[0],
            "sines": amplitude * np.sin(phases + speeds * time).sum(axis=0),
            "dithered": feedback + amplitude * white_noise / 2,
            "goals": feedback + amplitude * goals * (1 + np.sin(time / 3)),
            "fixed": nonlinearity(feedback - 0.3 * y[:, -action_count:]),
        }[kind]

    return choose_actions


class Case(NamedTuple):
    """A learner's trajectories and an expert's demonstrations, with the expert's true actions."""

    learner: list
    expert: list
    true_actions: np.ndarray
    fault: str
    description: str


def generate_case(build_plant, seed):
    """Simulate a learner and an expert. The plant's name is part of the random seed."""
    plant_name = build_plant.__name__.removeprefix("build_")
    rng = np.random.default_rng([seed, *plant_name.encode()])
    action_count, state_count, step_plant, logged_count = build_plant(rng)
    fault = rng.choice(["none", "fixed", *FAULTS], p=[0.48, 0.12, *[0.05] * 8])
    exploration, motion = (
        "fixed" if fault == "fixed" else rng.choice(EXPLORATIONS),
        rng.choice(MOTIONS),
    )
    # A hidden velocity has to be differenced twice, so it takes a better sensor.
    noise = 10 ** rng.uniform(-4, -2) / (10 if logged_count < state_count else 1)
    disturbance, delay = 0.005 * (rng.random() < 0.2), rng.integers(1, 4) * (rng.random() < 0.25)
    delay *= fault not in ("uneven", "faster", "slower")
    if (fault, exploration) == ("saturating", "levels"):
        fault = "none"  # No log can show a limit that every command passes.
    limit, uses_true_state = 0.9 if fault == "saturating" else np.inf, rng.random() < 0.5

    def record_episodes(kind, amplitude, episode_count, step_count, noise, dt=DT, jitter=0):
        x, policy = (
            rng.uniform(-0.7, 0.7, (episode_count, state_count)),
            build_policy(kind, amplitude, (episode_count, action_count), rng),
        )
        times = np.append(0, (dt * (1 + jitter * rng.uniform(-1, 1, step_count))).cumsum())
        states, actions = [], [np.zeros((episode_count, action_count))] * delay
        for index, time in enumerate(times):
            states.append(
                x[:, :logged_count] + noise * rng.normal(size=(episode_count, logged_count))
            )
            if index < step_count:
                actions.append(
                    policy(x[:, :logged_count] if uses_true_state else states[-1], index, time)
                )
                applied_actions = actions[-1 - delay].clip(
                    -limit, limit
                ) + 4 * disturbance * rng.normal(size=(episode_count, action_count))
                x = step_plant(x, applied_actions, times[index + 1] - time)
        return np.stack(states, 1), np.stack(actions[delay:], 1), times

    states, actions, times = record_episodes(
        exploration, 1, rng.integers(8, 25), rng.integers(60, 150), noise
    )
    if fault == "wild":
        states[1, 30, -1] += 50
    learner = [Trajectory(*pair, times=times) for pair in zip(states, actions, strict=True)]
    dt = DT * {"faster": 0.5, "slower": 2}.get(fault, 1)
    expert_noise = noise * (rng.uniform(5, 20) if fault == "noisier" else 1)
    states, actions, times = record_episodes(
        motion, 0.3, 5, 100, expert_noise, dt, 0.4 * (fault == "uneven")
    )
    if fault == "coarser":
        states = np.round(states / (20 * noise)) * 20 * noise
    if fault == "units":
        states[..., rng.choice([slice(None), slice(logged_count - 1, None)])] *= rng.choice(
            [57.2958, 1000, 0.001]
        )
    description = (
        f"{plant_name} {seed}: {exploration} learner, {motion} expert, {fault}, noise "
        f"{noise:.1g}, delay {delay}, {logged_count} of {state_count} states"
    )
    return Case(
        learner,
        [Demonstration(episode_states, times=times) for episode_states in states],
        np.vstack(list(actions)),
        fault,
        description,
    )


class CaseResult(NamedTuple):
    """The estimator's verdict on a case, and each labelled action's stated and actual RMS error."""

    case: Case
    status: str
    checks: list
    stated_errors: np.ndarray = np.zeros(0)
    actual_errors: np.ndarray = np.zeros(0)
    margin_coverage: float = np.nan
    action_coverages: np.ndarray = np.zeros(0)
    # These two masks have an entry for every action, labelled or not.
    is_labelled: np.ndarray = np.zeros(0, bool)
    is_undoubted: np.ndarray = np.zeros(0, bool)

    @property
    def is_error_understated(self):
        return bool((self.actual_errors > 2 * self.stated_errors).any())


def evaluate_case(case, config=DEFAULT_CONFIG):
    """Fit and label `case` with `config`, and compare the labels with the true actions."""
    learner = Transitions.from_episodes("trajectories", case.learner)
    expert = Transitions.from_episodes("demonstrations", case.expert, actions=False)
    rng = np.random.default_rng(0)
    try:
        with warnings.catch_warnings(action="error"):
            inverse = drain(iter_fit_inverse(learner, rng, np.arange(len(learner)), config=config))
            estimates = drain(inverse.iter_estimate_actions(expert, np.arange(len(expert)), config))
    except CannotLabelError as error:
        return CaseResult(case, "problem", error.checks)
    statuses = {check.status for check in estimates.checks}
    status = next(status for status in ("problem", "warning", "ok") if status in statuses)
    if status == "problem":
        return CaseResult(case, status, estimates.checks)
    is_labelled = ~estimates.withheld
    margins = estimates.labelled.margins[:, is_labelled]
    residuals = (estimates.labelled.actions - case.true_actions)[:, is_labelled]
    residuals = np.where(np.isfinite(margins), residuals, np.nan)
    is_covered, has_label = np.abs(residuals) <= margins, np.isfinite(residuals)
    doubts = [np.zeros_like(is_labelled), *(finding.actions for finding in estimates.findings)]
    return CaseResult(
        case,
        status,
        estimates.checks,
        stated_errors=estimates.errors[is_labelled],
        actual_errors=np.sqrt(np.nanmean(residuals**2, axis=0)),
        margin_coverage=is_covered.sum() / has_label.sum(),
        action_coverages=is_covered.sum(axis=0) / has_label.sum(axis=0),
        is_labelled=is_labelled,
        is_undoubted=~np.any(doubts, axis=0),
    )
