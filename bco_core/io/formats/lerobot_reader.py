"""Read a LeRobot data set, v2 or v3."""

import re
from collections.abc import Mapping
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from bco_core.formatting import format_list, sanitise_text
from bco_core.io.batches import BatchStream, find_episode_start, iter_first_batch
from bco_core.io.file_tree import FileTree, ReadBudget
from bco_core.io.formats import read_json
from bco_core.io.formats.lerobot_files import (
    ACTION_FEATURE_KEYS,
    INFO_PATH,
    STATE_FEATURE_KEYS,
    SourceDataset,
    flatten_names,
    list_parquet_paths,
)
from bco_core.io.formats.lerobot_labels import SCORES_PATH, ScoreReader
from bco_core.io.formats.lerobot_writer import export_copy, export_v3_copy
from bco_core.io.formats.named_arrays import (
    LABEL_METADATA_KEYS,
    NON_STATE_ROLE,
    NUMERIC_KINDS,
    Arrays,
    Feature,
    build_table_from_features,
    make_observation_names,
)
from bco_core.io.formats.parquet_files import (
    ArrayBatch,
    iter_array_batches,
    iter_chunks,
    read_record,
)
from bco_core.io.options import LogError
from bco_core.io.table import ColumnTable, normalise_column_name
from bco_core.io.writer_types import LEROBOT_FORMAT
from bco_core.progress import Progress, ProgressGenerator

INDEX_ROLES = {"episode_index": "episode", "frame_index": "step", "timestamp": "time"}


def iter_read_lerobot(
    name: str, tree: FileTree, budget: ReadBudget
) -> ProgressGenerator[ColumnTable]:
    """Return a table with a column `<joint>` per state and `action.<joint>` per action."""
    info = _read_info(tree, budget)
    if not list_parquet_paths(tree, "data"):
        raise LogError(f"{name} has {INFO_PATH}, but no Parquet file under data/.")
    table = yield from iter_first_batch(partial(_iter_tables, name, tree, info), budget)
    if SCORES_PATH in tree:
        table.label_record = read_record(tree[SCORES_PATH], budget.limits)
    return table


def _iter_tables(
    name: str, tree: FileTree, info: dict[str, Any], budget: ReadBudget
) -> BatchStream:
    def find_batch_end(arrays: Arrays, batch_size: int) -> int | None:
        if "episode_index" not in arrays:
            return batch_size  # It is rejected below.
        return find_episode_start(arrays["episode_index"], batch_size)

    entries = [tree[path] for path in list_parquet_paths(tree, "data")]
    with ExitStack() as stack:
        score_reader = None
        if score_entry := tree.get(SCORES_PATH):
            chunks = stack.enter_context(closing(iter_chunks(score_entry, budget.limits)))
            score_reader = ScoreReader(score_entry.name, chunks)
        for item in stack.enter_context(
            closing(iter_array_batches(entries, budget, find_batch_end))
        ):
            if isinstance(item, Progress):
                yield item
                continue
            if "episode_index" not in item.arrays:
                raise LogError(f"{name} has no episode_index, which every LeRobot data set has.")
            scores = score_reader.read_scores(item.arrays) if score_reader else {}
            yield _build_table(name, tree, info, budget, item, scores)


