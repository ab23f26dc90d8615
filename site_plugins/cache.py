"""A content-addressed cache: each directory is named by a hash of its inputs."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory


class BuildError(Exception):
    """An author's mistake or a missing prerequisite, reported without a traceback."""


def compute_digest(*parts: str | bytes) -> str:
    """Return a 12-character content hash of `parts`."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return hasher.hexdigest()[:12]


def compute_files_digest(paths: Iterable[Path]) -> str:
    """Return a content hash of the files at `paths`."""
    # Sorted by the end of each path, so the locations of the checkout and the cache do not matter.
    ordered_paths = sorted(paths, key=lambda path: (path.parts[-2:], path))
    return compute_digest(*(path.read_bytes() for path in ordered_paths if path.is_file()))


def ensure_cache_directory(directory: Path, populate: Callable[[Path], None]) -> Path:
    """Return `directory`, created atomically by `populate` if it does not exist."""
    if not directory.exists():
        directory.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=directory.parent) as temporary_directory:
            draft = Path(temporary_directory, "draft")
            draft.mkdir()
            populate(draft)
            if not directory.exists():  # Another build may have finished first.
                draft.rename(directory)
    return directory
