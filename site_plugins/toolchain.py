"""The browser code's packages and bundle, and the Node process that draws at build time."""

import json
import logging
import shutil
import subprocess
import weakref
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from site_plugins.cache import BuildError, compute_files_digest, ensure_cache_directory

WEB_DIRECTORY = Path(__file__).parent / "web"
PACKAGE_FILES = [WEB_DIRECTORY / name for name in ("package.json", "package-lock.json", ".npmrc")]
NODE_REQUIRED_MESSAGE = "BCO Lab needs Node.js 26 or newer, with npm, on PATH."

log = logging.getLogger("mkdocs.plugins.bco-lab")


def run_command(command: Sequence[str | Path], directory: Path) -> str:
    """Return the command's standard output, or raise `BuildError` with its standard error."""
    process = subprocess.run(command, cwd=directory, capture_output=True, encoding="utf-8")
    if process.returncode:
        raise BuildError(f"{' '.join(map(str, command))} failed:\n{process.stderr.strip()}")
    return process.stdout


@cache
def _find_node_and_npm() -> tuple[str, str]:
    node, npm = shutil.which("node"), shutil.which("npm")
    if (
        not node
        or not npm
        or int(run_command([node, "--version"], WEB_DIRECTORY)[1:].split(".")[0]) < 26
    ):
        raise BuildError(NODE_REQUIRED_MESSAGE)
    return node, npm


def ensure_node_modules(cache_directory: Path) -> Path:
    """Install the pinned packages, unless they are there already."""

    def install_packages(directory: Path) -> None:
        log.info("Installing Pyodide and the browser libraries")
        for file in PACKAGE_FILES:
            shutil.copy(file, directory)
        run_command([_find_node_and_npm()[1], "ci", "--omit=dev", "--ignore-scripts"], directory)

    return (
        ensure_cache_directory(
            cache_directory / f"npm-{compute_files_digest(PACKAGE_FILES)}", install_packages
        )
        / "node_modules"
    )


def ensure_web_bundle(cache_directory: Path) -> Path:
    """Bundle the browser code: `assets/` for the site, `entries.json` and `service.mjs` for us."""
    packages = ensure_node_modules(cache_directory).parent
    sources = [WEB_DIRECTORY / "bundle.mjs", *(WEB_DIRECTORY / "src").rglob("*")]

    def run_bundler(directory: Path) -> None:
        # Beside the packages, so that both Node and esbuild find them in the usual way.
        shutil.copytree(WEB_DIRECTORY / "src", directory / "src")
        shutil.copy(WEB_DIRECTORY / "bundle.mjs", directory)
        run_command([_find_node_and_npm()[0], "bundle.mjs"], directory)

    return ensure_cache_directory(packages / f"web-{compute_files_digest(sources)}", run_bundler)


class NodeService:
    """A long-lived Node process that serves one request at a time (see `web/src/service.ts`)."""

    def __init__(self, bundle: Path) -> None:
        self.bundle = bundle
        self.process = subprocess.Popen(
            [_find_node_and_npm()[0], bundle / "service.mjs"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        weakref.finalize(self, self.process.communicate)
        self.lock = Lock()
        self._send_cached_request = cache(self._send_request)

    def __call__(self, operation: str, *arguments: object) -> Any:
        return self._send_cached_request(json.dumps([operation, *arguments]))

    def _send_request(self, request: str) -> Any:
        assert self.process.stdin and self.process.stdout  # noqa: PT018
        with self.lock:
            print(request, file=self.process.stdin, flush=True)
            reply = json.loads(self.process.stdout.readline())
        if "error" in reply:
            raise BuildError(reply["error"])
        return reply["result"]