def _build_table(
    name: str,
    tree: FileTree,
    info: dict[str, Any],
    budget: ReadBudget,
    batch: ArrayBatch,
    scores: Arrays,
) -> ColumnTable:
    arrays = batch.arrays
    description = f"LeRobot {sanitise_text(info['codebase_version'])}"
    features = _build_features(arrays, info["features"])
    features += [Feature(key, scores[key], NON_STATE_ROLE) for key in scores if key not in arrays]
    table = build_table_from_features(name, description, features, batch.skipped_keys)
    table.row_numbers += batch.start_row
    table.end_fraction = batch.end_fraction
    declared_count, row_count = info.get("total_frames"), batch.start_row + table.row_count
    is_complete = batch.end_fraction == 1 and not budget.has_requested_rows
    if is_complete and declared_count and declared_count != row_count:
        table.notes.append(
            f"{INFO_PATH} counts {declared_count} rows, but the files hold {row_count:,}."
        )
    numeric_keys = [key for key, values in arrays.items() if values.dtype.kind in NUMERIC_KINDS]
    extra_keys = [key for key in scores if key not in (*arrays, *LABEL_METADATA_KEYS)]
    source = SourceDataset(tree, info, budget.limits, numeric_keys, extra_keys)
    if not batch.start_row and (missing_keys := source.missing_video_keys):
        table.notes.append(
            f"It has no video of {format_list(missing_keys)}, so a copy will not list that."
        )
    table.suffix = ""
    table.native_exporters[""] = partial(export_copy, source)
    table.native_exporters[LEROBOT_FORMAT] = partial(export_v3_copy, source)
    return table


def _build_features(arrays: Arrays, descriptions: dict[str, Any]) -> list[Feature]:
    """Assign each array its role and column names. `descriptions` is `features` in `info.json`."""
    keys = list(arrays)
    state_keys = _select_keys(keys, STATE_FEATURE_KEYS)
    state_keys = state_keys or [key for key in keys if key.startswith("observation.")]
    roles = INDEX_ROLES | dict.fromkeys(state_keys, "state")
    roles |= dict.fromkeys(_select_keys(keys, ACTION_FEATURE_KEYS), "action")
    reserved_names = set(map(normalise_column_name, keys))
    features = []
    for key, values in arrays.items():
        feature = Feature(key, values, roles.get(key, NON_STATE_ROLE))
        width = len(feature.column_names)
        names = [] if key in INDEX_ROLES else _parse_joint_names(descriptions.get(key), width)
        # A sole state feature's joints need no prefix, unless a name collides with a feature's.
        if state_keys == [key] and reserved_names.isdisjoint(map(normalise_column_name, names)):
            names = names or make_observation_names(width)
        else:
            names = [f"{key}.{name}" for name in names]
        features.append(feature._replace(declared_names=names))
    return features


def _parse_joint_names(description: Any, width: int) -> list[str]:
    """Return a feature's `names`, or `[]` unless they are `width` distinct non-blank strings.

    >>> variants = {"motors": ["a", "b"]}, {"b": 1, "a": 0}, ["ab"]
    >>> [_parse_joint_names({"names": names}, 2) for names in variants]
    [['a', 'b'], ['a', 'b'], []]
    """
    names = flatten_names(description.get("names")) if isinstance(description, Mapping) else []
    if not all(isinstance(name, str) and name.strip() for name in names):
        return []
    return names if len(names) == len(set(map(normalise_column_name, names))) == width else []


def _select_keys(keys: list[str], root_keys: tuple[str, ...]) -> list[str]:
    """Return the first of `root_keys` that is present, or else every key `<root>.<component>`.

    Ported data sets store both a vector and its components, and must not be read twice.
    """
    for root_key in root_keys:
        if root_key in keys:
            return [root_key]
    prefixes = tuple(f"{root_key}." for root_key in root_keys)
    return [key for key in keys if key.startswith(prefixes)]


def _read_info(tree: FileTree, budget: ReadBudget) -> dict[str, Any]:
    entry = tree[INFO_PATH]
    info = read_json(entry, budget)
    if not isinstance(info.get("features"), dict):
        raise LogError(f"{entry.name} lists no features, so it is not from LeRobot v2 or v3.")
    storage_format = info.get("storage_format") or "lerobot"
    if storage_format != "lerobot":
        raise LogError(
            f"{entry.name} describes a LeRobot data set in "
            f"{sanitise_text(str(storage_format)).capitalize()} storage, which is not read. Give a "
            "copy in LeRobot's default storage, which has Parquet files under data/."
        )
    version = str(info.get("codebase_version"))
    if not re.match(r"v?[23]\.", version):
        raise LogError(
            f"{entry.name} is for LeRobot {sanitise_text(version)}. Only v2 and v3 are read."
        )
    return info | {"codebase_version": version}
