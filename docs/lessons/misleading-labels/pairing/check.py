import numpy as np

from bco_core.labkit.exercises import compare


def build_case(delay):
    """Return the description and arguments of an episode of x[t + 1] = x[t] + u[t − delay]."""
    commands = np.array([1.0, 2, 4, 8, 16, 32])[: delay + 3]
    state_changes = np.concatenate([np.zeros(delay + 1), commands[:2]])
    states = 10 + np.cumsum(state_changes)
    description = f"states {states.tolist()}, commands {commands.tolist()} and delay {delay}"
    return description, (states, commands, delay)


def check(reader, solution):
    compare(reader, "pair", solution["pair"], [build_case(delay) for delay in (1, 0, 2, 3)])
