"""`bco fit`, and labelling with a saved model."""

from pathlib import Path

import numpy as np
import pytest

from bco_core import Trajectory, fit_inverse, label_logs, load
from bco_core.logs.samples import sample_logs
from tests.cli.helpers import (
    make_expert_recording,
    run_bco,
)
from tests.core.io.recordings import make_recording
from tests.core.io.texts import label_csv

pytestmark = pytest.mark.usefixtures("csv_logs")


def test_a_saved_model_gives_the_labels_that_its_log_gives(capsys):
    assert run_bco("fit learner.csv --out robot.bco") == 0
    assert "Held out" in capsys.readouterr().out
    Path("learner.csv").unlink()
    assert run_bco("label robot.bco expert.csv --out labels.csv") == 0
    assert Path("labels.csv").read_text() == label_csv()
    for model in (load("robot.bco"), Path("robot.bco").read_bytes()):
        assert "".join(label_logs(model, "expert.csv").csv()) == label_csv()


def test_a_controllers_model_comes_with_a_warning_and_labels_nothing(capsys):
    for name, content in sample_logs("controller"):
        Path(name).write_bytes(content)
    assert run_bco("fit learner.csv --out robot.bco") == 0
    assert "Excitation: warning" in capsys.readouterr().out
    assert run_bco("label robot.bco expert.csv --out labels.csv --report report.html") == 3
    assert "deterministic controller" in Path("report.html").read_text()
    assert not Path("labels.csv").exists()


def test_a_model_of_plain_arrays_takes_its_states_in_the_listed_order():
    inverse = fit_inverse(list(map(Trajectory, *make_recording(8), strict=True)))
    expert = (
        make_expert_recording()
        .to_data_frame(include_actions=False)
        .rename(columns={"x_0": "z", "x_1": "b"})
    )
    result = label_logs(inverse, expert, states=["z", "b"])
    np.testing.assert_allclose(
        result.labels, make_expert_recording().actions[:, :-1].reshape(-1, 2), atol=1e-4
    )
