import numpy as np

from bco_core.labkit.exercises import compare

# In order of distance from the expert's change. Beyond these, the learner mostly commands 5.
NEIGHBOUR_COMMANDS = ([-1, 1, 1, -1, 1], [0, -2, 2, -2, 1, -2, 2], [2, 0.5, -1, 0.5])


def build_case(commands):
    all_commands = np.array([*commands, *[5] * 9], float)
    changes = 1 + 0.01 * np.arange(len(all_commands)) * (-1) ** np.arange(len(all_commands))
    arguments = changes[::-1], all_commands[::-1], 1.0, len(commands)
    return f"nearest transitions with the commands {commands}", arguments


def check(reader, solution):
    compare(reader, "label", solution["label"], map(build_case, NEIGHBOUR_COMMANDS))
