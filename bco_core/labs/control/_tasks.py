"""The lesson's four Gymnasium tasks: their experts, and how to draw their states."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import gymnasium.envs.classic_control  # Otherwise the first run would wait for it.
import numpy as np

from bco_core.arrays import Floats
from bco_core.control import experts
from bco_core.labkit import Axis

Points = tuple[Floats, Floats]

MOUNTAIN_CAR_GOAL_POSITION = 0.5


class Task(NamedTuple):
    """A Gymnasium task and how to draw it. A drawing spans −1 to 1 in x, and `y_range` in y.

    Attributes:
        name: The Gymnasium id.
        axes: The axes of the coverage plot.
        project_states: Maps states to the two coordinates of the coverage plot.
        locate_joints: Maps T states to the x and y, each `(T, joint_count)`, of a chain of links.
        scenery: The x and y of the static background, with NaN between its segments.
        steps_per_second: The playback speed of an episode.
    """

    name: str
    expert: Callable[[Floats], Any]
    return_range: tuple[float, float]
    axes: tuple[Axis, Axis]
    project_states: Callable[[Floats], Points]
    locate_joints: Callable[[Floats], Points]
    scenery: Points
    y_range: tuple[float, float]
    steps_per_second: float

    def make_env(self) -> gymnasium.Env[Any, Any]:
        """Return a new environment."""
        return gymnasium.make(self.name, disable_env_checker=True)


def _locate_chain_joints(start: Floats | float, length: float, *angles: Floats) -> Points:
    """Return the joints of links chained from (start, 0), at angles clockwise from upright."""
    headings = np.column_stack(angles)
    base_padding = ((0, 0), (1, 0))
    x = length * np.pad(np.sin(headings), base_padding).cumsum(axis=1)
    y = length * np.pad(np.cos(headings), base_padding).cumsum(axis=1)
    return x + np.reshape(start, (-1, 1)), y


def _decode_angle(states: Floats, column: int) -> Floats:
    """Read an angle that is stored as its cosine and its sine."""
    angle: Floats = np.arctan2(states[:, column + 1], states[:, column])
    return angle


def _locate_on_hill(positions: Floats) -> Points:
    return (positions + 0.3) / 0.9, 0.45 * np.sin(3 * positions)


def _build_hill_outline() -> Points:
    x, y = _locate_on_hill(np.linspace(-1.2, 0.6, 37))
    flag_x, flag_y = _locate_on_hill(np.array([MOUNTAIN_CAR_GOAL_POSITION]))
    flag = np.array([[np.nan, 0, 0, 0.12, 0], [np.nan, 0, 0.3, 0.24, 0.18]])
    return np.append(x, flag_x + flag[0]), np.append(y, flag_y + flag[1])


def _locate_acrobot_joints(states: Floats) -> Points:
    upper_link_angle = np.pi - _decode_angle(states, 0)
    return _locate_chain_joints(
        0, 0.45, upper_link_angle, upper_link_angle - _decode_angle(states, 2)
    )


def _build_horizontal_line(height: float) -> Points:
    return np.array([-1.0, 1.0]), np.full(2, height)


TASKS = {
    "mountain-car": Task(
        "MountainCar-v0",
        experts.mountain_car,
        return_range=(-205, -75),
        axes=(Axis("Position", range=(-1.25, 0.65)), Axis("Velocity", range=(-0.075, 0.075))),
        project_states=lambda states: (states[:, 0], states[:, 1]),
        locate_joints=lambda states: _locate_on_hill(states[:, :1]),
        scenery=_build_hill_outline(),
        y_range=(-0.55, 0.8),
        steps_per_second=30,
    ),
    "cart-pole": Task(
        "CartPole-v1",
        experts.cart_pole,
        return_range=(-10, 520),
        axes=(Axis("Pole angle", "rad", (-0.22, 0.22)), Axis("Pole spin", "rad/s", (-2.2, 2.2))),
        project_states=lambda states: (states[:, 2], states[:, 3]),
        locate_joints=lambda states: _locate_chain_joints(states[:, 0] / 2.4, 0.7, states[:, 2]),
        scenery=_build_horizontal_line(0),
        y_range=(-0.2, 0.8),
        steps_per_second=50,
    ),
    "acrobot": Task(
        "Acrobot-v1",
        experts.acrobot,
        return_range=(-515, -40),
        axes=(Axis("Shoulder spin", "rad/s", (-9, 9)), Axis("Elbow spin", "rad/s", (-16, 16))),
        project_states=lambda states: (states[:, 4], states[:, 5]),
        locate_joints=_locate_acrobot_joints,
        scenery=_build_horizontal_line(0.45),
        y_range=(-1, 1),
        steps_per_second=10,
    ),
    "pendulum": Task(
        "Pendulum-v1",
        experts.pendulum,
        return_range=(-1900, 50),
        axes=(Axis("Angle from upright", "rad", (-3.2, 3.2)), Axis("Spin", "rad/s", (-8.4, 8.4))),
        project_states=lambda states: (_decode_angle(states, 0), states[:, 2]),
        locate_joints=lambda states: _locate_chain_joints(0, 0.8, -_decode_angle(states, 0)),
        scenery=(np.array([-0.2, 0.2]), np.zeros(2)),
        y_range=(-0.9, 0.9),
        steps_per_second=20,
    ),
}
