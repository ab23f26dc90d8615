"""`bco label --report`."""

import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest

from tests.cli.helpers import (
    SUBPROCESS_ENVIRONMENT,
    run_bco,
)
from tests.core.io.texts import EXPERT_CSV, LEARNER_CSV, append_column

MARKUP = "<script>alert(1)</script>"

pytestmark = pytest.mark.usefixtures("csv_logs")


class ReportParser(HTMLParser):
    """Collects a document's tag names, attribute names and text."""

    def __init__(self):
        super().__init__()
        self.tags = []
        self.attribute_names = set()
        self.text = ""

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attribute_names.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_escapes_column_names(capsys):
    learner_csv = LEARNER_CSV.replace("x0", MARKUP).replace("action_0", f"act {MARKUP}")
    expert_csv = append_column(EXPERT_CSV.replace("x0", MARKUP), '"><img src=x>', ["a"])
    Path("learner.csv").write_text(learner_csv)
    Path("expert.csv").write_text(expert_csv)
    assert run_bco("label learner.csv expert.csv --report report.html --json") == 0
    parser = ReportParser()
    parser.feed(Path("report.html").read_text())
    assert not {"script", "img", "link"} & set(parser.tags)
    assert not {"src", "href"} & parser.attribute_names
    assert parser.tags.count("figure") >= 4
    report = json.loads(capsys.readouterr().out)
    check_texts = [check["text"] for check in report["checks"]]
    for expected_text in (MARKUP, report["verdict"], *check_texts):
        assert expected_text in parser.text


def test_writing_a_report_imports_no_lab_and_no_site_plugin():
    script = (
        "import sys; from bco_cli import main\n"
        "main('label learner.csv expert.csv --report report.html'.split())\n"
        "print([name for name in sys.modules if name.startswith(('bco_core.labs', 'site_'))])"
    )
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, env=SUBPROCESS_ENVIRONMENT, text=True)
    assert output.endswith("Wrote report.html.\n[]\n")
