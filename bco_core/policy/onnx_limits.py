"""A policy's limits and rotations as ONNX nodes. Every tensor has shape `(batch, columns)`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bco_core.arrays import Floats
from bco_core.policy.onnx_graph import GraphBuilder

if TYPE_CHECKING:
    from bco_core.episodes.rotation_codec import RotationCodec
    from bco_core.policy.limits import CommandLimits
    from bco_core.rotations import Rotations


class Readings(NamedTuple):
    """The tensors of one observation, with each invalid reading replaced.

    Attributes:
        logged: With the rotations as they were read.
        aligned: With the rotations as the model sees them.
        is_valid: The mask of the readings that were not replaced.
    """

    logged: str
    aligned: str
    is_valid: str


def add_reading_check(
    graph: GraphBuilder, limits: CommandLimits, codec: RotationCodec, readings: str, fallback: Any
) -> Readings:
    """Replace with `fallback` the `readings` that `limits.check_readings` finds invalid."""
    is_number = graph.add_node("Less", graph.add_node("Abs", readings), limits.max_readings)
    numbers = graph.add_node("Where", is_number, readings, fallback)
    states = _add_alignment(graph, codec.states, numbers, codec.states.centres)
    is_inside = graph.add_node("Equal", states, graph.clip(states, *limits.valid_bounds))
    is_valid = graph.add_node("And", is_number, is_inside)
    logged = graph.add_node("Where", is_valid, readings, fallback)
    aligned = _add_alignment(graph, codec.states, logged, codec.states.centres)
    return Readings(logged, aligned, is_valid)


def add_command_limits(
    graph: GraphBuilder,
    limits: CommandLimits,
    codec: RotationCodec,
    readings: Readings,
    steps: list[str],
) -> list[str]:
    """Limit each of a chunk's `steps` in turn, and convert it to the log's convention."""
    joints = _add_references(graph, codec, readings.aligned)
    if (codec.joint_indices >= 0).any():
        steps = _add_step_limits(graph, limits, codec, readings, steps)
    else:
        aligned_steps = (_add_alignment(graph, codec.actions, step, joints) for step in steps)
        steps = [graph.clip(step, *limits.action_bounds) for step in aligned_steps]
    logged = _add_references(graph, codec, readings.logged)
    commands = []
    for step in steps:
        logged = _add_alignment(graph, codec.actions, step, logged)
        wrapped = add_wrapping(graph, logged, *codec.get_action_wrapping())
        commands.append(_add_normalisation(graph, codec.actions, wrapped))
    return commands


def _add_step_limits(
    graph: GraphBuilder,
    limits: CommandLimits,
    codec: RotationCodec,
    readings: Readings,
    steps: list[str],
) -> list[str]:
    """Declare `previous_action`, and limit each step's change from the one before it."""

    def clip_near(tensor: str, centres: str, distances: Floats) -> str:
        low = graph.add_node("Sub", centres, distances)
        return graph.clip(tensor, low, graph.add_node("Add", centres, distances))

    is_position = codec.joint_indices >= 0
    joints = _add_references(graph, codec, readings.aligned)
    previous = graph.add_optional_input("previous_action", np.full(len(is_position), np.nan))
    is_start = graph.add_node("IsNaN", previous)
    previous = graph.add_node("Where", is_start, steps[0], previous)
    previous = _add_alignment(graph, codec.actions, previous, joints)
    validity = graph.add_node("Where", readings.is_valid, 1.0, 0.0)
    has_invalid = graph.add_node("Less", graph.add_node("ReduceMin", validity, axes=[1]), 1.0)
    can_hold = graph.add_node("And", graph.add_node("Not", is_start), is_position)
    is_held = graph.add_node("And", has_invalid, can_hold)

    commands: list[str] = []
    for step in steps:
        command = _add_alignment(graph, codec.actions, step, previous)
        command = clip_near(command, previous, limits.max_steps)
        if not commands:  # The joints' later positions are unknown.
            command = clip_near(command, joints, limits.max_offsets)
        command = graph.add_node("Where", is_held, previous, command)
        previous = graph.clip(command, *limits.action_bounds)
        commands.append(previous)
    return commands


def add_wrapping(graph: GraphBuilder, angles: str, periods: Floats, centres: Any) -> str:
    """Add the equivalent of `wrap_angles`."""
    if not periods.any():
        return angles
    offsets = graph.add_node("Sub", angles, centres)
    turns = graph.add_node("Round", graph.add_node("Div", offsets, np.where(periods, periods, 1)))
    return graph.add_node("Sub", angles, graph.add_node("Mul", turns, periods))


def _add_references(graph: GraphBuilder, codec: RotationCodec, states: str) -> str:
    """Add the equivalent of `codec.build_references`."""
    joints = graph.add_node("Gather", states, codec.joint_indices.clip(0).astype(np.int64), axis=1)
    return graph.add_node("Where", codec.joint_indices < 0, codec.actions.centres, joints)


def _add_alignment(graph: GraphBuilder, rotations: Rotations, values: str, references: Any) -> str:
    """Add the equivalent of `rotations.align_values`."""
    aligned = add_wrapping(graph, values, rotations.periods, references)
    if not rotations.quaternions.size:
        return aligned
    is_opposite = graph.add_node(
        "Less", _add_dot_products(graph, rotations, values, references), 0.0
    )
    return graph.add_node("Where", is_opposite, graph.add_node("Neg", aligned), aligned)


def _add_normalisation(graph: GraphBuilder, rotations: Rotations, values: str) -> str:
    """Add the equivalent of `rotations.normalise_quaternions`."""
    if not rotations.quaternions.size:
        return values
    norms = graph.add_node("Sqrt", _add_dot_products(graph, rotations, values, values))
    divisors = graph.add_node("Where", graph.add_node("Greater", norms, 0.0), norms, 1.0)
    return graph.add_node("Div", values, divisors)


def _add_dot_products(graph: GraphBuilder, rotations: Rotations, left: str, right: Any) -> str:
    """Give each quaternion's columns its dot product, and every other column 0."""
    blocks = np.zeros((len(rotations.periods),) * 2)
    for columns in rotations.quaternions:
        blocks[np.ix_(columns, columns)] = 1
    return graph.add_node("MatMul", graph.add_node("Mul", left, right), blocks)
