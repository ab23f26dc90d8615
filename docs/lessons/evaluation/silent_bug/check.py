import numpy as np

from bco_core.labkit.exercises import compare


def check(reader, solution):
    expert_offsets = np.array([1.0, -2.0, 0.0, 3.0, -1.0])
    cases = [
        (
            f"{description}, shown={expert_offsets.tolist()} and crown={crown}",
            (policy, expert_offsets, crown),
        )
        for description, policy, crown in (
            ("a driver who always steers 2 mm", lambda x: 2.0, 0),
            ("a driver who takes back half of its offset", lambda x: -0.5 * x, 0),
            ("a driver who does nothing", lambda x: 0.0, 0.1),
            # Only a nonzero crown with feedback shows the order of the drift and the action.
            ("a driver who takes back half of its offset", lambda x: -0.5 * x, 0.2),
        )
    ]
    compare(reader, "offsets", solution["offsets"], cases)
