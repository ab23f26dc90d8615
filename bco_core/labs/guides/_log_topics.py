"""Preview a recording with a role menu on each topic, and convert their values to `Options`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from bco_core.io.log_reader import ColumnPreview, LogPreview
from bco_core.io.options import LogError, Options
from bco_core.io.table import Topic, TopicChoiceError
from bco_core.labkit.menus import Menu, Preview

# A menu's value is the topic's roles, joined by spaces.
TOPIC_ROLE_TITLES = {
    "state": "State",
    "action": "Action",
    "state action": "State and action",
    "ignore": "Not used",
}


class TopicPreviewResult(NamedTuple):
    """A log's `columns` under the `options` that the menus set. A table has no `previews`."""

    columns: list[ColumnPreview]
    options: Options
    previews: list[Preview]
    error: LogError | None


def preview_topics(
    read_preview: Callable[[Options], LogPreview], options: Options, overrides: Mapping[str, str]
) -> TopicPreviewResult:
    """Preview a log with its default topics, and again if `overrides` names any of them."""
    log, error = _try_preview(read_preview, options)
    values = {topic.name: " ".join(roles) for topic, roles in log.topics.items()}
    overrides = {name: value for name, value in overrides.items() if name in values}
    if overrides:
        values |= overrides
        options = replace(
            options,
            states=[name for name, value in values.items() if "state" in value],
            actions=[name for name, value in values.items() if "action" in value],
            ignore=[name for name, value in values.items() if value == "ignore"],
        )
        log, error = _try_preview(read_preview, options)
    previews = [_build_topic_preview(log.topics, overrides)] if log.topics else []
    return TopicPreviewResult(log.columns, options, previews, error)


def _try_preview(
    read_preview: Callable[[Options], LogPreview], options: Options
) -> tuple[LogPreview, LogError | None]:
    try:
        return read_preview(options), None
    except TopicChoiceError as error:
        return LogPreview([], {topic: [] for topic in error.topics}), error


def _build_topic_preview(
    topics: Mapping[Topic, list[str]], overrides: Mapping[str, str]
) -> Preview:
    menus = [
        Menu(
            "topics",
            topic.name,
            [*TOPIC_ROLE_TITLES.items()],
            overrides.get(topic.name, " ".join(roles) or "ignore"),
        )
        for topic, roles in topics.items()
    ]
    cells = [
        [topic.message_type.rpartition("/")[2], f"{topic.message_count:,} messages"]
        for topic in topics
    ]
    return Preview("The recording's topics", menus, cells)
