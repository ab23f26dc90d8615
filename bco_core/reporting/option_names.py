"""Translate the option names in messages for the interface that displays them.

The core names an option by its Python keyword in backticks, with or without a value: `delay`,
`force=True`. The commands replace it with a flag, and the log page with a control's label.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from bco_core.checks import Check
from bco_core.io.log import ReadSummary
from bco_core.reporting.report import Report

OPTION_PATTERN = (
    r"(?<![^\s(])"  # After a space or a parenthesis, so not inside a name such as run`time`.
    r"(?P<verb>[Pp]ass )?"
    r"`(?P<keyword>\w+)(?:=(?P<value>[^`]+))?`"
    r"(?!\.?\w)"  # Not the stem of a file name either.
)


@dataclass(frozen=True)
class OptionTranslator:
    """How one interface names the options.

    Attributes:
        labels: The flag or control label for each Python keyword. Other keywords are unchanged.
        enable_verb: Replaces "pass" before a boolean option, such as "tick" for a checkbox.
        phrases: Literal replacements for advice that is untrue of this interface's controls.

    Examples:
        >>> OptionTranslator({"force": "“Force”"}, "tick").translate_message("Pass `force=True`.")
        'Tick “Force”.'
    """

    labels: Mapping[str, str]
    enable_verb: str = "pass"
    phrases: Mapping[str, str] = field(default_factory=dict)

    def translate_message(self, message: str, user_names: Iterable[str] = ()) -> str:
        """Translate every option in `message`, except inside the file and column `user_names`."""
        for phrase, replacement in self.phrases.items():
            message = message.replace(phrase, replacement)
        # A name that matches first is consumed whole, and has no keyword to translate.
        ambiguous_names = sorted((name for name in user_names if "`" in name), key=len)
        alternatives = [*map(re.escape, reversed(ambiguous_names)), OPTION_PATTERN]
        return re.sub("|".join(alternatives), self._translate_match, message)

    def translate_checks(self, checks: Iterable[Check], *summaries: ReadSummary) -> list[Check]:
        """Return translated copies of `checks` on the files that `summaries` describe."""
        user_names = _list_user_names(*summaries)
        return [
            replace(check, text=self.translate_message(check.text, user_names)) for check in checks
        ]

    def translate_report(self, report: Report) -> Report:
        """Return a copy of `report` with its messages translated."""
        user_names = _list_user_names(report.learner, report.expert)

        def translate_messages(messages: list[str]) -> list[str]:
            return [self.translate_message(message, user_names) for message in messages]

        def translate_summary(summary: ReadSummary) -> ReadSummary:
            notes = translate_messages(summary.notes)
            return replace(summary, notes=notes, warnings=translate_messages(summary.warnings))

        return replace(
            report,
            learner=translate_summary(report.learner),
            expert=translate_summary(report.expert),
            checks=self.translate_checks(report.checks, report.learner, report.expert),
            actions=[
                replace(action, reasons=translate_messages(action.reasons))
                for action in report.actions
            ],
        )

    def _translate_match(self, match: re.Match[str]) -> str:
        if match["keyword"] not in self.labels:
            return match[0]
        label = self.labels[match["keyword"]]
        verb = match["verb"] or ""
        value = match["value"]
        if value is None:
            return f"{verb}{label}"
        if value != "True":
            return f"{verb}{label} {value.strip('"\'')}"
        if not verb:
            return label
        enable_verb = self.enable_verb.capitalize() if verb.istitle() else self.enable_verb
        return f"{enable_verb} {label}"


def _list_user_names(*summaries: ReadSummary) -> list[str]:
    """Return the file and column names that a message about these files can quote."""
    names = []
    for summary in summaries:
        names += [summary.file, *summary.states, *summary.actions, *summary.clocks, *summary.unused]
    return names
