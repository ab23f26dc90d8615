"""A full disk or exhausted memory gives status 2 and one message, and changes no file."""

import resource
import subprocess
from pathlib import Path

import pytest

from tests.cli.helpers import run_bco, start_bco_process
from tests.core.io.recordings import make_recording, read_as_uploads, save_recording

# The suite's default run covers the three libraries. The rest share their code paths.
FULL_DISK_CASES = [
    ("robomimic.hdf5", "out.hdf5"),
    ("log.parquet", "out.parquet"),
    ("log.parquet", "out.xlsx"),
    *(
        pytest.param(*case, marks=pytest.mark.exhaustive)
        for case in [
            ("log.parquet", "out.hdf5"),
            ("log.parquet", "out.npz"),
            ("log.parquet", "out.csv.gz"),
            ("log.parquet", "out --format lerobot"),
            ("d4rl.hdf5", "out.parquet"),
            ("minari", "out"),
            ("imitation", "out"),
            ("lerobot-v3", "out"),
            ("lerobot-v3", "out.zip"),
        ]
    ),
]


@pytest.mark.parametrize(("format_name", "output"), FULL_DISK_CASES)
def test_a_full_disk_gives_one_message(format_name, output):
    path = save_recording(Path(), format_name, make_recording(8, 100))
    expert = save_recording(Path("expert"), format_name, make_recording(8, 100), False)
    original_files = read_as_uploads(Path.cwd())
    # An HDF5 copy starts as the expert's bytes, so the limit lets those through.
    max_size = max(len(content) for name, content in read_as_uploads(expert)) + 1000
    max_size = max_size if format_name in ("robomimic.hdf5", "minari") else 5000

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_size, max_size))

    process = start_bco_process(
        f"label {path} {expert} --out {output}",
        preexec_fn=limit_file_size,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    message = f"bco label: {output.split()[0]} cannot be written: File too large.\n"
    assert (*process.communicate(), process.returncode) == ("", message, 2)
    assert read_as_uploads(Path.cwd()) == original_files


@pytest.mark.parametrize(
    ("command_line", "function"),
    [
        ("label log.parquet log.parquet --out out.csv", "arrow.convert_batch"),
        ("fit d4rl.hdf5 --out robot.bco", "hdf5_file.normalise_array"),
        ("clone log.xlsx --out policy.bco", "workbook.batched"),
    ],
)
def test_running_out_of_memory_gives_one_message(command_line, function, monkeypatch, capsys):
    def raise_memory_error(*_, **__):
        raise MemoryError

    save_recording(Path(), command_line.split()[1], make_recording())
    monkeypatch.setattr(f"bco_core.io.formats.{function}", raise_memory_error)
    assert run_bco(command_line) == 2
    output, errors = capsys.readouterr()
    assert (output, errors.count("\n")) == ("", 1)
    assert "not enough memory" in errors
