"""A labelled copy omits withheld actions, and records its states and doubts, in every format."""

import numpy as np
import pandas as pd
import pytest

from bco_core import label_logs, read_episodes
from bco_core.io.labels import LabelRecord
from bco_core.io.log_reader import iter_read_learner
from bco_core.logs import Options
from bco_core.progress import drain
from tests.core.io.recordings import (
    FORMAT_WRITERS,
    Recording,
    make_recording,
    read_logs_with_fake_labels,
    save_recording,
    write_labelled_log,
)

RECORDING = make_recording(joint_count=3)


@pytest.mark.parametrize("format_name", FORMAT_WRITERS)
def test_a_withheld_action_has_no_number_in_any_format(format_name, tmp_path):
    path = save_recording(tmp_path, format_name, RECORDING)
    logs, labels = read_logs_with_fake_labels(path, path)
    first_name, withheld_name, last_name = labels.action_space.names
    labels.is_written[:, 1], labels.margins[:, 1], labels.values[:, 1] = False, np.inf, 777
    record = LabelRecord((), [first_name, last_name], [withheld_name], {last_name: ["Noisy."]})
    for name in ("out", "out.csv", "out.npz", "out.hdf5"):
        write_labelled_log(logs, labels._replace(record=record), tmp_path / name)
        log, _ = drain(iter_read_learner(tmp_path / name, Options()))
        assert not (log.transitions.actions == 777).any()
        has_labels = np.isfinite(log.transitions.margins).any(axis=0)
        names = np.array(log.transitions.action_space.names)
        assert names[has_labels].tolist() == [first_name, last_name]
        assert list(log.label_record.doubts) == [last_name]


def test_only_force_writes_an_action_that_the_learner_never_varied(tmp_path):
    states, actions = make_recording(8, 40)
    states[:, :, 1], actions[:, :, 1] = 0, 0
    learner = save_recording(tmp_path / "learner", "lerobot-v3", Recording(states, actions))
    expert = save_recording(tmp_path, "lerobot-v3", make_recording(4, 30, seed=1), False)
    for force, action_count in ((False, 1), (True, 2)):
        result = label_logs(learner, expert, tmp_path / "out", force=force)
        assert result.report.actions[1].verdict == "withheld"
        assert read_episodes(tmp_path / "out")[0].actions.shape[1] == action_count


@pytest.fixture(scope="module")
def labelling_with_extra_column():
    expert = make_recording(seed=1).to_data_frame(include_actions=False)
    expert["acceleration"] = np.sin(np.arange(len(expert)) ** 2)
    return label_logs(make_recording(8).to_data_frame(), expert)


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx", ".npz", ".hdf5"])
def test_a_copy_reads_back_with_the_labels_states(labelling_with_extra_column, suffix, tmp_path):
    path = tmp_path / f"out{suffix}"
    labelling_with_extra_column.write(path)
    assert read_episodes(path)[0].names == ("x_0", "x_1")
    assert read_episodes(path, ignore=["x_0"])[0].names == ("x_1",)
    column_name = "infos.acceleration" if suffix == ".hdf5" else "acceleration"
    if suffix != ".npz":  # Its reader loads no `infos`.
        assert len(read_episodes(path, learner_roles={column_name: "state"})[0].names) == 3


def test_relabelling_a_table_replaces_its_record(labelling_with_extra_column, tmp_path):
    labelling_with_extra_column.write(tmp_path / "a.csv")
    label_logs(make_recording(8).to_data_frame(), tmp_path / "a.csv", tmp_path / "b.csv")
    first, second = (pd.read_csv(tmp_path / name) for name in ("a.csv", "b.csv"))
    assert list(first)[-2:] == ["label_state_x_0", "label_state_x_1"]
    assert list(first) == list(second)
