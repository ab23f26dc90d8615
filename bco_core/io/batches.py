"""Read a long log as consecutive tables, so that memory does not grow with its length."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from bco_core.arrays import Numbers
from bco_core.io.file_tree import ReadBudget
from bco_core.io.table import ColumnTable
from bco_core.progress import Progress, ProgressGenerator

# In multiples of the batch size. A reader looks this far ahead, so the last batch is never short.
LOOKAHEAD_RATIO = 1.5
MIN_BATCH_RATIO = 0.25

type BatchStream = Generator[Progress | ColumnTable]
"""Yields each batch of a log in order, with the progress of reading it."""


def iter_first_batch(
    open_stream: Callable[[ReadBudget], BatchStream], budget: ReadBudget
) -> ProgressGenerator[ColumnTable]:
    """Return the stream's first table. If more follow, its `later_batches` reopens the stream."""

    def iter_later_batches() -> Iterator[ColumnTable]:
        with closing(open_stream(budget.renew())) as stream:
            yield from islice((item for item in stream if isinstance(item, ColumnTable)), 1, None)

    with closing(open_stream(budget)) as stream:
        while isinstance(item := next(stream), Progress):
            yield item
    if item.end_fraction < 1:
        item.later_batches = iter_later_batches
    return item


def iter_tables(first_table: ColumnTable) -> Iterator[ColumnTable]:
    """Yield every batch of a log, given its first."""
    yield first_table
    if first_table.later_batches:
        yield from first_table.later_batches()


def update_tables(first_table: ColumnTable, update: Callable[[ColumnTable], None]) -> None:
    """Call `update` on `first_table` now, and on each later batch as it is read."""
    update(first_table)
    if later_batches := first_table.later_batches:

        def iter_updated_batches() -> Iterator[ColumnTable]:
            for table in later_batches():
                update(table)
                yield table

        first_table.later_batches = iter_updated_batches


def find_episode_start(episode_ids: Numbers, batch_size: int) -> int | None:
    """Return the episode start nearest to row `batch_size` that leaves no short batch, or None.

    >>> find_episode_start(np.repeat([0, 1, 2], [3, 6, 3]), 8)
    9
    """
    starts = np.flatnonzero(episode_ids[1:] != episode_ids[:-1]) + 1
    min_row_count = MIN_BATCH_RATIO * batch_size
    starts = starts[(starts >= min_row_count) & (starts <= len(episode_ids) - min_row_count)]
    return int(starts[np.abs(starts - batch_size).argmin()]) if len(starts) else None


class RowQueue:
    """Regroups a non-empty stream of named arrays into runs of any number of rows."""

    def __init__(self, chunks: Iterable[dict[str, Numbers]]) -> None:
        self._chunks = iter(chunks)
        self._pending: dict[str, Numbers] = {}

    def take_rows(self, row_count: int) -> dict[str, Numbers]:
        """Return the next `row_count` rows, or fewer if the stream ends."""
        chunks = [self._pending] if self._pending else []
        available_count = sum(map(count_rows, chunks))
        while (available_count < row_count or not chunks) and (chunk := next(self._chunks, None)):
            chunks.append(chunk)
            available_count += count_rows(chunk)
        if len(chunks) < 2:
            arrays = chunks[0] if chunks else {}
        else:
            arrays = {key: np.concatenate([chunk[key] for chunk in chunks]) for key in chunks[0]}
        self._pending = slice_rows(arrays, slice(row_count, None))
        return slice_rows(arrays, slice(row_count))


def count_rows(arrays: dict[str, Numbers]) -> int:
    """Return the length that all of `arrays` share."""
    return len(next(iter(arrays.values()), ()))


def slice_rows(arrays: dict[str, Numbers], rows: slice | Numbers) -> dict[str, Numbers]:
    """Return `rows` of each of `arrays`."""
    return {key: values[rows] for key, values in arrays.items()}
