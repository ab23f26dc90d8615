"""The built site for `bco serve`, cached until one of its sources changes."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from site_plugins.cache import (
    BuildError,
    compute_digest,
    compute_files_digest,
    ensure_cache_directory,
)

CODE_DIRECTORY = Path(__file__).parent.parent
# A wheel carries the pages inside this package; a checkout has them beside it.
PACKAGED_PROJECT = CODE_DIRECTORY / "site_plugins/project"
PROJECT_DIRECTORY = PACKAGED_PROJECT if PACKAGED_PROJECT.exists() else CODE_DIRECTORY
BUILD_PACKAGES = ("mkdocs", "mkdocs-material", "mkdocstrings", "numpy")
SHUTDOWN_TIMEOUT_SECONDS = 3


def ensure_site_built() -> Path:
    """Return the directory of an up-to-date site. Node is needed only if it has to be built."""
    default = (
        user_cache_path("bco-lab")
        if PROJECT_DIRECTORY == PACKAGED_PROJECT
        else PROJECT_DIRECTORY / ".cache"
    )
    cache = PROJECT_DIRECTORY / os.environ.get("BCO_CACHE", default)
    sources = sorted(_iter_source_paths())
    settings = [os.environ.get("SITE_URL", ""), *map(version, BUILD_PACKAGES)]
    name = compute_digest(compute_files_digest(sources), *map(str, sources), *settings)
    sites = cache / f"served-{compute_digest(str(PROJECT_DIRECTORY))}"
    site = ensure_cache_directory(
        sites / f"site-{name}", lambda directory: _build_site(directory, cache)
    )
    for outdated in set(sites.glob("site-*")) - {site}:
        shutil.rmtree(outdated, ignore_errors=True)
    return site


def _iter_source_paths() -> Iterator[Path]:
    yield PROJECT_DIRECTORY / "mkdocs.yml"
    for root in (
        PROJECT_DIRECTORY / "docs",
        CODE_DIRECTORY / "bco_core",
        CODE_DIRECTORY / "site_plugins",
    ):
        for directory, subdirectories, files in os.walk(root):
            subdirectories[:] = set(subdirectories) - {"__pycache__", "node_modules"}
            yield from (Path(directory, file) for file in files)


def _build_site(site: Path, cache: Path) -> None:
    """Run MkDocs so that none of the processes and temporary files of a build outlive it."""
    print("Building the site, which takes a few minutes. Later starts are quick.", flush=True)
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", str(site)]
    with TemporaryDirectory() as temporary_directory:
        settings = {
            "BCO_CACHE": str(cache),
            "TMPDIR": temporary_directory,
            "NO_MKDOCS_2_WARNING": "1",
        }
        build = subprocess.Popen(
            command, cwd=PROJECT_DIRECTORY, env=os.environ | settings, start_new_session=True
        )
        try:
            if build.wait():
                raise BuildError("The site could not be built.")
        finally:
            _kill_process_group(build)


def _kill_process_group(leader: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":  # There, Ctrl-C reaches every process of the console.
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            leader.send_signal(signal.SIGINT)
            leader.wait(SHUTDOWN_TIMEOUT_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()
