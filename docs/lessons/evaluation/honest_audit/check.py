import numpy as np

from bco_core.labkit.exercises import compare


def check(reader, solution):
    cases = [
        (
            f"right={is_correct} and tuning={tuning_mask} (1 means True)",
            (np.array(is_correct, dtype=bool), np.array(tuning_mask, dtype=bool)),
        )
        for is_correct, tuning_mask in (
            ([[1, 0, 1, 1, 1], [1, 1, 1, 0, 0]], [1, 1, 0, 0, 0]),
            ([[0, 1, 1, 1, 0], [1, 0, 1, 1, 1], [1, 0, 0, 0, 0]], [0, 1, 0, 1, 0]),
            ([[1, 1, 0, 0], [0, 1, 1, 1]], [0, 0, 1, 1]),
        )
    ]
    compare(reader, "reported", solution["reported"], cases)
