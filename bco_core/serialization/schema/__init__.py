"""The schema of saved models: every record type and key that `model.json` may hold.

The stored names are the file format, and never change. To rename a class or an attribute, change
only its `class_path` or its value in `fields`.
"""

from bco_core.serialization.schema import imitators, inverse, models, rotations
from bco_core.serialization.schema.record import RecordType

RECORD_TYPES = (
    models.RECORD_TYPES | inverse.RECORD_TYPES | imitators.RECORD_TYPES | rotations.RECORD_TYPES
)


def find_record_type(record_class: type) -> tuple[str, RecordType]:
    """Return the stored type name and the record type of `record_class`."""
    class_path = f"{record_class.__module__}:{record_class.__qualname__}"
    for type_name, record_type in RECORD_TYPES.items():
        if record_type.class_path == class_path:
            return type_name, record_type
    raise ValueError(
        f"cannot save a model that holds {record_class.__name__}: "
        "a custom estimator would need a pickle, and this format holds none"
    )
