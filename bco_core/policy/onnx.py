"""Export a policy as an ONNX graph from observations to actions."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from bco_core.actions import ActionSpace
from bco_core.models.linear import LinearModel
from bco_core.models.mixture import MixtureModel
from bco_core.models.mlp import MLPModel
from bco_core.models.model import Model
from bco_core.models.scaling import Scaler
from bco_core.policy.chunks import ChunkModel
from bco_core.policy.onnx_graph import GraphBuilder
from bco_core.policy.onnx_limits import add_command_limits, add_reading_check, add_wrapping

if TYPE_CHECKING:
    from bco_core.policy.policy import Policy


def export_onnx(policy: Policy) -> bytes:
    """Return the ONNX file of `policy`. The Python API page describes its inputs and outputs."""
    model, limits, codec = policy.predictor.model, policy.limits, policy.rotations
    graph = GraphBuilder()
    state = graph.add_input("observation", len(policy.largest))
    readings = None
    if limits and codec:
        readings = add_reading_check(graph, limits, codec, state, limits.initial_state)
        state = readings.aligned
    inputs = _add_window(graph, policy, state)
    if isinstance(model, ChunkModel):
        outputs = _add_chunk_model(graph, model, inputs, policy.chunk_size)
    else:
        outputs = _add_model(graph, model, inputs)

    action_count = len(model.space.actuators)
    values = _add_decoder(graph, model.space, outputs)
    chunk = graph.reshape(values, -1, policy.chunk_size * action_count)
    steps = [
        graph.select_columns(chunk, index * action_count, (index + 1) * action_count)
        for index in range(policy.chunk_size)
    ]
    if limits and codec and readings:
        steps = add_command_limits(graph, limits, codec, readings, steps)
    graph.add_output("action", steps[0], model.space)
    if policy.chunk_size > 1:
        chunk = graph.add_node("Concat", *steps, axis=1)
        graph.add_output("chunk", chunk, model.space, policy.chunk_size)
    return graph.serialise_model()


def _add_window(graph: GraphBuilder, policy: Policy, state: str) -> str:
    """Declare the inputs from earlier steps, and arrange them as `build_windows` does."""
    state_count = len(policy.largest)
    blocks = [state]
    if policy.history:
        history = graph.add_node("Flatten", graph.add_input("history", policy.history, state_count))
        states = [
            graph.select_columns(history, index * state_count, (index + 1) * state_count)
            for index in range(policy.history)
        ]
        if (limits := policy.limits) and (codec := policy.rotations):
            states = [
                add_reading_check(graph, limits, codec, past, state).aligned for past in states
            ]
        for earlier, later in pairwise([*states, state]):
            deltas = graph.add_node("Sub", later, earlier)
            if policy.periods is not None:
                deltas = add_wrapping(graph, deltas, policy.periods, 0.0)
            blocks.append(deltas)
    if lag_count := policy.predictor.window.action_count:
        commands = graph.add_input("commands", lag_count, len(policy.action_names))
        blocks.append(graph.add_node("Flatten", commands))
    return graph.add_node("Concat", *blocks, axis=1)


def _add_chunk_model(graph: GraphBuilder, model: ChunkModel, inputs: str, step_count: int) -> str:
    """Add the equivalent of `model.predict_chunks(inputs, step_count).outputs`."""
    scales, offsets = model.scales[:step_count], model.offsets[:step_count]
    features = graph.add_node("MatMul", inputs, model.feature_weights)
    outputs = _add_model(graph, model.model, graph.clip(features, *model.feature_bounds))
    scaled = graph.add_node("Mul", graph.select_columns(outputs, 0, scales.size), scales.ravel())
    joint_weights = np.tile(model.joint_weights, step_count)
    bases = graph.add_node("Gemm", features, joint_weights, offsets.ravel())
    return graph.reshape(graph.add_node("Add", scaled, bases), -1, scales.shape[1])


def _add_model(graph: GraphBuilder, model: Model, inputs: str) -> str:
    """Add the equivalent of `model(inputs)`."""
    if isinstance(model, LinearModel):
        return graph.add_node("Gemm", inputs, model.weights, model.offsets)
    if isinstance(model, MixtureModel):
        return _add_mode_selection(graph, model, _add_network(graph, model, inputs))
    if isinstance(model, MLPModel):
        outputs = graph.add_node("Mul", _add_network(graph, model, inputs), model.scales)
        if model.base:
            return graph.add_node("Add", outputs, _add_model(graph, model.base, inputs))
        return outputs
    raise ValueError(
        f"only a linear or network policy can be exported to ONNX; got {type(model).__name__}"
    )


def _add_network(graph: GraphBuilder, model: MLPModel | MixtureModel, inputs: str) -> str:
    """Add the equivalent of `model.network(model.scaler(inputs))`."""
    scaler = model.scaler
    matrix = np.diag(1 / scaler.scale) if isinstance(scaler, Scaler) else scaler.matrix
    activations = graph.add_node("MatMul", graph.add_node("Sub", inputs, scaler.mean), matrix)
    for depth, (weights, biases) in enumerate(model.network.layers):
        if depth:
            activations = graph.add_node("Relu", activations)
        activations = graph.add_node("Gemm", activations, weights, biases)
    return activations


def _add_mode_selection(graph: GraphBuilder, model: MixtureModel, packed_outputs: str) -> str:
    """Select the outputs of each row's most probable mode."""
    column_count = len(model.noise)
    mode_count = model.network.sizes[-1] // (1 + column_count)
    mode_logits = graph.select_columns(packed_outputs, 0, mode_count)
    mode_indices = graph.add_node("ArgMax", mode_logits, axis=1)
    offsets = graph.add_node("Mul", mode_indices, np.array(column_count, np.int64))
    columns = graph.add_node("Add", offsets, mode_count + np.arange(column_count, dtype=np.int64))
    return graph.add_node("GatherElements", packed_outputs, columns, axis=1)


def _add_decoder(graph: GraphBuilder, space: ActionSpace, outputs: str) -> str:
    """Add the equivalent of `space.decode(outputs)`."""
    values = []
    for actuator, columns in zip(space.actuators, space.column_slices, strict=True):
        encoded = graph.select_columns(outputs, columns.start, columns.stop)
        if actuator.levels:
            level_indices = graph.add_node("ArgMax", encoded, axis=1)
            values.append(graph.add_node("Gather", np.array(actuator.levels, float), level_indices))
        else:
            scaled = graph.add_node("Mul", encoded, float(actuator.scale))
            unclipped = graph.add_node("Add", scaled, float(actuator.centre))
            bounds = float(actuator.low), float(actuator.high)
            values.append(graph.add_node("Clip", unclipped, *bounds))
    return graph.add_node("Concat", *values, axis=1)
