"""What `bco label` copies, what it replaces, and the order of the actions that it writes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bco_cli import main
from bco_core import label_logs, load, read_episodes
from bco_core.logs import LogError
from tests.core.io.recordings import (
    make_recording,
    make_zip,
    read_as_uploads,
    read_logs_with_fake_labels,
    save_recording,
    write_labelled_log,
)

MONDAY = make_recording(seed=1)
TUESDAY = make_recording(seed=2)
DIRECTORY_FORMATS = ["lerobot-v3", "lerobot-v2", "minari", "imitation", "csv-folder"]


def save_logs(kind="lerobot-v3"):
    """Return the paths of a learner's log and of two recordings that differ only in values."""
    return (
        save_recording(Path("learner"), kind, make_recording(8)),
        save_recording(Path("monday"), kind, MONDAY, include_actions=False),
        save_recording(Path("tuesday"), kind, TUESDAY, include_actions=False),
    )


def run_label(*arguments):
    return main(["label", *map(str, arguments)])


def get_video(directory):
    return min(Path(directory).glob("videos/**/*.mp4"))


def test_editing_a_copy_leaves_the_recording_unless_videos_are_linked():
    learner, monday, _ = save_logs()
    original = read_as_uploads(monday)
    assert run_label(learner, monday, "--out", "copied") == 0
    for path in filter(Path.is_file, Path("copied").rglob("*")):
        path.write_bytes(b"edited")
    assert read_as_uploads(monday) == original
    assert run_label(learner, monday, "--out", "linked", "--link-videos") == 0
    label_logs(learner, monday, "linked-too", link_videos=True)
    paths = filter(Path.is_file, monday.rglob("*"))
    link_counts = {(path.suffix, path.stat().st_nlink) for path in paths}
    assert {entry for entry in link_counts if entry[1] > 1} == {(".mp4", 3)}
    assert run_label(learner, monday, "--out", "linked") == 0
    assert not get_video("linked").samefile(get_video(monday))


@pytest.mark.parametrize("out", ["out", "out.zip"])
def test_progress_follows_the_bytes_copied(out):
    learner, monday, _ = save_logs("lerobot-v2")
    for video in monday.rglob("*.mp4"):
        video.write_bytes(bytes(1_000_000))
    updates = []
    write_labelled_log(*read_logs_with_fake_labels(learner, monday), out, updates.append)
    fractions = {round(update.fraction, 2) for update in updates if "Copying" in update.stage}
    assert {0, 0.33, 0.67} <= fractions


@pytest.mark.parametrize("out", ["out", "out.zip"])
@pytest.mark.parametrize("kind", DIRECTORY_FORMATS)
def test_a_copy_is_replaced_only_for_the_same_recording_or_with_overwrite(kind, out, capsys):
    learner, monday, tuesday = save_logs(kind)
    assert run_label(learner, monday, "--out", out) == 0
    Path("monday").rename("moved")
    assert run_label(learner, Path("moved", kind), "--out", out) == 0
    original = read_as_uploads(Path(out))
    shutil.copytree(tuesday, monday)
    assert run_label(learner, monday, "--out", out) == 2
    assert "another recording" in capsys.readouterr().err
    assert read_as_uploads(Path(out)) == original
    assert run_label(learner, tuesday, "--out", out, "--overwrite") == 0
    np.testing.assert_allclose(read_episodes(out)[0].states[0], TUESDAY.states[0, 0], 1e-6)
    assert not list(Path().glob(".*"))


def test_a_refusal_precedes_the_fit(monkeypatch):
    learner, monday, tuesday = save_logs()
    label_logs(learner, monday, "out")
    label_logs(learner, tuesday, "out", overwrite=True)
    monkeypatch.setattr("bco_core.logs.pipeline.iter_fit_learner", lambda *_: pytest.fail("fitted"))
    assert run_label(learner, monday, "--out", "out") == 2
    with pytest.raises(LogError, match=r"another recording.*overwrite=True"):
        label_logs(learner, monday, "out")


