"""Store a `LabelRecord` in a table that has no metadata, as columns whose every cell is 1."""

from dataclasses import replace

from bco_core.io.labels import LabelRecord
from bco_core.io.role_inference import infer_roles
from bco_core.io.table import LABELLED_COLUMN, ColumnTable, normalise_column_name

STATE_PREFIX = "label_state_"
DOUBT_PREFIX = "doubt_"


def list_record_columns(table: ColumnTable, record: LabelRecord) -> list[str]:
    """Return the names of the columns to add. States are named only if a reader would misjudge."""
    names = [DOUBT_PREFIX + name for name in record.doubts]
    if not record.states:
        return names
    columns = [replace(column, declared_role="", is_optional=False) for column in table.columns]
    # Beside the labels, no other column is an action.
    roles = infer_roles(replace(table, columns=columns), {}, exclusive_roles=["action"])
    if {column.name for column in roles.states} != set(record.states):
        names += [STATE_PREFIX + name for name in record.states]
    return names


def extract_record_columns(table: ColumnTable) -> None:
    """Move the columns of `list_record_columns` from a labelled copy into its `label_record`."""
    keys = set(map(normalise_column_name, table.column_names))
    if LABELLED_COLUMN not in keys:
        return

    def extract_names(prefix: str) -> list[str]:
        names = {
            column: name
            for column in table.columns
            if (name := column.name.removeprefix(prefix)) != column.name
            and normalise_column_name(name) in keys
            and not column.non_numeric_count
            and (column.numbers == 1).sum() == column.numeric_count
        }
        table.columns = [column for column in table.columns if column not in names]
        return list(names.values())

    states, doubted_actions = extract_names(STATE_PREFIX), extract_names(DOUBT_PREFIX)
    if states or doubted_actions:
        table.label_record = LabelRecord(states, doubts={name: [] for name in doubted_actions})
