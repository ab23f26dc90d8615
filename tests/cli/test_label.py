"""`bco label` on CSV files."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from bco_cli import main
from bco_core.logs.samples import sample_logs
from tests.cli.helpers import SUBPROCESS_ENVIRONMENT, run_bco
from tests.core.io.texts import EXPERT_CSV, LEARNER_CSV, label_csv

COMMAND = ["label", "learner.csv", "expert.csv", "--out", "labels.csv"]


@pytest.fixture(autouse=True)
def existing_output(csv_logs):
    Path("labels.csv").write_text("earlier")


def test_the_command_writes_the_same_labels_as_label_logs_and_prints_the_report(capsys):
    assert main(COMMAND) == 0
    assert Path("labels.csv").read_text() == label_csv()
    output = capsys.readouterr().out
    for expected_text in (
        "States:   x0, x1",
        "Excitation: ok",
        "Label error: ok",
        "Wrote labels.csv",
    ):
        assert expected_text in output


def test_a_clean_report_says_no_problem_found_and_promises_nothing(capsys):
    main(["label", "learner.csv", "learner.csv"])
    output = capsys.readouterr().out
    assert "no problem found" in output
    assert "will work" not in output


def test_the_json_flag_prints_only_json(capsys):
    assert main([*COMMAND, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["labelled"], report["actions"][0]["delay"]) == (60, 0)


def test_each_of_several_experts_gets_a_separate_result(capsys):
    Path("second.csv").write_text(EXPERT_CSV)
    Path("bad.csv").write_text("x0,x1\n1,2\n3,oops\n")
    assert run_bco("label learner.csv expert.csv bad.csv second.csv --out all --json") == 2
    reports = json.loads(capsys.readouterr().out)
    assert [report.get("labelled") for report in reports] == [60, None, 60]
    output_texts = {path.name: path.read_text() for path in Path("all").iterdir()}
    assert output_texts == dict.fromkeys(("expert.csv", "second.csv"), label_csv())
    assert run_bco("label learner.csv expert.csv second.csv --out both.csv") == 0
    assert pd.read_csv("both.csv").labelled.sum() == 120
    assert run_bco("label learner.csv bad.csv absent.csv --out none") == 2
    assert not Path("none").exists()


def test_flags_override_the_detected_columns(capsys):
    Path("learner.csv").write_text(LEARNER_CSV.replace("action_0", "force"))
    assert main(COMMAND) == 2
    assert "--actions" in capsys.readouterr().err
    assert main([*COMMAND, "--actions", "force", "--states", "x0,x1", "--delay", "0"]) == 0
    assert Path("labels.csv").read_text() == label_csv().replace("action_0", "force")


def test_column_flags_can_apply_to_one_log():
    Path("learner.csv").write_text(
        LEARNER_CSV.replace("episode", "lap").replace("action_0", '"f, N"')
    )
    Path("expert.csv").write_text(EXPERT_CSV.replace("time,x0", "k,pos"))
    flags = ["--learner-episode", "lap", "--expert-time", "k", "--pair", "x0", "pos"]
    expected = label_csv().partition("\n")[2]
    for action in (["--actions", "f, N"], ["--learner-role", "f, N", "action"]):
        assert main([*COMMAND, *flags, *action]) == 0
        assert Path("labels.csv").read_text().partition("\n")[2] == expected


@pytest.mark.parametrize(
    ("files", "exit_status", "report_status", "expected_message"),
    [
        (
            [("expert.csv", b"x0,x1\n1,2\n3,oops\n")],
            2,
            "bad input",
            "expert.csv, row 3, column 'x1'",
        ),
        (sample_logs("controller"), 3, "problem", "deterministic controller"),
    ],
)
def test_a_failed_run_states_its_cause_and_preserves_the_output(
    files, exit_status, report_status, expected_message, capsys
):
    for name, content in files:
        Path(name).write_bytes(content)
    assert main([*COMMAND, "--json"]) == exit_status
    output = capsys.readouterr()
    assert json.loads(output.out)["status"] == report_status
    assert expected_message in output.err
    assert Path("labels.csv").read_text() == "earlier"


@pytest.mark.parametrize("out", ["learner.csv", "./expert.csv", "soft.csv", "hard.csv"])
def test_an_input_is_never_overwritten(out, capsys):
    Path("soft.csv").symlink_to("expert.csv")
    Path("hard.csv").hardlink_to("expert.csv")
    assert main([*COMMAND[:-1], out]) == 2
    assert "one of the inputs" in capsys.readouterr().err
    assert (Path("learner.csv").read_text(), Path("expert.csv").read_text()) == (
        LEARNER_CSV,
        EXPERT_CSV,
    )


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["absent.csv", "expert.csv"], "absent.csv cannot be read"),
        ([".", "expert.csv"], "labels.csv has no rows"),
        (["expert.csv", "learner.csv"], "The learner's log comes first"),
        ([*COMMAND[1:-1], "absent/labels.csv"], "does not exist"),
        ([*COMMAND[1:], "--delay", "99"], "from -1 to 20"),
        ([*COMMAND[1:], "--encoding", "klingon"], "not a text encoding"),
    ],
)
def test_bad_arguments_get_a_message(arguments, expected_message, capsys):
    assert main(["label", *arguments]) == 2
    assert expected_message in capsys.readouterr().err


def test_a_plain_file_imports_only_numpy_and_the_encoding_detector():
    script = (
        "import sys; initial_names = set(sys.modules)\n"
        f"from bco_cli import main; main({COMMAND})\n"
        "new_names = sys.modules.keys() - initial_names\n"
        "external_names = [n for n in new_names if 'site-packages' in repr(sys.modules[n])]\n"
        "print(sorted({sys.modules[n].__name__.split('.')[0] for n in external_names}))"
    )
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, env=SUBPROCESS_ENVIRONMENT, text=True)
    assert output.endswith("Wrote labels.csv.\n['charset_normalizer', 'numpy']\n")
