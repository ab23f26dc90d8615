"""The record types of deconfounded imitators."""

from bco_core.serialization.schema.record import RecordType

RECORD_TYPES = {
    "FiniteCoding": RecordType(
        "bco_core.confounding.discrete.encoders:DiscreteStateEncoder",
        {"spaces": "spaces", "seen": "transition_codes"},
    ),
    "Lookup": RecordType(
        "bco_core.confounding.discrete.lookup_table:LookupTable",
        {"sizes": "sizes", "parameters": "parameters"},
    ),
    "VectorCoding": RecordType(
        "bco_core.confounding.discrete.encoders:VectorStateEncoder",
        {
            "spaces": "spaces",
            "state_scale": "state_scaler",
            "change_scale": "delta_scaler",
            "expert_scale": "expert_state_scaler",
            "centres": "cell_centres",
            "periods": "periods",
        },
    ),
    "Clone": RecordType(
        "bco_core.confounding.gaussian.imitator:LatentConditionedPolicy",
        {
            "input_scale": "input_scaler",
            "outputs": "network",
            "action_scale": "action_scaler",
            "bounds": "action_bounds",
        },
    ),
    "GaussianImitator": RecordType(
        "bco_core.confounding.gaussian.imitator:GaussianImitator",
        {
            "spaces": "spaces",
            "prior": "prior",
            "dynamics": "dynamics",
            "periods": "periods",
            "policy": "policy",
            "expert": "expert",
            "support": "support",
            "checks": "checks",
        },
    ),
    "Support": RecordType(
        "bco_core.confounding.gaussian.imitator:DiscreteSupport",
        {"values": "values", "log_prior": "log_prior"},
    ),
    "Imitator": RecordType(
        "bco_core.confounding.discrete.imitator:Imitator",
        {
            "coding": "encoder",
            "log_prior": "log_prior",
            "inference": "inference",
            "policy": "policy",
            "checks": "checks",
        },
    ),
    "LatentLinear": RecordType(
        "bco_core.confounding.gaussian.latent_linear:LatentLinearModel",
        {
            "input_scale": "input_scaler",
            "target_scale": "target_scaler",
            "heads": "heads",
            "floor": "min_std",
            "kl_weight": "kl_weight",
        },
    ),
    "Residual": RecordType(
        "bco_core.confounding.gaussian.latent_linear:ResidualNetwork",
        {"linear": "linear", "network": "network"},
    ),
    "Spaces": RecordType(
        "bco_core.confounding.spaces:Spaces",
        {
            "states": "states",
            "actions": "actions",
            "continuous": "continuous",
            "action_shape": "action_shape",
        },
    ),
}
