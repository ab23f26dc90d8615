"""The labels of a whole log, loaded one batch at a time."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np

from bco_core.io.labels import RowLabels, concatenate_labels

type ColumnLayout = dict[tuple[str, int], tuple[str, np.dtype[Any]]]
"""The name and dtype of each column that any batch has, by its key in `index_columns`."""


class LabelBatches:
    """Labels for each batch in which the expert's log is read. Only the last one used is kept.

    Attributes:
        boundaries: Batch k has the rows `boundaries[k]:boundaries[k + 1]`.
        column_layout: The columns of the expert's batches. It is empty if there is only one.
    """

    def __init__(
        self,
        load_batch: Callable[[int], RowLabels],
        row_counts: Sequence[int],
        column_layout: ColumnLayout | None = None,
    ) -> None:
        self.load_batch = lru_cache(maxsize=1)(load_batch)
        self.boundaries = list(accumulate(row_counts, initial=0))
        self.column_layout = column_layout or {}

    @classmethod
    def from_labels(cls, labels: RowLabels) -> LabelBatches:
        """Return a single batch."""
        return cls(lambda _: labels, [len(labels.values)])

    @property
    def batch_count(self) -> int:
        """The number of batches."""
        return len(self.boundaries) - 1

    def __iter__(self) -> Iterator[RowLabels]:
        return map(self.load_batch, range(self.batch_count))

    def read_rows(self, start: int, stop: int) -> RowLabels:
        """Return the labels of the log's rows `start:stop`."""
        first_index = min(bisect_right(self.boundaries, start), self.batch_count) - 1
        last_index = max(bisect_right(self.boundaries, stop - 1) - 1, first_index)
        parts = []
        for index in range(first_index, last_index + 1):
            offset = self.boundaries[index]
            rows = slice(max(start - offset, 0), stop - offset)
            parts.append(self.load_batch(index).take_rows(rows))
        return concatenate_labels(parts)
