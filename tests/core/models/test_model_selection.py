import numpy as np
import pytest

from bco_core.episodes import Trajectory, Transitions, Window
from bco_core.models.model_selection import FIT_FUNCTIONS, Split
from bco_core.progress import drain


def test_no_episode_has_both_training_rows_and_held_out_rows():
    episodes = [Trajectory(np.zeros((length + 1, 1)), np.zeros(length)) for length in range(20, 40)]
    split = Split.from_transitions(Transitions.from_episodes("episodes", episodes))
    train_episodes = set(split.data.episode_indices[split.train_rows])
    held_out_episodes = set(split.data.episode_indices[split.held_out_rows])
    assert len(held_out_episodes) == 5
    assert len(train_episodes | held_out_episodes) == 20
    assert train_episodes.isdisjoint(held_out_episodes)


@pytest.mark.parametrize("kind", ["kernel", "network"])
def test_a_nonlinear_model_is_selected_only_for_the_action_that_needs_it(kind):
    rng = np.random.default_rng(0)
    states = rng.normal(size=(1200, 2))
    actions = np.column_stack([states[:, 0], np.sin(2 * states[:, 1])])
    actions += rng.normal(0, 0.05, actions.shape)
    split = Split.from_transitions(Transitions(states, actions, states))
    fit_functions = [FIT_FUNCTIONS["linear"], FIT_FUNCTIONS[kind]]
    predictor = drain(split.iter_select_predictor(Window(0, 0), fit_functions))
    assert predictor.model.get_kinds() == ["linear", kind]
    assert split.compute_errors(predictor).max() < 0.15
