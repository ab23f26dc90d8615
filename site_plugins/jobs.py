"""The build's jobs. `python -m site_plugins.jobs` runs one for each line of its input."""

import json
import runpy
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

# Each job imports the project afresh: that picks up edits, and shows which files it depends on.
PROJECT_PACKAGES = ("bco_core", "site_plugins.bridge")


def describe_lab(name: str) -> object:
    """Describe a lab's controls, and list what it imports."""
    from bco_core.labs import Lab

    lab = Lab(name)
    for changes in lab.presets.values():
        lab.build_settings(changes)
    return {
        "title": lab.module.TITLE,
        "button": getattr(lab.module, "BUTTON", "Run"),
        "long": lab.is_long_running,
        "controls": list(lab.controls.values()),
        "presets": lab.presets,
        "imports": _list_imported_files(),
    }


def compute_view(name: str, changes: dict[str, Any]) -> object:
    """Run a lab to its last View."""
    from bco_core.labs import Lab
    from site_plugins.bridge.labs import to_json

    return json.loads(to_json(Lab(name).compute_view(changes)))


def execute_cell(code: str, check: str = "", solution: str = "") -> object:
    """Run a cell, and return its output with its outcome."""
    from site_plugins.bridge.cells import run_cell

    output: list[tuple[str, str]] = []
    verdict = run_cell(lambda kind, text: output.append((kind, text)), code, check, solution)
    return {"output": output, **json.loads(verdict)}


def read_answers(path: str, _source: str) -> object:
    """Read the `ANSWERS` of a file. Its source is an argument so that an edit is a new job."""
    answers = runpy.run_path(path)["ANSWERS"]
    for answer in answers:
        if any(abs(mistake - answer.value) <= answer.tolerance for mistake in answer.mistakes):
            raise ValueError(f"the answer to {answer.label!r} is also listed as a mistake")
    return [
        answer._asdict() | {"value": float(answer.value), "mistakes": [*answer.mistakes.items()]}
        for answer in answers
    ]


JOBS: dict[str, Callable[..., object]] = {
    "lab": describe_lab,
    "view": compute_view,
    "cell": execute_cell,
    "answers": read_answers,
}


def _list_imported_files() -> list[str]:
    modules = [module for name, module in sys.modules.items() if name.startswith(PROJECT_PACKAGES)]
    return [module.__file__ for module in modules if module.__file__]


def _run_job(job: str, *arguments: object) -> str:
    for name in [name for name in sys.modules if name.startswith(PROJECT_PACKAGES)]:
        del sys.modules[name]
    try:
        with redirect_stdout(sys.stderr):
            result = JOBS[job](*arguments)
        return json.dumps({"result": result, "files": [__file__, *_list_imported_files()]})
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        location = f"{Path(frame.filename).name}, line {frame.lineno}"
        return json.dumps({"error": f"{type(error).__name__}: {error} ({location})"})


if __name__ == "__main__":
    with suppress(KeyboardInterrupt, BrokenPipeError):  # The build was stopped.
        for line in sys.stdin:
            print(_run_job(*json.loads(line)), flush=True)
