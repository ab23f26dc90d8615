"""The report: how the files were read and what the checks found, as data, text and JSON."""

import json
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

from bco_core.checks import Check, Status
from bco_core.formatting import format_list
from bco_core.io.log import ReadSummary

LINE_WIDTH = 100
HEADING_WIDTH = 10  # Of the headings in a file's summary, such as "Episodes: ".
INDENT = "  "
MAX_LISTED_LEVEL_COUNT = 4
ASSUMPTIONS = (
    "No log can show that the robot's body, load, calibration and, without a clock, rate stayed "
    "the same. The results assume it."
)
# The field of `ActionReport` under each heading of the action table.
ERROR_FIELDS = {
    "Spread": "spread",
    "State alone": "state_alone_error",
    "The state": "state_error",
    "The next state": "next_state_error",
    "Held out": "held_out_error",
    "Expected": "expected_error",
    "Audit": "audit_error",
}


@dataclass
class ActionReport:
    """The results for one action. A value that the run did not compute is `None`.

    An error is a root mean square in the action's own unit or, for a discrete action, the fraction
    of wrong labels.

    Attributes:
        levels: The values that a discrete action takes.
        delay: The steps from the action's row to the transition that it causes.
        model: "linear", "kernel" or "network".
        spread: The baseline error, from always predicting the mean or the most frequent level.
        state_alone_error: The held-out error of predicting the action from the state alone.
        held_out_error: The held-out error of the inverse model.
        expected_error: The error of the labels, for this expert's sensors, rate and motion.
        kept: The fraction of the action's innovation that the labels retain; 1 is no shrinkage.
            The innovation is the component that the state does not predict.
        audit_error: The error against the expert's recorded actions.
        verdict: "labelled", "doubt" or "withheld".
        reasons: One message for each cause of a "doubt" or "withheld" verdict.
        smoothed: Whether the labels are corrected for shrinkage, and smoothed.
        state_error: The held-out error of taking the state as the action, if that is a position.
        next_state_error: The same for the next state.
    """

    name: str
    discrete: bool
    levels: list[str]
    delay: int | None = None
    model: str | None = None
    spread: float | None = None
    state_alone_error: float | None = None
    expected_error: float | None = None
    kept: float | None = None
    audit_error: float | None = None
    held_out_error: float | None = None
    verdict: Literal["labelled", "doubt", "withheld"] = "withheld"
    reasons: list[str] = field(default_factory=list)
    smoothed: bool = False
    state_error: float | None = None
    next_state_error: float | None = None

    @property
    def joint_name(self) -> str:
        """The name without an `action.` or `action_` prefix: `action.elbow` gives `elbow`."""
        return re.sub(r"^action[._]", "", self.name, flags=re.IGNORECASE)

    def format_error(self, error: float | None) -> str:
        """Format an error of this action: as a percentage if it is discrete, and "-" for None."""
        if error is None:
            return "-"
        return f"{error:.1%} wrong" if self.discrete else f"{error:.3g}"


