"""Behaviour specific to the HDF5 layouts, Parquet, workbooks and in-memory sources."""

import json

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bco_core import Trajectory, read_episodes
from bco_core.logs import Limits, LogError
from tests.core.io.recordings import (
    make_arrow_table,
    make_d4rl_arrays,
    make_recording,
    read_logs_with_fake_labels,
    save_recording,
    write_flat_hdf5,
    write_labelled_log,
)

RECORDING = make_recording(episode_count=3, step_count=12)


def read_episode_lengths(source, **overrides):
    return [len(episode.states) for episode in read_episodes(source, **overrides)]


def test_robomimics_images_are_never_loaded_and_stay_in_the_copy(tmp_path):
    path = save_recording(tmp_path, "robomimic.hdf5", RECORDING, include_images=True)
    logs, labels = read_logs_with_fake_labels(path, path, limits=Limits(bytes=10_000))
    assert logs.expert.summary.states == ["joint_pos_0", "joint_pos_1"]
    write_labelled_log(logs, labels, tmp_path / "out.hdf5")
    with h5py.File(tmp_path / "out.hdf5") as file:
        demo = file["data/demo_1"]
        assert demo["obs/camera"].shape[1] == 10**5
        assert demo.attrs["num_samples"] == 12
        np.testing.assert_array_equal(demo["actions"], labels.values[13:25])


def test_lzf_hdf5_is_read_through_h5py_and_external_links_are_rejected(tmp_path):
    path = tmp_path / "log.hdf5"
    with h5py.File(path, "w", libver="latest") as file:
        for key, values in make_d4rl_arrays(RECORDING).items():
            file.create_dataset(key, data=values, compression="lzf")
    assert read_episode_lengths(path) == [12, 12, 12]
    with h5py.File(tmp_path / "index.hdf5", "w") as file:
        file["episode_0"] = h5py.ExternalLink(path, "/")
    with pytest.raises(LogError, match="episode_0 is in another HDF5 file"):
        read_episodes(tmp_path / "index.hdf5")


def test_a_minari_copy_describes_its_actions(tmp_path):
    logs, labels = read_logs_with_fake_labels(
        save_recording(tmp_path / "a", "minari", RECORDING),
        save_recording(tmp_path, "minari", RECORDING, include_actions=False),
    )
    write_labelled_log(logs, labels, tmp_path / "out")
    space = json.loads(
        json.loads((tmp_path / "out/data/metadata.json").read_text())["action_space"]
    )
    assert (space["type"], space["shape"]) == ("Box", [2])
    assert space["high"] == labels.values.max(axis=0).tolist()


def test_consecutive_d4rl_terminals_do_not_end_an_episode(tmp_path):
    steps = np.tile(np.arange(12), 3)
    flags = {"terminals": (steps > 5).astype("f4")[:, None], "timeouts": steps == 11}
    write_flat_hdf5(tmp_path / "antmaze.hdf5", make_d4rl_arrays(RECORDING) | flags)
    assert read_episode_lengths(tmp_path / "antmaze.hdf5") == [12, 12, 12]


def test_d4rl_next_observations_show_unmarked_resets_and_the_last_state(tmp_path):
    arrays = make_d4rl_arrays(RECORDING) | {
        "next_observations": RECORDING.states[:, 1:].reshape(-1, 2)
    }
    path = tmp_path / "log.hdf5"
    write_flat_hdf5(path, arrays | {"timeouts": np.zeros(36, bool)})
    np.testing.assert_array_equal(
        [episode.states for episode in read_episodes(path)], RECORDING.states
    )
    logs, labels = read_logs_with_fake_labels(path, path)
    write_labelled_log(logs, labels, tmp_path / "out.hdf5")
    with h5py.File(tmp_path / "out.hdf5") as file:
        np.testing.assert_array_equal(file["actions"], labels.values[logs.expert.start_indices])


def test_d4rl_without_timeouts_ends_at_the_time_limit():
    steps = np.concatenate([np.arange(count) for count in (200, 70, 200, 200)])
    arrays = {"observations": steps[:, None] * [0.1, 0.2], "terminals": np.arange(670) == 269}
    assert read_episode_lengths(arrays) == [200, 70, 200, 200]


def test_each_hdf5_file_in_a_directory_is_one_episode(tmp_path):
    for index, (states, actions) in enumerate(zip(*RECORDING, strict=True)):
        arrays = {
            "observations/qpos": states[:-1],
            "observations/images/top": np.ones((12, 4, 4, 3)),
        }
        write_flat_hdf5(tmp_path / f"episode_{index}.hdf5", arrays | {"action": actions})
    episodes = read_episodes(tmp_path)
    assert episodes[0].names == ("qpos_0", "qpos_1")
    np.testing.assert_array_equal(
        [episode.actions for episode in episodes], RECORDING.actions[:, :-1]
    )


