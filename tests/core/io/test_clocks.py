"""Time columns: units, rounding, jitter and date formats."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from tests.core.io.texts import read_csv_logs

UNIFORM_TIMES = np.arange(300) / 30


def read_log_with_times(times, name="time"):
    rows = [f"{time},{np.sin(row / 9):.4f},{row % 7}" for row, time in enumerate(times)]
    return read_csv_logs("\n".join([f"{name},x,u", *rows, ""])).learner


@pytest.mark.parametrize("seed", range(5))
def test_irregular_intervals_become_durations_and_not_gaps(seed):
    intervals = 0.1 * np.random.default_rng(seed).uniform(0.55, 1.45, 100)
    log = read_log_with_times(np.append(0, intervals.cumsum()))
    assert log.transitions.durations == pytest.approx(intervals)


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("time", UNIFORM_TIMES.round(2)),
        ("time", (UNIFORM_TIMES + 5000).astype(np.float32)),
        ("time_ms", (1000 * UNIFORM_TIMES).round()),
        ("time_usec", (1e6 * UNIFORM_TIMES).round()),
        *(
            ("timestamp", ((UNIFORM_TIMES + 1.7e9) * per_second).round())
            for per_second in (1e3, 1e6, 1e9)
        ),
        ("timestamp", (UNIFORM_TIMES + 1.7e9).round(3)),
    ],
)
def test_a_rounded_clock_gives_one_period_in_seconds_and_a_dropped_row_is_a_gap(name, times):
    transitions = read_log_with_times(np.delete(times, 100), name).transitions
    assert (len(transitions), transitions.episode_indices.max()) == (297, 1)
    assert np.unique(transitions.durations) == pytest.approx([1 / 30], rel=1e-3)


@pytest.mark.parametrize(
    "date_format",
    [
        "%Y-%m-%dT%H:%M:%S.%f+01:00",
        "%Y/%m/%d %H:%M:%S.%f CST",
        "%d.%m.%Y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%d %b %Y %H:%M:%S.%f",
        "%j days %H:%M:%S.%f",
    ],
)
def test_common_date_formats_are_continuous_across_midnight(date_format):
    start = datetime(2024, 1, 31, 23, 59, 58)
    log = read_log_with_times(
        [f"{start + timedelta(seconds=row / 10):{date_format}}" for row in range(40)]
    )
    assert log.transitions.durations == pytest.approx(np.full(39, 0.1))
    assert not log.summary.notes


def test_day_and_month_get_a_note_only_where_their_order_matters():
    assert not read_log_with_times(
        ["01/02/2024 11:59:59 AM", "01/02/2024 12:00:00 PM"]
    ).summary.notes
    for next_date in ("02/02/2024", "01/03/2024"):
        log = read_log_with_times(["01/02/2024 23:59:59", f"{next_date} 00:00:00"])
        assert log.transitions.durations.tolist() == [1]
        assert "day or the month first" in log.summary.notes[0]
