"""The record types of inverse models."""

from bco_core.serialization.schema.record import RecordType

RECORD_TYPES = {
    "Coverage": RecordType(
        "bco_core.inverse.coverage:Coverage",
        {
            "bounds": "bounds",
            "scaler": "scaler",
            "landmarks": "inducing_points",
            "radius": "radius",
        },
    ),
    "Evidence": RecordType(
        "bco_core.inverse.fit_statistics:FitStatistics",
        {
            "sample": "sample",
            "held": "is_held_out",
            "delays": "delays",
            "effects": "lag_effects",
            "back": "history_length",
            "joints": "joint_indices",
            "baselines": "copy_errors",
            "limits": "saturation_limits",
            "ranges": "action_ranges",
            "spreads": "baseline_errors",
            "errors": "held_out_errors",
            "state_alone": "state_only_errors",
            "past_alone": "history_only_errors",
            "effect": "with_effect_errors",
            "lawful": "has_linear_recurrence",
            "habit": "behaviour_policy",
            "tested": "validation_predictor",
            "linear": "linear_predictor",
            "coverage": "coverage",
            "checks": "checks",
            "delay_ranges": "delay_ranges",
        },
    ),
    "Masked": RecordType(
        "bco_core.models.masked:MaskedModel",
        {
            "space": "space",
            "noise": "noise",
            "model": "model",
            "is_read": "is_read",
            "state_means": "state_means",
        },
    ),
    "InverseDynamics": RecordType(
        "bco_core.inverse.dynamics:InverseDynamics",
        {
            "predictor": "predictor",
            "size": "size",
            "names": "names",
            "interval": "interval",
            "periods": "periods",
            "evidence": "evidence",
            "between": "between",
            "rotations": "rotations",
        },
    ),
}
