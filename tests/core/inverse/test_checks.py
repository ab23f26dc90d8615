"""The checks and verdicts of `label_logs`, on simulated robots."""

from dataclasses import replace

import numpy as np
import pytest

from bco_core.logs import CannotLabelError, label_logs
from tests.core.inverse.plants import (
    DETERMINISTIC_ROBOT,
    DETERMINISTIC_ROBOTS,
    EXCITED_ROBOTS,
    SCALAR_ROBOT,
    Robot,
    format_csv_log,
    get_check,
    run_labelling,
    run_trial,
)
from tests.core.io.texts import (
    EXPERT_CSV,
    LEARNER_CSV,
    TRUE_ACTIONS,
    append_column,
    label_csv,
    parse_csv_records,
)

NOISELESS_ROBOT = Robot(sensor_noise_std=0)
# A strongly nonlinear controller is not collinear with the state, so the plant is identifiable.
IDENTIFIABLE_CONTROLLERS = {"wavy", "wavy, scalar", "switching", "curve, short log"}
# An unlogged reading's noise, or a network too large to model, is indistinguishable from dither.
WARNED_CONTROLLERS = {"hidden velocity, noisy", "neural, 12 states"}


def compute_labelled_rms(errors):
    return np.sqrt(np.nanmean(errors**2, axis=0))


def is_within_stated_error(result, true_actions):
    is_labelled = [action.verdict != "withheld" for action in result.report.actions]
    stated_errors = np.array([action.expected_error for action in result.report.actions])[
        is_labelled
    ]
    return (
        compute_labelled_rms((result.labels - true_actions)[:, is_labelled])
        <= 2.2 * stated_errors + 1e-6
    ).all()


@pytest.mark.parametrize("name", DETERMINISTIC_ROBOTS)
def test_a_deterministic_controller_gets_no_labels_unless_it_reveals_the_plant(name):
    result, true_actions = run_trial(DETERMINISTIC_ROBOTS[name])
    if name in WARNED_CONTROLLERS:
        assert "lean on the learner's habit" in get_check(result, "Excitation").text
    elif name in IDENTIFIABLE_CONTROLLERS:
        assert is_within_stated_error(result, true_actions)
    else:
        assert get_check(result, "Excitation").status == "problem"
        assert len(result.labels) == 0


@pytest.mark.parametrize("name", EXCITED_ROBOTS)
def test_an_excited_log_gets_the_right_delay_and_labels_within_twice_the_stated_error(name):
    robot = EXCITED_ROBOTS[name]
    result, true_actions = run_trial(robot)
    assert np.all(np.equal([action.delay for action in result.report.actions], robot.delay))
    assert {action.verdict for action in result.report.actions} <= {"labelled", "doubt"}
    if robot.levels:
        assert set(result.labels.ravel()) <= set(robot.levels)
        assert (result.labels != true_actions).mean() < 0.03
    else:
        assert is_within_stated_error(result, true_actions)
        assert compute_labelled_rms(result.labels - true_actions).max() < 0.2


def test_one_action_is_withheld_with_its_reason_and_force_writes_it_as_a_guess():
    states, actions = NOISELESS_ROBOT.simulate_episodes(0)
    learner = format_csv_log(states, np.concatenate([actions, -2 * states[..., :1]], axis=2))
    result, forced = (
        label_logs(learner, format_csv_log(states), force=force) for force in (False, True)
    )
    assert [action.verdict for action in result.report.actions] == ["labelled", "withheld"]
    assert "deterministic controller" in result.report.actions[1].reasons[0]
    assert result.labels[:, 0] == pytest.approx(actions[:, :-1].ravel(), abs=1e-6)
    (row, *_), (forced_row, *_) = (
        parse_csv_records("".join(labelling.csv())) for labelling in (result, forced)
    )
    assert (row["action_1"], row["labelled"], forced_row["margin_action_1"]) == ("", "1", "inf")
    assert float(forced_row["action_1"]) == pytest.approx(-2 * states[0, 0, 0])


def test_following_the_advice_for_a_fixed_controller_gives_labels():
    with pytest.raises(
        CannotLabelError, match=r"random variation.*another controller.*`force=True`"
    ):
        label_logs(
            format_csv_log(*DETERMINISTIC_ROBOT.simulate_episodes(0)),
            format_csv_log(DETERMINISTIC_ROBOT.make_expert().simulate_episodes(1)[0]),
        )
    assert is_within_stated_error(*run_trial(replace(DETERMINISTIC_ROBOT, dither_scale=0.5)))
    first_log, second_log = (
        DETERMINISTIC_ROBOT.simulate_episodes(0),
        replace(DETERMINISTIC_ROBOT, policy=lambda y: 0.5 - 0.2 * y[:, 1:]).simulate_episodes(1),
    )
    states, actions = DETERMINISTIC_ROBOT.make_expert().simulate_episodes(2)
    result = label_logs(
        format_csv_log(*map(np.vstack, zip(first_log, second_log, strict=True))),
        format_csv_log(states),
    )
    assert is_within_stated_error(result, actions.reshape(-1, 1)[result.positions])


def test_a_log_with_nothing_to_label_is_refused():
    states, actions = NOISELESS_ROBOT.simulate_episodes(0)
    with pytest.raises(CannotLabelError, match="action_0 never varies"):
        label_logs(format_csv_log(states, 0 * actions), format_csv_log(states))
    with pytest.raises(CannotLabelError, match="has 8 transitions"):
        label_logs(format_csv_log(states[:1, :9], actions[:1, :9]), format_csv_log(states))
    with pytest.raises(CannotLabelError, match="no transition to label"):
        label_logs(format_csv_log(states, actions), format_csv_log(states[:, :1]))


