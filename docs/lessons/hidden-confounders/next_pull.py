from bco_core.confounding import bandit
from bco_core.labkit.exercises import Answer

task = bandit()
expert = task.expert[:, 0]  # [θ, arm]

interventional = task.prior * task.dynamics[:, 0, 0, 0]
interventional /= interventional.sum()
conditional = interventional * expert[:, 0]
conditional /= conditional.sum()
naive, deconfounded = conditional @ expert, interventional @ expert

IMITATOR_PULL = (
    "The first pull was its own, so the true chance of each θ is the interventional belief."
)

ANSWERS = [
    Answer(
        "The expert pulls arm 1 again",
        naive[0],
        mistakes={deconfounded[0]: "This pull was the expert's, so it is evidence about θ."},
    ),
    Answer(
        "The naive imitator's next pull is right",
        interventional @ naive,
        mistakes={
            conditional @ naive: f"That is what it believes. {IMITATOR_PULL}",
            naive[0]: "That is its chance of pulling arm 1, which need not be the right arm.",
        },
    ),
    Answer(
        "The deconfounded imitator's next pull is right",
        interventional @ deconfounded,
        mistakes={conditional @ deconfounded: IMITATOR_PULL},
        tolerance=1e-3,
    ),
]
