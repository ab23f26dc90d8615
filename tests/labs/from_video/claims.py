"""What the lesson claims of each lab's readouts at its default settings."""

import math

CLAIMS = {
    "two-frames": lambda readouts: (
        readouts["two"] >= 90 and readouts["one"] <= 50 and readouts["chase"] < readouts["two"]
    ),
    "label-video": lambda readouts: readouts["video"] <= readouts["alone"] / 4 < math.inf,
    "latent-codes": lambda readouts: (
        min(readouts["matched"], readouts["named"]) >= 95 and readouts["clusters"] <= 50
    ),
    "distracted-codes": lambda readouts: (
        readouts["plain_blob"] >= 90
        and readouts["plain_named"] <= 35
        and readouts["lens_named"] >= 95
    ),
}


def compute_numeric_readouts(lab, **settings):
    """Return the readouts as floats. A dash, a label count beyond the largest budget, is `inf`."""
    readouts = lab.compute_readouts(settings)
    return {name: math.inf if text == "—" else float(text) for name, text in readouts.items()}
