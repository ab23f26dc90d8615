"""The data files, scores and statistics of a LeRobot data set's labelled copy."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain, pairwise
from typing import IO, Any

import numpy as np

from bco_core.arrays import Integers
from bco_core.io.batches import RowQueue
from bco_core.io.formats.conversion import extract_column_values, iter_uniform_batches
from bco_core.io.formats.lerobot_files import (
    ACTION_FEATURE_KEYS,
    SourceDataset,
    list_video_keys,
    omit_keys,
)
from bco_core.io.formats.lerobot_labels import (
    ActionFeature,
    build_score_arrays,
    get_frame_indices,
    write_scores,
)
from bco_core.io.formats.lerobot_statistics import StatisticsCollector
from bco_core.io.formats.named_arrays import LABEL_METADATA_KEYS, Arrays
from bco_core.io.formats.parquet_files import copy_parquet, iter_chunks
from bco_core.io.options import LogError
from bco_core.io.writer_types import LabelledLog


class DatasetCopy:
    """How a labelled copy differs from its source. No method holds more than a batch of rows.

    Attributes:
        file_boundaries: Data file k has the rows `file_boundaries[k]:file_boundaries[k + 1]`.
        episode_boundaries: The same for each episode.
        episode_index_map: From the source's episode index to the copy's.
        renumbered_keys: The index features that the copy rewrites. LeRobot loads a subset of a data
            set only if they are consecutive from 0.
        dropped_keys: The source's features that the copy lacks or replaces.
    """

    def __init__(self, source: SourceDataset, labelled: LabelledLog) -> None:
        self.source = source
        self.labelled = labelled
        self.action = ActionFeature.from_labels(labelled)
        self.file_boundaries = [0]
        self.renumbered_keys: set[str] = set()
        self.episode_index_map: dict[int, int] = {}
        self.episode_boundaries = self._scan_indices()
        table = labelled.table
        replaced_keys = {
            key
            for key in source.numeric_keys
            if key in (*ACTION_FEATURE_KEYS, *LABEL_METADATA_KEYS)
            or set(table.column_groups[key]) - set(table.columns)
        }
        self.dropped_keys = replaced_keys | {*source.missing_video_keys}

    @property
    def changed_keys(self) -> set[str]:
        """The features whose stored statistics do not apply to the copy."""
        return {*self.dropped_keys, *self.renumbered_keys, self.action.key}

    @property
    def retained_keys(self) -> set[str]:
        """The numeric features that are copied unchanged."""
        return set(self.source.numeric_keys) - self.changed_keys

    @cached_property
    def info(self) -> dict[str, Any]:
        """The fields of `info.json` that v2 and v3 have in common, updated for the copy."""
        source_info = self.source.info
        features = omit_keys(source_info["features"], self.dropped_keys)
        features[self.action.key] = self.action.describe(source_info["features"])
        info = source_info | {"features": features, "total_frames": self.file_boundaries[-1]}
        episode_count = len(self.episode_index_map)
        if info.get("total_episodes") != episode_count:
            info |= {"total_episodes": episode_count, "splits": {"train": f"0:{episode_count}"}}
        if self.source.missing_video_keys and not list_video_keys(features):
            info["video_path"] = None
        return info

    def write_data_file(self, path: str, file_number: int, file: IO[bytes]) -> None:
        """Copy the source's data file at `path`, with the labels."""
        stop = self.file_boundaries[file_number]

        def take_added_rows(row_count: int) -> Arrays:
            nonlocal stop
            stop += row_count
            return self._build_added_arrays(stop - row_count, stop)

        entry = self.source.tree[path]
        copy_parquet(entry, self.source.limits, file, take_added_rows, self.dropped_keys)

    def write_scores(self, file: IO[bytes]) -> None:
        """Write the margins and flags, and the extra columns of an earlier score file."""
        write_scores(file, self.labelled, self.info, self._iter_scores())

    def collect_statistics(self, retained_keys: Collection[str]) -> StatisticsCollector:
        """Compute the statistics of the features that the copy writes, and of `retained_keys`."""
        collector = StatisticsCollector(self.file_boundaries[-1])
        queue = self._open_features(retained_keys)
        boundaries = self.episode_boundaries
        for start, stop in pairwise(self.labelled.all_labels.boundaries):
            arrays = queue.take_rows(stop - start) if retained_keys else {}
            arrays = {key: values for key, values in arrays.items() if key in retained_keys}
            batch_boundaries = boundaries[(boundaries >= start) & (boundaries <= stop)] - start
            collector.add_episodes(arrays | self._build_added_arrays(start, stop), batch_boundaries)
        return collector

    def _scan_indices(self) -> Integers:
        """Fill the attributes that describe the rows, and return the episode boundaries."""
        starts: list[int] = []
        row_count, last_episode = 0, np.nan
        for path in self.source.data_paths:
            entry = self.source.tree[path]
            for chunk in iter_chunks(entry, self.source.limits, ("episode_index", "index")):
                episodes = chunk["episode_index"]
                rows = np.arange(row_count, row_count + len(episodes))
                is_start = np.diff(episodes, prepend=last_episode) != 0
                for episode, row in zip(episodes[is_start], rows[is_start], strict=True):
                    self.episode_index_map[int(episode)] = len(starts)
                    starts.append(int(row))
                if not np.array_equal(chunk.get("index", rows), rows):
                    self.renumbered_keys.add("index")
                row_count, last_episode = row_count + len(episodes), episodes[-1]
            self.file_boundaries.append(row_count)
        name = self.labelled.table.name
        if len(self.episode_index_map) != len(starts):
            raise LogError(f"{name} has an episode whose rows are not contiguous.")
        if row_count != self.labelled.all_labels.boundaries[-1]:
            raise LogError(f"{name} has changed since it was read.")
        if any(old != new for old, new in self.episode_index_map.items()):
            self.renumbered_keys.add("episode_index")
        return np.array([*starts, row_count])

    def _build_indices(self, start: int, stop: int) -> Arrays:
        rows = np.arange(start, stop, dtype=np.int64)
        episode_indices = np.searchsorted(self.episode_boundaries, rows, "right") - 1
        return {"episode_index": episode_indices.astype(np.int64), "index": rows}

    def _build_added_arrays(self, start: int, stop: int) -> Arrays:
        arrays = self.action.build_arrays(self.labelled.all_labels.read_rows(start, stop))
        if self.renumbered_keys:
            indices = self._build_indices(start, stop)
            arrays |= {key: indices[key] for key in indices if key in self.renumbered_keys}
        return arrays

    def _open_features(self, keys: Collection[str]) -> RowQueue:
        source = self.source
        # The field of a struct is stored under the struct's name.
        names = {"episode_index", *keys, *(key.split(".")[0] for key in keys)}
        return RowQueue(
            chain.from_iterable(
                iter_chunks(source.tree[path], source.limits, names) for path in source.data_paths
            )
        )

    def _iter_scores(self) -> Iterator[Arrays]:
        queue = self._open_features(["frame_index"])
        batches = iter_uniform_batches(self.labelled)  # It reads nothing unless it is advanced.
        for start, stop in pairwise(self.labelled.all_labels.boundaries):
            arrays = self._build_indices(start, stop)
            arrays["frame_index"] = get_frame_indices(queue.take_rows(stop - start))
            arrays |= build_score_arrays(self.labelled.all_labels.read_rows(start, stop))
            if self.source.extra_keys:
                batch = next(batches)
                for column in batch.table.columns:
                    if column.name in self.source.extra_keys:
                        arrays[column.name] = extract_column_values(batch, column)
            yield arrays
