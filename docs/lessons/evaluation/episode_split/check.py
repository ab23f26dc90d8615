import numpy as np

from bco_core.labkit.exercises import compare


def check(reader, solution):
    cases = [
        (
            f"episodes {episode_ids} and count={count} (1 means held out)",
            (np.array(episode_ids), count),
        )
        for episode_ids, count in (
            ([0, 0, 1, 1, 1, 2, 2], 1),
            ([0, 0, 0, 0, 1, 2, 2], 2),
            ([3, 3, 7, 7, 20, 20], 2),
            ([2, 0, 1, 2, 0, 1], 1),
            ([5, 16, 5, 9, 16, 9], 1),
        )
    ]
    compare(reader, "held_out", solution["held_out"], cases)
