"""Save and load fitted models. `archive` reads and writes the file, and `schema` defines it."""

from bco_core.serialization.archive import FORMAT_VERSION, load
from bco_core.serialization.saveable import Saveable

__all__ = ["FORMAT_VERSION", "Saveable", "load"]
