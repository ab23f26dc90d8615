"""Read a single Parquet table, copy it with labels, and convert any log to one."""

from contextlib import closing
from functools import partial
from typing import IO

import numpy as np

from bco_core.io.batches import BatchStream, RowQueue, find_episode_start, iter_first_batch
from bco_core.io.column_roles import classify_column_name
from bco_core.io.file_tree import FileEntry, ReadBudget
from bco_core.io.formats.conversion import (
    build_label_columns,
    extract_column_values,
    extract_columns,
    iter_uniform_batches,
)
from bco_core.io.formats.named_arrays import Arrays, build_table_from_arrays
from bco_core.io.formats.parquet_files import (
    copy_parquet,
    iter_array_batches,
    open_parquet,
    read_record,
    write_arrays,
)
from bco_core.io.labels import RECORD_KEY
from bco_core.io.options import Limits
from bco_core.io.table import LABELLED_COLUMN, ColumnTable
from bco_core.io.writer_types import MARGINS_KEY, FileWriter, LabelledLog
from bco_core.progress import Progress, ProgressGenerator


def iter_read_parquet(entry: FileEntry, budget: ReadBudget) -> ProgressGenerator[ColumnTable]:
    """Read one Parquet file. A list column becomes `name_0`, `name_1`, …"""
    table = yield from iter_first_batch(partial(_iter_tables, entry), budget)
    if LABELLED_COLUMN in table.column_groups:
        table.label_record = read_record(entry, budget.limits)
    table.native_exporters[".parquet"] = partial(_export_copy, entry, budget.limits)
    return table


def export_parquet(labelled: LabelledLog) -> FileWriter:
    """Return a writer that converts a log of any format to a Parquet table."""

    def write_file(file: IO[bytes]) -> None:
        chunks = (
            extract_columns(batch) | build_label_columns(batch.labels)
            for batch in iter_uniform_batches(labelled)
        )
        write_arrays(file, chunks, {RECORD_KEY: labelled.labels.record.to_json()})

    return write_file


def _iter_tables(entry: FileEntry, budget: ReadBudget) -> BatchStream:
    with closing(iter_array_batches([entry], budget, _find_batch_end)) as stream:
        for item in stream:
            if isinstance(item, Progress):
                yield item
                continue
            table = build_table_from_arrays(entry.name, "Parquet", item.arrays, item.skipped_keys)
            table.row_numbers += item.start_row
            table.end_fraction = item.end_fraction
            yield table


def _find_batch_end(arrays: Arrays, batch_size: int) -> int | None:
    """Split between episodes if a column names them. Interleaved episodes need all their rows."""
    for key, values in arrays.items():
        if values.ndim == 1 and classify_column_name(key) == "episode":
            is_interleaved = np.count_nonzero(values[1:] != values[:-1]) > len(values) / 2
            if is_interleaved and LABELLED_COLUMN not in arrays:
                return None
            return find_episode_start(values, batch_size) or batch_size
    return batch_size


def _export_copy(entry: FileEntry, limits: Limits, labelled: LabelledLog) -> FileWriter:
    """Return a writer that copies the input file and appends the label columns."""

    def write_file(file: IO[bytes]) -> None:
        with open_parquet(entry, limits) as reader:
            stored_names = set(reader.schema.names)
        dropped_keys = _find_replaced_keys(labelled.table, stored_names)
        queue = RowQueue(
            _build_added_arrays(batch, stored_names, dropped_keys)
            for batch in iter_uniform_batches(labelled)
        )
        metadata = {RECORD_KEY: labelled.labels.record.to_json()}
        copy_parquet(entry, limits, file, queue.take_rows, dropped_keys, metadata)

    return write_file


def _find_replaced_keys(table: ColumnTable, stored_names: set[str]) -> set[str]:
    """Return the stored columns, lists and structs of which the labels replace any component."""
    remaining_columns = set(table.columns)
    dropped_keys = {MARGINS_KEY}
    for key, group in table.column_groups.items():
        if not remaining_columns.issuperset(group):
            dropped_keys |= {key, _get_stored_name(key, stored_names)}
    return dropped_keys


def _build_added_arrays(
    labelled: LabelledLog, stored_names: set[str], dropped_keys: set[str]
) -> Arrays:
    """Return the labels, after the other components of each dropped list or struct."""
    table = labelled.table
    copied_columns = {
        column
        for key, group in table.column_groups.items()
        if key == MARGINS_KEY or _get_stored_name(key, stored_names) not in dropped_keys
        for column in group
    }
    arrays = {
        column.name: extract_column_values(labelled, column)
        for column in table.columns
        if column not in copied_columns and not column.missing_from
    }
    return arrays | build_label_columns(labelled.labels)


def _get_stored_name(key: str, stored_names: set[str]) -> str:
    return key if key in stored_names else key.split(".")[0]
