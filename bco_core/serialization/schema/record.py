"""How one type of record in a saved model maps to a class."""

from collections.abc import Mapping
from importlib import import_module
from typing import NamedTuple


class RecordType(NamedTuple):
    """One type of record in `model.json`.

    Attributes:
        class_path: The class that it loads as, written `module:name`.
        fields: For each stored key, the attribute and constructor parameter that holds its value.
    """

    class_path: str
    fields: Mapping[str, str]

    def import_class(self) -> type:
        """Import the class, only once a file needs it."""
        module_name, _, class_name = self.class_path.partition(":")
        record_class: type = getattr(import_module(module_name), class_name)
        return record_class