def test_the_expected_error_and_the_shrinkage_are_those_of_new_episodes():
    robot = replace(SCALAR_ROBOT, sensor_noise_std=0.5, step_count=2, episode_count=4000)
    result, true_actions = run_trial(robot, expert=robot)
    (action,) = result.report.actions
    assert action.expected_error == pytest.approx(
        compute_labelled_rms(result.labels - true_actions)[0], rel=0.05
    )
    assert action.kept == pytest.approx(
        np.polyfit(true_actions[:, 0], result.labels[:, 0], 1)[0], abs=0.03
    )
    assert "Sensor noise is shrinking" in get_check(result, "Label error").text


def test_a_disturbance_is_not_reported_as_sensor_noise():
    result, _ = run_trial(replace(SCALAR_ROBOT, sensor_noise_std=0, disturbance_std=0.5))
    assert "Something that the states do not show" in get_check(result, "Label error").text
    assert "Sensor noise" not in str(result.report)


@pytest.mark.parametrize(
    ("name", "model", "history"),
    [
        ("random", "linear", (0, 0)),
        ("unicycle", "kernel", (0, 0)),
        ("hidden velocity", "linear", (1, 0)),
    ],
)
def test_a_kernel_or_a_window_is_used_only_where_it_is_better(name, model, history):
    report = run_trial(EXCITED_ROBOTS[name])[0].report
    assert (report.actions[0].model, report.history) == (model, history)


def test_actions_written_a_row_late_are_realigned_with_a_warning():
    states, actions = NOISELESS_ROBOT.simulate_episodes(0)
    result = run_labelling(
        format_csv_log(states, np.roll(actions, 1, axis=1)), format_csv_log(states)
    )
    assert (result.report.actions[0].delay, get_check(result, "Timing").status) == (-1, "warning")
    assert result.labels.ravel() == pytest.approx(actions[:, :-1].ravel(), abs=1e-6)


def test_an_explicit_delay_overrides_the_detected_one():
    report = run_trial(replace(NOISELESS_ROBOT, delay=2), delay=9)[0].report
    assert (report.actions[0].delay, report.status) == (9, "problem")


def test_very_different_intervals_are_refused_but_a_change_of_unit_is_not():
    states, actions = NOISELESS_ROBOT.simulate_episodes(0)
    with pytest.raises(CannotLabelError, match=r"differ too much.* 0\.1 .* 3 s"):
        label_logs(format_csv_log(states, actions), format_csv_log(states, interval=3))
    learner = format_csv_log(states, actions).replace(b"time", b"time_s")
    assert label_logs(
        learner, format_csv_log(states, interval=100).replace(b"time", b"t_ms")
    ).report.labelled


def test_only_the_transitions_outside_coverage_are_marked():
    states, actions = NOISELESS_ROBOT.simulate_episodes(0)
    expert_states = states[:2, :10].copy()
    expert_states[1, 5:, 0] += 0.1  # An ordinary step in each column, but not for that velocity.
    result = run_labelling(format_csv_log(states, actions), format_csv_log(expert_states))
    assert result.positions[result.outside].tolist() == [14]
    assert "row 16" in get_check(result, "Coverage").text


@pytest.mark.parametrize(
    ("factor", "expected_text"),
    [(1000, "larger in the expert's log (millimetres"), (57.3, "(degrees"), (0.001, "smaller")],
)
def test_a_unit_mismatch_is_named_and_gives_no_labels(factor, expected_text):
    states, actions = NOISELESS_ROBOT.simulate_episodes(0)
    units_check = get_check(
        run_labelling(format_csv_log(states, actions), format_csv_log(states * [factor, 1])),
        "Units",
    )
    assert units_check.status == "problem"
    assert "unit mismatch: x0 is" in units_check.text
    assert expected_text in units_check.text


def test_the_experts_actions_are_audited_and_change_no_label():
    true_actions = np.pad(TRUE_ACTIONS.reshape(5, -1), ((0, 0), (0, 1))).ravel()
    for cells, error, status in ((true_actions, 0, "ok"), (true_actions + 2, 2, "warning")):
        expert = append_column(EXPERT_CSV, "Action_0", ["?", *cells[1:]])
        result = label_logs(LEARNER_CSV.encode(), expert.encode())
        assert "".join(result.csv()) == label_csv()
        assert result.report.actions[0].audit_error == pytest.approx(error, abs=1e-6)
        assert get_check(result, "Audit").status == status


def test_discrete_actions_keep_their_text_and_numeric_levels():
    states, actions = replace(NOISELESS_ROBOT, levels=(-1, 0, 1)).simulate_episodes(0)
    expert = format_csv_log(states).decode()
    for levels in (["left", "None", "right"], ["-1", "0", "1"]):
        level_names = np.take(levels, actions[..., 0].astype(int) + 1)
        rows = parse_csv_records(
            label_csv(append_column(expert, "action", level_names.ravel()), expert)
        )
        assert [row["action"] for row in rows if row["action"]] == level_names[
            :, :-1
        ].ravel().tolist()


def test_levels_can_be_read_as_samples_of_a_continuous_action():
    robot = replace(NOISELESS_ROBOT, levels=(-1, 1))
    result, true_actions = run_trial(
        robot, expert=NOISELESS_ROBOT.make_expert(), action_kind="continuous"
    )
    assert result.labels == pytest.approx(true_actions, abs=1e-6)
