"""The exit status and message of each command for bad input."""

import errno
from pathlib import Path

import pytest

from tests.cli.helpers import (
    run_bco,
)
from tests.core.io.texts import LEARNER_CSV

pytestmark = pytest.mark.usefixtures("csv_logs")


@pytest.mark.parametrize(
    ("command_line", "expected_status", "expected_message"),
    [
        ("label robot.bco expert.csv --delay 2", 2, "already fitted"),
        ("label robot.bco expert.csv --ignore x0", 2, "already fitted"),
        ("label robot.bco expert.csv --report robot.bco", 2, "one of the inputs"),
        ("label robot.bco expert.csv --out a --report a", 2, "must be outside"),
        ("label expert.csv robot.bco", 2, "no action column"),
        ("label learner.csv robot.bco", 2, "a saved model, not a log"),
        ("label cut.bco expert.csv", 2, "cut.bco is not a saved model, or is damaged"),
        ("fit learner.csv --out learner.csv", 2, "one of the inputs"),
        ("fit learner.csv --out robot.onnx", 2, "Use .bco"),
        ("fit short.csv --out new.bco", 3, "takes at least 40"),
        ("clone learner.csv --out expert.csv", 2, "Use .bco or .onnx"),
        ("clone expert.csv --out new.bco", 2, "no action column"),
        ("clone short.csv --out new.bco", 3, "takes at least 20"),
    ],
)
def test_an_error_states_its_cause_and_changes_no_file(
    command_line, expected_status, expected_message, capsys
):
    run_bco("fit learner.csv --out robot.bco")
    Path("cut.bco").write_bytes(Path("robot.bco").read_bytes()[:500])
    Path("short.csv").write_text("\n".join(LEARNER_CSV.splitlines()[:9]) + "\n")
    original_files = {path: path.read_bytes() for path in Path().iterdir()}
    assert run_bco(command_line) == expected_status
    assert expected_message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == original_files


@pytest.mark.parametrize("command", ["fit", "clone"])
def test_a_failed_save_exits_with_one_message_and_preserves_the_old_file(
    command, monkeypatch, capsys
):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("model.bco").write_text("earlier")
    monkeypatch.setattr(Path, "replace", raise_disk_full)
    assert run_bco(f"{command} learner.csv --out model.bco") == 2
    expected_message = f"bco {command}: model.bco cannot be written: No space left on device.\n"
    assert tuple(capsys.readouterr()) == ("", expected_message)
    assert Path("model.bco").read_text() == "earlier"
