"""Read and write a Minari directory: its HDF5 file, and the metadata that describes it."""

import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from bco_core.io.file_tree import FileTree, ReadBudget
from bco_core.io.formats import read_json
from bco_core.io.formats.hdf5 import iter_read_hdf5
from bco_core.io.formats.minari_spaces import DATA_PATH, METADATA_PATH, MinariSpaces
from bco_core.io.table import ColumnTable
from bco_core.io.writer_types import DirectoryContents, LabelledLog, make_bytes_writer
from bco_core.progress import ProgressGenerator


def iter_read_minari(
    name: str, tree: FileTree, budget: ReadBudget
) -> ProgressGenerator[ColumnTable]:
    """Read a Minari data set. `tree` is the directory that contains `main_data.hdf5`."""
    metadata = read_json(tree[METADATA_PATH], budget) if METADATA_PATH in tree else None
    spaces = MinariSpaces.from_metadata(tree[METADATA_PATH].name, metadata) if metadata else None
    table = yield from iter_read_hdf5(tree[DATA_PATH], budget, spaces)

    def export_copy(labelled: LabelledLog) -> DirectoryContents:
        contents: DirectoryContents = {
            f"data/{path}": entry for path, entry in tree.items() if "/" not in path
        }
        writer = table.native_exporters[".hdf5"](labelled)
        assert callable(writer)
        contents[f"data/{DATA_PATH}"] = writer
        if metadata is not None:
            space = _describe_action_space(metadata.get("action_space"), labelled)
            dataset_id = _make_dataset_id(str(metadata.get("dataset_id")), labelled.output_path)
            text = json.dumps(
                metadata | {"action_space": json.dumps(space), "dataset_id": dataset_id}
            )
            contents[f"data/{METADATA_PATH}"] = make_bytes_writer(text.encode())
        return contents

    table.name = name
    table.suffix = ""
    table.native_exporters[""] = export_copy
    return table


def _make_dataset_id(source_id: str, output_path: Path) -> str:
    """Return an id that matches `output_path` and ends in a version, as Minari requires.

    >>> _make_dataset_id("arm/human-v2", Path("arm/labelled-v0"))
    'arm/labelled-v0'
    >>> _make_dataset_id("arm/human-v2", Path("a"))
    'a-v0'
    """
    namespace = source_id[: source_id.rfind("/") + 1]
    name = re.sub(r"[^-\w]", "-", output_path.name)
    if not re.search(r".-v\d+$", name):
        name += "-v0"
    is_in_namespace = f"{output_path.absolute().parent.as_posix()}/".endswith(f"/{namespace}")
    return namespace + name if is_in_namespace else name


def _describe_action_space(stored_json: object, labelled: LabelledLog) -> dict[str, Any]:
    """Widen the stored action space to contain the labels or, if it cannot, describe a new one."""
    extremes, is_binary = [], True
    for labels in labelled.all_labels:
        values = labels.drop_withheld_actions().values
        extremes += [values.min(axis=0), values.max(axis=0)]
        is_binary &= bool(np.isin(values, (0, 1)).all())
    low, high = np.min(extremes, axis=0), np.max(extremes, axis=0)
    width = len(low)
    space: dict[str, Any] = json.loads(stored_json) if isinstance(stored_json, str) else {}
    if space.get("type") == "Box" and math.prod(space["shape"]) == width:
        low = np.minimum(np.ravel(space["low"]), low)
        high = np.maximum(np.ravel(space["high"]), high)
        shape = space["shape"]
        return space | {"low": low.reshape(shape).tolist(), "high": high.reshape(shape).tolist()}
    actions = labelled.build_label_arrays()["actions"]
    if actions.dtype.kind == "f":
        return {
            "type": "Box",
            "dtype": "float32",
            "shape": [width],
            "low": low.astype(actions.dtype).tolist(),
            "high": high.astype(actions.dtype).tolist(),
        }
    if space.get("type") == "MultiBinary" and is_binary and np.prod(space["n"]) == width:
        return space
    if space.get("type") in ("Discrete", "MultiDiscrete") and np.size(space["start"]) == width:
        stored_high = np.add(space["start"], space["n" if "n" in space else "nvec"]) - 1
        low = np.minimum(low, space["start"])
        high = np.maximum(high, stored_high)
    starts = low.astype(int).tolist()
    level_counts = (high - low + 1).astype(int).tolist()
    if width == 1 and space.get("type") != "MultiDiscrete":
        return {"type": "Discrete", "dtype": "int64", "start": starts[0], "n": level_counts[0]}
    return {"type": "MultiDiscrete", "dtype": "int64", "start": starts, "nvec": level_counts}
