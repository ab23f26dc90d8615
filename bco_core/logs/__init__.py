"""Label an expert's log with the actions that a learner's log implies, and report on the result."""

from bco_core.checks import Check
from bco_core.inverse import CannotLabelError
from bco_core.io.log import ReadSummary
from bco_core.io.log_reader import ColumnPreview, preview_columns
from bco_core.io.options import Limits, LogError, Options
from bco_core.logs.labelling import Labelling
from bco_core.logs.pipeline import iter_label_logs, label_logs
from bco_core.reporting.report import ActionReport, Report

__all__ = [
    "ActionReport",
    "CannotLabelError",
    "Check",
    "ColumnPreview",
    "Labelling",
    "Limits",
    "LogError",
    "Options",
    "ReadSummary",
    "Report",
    "iter_label_logs",
    "label_logs",
    "preview_columns",
]
