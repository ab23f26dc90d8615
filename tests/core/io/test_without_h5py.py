"""Python 3.15 has no h5py. Only writing HDF5, and reading what pyfive cannot, need it."""

import sys

import h5py
import pytest

from bco_core import read_episodes
from bco_core.io.formats import hdf5_file
from bco_core.logs import LogError
from tests.core.io.recordings import (
    make_d4rl_arrays,
    make_recording,
    read_logs_with_fake_labels,
    save_recording,
    write_labelled_log,
)


@pytest.mark.parametrize(
    ("version_info", "advice"), [((3, 14), "pip install"), ((3, 15), "only on Python 3.14")]
)
def test_only_operations_that_need_h5py_fail_and_name_it(
    version_info, advice, tmp_path, monkeypatch
):
    learner = save_recording(tmp_path / "learner", "d4rl.hdf5", make_recording())
    expert = save_recording(
        tmp_path / "expert", "d4rl.hdf5", make_recording(), include_actions=False
    )
    lzf_path = tmp_path / "lzf.hdf5"
    with h5py.File(lzf_path, "w", libver="latest") as file:
        for key, values in make_d4rl_arrays(make_recording()).items():
            file.create_dataset(key, data=values, compression="lzf")
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.setattr(hdf5_file, "sys", type("sys", (), {"version_info": version_info}))

    logs, labels = read_logs_with_fake_labels(learner, expert)
    write_labelled_log(logs, labels, tmp_path / "out.parquet")
    assert len(read_episodes(tmp_path / "out.parquet")) == 3
    with pytest.raises(LogError, match=f"Writing HDF5 needs h5py.*{advice}"):
        write_labelled_log(logs, labels, tmp_path / "out.hdf5")
    assert not (tmp_path / "out.hdf5").exists()
    with pytest.raises(LogError, match=f"stored in a way that needs h5py.*{advice}"):
        read_episodes(lzf_path)
