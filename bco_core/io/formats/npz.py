"""NumPy's `.npz` in the stable-baselines, imitation and D4RL layouts. Nothing is unpickled."""

import math
import shutil
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from bco_core.actions import make_column_names
from bco_core.formatting import format_list
from bco_core.io.file_tree import ARCHIVE_ERRORS, FileEntry, ReadBudget
from bco_core.io.formats.conversion import build_step_arrays, iter_uniform_batches
from bco_core.io.formats.named_arrays import (
    ACTION_KEYS,
    LABEL_METADATA_KEYS,
    NUMERIC_KINDS,
    Arrays,
    is_tabular,
    make_observation_names,
)
from bco_core.io.formats.step_arrays import BOUNDARY_KEYS, build_flat_table, find_keys
from bco_core.io.labels import RECORD_KEY, LabelRecord
from bco_core.io.options import LogError
from bco_core.io.table import ColumnTable
from bco_core.io.writer_types import FileWriter, LabelledLog

STATE_KEYS = ("obs", "observations", "observation")
NAME_KEYS = {"state": "state_names", "action": "action_names"}
OPTIONAL_KEYS = (
    *BOUNDARY_KEYS,
    "next_obs",
    "next_observations",
    *LABEL_METADATA_KEYS,
    *NAME_KEYS.values(),
    RECORD_KEY,
)
COPY_BLOCK_BYTES = 1 << 20

type Openers = Mapping[str, Callable[[], IO[bytes]]]
"""For each array's key, a function that opens its `.npy` stream."""


def read_npz(entry: FileEntry, archive: zipfile.ZipFile, budget: ReadBudget) -> ColumnTable:
    """Return a table of `episode`, `step`, `obs_0`, … and `action` or `action_0`, …"""
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    state_keys = find_keys(members, STATE_KEYS)
    if not state_keys:
        raise LogError(
            f"{entry.name} has no array named obs. It holds: {format_list(list(members))}."
        )
    action_keys = find_keys(members, ACTION_KEYS)
    main_keys = [*state_keys, *action_keys]
    keys = [*main_keys, *(key for key in OPTIONAL_KEYS if key in members)]
    budget.add_bytes(sum(members[key].file_size for key in keys))
    openers = {key: partial(archive.open, members[key]) for key in keys}
    arrays = load_arrays(entry.name, openers, budget, main_keys)
    names_by_role = {role: list(map(str, arrays.pop(key, []))) for role, key in NAME_KEYS.items()}
    record = pop_record(entry.name, arrays)
    arrays |= {key: arrays[key].reshape(len(arrays[key]), -1) for key in state_keys}
    is_imitation = "indices" in arrays
    layout = (
        "imitation" if is_imitation else "D4RL" if "terminals" in arrays else "stable-baselines"
    )
    table, step_indices = build_flat_table(
        entry.name, f".npz in the {layout} layout", arrays, names_by_role=names_by_role
    )
    table.label_record = record
    action_key = "acts" if is_imitation else "actions"
    action_template = None
    if action_keys:
        action_key = action_keys[0].split("/")[0]
        action_template = arrays[action_keys[0]][:1].copy()
    elif is_imitation:  # The layout has no action for an episode's final state.
        step_numbers = table.column_groups["step"][0].numbers
        step_indices = np.flatnonzero(np.diff(step_numbers, append=0) > 0)

    def export_copy(labelled: LabelledLog) -> FileWriter:
        row_indices = step_indices if len(step_indices) < len(table.row_numbers) else None
        label_arrays = labelled.build_label_arrays(row_indices, action_template)
        label_arrays |= _build_name_arrays("action", labelled.array_labels.action_space.names)
        label_arrays |= build_record_array(labelled)
        label_arrays[action_key] = label_arrays.pop("actions")
        dropped_keys = {*action_keys, NAME_KEYS["action"]}
        return partial(save_arrays, arrays=label_arrays, source=entry, dropped_keys=dropped_keys)

    table.native_exporters[".npz"] = export_copy
    return table


def read_npy(entry: FileEntry, budget: ReadBudget) -> ColumnTable:
    """Read a `.npy` file as states, one per row."""
    budget.add_bytes(entry.size, "holds")
    states = load_arrays(entry.name, {"obs": entry.open_stream}, budget, ["obs"])["obs"]
    return build_flat_table(entry.name, ".npy", {"obs": states.reshape(len(states), -1)})[0]


