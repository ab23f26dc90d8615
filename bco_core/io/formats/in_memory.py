"""Read logs that are Python objects: data frames, dicts of arrays, and lists of episodes."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bco_core.arrays import Numbers
from bco_core.episodes import Demonstration, Trajectory
from bco_core.io.file_tree import ReadBudget
from bco_core.io.formats.concatenate import concatenate_tables
from bco_core.io.formats.named_arrays import (
    NUMERIC_KINDS,
    Arrays,
    build_table_from_arrays,
    concatenate_arrays,
    is_tabular,
)
from bco_core.io.formats.step_arrays import (
    OBSERVATION_KEYS,
    build_episode_table,
    build_flat_table,
    find_keys,
)
from bco_core.io.options import LogError
from bco_core.io.table import LABELLED_COLUMN, ColumnTable
from bco_core.io.writer_types import MARGINS_KEY

KEY_BY_FIELD = {"states": "obs", "actions": "actions", "times": "time_s", "margins": MARGINS_KEY}


def read_in_memory_log(name: str, source: Any, budget: ReadBudget) -> ColumnTable:
    """Read one table, or a sequence with one item per episode."""
    if isinstance(source, Demonstration | Trajectory):
        source = [source]
    if isinstance(source, list | tuple) or getattr(source, "ndim", 0) == 3:
        return _read_episodes(name, list(source), budget)
    arrays, skipped_keys = _extract_arrays(name, source, budget)
    if _is_data_frame(source):
        return build_table_from_arrays(name, "a data frame", arrays, skipped_keys)
    return build_flat_table(name, "arrays", arrays, skipped_keys)[0]


def _read_episodes(name: str, episodes: Sequence[Any], budget: ReadBudget) -> ColumnTable:
    if not episodes:
        raise LogError(f"{name} is an empty list.")
    batches = []
    skipped_keys: dict[str, None] = {}
    for index, episode in enumerate(episodes):
        episode_name = f"{name}, episode {index}"
        arrays, episode_skipped_keys = _extract_arrays(episode_name, episode, budget)
        batches.append((episode_name, arrays))
        skipped_keys |= dict.fromkeys(episode_skipped_keys)
    state_keys = find_keys(batches[0][1], OBSERVATION_KEYS)
    if not state_keys or any(map(_is_data_frame, episodes)):
        tables = {
            episode_name: build_flat_table(episode_name, "a table", arrays, list(skipped_keys))[0]
            for episode_name, arrays in batches
        }
        return concatenate_tables(name, tables)
    distinct_names = {_get_column_names(episode) for episode in episodes}
    if len(distinct_names) > 1:
        raise LogError(f"{name} has episodes whose states or actions have different names.")
    state_names, action_names = distinct_names.pop()
    state_counts = np.array([len(arrays.get(state_keys[0], ())) for _, arrays in batches])
    if any(MARGINS_KEY in arrays for _, arrays in batches):
        for _, arrays in batches:
            _fill_label_metadata(arrays)
    return build_episode_table(
        name,
        "episodes",
        concatenate_arrays(batches, skipped_keys),
        state_counts,
        list(skipped_keys),
        {"state": state_names, "action": action_names},
    )


def _fill_label_metadata(arrays: Arrays) -> None:
    """Add zero margins and the `labelled` flags to an episode with actions that lacks them."""
    actions = arrays.get("actions")
    if actions is not None:
        margins = arrays.setdefault(MARGINS_KEY, np.zeros((len(actions), actions[:1].size)))
        is_labelled = np.isfinite(margins).any(axis=1)
        arrays.setdefault(LABELLED_COLUMN, np.array(is_labelled))


def _get_column_names(episode: object) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return an episode's state names and action names, which may be empty."""
    if not isinstance(episode, Demonstration | Trajectory):
        return (), ()
    space = episode.space if isinstance(episode, Trajectory) else None
    return episode.names, tuple(space.names if space else ())


