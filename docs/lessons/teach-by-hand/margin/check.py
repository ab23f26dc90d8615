import numpy as np

from bco_core.labkit.exercises import compare


def check(reader, solution):
    cases = [
        ("the errors in the starting code", (np.array([1.0, -2, 3, -1, 2, 0, -4, 1, 2, 30]),)),
        ("twenty errors that are all near −5", (-5 - np.arange(20) / 100,)),
        ("the fifteen errors 1, 2, …, 15", (np.arange(1.0, 16),)),
        ("the seventeen errors 1, 2, …, 17", (np.arange(1.0, 18),)),
    ]
    compare(reader, "margin", solution["margin"], cases)
