import numpy as np

from bco_core.labkit.exercises import Answer
from bco_core.video import catch

VELOCITY = 4.5 - 4.0
state = np.array([[3, 4.5, VELOCITY, catch.MIDDLE]])
while state[0, 0] < catch.STEPS:
    state = catch.plant(state, catch.expert(state))

ANSWERS = [
    Answer(
        "Sideways velocity",
        VELOCITY,
        "px/step",
        {-0.5: "Take the earlier column from the later one."},
    ),
    Answer(
        "Landing column",
        float(state[0, 1]),
        "",
        {
            8.5: "From row 3 there are seven steps left, not eight.",
            3.5: "That is how far it still goes. Add where it is now.",
        },
    ),
]