@pytest.mark.parametrize("path", ["notes.md", ".git/HEAD", "meta/.notes", "video"])
def test_an_added_or_edited_file_is_not_lost(path):
    learner, monday, _ = save_logs()
    result = label_logs(learner, monday, "out")
    edited_path = get_video("out") if path == "video" else Path("out", path)
    edited_path.parent.mkdir(exist_ok=True)
    content = get_video(monday).read_bytes()[::-1]
    edited_path.write_bytes(content)
    with pytest.raises(LogError, match="would be lost"):
        result.write("out")
    assert edited_path.read_bytes() == content


def test_an_added_column_is_not_lost():
    learner, monday, _ = save_logs("csv-folder")
    result = label_logs(learner, monday, "out")
    for path in Path("out").iterdir():
        path.write_text(path.read_text().replace("\n", ",1\n").replace(",1\n", ",grade\n", 1))
    with pytest.raises(LogError, match="columns that would be lost, such as grade"):
        result.write("out")


def test_a_file_added_during_the_copy_is_not_lost():
    learner, monday, _ = save_logs()
    label_logs(learner, monday, "out")

    def add_notes(progress):
        if "Copying" in progress.stage:
            Path("out/notes.md").write_text("Mine.")

    with pytest.raises(LogError, match="changed during this run"):
        write_labelled_log(*read_logs_with_fake_labels(learner, monday), "out", add_notes)
    assert Path("out/notes.md").exists()


def test_a_zip_of_a_recording_is_not_replaced():
    learner, monday, _ = save_logs()
    Path("backup.zip").write_bytes(make_zip(read_as_uploads(monday)))
    with pytest.raises(LogError, match="not a labelled copy"):
        label_logs(learner, monday, "backup.zip")


@pytest.mark.parametrize("kind", ["log.csv.gz", "log.xlsx", "log.parquet", "d4rl.hdf5"])
def test_files_in_the_output_directory_of_several_experts_are_protected(kind):
    learner, monday, tuesday = save_logs(kind)
    duplicate_path = shutil.copy(monday, f"second-{kind}")
    for _ in range(2):
        assert run_label(learner, monday, duplicate_path, "--out", "all") == 0
    original = Path("all", kind).read_bytes()
    assert run_label(learner, tuesday, duplicate_path, "--out", "all") == 2
    assert Path("all", kind).read_bytes() == original
    assert run_label(learner, tuesday, duplicate_path, "--out", "all", "--overwrite") == 0


def test_overwrite_deletes_no_input_and_not_the_working_directory(monkeypatch):
    learner, monday, _ = (path.absolute() for path in save_logs())
    Path("storage").mkdir()
    (monday / "videos").rename("storage/videos")
    (monday / "videos").symlink_to(Path("storage/videos").absolute())
    result = label_logs(learner, monday)
    for out in (monday, learner.parent, monday / "meta", "storage"):
        assert run_label(learner, monday, "--out", out, "--overwrite") == 2
        with pytest.raises(LogError, match="input"):
            result.write(out, overwrite=True)
    assert get_video("storage").exists()
    monkeypatch.chdir("tuesday")
    with pytest.raises(LogError, match="working directory"):
        result.write(".", overwrite=True)


@pytest.mark.parametrize("source", ["learner.csv", "robot.bco"])
def test_every_output_keeps_the_learners_order_of_actions(source):
    names = {"action_0": "action_shoulder", "action_1": "action_elbow"}
    make_recording(8).to_data_frame().rename(columns=names).to_csv("learner.csv", index=False)
    MONDAY.to_data_frame(include_actions=False).to_csv("expert.csv", index=False)
    assert main(["fit", "learner.csv", "--out", "robot.bco"]) == 0
    result = label_logs(source, "expert.csv")
    expected = list(names.values())
    assert [action.name for action in result.report.actions] == expected
    readers = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}
    for suffix, read_table in readers.items():
        result.write(f"labels.{suffix}")
        assert list(read_table(f"labels.{suffix}").filter(regex="^action")) == expected
    result.write("labels.npz")
    with np.load("labels.npz") as arrays:
        np.testing.assert_allclose(arrays["actions"][:5], MONDAY.actions[0, :5], atol=1e-3)
    assert main(["clone", "labels.csv", "--out", "policy.bco"]) == 0
    assert load("policy.bco").predictor.model.space.names == expected
