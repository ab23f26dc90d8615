"""Inference of column roles, overrides, and previews."""

import numpy as np
import pytest

from bco_core.io.log_reader import preview_columns
from bco_core.logs import LogError, Options, label_logs
from tests.core.io.texts import (
    EXPERT_CSV,
    LEARNER_CSV,
    append_column,
    label_csv,
    parse_csv_records,
    read_csv_logs,
)

ROW_INDICES = np.arange(200)
SINE_WAVE = np.sin(ROW_INDICES / 7).round(5)
TEMPERATURES = (40 - 20 * np.exp(-ROW_INDICES / 90)).round(3)
JITTERED_TIMES = ROW_INDICES / 10 + np.random.default_rng(0).uniform(-0.01, 0.01, 200)


def make_csv(**columns):
    """Return a log with the columns x, action and `columns`. None removes a column."""
    columns = {"x": np.cos(ROW_INDICES / 5), "action": np.sin(ROW_INDICES**2)} | columns
    columns = {name: cells for name, cells in columns.items() if cells is not None}
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "clock", [{}, {"time_s": ROW_INDICES / 10}], ids=["alone", "beside a clock"]
)
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("T", TEMPERATURES),
        *((name, SINE_WAVE) for name in ("T", "return_temp", "return", "index", "step", "run")),
        *((name, SINE_WAVE) for name in ("terminal", "success", "next_x", "a")),
        ("odometer", np.random.default_rng(0).uniform(0.7, 1.3, 200).cumsum()),
        ("cell", np.random.default_rng(0).integers(3, 5, 200).cumsum()),
        ("square", (ROW_INDICES % 12 > 0).cumsum()),
        ("phase", ROW_INDICES * 7 % 360),
    ],
)
def test_a_column_whose_values_contradict_its_name_is_a_state(name, values, clock):
    summary = read_csv_logs(make_csv(**clock, **{name: values})).learner.summary
    assert name in summary.states
    assert (summary.transitions, summary.warnings) == (199, [])


