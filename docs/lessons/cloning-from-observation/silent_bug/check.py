from bco_core.labkit.exercises import compare


def check(reader, solution):
    starter_episodes = [[-0.8, -0.2, -0.05], [0.8, 0.2, 0.05]]
    ragged_episodes = [[1.0, 0.6, 0.3, 0.2], [0.4, 0.3], [-0.9, -0.4, 0.1]]
    cases = [
        ("one episode", (0.5, 1.0, starter_episodes[:1])),
        ("the two episodes in the starting code", (0.5, 1.0, starter_episodes)),
        (
            "three episodes of different lengths, by an unsteady expert",
            (0.45, 0.8, ragged_episodes),
        ),
    ]
    compare(reader, "clone_gain", solution["clone_gain"], cases)
