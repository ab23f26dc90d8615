"""Reading delimited text: layouts, encodings, errors, limits and segmentation."""

import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bco_core.io import csv_reader, numeric_blocks, spool
from bco_core.io.log_reader import iter_read_learner
from bco_core.logs import CannotLabelError, Limits, LogError, Options, label_logs
from bco_core.progress import drain
from tests.core.io.texts import (
    EXPERT_CSV,
    LEARNER_CSV,
    TRUE_ACTIONS,
    append_column,
    get_start_indices,
    label_csv,
    parse_csv_records,
    read_csv_logs,
)


def insert_line(text, line_index, line):
    lines = text.split("\n")
    lines.insert(line_index, line)
    return "\n".join(lines)


FILE_VARIANTS = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: "# " + text.replace(",", "  "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text).replace(".", ","),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "alternating CR and LF": lambda text: re.sub(r"\n(.*\n)", "\r\\1", text),
    "doubled line ends": lambda text: text.replace("\n", "\r\r\n"),
    "no last line end": str.rstrip,
    "padded cells": lambda text: text.replace(",", " , "),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "title": lambda text: "Trial 7, cart\n\n" + text,
    "settings above": lambda text: "Rate,10,,,\nOperator,Zoë,,,\n,,,,\n" + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "units row": lambda text: insert_line(text, 1, "-,s,m,m/s"),
    "empty row": lambda text: insert_line(text, 4, ""),
    "row of separators": lambda text: insert_line(text, 4, ",,,"),
    "comment": lambda text: insert_line(text, 4, "# battery low"),
    "comment that lists the columns": lambda text: f"# {text.split()[0]} follow\n#dt,0.1\n{text}",
    "true minus signs": lambda text: text.replace(",-", ",−"),
    "repeated header": lambda text: text.replace("\n1,0,", f"\n{text.split()[0]}\n1,0,"),
}


def test_a_clean_file_keeps_every_row_and_gets_the_true_action_of_each_transition():
    rows = parse_csv_records(label_csv())
    label_columns = ["action_0", "margin_action_0", "labelled", "outside_coverage"]
    assert list(rows[0]) == ["episode", "time", "x0", "x1", *label_columns]
    assert [row["x0"] for row in rows] == [row["x0"] for row in parse_csv_records(EXPERT_CSV)]
    labels = [float(row["action_0"]) for row in rows if row["labelled"] == "1"]
    assert labels == pytest.approx(TRUE_ACTIONS, abs=1e-6)
    final_row_cells = {
        tuple(row[name] for name in label_columns) for row in rows if row["time"] == "1.2"
    }
    assert final_row_cells == {("", "", "0", "0")}


@pytest.mark.parametrize("make_variant", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
def test_a_common_file_variant_gives_the_same_output(make_variant):
    assert label_csv(make_variant(LEARNER_CSV), make_variant(EXPERT_CSV)) == label_csv()


def test_columns_match_in_any_order_and_case():
    lines = LEARNER_CSV.upper().splitlines()
    reversed_learner = "\n".join(",".join(line.split(",")[::-1]) for line in lines)
    assert label_csv(reversed_learner) == label_csv().replace("action_0", "ACTION_0")


def test_the_output_does_not_depend_on_the_block_size(monkeypatch):
    expert = append_column(EXPERT_CSV, "note", ["a\nb", "c", 'd "e"'])
    expected = label_csv(expert=expert)
    monkeypatch.setattr(csv_reader, "HEADER_SEARCH_LINE_COUNT", 8)
    monkeypatch.setattr(csv_reader, "BLOCK_CHARACTERS_PER_COLUMN", 20)
    assert label_csv(expert=expert) == expected


def test_paths_bytes_pairs_and_open_files_are_all_sources(tmp_path):
    path = tmp_path / "expert.csv"
    path.write_text(EXPERT_CSV)
    content = EXPERT_CSV.encode()
    for expert in (path, str(path), ("e", content), io.BytesIO(content), io.StringIO(EXPERT_CSV)):
        assert "".join(label_logs(LEARNER_CSV.encode(), expert).csv()) == label_csv()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "log.csv is empty"),
        ("x,u\n", "no rows of numbers"),
        ("1,2\n3,4\n", "among column_1, column_2. Name it with `actions`"),
        ("x,y\n1,2\n", "no action column"),
        ("t,u\n1,2\n", "no state column"),
        ("x,X,u\n1,2,3\n", "2 columns named"),
        ("Title\n\nx,u\n1,2\nabc,3\n", "log.csv, row 5, column 'x': 'abc' is not a finite"),
        ("x,u\n1,2\n2,inf\n", "row 3, column 'u': 'inf'"),
        ("x,u\n1,2\n1_0,3\n", "row 3, column 'x'"),
        ("x,u\n1,2\n1e200,3\n", "row 3, column 'x': '1e+200' is too large"),
        ("x,y,u\n1,2 m,2\n2,3 m,3\n", "row 2, column 'y': '2 m' is not a finite number"),
        ('x,y,u\n1,"[1, 2]",2\n1,[3],2\n', "one number a cell"),
        ("x,y,u\n1,(0.5),2\n", "'(0.5)' is not a finite number"),
        ("x\tu\n999\t1\n1,234\t2\n", "row 3, column 'x': '1,234' could have a decimal mark"),
        ("x;u\n999;0,5\n1.234;2\n", "'1.234' could have a decimal mark"),
        ("x;u\n0.5;1\n0,5;2\n1,234;2\n", "'1,234' could have a decimal mark"),
        ("x,u\n1,2\n1,5,2\n3,4\n", "row 3 has 3 cells, but the header has 2"),
        ("x,y,u\n1,2,3\n1,2\n1,2,3\n", "row 3 has 2 cells, but the header has 3"),
        ('x,u\n1,2\n"3,4\n5,6\n', "row 3: a quotation mark"),
        ("x,y,u\n1,,2\n2,,3\n3,1,4\n", "row 2, column 'y'"),
        ("t,x,u\n3,0,1\n2,0,1\n1,0,1\n", "runs backwards"),
        ("time,x,u\nteatime,0,1\n", "row 2, column 'time'"),
        (b"x\x81,u\n1,2\n", "is not UTF-8 text"),
        ('{"x": 1, "u": 2}\n', "JSON"),
        (b"PAR1\0\0", "cut-off Parquet"),
        (b"\x89HDF\r\n\x1a\n", "cut-off HDF5"),
        (b"\x80\x04N.", "pickle"),
    ],
)
def test_an_invalid_file_raises_an_error_that_names_the_cause(text, message):
    with pytest.raises(LogError, match=re.escape(message)):
        read_csv_logs(text)


