import numpy as np

from bco_core.labkit.exercises import compare


def check(reader, solution):
    cases = [
        (
            f"states {states}, taken {imitator_actions} and answers {expert_actions}",
            (np.array(states), np.array(imitator_actions), np.array(expert_actions)),
        )
        for states, imitator_actions, expert_actions in (
            ([0, 0, 1], [1, 4, 2], [4, 3, 4]),
            ([0, 1, 1, 0], [2, 2, 0, 1], [2, 1, 2, 2]),
        )
    ]
    compare(reader, "training_rows", solution["training_rows"], cases)
