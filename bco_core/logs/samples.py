"""Sample logs of a simulated cart on a spring, each of which triggers one of the checks."""

from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats
from bco_core.tasks.rollout import simulate_plant

TIME_STEP = 0.1  # In seconds.
DEFAULT_GOAL = 0.6  # In metres.
STEP_COUNT = 51
LEARNER_EPISODE_COUNT = 24
EXPERT_EPISODE_COUNT = 6
COLUMN_NAMES = "episode", "time_s", "position", "velocity", "action"


class Sample(NamedTuple):
    """How a pair of sample logs is recorded.

    Attributes:
        dither_std: Of the random force added to the learner's controller, in newtons.
        noise_std: Of the sensor noise, in metres and metres per second.
        delay: The number of steps before a force takes effect.
        has_velocity: Whether the logs have a velocity column.
        goal: The position at which the expert stops the cart, in metres.
        position_scale: Multiplies the expert's position column.
    """

    title: str
    dither_std: float = 2.0
    noise_std: float = 0.002
    delay: int = 0
    has_velocity: bool = True
    goal: float = DEFAULT_GOAL
    position_scale: float = 1.0


SAMPLES = {
    "cart": Sample("A well-explored cart"),
    "controller": Sample("A deterministic controller", dither_std=0),
    "noisy": Sample("Noisy sensors", noise_std=0.06),
    "delay": Sample("A late actuator", delay=2),
    "hidden": Sample("No velocity column", has_velocity=False, noise_std=0.0001),
    "beyond": Sample("An expert that goes further", goal=1.6),
    "units": Sample("Millimetres against metres", position_scale=1000),
}


def sample_logs(name: str) -> tuple[tuple[str, bytes], tuple[str, bytes]]:
    """Return the learner's log and the expert's, each as a file name and CSV content."""
    sample = SAMPLES[name]
    rng = np.random.default_rng(0)
    learner_table = _simulate_log(sample, rng, is_expert=False)
    expert_table = _simulate_log(sample, rng, is_expert=True)
    omitted_names = set() if sample.has_velocity else {"velocity"}
    return (
        ("learner.csv", _encode_csv(learner_table, omitted_names)),
        ("expert.csv", _encode_csv(expert_table, omitted_names | {"action"})),
    )


def step_cart(states: Floats, forces: Floats) -> Floats:
    """Advance one step. A row of `states` is the position, the velocity and any delayed forces."""
    position, velocity, force, *delayed_forces = np.hstack([states, forces]).T
    # ẍ = u − x − 0.3ẋ
    velocity = velocity + TIME_STEP * (force - position - 0.3 * velocity)
    return np.column_stack([position + TIME_STEP * velocity, velocity, *delayed_forces])


def compute_expert_force(states: Floats, goal: float = DEFAULT_GOAL) -> Floats:
    """Return forces of shape `(rows, 1)`: PD control, plus the spring's force at `goal`."""
    # u = g + 2(g − x) − 2ẋ
    return goal + 2 * (goal - states[:, :1]) - 2 * states[:, 1:2]


def _simulate_log(sample: Sample, rng: np.random.Generator, *, is_expert: bool) -> Floats:
    """Return a table with the columns `COLUMN_NAMES`, ordered by episode and then by step."""
    episode_count = EXPERT_EPISODE_COUNT if is_expert else LEARNER_EPISODE_COUNT
    position_scale = sample.position_scale if is_expert else 1
    initial_states = rng.uniform(-1, 1, (episode_count, 2)) * (0.5 if is_expert else 1)
    records = []

    def compute_and_record_force(states: Floats, step: int) -> Floats:
        observations = states[:, :2] + rng.normal(0, sample.noise_std, (episode_count, 2))
        dither = sample.dither_std * rng.normal(size=(episode_count, 1))
        if is_expert:
            forces = compute_expert_force(observations, sample.goal)
        else:
            forces = -0.5 * observations[:, 1:] + dither
        episodes = np.arange(episode_count)
        times = np.full(episode_count, step * TIME_STEP)
        positions = observations[:, 0] * position_scale
        records.append([episodes, times, positions, observations[:, 1], forces[:, 0]])
        return forces

    initial_states = np.pad(initial_states, ((0, 0), (0, sample.delay)))
    simulate_plant(step_cart, compute_and_record_force, initial_states, STEP_COUNT)
    # (steps, columns, episodes) to (episodes × steps, columns)
    return np.transpose(records, (2, 0, 1)).reshape(-1, len(COLUMN_NAMES))


def _encode_csv(table: Floats, omitted_names: set[str]) -> bytes:
    indices = [index for index, name in enumerate(COLUMN_NAMES) if name not in omitted_names]
    header = ",".join(COLUMN_NAMES[index] for index in indices)
    lines = [",".join(f"{value:z.6g}" for value in row) for row in table[:, indices].tolist()]
    return "\n".join([header, *lines, ""]).encode()
