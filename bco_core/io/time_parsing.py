"""Convert a column of times, dates or durations to seconds."""

import re
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from bco_core.arrays import Floats
from bco_core.formatting import sanitise_text
from bco_core.io.cell_parsing import is_non_numeric
from bco_core.io.column_values import read_numeric_column
from bco_core.io.table import Cell, Column, ColumnTable, normalise_column_name

SECONDS_BY_UNIT_PATTERN = {
    "s|secs?|seconds": 1,
    "ms|msecs?|milli(s|seconds)": 1e-3,
    "min|mins|minutes": 60,
    "[uμ]s|[uμ]secs?|micro(s|seconds)": 1e-6,
    "ns|nsecs?|nano(s|sec|seconds)": 1e-9,
}
MIN_UNIX_SECONDS = 0.9e9  # The year 1998.
MAX_UNIX_SECONDS = 4.2e9  # The year 2103.
MAX_UNIX_INTERVAL_SECONDS = 100  # A longer interval suggests that the unit is smaller.
INTERVAL_SAMPLE_COUNT = 1000
DATE_SAMPLE_COUNT = 9
MONTH_COUNT = 12
TIME_ORIGIN = datetime(2020, 1, 1, tzinfo=UTC)

DURATION_PATTERN = re.compile(r"(?:(\d+) days?,? )?(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)")
# The groups are the text up to the minutes, the seconds, and any suffix.
TIMESTAMP_PATTERN = re.compile(r"(.*?\d:\d\d):(\d\d(?:[.,]\d+)?)(.*)")
# The groups are the day and the month, in either order.
DAY_MONTH_PATTERN = re.compile(r"(?<![\d/.-])(\d\d?)[/.-](\d\d?)[/.-]\d{2,4}\b")


def read_times(table: ColumnTable, column: Column) -> tuple[Floats, str]:
    """Return the times, of shape `(row_count,)`, and their unit: "s", or "" if it is unknown."""
    if column.is_text:
        return _read_timestamps(table, column), "s"
    times = read_numeric_column(table, column).astype(float, copy=False)
    for suffix in ("nanosec", "nsec", "nsecs"):  # ROS splits a timestamp into two columns.
        nanoseconds_name = re.sub("secs?$", suffix, normalise_column_name(column.name))
        nanoseconds_column = table.find_column(nanoseconds_name)
        if nanoseconds_column and nanoseconds_column is not column:
            times = times + nanoseconds_column.numbers / 1e9
    seconds_per_unit = parse_time_unit(column.name) or infer_unix_time_unit(times)
    return (times * seconds_per_unit, "s") if seconds_per_unit else (times, "")


def parse_time_unit(column_name: str) -> float | None:
    """Return the seconds in the unit that ends `column_name`, or None if it has no unit.

    >>> parse_time_unit("Time (ms)"), parse_time_unit("time_usec"), parse_time_unit("times")
    (0.001, 1e-06, None)
    """
    words = re.split(r"[\W_]+", normalise_column_name(column_name).rstrip(")]"))
    for pattern, seconds_per_unit in SECONDS_BY_UNIT_PATTERN.items():
        if re.fullmatch(pattern, words[-1]):
            return seconds_per_unit
    return None


def infer_unix_time_unit(times: Floats) -> float | None:
    """Return the seconds in one unit of `times`, or None if they are not Unix timestamps."""
    min_time, max_time = np.nanmin(times), np.nanmax(times)
    sample_times = times[np.isfinite(times)][:INTERVAL_SAMPLE_COUNT]
    median_interval = np.median(np.diff(sample_times, prepend=min_time))
    for unit in (1, 1e-3, 1e-6, 1e-9):
        is_in_range = MIN_UNIX_SECONDS < min_time * unit <= max_time * unit < MAX_UNIX_SECONDS
        if is_in_range and median_interval * unit < MAX_UNIX_INTERVAL_SECONDS:
            return unit
    return None


def _read_timestamps(table: ColumnTable, column: Column) -> Floats:
    cells = [
        cell.strip()
        for block_index in range(table.block_count)
        for cell in table.get_cell_texts(column, block_index)
    ]
    is_day_first = _infer_day_first(table, column, cells)
    times = np.empty(len(cells))
    for row_index, cell in enumerate(cells):
        try:
            times[row_index] = _parse_seconds(cell, is_day_first=is_day_first)
        except ValueError, OverflowError:
            problem = (
                "is not a time. Use seconds or a date and time, or add the column to `ignore`."
            )
            raise table.make_cell_error(column, Cell(row_index, cell), problem) from None
    return times


def _infer_day_first(table: ColumnTable, column: Column, cells: list[str]) -> bool:
    """Return whether the day precedes the month. Add a note to `table` if that is ambiguous."""
    if not DAY_MONTH_PATTERN.search("".join(cells[:DATE_SAMPLE_COUNT])):
        return False
    distinct_dates = set(DAY_MONTH_PATTERN.findall(" ".join(cells)))
    dates = np.array(list(distinct_dates), int).reshape(-1, 2)
    leading_fields, trailing_fields = dates.T
    if len(dates) <= 1 or dates.max() > MONTH_COUNT:
        return bool(leading_fields.max(initial=0) > MONTH_COUNT)
    # The day is the field that takes more values.
    is_day_first = len(set(leading_fields)) > len(set(trailing_fields))
    table.notes.append(
        f"Column {sanitise_text(column.name)} could have the day or the month first. It was read "
        f"with the {'day' if is_day_first else 'month'} first. Dates like 2024-01-31 are certain."
    )
    return is_day_first


def _parse_seconds(cell: str, *, is_day_first: bool) -> float:
    if match := DURATION_PATTERN.fullmatch(cell):
        fields = (float(text.replace(",", ".")) for text in match.groups("0"))
        days, hours, minutes, seconds = fields
        return 60 * (60 * (24 * days + hours) + minutes) + seconds
    if match := TIMESTAMP_PATTERN.fullmatch(cell):
        # Parsing a date is slow, so the rows of one minute use one cached result.
        minute_start = _parse_datetime(f"{match[1]}:00{match[3]}", is_day_first=is_day_first)
        return minute_start + float(match[2].replace(",", "."))
    return _parse_datetime(cell, is_day_first=is_day_first) if is_non_numeric(cell) else np.nan


@lru_cache(maxsize=64)
def _parse_datetime(text: str, *, is_day_first: bool) -> float:
    """Return the seconds from `TIME_ORIGIN` to the date and time in `text`."""
    from dateutil.parser import parse

    # An abbreviation such as CST names several time zones, so only a numeric offset is used.
    timestamp = parse(
        text, default=TIME_ORIGIN, dayfirst=is_day_first, tzinfos=lambda _, offset: offset or 0
    )
    return (timestamp - TIME_ORIGIN).total_seconds()