@pytest.mark.parametrize("options", [{}, {"compression": "zstd", "data_page_version": "2.0"}])
def test_a_parquet_copy_keeps_every_type_and_row_group(tmp_path, options):
    frame = RECORDING.to_data_frame().drop(columns="time").astype({"episode": "category"})
    frame["time"] = pd.date_range("2024-01-31", periods=36, freq="20ms", tz="Europe/Paris")
    frame["pose"] = [{"height": np.sin(row)} for row in range(36)]
    frame["tags"] = [["a"] * (row % 3) for row in range(36)]
    frame["x_0"] = frame["x_0"].astype("Float64").mask(frame.index == 5)
    frame["photo"] = [b"\0\1"] * 36
    path = tmp_path / "log.parquet"
    frame.to_parquet(path, row_group_size=10, **options)
    assert read_episode_lengths(path) == [5, 6, 12, 12]
    logs, labels = read_logs_with_fake_labels(path, path)
    assert logs.expert.summary.states == ["pose.height", "x_0", "x_1"]
    assert logs.expert.transitions.interval == pytest.approx(0.02, 1e-4)
    output_path = tmp_path / "out.parquet"
    write_labelled_log(logs, labels, output_path)
    copy, retained_names = (
        pd.read_parquet(output_path),
        [name for name in frame if "action" not in name],
    )
    pd.testing.assert_frame_equal(copy[retained_names], pd.read_parquet(path)[retained_names])
    assert copy["action_0"].isna().tolist() == (~labels.is_labelled).tolist()
    assert pq.read_metadata(output_path).num_row_groups == 4


def test_a_missing_list_is_a_missing_row(tmp_path):
    rows = [None if row == 3 else [row, row * row] for row in range(8)]
    pq.write_table(pa.table({"x": rows}), tmp_path / "log.parquet")
    assert read_episode_lengths(tmp_path / "log.parquet") == [3, 4]


def test_a_workbook_is_read_under_its_title_and_written_without_formulas(tmp_path):
    path = tmp_path / "log.xlsx"
    with pd.ExcelWriter(path) as workbook:
        pd.DataFrame({"About": ["Monday's runs"]}).to_excel(workbook, sheet_name="Notes")
        for index, frame in RECORDING.to_data_frame().assign(note="=1+1").groupby("episode"):
            frame.to_excel(workbook, sheet_name=f"Run {index}", startrow=2, index=False)
            workbook.sheets[f"Run {index}"]["A1"] = "Bench test"
            for cell in workbook.sheets[f"Run {index}"]["G"][3:]:
                cell.data_type = "s"
    assert read_episode_lengths(path) == [12, 12, 12]
    output_path = tmp_path / "out.xlsx"
    write_labelled_log(*read_logs_with_fake_labels(path, path), output_path)
    cell = openpyxl.load_workbook(output_path).active["E2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


FRAME, STATES, ACTIONS = (
    RECORDING.to_data_frame(),
    RECORDING.states[:, :-1],
    RECORDING.actions[:, :-1],
)


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.convert_dtypes().set_index(["episode", "time"]),
        make_arrow_table(RECORDING.to_columns()),
        make_arrow_table(RECORDING.to_columns()).to_pandas(),
        FRAME.to_dict("list"),
        make_d4rl_arrays(RECORDING),
        [
            episode_frame.drop(columns=["episode", "time"])
            for _, episode_frame in FRAME.groupby("episode")
        ],
        [
            {"observations": {"joint": states}, "actions": actions}
            for states, actions in zip(STATES, ACTIONS, strict=True)
        ],
        list(map(Trajectory, STATES, ACTIONS, strict=True)),
    ],
    ids=lambda source: type(source).__name__,
)
def test_in_memory_sources_match_the_recording(source):
    episodes = read_episodes(source)
    np.testing.assert_array_equal([episode.states for episode in episodes], STATES)
    np.testing.assert_array_equal([episode.actions for episode in episodes], ACTIONS)


def test_episodes_keep_their_names_times_and_margins():
    fields = {"names": ("b", "a"), "times": np.arange(12) / 4, "margins": np.full((11, 2), 0.5)}
    fields["margins"][3] = np.inf
    (episode,) = read_episodes([Trajectory(STATES[0], ACTIONS[0], **fields)])
    for name, expected in fields.items():
        np.testing.assert_array_equal(getattr(episode, name), expected)
    assert read_episode_lengths(list(STATES)) == read_episode_lengths(STATES) == [12, 12, 12]


def test_the_error_for_unequal_arrays_lists_their_lengths():
    with pytest.raises(LogError, match="x has 3, u has 2"):
        read_episodes({"x": [1, 2, 3], "u": [1, 2]})
