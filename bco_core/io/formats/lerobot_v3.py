"""The metadata of a new LeRobot v3.0 data set: `info.json`, and its episode and task tables."""

import json
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from bco_core.arrays import Integers
from bco_core.io.formats import arrow
from bco_core.io.formats.arrow import core
from bco_core.io.formats.lerobot_files import DEFAULT_CHUNK_SIZE
from bco_core.io.formats.lerobot_statistics import Statistics
from bco_core.io.formats.parquet_files import write_arrays

DATA_PATH = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO_PATH = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
EPISODES_PATH = "meta/episodes/chunk-000/file-000.parquet"
TASKS_PATH = "meta/tasks.parquet"


def format_path(template: str, file_number: int, video_key: str = "") -> str:
    """Return the path of a data or video file.

    >>> format_path(DATA_PATH, 1002)
    'data/chunk-001/file-002.parquet'
    """
    chunk_index, file_index = divmod(file_number, DEFAULT_CHUNK_SIZE)
    return template.format(chunk_index=chunk_index, file_index=file_index, video_key=video_key)


def build_layout_info(*, has_videos: bool) -> dict[str, Any]:
    """Return the fields of `info.json` that describe the version and its files."""
    return {
        "codebase_version": "v3.0",
        "chunks_size": DEFAULT_CHUNK_SIZE,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "data_path": DATA_PATH,
        "video_path": VIDEO_PATH if has_videos else None,
    }


def build_episode_columns(
    boundaries: Integers, episode_indices: Integers, statistics: Statistics
) -> dict[str, Any]:
    """Return the row ranges and the statistics of some episodes, as columns of their table."""
    starts = boundaries[episode_indices].astype(np.int64)
    stops = boundaries[episode_indices + 1].astype(np.int64)
    columns: dict[str, Any] = {
        "episode_index": episode_indices.astype(np.int64),
        "length": stops - starts,
        "dataset_from_index": starts,
        "dataset_to_index": stops,
    }
    for key, feature_statistics in statistics.items():
        for name, values in feature_statistics.items():
            columns[f"stats/{key}/{name}"] = arrow.build_list_array(values[episode_indices])
    return columns


def build_file_columns(prefix: str, file_numbers: Integers) -> dict[str, Any]:
    """Return the two columns that locate each episode's file under the directory `prefix`."""
    chunk_indices, file_indices = np.divmod(file_numbers.astype(np.int64), DEFAULT_CHUNK_SIZE)
    return {f"{prefix}/chunk_index": chunk_indices, f"{prefix}/file_index": file_indices}


def write_episode_table(
    file: IO[bytes],
    boundaries: Integers,
    statistics: Statistics,
    tasks: Sequence[Sequence[str]],
    file_columns: dict[str, Any],
) -> None:
    """Write one row for each episode. `tasks` has the texts of each episode's tasks."""
    episode_indices = np.arange(len(tasks))
    texts = core.Array([text for texts in tasks for text in texts], core.DataType.string())
    columns = {
        "tasks": arrow.group_items(texts, np.array(list(map(len, tasks)))),
        **file_columns,
        **build_file_columns("meta/episodes", 0 * episode_indices),
    }
    write_arrays(file, [columns | build_episode_columns(boundaries, episode_indices, statistics)])


def write_task_table(file: IO[bytes], text_by_index: dict[int, str]) -> None:
    """Write the tasks. LeRobot reads their texts as the index of a pandas data frame."""
    column_types = {"task_index": ("int64", "int64"), "task": ("unicode", "object")}
    pandas_metadata = {
        "index_columns": ["task"],
        "column_indexes": [],
        "columns": [
            {
                "name": name,
                "field_name": name,
                "pandas_type": pandas_type,
                "numpy_type": numpy_type,
                "metadata": None,
            }
            for name, (pandas_type, numpy_type) in column_types.items()
        ],
    }
    indices = sorted(text_by_index)
    columns = {
        "task_index": np.array(indices, np.int64),
        "task": np.array([text_by_index[index] for index in indices], object),
    }
    write_arrays(file, [columns], {"pandas": json.dumps(pandas_metadata)})
