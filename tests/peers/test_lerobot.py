"""Run once with a release that writes v3.0, and once with one that writes v2.1."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from lerobot.datasets import lerobot_dataset
from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION, LeRobotDataset
from safetensors.torch import load_file

from bco_core import label_logs, read_episodes
from bco_core.logs import Limits
from tests.core.io.recordings import CAMERA_KEY, make_recording, save_recording
from tests.hosting import ROOT

IS_V3 = CODEBASE_VERSION == "v3.0"
LEARNER, EXPERT = make_recording(6, 40, joint_count=3), make_recording(3, 20, joint_count=3, seed=1)
BRIGHTNESS_PER_ROW = 4  # A frame's brightness encodes its row index.

# The v2.1 release leaves the first frame of each video open.
pytestmark = pytest.mark.filterwarnings(r"ignore:unclosed file .*frame_0+\.png:ResourceWarning")


def record_dataset(root, recording, camera=None, include_actions=True):
    joint_feature = {
        "dtype": "float32",
        "shape": (len(recording.joint_names),),
        "names": recording.joint_names,
    }
    features = {"observation.state": joint_feature} | (
        {"action": joint_feature} if include_actions else {}
    )
    if camera:
        axes = ["height", "width", "channels"]
        features[CAMERA_KEY] = {"dtype": camera, "shape": (64, 64, 3), "names": axes}
    dataset = LeRobotDataset.create("local/arm", 30, features, root, use_videos=camera == "video")
    row = 0
    for states, actions in zip(*recording, strict=True):
        for state, action in zip(states, actions, strict=False):
            image = np.full((64, 64, 3), BRIGHTNESS_PER_ROW * row % 256, np.uint8)
            frame = {"observation.state": state, "action": action, CAMERA_KEY: image}
            frame = {key: frame[key] for key in features}
            row += 1
            dataset.add_frame(*([frame | {"task": "reach"}] if IS_V3 else [frame, "reach"]))
        dataset.save_episode()
    if IS_V3:
        dataset.finalize()
    return root


@pytest.fixture(autouse=True)
def decode_with_av(monkeypatch):
    """The v2.1 release's decoder needs an old torchvision. It still chooses the file and time."""
    if IS_V3:
        return

    def decode_frames(path, times, tolerance, backend=None):
        with av.open(str(path)) as video:
            frames = [
                (frame.time, frame.to_ndarray(format="rgb24")) for frame in video.decode(video=0)
            ]
        images = [
            next(frame for frame_time, frame in frames if abs(frame_time - time) < tolerance)
            for time in times
        ]
        return torch.tensor(np.array(images)).permute(0, 3, 1, 2) / 255

    monkeypatch.setattr(lerobot_dataset, "decode_video_frames", decode_frames)


@pytest.fixture(scope="module")
def learner(tmp_path_factory):
    return record_dataset(tmp_path_factory.mktemp("learner") / "set", LEARNER)


def test_a_data_set_written_by_lerobot_is_read(learner):
    episodes = read_episodes(learner)
    assert list(episodes[0].names) == LEARNER.joint_names
    np.testing.assert_array_equal(
        [episode.actions for episode in episodes], LEARNER.actions[:, :-1]
    )


@pytest.mark.parametrize("camera", ["video", "image"])
def test_lerobot_loads_a_copy_with_each_frame_beside_its_label(learner, camera, tmp_path):
    label_logs(
        learner,
        record_dataset(tmp_path / "expert", EXPERT, camera, include_actions=False),
        tmp_path / "out",
    )
    shutil.rmtree(tmp_path / "expert")
    dataset = LeRobotDataset(
        "local/out", tmp_path / "out", delta_timestamps={"action": [0, 1 / 30]}
    )
    assert (len(dataset), dataset.num_episodes) == (60, 3)
    expected_actions, items = EXPERT.actions.reshape(60, 3), [dataset[row] for row in range(60)]
    is_labelled = pq.read_table(tmp_path / "out/scores/bco_labels.parquet")["labelled"].to_pylist()
    assert sum(is_labelled) > 45
    for row, item in enumerate(items):
        assert float(item[CAMERA_KEY].mean() * 255) == pytest.approx(
            BRIGHTNESS_PER_ROW * row, abs=2
        )
        assert item["action_is_pad"].tolist() == [False, row % 20 == 19]
        if is_labelled[row]:
            np.testing.assert_allclose(item["action"][0], expected_actions[row], atol=0.02)
    actions = np.array([item["action"][0].numpy() for item in items])
    for name, expected in {
        "mean": actions.mean(0),
        "std": actions.std(0),
        "max": actions.max(0),
    }.items():
        np.testing.assert_allclose(dataset.meta.stats["action"][name], expected, atol=1e-5)


@pytest.mark.parametrize("missing_data", ["videos", "episode"])
def test_lerobot_loads_a_copy_of_an_incomplete_data_set(learner, missing_data, tmp_path):
    expert = record_dataset(tmp_path / "expert", EXPERT, "video")
    first_path = min(expert.glob("data/*/*"))
    if missing_data == "videos":
        shutil.rmtree(expert / "videos")
    elif IS_V3:
        pq.write_table(pq.read_table(first_path)[20:], first_path)
    else:
        first_path.unlink()
    label_logs(learner, expert, tmp_path / "out")
    item = LeRobotDataset("local/out", tmp_path / "out")[25]
    if missing_data == "episode":
        assert float(item[CAMERA_KEY].mean() * 255) == pytest.approx(BRIGHTNESS_PER_ROW * 45, abs=2)
    assert (int(item["episode_index"]), item["task"]) == (1, "reach")


