"""What the two labs on the crowned road share."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats
from bco_core.episodes import Trajectory, Transitions
from bco_core.labkit import Axis, Figure, Role, band, line, slider
from bco_core.models.least_squares import compute_rmse
from bco_core.models.mlp import iter_fit_mlp
from bco_core.policy import Policy, iter_fit_policy
from bco_core.progress import ProgressGenerator
from bco_core.tasks import road
from bco_core.tasks.road import SteeringPolicy

DRIVES_PER_ROUND, TRIAL_COUNT, PLOTTED_DRIVE_COUNT = 3, 20, 4
SMALL_NETWORK = partial(iter_fit_mlp, hidden=(24, 24), updates=700, batch=48, rate=0.02)


class Score(NamedTuple):
    """A policy's steering error on held-out demonstrations, in mm, and its own trial drives."""

    error: float
    drives: Floats

    @property
    def on_road_count(self) -> int:
        """How many of the drives never left the road."""
        return int(
            (np.abs(road.compute_lateral_offset(self.drives)).max(axis=1) < road.HALF_WIDTH).sum()
        )


class Course(NamedTuple):
    """A road with a given crown, and the random numbers for driving on it."""

    crown: float
    rng: np.random.Generator

    def collect_labelled_drives(self, driver: SteeringPolicy) -> list[Trajectory]:
        """Make a few drives, and ask the expert what it would have done at each step."""
        drives = road.simulate_drives(driver, self.crown, DRIVES_PER_ROUND, self.rng)
        return [Trajectory(states, road.compute_expert_steering(states[:-1])) for states in drives]

    def iter_fit_clone(
        self, labelled: list[Trajectory], _round: int = 0
    ) -> ProgressGenerator[Policy]:
        return iter_fit_policy(
            Transitions.from_episodes("drives", labelled), [SMALL_NETWORK], self.rng
        )

    def evaluate_policy(self, policy: SteeringPolicy) -> Score:
        """Return the held-out steering RMSE in mm and `TRIAL_COUNT` rollouts."""
        held_out = Transitions.from_episodes(
            "drives", self.collect_labelled_drives(road.compute_expert_steering)
        )
        error = 1000 * compute_rmse(policy(held_out.states), held_out.actions)
        return Score(error, road.simulate_drives(policy, self.crown, TRIAL_COUNT, self.rng))


def make_crown_slider() -> float:
    return slider("Crown of the road", 0.1, 0, 0.15, step=0.01)


def plot_road(drivers: Sequence[tuple[str, Role, Score]]) -> Figure:
    distances = np.arange(road.STATES_PER_EPISODE, dtype=float)
    centreline = road.compute_centreline(distances)
    marks = [
        band(
            "Road", "neutral", distances, centreline - road.HALF_WIDTH, centreline + road.HALF_WIDTH
        )
    ]
    for label, role, score in drivers:
        x, y = np.moveaxis(score.drives[:PLOTTED_DRIVE_COUNT].round(3), -1, 0)
        marks.append(
            line(
                label,
                role,
                x,
                y,
                group=np.arange(PLOTTED_DRIVE_COUNT).repeat(road.STATES_PER_EPISODE),
            )
        )
    outcomes = [
        f"{label}: {score.on_road_count} of {TRIAL_COUNT} stay on the road."
        for label, _, score in drivers
    ]
    return Figure(
        "The road from above",
        " ".join(
            [f"{PLOTTED_DRIVE_COUNT} of the {TRIAL_COUNT} trial drives of each policy.", *outcomes]
        ),
        Axis("Distance along", "m", (0, road.STATES_PER_EPISODE - 1)),
        Axis("Position across", "m", (-5.2, 5.2)),
        marks,
        height=230,
    )
