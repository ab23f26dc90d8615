"""A fitted policy, and the memory of recent steps that it acts on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers, Numbers, as_float_array, as_real_array
from bco_core.episodes import unwrap_deltas
from bco_core.models.model import Predictor
from bco_core.policy.chunks import ChunkModel
from bco_core.policy.observation_layout import ObservationLayout
from bco_core.policy.onnx import export_onnx
from bco_core.serialization import Saveable

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from bco_core.episodes.rotation_codec import RotationCodec
    from bco_core.policy.limits import CommandLimits

# A state delta over this multiple of the largest one in training is taken as a new episode.
RESET_DELTA_RATIO = 4


class Memory(NamedTuple):
    """What a policy with limits keeps from one call to the next, with a row for each system.

    Attributes:
        window: The result of `Policy.update_memory`.
        readings: The last valid reading of each state column.
        commands: The last commands.
        chunks: The predicted actions, of shape `(row_count, chunk_size, action_count)`.
        step_indices: The index in `chunks` of each row's next action.
    """

    window: Floats | None
    readings: Floats
    commands: Floats
    chunks: Floats
    step_indices: Integers


@dataclass(eq=False)
class Policy(Saveable):
    """Maps an observation, or a batch of them, to actions that the system accepts.

    A policy remembers its last calls. Call it once a step, with one row for each system that it
    controls, and call `reset` between episodes.

    Attributes:
        names: The names of the state columns, if the episodes had any.
        interval: The duration of one step in seconds, if the episodes had times.
        periods: For each state column, its period if it is a wrapped angle, and otherwise 0.
        largest: For each state column, the largest absolute change in one step of training data.
        observation_layout: Converts an observation that is not a vector, such as a `Dict`'s.
        chunk_size: The number of calls that one prediction serves.
        rotations: The angles and quaternions among the states and the actions.
        limits: The limits on commands and readings. `fit_policy` sets them with `rotations`.
    """

    predictor: Predictor
    names: tuple[str, ...]
    interval: float | None
    periods: Floats | None
    largest: Floats
    observation_layout: ObservationLayout | None = None
    chunk_size: int = 1
    rotations: RotationCodec | None = None
    limits: CommandLimits | None = None
    _call_memory: Any = field(default=None, init=False, repr=False)
    _predict_memory: Any = field(default=None, init=False, repr=False)

    @property
    def history(self) -> int:
        """The number of previous observations that the policy reads."""
        return -self.predictor.window.start

    @property
    def action_names(self) -> list[str]:
        """The name of each component of an action."""
        return self.predictor.model.space.names

    def __call__(self, observations: ArrayLike) -> Any:
        """Return the most likely action for one observation, or one for each row of a batch."""
        actions, self._call_memory = self._compute_actions(observations, self._call_memory)
        return actions

    def to_onnx(self) -> bytes:
        """Return the content of an ONNX file."""
        return export_onnx(self)

    def reset(self) -> None:
        """Clear the memory of previous steps, before a new episode."""
        self._call_memory = self._predict_memory = None

    def predict(
        self,
        observation: ArrayLike,
        state: Any = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """Return the actions and the new memory, as Stable-Baselines3's `evaluate_policy` expects.

        Args:
            observation: One observation, or a batch of them.
            state: The memory that the previous call returned. If you never pass it back, the
                policy keeps it for you until `reset`.
            episode_start: For each row, whether to discard its memory.
            deterministic: True takes the most likely action, and False samples one.
        """
        memory = self._predict_memory if state is None else state
        actions, memory = self._compute_actions(observation, memory, episode_start, deterministic)
        # For a caller who passes the memory back, None marks a new episode.
        self._predict_memory = memory if state is None else None
        return actions, memory

    def _compute_actions(
        self,
        observation: ArrayLike,
        memory: Any,
        episode_starts: ArrayLike | None = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        if self.observation_layout:
            observation = self.observation_layout.flatten_observation(observation)
        validate = as_real_array if self.limits else as_float_array
        observations = validate("observations", observation, 1, 2)
        state_count = len(self.largest)
        if observations.shape[-1] != state_count or not observations.size:
            raise ValueError(
                f"observations must have width {state_count}, but have shape {observations.shape}"
            )
        readings = np.atleast_2d(observations)
        if self.limits:
            memory = self._advance_memory(readings, memory, episode_starts, deterministic)
            values = memory.commands.copy()
        else:
            inputs = self.build_inputs(readings, memory, episode_starts)
            values = self._predict_chunks(inputs, deterministic)[:, 0]
            memory = self.update_memory(inputs, values)
        actions = self.predictor.model.space.cast_actions(values)
        return actions if observations.ndim == 2 else actions[0], memory

    def _predict_chunks(self, inputs: Floats, deterministic: bool) -> Floats:
        """Return actions of shape `(row_count, chunk_size, action_count)`, before any limit."""
        model = self.predictor.model
        if isinstance(model, ChunkModel):
            distribution = model.predict_chunks(inputs, self.chunk_size)
        elif deterministic:
            return model.space.decode(model(inputs))[:, None]
        else:
            distribution = model.predict_distribution(inputs)
        if deterministic:
            values = model.space.decode(distribution.outputs)
        else:
            values = distribution.sample(np.random.default_rng())
        return values.reshape(len(inputs), self.chunk_size, -1)

    def _advance_memory(
        self,
        readings: Numbers,
        memory: Memory | None,
        episode_starts: ArrayLike | None,
        deterministic: bool,
    ) -> Memory:
        """Take one step within the limits. The result's `commands` are the actions to return."""
        limits, codec = self.limits, self.rotations
        assert limits
        assert codec
        row_count = len(readings)
        is_start = np.zeros(row_count, bool)
        if episode_starts is not None:
            is_start |= np.asarray(episode_starts, bool)
        if memory is None or len(memory.readings) != row_count:
            empty = np.zeros((row_count, self.chunk_size, len(codec.joint_indices)))
            initial_states = np.tile(limits.initial_state, (row_count, 1))
            memory = Memory(None, initial_states, empty[:, 0], empty, np.zeros(row_count, int))
            is_start[:] = True

        readings = readings.astype(float)
        is_invalid = limits.check_readings(readings, codec, self.names)
        last_readings = np.where(is_start[:, None], limits.initial_state, memory.readings)
        readings = np.where(is_invalid, last_readings, readings)
        deltas = codec.states.subtract_values(readings, last_readings)
        is_start |= (np.abs(deltas) > limits.max_deltas).any(axis=1)
        states = codec.states.align_values(readings)
        inputs = self.build_inputs(states, memory.window, is_start)

        chunks = memory.chunks.copy()
        step_indices = np.where(is_start, 0, memory.step_indices % self.chunk_size)
        if (is_due := step_indices == 0).any():
            chunks[is_due] = self._predict_chunks(inputs[is_due], deterministic)
        joints = codec.build_references(states)
        commands = codec.actions.align_values(chunks[np.arange(row_count), step_indices], joints)
        previous = codec.actions.align_values(memory.commands, joints)
        previous[is_start] = np.nan

        is_held = is_invalid.any(axis=1) & ~is_start
        commands = np.where(is_held[:, None] & (codec.joint_indices >= 0), previous, commands)
        commands = limits.limit_commands(commands, previous, joints)
        window = self.update_memory(inputs, commands)
        # After an invalid reading, the rest of the chunk is out of date.
        next_indices = np.where(is_invalid.any(axis=1), 0, step_indices + 1)
        commands = codec.decode_actions(commands, readings)
        return Memory(window, readings, commands, chunks, next_indices)

    def build_inputs(
        self, states: Floats, memory: Floats | None, episode_starts: ArrayLike | None = None
    ) -> Floats:
        """Return the windows that end at `states`, in the layout of `Transitions.build_windows`.

        A row of `memory` has that layout too: the previous state, the deltas from oldest to
        newest, and the actions from newest to oldest.
        """
        if not self.history:
            return states
        state_count = states.shape[1]
        if memory is None or len(memory) != len(states):
            action_count = len(self.predictor.model.space.actuators)
            padding = state_count * self.history + self.predictor.window.action_count * action_count
            return np.pad(states, ((0, 0), (0, padding)))
        deltas = unwrap_deltas(states - memory[:, :state_count], self.periods)
        is_jump = (np.abs(deltas) > RESET_DELTA_RATIO * self.largest) & (self.largest > 0)
        # A policy with limits has its own test for a jump, and passes the result.
        is_new_episode = is_jump.any(axis=1) & (self.limits is None)
        if episode_starts is not None:
            is_new_episode |= np.asarray(episode_starts, bool)
        action_offset = state_count * (1 + self.history)
        retained_deltas = memory[:, 2 * state_count : action_offset]
        past_inputs = np.hstack([retained_deltas, deltas, memory[:, action_offset:]])
        past_inputs[is_new_episode] = 0
        return np.hstack([states, past_inputs])

    def update_memory(self, inputs: Floats, values: Numbers) -> Floats | None:
        """Return the next step's memory: `inputs`, with `values` as the most recent action."""
        if not self.history:
            return None
        action_offset = len(self.largest) * (1 + self.history)
        memory = np.hstack([inputs[:, :action_offset], values, inputs[:, action_offset:]])
        return memory[:, : inputs.shape[1]]
