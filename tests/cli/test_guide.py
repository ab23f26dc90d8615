"""Run the commands and the script of the hand-guiding guide on a simulated arm."""

import re
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

from bco_core import Trajectory, fit_policy
from tests.cli.helpers import run_bco
from tests.core import servo_arm
from tests.core.io.recordings import JOINT_NAMES, Recording, write_lerobot
from tests.core.servo_arm import step_servos
from tests.hosting import ROOT

GUIDE = (ROOT / "docs/hand-guided.md").read_text("utf-8")
GOAL_ANGLES = np.array([0.5, -0.3, 0.4])
EPISODE_COUNT = 12
STEP_COUNT = 40


class SimulatedArm:
    """The part of LeRobot's robot interface that the guide's script calls."""

    def __init__(self, angles):
        self.angles = np.array(angles)

    def get_observation(self):
        return dict(zip(JOINT_NAMES, self.angles, strict=False))

    def send_action(self, commands):
        targets = np.array([commands[name] for name in JOINT_NAMES[:3]])
        self.angles = step_servos(self.angles, targets)


def simulate_teleoperation(rng, amplitudes=1):
    states = np.zeros((EPISODE_COUNT, STEP_COUNT + 1, 3))
    commands = np.zeros((EPISODE_COUNT, STEP_COUNT, 3))
    command = rng.uniform(-1, 1, (EPISODE_COUNT, 3))
    states[:, 0] = amplitudes * command
    for step in range(STEP_COUNT):
        command = 0.93 * command + rng.normal(0, 0.2, command.shape)
        commands[:, step] = amplitudes * command
        states[:, step + 1] = step_servos(states[:, step], commands[:, step])
    return Recording(states.astype("f4"), commands.astype("f4"))


def simulate_hand_guiding(rng):
    initial_offsets = rng.uniform(-0.8, 0.3, (EPISODE_COUNT, 1, 3))
    states = GOAL_ANGLES + initial_offsets * 0.9 ** np.arange(STEP_COUNT + 1)[:, None]
    return Recording(states.astype("f4"), np.zeros((EPISODE_COUNT, STEP_COUNT, 3), "f4"))


def follow_guide(teleoperation, hand_guided):
    """Write both recordings, run the guide's commands, and return its script's globals."""
    write_lerobot(Path("teleop"), teleoperation)
    write_lerobot(Path("by-hand"), hand_guided, include_actions=False)
    run_guide_commands()
    script_globals = {}
    exec(find_script("drive.py"), script_globals)
    return script_globals


def run_guide_commands():
    command_lines = re.findall(r"^bco (.*)", GUIDE, re.M)
    assert [run_bco(command_line) for command_line in command_lines] == [0, 0, 0]


def find_script(title):
    return re.search(rf'```python title="{title}"\n(.*?)```', GUIDE, re.S)[1]


def test_the_cloned_policy_reaches_the_goal_and_the_next_state_baseline_does_not(capsys):
    rng = np.random.default_rng(0)
    teleoperation = simulate_teleoperation(rng)
    hand_guided = simulate_hand_guiding(rng)
    script_globals = follow_guide(teleoperation, hand_guided)
    assert re.search("The next state +Held out", capsys.readouterr().out)
    assert Path("report.html").exists()
    assert any(Path("labelled").rglob("*.mp4"))

    baseline_episodes = [Trajectory(states, states[1:]) for states in hand_guided.states]
    baseline_policy = fit_policy(baseline_episodes, model="linear")
    arm = SimulatedArm(GOAL_ANGLES - 0.6)
    baseline_angles = GOAL_ANGLES - 0.6
    for _ in range(2 * STEP_COUNT):
        script_globals["step"](arm)
        baseline_angles = step_servos(baseline_angles, baseline_policy(baseline_angles))
    assert np.abs(arm.angles - GOAL_ANGLES).max() < 0.01
    assert np.abs(baseline_angles - GOAL_ANGLES).max() > 0.3


def run_script(script_globals, start, step_count=220):
    arm = SimulatedArm(start)
    script_globals["reset"]()
    path = []
    for _ in range(step_count):
        script_globals["step"](arm)
        path.append(arm.angles)
    return np.array(path)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in (1, 2))]
)
def test_a_hand_guided_task_with_pauses_is_finished_with_no_options(seed, capsys):
    rng = np.random.default_rng(seed)
    paths = np.array([servo_arm.simulate_hand_guiding(rng) for _ in range(EPISODE_COUNT)], "f4")
    script_globals = follow_guide(simulate_teleoperation(rng), Recording(paths, 0 * paths[:, 1:]))
    output = capsys.readouterr().out
    assert "Rollouts: ok" in output
    assert re.search("Holding still +Held-out error", output)
    assert script_globals["policy"].chunk_size > 1
    for start in servo_arm.draw_starts(rng, 10):
        assert servo_arm.has_finished_task(run_script(script_globals, start))


def test_the_script_holds_a_joint_whose_labels_were_withheld():
    rng = np.random.default_rng(0)
    teleoperation = simulate_teleoperation(rng, amplitudes=np.array([1, 1, 0]))
    script_globals = follow_guide(teleoperation, simulate_hand_guiding(rng))
    assert script_globals["joints"] == JOINT_NAMES[:2]
    path = run_script(script_globals, GOAL_ANGLES - 0.3, 2 * STEP_COUNT)
    assert path[-1, :2] == pytest.approx(GOAL_ANGLES[:2], abs=0.05)
    assert path[:, 2] == pytest.approx(path[0, 2], abs=0.06)


def test_the_recording_script_writes_episodes_that_the_commands_take(monkeypatch):
    rng = np.random.default_rng(0)
    write_lerobot(Path("teleop"), simulate_teleoperation(rng))
    script_globals = {}
    exec(find_script("record.py"), script_globals)
    monkeypatch.setattr("time.sleep", Mock())
    for index, path in enumerate(simulate_hand_guiding(rng).states):
        robot = Mock(action_features=dict.fromkeys(JOINT_NAMES[:3], float))
        robot.get_observation.side_effect = [SimulatedArm(row).get_observation() for row in path]
        script_globals["record_episode"](robot, f"by-hand/{index}.csv", seconds=len(path) / 30)
        robot.bus.disable_torque.assert_called_once()
    run_guide_commands()
    exec(find_script("drive.py"), script_globals)
    path = run_script(script_globals, GOAL_ANGLES - 0.6, 2 * STEP_COUNT)
    assert path[-1] == pytest.approx(GOAL_ANGLES, abs=0.01)
