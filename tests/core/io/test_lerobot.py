import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from bco_cli import main
from bco_core import label_logs, read_episodes
from bco_core.io.log_writer import encode_labelled_log
from bco_core.logs import Limits, LogError
from tests.core.io.recordings import (
    CAMERA_KEY,
    FORMAT_WRITERS,
    make_recording,
    read_as_uploads,
    read_logs_with_fake_labels,
    save_recording,
    write_labelled_log,
)

RECORDING = make_recording(episode_count=4, step_count=9, joint_count=3)
parametrise_versions = pytest.mark.parametrize("format_name", ["lerobot-v2", "lerobot-v3"])


def write_labelled_copy(tmp_path, expert):
    logs, labels = read_logs_with_fake_labels(
        save_recording(tmp_path / "learner", "lerobot-v3", RECORDING), expert
    )
    output_path = tmp_path / "out"
    write_labelled_log(logs, labels, output_path)
    info = json.loads((output_path / "meta/info.json").read_text())
    return output_path, info, pq.read_table(sorted(output_path.glob("data/*/*"))), labels


def read_episode_statistics(output_path):
    jsonl_path = output_path / "meta/episodes_stats.jsonl"
    if jsonl_path.exists():
        return [json.loads(line)["stats"] for line in jsonl_path.read_text().splitlines()]
    episodes = []
    for row in pq.read_table(output_path / "meta/episodes/chunk-000/file-000.parquet").to_pylist():
        statistics = {}
        episodes.append(statistics)
        for _, key, name in (column.split("/") for column in row if column.startswith("stats/")):
            statistics.setdefault(key, {})[name] = row[f"stats/{key}/{name}"]
    return episodes


def assert_statistics_match(statistics, values):
    assert statistics["count"] == [len(values)]
    oracles = {"min": np.min, "max": np.max, "mean": np.mean, "std": np.std}
    for name in statistics.keys() - {"count"}:
        oracle = oracles.get(name) or (
            lambda samples, axis, name=name: np.percentile(samples, int(name[1:]), axis)
        )
        np.testing.assert_allclose(statistics[name], oracle(values, axis=0), atol=1e-6)


@pytest.mark.parametrize("key_aliases", [{}, {"observation.state": "state", "action": "actions"}])
def test_joints_keep_their_names_and_order_and_other_features_are_not_state(tmp_path, key_aliases):
    extra_columns = {
        "observation.state.part": RECORDING.to_columns()["action"],
        "action.grip": np.arange(36.0),
    }
    (episode, *_) = read_episodes(
        save_recording(tmp_path, "lerobot-v3", RECORDING, key_aliases=key_aliases, **extra_columns)
    )
    assert list(episode.names) == RECORDING.joint_names
    assert episode.space.names == [
        f"{key_aliases.get('action', 'action')}.{name}" for name in RECORDING.joint_names
    ]
    np.testing.assert_allclose(np.diff(episode.times), 1 / 30, 1e-5)


@parametrise_versions
def test_a_copy_has_its_features_statistics_and_videos(tmp_path, format_name):
    expert = save_recording(tmp_path, format_name, RECORDING, include_actions=False)
    output_path, info, table, labels = write_labelled_copy(tmp_path, expert)
    assert info["features"]["action"] == {
        "dtype": "float32",
        "shape": [3],
        "names": RECORDING.joint_names,
    }
    assert list(info["features"].keys() - table.column_names) == [CAMERA_KEY]
    original = pq.read_table(sorted(expert.glob("data/*/*")))
    assert table.column_names == [*original.column_names, "action"]
    assert table.select(original.column_names).equals(original)
    assert table["action"].to_pylist() == labels.values.tolist()
    scores = pq.read_table(output_path / "scores/bco_labels.parquet")
    assert scores["label_margin"].to_pylist() == labels.margins.tolist()
    assert scores["outside_coverage"].to_pylist() == labels.is_outside_coverage.tolist()
    for statistics, values in zip(
        read_episode_statistics(output_path), np.split(labels.values, 4), strict=True
    ):
        assert_statistics_match(statistics["action"], values)
        assert statistics["observation.state"] == {"mean": [7]}
    if format_name == "lerobot-v3":
        statistics = json.loads((output_path / "meta/stats.json").read_text())["action"]
        assert_statistics_match(statistics, labels.values)
        assert {"q01", "q99"} < statistics.keys()
    video_paths = list(expert.glob("videos/**/*.mp4"))
    assert video_paths
    for video_path in video_paths:
        assert (
            output_path / video_path.relative_to(expert)
        ).read_bytes() == video_path.read_bytes()
        assert video_path.stat().st_nlink == 1


