"""Build an output in a hidden directory beside it, and recover from a run that was killed.

A draft directory holds `.lock`, which its process keeps locked, `.new`, the output being written,
and, between the two renames that replace a directory, `.old/<name>`. The kernel releases the lock
however the process ends, so an unlocked draft is abandoned.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

LOCK_NAME = ".lock"
NEW_NAME = ".new"
OLD_NAME = ".old"
DRAFT_PATTERN = f".draft-{'[0-9a-f]' * 12}.tmp"
HAS_FLOCK = sys.platform not in ("emscripten", "win32")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace the file at `path` with `content`. A failure leaves the old file."""
    with open_atomically(path) as file:
        file.write(content)


@contextmanager
def open_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield a new file that replaces the one at `path` if the block succeeds."""
    if path.exists() and not path.is_file():  # A device or a pipe cannot be replaced.
        with path.open("wb") as device:
            yield device
        return
    target = path.resolve()
    with open_draft(target) as draft:
        with draft.open("w+b") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
        draft.replace(target)


@contextmanager
def open_draft(target: Path) -> Iterator[Path]:
    """Yield an unused path on the file system of `target`, and remove it on exit."""
    remove_abandoned_drafts(target.parent)
    while True:
        directory = target.with_name(f".draft-{os.urandom(6).hex()}.tmp")
        with ExitStack() as locks:
            try:
                directory.mkdir()
                if _claim_draft(directory, locks):
                    yield directory / NEW_NAME
                    return
            finally:
                _remove_draft(directory)


def replace_directory(draft: Path, target: Path) -> None:
    """Rename `draft` to `target`. If this stops midway, removing the draft restores `target`."""
    if target.exists():
        shutil.copymode(target, draft)
        backup_directory = draft.with_name(OLD_NAME)
        backup_directory.mkdir()
        target.rename(backup_directory / target.name)
    draft.rename(target)


def remove_abandoned_drafts(parent: Path) -> None:
    """Remove this user's drafts in `parent` that no process has locked."""
    if not HAS_FLOCK:
        return
    for path in list(parent.glob(DRAFT_PATTERN)):
        # A draft that cannot be locked may be in use, so it stays.
        with suppress(OSError), ExitStack() as locks:
            if path.is_symlink() or path.stat().st_uid != os.getuid():
                continue
            if path.is_file():  # An earlier release's draft of a single file.
                path.unlink()
            else:
                _acquire_lock(path, locks)
                _remove_draft(path)


def _claim_draft(directory: Path, locks: ExitStack) -> bool:
    """Lock a new draft. Return False if another process removed it as abandoned first."""
    try:
        if HAS_FLOCK:
            _acquire_lock(directory, locks)
    except BlockingIOError, FileNotFoundError:
        return False
    except OSError:  # On a file system without locks, no other process can remove the draft.
        pass
    return True


def _acquire_lock(directory: Path, locks: ExitStack) -> None:
    """Lock `directory` until `locks` closes, or raise an `OSError`."""
    import fcntl

    lock_file = locks.enter_context((directory / LOCK_NAME).open("ab"))
    fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    (directory / LOCK_NAME).stat()  # The previous holder may have removed the draft.


def _remove_draft(directory: Path) -> None:
    """Delete a draft, after restoring the old output if the new one never replaced it."""
    if (directory / NEW_NAME).exists():
        for backup in directory.glob(f"{OLD_NAME}/*"):
            target = directory.with_name(backup.name)
            if target.exists(follow_symlinks=False):
                target = target.with_name(f"{backup.name}-recovered-{os.urandom(3).hex()}")
            backup.rename(target)
    shutil.rmtree(directory, ignore_errors=True)
