"""Convert a command's errors and termination signals into a message and an exit status."""

import io
import signal
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from threading import current_thread, main_thread

from bco_cli import EXIT_BAD_INPUT, EXIT_CANNOT_LABEL
from bco_cli.options import format_error
from bco_core.logs import CannotLabelError, LogError

TERMINATION_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)
]

type Command = Callable[[Namespace], int]


def handle_errors(command_name: str) -> Callable[[Command], Command]:
    """Return a decorator that prints a `LogError` or `CannotLabelError` and returns its status."""

    def decorate_command(command: Command) -> Command:
        @wraps(command)
        def run_command(arguments: Namespace) -> int:
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(errors="backslashreplace")  # Names can be in any script.
            try:
                with _handle_termination_signals(), convert_memory_error():
                    return command(arguments)
            except (LogError, CannotLabelError) as error:
                print(f"bco {command_name}: {format_error(error, arguments)}", file=sys.stderr)
                return EXIT_BAD_INPUT if isinstance(error, LogError) else EXIT_CANNOT_LABEL

        return run_command

    return decorate_command


@contextmanager
def convert_memory_error() -> Iterator[None]:
    """Convert a `MemoryError` to a `LogError`."""
    try:
        yield
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # Frees the arrays, for printing the message.
        raise LogError(
            "There is not enough memory. Free some, or give a long log in a form that is read in "
            "batches: LeRobot, Parquet, HDF5, or a directory of smaller files."
        ) from None


@contextmanager
def _handle_termination_signals() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on SIGTERM and SIGHUP, so that a partial output is removed."""
    if current_thread() is not main_thread():
        yield
        return
    previous_handlers = {
        signal_number: signal.getsignal(signal_number)
        for signal_number in TERMINATION_SIGNALS
        if signal.getsignal(signal_number) != signal.SIG_IGN  # Under nohup, SIGHUP stays ignored.
    }
    is_stopping = False

    def raise_interrupt_once(*_: object) -> None:
        # A closing terminal can send SIGHUP twice, and the second must not interrupt the cleanup.
        nonlocal is_stopping
        if not is_stopping:
            is_stopping = True
            raise KeyboardInterrupt

    try:
        for signal_number in previous_handlers:
            signal.signal(signal_number, raise_interrupt_once)
        yield
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