@parametrise_versions
def test_a_copy_lists_no_camera_whose_videos_are_absent(tmp_path, format_name):
    output_path, info, _, _ = write_labelled_copy(
        tmp_path, save_recording(tmp_path, format_name, RECORDING, include_videos=False)
    )
    assert CAMERA_KEY not in info["features"]
    assert CAMERA_KEY not in read_episode_statistics(output_path)[0]


def test_a_video_uploaded_as_an_empty_placeholder_stays_listed(tmp_path):
    uploads = read_as_uploads(save_recording(tmp_path, "lerobot-v3", RECORDING))
    uploads_without_videos = [
        (name, b"" if name.endswith(".mp4") else content) for name, content in uploads
    ]
    name, content = encode_labelled_log(
        *read_logs_with_fake_labels(uploads, uploads_without_videos)
    )
    (tmp_path / name).write_bytes(content)
    shutil.unpack_archive(tmp_path / name, tmp_path)
    assert CAMERA_KEY in (tmp_path / "lerobot-v3-labelled/meta/info.json").read_text()
    assert not (tmp_path / "lerobot-v3-labelled/videos").exists()


@parametrise_versions
def test_a_copy_of_a_subset_is_renumbered_from_0(tmp_path, format_name):
    expert = save_recording(tmp_path, format_name, RECORDING)
    first_path = min(expert.glob("data/*/*"))
    if format_name == "lerobot-v3":
        pq.write_table(pq.read_table(first_path)[9:], first_path)
    else:
        first_path.unlink()
    output_path, info, table, labels = write_labelled_copy(tmp_path, expert)
    assert (info["total_episodes"], info["total_frames"]) == (3, 27)
    assert table["index"].to_pylist() == list(range(27))
    assert table["episode_index"].to_pylist() == [0] * 9 + [1] * 9 + [2] * 9
    assert_statistics_match(read_episode_statistics(output_path)[2]["action"], labels.values[18:])
    if format_name == "lerobot-v3":
        episodes = pq.read_table(output_path / "meta/episodes/chunk-000/file-000.parquet")
        assert episodes["dataset_to_index"].to_pylist() == [9, 18, 27]
    else:
        assert min(output_path.glob("videos/**/*.mp4")).read_text().endswith("episode_000001.mp4")


def test_embedded_images_are_copied_but_not_read_with_the_states(tmp_path):
    images = [{"bytes": bytes([row]) * 100_000, "path": "a.png"} for row in range(36)]
    expert = save_recording(tmp_path, "lerobot-v2", RECORDING, image=images)
    assert write_labelled_copy(tmp_path, expert)[2]["image"].to_pylist() == images
    for path in expert.glob("data/*/*"):
        chunk = pq.read_metadata(path).row_group(0).column(7)
        assert chunk.path_in_schema == "image.bytes"
        with path.open("r+b") as file:
            file.seek(chunk.dictionary_page_offset)
            file.write(b"\xff" * chunk.total_compressed_size)
    assert len(read_episodes(expert, limits=Limits(bytes=100_000))) == 4


def test_a_depth_camera_does_not_hide_a_missing_colour_video(tmp_path):
    expert = save_recording(tmp_path, "lerobot-v3", RECORDING)
    depth_key = f"{CAMERA_KEY}_depth"
    (expert / "videos" / CAMERA_KEY).rename(expert / "videos" / depth_key)
    info = json.loads((expert / "meta/info.json").read_text())
    info["features"][depth_key] = info["features"][CAMERA_KEY]
    (expert / "meta/info.json").write_text(json.dumps(info))
    features = write_labelled_copy(tmp_path, expert)[1]["features"]
    assert (CAMERA_KEY in features, depth_key in features) == (False, True)


def test_lance_storage_is_named():
    info = {"codebase_version": "v3.0", "features": {}, "storage_format": "lance"}
    with pytest.raises(LogError, match="in Lance storage"):
        read_episodes([("arm/meta/info.json", json.dumps(info).encode())])


def test_a_copys_action_is_described_as_its_teleoperations_is(tmp_path):
    expert = save_recording(tmp_path, "lerobot-v3", RECORDING, include_actions=False)
    info = json.loads((expert / "meta/info.json").read_text())
    info["features"]["observation.state"] |= {"names": {"motors": RECORDING.joint_names}, "fps": 30}
    (expert / "meta/info.json").write_text(json.dumps(info))
    features = write_labelled_copy(tmp_path, expert)[1]["features"]
    assert features == info["features"] | {"action": info["features"]["observation.state"]}


