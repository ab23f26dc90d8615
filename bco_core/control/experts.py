"""Simple controllers for Gymnasium's classic tasks: one observation in, one action out."""

import math

import numpy as np

from bco_core.arrays import Floats


def cart_pole(observation: Floats) -> int:
    """Push the cart under the pole, leaning it a little towards the middle of the track."""
    position, velocity, angle, angular_velocity = observation.tolist()
    return int(0.3 * position + 0.6 * velocity + 8 * angle + 1.5 * angular_velocity > 0)


def mountain_car(observation: Floats) -> int:
    """Push the way the car is rolling, but turn round a little before it would stop."""
    position, velocity = observation.tolist()
    turning_speed = min(max(0.1 * (position + 0.48), -0.004), 0.01)
    return 2 if velocity > turning_speed else 0


def acrobot(observation: Floats) -> int:
    """Drive the elbow the way it is turning, and against the swing of the shoulder."""
    *_, elbow_sine, shoulder_velocity, elbow_velocity = observation.tolist()
    return 2 if 0.5 * elbow_velocity - shoulder_velocity - 0.3 * elbow_sine > 0 else 0


def pendulum(observation: Floats) -> Floats:
    """Swing up by energy shaping, and blend into a PD controller near the top."""
    cosine, sine, angular_velocity = observation.tolist()
    energy_deficit = 15 * (1 - cosine) - angular_velocity**2 / 2
    swing_up_torque = min(max(0.15 * angular_velocity * energy_deficit, -2), 2)
    balance_torque = min(max(-10 * math.atan2(sine, cosine) - 2 * angular_velocity, -2), 2)
    balance_weight = (1 + math.tanh(10 * (cosine - 0.7))) / 2
    return np.array(
        [balance_weight * balance_torque + (1 - balance_weight) * swing_up_torque], np.float32
    )


def mountain_car_continuous(observation: Floats) -> Floats:
    """Push the way the car is rolling, harder as it gathers speed."""
    return np.array([math.tanh(100 * float(observation[1]) - 0.3)], np.float32)