@dataclass
class Report:
    """The result of a labelling run: how each file was read, the checks, and each action's errors.

    Attributes:
        history: The numbers of extra states that the model reads before and after a transition.
        labelled: The number of the expert's transitions that have a label.
        outside: The number of those that lie outside the learner's coverage.
    """

    learner: ReadSummary
    expert: ReadSummary
    actions: list[ActionReport]
    checks: list[Check] = field(default_factory=list)
    history: tuple[int, int] = (0, 0)
    labelled: int = 0
    outside: int = 0

    @property
    def status(self) -> Status:
        """The worst status of any check."""
        return get_worst_status(self.checks)

    @property
    def verdict(self) -> str:
        """The result in a sentence or two."""
        status = self.status
        check_names = ", ".join(
            check.name.lower() for check in self.checks if check.status == status
        )
        if status == "problem":
            return f"No labels: these logs cannot support them. See {check_names}."
        summary = f"Labelled {self.labelled:,} of {self.expert.transitions:,} transitions"
        withheld_names = [action.name for action in self.actions if action.verdict == "withheld"]
        if withheld_names:
            return f"{summary}, with {format_list(withheld_names)} withheld. See {check_names}."
        if status == "warning":
            return f"{summary}, with warnings. See {check_names}."
        return f"{summary}: no problem found. Only running the cloned policy can test it."

    def table(self) -> list[list[str]]:
        """Return a header row and one row of text for each action, with its verdict and errors."""
        rows = build_action_table(self.actions)
        verdict_column = ["Verdict", *(action.verdict for action in self.actions)]
        for row, cell in zip(rows, verdict_column, strict=True):
            row.insert(1, cell)
        return rows

    def json(self) -> str:
        """Return the fields as JSON, with `status`, `verdict` and `assumptions`."""
        content = {"status": self.status, "verdict": self.verdict, **asdict(self)}
        content["assumptions"] = ASSUMPTIONS
        return json.dumps(content, indent=2, allow_nan=False)

    def __str__(self) -> str:
        summaries = {"Learner": self.learner, "Expert": self.expert}
        return format_text_report(summaries, self.checks, [self.table()], self.verdict)


def get_worst_status(checks: Iterable[Check]) -> Status:
    """Return the most severe status among `checks`, or "ok" if there are none."""
    statuses = {check.status for check in checks}
    if "problem" in statuses:
        return "problem"
    return "warning" if "warning" in statuses else "ok"


def format_read_summary(summary: ReadSummary) -> dict[str, str]:
    """Return the text for each heading of `summary`."""
    fields = summary.format_fields()
    if not summary.rows:  # A saved model has no rows to count.
        fields |= {"Size": "", "Episodes": ""}
    return fields


def build_action_table(actions: Sequence[ActionReport]) -> list[list[str]]:
    """Return a header row and one row for each action. An error that no action has is omitted."""
    error_fields = {
        heading: field_name
        for heading, field_name in ERROR_FIELDS.items()
        if any(getattr(action, field_name) is not None for action in actions)
    }
    rows = [["Action", "Kind", "Delay", "Model", *error_fields]]
    for action in actions:
        levels = format_list(action.levels, MAX_LISTED_LEVEL_COUNT)
        kind = f"discrete ({levels})" if action.discrete else "continuous"
        delay = "-" if action.delay is None else str(action.delay)
        errors = [action.format_error(getattr(action, name)) for name in error_fields.values()]
        rows.append([action.name, kind, delay, action.model or "-", *errors])
    return rows


def format_text_report(
    summaries: Mapping[str, ReadSummary],
    checks: Iterable[Check],
    tables: Iterable[list[list[str]]],
    verdict: str,
) -> str:
    """Format a command's report for a terminal. `summaries` maps each title to a file's summary."""
    sections = [_format_summary_section(title, summary) for title, summary in summaries.items()]
    sections += [f"{check.name}: {check.status}\n{_wrap_text(check.text)}" for check in checks]
    sections.append(f"Assumptions\n{_wrap_text(ASSUMPTIONS)}")
    sections += map(_format_table, tables)
    return "\n\n".join([*sections, verdict])


def _format_summary_section(title: str, summary: ReadSummary) -> str:
    lines = [title]
    for heading, text in format_read_summary(summary).items():
        if text:
            padded_heading = f"{heading}:".ljust(HEADING_WIDTH)
            lines.append(_wrap_text(padded_heading + text, hanging_indent=HEADING_WIDTH))
    return "\n".join(lines)


def _format_table(rows: list[list[str]]) -> str:
    column_widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, column_widths, strict=True)).rstrip() for row in rows]
    return "\n".join(lines)


def _wrap_text(text: str, hanging_indent: int = 0) -> str:
    return textwrap.fill(
        text,
        LINE_WIDTH,
        initial_indent=INDENT,
        subsequent_indent=INDENT + " " * hanging_indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
