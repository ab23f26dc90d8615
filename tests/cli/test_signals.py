"""What a run leaves when a signal stops it while it writes, and what the next run does."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bco_cli import main
from bco_core.atomic_write import open_draft
from bco_core.io.writing import write_blocks_atomically
from tests.cli.helpers import SUBPROCESS_ENVIRONMENT
from tests.core.io.recordings import make_recording, read_as_uploads, save_recording

# Runs `bco`, and sends itself a signal after the first call of a method of Path.
SCRIPT = """
import os, pathlib, sys
from bco_cli import main
name, signal_number, *arguments = sys.argv[1:]
method = getattr(pathlib.Path, name)
def call_and_signal(*paths):
    setattr(pathlib.Path, name, method)
    method(*paths)
    os.kill(os.getpid(), int(signal_number))
setattr(pathlib.Path, name, call_and_signal)
sys.exit(main(arguments))
"""


@pytest.fixture
def command(working_directory):
    """The arguments of a run that has already written `out` once."""
    learner = save_recording(Path("learner"), "lerobot-v3", make_recording(8))
    expert = save_recording(
        Path("expert"), "lerobot-v3", make_recording(seed=1), include_actions=False
    )
    arguments = ["label", str(learner), str(expert), "--out", "out"]
    assert main(arguments) == 0
    return arguments


def run_until_signal(command, method, signal_number, hangup_handler=signal.SIG_DFL):
    return subprocess.run(
        [sys.executable, "-c", SCRIPT, method, str(int(signal_number)), *command],
        env=SUBPROCESS_ENVIRONMENT,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup_handler),
        capture_output=True,
        timeout=120,
    ).returncode


def list_drafts(directory="."):
    return list(Path(directory).glob(".draft-*"))


@pytest.mark.parametrize(
    ("method", "signal_number"), [("copy", signal.SIGHUP), ("rename", signal.SIGTERM)]
)
def test_a_signal_leaves_the_old_output_and_no_draft(command, method, signal_number):
    Path("out/notes.md").write_text("Mine.")
    original = read_as_uploads(Path("out"))
    assert run_until_signal([*command, "--overwrite"], method, signal_number) == 130
    assert (read_as_uploads(Path("out")), list_drafts()) == (original, [])


def test_a_run_under_nohup_survives_a_hangup(command):
    assert run_until_signal(command, "copy", signal.SIGHUP, signal.SIG_IGN) == 0


@pytest.mark.parametrize("method", ["copy", "rename"])
def test_the_next_run_removes_a_killed_runs_draft_and_keeps_the_old_output(command, method):
    Path("out/notes.md").write_text("Mine.")
    original = read_as_uploads(Path("out"))
    assert run_until_signal([*command, "--overwrite"], method, signal.SIGKILL) == -signal.SIGKILL
    assert (len(list_drafts()), Path("out").exists()) == (1, method == "copy")
    assert main(command) == 2  # The notes are protected, even if they had to be restored first.
    assert (read_as_uploads(Path("out")), list_drafts()) == (original, [])


def test_an_old_output_whose_name_was_reused_is_restored_beside_it(command):
    run_until_signal(command, "rename", signal.SIGKILL)
    Path("out").write_text("Mine.")
    write_blocks_atomically(Path("unrelated.csv"), [b""])
    assert Path("out").read_text() == "Mine."
    assert len(list(Path().glob("out-recovered-*/meta/info.json"))) == 1


def test_only_abandoned_drafts_are_removed(tmp_path):
    (tmp_path / ".draft-0123456789ab.tmp").write_text("abandoned")
    (tmp_path / ".draft-ba9876543210.tmp/meta").mkdir(parents=True)
    unrelated = tmp_path / ".draft-letter.tmp"
    unrelated.write_text("Mine.")
    with open_draft(tmp_path / "first.csv") as draft:
        draft.write_text("in use")
        write_blocks_atomically(tmp_path / "second.csv", [b""])
        assert draft.read_text() == "in use"
    assert list_drafts(tmp_path) == [unrelated]
