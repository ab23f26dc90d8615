import numpy as np

from bco_core.labkit.exercises import compare


def check(reader, solution):
    cases = [
        (
            f"codes {codes}, moves {moves} and count={code_count}",
            (np.array(codes), np.array(moves), code_count),
        )
        for codes, moves, code_count in (
            ([0, 1, 2], [2, 0, 1], 3),
            ([0, 0, 0, 0, 0, 1], [0, 4, 4, 1, 2, 3], 2),
            # The mode of code 1 is neither an extreme nor the median of its moves.
            ([1, 0, 1, 1, 1, 1, 0, 1, 0, 1], [4, 3, 1, 1, 2, 3, 0, 0, 0, 5], 2),
            ([2, 0, 2], [1, 1, 1], 4),
        )
    ]
    compare(reader, "names", solution["names"], cases)
