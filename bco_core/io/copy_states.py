"""Select the states of a labelled copy: those that its labels were inferred from."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from bco_core.io.column_matching import assign_roles
from bco_core.io.log import MAX_LOST_ROW_FRACTION
from bco_core.io.options import Options
from bco_core.io.table import (
    LABELLED_COLUMN,
    OUTSIDE_COVERAGE_COLUMN,
    Column,
    ColumnTable,
    normalise_column_name,
)


def select_copy_states(table: ColumnTable, options: Options) -> Options:
    """Return `options`, restricted to the labels' states if `table` is a labelled copy."""
    return _select_label_states(table, options) or _ignore_unused_copy_columns(table, options)


def rename_generated_columns(table: ColumnTable, prefix: str, names: Sequence[str]) -> None:
    """Rename the columns that start with `prefix`, if `names` has one new name for each."""
    columns = [column for column in table.columns if column.name.startswith(prefix)]
    if len(names) == len(columns) and not any(map(table.find_column, names)):
        for column, name in zip(columns, names, strict=True):
            column.name = name


def _select_label_states(table: ColumnTable, options: Options) -> Options | None:
    """Select the states that a labelled copy records. Return None if it records none to select."""
    names = table.label_record.states
    if options.states or not names:
        return None
    if table.has_generated_names:
        rename_generated_columns(table, "obs", names)
    columns = [table.find_column(name) for name in names]
    if not all(columns):
        return None
    assigned_names = chain.from_iterable(options.shared.values())
    assigned_columns = set(chain.from_iterable(map(table.resolve_columns, assigned_names)))
    states = [column.name for column in columns if column and column not in assigned_columns]
    return replace(options, states=states)


def _ignore_unused_copy_columns(table: ColumnTable, options: Options) -> Options:
    """If a labelled copy names no states, ignore the columns that the labelling cannot have used.

    Those are the columns with text, or with missing values on labelled rows.
    """
    flag_column = table.find_column(LABELLED_COLUMN)
    if not flag_column:
        return options
    is_labelled = flag_column.numbers == 1
    if not is_labelled.any() or not table.find_column(OUTSIDE_COVERAGE_COLUMN) or options.states:
        return options

    def is_unused(column: Column) -> bool:
        missing_fraction = np.isnan(column.numbers[is_labelled]).mean()
        return bool(column.first_non_numeric or missing_fraction > MAX_LOST_ROW_FRACTION)

    assigned_keys = set(map(normalise_column_name, options.learner_roles))
    ignored_roles = {
        column.name: "ignore"
        for column in assign_roles(table, options, "learner").states
        if normalise_column_name(column.name) not in assigned_keys and is_unused(column)
    }
    return replace(options, learner_roles={**ignored_roles, **options.learner_roles})
