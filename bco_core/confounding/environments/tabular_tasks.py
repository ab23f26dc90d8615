"""The finite tasks: the bandit, the icy road, and families drawn at random."""

from dataclasses import replace

import numpy as np

from bco_core.arrays import validate_integer
from bco_core.confounding.environments.family import Family

BRAKE, HOLD, ACCELERATE = range(3)
SPEED_COUNT = 4
SKID_STATE = SPEED_COUNT
STATE_COUNT = SPEED_COUNT + 1
ACTION_COUNT = 3
# The icy road's parameters, for a dry road and then for ice:
SPEED_CHANGE_PROBABILITIES = (0.9, 0.6)
TARGET_SPEEDS = (3, 1)
SKID_PROBABILITIES = ((0, 0.005, 0.01, 0.02), (0, 0.02, 0.15, 0.3))  # At each speed.
ROAD_COUNT = len(TARGET_SPEEDS)
EXPERT_CONCENTRATION = 0.5  # Of the Dirichlet from which a random family's expert is sampled.


def _validate_probabilities(**values: float) -> None:
    for name, value in values.items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} is a probability, so it must be from 0 to 1; got {value}")


def bandit(arms: int = 5, skill: float = 0.6, right: float = 0.75, wrong: float = 0.25) -> Family:
    """Return a multi-armed bandit in which θ is the best arm.

    The state is 1 after a win and 0 after a loss or at the start.

    Args:
        arms: The number of arms, at least 2.
        skill: The probability that the expert pulls arm θ. Other arms are equally likely.
        right: The probability that arm θ wins.
        wrong: The probability that any other arm wins.
    """
    validate_integer("arms", arms)
    if arms < 2:
        raise ValueError(f"a bandit needs at least 2 arms; got arms={arms}")
    _validate_probabilities(skill=skill, right=right, wrong=wrong)
    is_best_arm = np.eye(arms, dtype=bool)[:, None].repeat(2, axis=1)
    win_probabilities = np.where(is_best_arm, right, wrong)
    return Family(
        prior=np.full(arms, 1 / arms),
        start=np.tile([1, 0], (arms, 1)),
        dynamics=np.stack([1 - win_probabilities, win_probabilities], axis=-1),
        expert=np.where(is_best_arm, skill, (1 - skill) / (arms - 1)),
    )


def icy_road(skill: float = 0.9, ice: float = 0.5) -> Family:
    """Return a driving task in which θ is 0 on a dry road and 1 on ice.

    States 0 to 3 are speeds, and state 4 is a skid. The actions are brake, hold and accelerate.

    On ice a change of speed fails more often, and skids are likelier, above all at high speed. A
    skid ends at speed 0. The expert observes θ, and targets speed 3 when dry and speed 1 on ice.

    Args:
        skill: The probability that the expert takes the action towards its target speed.
        ice: The fraction of episodes with ice.
    """
    _validate_probabilities(skill=skill, ice=ice)
    dynamics = np.zeros((ROAD_COUNT, STATE_COUNT, ACTION_COUNT, STATE_COUNT))
    expert = np.full((ROAD_COUNT, STATE_COUNT, ACTION_COUNT), (1 - skill) / 2)
    for road, speed, action in np.ndindex(ROAD_COUNT, SPEED_COUNT, ACTION_COUNT):
        next_speed = min(max(speed + action - HOLD, 0), SPEED_COUNT - 1)
        skid_probability = SKID_PROBABILITIES[road][speed]
        change_probability = SPEED_CHANGE_PROBABILITIES[road]
        dynamics[road, speed, action, SKID_STATE] = skid_probability
        dynamics[road, speed, action, next_speed] += (1 - skid_probability) * change_probability
        dynamics[road, speed, action, speed] += (1 - skid_probability) * (1 - change_probability)
        expert[road, speed, HOLD + np.sign(TARGET_SPEEDS[road] - speed)] = skill
    dynamics[:, SKID_STATE, :, 0] = 1
    expert[:, SKID_STATE, BRAKE] = skill
    return Family([1 - ice, ice], np.eye(STATE_COUNT)[[0, 0]], dynamics, expert)


def sample_family(
    rng: np.random.Generator,
    largest: int = 6,
    concentration: float = 1,
    sizes: tuple[int, int, int] | None = None,
    deterministic_expert: bool = False,
) -> Family:
    """Sample 2 to `largest` states, actions and latents, and every distribution from a Dirichlet.

    Args:
        rng: Samples the family.
        largest: The maximum number of states, of actions and of latents.
        concentration: The dynamics' Dirichlet parameter. Higher values reveal less about θ.
        sizes: The numbers of latents, states and actions, instead of sampling them.
        deterministic_expert: Whether the expert always takes its likeliest action.
    """
    latent_count, state_count, action_count = sizes or rng.integers(2, largest + 1, size=3)
    family = Family(
        prior=rng.dirichlet(np.ones(latent_count)),
        start=rng.dirichlet(np.ones(state_count), latent_count),
        dynamics=rng.dirichlet(
            np.full(state_count, concentration), (latent_count, state_count, action_count)
        ),
        expert=rng.dirichlet(
            np.full(action_count, EXPERT_CONCENTRATION), (latent_count, state_count)
        ),
    )
    if deterministic_expert:
        return replace(family, expert=np.eye(action_count)[family.expert.argmax(axis=-1)])
    return family
