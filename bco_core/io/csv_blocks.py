"""Parse successive blocks of a text table's lines into a `ColumnTable`."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from bco_core.arrays import Integers
from bco_core.io.cell_parsing import (
    AMBIGUOUS_NUMBER_PATTERN,
    is_decimal_mark,
    is_missing_value,
    is_non_numeric,
    parse_numbers,
    split_list_cell,
    unescape_formula,
)
from bco_core.io.csv_header import DELIMITER_NAMES, Header, strip_trailing_empty_cells
from bco_core.io.numeric_blocks import BlockParser
from bco_core.io.options import LogError
from bco_core.io.spool import TextSpool
from bco_core.io.table import Cell, Column, ColumnTable

# A file's last cell is compared with the cells above it to detect truncation.
MIN_REFERENCE_LINE_COUNT = 10
MAX_REFERENCE_LINE_COUNT = 200
TRUNCATED_LENGTH_PERCENTILE = 2
END_OF_FILE_LOOKAHEAD_LINE_COUNT = 100


class TableBuilder:
    """Accumulates blocks of lines into preallocated columns.

    Attributes:
        row_number: The last row consumed, counted from 1 as a spreadsheet does.
    """

    def __init__(
        self,
        name: str,
        header: Header,
        initial_capacity: int,
        parse_block: BlockParser,
        *,
        keep_text: bool,
    ) -> None:
        self.row_number = header.data_line_index
        self._delimiter = header.delimiter
        self._column_names = header.names
        self._keep_text = keep_text
        self._spool = TextSpool()
        self._parse_block = parse_block
        self._previous_text = ""
        self._decimal_marks: set[str] = set()  # Those that an unambiguous number has used.
        self._table = ColumnTable(
            name,
            columns=[
                Column(unescape_formula(column_name), np.empty(initial_capacity), field_index)
                for field_index, column_name in enumerate(header.names)
            ],
            row_numbers=np.empty(initial_capacity, np.int32),
            block_boundaries=[0],
            format_description=f"text separated by {DELIMITER_NAMES[header.delimiter]}, "
            + (f"header on row {header.line_index + 1}" if header.has_names else "with no header"),
        )

    def add_block(self, text: str, remaining_lines: Iterator[str]) -> None:
        """Parse the lines of `text`, and any `remaining_lines` that close a quoted cell."""
        if not text.endswith("\n") and self._is_last_cell_truncated(self._previous_text + text):
            text = text.rpartition(self._delimiter)[0] + f"{self._delimiter}nan"
            self._set_truncation_note(self.row_number + text.count("\n") + 1)
        self._previous_text = text
        if not self._add_numeric_block(text):
            self._add_general_block(io.StringIO(text).readlines(), remaining_lines)

    def build_table(self) -> ColumnTable:
        """Return the table, trimmed to its data rows and with list columns expanded."""
        table = self._table
        row_count = table.block_boundaries[-1]
        if not row_count:
            raise LogError(f"{table.name} has no rows of data.")
        table.row_numbers = table.row_numbers[:row_count]
        table.break_indices = [index for index in table.break_indices if 0 < index < row_count]
        for column in table.columns:
            column.numbers = column.numbers[:row_count]
        table.columns = list(chain.from_iterable(map(self._expand_list_column, table.columns)))
        return table

    def _add_numeric_block(self, text: str) -> bool:
        """Parse a block of only finite numbers in one call. Return False for any other."""
        csv_text = self._convert_to_standard_csv(text.removesuffix("\n"))
        if not csv_text or csv_text.isspace():
            return False
        try:
            values = self._parse_block(csv_text)
        except ValueError:
            return False
        # pyarrow does not count a last line that is empty.
        if csv_text.endswith("\n") or not np.isfinite(values).all():
            return False

        row_count = len(values)
        self._reserve_rows(row_count)
        table = self._table
        start = table.block_boundaries[-1]
        for column, column_values in zip(table.columns, values.T, strict=True):
            column.numbers[start : start + row_count] = column_values
        if self._keep_text:
            table.numeric_block_loaders[table.block_count] = self._spool.store_text(csv_text)
        self._close_block(np.arange(1, row_count + 1) + self.row_number)
        self.row_number += row_count
        return True

    def _convert_to_standard_csv(self, text: str) -> str | None:
        """Return `text` with commas and decimal points, or None if the decimal mark is unclear."""
        if len(self._decimal_marks) != 1:
            return None
        has_decimal_points = "." in self._decimal_marks
        if self._delimiter == ",":
            return text if has_decimal_points else None
        if ("," if has_decimal_points else ".") in text:
            return None
        return text.replace(",", ".").replace(self._delimiter, ",")

    def _add_general_block(self, lines: list[str], remaining_lines: Iterator[str]) -> None:
        """Parse a block that may hold text, quoted cells, comments or missing values."""
        cells, row_numbers = self._split_cells(lines, remaining_lines)
        if not row_numbers:
            return
        self._reserve_rows(len(row_numbers))
        for mark in {".", ","} - self._decimal_marks:
            if is_decimal_mark(mark, cells):
                self._decimal_marks.add(mark)
        for index, column in enumerate(self._table.columns):
            column_cells = cells[index :: len(self._column_names)]
            self._fill_column(column, self._table.block_count, column_cells)
        self._close_block(np.array(row_numbers))

    def _reserve_rows(self, row_count: int) -> None:
        """Grow the columns if needed. The initial capacity is too small if line endings vary."""
        table = self._table
        required_capacity = table.block_boundaries[-1] + row_count
        if required_capacity > len(table.row_numbers):
            table.row_numbers = np.resize(table.row_numbers, 2 * required_capacity)
            for column in table.columns:
                column.numbers = np.resize(column.numbers, 2 * required_capacity)

    def _close_block(self, row_numbers: Integers) -> None:
        start = self._table.block_boundaries[-1]
        end = start + len(row_numbers)
        self._table.row_numbers[start:end] = row_numbers
        self._table.block_boundaries.append(end)

    def _split_cells(
        self, lines: list[str], remaining_lines: Iterator[str]
    ) -> tuple[list[str], list[int]]:
        """Return the cells of the data rows, in row-major order, and the rows' numbers."""
        table = self._table
        source_lines = (line.replace("\0", "") for line in chain(lines, remaining_lines))
        reader = csv.reader(
            source_lines, delimiter=self._delimiter, skipinitialspace=True, strict=True
        )
        cells: list[str] = []
        row_numbers: list[int] = []
        while reader.line_num < len(lines):
            self.row_number += 1
            try:
                row = next(reader, None)
            except csv.Error as error:
                problem = f"a quotation mark is misplaced, or a cell is too long ({error})."
                raise LogError(f"{table.name}, row {self.row_number}: {problem}") from None
            if row is None:
                break
            if data_cells := self._extract_data_cells(row, source_lines):
                cells += data_cells
                row_numbers.append(self.row_number)
            else:
                table.break_indices.append(table.block_boundaries[-1] + len(row_numbers))
        return cells, row_numbers

    def _extract_data_cells(self, row: list[str], remaining_lines: Iterator[str]) -> list[str]:
        """Return one cell per column, or [] for an empty row, a comment or a repeated header."""
        names = self._column_names
        width = len(names)
        filled_width = len(strip_trailing_empty_cells(row))
        if not filled_width or row[0].startswith("# " if len(row) == width else "#"):
            return []
        could_be_header = names[-1] in row[filled_width - 1]
        if could_be_header and [cell.strip() for cell in row[:filled_width]] == names:
            return []
        if filled_width <= width <= len(row):
            return row[:width]
        # A logger that is switched off truncates its last row. Any other short row is an error.
        if len(row) < width and _is_end_of_file(remaining_lines):
            self._set_truncation_note(self.row_number)
            intact_cells = ["" if is_non_numeric(cell) else cell for cell in row[:-1]]
            padding = [""] * (width - len(intact_cells))
            return intact_cells + padding if any(intact_cells) else []
        message = (
            f"{self._table.name}, row {self.row_number} has "
            f"{min(len(row), max(filled_width, width))} cells, but the header has {width}."
        )
        if filled_width > width and self._delimiter == ",":
            message += " Is a comma used inside a number?"
        raise LogError(message)

    def _fill_column(self, column: Column, block_index: int, cells: Sequence[str]) -> None:
        """Parse one block of `column`, and record the cells that are not numbers."""
        start = self._table.block_boundaries[block_index]
        joined_cells = "\0".join(cells)
        values = parse_numbers(cells, joined_cells)
        for mark in self._find_ambiguous_marks(joined_cells):
            is_ambiguous = [
                mark in cell and bool(AMBIGUOUS_NUMBER_PATTERN.fullmatch(cell)) for cell in cells
            ]
            values[is_ambiguous] = np.nan
        column.numbers[start : start + len(cells)] = values

        nan_indices = np.flatnonzero(np.isnan(values)).tolist()
        text_indices = [i for i in nan_indices if cells[i] and not is_missing_value(cells[i])]
        column.non_numeric_count += len(text_indices)
        if text_indices and column.first_non_numeric is None:
            column.first_non_numeric = Cell(start + text_indices[0], cells[text_indices[0]])
        if self._keep_text or nan_indices:
            column.text_blocks[block_index] = joined_cells

    def _find_ambiguous_marks(self, text: str) -> list[str]:
        """Return the marks in `text` that could be thousands separators."""
        marks = [mark for mark in ".," if mark in text]
        if len(marks) > 1:
            return marks
        return [mark for mark in marks if mark not in (self._decimal_marks or {"."})]

    def _expand_list_column(self, column: Column) -> list[Column]:
        """Return one column per item if the cells are numeric lists of equal length."""
        if not (column.first_non_numeric and column.is_text):
            return [column]
        first_items = split_list_cell(column.first_non_numeric.text)
        if not first_items or is_non_numeric(first_items[0]):
            return [column]
        width = len(first_items)
        item_columns = [
            Column(f"{column.name}_{index}", np.empty(len(column.numbers)))
            for index in range(width)
        ]
        for block_index in range(self._table.block_count):
            cells = self._table.get_cell_texts(column, block_index)
            rows = [split_list_cell(cell) or [cell] * width for cell in cells]
            if set(map(len, rows)) != {width}:
                return [column]
            for item_column, items in zip(item_columns, zip(*rows, strict=True), strict=True):
                self._fill_column(item_column, block_index, items)
        return item_columns

    def _is_last_cell_truncated(self, text: str) -> bool:
        """Return whether the last cell of `text` is shorter than nearly all the numbers above."""
        lines = text.split("\n")[-MAX_REFERENCE_LINE_COUNT:]
        *previous_cells, last_cell = (
            line.rpartition(self._delimiter)[2].strip(" -\n") for line in lines
        )
        lengths = sorted(len(cell) for cell in previous_cells if cell)
        if len(lengths) < MIN_REFERENCE_LINE_COUNT:
            return False
        min_length = lengths[len(lengths) * TRUNCATED_LENGTH_PERCENTILE // 100]
        return (
            0 < len(last_cell) < min_length
            and not is_non_numeric(previous_cells[-1])
            and self._delimiter in lines[-1]
        )

    def _set_truncation_note(self, row_number: int) -> None:
        note = f"Row {row_number}, the last, is cut short, so its last cell is not used."
        self._table.notes = [note]


def _is_end_of_file(remaining_lines: Iterator[str]) -> bool:
    """Consume some of `remaining_lines`, and return whether they are all blank."""
    return not "".join(islice(remaining_lines, END_OF_FILE_LOOKAHEAD_LINE_COUNT)).strip()
