"""`bco label` and `bco clone` on a LeRobot data set of ten million frames, in CPU seconds."""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from tests.benchmarks import MEMORY_GROWTH_TOLERANCE, Measurement
from tests.core.io.recordings import (
    ensure_parent_directory,
    make_arrow_table,
    make_recording,
    save_recording,
    write_lerobot,
)

FRAME_COUNT = int(os.environ.get("BCO_FRAMES", 10_000_000))
STEP_COUNT, JOINT_COUNT = 400, 6
EPISODES_PER_FILE = 2500
# A child's peak memory starts at its parent's, so the command runs under a small wrapper process.
WRAPPER_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def run_benchmark(options):
    with TemporaryDirectory() as name:
        directory = Path(name)
        learner = save_recording(
            directory, "lerobot-v3", make_recording(50, STEP_COUNT, JOINT_COUNT)
        )
        peaks = []
        for frame_count in (FRAME_COUNT // 5, FRAME_COUNT):
            expert, output = directory / f"{frame_count}", directory / f"{frame_count}-labelled"
            write_long_dataset(expert, frame_count // STEP_COUNT)
            seconds, peak = _run_bco("label", learner, expert, "--out", output)
            peaks.append(peak)
            title = f"Label {frame_count:,} LeRobot frames of {JOINT_COUNT} joints"
            yield Measurement(f"{title}: time", seconds, "s", at_most=60)
            yield Measurement(f"{title}: memory", peak, "MB", at_most=1000)
        growth = peaks[1] / peaks[0]
        yield Measurement(
            "Five times the frames: memory", growth, "×", at_most=MEMORY_GROWTH_TOLERANCE
        )
        seconds, peak = _run_bco("clone", output, "--out", directory / "policy.bco")
        yield Measurement(f"Clone {FRAME_COUNT:,} frames", seconds, "s", note=f"{peak:.0f} MB")


def write_long_dataset(path, episode_count):
    """Write a v3.0 data set without actions, with a row group for each episode as LeRobot does."""
    write_lerobot(path, make_recording(1, STEP_COUNT, JOINT_COUNT), include_actions=False)
    for file_index, start in enumerate(range(0, episode_count, EPISODES_PER_FILE)):
        count = min(EPISODES_PER_FILE, episode_count - start)
        recording = make_recording(count, STEP_COUNT, JOINT_COUNT, seed=1 + file_index)
        columns = recording.to_columns(include_actions=False)
        columns["episode_index"] += start
        columns["index"] += start * STEP_COUNT
        data_path = ensure_parent_directory(path / f"data/chunk-000/file-{file_index:03d}.parquet")
        pq.write_table(make_arrow_table(columns), data_path, row_group_size=STEP_COUNT)
    episodes = {"episode_index": range(episode_count), "tasks": [["reach"]] * episode_count}
    pq.write_table(make_arrow_table(episodes), path / "meta/episodes/chunk-000/file-000.parquet")
    info = json.loads((path / "meta/info.json").read_text())
    info |= {"total_episodes": episode_count, "total_frames": episode_count * STEP_COUNT}
    (path / "meta/info.json").write_text(json.dumps(info))


def _run_bco(*arguments):
    """Return the CPU seconds and the peak megabytes of one command."""
    command = [sys.executable, "-c", WRAPPER_SCRIPT, sys.executable, "-m", "bco_cli", *arguments]
    seconds, peak = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()
    return float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6
