"""A labelling result as a `View`, for the log page and for the HTML report."""

from bco_core.labkit import Finding, Readout, Table, View
from bco_core.labkit.views import Verdict
from bco_core.reporting.diagnostic_figures import plot_diagnostics
from bco_core.reporting.episode_figures import plot_all_actions
from bco_core.reporting.labelling_result import LabellingResult
from bco_core.reporting.report import ASSUMPTIONS, ActionReport, Report, format_read_summary

STATUS_TITLES = {
    "ok": "No problem found",
    "warning": "Labelled, with warnings",
    "problem": "No labels",
}
VERDICT_DISPLAY_ORDER = "withheld", "doubt", "labelled"


def build_summary_view(result: LabellingResult) -> View:
    """Return the verdicts, checks, tables and diagnostic figures, without the episode plots."""
    report = result.report
    readouts = [
        Readout("status", "Result", STATUS_TITLES[report.status]),
        Readout("labelled", "Rows labelled", str(report.labelled)),
        Readout("outside", "Outside coverage", str(report.outside)),
    ]
    findings = [
        Finding(f"{check.name}.", check.text, "good" if check.status == "ok" else check.status)
        for check in report.checks
    ]
    findings.append(Finding("Assumptions.", ASSUMPTIONS, "note"))
    actions = sorted(report.actions, key=lambda action: VERDICT_DISPLAY_ORDER.index(action.verdict))
    return View(
        report.verdict,
        plot_diagnostics(result),
        readouts,
        findings,
        _build_tables(report),
        verdicts=[_build_verdict(action) for action in actions],
    )


def build_report_view(result: LabellingResult) -> View:
    """Return the summary with a plot of every labelled action, since an HTML file has no menus."""
    view = build_summary_view(result)
    return view._replace(
        reading=f"{result.report.expert.file}. {view.reading}",
        figures=[*view.figures, *plot_all_actions(result)],
    )


def _build_tables(report: Report) -> list[Table]:
    header, *action_rows = report.table()
    learner_fields = format_read_summary(report.learner)
    expert_fields = format_read_summary(report.expert)
    file_rows = [
        [heading, text or "none", expert_fields[heading] or "none"]
        for heading, text in learner_fields.items()
    ]
    return [
        Table("Errors by action, in its own unit", header, action_rows),
        Table("How the files were read", ["", "Learner", "Expert"], file_rows),
    ]


def _build_verdict(action: ActionReport) -> Verdict:
    reasons = " ".join(action.reasons)
    if action.verdict == "withheld":
        return Verdict(action.name, action.verdict, "problem", "", reasons)
    note = f"error {action.format_error(action.expected_error)}"
    return Verdict(action.name, action.verdict, "warning" if reasons else "good", note, reasons)
