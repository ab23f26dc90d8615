from bco_core.labkit.exercises import Answer
from bco_core.logs.accuracy import kept_share

KEPT_FRACTION = kept_share(expected=0.3, state_alone=0.5)
BEHAVIOUR_ACTION, EXPERT = 1, -1

ANSWERS = [
    Answer(
        "Share kept, from 0 to 1",
        KEPT_FRACTION,
        mistakes={
            0.4: "Square each error first.",
            0.36: "That is the share lost.",
            64: "Write it as a fraction of 1.",
        },
    ),
    Answer(
        "Expected label",
        BEHAVIOUR_ACTION + KEPT_FRACTION * (EXPERT - BEHAVIOUR_ACTION),
        "N·m",
        {KEPT_FRACTION * EXPERT: "That shrinks towards zero. Shrink towards the learner's habit."},
    ),
]
