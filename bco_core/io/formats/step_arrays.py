"""The reinforcement-learning layout: arrays of observations, actions and episode flags."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bco_core.actions import make_column_names
from bco_core.arrays import Booleans, Integers, Numbers
from bco_core.formatting import format_list, sanitise_text
from bco_core.io.action_format import ActionFormat
from bco_core.io.column_roles import classify_column_name
from bco_core.io.formats.named_arrays import (
    ACTION_KEYS,
    NON_STATE_ROLE,
    NUMERIC_KINDS,
    Arrays,
    Feature,
    build_table_from_arrays,
    build_table_from_features,
    make_observation_names,
)
from bco_core.io.options import LogError
from bco_core.io.table import ColumnTable

OBSERVATION_KEYS = ("obs", "observations", "observation", "states")
TERMINATION_KEYS = ("terminals", "terminations", "dones")
TRUNCATION_KEYS = ("timeouts", "truncations")
BOUNDARY_KEYS = (*TERMINATION_KEYS, *TRUNCATION_KEYS, "episode_starts", "indices")
D4RL_TIME_LIMITS = (100, 200, 280, 300, 600, 700, 800, 1000)  # In steps.
MIN_RESET_JUMP = 3  # A multiple of the mean absolute state change per step.
MIN_RESET_FRACTION = 0.8  # Of the steps at which a candidate time limit expires.

type NamesByRole = Mapping[str, Sequence[str]]
"""The stored names of the "state" and "action" columns, if any."""


def find_keys(keys: Iterable[str], root_keys: Sequence[str]) -> list[str]:
    """Return the `keys` at or under the first of `root_keys` that is present.

    >>> find_keys(["states", "obs/a", "obs/b"], ["obs", "states"])
    ['obs/a', 'obs/b']
    """
    for root_key in root_keys:
        if matching_keys := [key for key in keys if key.split("/")[0] == root_key]:
            return matching_keys
    return []


def compute_step_indices(state_counts: Integers) -> Integers:
    """Return the index of every row except each episode's final state, which has no action."""
    row_indices = np.arange(state_counts.sum())
    return np.delete(row_indices, state_counts.cumsum() - 1)


def build_episode_table(
    name: str,
    format_description: str,
    arrays: Arrays,
    state_counts: Integers | None,
    skipped_keys: Sequence[str] = (),
    names_by_role: NamesByRole | None = None,
) -> ColumnTable:
    """Build a table with one row per state. Other arrays may omit each episode's final row.

    `state_counts` has shape `(episode_count,)`. If it is None, columns may mark the episodes.
    """
    state_keys = find_keys(arrays, OBSERVATION_KEYS)
    if not state_keys:
        raise LogError(
            f"{name} has no observations that are a short row of numbers a step. "
            f"It holds: {format_list([*skipped_keys, *arrays])}."
        )
    action_keys = find_keys(arrays, ACTION_KEYS)
    row_count = len(arrays[state_keys[0]])
    final_rows = np.cumsum([row_count] if state_counts is None else state_counts) - 1
    features = []
    inferred_roles = {"time", "step", "episode"}
    if state_counts is not None:
        episode_indices = np.repeat(np.arange(len(state_counts)), state_counts)
        step_indices = np.arange(row_count) - (final_rows + 1 - state_counts)[episode_indices]
        features.append(Feature("episode", episode_indices, "episode"))
        features.append(Feature("step", step_indices, "step"))
        inferred_roles = {"time"}
    generated_keys = {feature.key for feature in features}
    reserved_keys = {"episode", "step", *arrays}
    for key in dict.fromkeys([*state_keys, *action_keys, *arrays]):
        values = arrays[key] if key in state_keys else _pad_final_rows(arrays[key], final_rows)
        if key in state_keys or key in action_keys:
            if len(values) != row_count:
                raise LogError(
                    f"{name} has {row_count:,} rows of {sanitise_text(state_keys[0])} in "
                    f"{len(final_rows):,} episodes, which need {row_count:,} rows of "
                    f"{sanitise_text(key)}, but it has {len(values):,}."
                )
            role = "state" if key in state_keys else "action"
            stored_names = (names_by_role or {}).get(role, ())
            features.append(_name_feature(Feature(key, values, role), stored_names, reserved_keys))
        elif len(values) == row_count and key not in generated_keys:
            role = "" if classify_column_name(key) in inferred_roles else NON_STATE_ROLE
            features.append(Feature(key.replace("/", "."), values, role))
    table = build_table_from_features(name, format_description, features, skipped_keys)
    if len(action_keys) == 1 and (actions := arrays[action_keys[0]]).dtype.kind in "iu":
        table.action_format = ActionFormat(actions.shape[1:], actions.dtype.name)
    return table


