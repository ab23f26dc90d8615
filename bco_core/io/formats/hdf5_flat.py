"""Read an HDF5 file whose top-level arrays hold concatenated episodes, as D4RL's do."""

import json
import math
from typing import Any

import numpy as np

from bco_core.arrays import Integers, Numbers
from bco_core.io.batches import LOOKAHEAD_RATIO, find_episode_start, slice_rows
from bco_core.io.column_roles import classify_column_name
from bco_core.io.file_tree import FileEntry, ReadBudget
from bco_core.io.formats.hdf5_file import Datasets, find_datasets, load_datasets
from bco_core.io.formats.hdf5_writer import CopyExporter
from bco_core.io.formats.named_arrays import ACTION_KEYS, LABEL_METADATA_KEYS, Arrays
from bco_core.io.formats.step_arrays import (
    OBSERVATION_KEYS,
    TERMINATION_KEYS,
    TRUNCATION_KEYS,
    NamesByRole,
    build_flat_table,
    find_keys,
)
from bco_core.io.table import ColumnTable
from bco_core.io.writer_types import LabelledLog

AUXILIARY_KEYS = ("rewards", *TERMINATION_KEYS, *TRUNCATION_KEYS, *LABEL_METADATA_KEYS)


def read_flat_layout(
    entry: FileEntry, file: Any, start: int, budget: ReadBudget
) -> tuple[ColumnTable, int]:
    """Return the batch that begins at row `start`, and the first row of the next."""
    skipped_keys: dict[str, None] = {}
    datasets = find_datasets(file, [key for key in file if key != "metadata"], skipped_keys)
    if state_keys := find_keys(datasets, OBSERVATION_KEYS):
        row_count = datasets[state_keys[0]].shape[0]
    else:
        row_count = max((dataset.shape[0] for dataset in datasets.values()), default=0)
    datasets = {
        key: dataset
        for key, dataset in datasets.items()
        if dataset.shape[0] == row_count
        or key.split("/")[0] in (*ACTION_KEYS, *AUXILIARY_KEYS, "indices")
    }
    description = "HDF5 in the D4RL layout" if "terminals" in datasets else "HDF5"

    def build_table(arrays: Arrays) -> tuple[ColumnTable, Integers]:
        names_by_role = read_column_names(datasets)
        return build_flat_table(entry.name, description, arrays, list(skipped_keys), names_by_role)

    batch_size = budget.get_batch_size(count_columns(datasets))
    has_equal_lengths = {dataset.shape[0] for dataset in datasets.values()} == {row_count}
    stop = row_count
    if not (batch_size and has_equal_lengths):
        table, step_indices = build_table(load_datasets(datasets, budget))
    else:
        lookahead_stop = min(start + math.ceil(LOOKAHEAD_RATIO * batch_size), row_count)
        arrays = load_datasets(datasets, budget, range(start, lookahead_stop))
        table, step_indices = build_table(arrays)
        if lookahead_stop < row_count:
            stop = start + _find_batch_end(table, step_indices, batch_size)
            table, step_indices = build_table(slice_rows(arrays, slice(stop - start)))
    action_keys = find_keys(datasets, ACTION_KEYS)
    action_key = action_keys[0].split("/")[0] if action_keys else "actions"
    action_template = make_action_template(datasets)

    def split_labels(labelled: LabelledLog) -> dict[str, Arrays]:
        return {"/": labelled.build_label_arrays(step_indices, action_template)}

    table.native_exporters[".hdf5"] = CopyExporter(entry, action_key, split_labels, is_flat=True)
    table.end_fraction = stop / row_count
    return table, stop


def count_columns(datasets: Datasets) -> int:
    """Return the number of values in one row of all `datasets`."""
    return sum(math.prod(dataset.shape[1:]) for dataset in datasets.values())


def read_column_names(datasets: Datasets) -> NamesByRole:
    """Read the `names` attributes, the JSON lists that `hdf5_writer` stores."""
    names_by_role = {}
    for role, root_keys in (("state", OBSERVATION_KEYS), ("action", ACTION_KEYS)):
        keys = find_keys(datasets, root_keys)
        attribute = datasets[keys[0]].attrs.get("names") if len(keys) == 1 else None
        if isinstance(attribute, bytes | str) and attribute[:1] in ("[", b"["):
            names_by_role[role] = list(map(str, json.loads(attribute)))
    return names_by_role


def make_action_template(datasets: Datasets) -> Numbers | None:
    """Return one row with the stored actions' shape and dtype, if they are a single array."""
    keys = find_keys(datasets, ACTION_KEYS)
    if len(keys) != 1:
        return None
    dataset = datasets[keys[0]]
    return np.zeros((1, *dataset.shape[1:]), dataset.dtype)


def _find_batch_end(table: ColumnTable, step_indices: Integers, batch_size: int) -> int:
    """Return the number of the file's rows in the batch: whole episodes, if a column marks them."""
    for column in table.columns:
        if classify_column_name(column.name) == "episode":
            return find_episode_start(column.numbers[step_indices], batch_size) or batch_size
    return batch_size
