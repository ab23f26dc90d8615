"""Read HDF5 in the robomimic, Minari and D4RL layouts."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bco_core.arrays import Numbers
from bco_core.formatting import sanitise_text
from bco_core.io.batches import LOOKAHEAD_RATIO, slice_rows
from bco_core.io.file_tree import FileEntry, ReadBudget, get_natural_sort_key
from bco_core.io.formats.hdf5_file import (
    Datasets,
    find_datasets,
    get_child,
    iter_read_with_fallback,
    load_datasets,
    normalise_array,
)
from bco_core.io.formats.hdf5_flat import (
    AUXILIARY_KEYS,
    count_columns,
    make_action_template,
    read_column_names,
    read_flat_layout,
)
from bco_core.io.formats.hdf5_writer import CopyExporter
from bco_core.io.formats.minari_spaces import MinariSpaces, read_spaces
from bco_core.io.formats.named_arrays import (
    ACTION_KEYS,
    Arrays,
    concatenate_arrays,
)
from bco_core.io.formats.step_arrays import (
    OBSERVATION_KEYS,
    build_episode_table,
    find_keys,
)
from bco_core.io.labels import RECORD_KEY, LabelRecord
from bco_core.io.options import LogError
from bco_core.io.table import ColumnTable
from bco_core.io.writer_types import LabelledLog
from bco_core.progress import Progress, ProgressGenerator, drain

EPISODE_KEY_PATTERN = re.compile(r"(demo|episode|ep|traj|trajectory)_?\d+")
LAYOUT_BY_EPISODE_PREFIX = {
    "demo": "HDF5 in the robomimic layout",
    "episode": "HDF5 in the Minari layout",
}


class _Episode(NamedTuple):
    """One episode group's arrays. `state_count` is `step_count` or `step_count + 1`."""

    name: str
    group_path: str
    arrays: Arrays
    state_count: int
    step_count: int


class _Position(NamedTuple):
    """The file's group or row at which a batch starts, and the size of the batches before it."""

    start_index: int = 0
    episode_count: int = 0
    row_count: int = 0


def iter_read_hdf5(
    entry: FileEntry, budget: ReadBudget, spaces: MinariSpaces | None = None
) -> ProgressGenerator[ColumnTable]:
    """Read one episode per group or, if there are no episode groups, the top-level arrays."""
    spaces = spaces or read_spaces(entry, budget)

    def iter_read_batch(
        position: _Position, budget: ReadBudget
    ) -> ProgressGenerator[tuple[ColumnTable, _Position]]:
        iter_read = partial(_iter_read_open_file, entry, budget, spaces, position.start_index)
        table, next_index = yield from iter_read_with_fallback(entry, budget, iter_read)
        table.is_hdf5 = True
        table.row_numbers += position.row_count
        episode_count = position.episode_count
        for column in table.columns:
            if column.declared_role == "episode":
                column.numbers = column.numbers + episode_count
                episode_count = int(column.numbers[-1]) + 1
        return table, _Position(next_index, episode_count, position.row_count + table.row_count)

    first_table, second_position = yield from iter_read_batch(_Position(), budget)

    def iter_later_batches() -> Iterator[ColumnTable]:
        position, end_fraction = second_position, 0.0
        while end_fraction < 1:
            table, position = drain(iter_read_batch(position, budget.renew()))
            end_fraction = table.end_fraction
            yield table

    if first_table.end_fraction < 1:
        first_table.later_batches = iter_later_batches
    return first_table


def _iter_read_open_file(
    entry: FileEntry, budget: ReadBudget, spaces: MinariSpaces | None, start: int, file: Any
) -> ProgressGenerator[tuple[ColumnTable, int]]:
    """Return the batch that begins at group or row `start`, and the start of the next."""
    parent = get_child(file, "data") if "data" in list(file) else file
    keys = parent if isinstance(parent, Mapping) else ()
    episode_keys = sorted(filter(EPISODE_KEY_PATTERN.fullmatch, keys), key=get_natural_sort_key)
    if episode_keys:
        if not spaces and episode_keys[0].startswith("episode"):
            spaces = MinariSpaces.from_metadata(entry.name, file.attrs)
        reading = _iter_read_episode_groups(entry, parent, episode_keys, start, budget, spaces)
        table, stop = yield from reading
    else:
        table, stop = read_flat_layout(entry, file, start, budget)
    table.label_record = LabelRecord.from_json(file.attrs.get(RECORD_KEY))
    return table, stop


