"""The record types of episodes, models and policies."""

from bco_core.serialization.schema.record import RecordType

RECORD_TYPES = {
    "ActionSpace": RecordType(
        "bco_core.actions:ActionSpace",
        {"actuators": "actuators", "shape": "shape", "dtype": "dtype"},
    ),
    "Actuator": RecordType(
        "bco_core.actions:Actuator",
        {
            "name": "name",
            "levels": "levels",
            "words": "level_names",
            "low": "low",
            "high": "high",
            "centre": "centre",
            "unit": "scale",
        },
    ),
    "Check": RecordType(
        "bco_core.checks:Check", {"name": "name", "status": "status", "text": "text"}
    ),
    "Transitions": RecordType(
        "bco_core.episodes.transitions:Transitions",
        {
            "states": "states",
            "actions": "actions",
            "next_states": "next_states",
            "linked": "linked",
            "durations": "durations",
            "periods": "periods",
            "names": "names",
            "space": "space",
            "margins": "margins",
        },
    ),
    "Window": RecordType(
        "bco_core.episodes.transitions:Window",
        {
            "start": "start",
            "stop": "stop",
            "anchor": "anchor",
            "commands": "action_count",
            "columns": "columns",
        },
    ),
    "Either": RecordType(
        "bco_core.models.per_action:PerActionModel",
        {
            "space": "space",
            "noise": "noise",
            "first": "default_model",
            "second": "override_model",
            "chosen": "is_overridden",
        },
    ),
    "Jointwise": RecordType(
        "bco_core.models.jointwise:JointwiseModel",
        {
            "space": "space",
            "noise": "noise",
            "base": "base",
            "size": "state_count",
            "joints": "joint_indices",
            "scalers": "scalers",
            "networks": "networks",
        },
    ),
    "Kernel": RecordType(
        "bco_core.models.kernel:KernelModel",
        {
            "space": "space",
            "noise": "noise",
            "scaler": "scaler",
            "landmarks": "inducing_points",
            "weights": "weights",
            "offsets": "offsets",
            "root": "covariance_factor",
            "penalty": "penalty",
            "focus": "input_relevances",
            "levels": "level_classifiers",
        },
    ),
    "Linear": RecordType(
        "bco_core.models.linear:LinearModel",
        {"space": "space", "noise": "noise", "weights": "weights", "offsets": "offsets"},
    ),
    "Mixture": RecordType(
        "bco_core.models.mixture:MixtureModel",
        {"space": "space", "noise": "noise", "scaler": "scaler", "network": "network"},
    ),
    "Predictor": RecordType(
        "bco_core.models.model:Predictor", {"window": "window", "model": "model"}
    ),
    "Network": RecordType(
        "bco_core.models.network:Network", {"sizes": "sizes", "parameters": "parameters"}
    ),
    "Perceptron": RecordType(
        "bco_core.models.mlp:MLPModel",
        {
            "space": "space",
            "noise": "noise",
            "scaler": "scaler",
            "network": "network",
            "scales": "scales",
            "base": "base",
        },
    ),
    "Scaler": RecordType("bco_core.models.scaling:Scaler", {"mean": "mean", "scale": "scale"}),
    "Whitener": RecordType(
        "bco_core.models.scaling:Whitener", {"mean": "mean", "matrix": "matrix"}
    ),
    "Policy": RecordType(
        "bco_core.policy.policy:Policy",
        {
            "predictor": "predictor",
            "names": "names",
            "interval": "interval",
            "periods": "periods",
            "largest": "largest",
            "observation_layout": "observation_layout",
            "chunk_size": "chunk_size",
            "rotations": "rotations",
            "limits": "limits",
        },
    ),
    "CommandLimits": RecordType(
        "bco_core.policy.limits:CommandLimits",
        {
            "action_bounds": "action_bounds",
            "max_steps": "max_steps",
            "max_offsets": "max_offsets",
            "warning_bounds": "warning_bounds",
            "valid_bounds": "valid_bounds",
            "max_readings": "max_readings",
            "max_deltas": "max_deltas",
            "initial_state": "initial_state",
        },
    ),
    "ChunkModel": RecordType(
        "bco_core.policy.chunks:ChunkModel",
        {
            "space": "space",
            "noise": "noise",
            "model": "model",
            "feature_weights": "feature_weights",
            "feature_bounds": "feature_bounds",
            "scales": "scales",
            "offsets": "offsets",
            "joint_weights": "joint_weights",
        },
    ),
    "ObservationLayout": RecordType(
        "bco_core.policy.observation_layout:ObservationLayout", {"parts": "parts"}
    ),
    "ObservationPart": RecordType(
        "bco_core.policy.observation_layout:ObservationPart",
        {"path": "path", "shape": "shape", "levels": "levels"},
    ),
}
