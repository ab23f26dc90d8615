"""Name the columns of a text table that has no header."""

from collections.abc import Sequence

import numpy as np

from bco_core.arrays import Floats
from bco_core.formatting import format_list
from bco_core.io.clocks import has_constant_step, has_smooth_rate, is_monotonic_with_restarts
from bco_core.io.options import LearnerColumns, Options
from bco_core.io.role_inference import MIN_SAMPLE_COUNT, sample_finite_values
from bco_core.io.table import UNNAMED_COLUMN_PREFIX, Column, ColumnTable

MAX_LEADING_MARKER_COUNT = 2  # An episode and a time.


def name_columns(
    table: ColumnTable, options: Options, learner_columns: LearnerColumns | None
) -> None:
    """Find an episode and a clock among the first columns, and name the rest in place.

    They take the names in `states` and then in `actions`, if there is one for each. Otherwise they
    keep their numbers, which in an expert's log skip those of the learner's actions.
    """
    marker_count = 0
    for column in table.columns[:MAX_LEADING_MARKER_COUNT]:
        column.declared_role = _infer_marker_role(sample_finite_values(column))
        if not column.declared_role:
            break
        marker_count += 1
    data_columns = table.columns[marker_count:]
    names = [*options.states, *options.actions]
    has_new_names = options.states and not any(map(table.find_column, names))
    if has_new_names and len(data_columns) in (len(options.states), len(names)):
        _rename_columns(data_columns, names)
        table.notes.append(f"Named the columns {format_list(table.column_names)}, in that order.")
    elif learner_columns:
        learner_width = len(table.columns) + len(learner_columns.actions)
        learner_names = [f"{UNNAMED_COLUMN_PREFIX}{index + 1}" for index in range(learner_width)]
        used_names = {*learner_columns.states, *learner_columns.actions}
        if used_names <= set(learner_names) and learner_names[-1] in used_names:
            state_names = [name for name in learner_names if name not in learner_columns.actions]
            _rename_columns(table.columns, state_names)


def _infer_marker_role(values: Floats) -> str:
    """Return "episode", "step" or "time" if `values` can only be that, or else ""."""
    if len(values) < MIN_SAMPLE_COUNT:
        return ""
    increments = np.diff(values)
    is_integral = not (values % 1).any()
    if is_integral and np.isin(increments, (0, 1)).all() and increments.mean() < 0.5:
        return "episode"
    if has_constant_step(values):
        return "step" if is_integral and np.median(increments) == 1 else "time"
    is_increasing = (increments > 0).mean() > 0.5 and is_monotonic_with_restarts(values)
    return "time" if is_increasing and not has_smooth_rate(values) else ""


def _rename_columns(columns: Sequence[Column], names: Sequence[str]) -> None:
    for column, name in zip(columns, names, strict=False):
        column.name = name
