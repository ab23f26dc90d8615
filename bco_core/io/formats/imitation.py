"""Read and write imitation's directories: a Hugging Face data set with one row per episode."""

import json
import zlib
from functools import partial
from typing import IO, Any

import numpy as np

from bco_core.arrays import Integers, Numbers
from bco_core.formatting import format_list, sanitise_text
from bco_core.io.file_tree import FileEntry, FileTree, ReadBudget, list_zip_files
from bco_core.io.formats import arrow, read_json
from bco_core.io.formats.arrow import core, get_list_lengths, is_list_type
from bco_core.io.formats.named_arrays import LABEL_METADATA_KEYS, Arrays, concatenate_arrays
from bco_core.io.formats.npz import build_record_array, load_arrays, pop_record, save_arrays
from bco_core.io.formats.step_arrays import build_episode_table, compute_step_indices
from bco_core.io.labels import RECORD_KEY
from bco_core.io.options import LogError
from bco_core.io.table import ColumnTable
from bco_core.io.writer_types import DirectoryContents, LabelledLog, make_bytes_writer
from bco_core.progress import Progress, ProgressGenerator

STATE_PATH = "state.json"
INFO_PATH = "dataset_info.json"
# imitation passes every column to its `Trajectory`, so the margins need a separate file.
LABELS_PATH = "labels.npz"


def iter_read_imitation(
    name: str, tree: FileTree, budget: ReadBudget
) -> ProgressGenerator[ColumnTable]:
    """Read `obs`, `acts` and `rews`. `infos` holds pickles, and is never decoded."""
    state = read_json(tree[STATE_PATH], budget)
    paths = [str(data_file.get("filename")) for data_file in state.get("_data_files", [])]
    if missing_paths := [path for path in paths if path not in tree]:
        raise LogError(
            f"{name} is missing {format_list(missing_paths)}, which its {STATE_PATH} lists."
        )
    arrays, state_counts = yield from _iter_read_streams(
        name, [tree[path] for path in paths], budget
    )
    if LABELS_PATH in tree:
        members = list_zip_files(tree[LABELS_PATH], budget.limits)
        openers = {
            key: members[f"{key}.npy"].open_stream
            for key in (*LABEL_METADATA_KEYS, RECORD_KEY)
            if f"{key}.npy" in members
        }
        arrays |= load_arrays(name, openers, budget, main_keys=[])
    record = pop_record(name, arrays)
    names_by_role = {"action": record.actions}
    description = "a data set of imitation"
    table = build_episode_table(name, description, arrays, state_counts, (), names_by_role)
    table.label_record = record
    action_template = arrays["acts"][:1].copy() if "acts" in arrays else None
    info = read_json(tree[INFO_PATH], budget)

    def export_copy(labelled: LabelledLog) -> DirectoryContents:
        step_indices = compute_step_indices(state_counts)
        label_arrays = labelled.build_label_arrays(step_indices, action_template)
        actions = label_arrays.pop("actions")
        contents: DirectoryContents = {
            path: entry for path, entry in tree.items() if not path.startswith("cache-")
        }
        start = 0
        for path in paths:
            step_counts = _read_step_counts(tree[path])
            stop = start + sum(int(counts.sum()) for counts in step_counts)
            contents[path] = partial(_write_stream, tree[path], actions[start:stop], step_counts)
            start = stop
        features = (info.get("features") or {}) | {"acts": _describe_actions(actions)}
        new_info = info | {"features": features}
        new_state = state | {"_fingerprint": f"{zlib.crc32(actions.data):016x}"}
        return contents | {
            INFO_PATH: make_bytes_writer(json.dumps(new_info, indent=2).encode()),
            STATE_PATH: make_bytes_writer(json.dumps(new_state, indent=2).encode()),
            LABELS_PATH: partial(save_arrays, arrays=label_arrays | build_record_array(labelled)),
        }

    table.suffix = ""
    table.native_exporters[""] = export_copy
    return table


def _iter_read_streams(
    name: str, entries: list[FileEntry], budget: ReadBudget
) -> ProgressGenerator[tuple[Arrays, Integers]]:
    """Return the concatenated arrays of Arrow streams, and each episode's state count."""
    batches = []
    state_counts = []
    for index, entry in enumerate(entries):
        with entry.open_seekable() as file, arrow.translate_arrow_errors(entry, "Arrow"):
            schema, stream = arrow.backend.read_ipc_stream(file)
            _check_schema(name, schema)
            budget.add_bytes(entry.size, "holds")
            for batch in stream:
                if not batch.num_rows:
                    continue
                arrays: Arrays = {}
                for key in set(batch.column_names) & {"obs", "acts", "rews"}:
                    arrays |= arrow.convert_column(key, core.list_flatten(batch.column(key)))
                counts = get_list_lengths(batch.column("obs"))
                if (
                    "acts" in arrays
                    and (get_list_lengths(batch.column("acts")) != counts - 1).any()
                ):
                    raise LogError(f"{entry.name}: an episode needs one more state than actions.")
                width = sum(values[:1].size for values in arrays.values())
                budget.add_rows(int(counts.sum()), width)
                batches.append((entry.name, arrays))
                state_counts.append(counts)
                yield Progress(index / len(entries))
    if not batches:
        raise LogError(f"{name} has no rows of data.")
    return concatenate_arrays(batches), np.concatenate(state_counts)


def _check_schema(name: str, schema: Any) -> None:
    if "obs" not in schema.names or not is_list_type(schema.field("obs").type):
        raise LogError(
            f"{name} is a Hugging Face data set with {format_list(schema.names)}, and not one of "
            "imitation's, which has a list named obs for each episode. Save it as Parquet: "
            f"datasets.load_from_disk({sanitise_text(name, 200)!r}).to_parquet('log.parquet')"
        )
    state_type = schema.field("obs").type.value_type
    if is_list_type(state_type) and is_list_type(state_type.value_type):
        raise LogError(f"{name}: obs must be numbers with one row a step, not images.")


def _read_step_counts(entry: FileEntry) -> list[Integers]:
    """Return each episode's action count, as one array per record batch."""
    with entry.open_seekable() as file:
        _, stream = arrow.backend.read_ipc_stream(file)
        return [get_list_lengths(batch.column("obs")) - 1 for batch in stream]


def _describe_actions(actions: Numbers) -> dict[str, Any]:
    """Return the Hugging Face feature description of the `acts` column."""
    feature: dict[str, Any] = {"dtype": actions.dtype.name, "_type": "Value"}
    for _ in range(min(actions.ndim, 2)):
        feature = {"feature": feature, "_type": "Sequence"}
    return feature


def _write_stream(
    entry: FileEntry, actions: Numbers, step_counts: list[Integers], file: IO[bytes]
) -> None:
    """Copy an Arrow stream to `file`, with `actions` as its `acts` column."""
    batches = []
    start = 0
    with entry.open_seekable() as source:
        _, stream = arrow.backend.read_ipc_stream(source)
        for batch, counts in zip(stream, step_counts, strict=True):
            stop = start + int(counts.sum())
            columns: dict[str, Any] = dict(zip(batch.column_names, batch.columns, strict=True))
            columns["acts"] = arrow.build_list_array(actions[start:stop], counts)
            batches.append(core.RecordBatch.from_pydict(columns))
            start = stop
    arrow.backend.write_ipc_stream(file, core.Table.from_batches(batches))
