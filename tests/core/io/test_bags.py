"""ROS bags and ULog files: their storage formats, their message types and the choice of topics."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ruamel.yaml import YAML

from bco_core import read_episodes
from bco_core.logs import Limits, LogError, Options, label_logs
from tests.core.io.bags import (
    CONTROLLER_PARTS,
    CONTROLLER_STATE,
    JOINTS,
    list_arm_messages,
    list_array_messages,
    list_joint_messages,
    remove_definitions,
    simulate_arm,
    write_bag,
    write_ulog,
)
from tests.core.io.recordings import read_logs

TIMES, POSITIONS, TARGETS = simulate_arm()
ARM = list_arm_messages(TIMES, POSITIONS, TARGETS)
STATES = list_joint_messages("/joint_states", TIMES, POSITIONS)
POSITION_NAMES = ("elbow.position", "Wrist.position")


def assert_reads_arm(source, tolerance=0, **overrides):
    (episode,) = read_episodes(source, **overrides)
    assert_allclose(episode.states, POSITIONS, tolerance)
    assert_allclose(episode.actions, TARGETS[:-1], tolerance)
    assert_allclose(np.diff(episode.times), 0.02)
    return episode


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        *(("ros1", compression) for compression in (None, "BZ2", "LZ4")),
        *(("sqlite3", compression) for compression in (None, "FILE", "MESSAGE")),
        *(("mcap", compression) for compression in (None, "FILE", "STORAGE")),
    ],
)
def test_every_storage_format_gives_the_same_rows(tmp_path, storage, compression):
    bag = write_bag(tmp_path / "run.bag", ARM, storage, compression)
    episode = assert_reads_arm(bag)
    assert episode.names == POSITION_NAMES
    assert episode.space.names == ["action.commands.0", "action.commands.1"]


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_a_bag_is_read_from_a_zip_from_memory_and_without_its_metadata(tmp_path, storage):
    bag = write_bag(tmp_path / "run", ARM, storage)
    (file,) = bag.glob("run.*")
    (bag / "exported.csv").write_text("x,u\n1,2\n")
    assert_reads_arm(shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "run"))
    assert_reads_arm(file)
    assert_reads_arm((file.name, file.read_bytes()))
    assert_reads_arm(bag.rename(tmp_path / "50% run #1?"))


def test_the_files_of_a_split_bag_are_one_episode(tmp_path):
    bag = write_bag(tmp_path / "run", [message for message in ARM if message[2] < 1.5])
    rest = write_bag(tmp_path / "rest", [message for message in ARM if message[2] >= 1.5])
    shutil.move(rest / "rest.db3", bag)
    metadata = YAML().load(bag / "metadata.yaml")
    metadata["rosbag2_bagfile_information"]["relative_file_paths"].append("rest.db3")
    YAML().dump(metadata, bag / "metadata.yaml")
    assert_reads_arm(bag)


def test_a_directory_of_bags_is_labelled_with_an_episode_for_each(tmp_path):
    for directory in ("teleop", "by-hand"):
        (tmp_path / directory).mkdir()
        (tmp_path / directory / "README.txt").write_text("Recorded on Monday.")
    for seed, storage in enumerate(["sqlite3", "mcap", "ros1"]):
        messages = list_arm_messages(*simulate_arm(seed=seed + 1))
        write_bag(tmp_path / f"teleop/run{seed}.bag", messages, storage)
    experts = [write_bag(tmp_path / f"by-hand/demo{index}", STATES) for index in (1, 2)]
    options = {"states": "/joint_states", "actions": "/arm/commands"}
    result = label_logs(tmp_path / "teleop", tmp_path / "by-hand", tmp_path / "out", **options)
    assert (result.report.learner.episodes, result.report.expert.episodes) == (3, 2)
    assert_allclose(result.labels, np.tile(TARGETS[:-1], (2, 1)), atol=1e-6)
    assert result.report.learner.streams["/arm/commands"] == "50 Hz with no gaps"
    assert "Streams:  /joint_states: 50 Hz with no gaps" in str(result.report)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["demo1.csv", "demo2.csv"]
    assert len(read_episodes(tmp_path / "out")) == 2
    assert_array_equal(label_logs(result.inverse, experts).labels, result.labels)


def list_controller_messages(release):
    reference, feedback, *_ = CONTROLLER_PARTS[release]
    messages = []
    for time, position, target in zip(TIMES, POSITIONS, TARGETS, strict=True):
        parts = {part: {"positions": position - target} for part in CONTROLLER_PARTS[release]}
        parts[reference] = {"positions": target, "velocities": target / 2}
        parts[feedback] = {"positions": position, "velocities": [0, 0], "effort": target}
        fields = {"joint_names": JOINTS, **parts}
        messages.append(("/arm_controller/controller_state", CONTROLLER_STATE, time, fields))
    return messages


@pytest.mark.parametrize("release", CONTROLLER_PARTS)
@pytest.mark.parametrize("has_definitions", [True, False])
def test_a_controller_state_gives_both_states_and_actions(tmp_path, release, has_definitions):
    bag = write_bag(tmp_path / "run", list_controller_messages(release), release=release)
    episode = assert_reads_arm(bag if has_definitions else remove_definitions(bag))
    assert episode.names == POSITION_NAMES
    assert episode.space.names == ["action.elbow.position", "action.Wrist.position"]


def test_an_expert_has_the_learners_joints_under_another_topic(tmp_path):
    topic = "/arm_controller/controller_state"
    learner = write_bag(tmp_path / "learner", list_controller_messages("iron"), release="iron")
    reversed_states = list_joint_messages("/hand/joints", TIMES, POSITIONS[:, ::-1], JOINTS[::-1])
    expert = write_bag(tmp_path / "expert", reversed_states)
    logs = read_logs(learner, expert, Options(states=topic, actions=topic))
    assert_array_equal(logs.expert.transitions.states, POSITIONS[:-1])
    (episode,) = read_episodes(learner, actions=f"{topic}/error/Wrist")
    assert_array_equal(episode.actions.ravel(), (POSITIONS - TARGETS)[:-1, 1])


def test_a_dynamic_joint_state_is_matched_by_joint_and_by_interface(tmp_path):
    messages = list_array_messages("/arm/commands", TIMES, TARGETS)
    for time, (elbow, wrist) in zip(TIMES, POSITIONS, strict=True):
        values = [
            {"interface_names": ["temperature", "position"], "values": [time, elbow]},
            {"interface_names": ["position"], "values": [wrist]},
        ]
        fields = {"joint_names": JOINTS, "interface_values": values}
        messages.append(
            ("/dynamic_joint_states", "control_msgs/msg/DynamicJointState", time, fields)
        )
    bag = remove_definitions(write_bag(tmp_path / "run", messages))
    assert assert_reads_arm(bag).names == POSITION_NAMES


@pytest.mark.parametrize("twist_type", ["Twist", "TwistStamped"])
def test_a_mobile_base_uses_the_components_that_vary(tmp_path, twist_type):
    messages = []
    for time, (speed, yaw), (forward, turn) in zip(TIMES, POSITIONS, TARGETS, strict=True):
        twist = {"linear": {"x": forward}, "angular": {"z": turn}}
        command = twist | {"twist": twist}
        messages.append(("/cmd_vel", f"geometry_msgs/msg/{twist_type}", time, command))
        pose = {"orientation": {"z": np.sin(yaw / 2), "w": np.cos(yaw / 2)}}
        odometry = {"pose": {"pose": pose}, "twist": {"twist": {"linear": {"x": speed}}}}
        messages.append(("/odom", "nav_msgs/msg/Odometry", time, odometry))
    bag = write_bag(tmp_path / "run", messages)
    (episode,) = read_episodes(bag)
    quaternion_names = [f"odom.pose.orientation.{axis}" for axis in "xyzw"]
    assert episode.names == (*quaternion_names, "odom.twist.linear.x")
    assert_array_equal(episode.actions, TARGETS[:-1])
    (episode,) = read_episodes(bag, states="/odom/twist.twist.linear.x", actions="/cmd_vel/angular")
    assert_array_equal(episode.states[:, 0], POSITIONS[:, 0])
    assert_array_equal(episode.actions.ravel(), TARGETS[:-1, 1])


@pytest.fixture(scope="module")
def crowded_bag(tmp_path_factory):
    """A bag with two arms, a custom type, and images that would raise if they were decoded."""
    extras = {"velocity": POSITIONS * 2, "effort": TARGETS * 3}
    messages = [
        *list_joint_messages("/left/joint_states", TIMES, POSITIONS, **extras),
        *list_joint_messages("/right/joint_states", TIMES, -POSITIONS),
        *list_joint_messages("/left/joint_commands", TIMES, POSITIONS * 0, velocity=TARGETS),
        *(("/drive", "acme_msgs/msg/Drive", time, {"speed": time}) for time in TIMES),
        *(("/camera/image_raw", "sensor_msgs/msg/Image", time, b"invalid" * 999) for time in TIMES),
    ]
    return write_bag(tmp_path_factory.mktemp("crowded") / "run", messages)


@pytest.mark.parametrize(
    ("options", "state_names"),
    [
        (
            {"states": "/left/joint_states"},
            "elbow.position Wrist.position elbow.velocity Wrist.velocity",
        ),
        ({"states": "left/joint_states/effort"}, "elbow.effort Wrist.effort"),
        ({"states": "/left/joint_states/wrist"}, "Wrist.position Wrist.velocity"),
        ({"states": "elbow.velocity,/drive"}, "elbow.velocity drive.speed"),
        ({"ignore": "/right/joint_states,velocity", "actions": "/drive"}, " ".join(POSITION_NAMES)),
        (
            {"states": "/left/joint_states/elbow/position,/right/joint_states/position/elbow"},
            "left.joint_states.elbow.position right.joint_states.elbow.position",
        ),
    ],
)
def test_options_select_topics_and_fields(crowded_bag, options, state_names):
    limits = Limits(bytes=100_000)  # The images are larger, and do not count.
    logs = read_logs(crowded_bag, crowded_bag, Options(**options, limits=limits))
    assert logs.learner.summary.states == state_names.split()
    assert_array_equal(logs.expert.transitions.states, logs.learner.transitions.states)


def test_a_joint_command_is_the_quantity_that_varies(crowded_bag):
    episode = assert_reads_arm(crowded_bag, states="/left/joint_states/position")
    assert episode.space.names == ["action.elbow.velocity", "action.Wrist.velocity"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {},
            r"the states: /left/joint_states, /right/joint_states\. .*/drive \(Drive, 60 messages",
        ),
        ({"states": "elbow.position"}, "several topics that could be the states"),
        ({"states": "/missing"}, "no topic or field .* '/missing' .*Its topics are /left"),
        ({"states": "/drive/sped"}, "fields are speed, enabled"),
        ({"states": "/camera/image_raw"}, "never decoded"),
        ({"states": "/drive", "actions": "/drive"}, "both a state and an action"),
        ({"states": "/drive", "limits": Limits(rows=10)}, "60 rows, and the limit is 10"),
    ],
)
def test_a_choice_that_cannot_be_made_is_explained(crowded_bag, options, message):
    with pytest.raises(LogError, match=message):
        read_episodes(crowded_bag, **options)


def test_a_missing_command_or_definition_or_end_is_explained(tmp_path, crowded_bag):
    states_only = write_bag(tmp_path / "hand", STATES, "mcap")
    with pytest.raises(LogError, match=r"named like a command.*Its topics are /joint_states"):
        label_logs(states_only, states_only)
    with pytest.raises(LogError, match=r"cut\.mcap is a damaged .* mcap recover"):
        read_episodes(("cut.mcap", (states_only / "hand.mcap").read_bytes()[:-100]))
    old_bag = remove_definitions(shutil.copytree(crowded_bag, tmp_path / "old"))
    assert_reads_arm(old_bag, states="/left/joint_states/position")
    with pytest.raises(LogError, match="no definition of acme_msgs/msg/Drive"):
        read_episodes(old_bag, states="/drive")


def test_a_ulog_uses_the_main_fields_of_its_topics(tmp_path):
    rate_layout = "uint64_t timestamp_sample;float[2] xyz;float[2] xyz_derivative;"
    rates = [(7, *position, *target) for position, target in zip(POSITIONS, TARGETS, strict=True)]
    motors = [(0, *target, np.nan) for target in TARGETS]
    motor_layout = "uint16_t reversible_flags;float[3] control;"
    topics = [
        ("vehicle_angular_velocity", 0, rate_layout, "Q4f", TIMES, rates),
        ("actuator_motors", 0, motor_layout, "H3f", TIMES - 0.001, motors),
    ]
    episode = assert_reads_arm(write_ulog(tmp_path / "flight.ulg", topics), 1e-6)
    assert episode.names == tuple(f"vehicle_angular_velocity.xyz.{index}" for index in (0, 1))
    topics.append(("actuator_motors", 1, motor_layout, "H3f", TIMES, motors[::-1]))
    log = write_ulog(tmp_path / "flight.ulg", topics)
    with pytest.raises(LogError, match="the actions: actuator_motors, actuator_motors_1"):
        read_episodes(log)
    assert_reads_arm(log, 1e-6, actions="actuator_motors.control[0],actuator_motors/control/1")
