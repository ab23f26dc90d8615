"""Apply the user's role overrides, and match the expert's columns to the learner's."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain

from bco_core.formatting import format_list, sanitise_text
from bco_core.io.column_roles import ROLE_BY_KIND, ColumnRoles
from bco_core.io.options import MAX_ACTION_COUNT, MAX_STATE_COUNT, LogError, LogKind, Options
from bco_core.io.role_inference import infer_roles
from bco_core.io.table import Column, ColumnTable, normalise_column_name

MAX_LISTED_COLUMN_COUNT = 20
SIMILAR_PREFIX_LENGTH = 3


def assign_roles(
    table: ColumnTable,
    options: Options,
    log_kind: LogKind,
    state_names: Sequence[str] = (),
    action_names: Sequence[str] = (),
) -> ColumnRoles:
    """Apply the overrides in `options` and infer the remaining roles, without validation.

    For the expert's log, `state_names` and `action_names` are those of the learner's.
    """
    names_by_role = {
        role: _rejoin_split_names(names, table.column_names)
        for role, names in options.shared.items()
    }
    if table.topics:
        names_by_role |= {"state": [], "action": []}
    if log_kind == "expert":
        names_by_role["state"] = translate_names(options, state_names)
        names_by_role["action"] = translate_names(options, action_names)
    overrides = [(name, role) for role, names in names_by_role.items() for name in names]
    overrides += (options.expert_roles if log_kind == "expert" else options.learner_roles).items()
    assigned_roles = {
        column: role for name, role in overrides for column in table.resolve_columns(name)
    }
    exclusive_roles = [
        role for role in ("state", "action") if names_by_role[role] or log_kind == "expert"
    ]
    return infer_roles(table, assigned_roles, exclusive_roles)


def resolve_learner_roles(
    table: ColumnTable, options: Options, *, require_actions: bool
) -> ColumnRoles:
    """Return validated roles for the learner's log. A numeric column is a state by default."""
    if table.topics:
        options = replace(options, states=(), actions=())
    state_names = _rejoin_split_names(options.states, table.column_names)
    action_names = _rejoin_split_names(options.actions, table.column_names)
    _require_columns(table, state_names, "states")
    _require_columns(table, action_names, "actions")
    _require_columns(table, options.learner_roles, "learner_roles")
    action_keys = set(map(normalise_column_name, action_names))
    conflicts = [name for name in state_names if normalise_column_name(name) in action_keys]
    if conflicts:
        raise LogError(
            f"{table.name}: {format_list(conflicts)} cannot be both a state and an action."
        )

    roles = assign_roles(table, options, "learner")
    _check_in_every_file(table, roles, [*(roles.states or table.columns), *roles.actions])
    if require_actions and not roles.actions and table.topics:
        raise LogError(
            f"{table.name} has no topic that is named like a command and varies. Name one with "
            f"`actions`. The learner's log comes first. {table.topic_listing}"
        )
    if require_actions and not roles.actions:
        raise LogError(
            f"{table.name} has no action column (one named like action, action_0, u or a) among "
            f"{_format_column_names(table)}. Name it with `actions`. The learner's log comes first."
        )
    if not roles.states:
        raise LogError(
            f"{table.name} has no state column among {_format_column_names(table)}. "
            "Name it with `states`."
        )
    partial_columns = roles.get_columns("not in every file")
    if len({column.missing_from for column in partial_columns}) > 1:
        roles.warnings.append(
            f"The files of {sanitise_text(table.name)} differ in the columns "
            f"{format_list([column.name for column in partial_columns])}, which are not used. "
            "If they are one state under several names, rename them."
        )
    _check_column_count(table, roles.states, MAX_STATE_COUNT, "states")
    _check_column_count(table, roles.actions, MAX_ACTION_COUNT, "actions")
    return roles


def resolve_expert_roles(
    table: ColumnTable, options: Options, state_names: Sequence[str], action_names: Sequence[str]
) -> tuple[ColumnRoles, list[Column | None]]:
    """Match the expert's log to the learner's `state_names` and `action_names`.

    Returns:
        The validated roles, with the states in the learner's order, and for each action the column
        in which the expert recorded it, or None.
    """
    _require_columns(table, options.expert_roles, "expert_roles")
    _require_columns(table, options.pairs.values(), "pairs")
    if unknown_names := _find_unknown_names(options.pairs, [*state_names, *action_names]):
        raise LogError(
            f"The learner's log has no state or action {format_list(unknown_names)} (`pairs`)."
        )
    _check_generated_state_count(table, options, len(state_names))

    roles = assign_roles(table, options, "expert", state_names, action_names)
    column_by_name = {
        name: table.find_column(name) for name in translate_names(options, state_names)
    }
    if len(column_by_name) < len(state_names):
        raise LogError("`pairs` gives two of the learner's states the same column of the expert's.")
    missing_names = [name for name, column in column_by_name.items() if column not in roles.states]
    if missing_names:
        raise _make_missing_state_error(table, roles, missing_names)
    roles.states = [column for column in column_by_name.values() if column]
    _check_in_every_file(table, roles, roles.states)
    action_columns = map(table.find_column, translate_names(options, action_names))
    return roles, [column if column in roles.actions else None for column in action_columns]


