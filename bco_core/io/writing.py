"""Write a file or a directory atomically, and never over an input."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from bco_core.atomic_write import (
    open_atomically,
    open_draft,
    remove_abandoned_drafts,
    replace_directory,
)
from bco_core.io.file_tree import MEDIA_SUFFIXES, FileEntry, list_directory_files
from bco_core.io.options import LogError
from bco_core.io.sources import LogSource, list_source_paths
from bco_core.io.writer_types import DirectoryContents, FileWriter
from bco_core.progress import Progress, ProgressGenerator


def check_destination(
    output_path: Path, sources: Iterable[LogSource], *, allow_directory: bool = False
) -> None:
    """Raise a `LogError` unless `output_path` is writable and overlaps none of `sources`."""
    parent = output_path.resolve().parent
    remove_abandoned_drafts(parent)  # This may restore the output, so it precedes the checks.
    for source in sources:
        for input_path in filter(Path.exists, list_source_paths(source)):
            _check_no_overlap(output_path, input_path, allow_directory=allow_directory)
    if output_path.is_dir():
        if not allow_directory:
            raise LogError(f"{output_path} cannot be written: it is a directory.")
    elif not parent.is_dir():
        raise LogError(f"{output_path} cannot be written: its directory does not exist.")
    if output_path.exists() and not os.access(output_path, os.W_OK):
        raise LogError(f"{output_path} cannot be written: it is read-only.")


def write_blocks_atomically(output_path: Path, blocks: Iterable[bytes]) -> None:
    """Write the concatenated `blocks` to `output_path`. A failure leaves any existing file."""
    with open_output(output_path) as file:
        file.writelines(blocks)


@contextmanager
def open_output(output_path: Path) -> Iterator[IO[bytes]]:
    """Call `open_atomically`, and convert an `OSError` to a `LogError`."""
    with _convert_os_errors(output_path), open_atomically(output_path) as file:
        yield file


def iter_write_directory(
    output_path: Path,
    contents: DirectoryContents,
    *,
    link_videos: bool = False,
    before_replace: Callable[[], None] | None = None,
) -> ProgressGenerator[None]:
    """Write a draft directory, then replace `output_path` unless `before_replace` raises."""
    target = output_path.resolve()
    with _convert_os_errors(output_path), open_draft(target) as draft:
        for progress, relative_path, content in iter_with_progress(contents):
            yield progress
            destination = draft / relative_path
            destination.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, FileEntry):
                _copy_entry(content, destination, link_videos=link_videos)
            else:
                with destination.open("w+b") as file:
                    content(file)
        if before_replace:
            before_replace()
        replace_directory(draft, target)


def iter_with_progress(
    files: DirectoryContents,
) -> Iterator[tuple[Progress, str, FileWriter | FileEntry]]:
    """Yield each path and content, with the progress before it, weighted by the bytes to copy."""
    sizes = [
        1 + (content.size if isinstance(content, FileEntry) else 0) for content in files.values()
    ]
    total_size = sum(sizes)
    written_size = 0
    for index, (path, content) in enumerate(files.items()):
        verb = "Copying" if isinstance(content, FileEntry) else "Writing"
        stage = f"{verb} file {index + 1:,} of {len(files):,}"
        yield Progress(written_size / total_size, stage), path, content
        written_size += sizes[index]


def _copy_entry(entry: FileEntry, destination: Path, *, link_videos: bool) -> None:
    if not entry.path:
        with entry.open_stream() as source, destination.open("wb") as file:
            shutil.copyfileobj(source, file)
        return
    if link_videos and destination.suffix.lower() in MEDIA_SUFFIXES:
        with suppress(OSError):  # Another file system, or one without hard links.
            destination.hardlink_to(entry.path.resolve())
            return
    entry.path.copy(destination)  # A reflink, where the file system supports it.


def _check_no_overlap(output_path: Path, input_path: Path, *, allow_directory: bool) -> None:
    """Raise a `LogError` if writing `output_path` would change or delete any of `input_path`."""
    target = output_path.resolve()
    resolved_input = input_path.resolve()
    if output_path.exists() and output_path.samefile(input_path):
        raise LogError(f"{output_path} is one of the inputs, which is never overwritten.")
    if any(path.is_relative_to(resolved_input) for path in (target, output_path.parent.resolve())):
        raise LogError(f"{output_path} is inside the input {input_path}, which is never changed.")
    if allow_directory and resolved_input.is_relative_to(target):
        raise LogError(f"{output_path} holds the input {input_path}, which is never overwritten.")
    if input_path.is_dir() and output_path.exists():
        _check_symlinks(output_path, input_path)


def _check_symlinks(output_path: Path, input_directory: Path) -> None:
    """Raise a `LogError` if a symbolic link in `input_directory` leads to or into the output."""
    target = output_path.resolve()
    with _convert_os_errors(output_path):
        for entry in list_directory_files(input_directory).values():
            if entry.path and entry.path.resolve().is_relative_to(target):
                raise LogError(
                    f"{output_path} holds the input {entry.path}, which is never overwritten."
                )


@contextmanager
def _convert_os_errors(output_path: Path) -> Iterator[None]:
    """Convert an `OSError` to a `LogError` that names `output_path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise LogError(f"{output_path} cannot be written: {error.strerror or error}.") from error
