"""Each state of a recording is paired with the command that is in force at its time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bco_core import read_episodes
from bco_core.logs import Options, label_logs
from tests.core.io.bags import (
    JOINTS,
    START_NS,
    TRAJECTORY,
    list_arm_messages,
    list_array_messages,
    list_joint_messages,
    make_stamp,
    simulate_arm,
    write_bag,
)
from tests.core.io.recordings import read_logs

TIMES, POSITIONS, TARGETS = simulate_arm(100)
STATES = list_joint_messages("/joint_states", TIMES, POSITIONS)


def read_learner(tmp_path, messages, **overrides):
    bag = write_bag(tmp_path / "run", messages)
    return read_logs(bag, bag, Options(**overrides)).learner


def test_a_slow_command_holds_until_the_next_and_is_never_taken_early(tmp_path):
    times, positions, targets = simulate_arm(100, hold_count=5)
    commands = list_array_messages("/arm/commands", times[5::5] - 0.001, targets[5::5])
    log = read_learner(tmp_path, list_joint_messages("/joint_states", times, positions) + commands)
    assert_array_equal(log.transitions.states, positions[5:-1])
    assert_array_equal(log.transitions.actions, targets[5:-1])
    assert log.summary.streams["/arm/commands"] == "10 Hz with no gaps"
    assert log.summary.notes[0].startswith("Left out 5 of the 100 messages of /joint_states")


def test_joints_are_matched_by_name_across_messages_and_publishers(tmp_path):
    fingers = np.arange(20.0)[:, None] ** 2
    messages = [
        *list_joint_messages("/joint_states", TIMES[::2], POSITIONS[::2]),
        *list_joint_messages("/joint_states", TIMES[1::2], POSITIONS[1::2, ::-1], JOINTS[::-1]),
        *list_joint_messages("/joint_states", TIMES[::5] - 0.007, fingers, ["finger"]),
        *list_array_messages("/arm/commands", TIMES, TARGETS),
    ]
    log = read_learner(tmp_path, messages)
    expected = np.column_stack([POSITIONS, fingers.repeat(5)])
    assert_array_equal(log.transitions.states, expected[:-1])
    assert log.summary.streams["/joint_states (finger)"] == "10 Hz with no gaps"
    assert "repeated until the next" in log.summary.notes[0]


@pytest.mark.parametrize("topic", ["/joint_states", "/arm/commands"])
@pytest.mark.parametrize("dropped_count", [1, 10])
def test_a_gap_in_any_stream_is_a_break(tmp_path, topic, dropped_count):
    gap = slice(40, 40 + dropped_count)
    messages = [
        message
        for message in list_arm_messages(TIMES, POSITIONS, TARGETS)
        if message[0] != topic or not TIMES[gap.start] <= message[2] + 0.01 < TIMES[gap.stop]
    ]
    log = read_learner(tmp_path, messages)
    start_indices = np.r_[: gap.start - 1, gap.stop : 99]
    assert_array_equal(log.transitions.actions, TARGETS[start_indices])
    assert_array_equal(log.transitions.next_states, POSITIONS[start_indices + 1])
    assert log.summary.streams[topic] == f"50 Hz with 1 gap of {0.02 * (dropped_count + 1):g} s"


def test_a_joint_that_is_published_late_gives_a_warning(tmp_path):
    fingers = list_joint_messages("/joint_states", TIMES[60:], POSITIONS[60:, :1], ["finger"])
    log = read_learner(tmp_path, list_arm_messages(TIMES, POSITIONS, TARGETS) + fingers)
    assert log.summary.rows == 40
    assert "Left out 60 of the 100 messages" in log.summary.warnings[0]


@pytest.mark.parametrize(("offset", "is_late"), [(0.002, True), (-0.018, False), (-0.002, False)])
def test_commands_that_take_effect_before_their_row_are_realigned(tmp_path, offset, is_late):
    times, positions, targets = simulate_arm(200, hold_count=5)
    messages = list_joint_messages("/joint_states", times, positions)
    messages += list_array_messages("/arm/commands", times + offset, targets)
    bag = write_bag(tmp_path / "run", messages)
    result = label_logs(bag, bag)
    assert (
        any("the command that answers it" in note for note in result.report.learner.notes)
        is is_late
    )
    assert_allclose(result.labels, targets[:-1], atol=1e-6)
    if is_late:
        assert_allclose(label_logs(bag, bag, delay=-1).labels, targets[:-1], atol=1e-6)


def test_a_command_that_stops_is_not_held_to_the_end(tmp_path):
    commands = list_array_messages("/arm/commands", TIMES[:50], TARGETS[:50])
    assert_array_equal(read_learner(tmp_path, STATES + commands).transitions.actions, TARGETS[:49])


def test_a_command_that_is_sent_on_events_has_no_gaps_and_can_start_late(tmp_path):
    times, positions, targets = simulate_arm(400)
    event_steps = 250 + np.cumsum([0, 2, 9, 30, 3, 5, 17, 1, 40, 7, 4, 12])
    targets[250:, 1] = targets[event_steps, 1].repeat(np.diff(event_steps, append=400))
    for step in range(250, 399):
        positions[step + 1] = positions[step] + 0.2 * (targets[step] - positions[step])
    messages = [
        *list_joint_messages("/joint_states", times, positions),
        *list_array_messages("/arm/commands", times, targets[:, :1]),
        *list_array_messages("/gripper/commands", times[event_steps], targets[event_steps, 1:]),
    ]
    bag = write_bag(tmp_path / "run", messages)
    result = label_logs(bag, bag, actions="/arm/commands,/gripper/commands", force=True)
    transitions = result.logs.learner.transitions
    assert_array_equal(transitions.actions[250:], targets[250:-1])
    assert np.isinf(transitions.margins[:250, 1]).all()
    assert_allclose(result.labels, targets[:-1], atol=0.01)


LATENCIES = np.random.default_rng(1).uniform(0.003, 0.016, len(TIMES))


@pytest.mark.parametrize("origin", [START_NS, 0], ids=["wall clock", "simulated clock"])
def test_header_stamps_remove_the_transport_jitter(tmp_path, origin):
    stamps = [make_stamp(time, origin) for time in TIMES]
    late_stamps = [make_stamp(time + 0.002, origin) for time in TIMES]
    # A command that is stamped after a state is often recorded before it.
    messages = [
        *list_joint_messages("/joint_states", TIMES + LATENCIES, POSITIONS, stamps=stamps),
        *list_joint_messages("/joint_commands", TIMES + 0.004, TARGETS, stamps=late_stamps),
    ]
    (episode,) = read_episodes(write_bag(tmp_path / "run", messages))
    assert_array_equal(episode.actions, TARGETS[1:-1])
    assert_allclose(np.diff(episode.times), 0.02, atol=1e-6)


@pytest.mark.parametrize(
    "make_state_stamp",
    [
        make_stamp,
        lambda time: make_stamp(0, origin=0),
        lambda time: make_stamp(1),
        lambda time: make_stamp(time, origin=0),
        lambda time: make_stamp(time + 0.05),
        lambda time: make_stamp(time - 30),
        lambda time: make_stamp(time % 1.51, origin=0),
    ],
    ids=["same", "zero", "constant", "simulated", "ahead", "behind", "reset"],
)
def test_an_unstamped_command_is_paired_whatever_the_states_clock(tmp_path, make_state_stamp):
    stamps = list(map(make_state_stamp, TIMES))
    messages = list_joint_messages("/joint_states", TIMES + 0.001, POSITIONS, stamps=stamps)
    messages += list_array_messages("/arm/commands", TIMES - 0.004, TARGETS)
    log = read_learner(tmp_path, messages)
    assert_array_equal(log.transitions.states, POSITIONS[:-1])
    assert_array_equal(log.transitions.actions, TARGETS[:-1])


def test_a_slow_simulator_is_timed_by_its_own_clock(tmp_path):
    stamps = [make_stamp(time, origin=0) for time in TIMES]
    messages = list_joint_messages("/joint_states", TIMES**2, POSITIONS, stamps=stamps)
    messages += list_array_messages("/arm/commands", (TIMES - 0.004) ** 2, TARGETS)
    log = read_learner(tmp_path, messages)
    assert_array_equal(log.transitions.actions, TARGETS[:-1])
    assert log.summary.clocks == {"time_s": "0.02 s"}


def make_trajectory(time, points, stamp=None):
    fields = {
        "header": {"stamp": stamp},
        "joint_names": JOINTS,
        "points": [
            {"positions": position, "time_from_start": make_stamp(offset, origin=0)}
            for offset, position in points
        ],
    }
    return "/arm_controller/joint_trajectory", TRAJECTORY, time, fields


def test_a_streamed_trajectory_point_is_the_target_from_when_it_is_sent(tmp_path):
    pairs = zip(TIMES, TARGETS, strict=True)
    commands = [make_trajectory(time - 0.001, [(0.1, target)]) for time, target in pairs]
    log = read_learner(tmp_path, STATES + commands)
    assert_array_equal(log.transitions.actions, TARGETS[:-1])
    assert log.summary.actions == ["action.elbow.position", "action.Wrist.position"]


def test_a_planned_trajectory_is_interpolated_until_another_replaces_it(tmp_path):
    commands = [
        make_trajectory(1, [(0, [0, 0]), (0.2, [1, -1]), (0.4, [3, -3])]),
        make_trajectory(1.7, [(0, [3, -3]), (2, [5, -5])]),
        make_trajectory(2, [(0.1, [7, -7]), (0.3, [8, -8])], stamp=make_stamp(2.19)),
    ]
    actions = read_learner(tmp_path, STATES + commands).transitions.actions
    knot_times = [1, 1.2, 1.4, 1.7, 2.189, 2.19, 2.29, 2.49]
    expected = np.interp(TIMES[:-1], knot_times, [0, 1, 3, 3, 3.489, 7, 7, 8])
    assert_allclose(actions, np.column_stack([expected, -expected]), atol=1e-9)
