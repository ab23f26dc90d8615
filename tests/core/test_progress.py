from bco_core.progress import Progress, drain, scale_progress


def iter_run_job():
    yield from map(Progress, (0, 0.5, 1))
    return "result"


def test_drain_passes_each_report_to_the_callback_and_returns_the_result():
    reports = []
    assert drain(iter_run_job(), reports.append) == drain(iter_run_job()) == "result"
    assert [report.fraction for report in reports] == [0, 0.5, 1]


def test_scale_progress_maps_fractions_onto_the_interval_and_overrides_the_stage():
    reports = scale_progress(iter_run_job(), 0.25, 0.75, stage="middle")
    expected = [(0.25, "middle"), (0.5, "middle"), (0.75, "middle")]
    assert [(report.fraction, report.stage) for report in reports] == expected