@pytest.mark.parametrize(
    ("columns", "clocks"),
    [
        ({"when": 1.7e12 + 1000 * JITTERED_TIMES}, {"when": "0.1 s"}),
        (
            {"when": [f"2024-01-31 10:{row // 60:02}:{row % 60:02}" for row in ROW_INDICES]},
            {"when": "1 s"},
        ),
        ({"field.header.seq": 5000 + ROW_INDICES}, {"field.header.seq": "1"}),
        ({"t": JITTERED_TIMES}, {"t": "0.1"}),
        ({"ts": 1000 * JITTERED_TIMES, "time_s": JITTERED_TIMES}, {"time_s": "0.1 s"}),
        ({"packet": ROW_INDICES % 64, "time_s": ROW_INDICES / 10}, {"time_s": "0.1 s"}),
        (
            {"stamp.sec": ROW_INDICES // 10, "stamp.nanosec": ROW_INDICES % 10 * 10**8},
            {"stamp.sec": "0.1 s"},
        ),
        ({"outside_coverage": ROW_INDICES % 2}, {}),
        ({"reward": SINE_WAVE, "return": SINE_WAVE.cumsum()}, {}),
    ],
)
def test_clocks_counters_and_rewards_are_not_states(columns, clocks):
    summary = read_csv_logs(make_csv(**columns)).learner.summary
    assert (summary.states, summary.clocks, summary.transitions) == (["x"], clocks, 199)


def test_a_time_that_is_not_monotonic_is_a_warning():
    shuffled_times = np.random.default_rng(0).permutation(ROW_INDICES)
    assert (
        "sort the rows" in read_csv_logs(make_csv(time=shuffled_times)).learner.summary.warnings[0]
    )


@pytest.mark.parametrize(
    "flags",
    [
        {
            "terminations": ROW_INDICES == 49,
            "truncations": (ROW_INDICES % 50 == 49) & (ROW_INDICES > 49),
        },
        {"done": ROW_INDICES % 50 >= 40},
        {"done": (ROW_INDICES % 50 >= 40) & (ROW_INDICES > 50)},  # The first episode fails.
    ],
)
def test_flags_end_each_episode_once(flags):
    log = read_csv_logs(make_csv(x=np.sqrt(ROW_INDICES % 50 + 30), **flags)).learner
    assert (log.summary.states, log.episode_indices.tolist()) == (
        ["x"],
        (ROW_INDICES // 50).tolist(),
    )


@pytest.mark.parametrize("seed", range(5))
def test_no_reset_is_detected_in_a_slow_first_order_system(seed):
    rng = np.random.default_rng(seed)
    inflows = np.repeat(rng.uniform(0, 1, 10), 200)
    levels = [0.5]
    for inflow in inflows:
        levels.append(levels[-1] + 0.05 * (inflow - levels[-1]))
    text = make_csv(x=np.round(levels[:-1], 5), action=inflows)
    assert read_csv_logs(text).learner.summary.episodes == 1


@pytest.mark.parametrize(
    "columns",
    [
        {"y": np.where(ROW_INDICES % 10, SINE_WAVE, np.nan)},
        {"time": np.cumsum(np.where(ROW_INDICES % 10, 1, 3))},
        {"done": ROW_INDICES % 3 == 0},
    ],
)
def test_losing_many_rows_is_a_warning(columns):
    assert "of the 200 rows" in read_csv_logs(make_csv(**columns)).learner.summary.warnings[0]


def test_a_column_named_a_is_the_action_only_if_there_is_no_better_candidate():
    assert label_csv(LEARNER_CSV.replace("action_0", "a")) == label_csv().replace("action_0", "a")
    assert read_csv_logs(
        make_csv(action=None, a=SINE_WAVE, u=SINE_WAVE)
    ).learner.summary.actions == ["u"]


def test_each_log_has_separate_roles_and_different_names_can_be_paired():
    learner = append_column(LEARNER_CSV, "junk", "91547").replace("episode,time", "lap,k", 1)
    expert = EXPERT_CSV.replace("episode,time,x0", "k,lap,pos", 1)
    text = label_csv(
        learner,
        expert,
        learner_roles={"lap": "episode", "k": "time", "junk": "ignore"},
        expert_roles={"k": "episode", "lap": "time"},
        pairs={"X0": "pos"},
    )
    assert [(row["pos"], row["action_0"], row["episode"]) for row in parse_csv_records(text)] == [
        (row["x0"], row["action_0"], row["episode"]) for row in parse_csv_records(label_csv())
    ]


def test_a_role_changes_one_column_and_leaves_the_rest():
    roles = {"grip": "action", "reward": "state"}
    summary = read_csv_logs(
        make_csv(grip=SINE_WAVE, reward=SINE_WAVE), learner_roles=roles
    ).learner.summary
    assert (summary.states, summary.actions) == (["reward", "x"], ["action", "grip"])


def test_a_paired_action_is_audited():
    expert = LEARNER_CSV.replace("action_0", "command").encode()
    result = label_logs(LEARNER_CSV.encode(), expert, pairs={"action_0": "command"})
    assert result.report.actions[0].audit_error < 1e-6


@pytest.mark.parametrize("states", [["x0", "Speed, m/s"], "speed, m/s,x0"])
def test_a_name_may_contain_a_comma(states):
    texts = (text.replace("x1", '"Speed, m/s"') for text in (LEARNER_CSV, EXPERT_CSV))
    assert read_csv_logs(*texts, states=states).expert.summary.states == ["Speed, m/s", "x0"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"learner_roles": {"x0": "sensor"}}, "one of state, action"),
        ({"expert_roles": {"typo": "time"}}, "no column 'typo'"),
        ({"expert_roles": {"x0": "ignore"}}, "no column x0"),
        ({"ignore": "tim"}, "Neither log"),
        ({"pairs": {"typo": "x0"}}, "no state or action typo"),
        ({"pairs": {"x1": "x0"}}, "the same column"),
    ],
)
def test_an_invalid_override_raises_an_error_that_names_it(overrides, message):
    with pytest.raises(LogError, match=message):
        read_csv_logs(LEARNER_CSV, EXPERT_CSV, **overrides)


def test_a_preview_shows_the_roles_of_a_log_that_cannot_be_labelled_yet():
    content = LEARNER_CSV.replace("action_0", "force").encode()
    roles = [preview.role for preview in preview_columns(content)]
    assert roles == ["episode", "time", "state", "state", "state"]
    options = Options(learner_roles={"force": "action"})
    expert = append_column(EXPERT_CSV, "u", "91547").encode()
    previews = preview_columns(expert, options, preview_columns(content, options))
    assert [preview.role for preview in previews] == ["episode", "time", "state", "state", "ignore"]
    assert previews[-1][:2] == ("u", list("91547"))


def test_a_preview_parses_only_the_start():
    content = (LEARNER_CSV + LEARNER_CSV.partition("\n")[2] * 40 + "1,2,3,4,5,6,7\n").encode()
    assert len(preview_columns(content)) == 5
