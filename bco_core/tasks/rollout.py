"""The rollout loop, which runs a batch of episodes in lockstep."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Booleans, Integers, Numbers
from bco_core.episodes import Trajectory, Transitions
from bco_core.progress import Progress, ProgressGenerator, drain

SEED_UPPER_BOUND = 2**31 - 1  # The browser's integers have 32 bits.

Act = Callable[[Numbers, int], Numbers]
"""Takes a batch of states and the step index, and returns an action for each."""
Step = Callable[[Numbers, Numbers], tuple[Numbers, Booleans | bool]]
"""Takes states and actions, and returns the next states and a mask of ended episodes."""

PROGRESS_INTERVAL = 10  # Steps.


class Rollout(NamedTuple):
    """n episodes of up to T steps. Entries past an episode's length are padding.

    Attributes:
        states: `(n, T + 1, …)`.
        actions: `(n, T, …)`.
        lengths: `(n,)`, the steps taken before each episode ended.
    """

    states: Numbers
    actions: Numbers
    lengths: Integers

    def trajectories(self) -> list[Trajectory]:
        """Return one `Trajectory` for each episode, without padding."""
        episodes = zip(*self, strict=True)
        return [
            Trajectory(states[: length + 1], actions[:length])
            for states, actions, length in episodes
        ]

    def to_transitions(self) -> Transitions:
        """Concatenate the episodes' transitions. States must be vectors."""
        is_valid = np.arange(self.actions.shape[1]) < self.lengths[:, None]
        _, step_indices = np.nonzero(is_valid)
        return Transitions(
            self.states[:, :-1][is_valid],
            self.actions[is_valid],
            self.states[:, 1:][is_valid],
            linked=step_indices > 0,
        )


def iter_run_rollout(
    step: Step, act: Act, starts: Numbers, horizon: int
) -> ProgressGenerator[Rollout]:
    """Run an episode from each row of `starts`, until all have ended or for `horizon` steps."""
    states = [starts]
    actions: list[Numbers] = []
    is_running = np.ones(len(starts), bool)
    lengths = np.zeros(len(starts), int)
    while len(actions) < horizon and is_running.any():
        actions.append(act(states[-1], len(actions)))
        next_states, has_ended = step(states[-1], actions[-1])
        states.append(next_states)
        lengths += is_running
        is_running &= np.logical_not(has_ended)
        if len(actions) % PROGRESS_INTERVAL == 0:
            yield Progress(len(actions) / horizon)
    return Rollout(np.array(states).swapaxes(0, 1), np.array(actions).swapaxes(0, 1), lengths)


def simulate_plant(
    plant: Callable[[Numbers, Numbers], Numbers], act: Act, starts: Numbers, steps: int
) -> Rollout:
    """Roll out a plant x′ = plant(x, u), whose episodes never end early."""

    def step_plant(states: Numbers, actions: Numbers) -> tuple[Numbers, bool]:
        return plant(states, actions), False

    return drain(iter_run_rollout(step_plant, act, starts, steps))
