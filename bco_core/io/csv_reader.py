"""Read CSV and TSV files in blocks of lines, in time and memory linear in the file's size."""

import io
import math
from collections.abc import Callable
from typing import IO

import numpy as np

from bco_core.formatting import format_list
from bco_core.io.csv_blocks import TableBuilder
from bco_core.io.csv_header import HEADER_SEARCH_LINE_COUNT, Header, find_header
from bco_core.io.csv_unnamed import name_columns
from bco_core.io.numeric_blocks import select_block_parser
from bco_core.io.options import LearnerColumns, LogError, Options
from bco_core.io.table import ColumnTable
from bco_core.progress import Progress, ProgressGenerator

BLOCK_CHARACTERS_PER_COLUMN = 40_000  # Smaller blocks add overhead, and larger ones use memory.
PREVIEW_BLOCK_RATIO = 4  # If only the first rows are needed, blocks are this much smaller.
MAX_LINE_LENGTH = 200_000
LINE_COUNT_CHUNK_BYTES = 1 << 18
# A log has too few letters to choose among more: one ° would be detected as Japanese.
AUTO_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def iter_read_csv(
    name: str,
    file: IO[bytes],
    options: Options,
    is_known_column: Callable[[str], bool],
    keep_text: bool,
    learner_columns: LearnerColumns | None = None,
) -> ProgressGenerator[ColumnTable]:
    """Read a delimited text table from a seekable `file`.

    With `keep_text`, the text of each number is retained, so that a copy has the same digits.
    """
    line_count, encoding_sample = _scan_file(file)
    byte_count = file.tell()
    encoding = options.encoding
    if encoding == "auto":
        encoding = _detect_encoding(name, encoding_sample)
    del encoding_sample
    file.seek(0)
    try:
        with io.TextIOWrapper(file, encoding) as stream:
            leading_lines = _read_leading_lines(name, stream)
            header = find_header(name, leading_lines, is_known_column)
            options.limits.check_shape(name, line_count - header.data_line_index, len(header.names))
            parse_block = select_block_parser(len(header.names), byte_count)
            builder = TableBuilder(name, header, line_count, parse_block, keep_text=keep_text)
            block_length = BLOCK_CHARACTERS_PER_COLUMN * len(header.names)
            if options.first_rows:
                block_length //= PREVIEW_BLOCK_RATIO
            text = "".join(leading_lines[header.data_line_index :])
            while text and builder.row_number < (options.first_rows or math.inf):
                builder.add_block(text, stream)
                yield Progress(file.tell() / byte_count)
                text = stream.read(block_length) + stream.readline()
    except UnicodeError as error:
        raise _make_encoding_error(name, encoding) from error
    table = builder.build_table()
    options.limits.check_shape(name, table.row_count, len(table.columns))
    if encoding != "utf-8":
        table.format_description += f", in {encoding}"
    _add_skipped_rows_note(table, header, leading_lines)
    if not header.has_names:
        name_columns(table, options, learner_columns)
    return table


def _detect_encoding(name: str, content: bytes) -> str:
    # In the browser, this import downloads the library.
    from charset_normalizer import from_bytes

    # An empty sample turns off the scoring of text as natural language, which reads UTF-8 "θ" in a
    # short log as Windows-1252 "Î¸". The match is then the first encoding that decodes every byte.
    match = from_bytes(
        content, cp_isolation=AUTO_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
    ).best()
    if match is None:
        raise _make_encoding_error(name, "utf-8")
    return match.encoding.replace("_", "-")


def _make_encoding_error(name: str, encoding: str) -> LogError:
    return LogError(
        f"{name} is not {encoding.upper()} text. Save it as CSV UTF-8, or name its encoding with "
        "`encoding`."
    )


def _scan_file(file: IO[bytes]) -> tuple[int, bytes]:
    """Return the number of lines, and the chunks that can show the encoding.

    Nothing is parsed, so that an oversized file is rejected at once.
    """
    sample_chunks: list[bytes] = []
    line_feed_count = 0
    carriage_return_count = 0
    last_byte = b"\n"
    while chunk := file.read(LINE_COUNT_CHUNK_BYTES):
        byte_values = np.frombuffer(chunk, np.uint8)
        line_feed_count += int(np.count_nonzero(byte_values == ord("\n")))
        if b"\r" in chunk:
            carriage_return_count += int(np.count_nonzero(byte_values == ord("\r")))
        if not (sample_chunks and chunk.isascii()):  # The first is kept, whatever it holds.
            sample_chunks.append(chunk)
        last_byte = chunk[-1:]
    has_unterminated_line = last_byte not in b"\r\n"
    return max(line_feed_count, carriage_return_count) + has_unterminated_line, b"".join(
        sample_chunks
    )


def _read_leading_lines(name: str, stream: IO[str]) -> list[str]:
    """Return the lines in which to search for the header, with "" for any past the end."""
    lines = [stream.readline(MAX_LINE_LENGTH) for _ in range(HEADER_SEARCH_LINE_COUNT)]
    if max(map(len, lines)) == MAX_LINE_LENGTH:
        raise LogError(f"{name} has a line over the limit of {MAX_LINE_LENGTH:,} characters.")
    return [line.replace("\0", "").removeprefix("\ufeff") for line in lines]


def _add_skipped_rows_note(table: ColumnTable, header: Header, leading_lines: list[str]) -> None:
    """Report any rows between the header and the data, such as a row of units."""
    line_indices = range(header.line_index + 1, header.data_line_index)
    if row_numbers := [index + 1 for index in line_indices if leading_lines[index].strip()]:
        table.notes.append(
            f"Skipped row {format_list(row_numbers)} under the header: it has no numbers."
        )
