"""Validate the values of state and action columns."""

from collections.abc import Sequence

import numpy as np

from bco_core.actions import Actuator
from bco_core.arrays import Booleans, Floats
from bco_core.formatting import sanitise_text
from bco_core.io.cell_parsing import AMBIGUOUS_NUMBER_PATTERN, MISSING_VALUE_MARKERS
from bco_core.io.options import MAX_LEVEL_COUNT, LogError
from bco_core.io.table import Cell, Column, ColumnTable, normalise_column_name

MAX_MAGNITUDE = 1e30
MIN_NUMERIC_FRACTION = 0.4  # Of a column's rows. The rest may be missing values.
MAX_FRACTIONAL_LEVEL_COUNT = 10  # For a discrete action whose levels are not all integers.
MIN_ROWS_PER_LEVEL = 4
LEVEL_SAMPLE_COUNT = 5000
NEXT_STATE_TOLERANCE = 1e-4  # Relative to the value, and to the standard deviation.
UNKNOWN_LEVEL = -1.0
MISSING_LEVEL_NAMES = MISSING_VALUE_MARKERS - {"none"}  # "none" is a valid name for an action.


def read_numeric_column(
    table: ColumnTable, column: Column, *, allow_sparse: bool = False
) -> Floats:
    """Return the values of `column`, of shape `(row_count,)`, with NaN where one is missing.

    Raises:
        LogError: A cell is not a number or is too large or, unless `allow_sparse`, too many
            values are missing.
    """
    if cell := column.first_non_numeric:
        raise table.make_cell_error(column, cell, _describe_non_numeric_cell(cell))
    overflow_indices = np.flatnonzero(np.abs(column.numbers) > MAX_MAGNITUDE)
    if len(overflow_indices):
        row_index = int(overflow_indices[0])
        cell = Cell(row_index, f"{column.numbers[row_index]:g}")
        raise table.make_cell_error(column, cell, "is too large to be a reading.")
    if not allow_sparse and column.numeric_count < MIN_NUMERIC_FRACTION * table.row_count:
        cell = Cell(int(np.isnan(column.numbers).argmax()), "")
        problem = (
            f"is one of {table.row_count - column.numeric_count:,} missing values, most of the "
            "column. Fill it, or add it to `ignore`."
        )
        raise table.make_cell_error(column, cell, problem)
    return column.numbers


def read_learner_action(
    table: ColumnTable, column: Column, action_kind: str
) -> tuple[Actuator, Floats]:
    """Return the actuator that `column` describes, and its values of shape `(row_count,)`."""
    if column.is_text and column.first_non_numeric:
        codes, texts = table.factorise_column(column)
        level_names = sorted(filter(_is_level_name, texts), key=normalise_column_name)
        if len(level_names) > MAX_LEVEL_COUNT or action_kind == "continuous":
            problem = "is not a number. Give each action a column of plain numbers."
            raise table.make_cell_error(column, column.first_non_numeric, problem)
        levels = tuple(map(float, range(len(level_names))))
        actuator = Actuator(column.name, levels, tuple(level_names))
        return actuator, _encode_level_names(actuator, texts)[codes]
    has_labels = table.find_margin_column(column) is not None
    # An aligned command is missing until it is first sent, which can be late for a gripper's.
    values = read_numeric_column(table, column, allow_sparse=has_labels or bool(table.streams))
    return _infer_numeric_actuator(table, column, action_kind), values


def read_expert_action(table: ColumnTable, column: Column, actuator: Actuator) -> Floats:
    """Return the expert's recorded action for the audit. An invalid cell is no error."""
    if not actuator.level_names:
        return np.where(np.abs(column.numbers) > MAX_MAGNITUDE, np.nan, column.numbers)
    codes, texts = table.factorise_column(column)
    return _encode_level_names(actuator, texts)[codes]


def match_next_states(next_states: Floats, states: Floats) -> Booleans:
    """Return a mask of shape `(row_count - 1,)`, True where `next_states[i] ≈ states[i + 1]`."""
    absolute_tolerance = NEXT_STATE_TOLERANCE * np.nanstd(states)
    return np.isclose(
        next_states[:-1], states[1:], rtol=NEXT_STATE_TOLERANCE, atol=absolute_tolerance
    )


def _describe_non_numeric_cell(cell: Cell) -> str:
    if AMBIGUOUS_NUMBER_PATTERN.fullmatch(cell.text):
        return "could have a decimal mark or a thousands separator. Use decimal points only."
    return (
        "is not a finite number. Write one number a cell, without units or thousands separators, "
        "empty the cell if the value is missing, or add the column to `ignore`."
    )


def _infer_numeric_actuator(table: ColumnTable, column: Column, action_kind: str) -> Actuator:
    """Decide whether a numeric action is discrete or continuous."""
    finite_values = column.numbers[np.isfinite(column.numbers)]
    if not len(finite_values):
        return Actuator(column.name)
    levels = np.unique(finite_values[:LEVEL_SAMPLE_COUNT])  # Avoids sorting a continuous column.
    if len(levels) <= MAX_LEVEL_COUNT:
        levels = np.unique(finite_values)
    if action_kind == "discrete" and len(levels) > MAX_LEVEL_COUNT:
        raise LogError(
            f"{table.name}, column '{sanitise_text(column.name)}' has more than {MAX_LEVEL_COUNT} "
            "values, too many for a discrete action."
        )
    is_integral = (levels == levels.round()).all()
    max_level_count = MAX_LEVEL_COUNT if is_integral else MAX_FRACTIONAL_LEVEL_COUNT
    has_few_levels = len(levels) <= min(max_level_count, len(finite_values) // MIN_ROWS_PER_LEVEL)
    if action_kind == "discrete" or (action_kind == "auto" and has_few_levels):
        return Actuator(column.name, tuple(levels.tolist()))
    return Actuator.from_continuous_values(column.name, column.numbers)


def _is_level_name(text: str) -> bool:
    return normalise_column_name(text) not in MISSING_LEVEL_NAMES


def _encode_level_names(actuator: Actuator, texts: Sequence[str]) -> Floats:
    """Return the level of each text: NaN if it is missing, and `UNKNOWN_LEVEL` if it is new."""
    level_by_name = {
        normalise_column_name(name): level for level, name in enumerate(actuator.level_names)
    }
    levels = [
        level_by_name.get(normalise_column_name(text), UNKNOWN_LEVEL)
        if _is_level_name(text)
        else np.nan
        for text in texts
    ]
    return np.array(levels)
