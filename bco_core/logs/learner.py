"""Read a learner's log and fit an inverse model to it, or load a saved model instead."""

import io
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bco_core.actions import ActionSpace
from bco_core.checks import Check
from bco_core.formatting import format_list, sanitise_text
from bco_core.inverse import (
    MAX_ROW_COUNT,
    CannotLabelError,
    FitStatistics,
    InverseDynamics,
    compute_kept_fractions,
    iter_fit_inverse,
)
from bco_core.inverse.config import DEFAULT_CONFIG
from bco_core.inverse.diagnostics.messages import CheckName
from bco_core.inverse.withholding import release_labels
from bco_core.io.column_matching import check_override_columns
from bco_core.io.log import ParsedLog, ReadSummary
from bco_core.io.log_reader import iter_read_learner
from bco_core.io.options import LogError, Options
from bco_core.io.sources import LogSource
from bco_core.io.table import normalise_column_name
from bco_core.models.model import Predictor
from bco_core.progress import ProgressGenerator, scale_progress
from bco_core.reporting.report import ActionReport, build_action_table, format_text_report
from bco_core.serialization import load
from bco_core.subsampling import subsample_blocks

READING_STAGE = "Reading the logs"
MAX_FILE_NAME_LENGTH = 200
UNNAMED_SOURCE = "the learner"


@dataclass(eq=False)
class LearnerFitResult:
    """The result of fitting a log without an expert. After a problem, `inverse` is None."""

    learner: ReadSummary
    actions: list[ActionReport]
    checks: list[Check] = field(default_factory=list)
    inverse: InverseDynamics | None = None

    def __str__(self) -> str:
        verdict = "Each action gets its verdict with an expert's log, in bco label."
        tables = [build_action_table(self.actions)] if self.inverse else []
        return format_text_report(
            {"Learner": self.learner}, self.checks, tables, verdict if tables else ""
        )


def iter_fit_log(learner: LogSource, options: Options) -> ProgressGenerator[LearnerFitResult]:
    """Fit the inverse model to a log, and run the checks that need no expert."""
    reading = iter_read_learner(learner, options, max_transition_count=MAX_ROW_COUNT)
    log, column_names = yield from scale_progress(reading, 0, 0.15, stage=READING_STAGE)
    check_override_columns(options, [column_names])
    actions = build_action_reports(log.transitions.action_space)
    try:
        inverse = yield from scale_progress(iter_fit_learner(log, options), 0.15, 0.9)
    except CannotLabelError as error:
        return LearnerFitResult(
            log.summary, actions, build_reading_checks(log.summary) + error.checks
        )
    assert inverse.evidence
    for index, action in enumerate(actions):
        record_fit_statistics(action, index, inverse.predictor, inverse.evidence)
    checking = _iter_check_excitation(inverse, log)
    checks = yield from scale_progress(checking, 0.9, 1, stage="Trying the model")
    return LearnerFitResult(log.summary, actions, checks, inverse)


def iter_open_learner(
    learner: LogSource | InverseDynamics, options: Options
) -> ProgressGenerator[tuple[ParsedLog, list[str], InverseDynamics | None]]:
    """Return the learner's log, its column names, and the model if `learner` is one.

    A model's log consists of the rows that were saved with it.
    """
    named_model = try_load_inverse_model(learner)
    if not named_model:
        assert not isinstance(learner, InverseDynamics)
        reading = iter_read_learner(learner, options, max_transition_count=MAX_ROW_COUNT)
        log, column_names = yield from reading
        return log, column_names, None
    source_name, inverse = named_model
    assert inverse.evidence
    state_names = inverse.names or _resolve_state_names(source_name, inverse, options)
    _reject_fit_options(source_name, state_names, options)
    data = replace(inverse.evidence.sample, names=state_names)
    summary = ReadSummary(
        file=sanitise_text(source_name, MAX_FILE_NAME_LENGTH),
        form="an inverse model",
        states=list(map(sanitise_text, state_names)),
        actions=list(map(sanitise_text, data.action_space.names)),
        clocks={"a step": f"{inverse.interval:.4g} s"} if inverse.interval else {},
        warnings=[
            check.text for check in inverse.evidence.checks if check.name == CheckName.READING
        ],
    )
    rows = np.arange(len(data))
    log = ParsedLog(data, rows, summary, data.episode_indices, rows, [], rows)
    return log, [*state_names, *data.action_space.names], inverse


def try_load_inverse_model(source: Any) -> tuple[str, InverseDynamics] | None:
    """Return the name of `source` and its inverse model, or None if it is a log."""
    model: object
    match source:
        case InverseDynamics():
            name, model = UNNAMED_SOURCE, source
        case str() | PathLike() if Path(source).is_file():
            name = str(source)
            model = _try_load_model_file(name, Path(source))
        case (str(name), bytes(content)):
            model = _try_load_model_file(name, io.BytesIO(content))
        case bytes():
            return try_load_inverse_model((UNNAMED_SOURCE, source))
        case _:
            return None
    if model is None:
        return None
    if not isinstance(model, InverseDynamics):
        raise LogError(f"{name} holds a policy, not an inverse model. Make one with bco fit.")
    if not model.evidence:
        raise LogError(f"{name} was fitted without the checks. Make a model with bco fit.")
    return name, model


