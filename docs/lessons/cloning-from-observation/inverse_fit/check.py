import numpy as np

from bco_core.labkit.exercises import compare
from bco_core.observation.experiment import explore, misread


def check(reader, solution):
    clean_rows = explore(0.25)
    noisy_rows = misread(clean_rows, 0.125)
    x, u = np.array([0.2, 1.0, -0.4, 0.7, 1.5]), np.array([0.3, -0.1, 0.8, 0.4, 0.0])
    cases = [
        (
            "the lesson's eight clean rows",
            (clean_rows.states, clean_rows.actions, clean_rows.next_states),
        ),
        (
            "the same rows read with an error",
            (noisy_rows.states, noisy_rows.actions, noisy_rows.next_states),
        ),
        ("another plant, x′ = 0.9x + 2u", (x, u, 0.9 * x + 2 * u)),
        ("uneven rows with a bias in the reading (fit no intercept)", (x, u, 0.5 * x + u + 0.3)),
    ]
    compare(reader, "fit_inverse", solution["fit_inverse"], cases)
