import numpy as np

from bco_core.labkit.exercises import compare


def check(reader, solution):
    bandit_dynamics = np.array([[0.25, 0.75]] + [[0.75, 0.25]] * 4)
    three_state_dynamics = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
    cases = [
        ("one round on the bandit", (bandit_dynamics, np.array([450, 550]), 1)),
        ("100 rounds on the bandit", (bandit_dynamics, np.array([450, 550]), 100)),
        (
            "three rounds with two actions and three next states",
            (three_state_dynamics, np.array([11, 5, 4]), 3),
        ),
    ]
    compare(reader, "fit_policy", solution["fit_policy"], cases)
