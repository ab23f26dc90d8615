"""Runs a reader's code as a script, and checks it if it answers an exercise."""

import builtins
import io
import json
import linecache
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from types import ModuleType
from typing import Any, NoReturn

from bco_core.gymnasium_warnings import ignore_acrobot_warning
from bco_core.labkit import Figure, figures
from bco_core.labkit.exercises import MismatchError
from site_plugins.bridge.labs import to_json

FILENAME = "<your code>"
MAX_CHARACTER_COUNT = 20_000
MAX_FIGURE_COUNT = 12

type Emit = Callable[[str, str], None]


class _Output(io.TextIOBase):
    """Emits text and figures as they are produced, up to limits that keep the page responsive."""

    def __init__(self, emit: Emit) -> None:
        self.emit = emit
        self.character_count = self.figure_count = 0

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        remaining_count = MAX_CHARACTER_COUNT - self.character_count
        if remaining_count >= 0 and text:
            self.character_count += len(text)
            self.emit("text", text[:remaining_count])
            if len(text) > remaining_count:
                self.emit("note", f"Output stops here, after {MAX_CHARACTER_COUNT:,} characters.")
        return len(text)

    def draw_figure(self, figure: Figure) -> None:
        self.figure_count += 1
        if self.figure_count <= MAX_FIGURE_COUNT:
            self.emit("figure", to_json(figure))
        elif self.figure_count == MAX_FIGURE_COUNT + 1:
            self.emit("note", f"Only the first {MAX_FIGURE_COUNT} figures are drawn.")


def run_cell(emit: Emit, code: str, check: str = "", solution: str = "") -> str:
    """Run `code`, and return JSON with its `outcome` and a `message`.

    This changes the interpreter permanently, so give each run a new one.

    Args:
        emit: Receives each piece of output with its kind: text, note or figure.
        code: The reader's script.
        check: The source of an exercise's `check(reader, solution)`, if it is to be checked.
        solution: The source of that exercise's solution.
    """
    output = _Output(emit)
    builtins.input = _make_unavailable_function("input()", "Put the value in the code instead.")
    sys.breakpointhook = _make_unavailable_function(
        "breakpoint()", "Print the values you want to see instead."
    )
    sys.stdin = io.StringIO()
    ignore_acrobot_warning()
    outcome, message = "ran", ""
    with redirect_stdout(output), redirect_stderr(output):
        try:
            if check:
                with redirect_stdout(io.StringIO()):
                    checker = _execute_module(check, "check", "<check>")["check"]
                    solution_globals = _execute_module(solution, "solution", "<solution>")
            figures.display_hook = output.draw_figure
            reader_globals = _execute_module(code, "__main__", FILENAME)
            if check:
                checker(reader_globals, solution_globals)
                outcome, message = "pass", "Correct: your code passes every check."
        except MismatchError as mismatch:
            outcome, message = "fail", str(mismatch)
        except SystemExit as stop:
            outcome = "fail" if check else "ran"
            message = f"The code ended itself with sys.exit({stop.code!r:.200})."
        except BaseException as error:
            outcome, message = "error", _summarise_error(error)
            emit("error", _format_traceback(error)[-MAX_CHARACTER_COUNT:])
    return json.dumps({"outcome": outcome, "message": message})


def _execute_module(source: str, name: str, filename: str) -> dict[str, Any]:
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    module = sys.modules[name] = ModuleType(name)
    exec(compile(source, filename, "exec"), vars(module))
    return vars(module)


def _make_unavailable_function(call: str, advice: str) -> Callable[..., NoReturn]:
    def raise_unavailable(*_arguments: object, **_options: object) -> NoReturn:
        raise RuntimeError(f"{call} does not work in a cell. {advice}")

    return raise_unavailable


def _summarise_error(error: BaseException) -> str:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == FILENAME]
    if isinstance(error, SyntaxError) and error.filename == FILENAME and error.lineno:
        lines.append(error.lineno)
    descriptions = {
        MemoryError: "The code asked for more memory than the browser can give",
        RecursionError: "The code recursed too deeply",
    }
    description = next(
        (text for kind, text in descriptions.items() if isinstance(error, kind)), None
    )
    location = f" on line {lines[-1]}" if lines else ""
    return f"{description or type(error).__name__}{location}."


def _format_traceback(error: BaseException) -> str:
    """Format only the frames in the reader's code and in the `bco_core` functions it called."""
    report = traceback.TracebackException.from_exception(error, lookup_lines=False)
    report.stack[:] = [
        frame
        for frame in report.stack
        if frame.filename == FILENAME
        or ("bco_core" in frame.filename and not frame.filename.endswith("exercises.py"))
    ]
    return "".join(report.format())