def test_scores_follow_their_frames_and_a_frame_without_one_is_exact(tmp_path):
    output_path, _, table, labels = write_labelled_copy(
        tmp_path, save_recording(tmp_path, "lerobot-v3", RECORDING)
    )
    pq.write_table(table[9:], output_path / "data/chunk-000/file-000.parquet")
    score_path = output_path / "scores/bco_labels.parquet"
    pq.write_table(pq.read_table(score_path)[:27], score_path)
    first, second, appended = read_episodes(output_path)
    np.testing.assert_array_equal(first.margins, labels.margins[9:17])
    np.testing.assert_array_equal(second.margins, labels.margins[18:26])
    assert not appended.margins.any()


def test_a_copy_with_margins_as_features_reads_back_and_is_replaced(tmp_path):
    """Revision 87da3e7 wrote this layout."""
    margins = np.tile(np.float32([0.25, 0.5, np.inf]), (36, 1))
    flags = {"labelled": np.ones(36, bool), "outside_coverage": np.zeros(36, bool)}
    old_copy = save_recording(tmp_path, "lerobot-v3", RECORDING, label_margin=margins, **flags)
    np.testing.assert_array_equal(read_episodes(old_copy)[0].margins, margins[:8])
    info = write_labelled_copy(tmp_path, old_copy)[1]
    assert info["features"].keys().isdisjoint(["label_margin", *flags])
    expert = save_recording(tmp_path / "expert", "lerobot-v3", RECORDING, include_actions=False)
    write_labelled_log(*read_logs_with_fake_labels(old_copy, expert), old_copy)
    assert (old_copy / "scores").is_dir()


@pytest.mark.parametrize("format_name", FORMAT_WRITERS)
def test_any_format_converts_to_v3_and_reads_back(tmp_path, format_name):
    path = save_recording(tmp_path, format_name, RECORDING)
    logs, labels = read_logs_with_fake_labels(path, path)
    output_path = tmp_path / "out"
    for _ in range(2):  # The second run recognises the first one's output.
        write_labelled_log(logs, labels, output_path, format="lerobot")
    info = json.loads((output_path / "meta/info.json").read_text())
    assert (info["codebase_version"], info["fps"], info["total_episodes"]) == ("v3.0", 30, 4)
    episodes = read_episodes(output_path)
    rows = logs.expert.start_indices
    np.testing.assert_array_equal(np.vstack([e.actions for e in episodes]), labels.values[rows])
    np.testing.assert_array_equal(np.vstack([e.margins for e in episodes]), labels.margins[rows])
    np.testing.assert_allclose(episodes[1].states[:9], RECORDING.states[1, :9], 1e-6)
    assert_statistics_match(
        read_episode_statistics(output_path)[0]["action"], labels.values[: len(episodes[0].states)]
    )
    if format_name == "lerobot-v2":
        video_path = output_path / f"videos/{CAMERA_KEY}/chunk-000/file-002.mp4"
        assert video_path.read_text().endswith("episode_000002.mp4")


def test_a_conversion_splits_at_gaps_and_keeps_the_other_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_recording(8).to_data_frame().to_csv("learner.csv", index=False)
    expert = make_recording(seed=1).to_data_frame(include_actions=False).assign(note="=slow")
    expert.loc[5, "x_0"] = np.nan
    for name in ("a.csv", "b.csv"):
        expert.to_csv(name, index=False)
    command = ["label", "learner.csv", "a.csv", "b.csv", "--format", "lerobot", "--out"]
    assert main([*command, "all"]) == main([*command, "all"]) == 0
    assert main([*command, "all.csv"]) == 2
    assert [len(episode.states) for episode in read_episodes("all/a")] == [5, 6, 12, 12]
    assert pd.read_parquet("all/a/meta/tasks.parquet").index.tolist() == ["a"]
    label_logs("learner.csv", "all/b", "again")
    scores = pd.read_parquet("again/scores/bco_labels.parquet")
    assert scores["note"].tolist() == ["=slow"] * 35
    np.testing.assert_allclose(scores["time"], expert["time"].drop(5))


def test_a_zips_videos_do_not_count_towards_the_limit(tmp_path):
    expert = save_recording(tmp_path, "lerobot-v3", RECORDING)
    min(expert.rglob("*.mp4")).write_bytes(bytes(200_000))
    zip_path = Path(shutil.make_archive(tmp_path / "arm", "zip", expert))
    logs, labels = read_logs_with_fake_labels(zip_path, zip_path, limits=Limits(bytes=100_000))
    write_labelled_log(logs, labels, tmp_path / "out.zip")
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert max(member.file_size for member in archive.infolist()) == 200_000
