"""Treat subsets of a table's rows as streams, and build the table of their aligned rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.io.column_roles import ColumnRoles
from bco_core.io.formats.named_arrays import BLOCK_ROW_COUNT, build_column
from bco_core.io.formats.streams.alignment import NO_SAMPLE, Alignment
from bco_core.io.formats.streams.fields import Stream
from bco_core.io.table import Column, ColumnTable, Topic
from bco_core.io.time_parsing import read_times

type SourceRows = dict[Stream, Integers]
"""For each stream, the index in the table of each of its samples."""


def read_row_times(table: ColumnTable, roles: ColumnRoles) -> Floats | None:
    """Return each row's time in seconds, or else its step, or None if the table has neither."""
    column = roles.find_column("time") or roles.find_column("step")
    return read_times(table, column)[0] if column else None


def build_streams(
    table: ColumnTable, roles: ColumnRoles, times: Floats, groups: Sequence[tuple[Topic, Integers]]
) -> SourceRows:
    """Return a stream for each `(topic, row indices)` of `groups`, in their order.

    Without an episode column, an episode starts where the time decreases.
    """
    has_time = np.isfinite(times)
    row_groups = [rows[has_time[rows]] for _, rows in groups]
    row_episodes: Integers
    episode_groups: list[Integers]
    if episode_column := roles.find_column("episode"):
        codes = episode_column.numbers
        if episode_column.non_numeric_count:
            codes = table.factorise_column(episode_column)[0].astype(float)
        row_episodes = np.unique(codes, return_inverse=True)[1]
        episode_groups = [row_episodes[rows] for rows in row_groups]
    else:
        episode_groups = [_count_restarts(times[rows]) for rows in row_groups]
        row_episodes = _count_restarts(times)
        # Otherwise the streams follow one another in the file, each with all of its episodes.
        if row_episodes[-1] == max(episodes.max(initial=0) for episodes in episode_groups):
            episode_groups = [row_episodes[rows] for rows in row_groups]
    source_rows = {}
    for (topic, _), rows, episodes in zip(groups, row_groups, episode_groups, strict=True):
        order = np.lexsort([times[rows], episodes])
        sorted_rows = rows[order]
        stream = Stream(topic, times[sorted_rows], episodes[order])
        source_rows[stream] = sorted_rows
    return source_rows


def build_aligned_table(
    table: ColumnTable,
    alignment: Alignment,
    source_rows: SourceRows,
    sources: Sequence[tuple[Column, Stream | None]],
) -> ColumnTable:
    """Return the table that has a column for each `(column, stream)` of `sources`.

    A column without a stream, such as the time, is read in the rows of the row stream.
    """
    row_indices: Mapping[Stream | None, Integers] = {
        stream: np.where(indices == NO_SAMPLE, NO_SAMPLE, source_rows[stream][indices])
        for stream, indices in alignment.sample_indices.items()
    }
    main_rows = row_indices[alignment.row_stream]
    block_boundaries = [*range(0, len(main_rows), BLOCK_ROW_COUNT), len(main_rows)]
    return ColumnTable(
        table.name,
        [
            _take_rows(table, column, row_indices.get(stream, main_rows), block_boundaries)
            for column, stream in sources
        ],
        table.row_numbers[main_rows],
        block_boundaries,
        table.format_description,
        notes=table.notes + alignment.notes,
        suffix=table.suffix,
        streams=alignment.timings,
        warnings=table.warnings + alignment.warnings,
    )


def list_cell_texts(table: ColumnTable, column: Column) -> list[str]:
    """Return the text of every cell of `column`."""
    blocks = range(table.block_count)
    return [cell for index in blocks for cell in table.get_cell_texts(column, index)]


def _count_restarts(times: Floats) -> Integers:
    is_restart = np.diff(times, prepend=-np.inf) < 0
    return is_restart.cumsum()


def _take_rows(
    table: ColumnTable, column: Column, row_indices: Integers, block_boundaries: list[int]
) -> Column:
    """Return the cells of `column` at `row_indices`, with an empty cell for `NO_SAMPLE`."""
    if column.non_numeric_count:
        cells = np.array([*list_cell_texts(table, column), ""], object)[row_indices]
    else:
        cells = np.where(row_indices == NO_SAMPLE, np.nan, column.numbers[row_indices])
    new_column = build_column(column.name, cells, block_boundaries)
    return replace(new_column, declared_role=column.declared_role, is_optional=column.is_optional)