def check_override_columns(options: Options, logs: Sequence[Sequence[str]]) -> None:
    """Raise a `LogError` if `options` names a column that is in no log's list of column names."""
    column_names = list(chain.from_iterable(logs))
    array_names = [re.sub(r"_\d+$", "", name) for name in column_names]
    override_names = [
        name
        for names in options.shared.values()
        for name in _rejoin_split_names(names, column_names)
    ]
    if unknown_names := _find_unknown_names(override_names, column_names + array_names):
        raise LogError(f"Neither log has a column {format_list(unknown_names)}.")


def translate_names(options: Options, learner_names: Sequence[str]) -> list[str]:
    """Return the name that each of the learner's columns has in the expert's log."""
    expert_name_by_key = {
        normalise_column_name(learner_name): expert_name
        for learner_name, expert_name in options.pairs.items()
    }
    return [expert_name_by_key.get(normalise_column_name(name), name) for name in learner_names]


def _rejoin_split_names(names: Sequence[str], column_names: Sequence[str]) -> list[str]:
    """Restore any of `column_names` that contains a comma and was split into several `names`."""
    joined_names = list(names)
    column_keys = set(map(normalise_column_name, column_names))
    for column_name in column_names:
        fragments = [normalise_column_name(fragment) for fragment in column_name.split(",")]
        if column_keys.issuperset(fragments):
            continue
        for start in range(len(joined_names)):
            span = slice(start, start + len(fragments))
            if list(map(normalise_column_name, joined_names[span])) == fragments:
                joined_names[span] = [column_name]
    return joined_names


def _find_unknown_names(names: Iterable[str], known_names: Iterable[str]) -> list[str]:
    known_keys = set(map(normalise_column_name, known_names))
    return [name for name in names if normalise_column_name(name) not in known_keys]


def _require_columns(table: ColumnTable, names: Iterable[str], option_name: str) -> None:
    if missing_names := [name for name in names if not table.resolve_columns(name)]:
        raise LogError(
            f"{table.name} has no column '{format_list(missing_names)}' (`{option_name}`), "
            f"only {_format_column_names(table)}."
        )


def _check_in_every_file(table: ColumnTable, roles: ColumnRoles, columns: Sequence[Column]) -> None:
    """Raise a `LogError` if a file lacks one of `columns`, or one that marks episodes or time."""
    markers = [
        column
        for column, kind in roles.kinds.items()
        if ROLE_BY_KIND.get(kind) == "episode" or kind == "time"
    ]
    for column in [*columns, *markers]:
        if column.missing_from:
            raise LogError(
                f"The files of {table.name} are not parts of one log: {column.missing_from} has no "
                f"column {format_list([column.name])}. Give a directory that holds only one log's "
                "files, or add the column to `ignore`."
            )


def _check_column_count(
    table: ColumnTable, columns: Collection[Column], max_count: int, option_name: str
) -> None:
    if len(columns) > max_count:
        raise LogError(
            f"{table.name} has {len(columns)} {option_name}, and the limit is {max_count}. "
            f"Choose among them with `{option_name}`."
        )


def _check_generated_state_count(table: ColumnTable, options: Options, state_count: int) -> None:
    """Reject an unnamed array that is wider than the learner's, unless options select columns."""
    has_overrides = any([*options.shared.values(), options.learner_roles, options.pairs])
    if has_overrides or not table.has_generated_names:
        return
    if extra_column := table.find_column(f"obs_{state_count}"):
        raise LogError(
            f"{table.name} has {extra_column.name}, but the learner's state is narrower."
        )


def _make_missing_state_error(
    table: ColumnTable, roles: ColumnRoles, missing_names: Sequence[str]
) -> LogError:
    prefix = normalise_column_name(missing_names[0])[:SIMILAR_PREFIX_LENGTH]
    similar_names = [
        column.name
        for column in roles.get_columns("not state")
        if normalise_column_name(column.name)[:SIMILAR_PREFIX_LENGTH] == prefix
    ]
    hint = ""
    if similar_names:
        hint = f"If {format_list(similar_names[:1])} is the same, in the same unit, use `pairs`. "
    return LogError(
        f"{table.name} has no column {format_list(missing_names)}, which the learner's log has as "
        f"state. {hint}Its columns are {_format_column_names(table)}. Leave a column out with "
        "`ignore`, or list the state with `states`, which also names an .npz file's columns in "
        "order."
    )


def _format_column_names(table: ColumnTable) -> str:
    return format_list(table.column_names, MAX_LISTED_COLUMN_COUNT)
