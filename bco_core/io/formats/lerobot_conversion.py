"""Convert a labelled log of any format to a new LeRobot v3.0 data set."""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from pathlib import PurePath
from typing import IO, Any, NamedTuple

import numpy as np

from bco_core.arrays import Integers
from bco_core.io.batches import slice_rows
from bco_core.io.formats import lerobot_v3
from bco_core.io.formats.conversion import extract_columns, iter_uniform_batches
from bco_core.io.formats.lerobot_files import INFO_PATH, STATISTICS_PATH, make_json_writer
from bco_core.io.formats.lerobot_labels import (
    SCORE_INDEX_KEYS,
    SCORES_PATH,
    ActionFeature,
    build_score_arrays,
    convert_feature,
    get_frame_indices,
    write_scores,
)
from bco_core.io.formats.lerobot_statistics import StatisticsCollector
from bco_core.io.formats.named_arrays import Arrays
from bco_core.io.formats.parquet_files import write_arrays
from bco_core.io.spool import Spool
from bco_core.io.writer_types import (
    DEFAULT_FPS,
    LEROBOT_INDEX_KEYS,
    RENAMED_COLUMN_PREFIX,
    DirectoryContents,
    LabelledLog,
    select_frames,
)

STATE_KEY = "observation.state"
MAX_FPS_ROUNDING = 0.01  # LeRobot expects an integer. A rate further from one is kept as it is.


class _ConvertedBatch(NamedTuple):
    """One data file. `load_arrays` returns its features, and its rows of the score file."""

    episode_lengths: Integers
    load_arrays: Callable[[], tuple[Arrays, Arrays]]


def export_lerobot(labelled: LabelledLog) -> DirectoryContents:
    """Return the files of a data set that has a data file for each batch of `labelled`."""
    dataset = _NewDataset(labelled)
    contents: DirectoryContents = {
        lerobot_v3.format_path(lerobot_v3.DATA_PATH, index): partial(dataset.write_data, index)
        for index in range(labelled.all_labels.batch_count)
    }
    return contents | {
        SCORES_PATH: dataset.write_scores,
        STATISTICS_PATH: dataset.write_statistics,
        lerobot_v3.EPISODES_PATH: dataset.write_episodes,
        lerobot_v3.TASKS_PATH: partial(
            lerobot_v3.write_task_table, text_by_index={0: dataset.task}
        ),
        INFO_PATH: lambda file: make_json_writer(dataset.build_info())(file),
    }


def _round_fps(interval: float | None) -> float:
    """Return the frame rate for a sampling `interval` in seconds.

    >>> _round_fps(0.03334), _round_fps(0.08), _round_fps(None)
    (30, 12.5, 30)
    """
    fps = 1 / interval if interval else DEFAULT_FPS
    return round(fps) if abs(round(fps) - fps) <= MAX_FPS_ROUNDING * fps else float(f"{fps:.4g}")


class _NewDataset:
    """Converts the log once, when the first file is written, and writes each file from that."""

    def __init__(self, labelled: LabelledLog) -> None:
        self.task = PurePath(labelled.table.name).stem
        self._labelled = labelled
        self._action = ActionFeature.from_labels(labelled)
        self._fps = _round_fps(labelled.interval)

    def write_data(self, index: int, file: IO[bytes]) -> None:
        batch = self._conversion[0][index]
        features, _ = batch.load_arrays()
        write_arrays(file, [features], row_group_sizes=batch.episode_lengths.tolist())

    def write_scores(self, file: IO[bytes]) -> None:
        chunks = (batch.load_arrays()[1] for batch in self._conversion[0])
        write_scores(file, self._labelled, self.build_info(), chunks)

    def write_statistics(self, file: IO[bytes]) -> None:
        make_json_writer(self._conversion[1].summarise_all_rows())(file)

    def write_episodes(self, file: IO[bytes]) -> None:
        batches, collector = self._conversion
        episode_counts = [len(batch.episode_lengths) for batch in batches]
        file_numbers = np.repeat(np.arange(len(batches)), episode_counts)
        lerobot_v3.write_episode_table(
            file,
            self._compute_boundaries(),
            collector.concatenate_episodes(),
            [[self.task]] * len(file_numbers),
            lerobot_v3.build_file_columns("data", file_numbers),
        )

    def build_info(self) -> dict[str, Any]:
        boundaries = self._compute_boundaries()
        state_names = self._labelled.state_names
        features = {
            STATE_KEY: {"dtype": "float32", "shape": [len(state_names)], "names": state_names},
            self._action.key: self._action.describe({}),
        }
        for key in LEROBOT_INDEX_KEYS:
            dtype = "float32" if key == "timestamp" else "int64"
            features[key] = {"dtype": dtype, "shape": [1], "names": None}
        return lerobot_v3.build_layout_info(has_videos=False) | {
            "robot_type": None,
            "total_episodes": len(boundaries) - 1,
            "total_frames": int(boundaries[-1]),
            "total_tasks": 1,
            "fps": self._fps,
            "splits": {"train": f"0:{len(boundaries) - 1}"},
            "features": features,
        }

    def _compute_boundaries(self) -> Integers:
        lengths = np.concatenate([batch.episode_lengths for batch in self._conversion[0]])
        return np.append(0, lengths.cumsum())

    @cached_property
    def _conversion(self) -> tuple[list[_ConvertedBatch], StatisticsCollector]:
        collector = StatisticsCollector(self._labelled.all_labels.boundaries[-1])
        spool = Spool()
        batches = []
        frame_count = episode_count = 0
        for labelled in iter_uniform_batches(self._labelled):
            arrays = self._convert_batch(labelled, frame_count, episode_count)
            features, _ = arrays
            lengths = np.bincount(features["episode_index"] - episode_count)
            collector.add_episodes(features, np.append(0, lengths.cumsum()))
            load_arrays = (
                spool.store_value(arrays) if self._labelled.batches else partial(copy, arrays)
            )
            batches.append(_ConvertedBatch(lengths, load_arrays))
            frame_count += int(lengths.sum())
            episode_count += len(lengths)
        return batches, collector

    def _convert_batch(
        self, labelled: LabelledLog, first_frame: int, first_episode: int
    ) -> tuple[Arrays, Arrays]:
        """Return the features and scores. Frames are evenly spaced, so a gap ends an episode."""
        rows = select_frames(labelled.time_order, labelled.is_transition_start)
        labels = labelled.labels.take_rows(rows)
        columns = slice_rows(extract_columns(labelled), rows)
        states = np.stack([columns.pop(name) for name in labelled.state_names], axis=1)
        is_start = np.append(True, ~labelled.is_transition_start[rows[:-1]])
        episode_indices = first_episode - 1 + is_start.cumsum(dtype=np.int64)
        frame_indices = get_frame_indices({"episode_index": episode_indices})
        features = {
            STATE_KEY: convert_feature(states),
            **self._action.build_arrays(labels),
            "timestamp": (frame_indices / self._fps).astype(np.float32),
            "frame_index": frame_indices,
            "episode_index": episode_indices,
            "index": first_frame + np.arange(len(rows), dtype=np.int64),
            "task_index": np.zeros(len(rows), np.int64),
        }
        scores = {key: features[key] for key in SCORE_INDEX_KEYS} | build_score_arrays(labels)
        for name, values in columns.items():
            is_reserved = name in features or name in scores
            scores[RENAMED_COLUMN_PREFIX + name if is_reserved else name] = values
        return features, scores
