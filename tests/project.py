"""A copy of the project to edit as an author would, for the tests and the benchmarks."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.hosting import ROOT

BUILD_ENVIRONMENT = os.environ | {"BCO_CACHE": str(ROOT / ".cache"), "NO_MKDOCS_2_WARNING": "1"}
MKDOCS = [sys.executable, "-m", "mkdocs"]
MINIMAL_MKDOCS_CONFIG = """
site_name: Small
theme: { name: material, font: false }
plugins: [{ bco-lab: { cache_dir: !ENV BCO_CACHE } }]
markdown_extensions: [admonition, attr_list, pymdownx.details, pymdownx.superfences]
exclude_docs: "*.py"
"""


class ProjectCopy:
    """The project's code in `directory`, with `pages` as its site or else the real site."""

    def __init__(self, directory, pages=None):
        self.directory = directory
        ignored = shutil.ignore_patterns("node_modules", "__pycache__")
        for name in ("bco_core", "site_plugins", *(() if pages else ("docs",))):
            shutil.copytree(ROOT / name, directory / name, ignore=ignored)
        self.write_files(
            {"mkdocs.yml": MINIMAL_MKDOCS_CONFIG if pages else (ROOT / "mkdocs.yml").read_text()}
        )
        self.write_files(pages or {})

    def write_files(self, files):
        for path, text in files.items():
            (self.directory / path).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / path).write_text(text, encoding="utf-8")

    def replace_text(self, path, old, new):
        text = (self.directory / path).read_text(encoding="utf-8")
        assert old in text
        self.write_files({path: text.replace(old, new)})

    def build_site(self, site="site"):
        return subprocess.run(
            [*MKDOCS, "build", "--strict", "--site-dir", site],
            cwd=self.directory,
            env=BUILD_ENVIRONMENT,
            capture_output=True,
            text=True,
        )

    def serve_site(self):
        return run_server([*MKDOCS, "serve", "--dev-addr", find_free_address()], self.directory)


def find_free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


@contextmanager
def run_server(command, directory, environment=BUILD_ENVIRONMENT):
    """Run a server's command, and give the address that it prints."""
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=directory, env=environment, **output) as server:
        try:
            log = ""
            while not (match := re.search(r"Serving on (\S+)", log)):
                log += (line := server.stdout.readline())
                assert line, log
            yield match[1]
        finally:
            server.terminate()
