from pathlib import Path

import pytest

from tests.core.io.texts import EXPERT_CSV, LEARNER_CSV


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def csv_logs(working_directory):
    """`learner.csv` and `expert.csv` in the working directory."""
    Path("learner.csv").write_text(LEARNER_CSV)
    Path("expert.csv").write_text(EXPERT_CSV)