def _is_data_frame(source: object) -> bool:
    return hasattr(source, "columns")


def _extract_arrays(name: str, source: Any, budget: ReadBudget) -> tuple[Arrays, list[str]]:
    """Return the tabular arrays of `source`, and the keys of the non-tabular ones."""
    arrays: Arrays = {}
    skipped_keys = []
    for key, column in _list_columns(name, source):
        if key in arrays:
            raise LogError(f"{name} has two columns named '{key}'.")
        values = _convert_to_array(column)
        if values is not None and is_tabular(values.shape):
            arrays[key] = values if values.ndim < 3 else values.reshape(len(values), -1)
        elif values is None or values.ndim:  # Scalars are metadata, and are not reported.
            skipped_keys.append(key)
    width = sum(values[:1].size for values in arrays.values())
    budget.add_rows(max(map(len, arrays.values()), default=0), width)
    return arrays, skipped_keys


def _list_columns(name: str, source: Any) -> list[tuple[str, Any]]:
    """Return `(key, column)` pairs. The keys of nested mappings are joined with `/`."""
    if isinstance(source, Demonstration | Trajectory):
        source = {key: getattr(source, field, None) for field, key in KEY_BY_FIELD.items()}
    elif dataclasses.is_dataclass(source):  # An episode of Minari or imitation.
        source = {key: _key_tuples(value) for key, value in vars(source).items() if key != "infos"}
    elif hasattr(source, "reset_index") and _is_data_frame(source):
        return _list_pandas_columns(source)
    elif _is_data_frame(source):
        source = {key: source[key] for key in getattr(source, "column_names", source.columns)}
    elif isinstance(source, np.ndarray | list):
        states = _convert_to_array(source)
        if states is None or states.dtype.kind not in NUMERIC_KINDS:
            raise LogError(f"{name} must be numbers, with one row a step.")
        source = {"obs": states[:, None] if states.ndim == 1 else states}
    if not isinstance(source, Mapping):
        raise LogError(
            "A log is a path, bytes, an open file, a data frame, a dict of arrays or a list of "
            f"those, not {type(source).__name__}."
        )
    columns = []
    for key, value in source.items():
        if isinstance(value, Mapping):
            columns += [(f"{key}/{path}", column) for path, column in _list_columns(name, value)]
        elif value is not None:
            columns.append((str(key), value))
    return columns


def _key_tuples(value: Any) -> Any:
    """Replace each tuple of a `Tuple` space's parts with a dict, keyed as in Minari's files."""
    if isinstance(value, tuple) and any(isinstance(part, np.ndarray | dict) for part in value):
        value = {f"_index_{index}": part for index, part in enumerate(value)}
    if isinstance(value, dict):
        return {key: _key_tuples(part) for key, part in value.items()}
    return value


def _list_pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    """Return the columns, including the index if it is named or holds times."""
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    elif frame.index.dtype.kind in "mM" and "time" not in frame.columns:
        frame = frame.reset_index(names="time")
    return [(str(key), column) for key, column in frame.items()]


def _convert_to_array(column: Any) -> Numbers | None:
    """Convert a column whose cells may be lists. Return None for ragged or non-tabular cells."""
    if not is_tabular(getattr(column, "shape", (1,)) or (1,)):
        return None
    if getattr(getattr(column, "dtype", None), "tz", None):
        column = column.dt.tz_convert(None)
    try:
        values = np.asarray(column)
    except ValueError:
        return None
    if values.dtype != object or values.ndim != 1:
        return values
    cells = values.tolist()
    cell_shape = np.shape(next((cell for cell in cells if cell is not None), 0))
    if not cell_shape:
        return None if cells and isinstance(cells[0], bytes | Mapping) else values
    if not is_tabular((1, *cell_shape)):
        return None
    missing_cell = np.full(cell_shape, np.nan)
    try:
        return np.array([missing_cell if cell is None else cell for cell in cells], float)
    except ValueError, TypeError:
        return None
