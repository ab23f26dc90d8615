import numpy as np

from bco_core.confounding import bandit, icy_road
from bco_core.labkit.exercises import compare, compare_for_underflow


def get_tables(family):
    return family.prior, family.dynamics, family.expert


def check(reader, solution):
    cases = [
        ("the drive in the starting code", (*get_tables(icy_road(skill=0.5)), [0, 0, 1, 1, 2])),
        ("a skid on a road that is seldom icy", (*get_tables(icy_road(ice=0.1)), [1, 2, 4, 0])),
    ]
    compare(reader, "weigh", solution["weigh"], cases)
    # The prior is not uniform, so weights that underflow to a common floor do not pass.
    task, prior = bandit(), np.array([0.4, 0.3, 0.1, 0.1, 0.1])
    arguments = prior, task.dynamics, task.expert, [0, 1] * 1000 + [0]
    long_case = f"2,000 steps on the bandit, with the prior {prior.tolist()}", arguments
    compare_for_underflow(reader, "weigh", solution["weigh"], long_case)
