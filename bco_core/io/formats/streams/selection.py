"""Resolve `states` and `actions`, or the learner's columns, to a recording's topics and fields.

A selector is a topic, a topic with parts of a field's path, or the name of a column.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bco_core.formatting import format_list, sanitise_text
from bco_core.io.column_matching import translate_names
from bco_core.io.formats.streams.default_fields import (
    ACTION_PREFIX,
    is_optional_field,
    make_full_name,
    make_short_name,
    select_default_fields,
)
from bco_core.io.formats.streams.fields import Field, Segments, simplify_segments, split_path
from bco_core.io.formats.streams.topics import (
    BULK_TYPE_PATTERN,
    JOINT_TYPE_PATTERN,
    find_topic,
    format_topic_names,
    is_numeric_topic,
    list_candidate_topics,
    make_topic_error,
    matches_type,
)
from bco_core.io.options import MAX_PATH_DISPLAY_LENGTH, LearnerColumns, LogError, Options
from bco_core.io.table import Topic, TopicChoiceError

ROLES = "state", "action"
UNUSED_ROLE = "not state"
MAX_NAMED_CANDIDATE_COUNT = 6
MAX_LISTED_FIELD_COUNT = 20


class SelectedField(NamedTuple):
    """A field as a column. The other attributes are those of `Column`."""

    field: Field
    name: str
    role: str
    is_optional: bool = False


@dataclass
class Selection:
    """What to read from the recording `name`. `learner_columns` is given for an expert's."""

    name: str
    topics: Sequence[Topic]
    options: Options
    learner_columns: LearnerColumns | None

    def list_topics(self, role: str) -> list[Topic]:
        """Return the topics that have to be read for `role`, or raise a `TopicChoiceError`."""
        if self.learner_columns:
            return self._list_expert_topics(role)
        if not self._get_selectors(role):
            return self._list_default_topics(role)
        topics = []
        for selector in self._get_selectors(role):
            named_topics = self._list_named_topics([selector])
            topics += named_topics or self._list_topics_for_columns([selector], role)
        if not topics:
            raise self._make_selector_error(self._get_selectors(role)[0], role, [])
        return topics

    def list_mentioned_segments(self) -> set[str]:
        """Return every segment of the selectors, since a reader skips some other fields."""
        selectors = [*self.options.states, *self.options.actions, *self.options.learner_roles]
        selectors += [name for role in ROLES for name in self._get_learner_names(role)]
        return {segment for selector in selectors for segment in split_path(selector)}

    def select_fields(self, fields: Sequence[Field]) -> list[SelectedField]:
        """Return the columns to make of `fields`, which are those of the listed topics."""
        fields = [field for field in fields if not field.is_metadata]
        if self.learner_columns:
            return self._select_expert_fields(fields)
        return self._select_learner_fields(fields)

    def match_fields(self, selector: str, fields: Sequence[Field]) -> list[Field]:
        """Return the `fields` that have every segment of `selector`, in any order."""
        segments = split_path(selector)
        if match := self._find_topic(selector):
            topic, segments = match
            fields = [field for field in fields if field.stream.topic == topic]
        required_segments = Counter(simplify_segments(segments))
        return [field for field in fields if required_segments <= Counter(field.segments)]

    def is_ignored(self, topic: Topic) -> bool:
        """Return whether `ignore` names the whole of `topic`."""
        return split_path(topic.name) in map(split_path, self.options.ignore)

    def _get_selectors(self, role: str) -> Sequence[str]:
        return self.options.states if role == "state" else self.options.actions

    def _get_learner_names(self, role: str) -> list[str]:
        """Return the names that the learner's columns have in this recording."""
        if not self.learner_columns:
            return []
        states, actions = self.learner_columns
        return translate_names(self.options, states if role == "state" else actions)

    def _find_topic(self, selector: str) -> tuple[Topic, Segments] | None:
        segments = split_path(selector)
        match = find_topic(self.topics, segments)
        if segments[:1] == (ACTION_PREFIX,) and not selector.startswith("/"):
            return find_topic(self.topics, segments[1:]) or match
        return match

    def _list_named_topics(self, selectors: Iterable[str]) -> list[Topic]:
        topics = [match[0] for match in map(self._find_topic, selectors) if match]
        for topic in topics:
            if matches_type(BULK_TYPE_PATTERN, topic):
                raise make_topic_error(
                    f"{self.name}: {format_topic_names([topic])} holds images or scans, which are "
                    "never decoded. States and actions are short rows of numbers.",
                    self.topics,
                )
        return topics

    def _list_expert_topics(self, role: str) -> list[Topic]:
        """Return the topics that the options name, or else those that could have the columns."""
        selectors, names = self._get_selectors(role), self._get_learner_names(role)
        topics = self._list_named_topics(selectors)
        if not selectors or len(topics) < len(selectors):
            topics += self._list_topics_for_columns(names, role)
        matches = filter(None, map(self._find_topic, names))
        topics += [topic for topic, _ in matches if not matches_type(BULK_TYPE_PATTERN, topic)]
        return self._list_default_topics(role) if role == "state" and not topics else topics

    def _list_topics_for_columns(self, names: Sequence[str], role: str) -> list[Topic]:
        """Return the topics that could have a column with one of the short `names`."""
        segments = {segment for name in names for segment in split_path(name)[:2]}
        topics = [topic for topic in self.topics if not self.is_ignored(topic)]
        joint_topics = [topic for topic in topics if matches_type(JOINT_TYPE_PATTERN, topic)]
        return list_candidate_topics(joint_topics, role) + [
            topic
            for topic in filter(is_numeric_topic, topics)
            if segments.intersection(split_path(topic.name)[-1:])
        ]

    def _list_default_topics(self, role: str) -> list[Topic]:
        """Return the one plausible topic. A recording without commands has none for "action"."""
        other_selectors = self._get_selectors("action" if role == "state" else "state")
        used_topics = self._list_named_topics(other_selectors)
        topics = [topic for topic in self.topics if not self.is_ignored(topic)]
        unused_topics = [topic for topic in topics if topic not in used_topics]
        candidates = list_candidate_topics(unused_topics, role)
        candidates = candidates or list_candidate_topics(topics, role)
        if len(candidates) > 1 or (role == "state" and not candidates):
            raise self._make_choice_error(role, candidates)
        return candidates

    def _select_learner_fields(self, fields: Sequence[Field]) -> list[SelectedField]:
        roles: dict[Field, str] = {}
        named_fields = set()  # Those that a selector singles out, which are never optional.
        for role in ROLES:
            topics = self.list_topics(role)
            role_fields = [field for field in fields if field.stream.topic in topics]
            for selector in self._get_selectors(role) or [topic.name for topic in topics]:
                matches = self._resolve_column_name(selector, role, role_fields)
                matches = matches or select_default_fields(
                    self.match_fields(selector, role_fields), role
                )
                if not matches:
                    raise self._make_selector_error(selector, role, role_fields)
                if len(matches) == 1:
                    named_fields.update(matches)
                for field in matches:
                    if roles.setdefault(field, role) != role:
                        raise LogError(
                            f"{self.name}: {format_list([make_full_name(field, 'state')])} cannot "
                            "be both a state and an action."
                        )
        names = _name_fields(roles)
        selected_fields = [
            SelectedField(
                field,
                names[field],
                role,
                field not in named_fields and is_optional_field(field, role, roles),
            )
            for field, role in roles.items()
        ]
        return selected_fields + self._list_unused_fields(fields, selected_fields)

    def _select_expert_fields(self, fields: Sequence[Field]) -> list[SelectedField]:
        selected_fields = []
        has_missing_state = False
        for role in ROLES:
            topics = self.list_topics(role)
            role_fields = [field for field in fields if field.stream.topic in topics]
            for name in self._get_learner_names(role):
                matches = self._resolve_column_name(name, role, role_fields)
                if not matches and self._find_topic(name):
                    matches = select_default_fields(self.match_fields(name, role_fields), role)
                if len(matches) == 1:
                    selected_fields.append(SelectedField(matches[0], name, role))
                has_missing_state |= role == "state" and len(matches) != 1
        if has_missing_state:  # The other columns can then be listed, and paired.
            state_topics = self.list_topics("state")
            state_fields = [field for field in fields if field.stream.topic in state_topics]
            unused_fields = self._list_unused_fields(state_fields, selected_fields)
            selected_fields += [unused._replace(role="state") for unused in unused_fields]
        if not any(selected.role == "state" for selected in selected_fields):
            raise self._make_choice_error("state", [])
        return selected_fields

    def _resolve_column_name(self, name: str, role: str, fields: Sequence[Field]) -> list[Field]:
        """Return the one field whose column is called `name`, or [] if there is none."""
        segments = split_path(name)
        matches = [
            field
            for field in fields
            if segments in map(split_path, [field.column_name, make_short_name(field, role)])
        ]
        matches = select_default_fields(matches, role)
        topics = list(dict.fromkeys(field.stream.topic for field in matches))
        if len(topics) > 1:
            if self.learner_columns and role == "action":  # The audit is optional.
                return []
            raise self._make_choice_error(role, topics)
        return matches

    def _list_unused_fields(
        self, fields: Sequence[Field], selected_fields: Sequence[SelectedField]
    ) -> list[SelectedField]:
        """Return the other fields of the states' topics, to which an override can give a role."""
        topics = self.list_topics("state")
        used_fields = {selected.field for selected in selected_fields}
        unused_fields = [
            field
            for field in fields
            if field.stream.topic in topics and field not in used_fields and not field.is_empty
        ]
        names = _name_fields(
            dict.fromkeys(unused_fields, "state"), [selected.name for selected in selected_fields]
        )
        return [SelectedField(field, names[field], UNUSED_ROLE) for field in unused_fields]

    def _make_choice_error(self, role: str, candidates: Sequence[Topic]) -> TopicChoiceError:
        problem = f"has {'several topics' if candidates else 'no topic'} that could be the {role}s"
        if 0 < len(candidates) <= MAX_NAMED_CANDIDATE_COUNT:
            problem += f": {format_topic_names(candidates)}"
        message = f"{self.name} {problem}. Name one or more with `{role}s`."
        return make_topic_error(message, self.topics)

    def _make_selector_error(
        self, selector: str, role: str, fields: Sequence[Field]
    ) -> TopicChoiceError:
        message = (
            f"{self.name} has no topic or field with numbers named "
            f"'{sanitise_text(selector, MAX_PATH_DISPLAY_LENGTH)}' (`{role}s`)."
        )
        match = self._find_topic(selector)
        if paths := [field.path for field in fields if match and field.stream.topic == match[0]]:
            message += f" That topic's fields are {format_list(paths, MAX_LISTED_FIELD_COUNT)}."
        return make_topic_error(message, self.topics)


def _name_fields(roles: dict[Field, str], used_names: Sequence[str] = ()) -> dict[Field, str]:
    """Return each field's name in its table, or its short name if unique, or its full name."""
    short_names = {field: make_short_name(field, role) for field, role in roles.items()}
    name_counts = Counter(map(split_path, [*short_names.values(), *used_names]))
    return {
        field: field.column_name
        or (name if name_counts[split_path(name)] == 1 else make_full_name(field, roles[field]))
        for field, name in short_names.items()
    }
