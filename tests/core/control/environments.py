"""Small Gymnasium environments, their experts, and helpers to run them."""

import gymnasium
import numpy as np
from gymnasium import spaces

from bco_core.control import play

FIRST_EVALUATION_SEED = 100


def record_episodes(env, policy, episode_count=20):
    return [play(env, policy, seed) for seed in range(episode_count)]


def evaluate_policy(env, policy, episode_count=10):
    """Return the mean return over seeds that `record_episodes` does not use."""
    seeds = range(FIRST_EVALUATION_SEED, FIRST_EVALUATION_SEED + episode_count)
    return np.mean([play(env, policy, seed).reward for seed in seeds])


class UnreadableReward:
    """A reward that raises on any use."""

    def __bool__(self):
        raise AssertionError("the reward was read")

    __eq__ = __bool__


class Puck(gymnasium.Env):
    """A puck to push to a target. The state is (x, y, target x, target y), updated in place."""

    observation_space = spaces.Box(-np.inf, np.inf, (4,), float)
    horizon = 15

    def __init__(self, action_space=None, *, has_reward=False, units=1):
        self.action_space = action_space or spaces.Box(np.float32([-1, -4]), np.float32([1, 4]))
        self.has_reward = has_reward
        self.units = units
        self.action_log = []
        self.state = np.zeros(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state[:] = self.np_random.uniform(-1, 1, 4) * self.units
        self.step_count = 0
        return self.state, {}

    def step(self, action):
        assert self.action_space.contains(action)
        assert self.step_count < self.horizon, "stepped after the episode had ended"
        self.action_log.append(action)
        self.step_count += 1
        unscaled_state = self.state / self.units
        unscaled_state[:2] += 0.1 * action
        self.state[:] = unscaled_state * self.units
        distance = np.linalg.norm(unscaled_state[:2] - unscaled_state[2:])
        reward = -distance if self.has_reward else UnreadableReward()
        return self.state, reward, False, self.step_count == self.horizon, {}


def steer_puck(state):
    return np.clip(3 * (state[2:] - state[:2]), [-1, -4], [1, 4]).astype(np.float32)


class Mass(gymnasium.Env):
    """A mass to bring to rest at the origin. The state is (position, velocity)."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), float)

    def __init__(self, bound=1.0, strength=1.0, max_speed=np.inf):
        self.action_space = spaces.Box(-bound, bound, (1,))
        self.strength = strength
        self.max_speed = max_speed

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-1, 1, 2)
        self.step_count = 0
        return self.state, {}

    def step(self, action):
        velocity = self.state[1] + 0.2 * self.strength * float(action[0])
        velocity = np.clip(velocity, -self.max_speed, self.max_speed)
        self.state = np.array([self.state[0] + 0.2 * velocity, velocity])
        self.step_count += 1
        return self.state, -abs(self.state[0]), False, self.step_count == 40, {}


def brake_mass(state):
    force = np.clip(-2 * state[0] - 2 * state[1], -1, 1)
    return np.float32([force])


class Obstacle(gymnasium.Env):
    """A point that must travel from x = 0 to x = 2, past a disc at (1, 0)."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), float)
    action_space = spaces.Box(-1, 1, (2,))

    def __init__(self, max_start_offset, swerve_x):
        self.max_start_offset = max_start_offset
        self.swerve_x = swerve_x

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-1, 1, 2) * self.max_start_offset
        self.side = self.np_random.choice([-1, 1])
        self.step_count = 0
        return self.state, {}

    def step(self, action):
        self.state = self.state + 0.1 * action
        self.step_count += 1
        has_crashed = np.linalg.norm(self.state - [1, 0]) < 0.3
        has_arrived = self.state[0] > 2
        is_terminated = bool(has_crashed or has_arrived)
        return self.state, float(has_arrived), is_terminated, self.step_count == 40, {}

    def compute_expert_action(self, state):
        """Pass the disc on the side that `reset` drew at random."""
        target_y = 0.5 * self.side * (self.swerve_x < state[0] < 1.3)
        lateral_action = np.clip(5 * (target_y - state[1]), -1, 1)
        return np.float32([0.8, lateral_action])


class DelayedCart(gymnasium.Env):
    """A mass to bring to rest. Its force may be delayed, and its velocity may be unobserved."""

    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, delay, observation_size):
        self.observation_space = spaces.Box(-np.inf, np.inf, (observation_size,), float)
        self.delay = delay
        self.observation_size = observation_size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.uniform(-1, 1, 2) * [1, 0.2]
        self.forces = [0.0] * self.delay
        return self.state[: self.observation_size], {}

    def step(self, action):
        self.forces.append(float(action[0]))
        velocity = self.state[1] + 0.2 * self.forces[-1 - self.delay]
        self.state = np.array([self.state[0] + 0.2 * velocity, velocity])
        is_truncated = len(self.forces) == 50
        return self.state[: self.observation_size], -abs(self.state[0]), False, is_truncated, {}

    def compute_expert_action(self, _):
        """Apply PD control to the full state, predicted past the pending forces."""
        position, velocity = self.state
        for force in self.forces[len(self.forces) - self.delay :]:
            velocity = velocity + 0.2 * force
            position = position + 0.2 * velocity
        force = np.clip(-3 * position - 3 * velocity, -1, 1)
        return np.float32([force])
