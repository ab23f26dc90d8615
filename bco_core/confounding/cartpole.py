"""Gymnasium's cart-pole, with its two controls swapped in half the episodes."""

import numpy as np

from bco_core.arrays import Booleans, Floats, Integers, Numbers
from bco_core.confounding.spaces import Spaces
from bco_core.control import experts
from bco_core.tasks.rollout import SEED_UPPER_BOUND


class SwappedCartPole:
    """θ is 1 when left and right are swapped. An episode's return is its length, at most 500.

    The expert knows θ, and is the controller of the control tasks with its actions swapped to suit.
    Simulating this task needs Gymnasium.
    """

    spaces = Spaces(states=4, actions=2, continuous=True)

    def begin(self, episodes: int, rng: np.random.Generator) -> _CartPoleBatch:
        """Sample θ and reset a batch of cart-poles."""
        return _CartPoleBatch(episodes, rng)


class _CartPoleBatch:
    def __init__(self, episode_count: int, rng: np.random.Generator) -> None:
        import gymnasium

        self._env = gymnasium.make_vec("CartPole-v1", episode_count, "vector_entry_point")
        self.latents: Numbers = rng.integers(2, size=episode_count)
        self.states: Numbers = self._env.reset(seed=int(rng.integers(SEED_UPPER_BOUND)))[0]

    def query_expert(self) -> Floats:
        actions = np.array([experts.cart_pole(state) for state in self.states])
        probabilities: Floats = np.eye(2)[actions ^ self.latents]
        return probabilities

    def step(self, actions: Integers) -> Booleans:
        self.states, _, is_terminated, is_truncated, _ = self._env.step(actions ^ self.latents)
        has_ended: Booleans = is_terminated | is_truncated
        return has_ended
