"""Read the Gymnasium spaces that a Minari data set stores as JSON."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from bco_core.formatting import sanitise_text
from bco_core.io.action_format import ActionFormat
from bco_core.io.file_tree import FileEntry, ReadBudget
from bco_core.io.formats import read_json
from bco_core.io.formats.named_arrays import NUMERIC_KINDS, Arrays
from bco_core.io.options import LogError
from bco_core.io.table import ColumnTable

DATA_PATH = "main_data.hdf5"
METADATA_PATH = "metadata.json"
ARRAY_KEY_BY_SPACE_KEY = {"observation_space": "observations", "action_space": "actions"}
UNKNOWN_ORDER_NOTE = (
    f"The parts of the observation are sorted by name, because no {METADATA_PATH} gives the "
    "environment's order. Give the data set's directory if the orders differ."
)


class MinariSpaces(NamedTuple):
    """What a data set's spaces say about its arrays.

    Attributes:
        array_keys: The path of each array in an episode, ordered as `gymnasium.spaces.flatten`
            concatenates them. HDF5 does not retain that order.
        action_format: None unless an action is a single array.
    """

    array_keys: tuple[str, ...] = ()
    action_format: ActionFormat | None = None

    @classmethod
    def from_metadata(cls, name: str, metadata: Mapping[str, Any]) -> MinariSpaces:
        """Parse `metadata.json`, or the root attributes that older versions of Minari use."""
        array_keys: list[str] = []
        action_format = None
        for space_key, array_key in ARRAY_KEY_BY_SPACE_KEY.items():
            if space_key not in metadata:
                continue
            try:
                space = json.loads(metadata[space_key])
                array_keys += _iter_array_keys(space, array_key)
                if space_key == "action_space":
                    action_format = _parse_action_format(space)
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
                cause = sanitise_text(f"{type(error).__name__}: {error}", 120)
                raise LogError(
                    f"{name} is damaged: its {space_key} is not a Minari space ({cause})."
                ) from error
        return cls(tuple(array_keys), action_format)

    def sort_arrays(self, arrays: Arrays) -> Arrays:
        """Return `arrays` in the order of `array_keys`, followed by those that it omits."""
        return {key: arrays[key] for key in self.array_keys if key in arrays} | arrays

    def annotate_table(self, table: ColumnTable, arrays: Arrays) -> None:
        """Set the table's action format, and add a note if the order of its states is unknown."""
        table.action_format = self.action_format or table.action_format
        state_keys = [key for key in arrays if key.startswith("observations/")]
        if len(state_keys) > 1 and not set(state_keys) <= set(self.array_keys):
            table.notes.append(UNKNOWN_ORDER_NOTE)


def read_spaces(entry: FileEntry, budget: ReadBudget) -> MinariSpaces | None:
    """Return the spaces from the metadata beside `entry`, if it is Minari's data file on disk."""
    if not entry.path or entry.path.name != DATA_PATH:
        return None
    path = entry.path.with_name(METADATA_PATH)
    if not path.is_file():
        return None
    return MinariSpaces.from_metadata(str(path), read_json(FileEntry.from_path(path), budget))


def _iter_array_keys(space: dict[str, Any], path: str) -> Iterator[str]:
    if space["type"] == "Dict":
        for key, subspace in space["subspaces"].items():
            yield from _iter_array_keys(subspace, f"{path}/{key}")
    elif space["type"] == "Tuple":
        for index, subspace in enumerate(space["subspaces"]):
            yield from _iter_array_keys(subspace, f"{path}/_index_{index}")
    else:
        yield path


def _parse_action_format(space: dict[str, Any]) -> ActionFormat | None:
    match space["type"]:
        case "Discrete":
            return ActionFormat((), _parse_dtype(space, "int64"), is_discrete=True)
        case "MultiDiscrete":
            shape = np.shape(space["nvec"])
            return ActionFormat(shape, _parse_dtype(space, "int64"), is_discrete=True)
        case "MultiBinary":
            return ActionFormat(_parse_shape(space["n"]), "int8", is_discrete=True)
        case "Box":
            shape = _parse_shape(space["shape"])
            limits = np.array([space["low"], space["high"]], float).reshape(2, *shape)
            lows, highs = limits.reshape(2, -1).tolist()
            bounds = tuple(zip(lows, highs, strict=True))
            return ActionFormat(shape, _parse_dtype(space, "float32"), bounds=bounds)
    return None


def _parse_shape(sizes: Any) -> tuple[int, ...]:
    return tuple(map(int, np.ravel(sizes)))


def _parse_dtype(space: dict[str, Any], default: str) -> str:
    dtype = np.dtype(space.get("dtype", default))
    if dtype.kind not in NUMERIC_KINDS:
        raise ValueError(f"dtype={dtype} is not numeric")
    return str(dtype.name)
