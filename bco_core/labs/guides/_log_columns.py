"""Preview both logs with a role menu on each column, and convert the menus' values to `Options`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from bco_core.formatting import sanitise_text
from bco_core.inverse import InverseDynamics
from bco_core.io.log_reader import preview_log
from bco_core.io.sources import LogSource
from bco_core.io.table import normalise_column_name
from bco_core.labkit.menus import Menu, Preview, parse_column_overrides
from bco_core.labs.guides._log_topics import preview_topics
from bco_core.logs import ColumnPreview, LogError, Options
from bco_core.logs.learner import try_load_inverse_model

ROLE_TITLES = {
    "state": "State",
    "action": "Action",
    "episode": "Episode",
    "time": "Time",
    "ignore": "Not used",
}
PAIR_PREFIX = "="  # The menu value "=x" pairs an expert's column with the learner's state x.
PREVIEW_ROW_COUNT = 3
MAX_PAIR_OPTION_COUNT = 64

type Columns = Sequence[ColumnPreview]


class PreviewResult(NamedTuple):
    """The previews that could be built, the options that their menus set, and any read error."""

    previews: list[Preview]
    options: Options
    error: LogError | None = None


def preview_logs(
    learner: LogSource,
    expert: LogSource | None,
    options: Options,
    *,
    learner_menu_json: str,
    expert_menu_json: str,
    topic_menu_json: str,
) -> PreviewResult:
    """Preview the logs up to the first error. Each JSON string maps names to menu values."""
    previews: list[Preview] = []
    topic_overrides = parse_column_overrides(topic_menu_json)
    learner_overrides = parse_column_overrides(learner_menu_json)
    expert_overrides = parse_column_overrides(expert_menu_json)
    try:
        saved_model = try_load_inverse_model(learner)
        if saved_model:
            learner_columns = _list_model_columns(saved_model[1])
        else:
            learner_options = replace(options, learner_roles=learner_overrides)
            learner_columns, options, previews, error = preview_topics(
                partial(preview_log, learner), learner_options, topic_overrides
            )
            if error:
                return PreviewResult(previews, options, error)
            learner_roles = _filter_overrides(learner_overrides, learner_columns)
            options = replace(options, learner_roles=learner_roles)
            menus = _build_learner_menus(learner_columns)
            previews.append(_build_preview("The learner's columns", menus, learner_columns))
        if expert is not None:
            # The first read determines which overrides name a column of this file.
            read_expert = partial(preview_log, expert, learner=learner_columns)
            if saved_model:  # Otherwise the learner's topics apply to both logs.
                expert_columns, options, previews, error = preview_topics(
                    read_expert, options, topic_overrides
                )
                if error:
                    return PreviewResult(previews, options, error)
            else:
                expert_columns = read_expert(options).columns
            if overrides := _filter_overrides(expert_overrides, expert_columns):
                missing_states = _find_missing_states(learner_columns, expert_columns)
                options = _apply_expert_overrides(options, overrides, missing_states)
                expert_columns = read_expert(options).columns
            menus = _build_expert_menus(learner_columns, expert_columns, options)
            previews.append(_build_preview("The expert's columns", menus, expert_columns))
    except LogError as error:
        return PreviewResult(previews, options, error)
    return PreviewResult(previews, options)


def _list_model_columns(inverse: InverseDynamics) -> list[ColumnPreview]:
    """Return the states and actions of a saved model as columns without cells."""
    names_by_role = {
        "state": inverse.names or [f"obs_{index}" for index in range(inverse.size)],
        "action": inverse.predictor.model.space.names,
    }
    return [
        ColumnPreview(name, [], role, role)
        for role, names in names_by_role.items()
        for name in names
    ]


def _filter_overrides(overrides: Mapping[str, str], columns: Columns) -> dict[str, str]:
    """Drop overrides of columns that the file lacks, which remain from an earlier upload."""
    return {column.name: overrides[column.name] for column in columns if column.name in overrides}


def _find_missing_states(learner_columns: Columns, expert_columns: Columns) -> list[str]:
    """Return the names of the learner's states that the expert's log has no column for."""
    expert_names = {normalise_column_name(column.name) for column in expert_columns}
    return [
        column.name
        for column in learner_columns
        if column.role == "state" and normalise_column_name(column.name) not in expert_names
    ]


def _apply_expert_overrides(
    options: Options, overrides: Mapping[str, str], missing_states: Sequence[str]
) -> Options:
    """Split the expert's menu values into `expert_roles` and `pairs`."""
    states_by_value = {PAIR_PREFIX + state: state for state in missing_states}
    roles = {name: value for name, value in overrides.items() if value in ROLE_TITLES}
    pairs = {
        states_by_value[value]: name
        for name, value in overrides.items()
        if value in states_by_value
    }
    return replace(options, expert_roles=roles, pairs=pairs)


def _build_learner_menus(columns: Columns) -> list[Menu]:
    return [
        Menu("learner_roles", column.name, [*ROLE_TITLES.items()], column.role)
        for column in columns
    ]


def _build_expert_menus(
    learner_columns: Columns, expert_columns: Columns, options: Options
) -> list[Menu]:
    """Offer "state" or "action" only as in the learner's log, and offer each missing state."""
    learner_roles = {normalise_column_name(column.name): column.role for column in learner_columns}
    missing_states = _find_missing_states(learner_columns, expert_columns)[:MAX_PAIR_OPTION_COUNT]
    pair_titles = {PAIR_PREFIX + state: f"State {sanitise_text(state)}" for state in missing_states}
    pair_values = {column_name: PAIR_PREFIX + state for state, column_name in options.pairs.items()}
    menus = []
    for column in expert_columns:
        learner_role = learner_roles.get(normalise_column_name(column.name))
        allowed_roles = {"episode", "time", "ignore", learner_role}
        titles = {role: title for role, title in ROLE_TITLES.items() if role in allowed_roles}
        if learner_role != "state":
            titles |= pair_titles
        value = pair_values.get(column.name, column.role)
        selected_value = value if value in titles else "ignore"
        menus.append(Menu("expert_roles", column.name, [*titles.items()], selected_value))
    return menus


def _build_preview(title: str, menus: Sequence[Menu], columns: Columns) -> Preview:
    return Preview(title, menus, [column.cells[:PREVIEW_ROW_COUNT] for column in columns])
