"""Column roles and kinds, and the kind that a column's name suggests.

A role is one of `options.ROLES`, which a user can assign. A kind is more specific: the kinds
"episode", "start" and "end" all have the role "episode", and "reward" has the role "ignore".
"""

import re
from dataclasses import dataclass

from bco_core.io.table import Column, ColumnTable, normalise_column_name

TIME_UNIT_PATTERN = (
    r"(_?[(\[/].*|_([muμn]?s|[muμn]?secs?|(milli|micro|nano)?seconds|millis|micros|nanos))?"
)
# The first match wins. The ambiguous names "t", "u" and "a" are resolved in `role_inference`.
NAME_PATTERN_BY_KIND = {
    "episode": r"(episode|ep|traj|trajectory|trial|run|rollout|demo)"
    r"([_.-]?(index|idx|id|no|num|number))?",
    "step": r"(time_?step|step|frame|tick|sample|seq)([_.-]?(index|idx|id|no|num|number|count))?",
    "index": r"|index|idx|row|unnamed:_0",
    "nanoseconds": r"(.*\.)?n(ano)?secs?",
    "time": r"(%|_+|.*\.|(sim|wall|elapsed|ros|unix|epoch|utc|system|up)_?)?"
    r"(time|time_?stamp|stamp|date_?time|date|elapsed|seconds|secs?|millis|micros)"
    + TIME_UNIT_PATTERN,
    "t": r"(t|ts|clock)" + TIME_UNIT_PATTERN,
    "start": r"episode_starts?|is_first",
    "end": r"(next[._]|is_)?(dones?|terminals?|(termina|trunca)t(ed|ions?)|timeouts?)|is_last",
    "reward": r"(.*[._])?(rewards?|rews?)([\W_].*)?",
    "return": r"(.*[._])?returns?(_to_go)?",
    "bookkeeping": r"task_(index|id)|(next[._]|is_)?success|discount|seed",
    "label flag": r"labelled|outside_coverage",
    "action": r"(actions?|acts?)([\W_].*|\d+)?",
    "u": r"u([\W_].*|\d+)?",
    "a": r"a[\W_]*(\d+\W*)?",
}
NEXT_STATE_PATTERN = re.compile(r"next[._](.+)|(.+)_next")
JOINT_COLUMN_PATTERN = re.compile(
    r"(joint|motor|servo|actuator|axis|dof)([_.-]?(name|id|index|idx|no|num|number))?|name|id"
)
# Any kind that is not listed has the role "ignore".
ROLE_BY_KIND = {
    "state": "state",
    "action": "action",
    "time": "time",
    "step": "time",
    "episode": "episode",
    "start": "episode",
    "end": "episode",
}


@dataclass
class ColumnRoles:
    """The kind of every column of a table, with its states and actions in canonical order."""

    kinds: dict[Column, str]
    states: list[Column]
    actions: list[Column]
    warnings: list[str]

    def get_columns(self, kind: str) -> list[Column]:
        """Return the columns of `kind`, in the table's order."""
        return [column for column, column_kind in self.kinds.items() if column_kind == kind]

    def find_column(self, kind: str) -> Column | None:
        """Return the first column of `kind`, or None."""
        return next(iter(self.get_columns(kind)), None)


def classify_column_name(name: str) -> str | None:
    """Return the kind that a column's name suggests, or None for a possible state.

    >>> list(map(classify_column_name, ["Action[0]", "episode_index", "Time (ms)", "step_height"]))
    ['action', 'episode', 'time', None]
    """
    normalised_name = normalise_column_name(name)
    for kind, pattern in NAME_PATTERN_BY_KIND.items():
        if re.fullmatch(pattern, normalised_name):
            return kind
    return None


def find_current_state_column(table: ColumnTable, next_state_column: Column) -> Column | None:
    """Return the column `x` for a column named `next_x` or `x_next`, or None."""
    match = NEXT_STATE_PATTERN.fullmatch(normalise_column_name(next_state_column.name))
    return table.find_column(match[1] or match[2]) if match else None
