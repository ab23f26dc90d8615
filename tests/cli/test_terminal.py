"""The commands in a subprocess, attached to a pipe or a pseudo-terminal."""

import os
import pty
import select
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.cli.helpers import (
    start_bco_process,
)
from tests.core.io.texts import label_csv

TIMEOUT_SECONDS = 30

pytestmark = pytest.mark.usefixtures("csv_logs")


def test_a_closed_pipe_gives_no_traceback_and_loses_no_labels():
    command_line = "label learner.csv expert.csv --out labels.csv"
    with start_bco_process(command_line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert Path("labels.csv").read_text() == label_csv()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_progress_and_a_signal_gives_no_traceback(signal_number, request):
    os.mkfifo("slow.csv")  # Nothing writes to it, so the command blocks on reading it.
    controller_fd, terminal_fd = pty.openpty()
    # A shell's background jobs ignore SIGINT, and pytest may be one.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = start_bco_process(
        "fit slow.csv --out robot.bco", stderr=terminal_fd, preexec_fn=restore_sigint
    )
    request.addfinalizer(process.kill)
    output = b""
    while output.count(b"%") < 2:
        readable_fds, _, _ = select.select([controller_fd], [], [], TIMEOUT_SECONDS)
        assert readable_fds, output
        output += os.read(controller_fd, 4096)
    process.send_signal(signal_number)
    assert process.wait(TIMEOUT_SECONDS) == 130
    output += os.read(controller_fd, 65536)
    os.close(controller_fd)
    os.close(terminal_fd)
    assert output.endswith(b"\rbco: stopped.\r\n")
    assert not Path("robot.bco").exists()
