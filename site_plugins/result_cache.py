"""The results of jobs, each cached until a file that it depends on changes."""

import json
import os
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from threading import Lock, Timer
from typing import Any

from bco_core.atomic_write import write_atomically
from site_plugins.cache import BuildError, compute_digest

JOB_TIMEOUT_SECONDS = 120
# One for each request, so that the build and its prefetch never compute the same result.
_REQUEST_LOCKS: dict[str, Lock] = {}


def _reap_process(process: subprocess.Popen[str]) -> None:
    """Kill `process`, close its pipes and wait for it."""
    with suppress(BrokenPipeError), process:
        process.kill()


class _JobProcess:
    """Runs jobs in a subprocess, where an author's code can neither hang nor alter the build."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[str] | None = None
        self.is_closed = False

    def _start_process(self) -> subprocess.Popen[str]:
        process = subprocess.Popen(
            # No .pyc files: writing them would look like an edit to `mkdocs serve`.
            [sys.executable, "-B", "-m", "site_plugins.jobs"],
            cwd=Path(__file__).parent.parent,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.reap = weakref.finalize(self, _reap_process, process)
        return process

    def close(self) -> None:
        """Kill the process. The running job and all later ones raise `BuildError`."""
        self.is_closed = True
        if process := self.process:
            process.kill()

    def __call__(self, request: str, *, needs_restart: bool) -> Any:
        if self.is_closed:
            raise BuildError("the build was stopped")
        process = self.process = self.process or self._start_process()
        assert process.stdin and process.stdout  # noqa: PT018
        timeout_timer = Timer(JOB_TIMEOUT_SECONDS, process.kill)
        timeout_timer.daemon = True
        timeout_timer.start()
        with suppress(BrokenPipeError):  # The process has exited, so the reply is empty.
            print(request, file=process.stdin, flush=True)
        reply = process.stdout.readline()
        timeout_timer.cancel()
        if needs_restart or not reply:
            self.process = None
            self.reap()
        if not reply:
            raise BuildError(f"Python crashed, or ran for more than {JOB_TIMEOUT_SECONDS} s")
        return json.loads(reply)


class ResultCache:
    """Called as `results(job, *arguments)`, it returns the result of a job in `jobs.py`.

    A build with a time budget is a preview: a stale result that would exceed the budget is returned
    as it is and recomputed in the background. `refresh_marker_path` is touched when all are done.
    """

    def __init__(self, cache_directory: Path) -> None:
        installation = compute_digest(__file__, *map(version, ("numpy", "gymnasium")))
        self.directory = cache_directory / f"results-{installation}"
        self.refresh_marker_path = cache_directory / f"refreshed-{installation}"
        self.foreground, self.background = _JobProcess(), _JobProcess()
        self.refresh_executor = ThreadPoolExecutor(max_workers=1)
        self.pending_refreshes: set[str] = set()
        self.begin_build()

    def begin_build(self, budget_seconds: float = float("inf")) -> None:
        """Forget file digests, and allow `budget_seconds` for recomputing stale results."""
        self.budget_seconds = budget_seconds
        self.digests: dict[str, str] = {}
        self.stale_result_count = 0

    def __call__(self, job: str, *arguments: object) -> Any:
        request = json.dumps([job, *arguments])
        with _REQUEST_LOCKS.setdefault(request, Lock()):
            return self._get_result(job, request)

    def _get_result(self, job: str, request: str) -> Any:
        entry_path = self._get_entry_path(request)
        if entry_path.exists():
            cached = json.loads(entry_path.read_bytes())
            if all(
                self._get_file_digest(file) == cached_digest
                for file, cached_digest in cached["files"].items()
            ):
                return cached["result"]
            # A lab's controls have to match its code, and are quick to list.
            if cached["seconds"] > self.budget_seconds and job != "lab":
                self._schedule_refresh(request)
                return cached["result"]
        computed = self._compute_result(self.foreground, request)
        self.budget_seconds -= computed["seconds"]
        return computed["result"]

    def _get_entry_path(self, request: str) -> Path:
        return self.directory / f"{compute_digest(request)}.json"

    def _get_file_digest(self, file: str) -> str:
        if file not in self.digests:
            self.digests[file] = (
                compute_digest(Path(file).read_bytes()) if Path(file).exists() else ""
            )
        return self.digests[file]

    def _compute_result(self, process: _JobProcess, request: str) -> dict[str, Any]:
        start_time, start_timestamp = time.perf_counter(), time.time()
        reply: dict[str, Any] = process(request, needs_restart=request.startswith('["cell"'))
        if "error" in reply:
            raise BuildError(reply["error"])
        reply["seconds"] = time.perf_counter() - start_time
        # A file saved during the job may be newer than the code that ran.
        reply["files"] = {
            file: compute_digest(Path(file).read_bytes())
            if Path(file).stat().st_mtime < start_timestamp
            else ""
            for file in reply["files"]
        }
        self.directory.mkdir(parents=True, exist_ok=True)
        write_atomically(self._get_entry_path(request), json.dumps(reply).encode())
        return reply

    def _schedule_refresh(self, request: str) -> None:
        def refresh_result() -> None:
            try:
                self._compute_result(self.background, request)
            except BuildError:
                # The next build then meets the error itself, and names the page.
                self._get_entry_path(request).unlink(missing_ok=True)
            self.pending_refreshes.discard(request)
            if not self.pending_refreshes:
                self.refresh_marker_path.touch()

        self.stale_result_count += 1
        if request not in self.pending_refreshes:
            self.pending_refreshes.add(request)
            self.refresh_executor.submit(refresh_result)

    def close(self) -> None:
        """Cancel pending work, and kill the job processes."""
        self.refresh_executor.shutdown(wait=False, cancel_futures=True)
        self.foreground.close()
        self.background.close()
