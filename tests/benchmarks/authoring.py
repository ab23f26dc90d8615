"""The build, and an author's edit under `mkdocs serve`, on this site and on a far larger one."""

import os
import shutil
import signal
import subprocess
import time
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from tests.benchmarks import Measurement
from tests.benchmarks._browser import open_chromium
from tests.browser.page_actions import FIRST_LESSON_PATH
from tests.hosting import ROOT
from tests.project import ProjectCopy, find_free_address

EDITS = {
    "a page": (f"docs/{FIRST_LESSON_PATH}index.md", "You can watch", "{} You can watch"),
    "an exercise": (f"docs/{FIRST_LESSON_PATH}silent_bug/starter.py", "Label the", "{} Label the"),
    "a lab": (
        "bco_core/labs/cloning_from_observation/clone_preview.py",
        'TITLE = "',
        'TITLE = "{} ',
    ),
    "what every lab imports": (
        "bco_core/labkit/views.py",
        'f"{value:z.{digits}f}".replace("-", "−")',
        None,
    ),
}


def time_build(project):
    start_time = time.perf_counter()
    process = project.build_site()
    assert process.returncode == 0, process.stderr
    return time.perf_counter() - start_time


def time_reload(page, project, path, old, new):
    marker = f"edit{time.time_ns()}"
    page.wait_for_timeout(2500)
    start_time = time.perf_counter()
    with page.expect_event("domcontentloaded", timeout=120_000):
        project.replace_text(path, old, new.format(marker) if new else f"{old}  # {marker}")
    seconds = time.perf_counter() - start_time
    assert not new or marker in page.content()
    return seconds


def measure_first_serve():
    """Time `make serve` in a fresh clone of HEAD, with empty pip and npm caches."""
    with TemporaryDirectory() as directory:
        clone, address = Path(directory, "clone"), find_free_address()
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
        inherited = os.environ.keys() - {"BCO_CACHE", "MAKEFLAGS", "PYTHONPATH"}
        caches = {"PIP_CACHE_DIR": f"{directory}/pip", "npm_config_cache": f"{directory}/npm"}
        start_time = time.perf_counter()
        with subprocess.Popen(
            ["make", "serve", f"ARGS=--dev-addr {address}"],
            cwd=clone,
            env={name: os.environ[name] for name in inherited} | caches,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as server:
            try:
                assert any("Serving on" in line for line in server.stdout)
                with urlopen(f"http://{address}/") as response:
                    assert b"<bco-lab" in response.read()
                seconds = time.perf_counter() - start_time
            finally:
                os.killpg(server.pid, signal.SIGINT)
                server.communicate()
    return Measurement(
        "Fresh clone to the home page, installation included", seconds, "s", at_most=90
    )


def run_benchmark(options):
    yield measure_first_serve()
    with TemporaryDirectory() as directory, open_chromium() as browser:
        project = ProjectCopy(Path(directory))
        yield Measurement("Build, computing every lab", time_build(project), "s")
        lessons = list(Path(directory, "docs/lessons").iterdir())
        for size, copies in (("this site", 0), ("ten times the lessons", 9)):
            for lesson, copy in product(lessons, range(copies)):
                shutil.copytree(lesson, f"{lesson}-{copy}")
            project.build_site()
            yield Measurement(f"Build with results kept, {size}", time_build(project), "s")
            with project.serve_site() as address, browser.new_context() as context:
                page = context.new_page()
                page.goto(address + FIRST_LESSON_PATH)
                for edit_name, edit in EDITS.items():
                    # The last sets off the renewal of every result, and so a second reload.
                    times = [time_reload(page, project, *edit) for _ in range(3 if edit[2] else 1)]
                    yield Measurement(
                        f"Edit {edit_name} to reload, {size}", median(times), "s", at_most=2
                    )
