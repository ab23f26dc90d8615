"""One interface to a Gymnasium environment or vector environment. It reads no reward."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env, Space
from gymnasium.vector import AutoresetMode, VectorEnv

from bco_core.actions import ActionSpace
from bco_core.arrays import Booleans, Floats, Numbers, as_finite_array
from bco_core.policy.observation_layout import ObservationLayout

type AnyEnv = Env[Any, Any] | VectorEnv[Any, Any, Any]


class StepResult(NamedTuple):
    """The outcome of one step, with a row for each copy of the environment.

    Attributes:
        next_states: The state that each action led to. It is the final state of an ended episode.
        is_transition: False for a copy that ignored its action and started a new episode.
    """

    next_states: Floats
    is_terminated: Booleans
    is_truncated: Booleans
    is_transition: Booleans


class Simulator(ABC):
    """Steps `copy_count` copies of an environment together.

    Attributes:
        states: The states that the next actions apply to, of shape `(copy_count, state_size)`.
    """

    states: Floats

    def __init__(
        self, observation_space: Space[Any], action_space: Space[Any], copy_count: int
    ) -> None:
        self.layout = ObservationLayout.from_gymnasium(observation_space)
        self.space = ActionSpace.from_gymnasium(action_space)
        self.action_space = action_space
        self.copy_count = copy_count
        self._is_vector_observation = self.layout.is_vector

    @abstractmethod
    def reset_all(self, seed: int) -> None:
        """Start a new episode in every copy."""

    @abstractmethod
    def reset_ended(self, has_ended: Booleans, seed: int) -> None:
        """Start a new episode in the copies where the last step ended one."""

    @abstractmethod
    def take_step(self, actions: Numbers) -> StepResult:
        """Apply one action to each copy."""

    def _flatten_observation(self, observation: Any) -> Floats:
        """Return a copy, since an environment may reuse its observation array."""
        if not self._is_vector_observation:
            observation = self.layout.flatten_observation(observation)
        states = as_finite_array("the environment's observation", observation)
        return np.array(states, float, ndmin=2)


class SingleSimulator(Simulator):
    """An ordinary environment."""

    def __init__(self, env: Env[Any, Any]) -> None:
        super().__init__(env.observation_space, env.action_space, copy_count=1)
        self.env = env

    def reset_all(self, seed: int) -> None:
        self.states = self._flatten_observation(self.env.reset(seed=seed)[0])

    def reset_ended(self, has_ended: Booleans, seed: int) -> None:
        self.reset_all(seed)

    def take_step(self, actions: Numbers) -> StepResult:
        action = actions[0].copy()  # Some environments clip the action in place.
        observation, _, is_terminated, is_truncated, _ = self.env.step(action)
        self.states = self._flatten_observation(observation)
        flags = np.array([[is_terminated], [is_truncated], [True]], bool)
        return StepResult(self.states, *flags)


class VectorSimulator(Simulator):
    """A vector environment, in any of Gymnasium's three autoreset modes."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env.single_observation_space, env.single_action_space, env.num_envs)
        self.env = env
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._is_resetting = np.zeros(env.num_envs, bool)

    def reset_all(self, seed: int) -> None:
        self.states = self._flatten_observation(self.env.reset(seed=seed)[0])
        self._is_resetting = np.zeros(self.copy_count, bool)

    def reset_ended(self, has_ended: Booleans, seed: int) -> None:
        if self._mode is AutoresetMode.NEXT_STEP:
            self._is_resetting = has_ended
        elif self._mode is AutoresetMode.DISABLED:
            observations, _ = self.env.reset(options={"reset_mask": has_ended})
            self.states = self._flatten_observation(observations)

    def take_step(self, actions: Numbers) -> StepResult:
        observations, _, is_terminated, is_truncated, info = self.env.step(actions.copy())
        self.states = self._flatten_observation(observations)
        next_states = self.states.copy()
        if self._mode is AutoresetMode.SAME_STEP:
            for index in np.flatnonzero(is_terminated | is_truncated):
                next_states[index] = self._flatten_observation(info["final_obs"][index])[0]
        is_transition = ~self._is_resetting
        self._is_resetting = np.zeros(self.copy_count, bool)
        return StepResult(next_states, is_terminated, is_truncated, is_transition)


def make_simulator(env: AnyEnv) -> Simulator:
    """Wrap `env`, or raise a `ValueError` that names what is not supported."""
    if isinstance(env, VectorEnv):
        return VectorSimulator(env)
    if isinstance(env, Env):
        return SingleSimulator(env)
    env_type = type(env)
    raise ValueError(
        "env must be an environment id, a gymnasium.Env or a gymnasium.vector.VectorEnv; "
        f"got {env_type.__module__}.{env_type.__qualname__}"
    )