def build_flat_table(
    name: str,
    format_description: str,
    arrays: Arrays,
    skipped_keys: Sequence[str] = (),
    names_by_role: NamesByRole | None = None,
) -> tuple[ColumnTable, Integers]:
    """Build a table from concatenated episodes. Also return the indices of rows with an action."""
    state_keys = find_keys(arrays, OBSERVATION_KEYS)
    has_vector_state = any(arrays[key].ndim > 1 or "/" in key for key in state_keys)
    if not has_vector_state and not (state_keys and arrays.keys() & BOUNDARY_KEYS):
        _check_equal_lengths(name, arrays)
        columns = {key.replace("/", "."): values for key, values in arrays.items()}
        table = build_table_from_arrays(name, format_description, columns, skipped_keys)
        return table, table.row_numbers
    row_count = len(arrays[state_keys[0]])
    if not row_count:
        raise LogError(f"{name}: {sanitise_text(state_keys[0])} is empty.")
    arrays = dict(arrays)
    next_states = _pop_next_states(arrays, state_keys)
    if "indices" in arrays:
        starts = _convert_split_indices(name, arrays.pop("indices"), row_count)
    else:
        is_end = _detect_episode_ends(name, arrays, state_keys[0], next_states)
        starts = np.flatnonzero(np.append(True, is_end[:-1]))
    state_counts = np.diff(starts, append=row_count)
    if next_states:
        stops = starts + state_counts
        for key, values in next_states.items():
            arrays[key] = np.insert(arrays[key], stops, values[stops - 1], axis=0)
        state_counts += 1
    action_counts = [len(arrays[key]) for key in find_keys(arrays, ACTION_KEYS)]
    has_final_states = bool(next_states) or action_counts == [row_count - len(starts)]
    step_indices = compute_step_indices(state_counts) if has_final_states else np.arange(row_count)
    has_boundaries = bool(
        len(starts) > 1 or next_states or arrays.keys() & {*TRUNCATION_KEYS, "episode_starts"}
    )
    declared_counts = state_counts if has_boundaries else None
    table = build_episode_table(
        name, format_description, arrays, declared_counts, skipped_keys, names_by_role
    )
    return table, step_indices


def _pad_final_rows(values: Numbers, final_rows: Integers) -> Numbers:
    """Insert NaN at `final_rows` if the numeric array is exactly one row per episode short."""
    step_count = (final_rows[-1] + 1) - len(final_rows)
    if len(values) != step_count or values.dtype.kind not in NUMERIC_KINDS:
        return values
    floats = values if values.dtype.kind == "f" else values.astype(float)
    return np.insert(floats, final_rows - np.arange(len(final_rows)), np.nan, axis=0)


def _name_feature(
    feature: Feature, stored_names: Sequence[str], reserved_keys: set[str]
) -> Feature:
    """Name a state or action feature by its nested key, else `stored_names`, else by index."""
    dotted_key = feature.key.replace("/", ".")
    if nested_key := dotted_key.partition(".")[2]:
        can_drop_root = feature.role == "state" and nested_key not in reserved_keys
        return feature._replace(key=nested_key if can_drop_root else dotted_key)
    width = len(feature.column_names)
    if len(stored_names) == width:
        return feature._replace(declared_names=stored_names)
    if feature.role == "state":
        return feature._replace(declared_names=make_observation_names(width))
    return feature._replace(declared_names=make_column_names("action", width))


