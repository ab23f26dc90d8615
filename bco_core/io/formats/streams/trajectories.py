"""Convert `JointTrajectory` messages to the targets that a controller would follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.io.formats.streams.synchronisation import Clock, MessageTimes

MAX_START_DELAY = 60  # In seconds. A later stamp is on another clock, and not a planned start.


@dataclass
class TrajectoryPoint:
    """One point of a trajectory as a message of its own. The first has `point_index` 0."""

    header: Any
    joint_names: list[str]
    points: Any
    point_index: int


class Knots(NamedTuple):
    """A piecewise linear function through some of the points, which may jump at a knot.

    Attributes:
        times: Shape `(knot_count,)`, sorted.
        point_indices: The same shape: the point whose value each knot has.
        inverse_durations: The same shape: 1 / the time to the next point, or 0 if the knot holds.
    """

    times: Floats
    point_indices: Integers
    inverse_durations: Floats

    def compute_slopes(self, values: Floats) -> Floats:
        """Return the slope after each knot, for the points' `values`."""
        changes = np.diff(values, append=values[-1])[self.point_indices]
        return np.where(self.inverse_durations > 0, changes * self.inverse_durations, 0)


def split_trajectories(messages: Sequence[Any]) -> tuple[list[TrajectoryPoint], list[int]]:
    """Return the points of all `messages`, and the number of points in each."""
    if hasattr(messages[0], "goal"):  # ROS 1 records an action's goal as a topic.
        messages = [message.goal.trajectory for message in messages]
    points = [
        TrajectoryPoint(message.header, message.joint_names, point, point_index)
        for message in messages
        for point_index, point in enumerate(message.points)
    ]
    return points, [len(message.points) for message in messages]


def select_start_times(clock: Clock, messages: MessageTimes) -> Floats:
    """Return when each trajectory starts: when it is sent, or at its stamp if that is later."""
    times = clock.select_times(messages)
    delays = messages.stamps - times
    start_times = np.where((delays > 0) & (delays < MAX_START_DELAY), messages.stamps, times)
    # A trajectory that is replaced before its planned start never starts.
    reversed_minima = np.minimum.accumulate(start_times[::-1])
    return reversed_minima[::-1]


def build_knots(start_times: Floats, first_indices: Integers, offsets: Floats) -> Knots:
    """Interpolate each trajectory's points until the next trajectory replaces it.

    A trajectory's first point is its target from its start, and its last point holds.

    Args:
        start_times: Shape `(trajectory_count,)`, sorted.
        first_indices: The same shape: the index of each trajectory's first point.
        offsets: Shape `(point_count,)`: each point's `time_from_start`, in seconds.
    """
    point_counts = np.diff(first_indices, append=len(offsets))
    point_times = np.repeat(start_times, point_counts) + offsets
    end_times = np.repeat(np.append(start_times[1:], np.inf), point_counts)
    durations = np.diff(offsets, append=0)
    durations[first_indices - 1] = 0  # The last point of each trajectory.
    inverse_durations = 1 / np.where(durations > 0, durations, np.inf)

    reached_indices = np.flatnonzero(point_times < end_times)
    times = np.append(start_times, point_times[reached_indices])
    point_indices = np.append(first_indices, reached_indices)
    knot_rates = np.append(np.zeros(len(start_times)), inverse_durations[reached_indices])
    order = np.argsort(times, kind="stable")
    return Knots(times[order], point_indices[order], knot_rates[order])
