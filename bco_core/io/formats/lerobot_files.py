"""The paths of a LeRobot data set, and its JSON files."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from bco_core.io.file_tree import FileEntry, FileTree, get_natural_sort_key
from bco_core.io.options import Limits, LogError
from bco_core.io.writer_types import FileWriter, make_bytes_writer

INFO_PATH = "meta/info.json"
STATISTICS_PATH = "meta/stats.json"
ACTION_FEATURE_KEYS = ("action", "actions")
STATE_FEATURE_KEYS = ("observation.state", "state", "observation.states", "states")
DEFAULT_CHUNK_SIZE = 1000  # Files in one `chunk-…` directory.


class SourceDataset(NamedTuple):
    """The data set that a labelled copy is made from.

    Attributes:
        info: The content of `info.json`.
        numeric_keys: The features of the data files that are short rows of numbers.
        extra_keys: The columns that an earlier labelling stored beside its margins.
    """

    tree: FileTree
    info: dict[str, Any]
    limits: Limits
    numeric_keys: list[str]
    extra_keys: list[str]

    @property
    def data_paths(self) -> list[str]:
        """The paths of the data files, in the order of their rows."""
        return list_parquet_paths(self.tree, "data")

    @property
    def is_v3(self) -> bool:
        """Whether the version is 3, and not 2."""
        return str(self.info["codebase_version"]).lstrip("v").startswith("3")

    @property
    def missing_video_keys(self) -> list[str]:
        """The keys of the video features that have no file."""
        video_keys = list_video_keys(self.info["features"])
        return [key for key in video_keys if not any(is_video_of(key, path) for path in self.tree)]


def is_video_of(key: str, path: str) -> bool:
    """Return whether `path` is a video of the feature `key`, which may be a prefix of another.

    >>> is_video_of("top", "videos/top/file-000.mp4"), is_video_of("top", "videos/top_depth/0.mp4")
    (True, False)
    """
    is_unencoded_frame = path.startswith("images/")
    return not is_unencoded_frame and bool(re.search(rf"/{re.escape(key)}(/|_episode_\d)", path))


def list_parquet_paths(tree: FileTree, directory: str) -> list[str]:
    """Return the paths of the Parquet files under `directory`, in the order of their rows."""
    paths = [
        path for path in tree if path.startswith(f"{directory}/") and path.endswith(".parquet")
    ]
    return sorted(paths, key=get_natural_sort_key)


def list_video_keys(descriptions: dict[str, Any]) -> list[str]:
    """Return the keys of the video features. `descriptions` is `features` in `info.json`."""
    return [
        key
        for key, description in descriptions.items()
        if isinstance(description, dict) and description.get("dtype") == "video"
    ]


def flatten_names(names: Any) -> list[Any]:
    """Return a feature's `names` as one list, from any of the forms that LeRobot allows."""
    if isinstance(names, Mapping):
        if all(isinstance(index, int) for index in names.values()):
            return sorted(names, key=names.__getitem__)
        return flatten_names(list(names.values()))
    if isinstance(names, list):
        return [name for item in names for name in flatten_names(item)]
    return [names]


def read_json_lines(
    entry: FileEntry | None, limits: Limits, index_key: str = "episode_index"
) -> dict[int, dict[str, Any]]:
    """Return the records of a v2 metadata file by `index_key`, or none if there is no file."""
    if not entry:
        return {}
    lines = entry.read_bytes(limits).splitlines()
    try:
        records = [json.loads(line) for line in lines if line.strip()]
        return {int(record[index_key]): record for record in records}
    except (ValueError, LookupError, TypeError) as error:
        raise LogError(f"{entry.name} is damaged: each line needs its {index_key}.") from error


def omit_keys[T](mapping: dict[str, T], keys: Collection[str]) -> dict[str, T]:
    """Return `mapping` without `keys`."""
    return {key: value for key, value in mapping.items() if key not in keys}


def make_json_writer(content: object) -> FileWriter:
    """Return a writer of `content` as indented JSON."""
    return make_bytes_writer(json.dumps(content, indent=4).encode())


def make_json_lines_writer(records: list[dict[str, Any]]) -> FileWriter:
    """Return a writer of one JSON line for each of `records`."""
    return make_bytes_writer("".join(json.dumps(record) + "\n" for record in records).encode())
