"""Convert a log's rotations to continuous columns for a model, and its actions back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bco_core.actions import ActionSpace, Actuator
from bco_core.arrays import Booleans, Floats, Integers, freeze_array
from bco_core.episodes.rotation_detection import detect_action_rotations, detect_growing_angles
from bco_core.episodes.transitions import Transitions
from bco_core.formatting import format_list
from bco_core.rotations import (
    MAX_RANGE_RATIO,
    Rotations,
    detect_quaternions,
    wrap_angles,
)

# An angle whose 90th percentile step exceeds this multiple of the fitted log's largest step is
# taken to be in another unit, and not to have grown.
MAX_STEP_RATIO = 2


class RotationCodec(NamedTuple):
    """The rotations of a log's states and actions.

    Attributes:
        joint_indices: For each action, the state column that it is a target for, or −1.
        action_ranges: The logged actions' minima and maxima, of shape `(2, action_count)`.
        max_steps: The largest absolute delta of each state column.
        is_relative: For each action, whether it is encoded as an offset from its joint. It is if
            the joint makes a full turn within an episode, so that all turns look alike.
    """

    states: Rotations
    actions: Rotations
    joint_indices: Integers
    action_ranges: Floats
    max_steps: Floats
    is_relative: Booleans

    @classmethod
    def fit(cls, data: Transitions) -> RotationCodec:
        """Detect the rotations of `data`, which must have at least one labelled row."""
        quaternions = detect_quaternions(data.states, data.next_states, data.names)
        states = Rotations.fit(data.states, _get_periods(data), quaternions)
        actions, joint_indices = detect_action_rotations(data, states)
        periods = states.periods.copy()
        is_target = joint_indices >= 0
        is_angle_target = is_target & (actions.periods > 0)
        periods[joint_indices[is_angle_target]] = actions.periods[is_angle_target]
        # A target grows with its joint, and would stand in for the number of turns.
        offsets = data.unmasked_action_values - data.states[:, joint_indices] * is_target
        periods = np.where(periods, periods, detect_growing_angles(replace(data, actions=offsets)))
        states = Rotations.fit(data.states, periods, quaternions)
        action_periods = np.where(is_target, periods[joint_indices], actions.periods)
        values = data.action_values[data.labelled_rows]
        return cls(
            states,
            actions._replace(periods=action_periods),
            joint_indices,
            np.array([values.min(axis=0), values.max(axis=0)]),
            np.abs(data.compute_deltas()).max(axis=0),
            is_target & _detect_full_turns(data, states)[joint_indices],
        )

    def adapt_to_log(self, data: Transitions) -> RotationCodec:
        """Return the codec for another log with the same state columns.

        It adds the angles that wrap only in `data`. It drops those that `data` has in another unit,
        since wrapping them would hide the mismatch.
        """
        logged_periods = _get_periods(data)
        periods = np.where(self.states.periods, self.states.periods, logged_periods)
        for column in np.flatnonzero(self.states.periods):
            angles, period = data.states[:, column], periods[column]
            steps = np.abs(wrap_angles(data.next_states[:, column] - angles, period))
            is_too_fast = np.quantile(steps, 0.9) > MAX_STEP_RATIO * self.max_steps[column]
            is_too_large = np.abs(angles).max() > MAX_RANGE_RATIO * period
            if logged_periods[column] not in (0, period) or (is_too_fast and is_too_large):
                periods[column] = 0
        is_target = self.joint_indices >= 0
        action_periods = np.where(is_target, periods[self.joint_indices], self.actions.periods)
        return self._replace(
            states=self.states._replace(periods=periods),
            actions=self.actions._replace(periods=action_periods),
        )

    def encode_transitions(self, data: Transitions) -> Transitions:
        """Return `data` with one value for each rotation, whatever convention it was logged in.

        A quaternion, and an angle that has a target, become continuous within each episode, with
        the target next to them. Any other angle wraps opposite its centre in the fitted log,
        as does the joint of a relative target.
        """
        if self.states.is_rotation.any():
            data = self._encode_states(data)
        if not data.actions.size or not self.actions.is_rotation.any():
            return data
        references = self.build_references(data.states)
        values = self.actions.align_values(data.unmasked_action_values, references)
        values -= references * self.is_relative
        space = _refit_space(
            data.action_space, values[data.labelled_rows], self.actions.is_rotation
        )
        return replace(data, actions=space.cast_actions(values), space=space)

    def decode_actions(self, values: Floats, states: Floats) -> Floats:
        """Return encoded actions in the fitted log's convention. `states` are as logged.

        An angle wraps at ±half a period, or else at 0, if the fitted log stayed within that range.
        Any other target is next to its state. A quaternion has unit norm.
        """
        aligned = self.actions.align_values(values, self.build_references(states))
        return self.actions.normalise_quaternions(wrap_angles(aligned, *self.get_action_wrapping()))

    def get_action_wrapping(self) -> tuple[Floats, Floats]:
        """Return the periods and centres at which the logged actions wrap. A period may be 0."""
        periods = self.actions.periods
        max_distances = MAX_RANGE_RATIO * periods / 2
        is_signed = np.abs(self.action_ranges).max(axis=0) < max_distances
        is_positive = np.abs(self.action_ranges - periods / 2).max(axis=0) < max_distances
        return periods * (is_signed | is_positive), np.where(is_signed, 0, periods / 2)

    def build_references(self, states: Floats) -> Floats:
        """Return each target's state, and each other action's centre."""
        return np.where(self.joint_indices < 0, self.actions.centres, states[:, self.joint_indices])

    def decode_transitions(self, labelled: Transitions, logged: Transitions) -> Transitions:
        """Invert `encode_transitions`: `labelled` is the encoding of `logged`, with new actions."""
        actions = labelled.actions
        if self.actions.is_rotation.any():
            references = self.build_references(logged.states)
            values = labelled.unmasked_action_values + references * self.is_relative
            actions = labelled.action_space.cast_actions(self.decode_actions(values, logged.states))
        return replace(logged, actions=actions, space=labelled.space, margins=labelled.margins)

    def describe_rotations(self, state_names: Sequence[str], action_names: Sequence[str]) -> str:
        """Return a sentence that lists the rotations, or "" if there are none."""
        phrases = []
        for rotations, names in ((self.states, state_names), (self.actions, action_names)):
            for column in np.flatnonzero(rotations.periods).tolist():
                unit = "degrees" if rotations.periods[column] == 360 else "radians"
                phrases.append(f"{names[column]} as an angle in {unit}")
            for columns in rotations.quaternions:
                component_names = ", ".join(names[column] for column in columns)
                phrases.append(f"({component_names}) as a quaternion")
        return f"Treated {format_list(phrases)}." if phrases else ""

    def _encode_states(self, data: Transitions) -> Transitions:
        has_target = np.isin(np.arange(len(self.max_steps)), self.joint_indices[~self.is_relative])
        wrapped_periods = self.states.periods * ~has_target
        continuous = self.states._replace(periods=self.states.periods * has_target)
        states = continuous.unwrap_episodes(data.states, data.steps_before == 0)
        next_states = continuous.align_values(data.next_states, states)
        return replace(
            data,
            states=freeze_array(wrap_angles(states, wrapped_periods, self.states.centres)),
            next_states=freeze_array(
                wrap_angles(next_states, wrapped_periods, self.states.centres)
            ),
            periods=np.where(self.states.periods, wrapped_periods, _get_periods(data)),
        )


def _get_periods(data: Transitions) -> Floats:
    return np.zeros(data.states.shape[1]) if data.periods is None else data.periods


def _detect_full_turns(data: Transitions, states: Rotations) -> Booleans:
    """Mark the angles that span over a period within one episode."""
    if not states.periods.any():
        return states.periods > 0
    is_start = data.steps_before == 0
    angles, start_rows = states.unwrap_episodes(data.states, is_start), np.flatnonzero(is_start)
    ranges = np.maximum.reduceat(angles, start_rows) - np.minimum.reduceat(angles, start_rows)
    has_full_turn: Booleans = (ranges.max(axis=0) > states.periods) & (states.periods > 0)
    return has_full_turn


def _refit_space(space: ActionSpace, values: Floats, is_rotation: Booleans) -> ActionSpace:
    """Give each continuous rotation the scale of its encoded `values`, and no bounds."""
    actuators = list(space.actuators)
    for index in np.flatnonzero(is_rotation & ~space.is_discrete):
        actuators[index] = Actuator.from_continuous_values(actuators[index].name, values[:, index])
    return replace(space, actuators=tuple(actuators))
