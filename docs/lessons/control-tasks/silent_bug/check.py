import numpy as np

from bco_core.labkit.exercises import compare


def build_transitions(x, actions):
    return np.column_stack([x, 0.001 * (actions - 1) - 0.0025 * np.cos(3 * x)])


def build_demonstration(bounds, actions):
    return build_transitions(np.linspace(*bounds, 9), np.resize(actions, 9))


def check(reader, solution):
    rng = np.random.default_rng(1)
    actions = rng.integers(3, size=300)
    learner_transitions = build_transitions(rng.uniform(-0.7, -0.3, 300), actions)
    cases = [
        (description, (learner_transitions, actions, build_demonstration(bounds, expert_actions)))
        for description, bounds, expert_actions in (
            ("an expert who always pushes left", (-0.6, -0.4), [0]),
            ("an expert who coasts along a short stretch", (-0.42, -0.4), [1]),
            ("an expert who uses all three actions", (-0.68, -0.32), [2, 0, 1]),
        )
    ]
    compare(reader, "label", solution["label"], cases)