def test_one_unambiguous_decimal_comma_resolves_the_ambiguous_ones():
    assert read_csv_logs("x;u\n1,234;0,5\n2,5;1\n").learner.transitions.states.tolist() == [[1.234]]


@pytest.mark.parametrize(
    ("name", "encoding", "option"),
    [
        ("θ", "utf-16", "auto"),
        ("θ̇ →°", "utf-8", "auto"),
        ("angle (°)", "cp1252", "auto"),
        ("Größe µm", "cp1252", "auto"),
        ("угол", "cp1251", "cp1251"),
    ],
)
@pytest.mark.parametrize("repeat_count", [1, 20])
def test_common_encodings_are_detected_and_any_other_can_be_specified(
    name, encoding, option, repeat_count
):
    text = LEARNER_CSV.replace("x1", name) + LEARNER_CSV.partition("\n")[2] * (repeat_count - 1)
    assert name in read_csv_logs(text.encode(encoding), encoding=option).learner.summary.states


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["€", "°C", "ÄÖÜ", "température", "m/s²", "año"])
def test_the_encoding_of_a_very_short_file_is_detected(name, encoding):
    content = f"{name},u\n1,2\n".encode(encoding)
    assert read_csv_logs(content).learner.summary.states == [name]


def test_the_encoding_is_detected_from_a_character_late_in_the_file():
    expert = append_column(EXPERT_CSV, "note", ["x" * 2000] * 64 + ["é"])
    result = label_logs(LEARNER_CSV.encode(), expert.encode("cp1252"))
    assert parse_csv_records("".join(result.csv()))[-1]["note"] == "é"


def test_a_specified_encoding_that_does_not_decode_the_file_is_an_error():
    with pytest.raises(LogError, match=r"is not UTF-8 text.*`encoding`"):
        read_csv_logs("°C,u\n1,2\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    "list_format", ['"[{}, {}]"', "[{} {}]", '"({}, {})"', '"tensor([{}, {}])"']
)
def test_a_column_of_lists_is_expanded_to_one_column_per_item(list_format):
    def pack_states(text):
        rows = [line.split(",") for line in text.replace("x0,x1", "x,").splitlines()]
        lines = [
            [*row[:2], list_format.format(*row[2:4]) if row[3] else "x", *row[4:]] for row in rows
        ]
        return "\n".join(map(",".join, lines))

    expected = label_csv().replace("x0,x1", "x_0,x_1")
    assert label_csv(pack_states(LEARNER_CSV), pack_states(EXPERT_CSV), states="x") == expected


@pytest.mark.parametrize("truncated_count", [1, 3, 4, 13, 16])
def test_a_truncated_last_row_is_reported_and_kept_and_affects_no_label(truncated_count):
    expert = re.sub(r"-?\d\.\d{3,}[-e\d]*", lambda match: f"{float(match[0]):.8e}", EXPERT_CSV)
    result = label_logs(LEARNER_CSV.encode(), expert.strip()[:-truncated_count].encode())
    assert "Row 66, the last, is cut short" in result.report.expert.notes[0]
    assert result.rows.is_labelled[-3:].tolist() == [True, False, False]
    assert result.labels.ravel() == pytest.approx(TRUE_ACTIONS[:-1], abs=1e-5)