needs_v3 = pytest.mark.skipif(not IS_V3, reason="these tools came with v3.0")


@needs_v3
def test_a_copy_merges_with_its_teleoperation_and_has_finite_statistics(learner, tmp_path):
    from lerobot.datasets.dataset_tools import delete_episodes, merge_datasets, recompute_stats
    from lerobot.datasets.scores import load_scores

    expert = record_dataset(tmp_path / "expert", EXPERT, include_actions=False)
    (tmp_path / "local").mkdir()
    result = label_logs(learner, expert, tmp_path / "local/out")
    dataset = LeRobotDataset("local/out", tmp_path / "local/out")
    scores = load_scores(dataset, "bco_labels", download=False)
    assert list(scores["labelled"]) == result.rows.is_labelled.tolist()
    subset = delete_episodes(dataset, [0], tmp_path / "fewer", "local/fewer")
    datasets = [LeRobotDataset("local/arm", learner), dataset, subset]
    merged = merge_datasets(datasets, "local/merged", tmp_path / "merged")
    assert len(merged) == 240 + 60 + 40
    np.testing.assert_allclose(merged[245]["action"], EXPERT.actions[0, 5], atol=0.02)
    for statistics in recompute_stats(dataset).meta.stats.values():
        assert all(np.isfinite(values).all() for values in statistics.values())


@needs_v3
@pytest.mark.parametrize("format_name", ["log.csv.gz", "robomimic.hdf5"])
def test_lerobot_loads_and_merges_a_converted_log(format_name, tmp_path):
    from lerobot.datasets.dataset_tools import merge_datasets, recompute_stats

    learner = save_recording(tmp_path / "learner", format_name, LEARNER)
    expert = save_recording(tmp_path, format_name, EXPERT, include_actions=False)
    label_logs(learner, expert, tmp_path / "out", format="lerobot", limits=Limits(batch_rows=40))
    dataset = LeRobotDataset(
        "local/out", tmp_path / "out", delta_timestamps={"action": [0, 1 / 30]}
    )
    item = dataset[dataset.meta.episodes[2]["dataset_from_index"] + 5]
    assert (dataset.num_episodes, item["task"]) == (3, Path(format_name).stem)
    np.testing.assert_allclose(item["observation.state"], EXPERT.states[2, 5], 1e-6)
    np.testing.assert_allclose(item["action"], EXPERT.actions[2, 5:7], atol=0.02)
    written_mean = dataset.meta.stats["action"]["mean"]
    np.testing.assert_allclose(
        recompute_stats(dataset).meta.stats["action"]["mean"], written_mean, atol=1e-5
    )
    merged = merge_datasets([dataset, dataset], "local/merged", tmp_path / "merged")
    assert len(merged) == 2 * len(dataset)


@needs_v3
def test_lerobot_trains_on_a_v2_recording_that_was_labelled_as_v3(learner, tmp_path, monkeypatch):
    from lerobot.configs.default import DatasetConfig
    from lerobot.configs.train import TrainPipelineConfig
    from lerobot.policies.act.configuration_act import ACTConfig
    from lerobot.scripts import lerobot_train

    # An installed package is also named `tests`, so the script points that name at ours.
    script = (
        "import pathlib, sys, types\n"
        "sys.modules['tests'] = types.ModuleType('tests')\n"
        f"sys.modules['tests'].__path__ = [{str(ROOT / 'tests')!r}]\n"
        "import tests.peers.conftest, tests.peers.test_lerobot as peer\n"
        "peer.record_dataset(pathlib.Path(sys.argv[1]), peer.EXPERT, 'video', False)"
    )
    v2_packages = Path(sys.prefix, "v2")
    environment = os.environ | {"PYTHONPATH": f"{v2_packages}{os.pathsep}{ROOT}"}
    subprocess.run([sys.executable, "-c", script, tmp_path / "expert"], env=environment, check=True)
    label_logs(learner, tmp_path / "expert", tmp_path / "out", format="lerobot")
    item = LeRobotDataset("local/out", tmp_path / "out")[45]
    assert float(item[CAMERA_KEY].mean() * 255) == pytest.approx(BRIGHTNESS_PER_ROW * 45, abs=2)
    np.testing.assert_allclose(item["action"], EXPERT.actions[2, 5], atol=0.02)

    # This is what lerobot-train runs. Its argument parser, draccus, fails on Python 3.14.
    policy_config = ACTConfig(
        chunk_size=2,
        n_action_steps=1,
        dim_model=32,
        dim_feedforward=32,
        pretrained_backbone_weights=None,
        device="cpu",
        push_to_hub=False,
    )
    config = TrainPipelineConfig(
        dataset=DatasetConfig("local/out", root=str(tmp_path / "out")),
        policy=policy_config,
        output_dir=tmp_path / "run",
        steps=3,
        batch_size=4,
        num_workers=0,
    )
    config.trackio.enable = False
    monkeypatch.setattr(sys, "argv", ["lerobot-train"])
    lerobot_train.train(config)
    weights = load_file(tmp_path / "run/checkpoints/000003/pretrained_model/model.safetensors")
    assert all(tensor.isfinite().all() for tensor in weights.values())