def _iter_read_episode_groups(
    entry: FileEntry,
    parent: Any,
    episode_keys: list[str],
    start: int,
    budget: ReadBudget,
    spaces: MinariSpaces | None,
) -> ProgressGenerator[tuple[ColumnTable, int]]:
    """Read each group as one episode, whatever its flags: robomimic's `dones` mark success."""
    episodes: list[_Episode] = []
    skipped_keys: dict[str, None] = {}
    stop, row_count = len(episode_keys), 0
    for index, episode_key in enumerate(episode_keys[start:], start):
        group = get_child(parent, episode_key)
        name = f"{entry.name}, {episode_key}"
        datasets = _find_episode_datasets(name, group, skipped_keys)
        if index == start:
            names_by_role = read_column_names(datasets)
            action_template = make_action_template(datasets)
            batch_size = budget.get_batch_size(count_columns(datasets)) or math.inf
        episode = _load_episode(name, group, datasets, budget)
        if episode.state_count:
            episodes.append(episode)
        row_count += episode.state_count
        if budget.has_requested_rows:
            break
        if row_count >= batch_size and stop - start >= LOOKAHEAD_RATIO * (index + 1 - start):
            stop = index + 1
            break
        yield Progress(index / len(episode_keys))
    if not episodes:
        raise LogError(f"{entry.name} has no rows of data.")
    if len({episode.state_count - episode.step_count for episode in episodes}) > 1:
        raise LogError(f"{entry.name} has a last state in some of its episodes, but not in all.")
    prefix = episode_keys[0].split("_")[0]
    arrays = concatenate_arrays([(item.name, item.arrays) for item in episodes], skipped_keys)
    table = build_episode_table(
        entry.name,
        LAYOUT_BY_EPISODE_PREFIX.get(prefix, "HDF5, with a group an episode"),
        spaces.sort_arrays(arrays) if spaces else arrays,
        np.array([episode.state_count for episode in episodes]),
        list(skipped_keys),
        names_by_role,
    )
    if spaces:
        spaces.annotate_table(table, arrays)
    action_key = next((key for key in ACTION_KEYS if key in list(group)), "actions")
    split_labels = partial(_split_labels, episodes, action_template)
    table.native_exporters[".hdf5"] = CopyExporter(entry, action_key, split_labels, is_flat=False)
    table.end_fraction = stop / len(episode_keys)
    return table, stop


def _split_labels(
    episodes: list[_Episode], action_template: Numbers | None, labelled: LabelledLog
) -> dict[str, Arrays]:
    label_arrays = labelled.build_label_arrays(action_template=action_template)
    arrays_by_group = {}
    start = 0
    for episode in episodes:
        rows = slice(start, start + episode.step_count)
        arrays_by_group[episode.group_path] = slice_rows(label_arrays, rows)
        start += episode.state_count
    return arrays_by_group


def _find_episode_datasets(name: str, group: Any, skipped_keys: dict[str, None]) -> Datasets:
    keys = list(group)
    step_keys = [key for key in keys if key in (*ACTION_KEYS, *AUXILIARY_KEYS)]
    datasets = find_datasets(group, [*find_keys(keys, OBSERVATION_KEYS), *step_keys], skipped_keys)
    if not find_keys(datasets, OBSERVATION_KEYS):
        raise LogError(
            f"{name} has no observations that are a short row of numbers a step. "
            f"It holds: {sanitise_text(', '.join([*skipped_keys, *keys]), 200)}."
        )
    return datasets


def _load_episode(name: str, group: Any, datasets: Datasets, budget: ReadBudget) -> _Episode:
    arrays = load_datasets(datasets, budget)
    state_keys = find_keys(arrays, OBSERVATION_KEYS)
    state_count = len(arrays[state_keys[0]])
    if step_keys := find_keys(arrays, ACTION_KEYS) or find_keys(arrays, AUXILIARY_KEYS):
        step_count = len(arrays[step_keys[0]])
    else:
        step_count = min(state_count, group.attrs.get("total_steps", state_count))
    # Minari stores the final state as an extra row. robomimic may store it in `next_obs`.
    next_root_key = f"next_{state_keys[0].split('/')[0]}"
    if step_count == state_count > 0 and next_root_key in list(group):
        next_datasets = find_datasets(group, [next_root_key], {})
        if all(f"next_{key}" in next_datasets for key in state_keys):
            state_count += 1
            for key in state_keys:
                final_state = normalise_array(next_datasets[f"next_{key}"][step_count - 1 :])
                arrays[key] = np.concatenate([arrays[key], final_state])
    for key, values in arrays.items():
        expected_count = state_count if key in state_keys else step_count
        if len(values) != expected_count or state_count - step_count not in (0, 1):
            raise LogError(
                f"{name} has {len(values):,} rows of {sanitise_text(key)}, which does not fit its "
                f"{step_count:,} steps and {state_count:,} states."
            )
    return _Episode(name, group.name, arrays, state_count, step_count)