def _check_equal_lengths(name: str, arrays: Arrays) -> None:
    if len({len(values) for values in arrays.values()}) > 1:
        lengths = [f"{key} has {len(values):,}" for key, values in arrays.items()]
        raise LogError(f"{name} needs as many rows in every array: {format_list(lengths)}.")


def _pop_next_states(arrays: Arrays, state_keys: list[str]) -> Arrays:
    """Remove the `next_<key>` arrays, and return them only if every state array has a match."""
    next_states = {key: arrays.pop(f"next_{key}") for key in state_keys if f"next_{key}" in arrays}
    is_complete = all(
        key in next_states and next_states[key].shape == arrays[key].shape for key in state_keys
    )
    return next_states if is_complete else {}


def _detect_episode_ends(
    name: str, arrays: Arrays, state_key: str, next_states: Arrays
) -> Booleans:
    """Return a mask of shape `(row_count,)`, True on the last row of each episode."""
    row_count = len(arrays[state_key])

    def combine_flags(keys: Sequence[str]) -> Booleans:
        is_set = np.zeros(row_count, bool)
        for key in arrays.keys() & keys:
            flags = arrays[key].reshape(-1)
            if len(flags) == row_count - 1 and key != "episode_starts":
                continue  # A single episode that includes its final state.
            if len(flags) != row_count or not np.isin(flags, (0, 1)).all():
                raise LogError(f"{name}: {key} needs a true or false for each row of {state_key}.")
            is_set |= flags > 0
        return is_set

    if "episode_starts" in arrays:
        return np.roll(combine_flags(["episode_starts"]), -1)
    is_terminal = combine_flags(TERMINATION_KEYS)
    is_end = combine_flags(TRUNCATION_KEYS)
    # AntMaze sets `terminals` on every step near its goal, without resetting.
    is_repeated = is_terminal & np.append(is_terminal[1:], False)
    if 2 * is_repeated.sum() < is_terminal.sum():
        is_end |= is_terminal
    elif not is_end.any():
        is_end |= is_terminal & ~is_repeated
    for key, values in next_states.items():
        is_equal = np.isclose(values[:-1], arrays[key][1:], rtol=1e-5, atol=1e-6, equal_nan=True)
        is_end[:-1] |= ~is_equal.reshape(row_count - 1, -1).all(axis=1)
    if "terminals" in arrays and not next_states and not arrays.keys() & TRUNCATION_KEYS:
        is_end |= _infer_timeouts(arrays[state_key].reshape(row_count, -1), is_end)
    return is_end


def _infer_timeouts(states: Numbers, is_end: Booleans) -> Booleans:
    """Return the `timeouts` that old D4RL files lack, from the limit at which the state jumps."""
    row_indices = np.arange(len(states))
    start_indices = np.where(np.roll(is_end, 1), row_indices, 0)
    elapsed_steps = row_indices + 1 - np.maximum.accumulate(start_indices)
    differences = np.diff(states.astype(float), axis=0)
    changes = np.abs(differences)
    relative_jumps = (changes / (changes.mean(axis=0) + np.finfo(float).tiny)).mean(axis=1)
    for time_limit in D4RL_TIME_LIMITS:
        is_timeout: Booleans = (elapsed_steps % time_limit == 0) & ~is_end
        is_reset = relative_jumps[is_timeout[:-1]] > MIN_RESET_JUMP
        if len(is_reset) and is_reset.mean() >= MIN_RESET_FRACTION:
            return is_timeout
    return np.zeros_like(is_end)


def _convert_split_indices(name: str, indices: Numbers, row_count: int) -> Integers:
    """Convert imitation's `indices`, which split the actions, to each episode's first state row."""
    action_starts = np.append(np.int64(0), indices.ravel())
    # Each earlier episode has one more state than actions.
    state_starts = action_starts + np.arange(len(action_starts))
    is_fractional = (action_starts != np.round(action_starts)).any()
    if is_fractional or (np.diff(action_starts) < 0).any() or state_starts[-1] >= row_count:
        raise LogError(f"{name}: indices must be increasing integers that split the rows of acts.")
    return np.array(state_starts, int)
