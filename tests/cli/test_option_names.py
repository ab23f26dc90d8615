"""Python, the terminal and the log page each name an option in their own syntax."""

import ast
import json
import re
from pathlib import Path

import pytest

from bco_cli.options import FLAG_TRANSLATOR
from bco_core import label_logs
from bco_core.labkit import Upload
from bco_core.labs import Lab
from bco_core.labs.guides.your_logs import CONTROL_TRANSLATOR
from bco_core.logs import CannotLabelError, LogError
from bco_core.logs.samples import sample_logs
from tests.cli.helpers import run_bco
from tests.core.io.texts import EXPERT_CSV, LEARNER_CSV
from tests.hosting import ROOT

# A CSS custom property, as in `--ink: black` or `var(--ink)`, is not a flag.
FLAG_PATTERN = re.compile(r"(?<![\w-])(?<!var\()--[a-z][\w-]*+(?!: (#|CanvasText))")


def write_sample_logs(sample_name):
    for file_name, content in sample_logs(sample_name):
        Path(file_name).write_bytes(content)


def test_no_string_in_the_core_contains_a_flag():
    strings = [
        (path.name, node.value)
        for path in (ROOT / "bco_core").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert any("`force=True`" in text for _, text in strings)
    assert [(name, text) for name, text in strings if FLAG_PATTERN.search(text)] == []


def test_every_translated_flag_exists(capsys):
    for command in ("label", "clone"):
        with pytest.raises(SystemExit):
            run_bco(f"{command} --help")
    documented_flags = set(re.findall(r"--[\w-]+", capsys.readouterr().out))
    assert set(FLAG_TRANSLATOR.labels.values()) <= documented_flags


def test_the_page_has_a_label_for_every_option_except_those_about_the_output():
    unlabelled_keywords = FLAG_TRANSLATOR.labels.keys() - CONTROL_TRANSLATOR.labels.keys()
    assert unlabelled_keywords == {"out", "format", "overwrite", "link_videos", "chunk_size"}


@pytest.mark.parametrize(
    ("message", "terminal_text", "page_text"),
    [
        ("Or pass `force=True`.", "Or pass --force.", "Or tick “Force withheld labels”."),
        ("Pass `force=True`.", "Pass --force.", "Tick “Force withheld labels”."),
        ("`delay` is 99.", "--delay is 99.", "“Delay in steps” is 99."),
        ("No x (`pairs`).", "No x (--pair).", "No x."),
        ('Use `encoding="utf-16"`.', "Use --encoding utf-16.", "Use “Text encoding” utf-16."),
    ],
)
def test_a_keyword_becomes_a_flag_or_a_control(message, terminal_text, page_text):
    assert FLAG_TRANSLATOR.translate_message(message) == terminal_text
    assert CONTROL_TRANSLATOR.translate_message(message) == page_text


@pytest.mark.parametrize("translator", [FLAG_TRANSLATOR, CONTROL_TRANSLATOR])
@pytest.mark.parametrize("name", ["force", "--time", "run--time", "run`time`", "`time`.csv", "`x`"])
def test_a_name_that_resembles_an_option_is_preserved(translator, name):
    expected = f"Fill {name}, or use {translator.labels['ignore']}."
    assert translator.translate_message(f"Fill {name}, or use `ignore`.") == expected


def test_a_refusal_names_the_option_in_the_syntax_of_each_interface(capsys):
    write_sample_logs("controller")
    with pytest.raises(CannotLabelError, match="pass `force=True`"):
        label_logs("learner.csv", "expert.csv")

    command_line = "label learner.csv expert.csv --report report.html"
    assert (run_bco(command_line), run_bco(f"{command_line} --json")) == (3, 3)
    output = capsys.readouterr()
    text_report, brace, json_remainder = output.out.partition("{")
    html_report = Path("report.html").read_text()
    for text in (output.err, text_report, brace + json_remainder, html_report):
        assert re.search(r"pass\s+--force", text)
        assert "`" not in text

    (verdict,) = Lab("your-logs").compute_view({"sample": "controller"}).verdicts
    assert "tick “Force withheld labels”" in verdict.reasons


def test_an_input_error_names_the_option_in_the_syntax_of_each_interface(csv_logs, capsys):
    learner_csv = LEARNER_CSV.replace("action_0", "force")
    Path("learner.csv").write_text(learner_csv)
    with pytest.raises(LogError, match="with `actions`"):
        label_logs("learner.csv", "expert.csv")

    assert run_bco("label learner.csv expert.csv --json") == 2
    output = capsys.readouterr()
    assert "with --actions" in output.err
    assert "with --actions" in json.loads(output.out)["verdict"]

    uploads = {
        "learner": Upload("learner.csv", learner_csv.encode()),
        "expert": Upload("expert.csv", EXPERT_CSV.encode()),
    }
    (finding,) = Lab("your-logs").compute_view(uploads).findings
    assert "with the columns' menus" in finding.text


@pytest.mark.parametrize("command", ["fit", "clone"])
def test_fit_and_clone_print_flags_in_errors(command, csv_logs, capsys):
    assert run_bco(f"{command} expert.csv --out model.bco") == 2
    assert "with --actions" in capsys.readouterr().err


def test_a_column_named_exactly_like_a_keyword_is_preserved_in_the_report(capsys):
    for file_name, content in sample_logs("units"):
        Path(file_name).write_bytes(content.replace(b"position", b"`states`"))
    assert run_bco("label learner.csv expert.csv") == 3
    message = capsys.readouterr().err
    assert "`states`" in message
    assert "pass --force" in message
