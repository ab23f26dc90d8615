"""Checksums, and the agreement of the two libraries that open and write Parquet."""

import io

import numpy as np
import pyarrow.parquet as pq
import pytest

from bco_core import read_episodes
from bco_core.io.formats import arrow, arrow_browser
from bco_core.io.labels import LabelRecord
from bco_core.io.log_reader import iter_read_learner
from bco_core.logs import Limits, LogError, Options
from bco_core.progress import drain
from tests.core.io.recordings import (
    make_arrow_table,
    make_recording,
    read_logs_with_fake_labels,
    save_recording,
    write_labelled_log,
)

RECORDING = make_recording()


def read_values(source):
    episodes = read_episodes(source)
    return [(episode.states.tolist(), episode.actions.tolist()) for episode in episodes]


def read_record(source):
    return drain(iter_read_learner(source, Options()))[0].label_record


@pytest.mark.parametrize("is_copy", [False, True])
def test_no_flipped_bit_in_a_checksummed_page_is_read_as_other_data(is_copy, tmp_path, capfd):
    path = tmp_path / "log.parquet"
    table = make_arrow_table(RECORDING.to_columns())
    pq.write_table(table, path, write_page_checksum=not is_copy, use_dictionary=False)
    if is_copy:
        write_labelled_log(*read_logs_with_fake_labels(path, path), tmp_path / "out.parquet")
        path = tmp_path / "out.parquet"
    content, expected = path.read_bytes(), read_values(path)
    data_size = len(content) - pq.read_metadata(path).serialized_size - 8
    error_count = 0
    for offset in np.linspace(4, data_size - 1, 60, dtype=int):
        damaged = bytearray(content)
        damaged[offset] ^= 1 << offset % 8
        try:
            assert read_values(io.BytesIO(damaged)) == expected
        except LogError:
            error_count += 1
    assert error_count > 30
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("format_name", ["log.parquet", "lerobot-v3", "imitation"])
def test_the_browsers_library_reads_and_writes_the_same_data(format_name, tmp_path, monkeypatch):
    path = save_recording(tmp_path, format_name, RECORDING)
    write_labelled_log(*read_logs_with_fake_labels(path, path), tmp_path / "native")
    expected = read_values(tmp_path / "native")
    with monkeypatch.context() as patch:
        patch.setattr(arrow, "backend", arrow_browser)
        assert read_values(tmp_path / "native") == expected
        logs, labels = read_logs_with_fake_labels(path, path)
        labels = labels._replace(record=LabelRecord(withheld=["grip"]))
        write_labelled_log(logs, labels, tmp_path / "browser")
        assert read_record(tmp_path / "browser").withheld == ["grip"]
        with pytest.raises(LogError, match="rows, and the limit is 10"):
            read_episodes(path, limits=Limits(rows=10))
    assert read_values(tmp_path / "browser") == expected
    assert read_record(tmp_path / "browser").withheld == ["grip"]