def iter_fit_learner(log: ParsedLog, options: Options) -> ProgressGenerator[InverseDynamics]:
    """Fit the inverse model. It stores the log's reading warnings, for every later report."""
    inverse = yield from iter_fit_inverse(
        log.transitions,
        np.random.default_rng(0),
        log.start_row_numbers,
        delay=options.delay,
        is_known_discrete=options.action_kind == "discrete",
    )
    assert inverse.evidence
    checks = (*build_reading_checks(log.summary), *inverse.evidence.checks)
    return replace(inverse, evidence=inverse.evidence._replace(checks=checks))


def build_reading_checks(*summaries: ReadSummary) -> list[Check]:
    """Return one warning if any of the files may have been misread, or else no check."""
    text = " ".join(warning for summary in summaries for warning in summary.warnings)
    return [CheckName.READING.build_check("warning", text)] if text else []


def build_action_reports(space: ActionSpace) -> list[ActionReport]:
    """Return a report for each action, with only its name and its levels."""
    return [
        ActionReport(
            sanitise_text(actuator.name),
            bool(actuator.levels),
            [sanitise_text(actuator.format_level(level)) for level in actuator.levels],
        )
        for actuator in space.actuators
    ]


def record_fit_statistics(
    report: ActionReport, index: int, predictor: Predictor, statistics: FitStatistics
) -> None:
    """Set the fields of action `index`'s report that need no expert."""
    report.delay = int(statistics.delays[index])
    report.model = predictor.model.get_kinds()[index]
    report.spread = float(statistics.baseline_errors[index])
    report.state_alone_error = float(statistics.state_only_errors[index])
    report.held_out_error = float(statistics.held_out_errors[index])
    if not report.discrete:
        report.kept = float(compute_kept_fractions(statistics)[0, index])
    if statistics.is_position_target[index]:
        report.state_error, report.next_state_error = statistics.copy_errors[:, index].tolist()


def _iter_check_excitation(
    inverse: InverseDynamics, log: ParsedLog
) -> ProgressGenerator[list[Check]]:
    """Label the learner's states as an expert's, which detects a deterministic controller.

    Return the excitation check, as a warning at worst, and the checks of the fit.
    """
    assert inverse.evidence
    rows = subsample_blocks(np.arange(len(log.transitions)), DEFAULT_CONFIG.budget.sample_row_count)
    demonstrations = replace(
        log.transitions.take_rows(rows), actions=np.empty((len(rows), 0)), space=None, margins=None
    )
    estimates = yield from inverse.iter_estimate_actions(
        demonstrations, log.start_row_numbers[rows]
    )
    return [
        check
        for check in release_labels(estimates, force=True).checks
        if check.name == CheckName.EXCITATION or check in inverse.evidence.checks
    ]


def _try_load_model_file(name: str, file: Path | io.BytesIO) -> object:
    """Return the object saved in `file`, or None if it is not a model file."""
    is_model = name.lower().endswith(".bco")
    # The log reader reports whatever is wrong with any other file.
    zip_errors = OSError, ValueError, NotImplementedError, zipfile.BadZipFile
    with suppress(*zip_errors), zipfile.ZipFile(file) as archive:
        is_model |= "model.json" in archive.namelist()
    try:
        return load(file) if is_model else None
    except (OSError, ValueError) as error:
        raise LogError(str(error).replace(str(file), name, 1)) from error


def _resolve_state_names(
    source_name: str, inverse: InverseDynamics, options: Options
) -> tuple[str, ...]:
    """Name the states of a model that was fitted to unnamed arrays."""
    names = tuple(options.states) or tuple(f"obs_{index}" for index in range(inverse.size))
    if len(names) != inverse.size:
        raise LogError(f"{source_name} has {inverse.size} states, but `states` names {len(names)}.")
    return names


def _reject_fit_options(source_name: str, state_names: tuple[str, ...], options: Options) -> None:
    """Raise a `LogError` for an option that would require a new fit."""
    fitted_states = set(map(normalise_column_name, state_names))
    selected_states = set(map(normalise_column_name, options.states))
    ignored_columns = set(map(normalise_column_name, options.ignore))
    conflicts = {
        "delay": options.delay is not None,
        "action_kind": options.action_kind != "auto",
        "learner_roles": bool(options.learner_roles),
        "ignore": bool(fitted_states & ignored_columns),
        "states": bool(selected_states) and selected_states < fitted_states,
    }
    for option, has_conflict in conflicts.items():
        if has_conflict:
            raise LogError(
                f"{source_name} is already fitted, to {format_list(state_names)}, so `{option}` "
                "cannot change it. Fit a new model to the learner's log."
            )
