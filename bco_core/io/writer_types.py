"""The input and output types of every format's exporter."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Integers, Numbers
from bco_core.io.file_tree import FileEntry
from bco_core.io.label_batches import LabelBatches
from bco_core.io.labels import RowLabels
from bco_core.io.table import LABELLED_COLUMN, OUTSIDE_COVERAGE_COLUMN, Column, ColumnTable

MARGINS_KEY = "label_margin"
LEROBOT_FORMAT = "lerobot"
LEROBOT_INDEX_KEYS = ("timestamp", "frame_index", "episode_index", "index", "task_index")
RENAMED_COLUMN_PREFIX = "source."  # For a column whose name a new LeRobot data set needs.
DEFAULT_FPS = 30  # LeRobot's, for a log without a clock.


class LaterBatches(NamedTuple):
    """The labels of a log that has several batches, and a reader of those after the first."""

    all_labels: LabelBatches
    iter_logs: Callable[[], Iterator[LabelledLog]]


class LabelledLog(NamedTuple):
    """An expert's log with its labels, or one batch of it.

    Attributes:
        table: The expert's columns, without those that the labels replace.
        labels: The labels of each row.
        state_names: The names of the state columns, in the file's order.
        time_order: Shape `(row_count,)`: the row indices, sorted by episode and time.
        is_transition_start: Shape `(row_count,)`: True where a transition starts.
        output_path: The path of the labelled copy.
        interval: The seconds between two rows, if either log has a clock.
        batches: The rest of the log, if this is the first of several batches.
        column_dtypes: The dtypes that columns must have to match the other batches.
    """

    table: ColumnTable
    labels: RowLabels
    state_names: list[str]
    time_order: Integers
    is_transition_start: Booleans
    output_path: Path
    interval: float | None = None
    batches: LaterBatches | None = None
    column_dtypes: Mapping[Column, np.dtype[Any]] = {}

    @property
    def all_labels(self) -> LabelBatches:
        """The labels of this batch and of every later one."""
        return self.batches.all_labels if self.batches else LabelBatches.from_labels(self.labels)

    def iter_batches(self) -> Iterator[LabelledLog]:
        """Yield each batch as a log of its own, reading the later ones again."""
        yield self._replace(batches=None)
        if self.batches:
            yield from self.batches.iter_logs()

    @property
    def array_labels(self) -> RowLabels:
        """The labels to write in a format without empty cells, which omits a withheld action."""
        return self.labels.drop_withheld_actions()

    def build_label_arrays(
        self, row_indices: Integers | None = None, action_template: Numbers | None = None
    ) -> dict[str, Numbers]:
        """Return the actions, margins and flags as arrays, for a format without empty cells.

        Args:
            row_indices: The rows to include. By default, all.
            action_template: The file's existing actions. Their dtype and row shape are reused if
                they can represent the labels.
        """
        labels = self.array_labels
        dtype, row_shape = _select_action_layout(labels, action_template)
        arrays: dict[str, Numbers] = {
            "actions": labels.values.astype(dtype, order="C").reshape(-1, *row_shape),
            MARGINS_KEY: labels.margins.astype(np.float32, order="C"),
            LABELLED_COLUMN: labels.is_labelled,
            OUTSIDE_COVERAGE_COLUMN: labels.is_outside_coverage,
        }
        if row_indices is None:
            return arrays
        return {key: array.take(row_indices, axis=0) for key, array in arrays.items()}


def select_frames(time_order: Integers, is_transition_start: Booleans) -> Integers:
    """Return the rows that start or end a transition, in time order: LeRobot's frames."""
    is_start = is_transition_start[time_order]
    return time_order[is_start | np.append(False, is_start[:-1])]


def _select_action_layout(
    labels: RowLabels, template: Numbers | None
) -> tuple[np.dtype[Any], tuple[int, ...]]:
    """Return the dtype of the action array, and the shape of one of its rows."""
    space = labels.action_space
    action_count = len(space.names)
    has_integer_levels = space.is_discrete.all() and all(
        level % 1 == 0 for actuator in space.actuators for level in actuator.levels
    )
    is_integral = has_integer_levels and (labels.values == labels.values.round()).all()
    if (
        template is not None
        and template[:1].size == action_count
        and (is_integral or template.dtype.kind == "f")
    ):
        return template.dtype, template.shape[1:]
    if is_integral:
        return np.dtype(np.int64), () if action_count == 1 else (action_count,)
    return np.dtype(np.float32), (action_count,)


type FileWriter = Callable[[IO[bytes]], Any]
"""Writes a file's content to an empty stream that is open for reading and writing."""

type DirectoryContents = dict[str, FileWriter | FileEntry]
"""For each relative path in a directory, its writer, or an input file to copy unchanged."""

type Exporter = Callable[[LabelledLog], FileWriter | DirectoryContents]
"""Converts a labelled log to one format: a single file or a directory."""


def make_bytes_writer(content: bytes) -> FileWriter:
    """Return a writer that writes `content`."""
    return lambda file: file.write(content)