def export_npz(labelled: LabelledLog) -> FileWriter:
    """Return a writer that converts a log of any format to the stable-baselines layout."""

    def write_file(file: IO[bytes]) -> None:
        batches = list(map(build_step_arrays, iter_uniform_batches(labelled)))
        arrays = {
            key: np.concatenate([batch.pop(key) for batch in batches]) for key in list(batches[0])
        }
        arrays |= _build_name_arrays("state", labelled.state_names)
        arrays |= _build_name_arrays("action", labelled.array_labels.action_space.names)
        save_arrays(file, arrays | build_record_array(labelled))

    return write_file


def build_record_array(labelled: LabelledLog) -> Arrays:
    """Return the array that stores the labels' record, as JSON."""
    return {RECORD_KEY: np.array([labelled.labels.record.to_json()])}


def pop_record(name: str, arrays: Arrays) -> LabelRecord:
    """Remove the array of `build_record_array` from `arrays`, and parse it."""
    with _translate_archive_errors(name):
        return LabelRecord.from_json(arrays.pop(RECORD_KEY)[0] if RECORD_KEY in arrays else None)


def load_arrays(name: str, openers: Openers, budget: ReadBudget, main_keys: list[str]) -> Arrays:
    """Validate every header, then load the arrays. Rows of `main_keys` count towards `budget`."""
    with _translate_archive_errors(name):
        shapes = {}
        for key, open_stream in openers.items():
            with open_stream() as stream:
                shapes[key] = _read_validated_shape(name, key, stream, budget)
        if main_keys:
            row_count = shapes[main_keys[0]][0]
            if not row_count:
                raise LogError(f"{name}: {main_keys[0]} is empty.")
            budget.add_rows(row_count, sum(math.prod(shapes[key][1:]) for key in main_keys))
        arrays = {}
        for key, open_stream in openers.items():
            with open_stream() as stream:
                arrays[key] = npy.read_array(stream, allow_pickle=False)
    return arrays


def save_arrays(
    file: IO[bytes],
    arrays: Arrays,
    source: FileEntry | None = None,
    dropped_keys: Collection[str] = (),
) -> None:
    """Write `arrays` as `.npz`, after the other members of `source` except `dropped_keys`."""
    with zipfile.ZipFile(file, "w") as archive:
        if source:
            _copy_members(source, archive, excluded_keys={*arrays, *dropped_keys})
        for key, values in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as output:
                npy.write_array(output, values, allow_pickle=False)


def _copy_members(source: FileEntry, archive: zipfile.ZipFile, excluded_keys: set[str]) -> None:
    """Copy members as bytes, without parsing them, and adopt their compression method."""
    with source.open_seekable() as file, zipfile.ZipFile(file) as source_archive:
        for member in source_archive.infolist():
            archive.compression = member.compress_type
            if member.filename.removesuffix(".npy") not in excluded_keys:
                with (
                    source_archive.open(member) as stream,
                    archive.open(member.filename, "w", force_zip64=True) as output,
                ):
                    shutil.copyfileobj(stream, output, COPY_BLOCK_BYTES)


def _read_validated_shape(
    name: str, key: str, stream: IO[bytes], budget: ReadBudget
) -> tuple[int, ...]:
    """Read a `.npy` header, and reject pickles, non-tabular arrays and sizes over the limits."""
    is_version_1 = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape: tuple[int, ...]
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise LogError(
            f"{name}: {key} holds pickled objects, which are never opened because they can "
            "run code. Save it as one array of numbers, with the episodes end to end."
        )
    expected_kinds = "U" if key in (*NAME_KEYS.values(), RECORD_KEY) else NUMERIC_KINDS
    if dtype.kind not in expected_kinds or not is_tabular(shape):
        raise LogError(
            f"{name}: {key} must be numbers with one row a step, not {dtype} of shape {shape}."
        )
    budget.limits.check_shape(name, shape[0], math.prod(shape[1:]))
    budget.limits.check_bytes(name, math.prod(shape) * dtype.itemsize, "unpacks to")
    return shape


def _build_name_arrays(role: str, names: Sequence[str]) -> Arrays:
    """Return the array that stores `names`, or nothing if they are the generated defaults."""
    defaults = make_observation_names(len(names)), make_column_names("action", len(names))
    return {} if names in defaults else {NAME_KEYS[role]: np.array(names)}


@contextmanager
def _translate_archive_errors(name: str) -> Iterator[None]:
    try:
        yield
    except LogError:
        raise
    except (*ARCHIVE_ERRORS, ValueError, RuntimeError, TokenError) as error:
        raise LogError(f"{name} is a damaged or cut-off archive ({error}).") from error