@pytest.mark.parametrize("make_variant", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
def test_the_fast_path_for_numeric_blocks_gives_the_same_output(make_variant, monkeypatch):
    expected = label_csv(expert=LEARNER_CSV)
    monkeypatch.setattr(csv_reader, "HEADER_SEARCH_LINE_COUNT", 12)
    monkeypatch.setattr(csv_reader, "BLOCK_CHARACTERS_PER_COLUMN", 50)
    monkeypatch.setattr(spool, "MAX_IN_MEMORY_CHARACTER_COUNT", 1000)
    assert label_csv(expert=make_variant(LEARNER_CSV)) == expected


@pytest.mark.parametrize("line", ["1.5,2", "", " ", "1,nan", "# a", "x,u", '"1",2', "+1, .5e1"])
@pytest.mark.parametrize("end", ["\n", "\n3,4\n", "\n\n"])
def test_pyarrow_and_numpy_parse_a_block_alike(line, end, monkeypatch):
    content = ("x,u\n" + "0.1234567890123456789,1\n" * 12 + line + end).encode()
    monkeypatch.setattr(csv_reader, "HEADER_SEARCH_LINE_COUNT", 5)
    results = []
    for min_byte_count in (0, len(content) + 1):
        monkeypatch.setattr(numeric_blocks, "MIN_PYARROW_BYTE_COUNT", min_byte_count)
        table = drain(csv_reader.iter_read_csv("log", io.BytesIO(content), Options(), bool, True))
        numbers = [column.numbers for column in table.columns]
        results.append([numbers, table.row_numbers, list(table.numeric_block_loaders)])
    np.testing.assert_equal(*results)


def test_the_encoding_is_found_from_a_late_character(monkeypatch):
    monkeypatch.setattr(csv_reader, "LINE_COUNT_CHUNK_BYTES", 2)
    for encoding in ("utf-8", "cp1252", "utf-16"):
        content = io.BytesIO(("x,note\n" + "1,a\n" * 9 + "2,1°€\n").encode(encoding))
        table = drain(csv_reader.iter_read_csv("log", content, Options(), bool, True))
        assert table.get_cell_texts(table.columns[1], 0)[-1] == "1°€"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("019+-.eEx _n", max_size=6) | st.floats().map(repr))
def test_a_cell_in_a_later_block_is_parsed_as_by_float_or_is_nan(cell):
    content = io.BytesIO(("x,u\n" + "0.5,1\n" * 100 + f"{cell},1\n").encode())
    table = drain(csv_reader.iter_read_csv("log", content, Options(), bool, keep_text=False))
    try:
        expected = np.nan if "_" in cell or np.isinf(float(cell)) else float(cell)
    except ValueError:
        expected = np.nan
    np.testing.assert_equal(table.columns[0].numbers[-1], expected)


def test_columns_get_their_roles_from_their_names():
    header = (
        ",episode_index,frame_index,Time (ms),step_height,u,action[1],action[0],next.reward,task"
    )
    log = read_csv_logs(f"{header}\n0,0,0,0,1,2,3,4,5,lift\n1,0,1,20,1,2,3,4,5,lift\n").learner
    assert log.summary.states == ["step_height", "u"]
    assert log.summary.actions == ["action[0]", "action[1]"]
    assert log.summary.clocks == {"frame_index": "1", "Time (ms)": "0.02 s"}
    assert log.summary.unused == {"unnamed": "counter", "next.reward": "reward", "task": "text"}


def test_overrides_replace_the_inferred_roles():
    text = "lap,clock,T,x,junk,force\n0,0,20,1,9,1\n0,1,21,2,9,2\n1,2,22,3,9,3\n"
    logs = read_csv_logs(text, actions="FORCE", states=["t", "x"], episode="lap", time="clock")
    assert logs.learner.summary.states == ["T", "x"]
    assert logs.learner.summary.actions == ["force"]
    assert get_start_indices(logs.learner) == [0]
    logs = read_csv_logs(text, actions="force", ignore="lap,clock,junk,T")
    assert logs.learner.summary.states == ["x"]
    with pytest.raises(LogError, match="Neither log has a column typo"):
        read_csv_logs(text, actions="force", ignore="typo")


def test_a_state_that_the_expert_lacks_is_an_error_and_an_extra_one_is_not():
    with pytest.raises(LogError, match=r"no column pos_m.*If pos_mm is the same.*`pairs`"):
        read_csv_logs("pos_m,v,u\n1,2,3\n", "pos_mm,v\n1,2\n")
    assert read_csv_logs("x,u\n1,2\n", "x,y\n1,2\n").expert.summary.unused == {"y": "not state"}


