"""Store labels in a LeRobot data set: actions as a feature, and the rest as a score file.

LeRobot merges only data sets with identical features, and computes statistics of every feature. So
margins, which can be infinite, go in `scores/`, its directory for per-frame values.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from bco_core.actions import make_column_names
from bco_core.arrays import Numbers
from bco_core.io.batches import count_rows, slice_rows
from bco_core.io.formats.lerobot_files import ACTION_FEATURE_KEYS, STATE_FEATURE_KEYS, flatten_names
from bco_core.io.formats.named_arrays import Arrays, concatenate_arrays
from bco_core.io.formats.parquet_files import write_arrays
from bco_core.io.labels import RECORD_KEY, RowLabels
from bco_core.io.options import LogError
from bco_core.io.table import LABELLED_COLUMN, OUTSIDE_COVERAGE_COLUMN
from bco_core.io.writer_types import MARGINS_KEY, LabelledLog

SCORES_PATH = "scores/bco_labels.parquet"
SCORE_INDEX_KEYS = ("index", "episode_index", "frame_index")
# A frame without a score was recorded after the labelling, so its action is exact.
UNSCORED_VALUES = {MARGINS_KEY: 0, LABELLED_COLUMN: 1, OUTSIDE_COVERAGE_COLUMN: 0}


class ActionFeature(NamedTuple):
    """The labels' feature. `joint_names` is None if the learner's actions had no names."""

    key: str
    width: int
    joint_names: list[str] | None

    @classmethod
    def from_labels(cls, labelled: LabelledLog) -> ActionFeature:
        """Split action names such as `action.elbow` into a feature key and joint names."""
        names = labelled.array_labels.action_space.names
        key = "actions" if all(re.match(r"actions([._]|$)", name) for name in names) else "action"
        if names == make_column_names(key, len(names)):
            return cls(key, len(names), None)
        return cls(key, len(names), [name.removeprefix(f"{key}.") for name in names])

    @property
    def column_names(self) -> list[str]:
        """The names with which the actions read back."""
        if self.joint_names is None:
            return make_column_names(self.key, self.width)
        return [f"{self.key}.{name}" for name in self.joint_names]

    def describe(self, source_features: dict[str, Any]) -> dict[str, Any]:
        """Return the entry for `info.json`, in the form that the source has for the same joints."""
        description = {"dtype": "float32", "shape": [self.width], "names": self.joint_names}
        for key in (*ACTION_FEATURE_KEYS, *STATE_FEATURE_KEYS):
            source = source_features.get(key)
            if isinstance(source, dict) and flatten_names(source.get("names")) == self.joint_names:
                return source | description | {"names": source["names"]}
        return description

    def build_arrays(self, labels: RowLabels) -> Arrays:
        """Return the feature's values, by its key."""
        return {self.key: convert_feature(labels.drop_withheld_actions().values)}


def convert_feature(values: Numbers) -> Numbers:
    """Convert shape `(row_count, width)` to float32. LeRobot stores a width of 1 as a scalar."""
    floats = values.astype(np.float32, order="C")
    return floats[:, 0] if floats.shape[1] == 1 else floats


def build_score_arrays(labels: RowLabels) -> Arrays:
    """Return the margins and the flags."""
    return {
        MARGINS_KEY: convert_feature(labels.drop_withheld_actions().margins),
        LABELLED_COLUMN: labels.is_labelled,
        OUTSIDE_COVERAGE_COLUMN: labels.is_outside_coverage,
    }


def write_scores(
    file: IO[bytes], labelled: LabelledLog, info: dict[str, Any], chunks: Iterable[Arrays]
) -> None:
    """Write the score file, with the metadata that LeRobot's `load_scores` checks."""
    action_names = labelled.array_labels.action_space.names
    column_names = ActionFeature.from_labels(labelled).column_names
    name_by_action = dict(zip(action_names, column_names, strict=True))
    record = labelled.labels.record
    doubts = {name_by_action[name]: reasons for name, reasons in record.doubts.items()}
    record_text = record._replace(actions=column_names, doubts=doubts).to_json()
    identity = {
        # LeRobot keeps the data set `owner/name` in a directory that ends with that path.
        "repo_id": "/".join(labelled.output_path.absolute().parts[-2:]),
        "revision": None,
        "total_episodes": info["total_episodes"],
        "total_frames": info["total_frames"],
    }
    metadata = {
        "lerobot.scores.format": "lerobot.scores",
        "lerobot.scores.schema_version": "1",
        "lerobot.scores.dataset": json.dumps(identity),
        "lerobot.scores.info": record_text,
        RECORD_KEY: record_text,
    }
    write_arrays(file, chunks, metadata)


class ScoreReader:
    """Looks up the scores of consecutive batches of frames. Both are in order of episode."""

    def __init__(self, name: str, chunks: Iterator[Arrays]) -> None:
        self._name = name
        self._chunks = chunks
        self._pending: list[Arrays] = []

    def read_scores(self, frames: Arrays) -> Arrays:
        """Return the score columns, with one row for each row of `frames`."""
        last_episode = frames["episode_index"].max()
        while not self._pending or self._pending[-1]["episode_index"][-1] <= last_episode:
            chunk = next(self._chunks, None)
            if chunk is None:
                break
            if missing_keys := {*SCORE_INDEX_KEYS, *UNSCORED_VALUES} - chunk.keys():
                raise LogError(f"{self._name} is damaged: it has no column {min(missing_keys)}.")
            self._pending.append(chunk)
        if not self._pending:
            raise LogError(f"{self._name} is damaged: it has no rows.")
        scores = concatenate_arrays([(self._name, chunk) for chunk in self._pending])
        start = np.searchsorted(scores["episode_index"], last_episode, "right")
        self._pending = [slice_rows(scores, np.arange(start - 1, count_rows(scores)).clip(0))]

        score_keys, frame_keys = _compute_frame_keys(scores), _compute_frame_keys(frames)
        rows = np.searchsorted(score_keys, frame_keys).clip(max=len(score_keys) - 1)
        is_unscored = score_keys[rows] != frame_keys
        matched = {key: scores[key][rows] for key in scores if key not in SCORE_INDEX_KEYS}
        if is_unscored.any():
            for key, values in matched.items():
                matched[key] = values.astype(object if values.dtype == object else float)
                matched[key][is_unscored] = UNSCORED_VALUES.get(key)
        return matched


def get_frame_indices(frames: Arrays) -> Numbers:
    """Return `frame_index` of whole episodes or, if it is missing, count each episode's rows."""
    if "frame_index" in frames:
        return frames["frame_index"].astype(np.int64)
    rows = np.arange(count_rows(frames))
    is_start = np.diff(frames["episode_index"], prepend=np.nan) != 0
    start_rows = np.where(is_start, rows, 0)
    frame_indices: Numbers = rows - np.maximum.accumulate(start_rows)
    return frame_indices.astype(np.int64)


def _compute_frame_keys(frames: Arrays) -> Numbers:
    keys: Numbers = frames["episode_index"].astype(np.int64) * 2**32 + get_frame_indices(frames)
    return keys
