"""Read and write Excel's `.xlsx` with openpyxl. A worksheet is converted to CSV and parsed."""

import csv
import io
import math
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import batched
from typing import IO, Any

import numpy as np

from bco_core.arrays import Numbers
from bco_core.formatting import format_list, sanitise_text
from bco_core.io.file_tree import FileEntry, ReadBudget
from bco_core.io.formats import require_formats_extra
from bco_core.io.formats.concatenate import concatenate_tables
from bco_core.io.formats.conversion import (
    build_label_columns,
    extract_columns,
    iter_uniform_batches,
)
from bco_core.io.formats.named_arrays import BLOCK_ROW_COUNT, MAX_EXACT_INTEGER
from bco_core.io.options import LogError
from bco_core.io.record_columns import list_record_columns
from bco_core.io.table import ColumnTable, normalise_column_name
from bco_core.io.writer_types import FileWriter, LabelledLog
from bco_core.progress import Progress, ProgressGenerator

with require_formats_extra("An Excel workbook"):
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

MAX_ROW_COUNT = 1_048_576  # Excel's limit, which includes the header.
READ_BATCH_ROW_COUNT = 1000


def iter_read_workbook(
    entry: FileEntry,
    budget: ReadBudget,
    iter_read_csv: Callable[[str, bytes], ProgressGenerator[ColumnTable]],
) -> ProgressGenerator[ColumnTable]:
    """Read the largest worksheet, and those with the same columns as further episodes."""
    csv_by_title = yield from _iter_convert_workbook(entry, budget)
    if not csv_by_title:
        raise LogError(f"{entry.name} is empty.")
    titles = sorted(csv_by_title, key=lambda title: -len(csv_by_title[title]))
    main_title = titles[0]
    tables = {}
    for title in titles:
        name = f"{entry.name}, sheet '{sanitise_text(title)}'" if len(titles) > 1 else entry.name
        try:
            tables[title] = yield from iter_read_csv(name, csv_by_title[title])
        except LogError:
            if title == main_title:  # Any other worksheet that fails is skipped, with a note.
                raise
    column_names = {
        title: {normalise_column_name(column.name) for column in table.columns}
        for title, table in tables.items()
    }
    matching_tables = {
        title: tables[title]
        for title in csv_by_title
        if column_names.get(title) == column_names[main_title]
    }
    table = tables[main_title]
    if len(matching_tables) > 1:
        table = concatenate_tables(entry.name, matching_tables, source_column="sheet")
    table.format_description = f"Excel workbook, sheet {format_list(list(matching_tables))}"
    table.suffix = ".xlsx"
    if skipped_titles := [title for title in csv_by_title if title not in matching_tables]:
        table.notes.append(
            f"Left out sheet {format_list(skipped_titles)}, which is not the same table."
        )
    return table


def export_workbook(labelled: LabelledLog) -> FileWriter:
    """Return a writer that converts a log of any format to one worksheet, with no formulas."""
    row_count = labelled.all_labels.boundaries[-1]
    if row_count >= MAX_ROW_COUNT:
        raise LogError(
            f"A worksheet cannot hold {row_count:,} rows. Write .csv or .parquet instead."
        )
    return partial(_write_workbook, labelled)


def _write_workbook(labelled: LabelledLog, file: IO[bytes]) -> None:
    workbook = openpyxl.Workbook(write_only=True)
    worksheet = workbook.create_sheet("labelled")
    # After a failure, openpyxl leaves both open, and they print errors when they are collected.
    archive = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED)
    try:
        for row in _iter_rows(worksheet, labelled):
            worksheet.append(row)
        ExcelWriter(workbook, archive).save()
    finally:
        for stream in (worksheet._rows, worksheet._writer, archive):
            with suppress(Exception):
                stream.close()


def _iter_rows(worksheet: Any, labelled: LabelledLog) -> Iterator[Sequence[Any]]:
    """Yield the header's cells, and then those of each row."""
    record_names = None
    for batch in iter_uniform_batches(labelled):
        row_count = batch.table.row_count
        columns = extract_columns(batch) | build_label_columns(batch.labels)
        if record_names is None:
            record_names = list_record_columns(batch.table, batch.labels.record)
            yield [_make_text_cell(worksheet, name) for name in [*columns, *record_names]]
        columns |= dict.fromkeys(record_names, np.ones(row_count, bool))
        for start in range(0, row_count, BLOCK_ROW_COUNT):
            rows = slice(start, start + BLOCK_ROW_COUNT)
            block = [_make_cells(worksheet, values[rows]) for values in columns.values()]
            yield from zip(*block, strict=True)


def _iter_convert_workbook(
    entry: FileEntry, budget: ReadBudget
) -> ProgressGenerator[dict[str, bytes]]:
    """Return each visible, non-empty worksheet as UTF-8 CSV, by title."""
    csv_by_title = {}
    with entry.open_seekable() as file:
        try:
            with warnings.catch_warnings(action="ignore"):  # Unsupported styles and extensions.
                workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for worksheet in workbook.worksheets:
                if worksheet.sheet_state == "visible":
                    text = yield from _iter_convert_worksheet(entry.name, worksheet, budget)
                    if text.strip(',\r\n"'):
                        csv_by_title[worksheet.title] = text.encode()
        except LogError, MemoryError:
            raise
        except Exception as error:  # openpyxl raises arbitrary exceptions for a damaged file.
            cause = sanitise_text(str(error), 120)
            raise LogError(f"{entry.name} is a damaged or cut-off workbook ({cause}).") from error
    return csv_by_title


def _iter_convert_worksheet(
    name: str, worksheet: Any, budget: ReadBudget
) -> ProgressGenerator[str]:
    expected_row_count = worksheet.max_row or MAX_ROW_COUNT
    worksheet.reset_dimensions()  # Some programs store incorrect dimensions.
    output = io.StringIO()
    width = row_count = 0
    for rows in batched(worksheet.iter_rows(values_only=True), READ_BATCH_ROW_COUNT, strict=False):
        width = max(width, *map(len, rows))
        row_count += len(rows)
        budget.add_rows(sum(map(bool, rows)), width)
        csv.writer(output).writerows((*row, *[None] * (width - len(row))) for row in rows)
        budget.limits.check_bytes(name, output.tell(), "unpacks to")
        yield Progress(min(row_count / expected_row_count, 1))
        if budget.first_rows and row_count > budget.first_rows:
            break
    return output.getvalue()


def _make_cells(worksheet: Any, values: Numbers) -> list[Any]:
    # Excel stores numbers as float64, which would round nanosecond timestamps.
    if values.dtype == object or (values.dtype.kind == "i" and values.max() > MAX_EXACT_INTEGER):
        return [
            None if value is None else _make_text_cell(worksheet, value)
            for value in values.tolist()
        ]
    numbers = values.astype(int) if values.dtype == bool else values
    return [value if math.isfinite(value) else None for value in numbers.tolist()]


def _make_text_cell(worksheet: Any, value: object) -> Any:
    cell = WriteOnlyCell(worksheet, ILLEGAL_CHARACTERS_RE.sub(" ", str(value)))
    cell.data_type = "s"  # Text that starts with "=" must not become a formula.
    return cell
