"""The configuration reaches the stages, and each diagnostic code has a message."""

import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import bco_core
from bco_core.inverse.config import DEFAULT_CONFIG, InverseConfig
from bco_core.inverse.diagnostics.findings import Code, Finding
from bco_core.inverse.diagnostics.messages import build_checks
from tests.core.inverse.random_logs import evaluate_case
from tests.core.inverse.test_honesty import build_case


def test_every_config_field_is_read():
    package = Path(bco_core.__file__).parent
    paths = [*package.glob("inverse/**/*.py"), *package.glob("logs/*.py")]
    source = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    field_names = {*asdict(DEFAULT_CONFIG), *asdict(DEFAULT_CONFIG.budget)}
    assert field_names - set(re.findall(r"\.(\w+)", source)) == set()


def test_the_config_reaches_the_fit():
    result = evaluate_case(build_case(), InverseConfig(min_row_count=5000))
    assert "at least 5000" in result.checks[0].text


def test_the_config_reaches_the_margins():
    config = InverseConfig(level=0.5)
    case = build_case()
    assert evaluate_case(case, config).margin_coverage < 0.8 < evaluate_case(case).margin_coverage


@pytest.mark.parametrize("code", Code)
def test_a_finding_is_a_problem_only_if_every_action_is_withheld(code):
    for actions, expected_status in (([True, False], "warning"), ([True, True], "problem")):
        finding = Finding(code, np.array(actions), is_withholding=True)
        (check,) = build_checks([], [finding], ["torque", "grip"])
        assert check.status == expected_status
        assert "--" not in check.text