@pytest.mark.parametrize(
    ("marker", "cells", "expected"),
    [
        ("episode", "a a a b b b", [0, 1, 3, 4]),
        ("step", "0 1 2 0 1 2", [0, 1, 3, 4]),
        ("step", "0 1 0 1 0 1", [0, 2, 4]),
        ("step", "0 1 2 4 5 6", [0, 1, 3, 4]),
        ("step", "0 1 1 2 3 4", [0, 2, 3, 4]),
        ("time", "0 .03 .07 .1 .17 .2", [0, 1, 2, 4]),
        ("time", "0 .1 nan .3 .4 .5", [0, 3, 4]),
        ("time", "0:59.8 0:59.9 1:00.0 1:00.2 1:00.3 1:00.4", [0, 1, 3, 4]),
        ("stamp", " ".join(f"2024-01-31T10:00:0{s}Z" for s in "012456"), [0, 1, 3, 4]),
        ("done", "False False True False False True", [0, 1, 3, 4]),
        ("episode_starts", "1 0 1 0 0 0", [0, 2, 3, 4]),
        ("episode", "0 1 0 1 0 1", [0, 2, 1, 3]),
        ("y", "1 1 n/a 1 1 1", [0, 3, 4]),
        ("next_x", "1 2 9 4 5 6", [0, 1, 3, 4]),
    ],
)
def test_no_transition_spans_two_episodes_or_a_missing_row(marker, cells, expected):
    rows = [f"{cell},{x},1" for x, cell in enumerate(cells.split())]
    assert get_start_indices(read_csv_logs("\n".join([f"{marker},x,u", *rows])).learner) == expected


def test_without_episode_markers_an_empty_row_ends_an_episode_and_is_reported():
    log = read_csv_logs("x,u\n1,0\n2,0\n\n3,0\n4,0\n").learner
    assert get_start_indices(log) == [0, 2]
    assert "row 5" in log.summary.notes[0]


def test_without_episode_markers_a_state_reset_ends_an_episode_and_is_reported():
    rows = "".join(f"{step % 20 + step % 3 / 9},0\n" for step in range(40))
    log = read_csv_logs(f"x,u\n{rows}").learner
    assert log.summary.episodes == 2
    assert 19 not in get_start_indices(log)
    assert "row 22" in log.summary.notes[0]


def test_the_change_of_an_angle_is_wrapped_to_its_period():
    rows = "".join(f"{step},{10 * step % 360},0\n" for step in range(50))
    log = read_csv_logs(f"step,angle,u\n{rows}").learner
    assert (log.transitions.compute_deltas(np.arange(49)) == 10).all()


@pytest.mark.parametrize(
    ("limits", "message"),
    [(Limits(bytes=100), "MB"), (Limits(rows=77), "78 rows"), (Limits(cells=389), "390 cells")],
)
def test_a_file_past_a_limit_is_refused_before_it_is_parsed(limits, message, monkeypatch):
    read_csv_logs(LEARNER_CSV.replace("\n", "\r\n"), limits=Limits(rows=78, cells=390))
    monkeypatch.delattr(csv_reader, "TableBuilder")
    with pytest.raises(LogError, match=message):
        read_csv_logs(LEARNER_CSV, limits=limits)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 400), st.text(',;"\n\r\t\0 #-.e1xu', max_size=4)), max_size=4)
)
def test_a_damaged_file_gives_labels_or_a_message_but_never_a_crash(edits):
    expert = EXPERT_CSV[:400]
    for offset, text in edits:
        expert = expert[:offset] + text + expert[offset + 2 :]
    try:
        rows = parse_csv_records(label_csv(expert=expert))
    except LogError, CannotLabelError:
        return
    assert all(np.isfinite(float(row["action_0"])) for row in rows if row["labelled"] == "1")


def test_a_subsampled_log_has_real_transitions_and_its_summary_counts_them_all():
    rows = "".join(f"{step // 300},{np.sin(step)},{step % 7 / 2}\n" for step in range(3000))
    source = ("log.csv", f"episode,x,action\n{rows}".encode())
    full_log, _ = drain(iter_read_learner(source, Options()))
    subsampled_log, _ = drain(iter_read_learner(source, Options(), max_transition_count=600))
    assert 500 <= len(subsampled_log.transitions) <= 750
    assert subsampled_log.summary == full_log.summary
    indices = np.searchsorted(full_log.start_indices, subsampled_log.start_indices)
    expected = full_log.transitions.take_rows(indices)
    for name in ("states", "actions", "next_states", "linked"):
        assert np.array_equal(getattr(subsampled_log.transitions, name), getattr(expected, name))
