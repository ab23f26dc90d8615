"""The record types of rotations."""

from bco_core.serialization.schema.record import RecordType

RECORD_TYPES = {
    "Rotations": RecordType(
        "bco_core.rotations:Rotations",
        {"periods": "periods", "quaternions": "quaternions", "centres": "centres"},
    ),
    "RotationCodec": RecordType(
        "bco_core.episodes.rotation_codec:RotationCodec",
        {
            "states": "states",
            "actions": "actions",
            "joint_indices": "joint_indices",
            "action_ranges": "action_ranges",
            "max_steps": "max_steps",
            "is_relative": "is_relative",
        },
    ),
}
