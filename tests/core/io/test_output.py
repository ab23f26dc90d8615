"""The labelled CSV copy, and atomic writing."""

import numpy as np
import pytest

from bco_core import read_episodes
from bco_core.io.csv_writer import iter_csv_blocks
from bco_core.io.writing import write_blocks_atomically
from bco_core.logs import LogError, label_logs
from tests.core.io.texts import EXPERT_CSV, LEARNER_CSV, append_column, label_csv, parse_csv_records


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "'@SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("\t+A1", "'+A1"),
        ("a;=A1", "a;'=A1"),
        ('b, "c"\nd', 'b, "c"\nd'),
        ("-0.5", "-0.5"),
        ("1,234", "1,234"),
    ],
)
@pytest.mark.parametrize("filler_cells", [[], ["1"] * 9], ids=["alone", "among numbers"])
def test_a_cell_that_a_spreadsheet_would_evaluate_is_escaped(cell, expected, filler_cells):
    expert = append_column(EXPERT_CSV, "note", [cell, *filler_cells])
    assert parse_csv_records(label_csv(expert=expert))[0]["note"] == expected


def test_a_column_name_that_a_spreadsheet_would_evaluate_is_escaped():
    learner = LEARNER_CSV.replace("action_0", "@u")
    expert = append_column(EXPERT_CSV, "=A1", ["a"])
    assert label_csv(learner, expert, actions="@u").startswith("episode,time,x0,x1,'=A1,'@u,")


def test_a_labelled_file_reads_back_with_its_margins_whatever_its_actions_are_called():
    learner = LEARNER_CSV.replace("action_0", "@f")
    result = label_logs(learner.encode(), EXPERT_CSV.encode(), actions="@f")
    table, rows = result.logs.expert_table, result.rows
    rows.margins[:3, 0] = [0.25, 9, np.inf]
    rows.is_written[1] = False
    text = "".join(iter_csv_blocks(table, rows))
    assert [row["margin_@f"] for row in parse_csv_records(text)[:3]] == ["0.25", "", "inf"]
    episode = read_episodes(text.encode())[0]
    assert episode.names == ("x0", "x1")
    assert episode.margins[:3, 0].tolist() == [0.25, np.inf, np.inf]
    assert episode.actions[[0, 2]] == pytest.approx(rows.values[[0, 2]])
    rows.is_written[:] = False
    withheld_episodes = read_episodes("".join(iter_csv_blocks(table, rows)).encode())
    assert np.isinf(withheld_episodes[0].margins).all()


def test_labelling_a_labelled_file_replaces_its_labels_and_does_not_audit_against_them():
    relabelled = label_logs(LEARNER_CSV.encode(), label_csv().encode())
    assert "".join(relabelled.csv()) == label_csv()
    assert not relabelled.logs.recorded_actions.size


def test_an_episode_column_is_added_if_the_log_has_none():
    expert = "\n".join(line.partition(",")[2] for line in EXPERT_CSV.splitlines())
    assert parse_csv_records(label_csv(expert=expert)) == parse_csv_records(label_csv())


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    def iter_failing_blocks():
        yield b"new"
        raise OSError(28, "No space left on device")

    output_path = tmp_path / "labels.csv"
    output_path.write_text("old")
    with pytest.raises(LogError, match="No space left"):
        write_blocks_atomically(output_path, iter_failing_blocks())
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("labels.csv", "old")]


def test_replacing_a_file_preserves_its_mode_and_a_symbolic_link_to_it(tmp_path):
    target = tmp_path / "labels.csv"
    target.touch(0o600)
    link = tmp_path / "link.csv"
    link.symlink_to(target)
    write_blocks_atomically(link, [b"new"])
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
    assert link.is_symlink()
