import re
from dataclasses import fields

import numpy as np
import pytest

from bco_core import Demonstration, Trajectory
from bco_core.episodes import Transitions, Window

EPISODES = [Trajectory([[0.0], [1], [3], [7]], [10.0, 20, 30]), Trajectory([[50.0], [58]], [40.0])]


def test_neither_a_demonstration_nor_a_batch_of_them_holds_actions():
    assert not {"actions", "margins", "space"} & {field.name for field in fields(Demonstration)}
    assert Transitions.from_episodes("episodes", EPISODES, actions=False).actions.shape == (4, 0)


def test_a_window_never_crosses_an_episode_boundary():
    transitions = Transitions.from_episodes("episodes", EPISODES)
    window = Window(-1, 2, action_count=1)
    expected = [[0, 0, 1, 2, 0], [1, 1, 2, 4, 10], [3, 2, 4, 0, 20], [50, 0, 8, 0, 0]]
    assert transitions.build_windows(window, np.arange(4)).tolist() == expected
    assert transitions.has_full_window(window).tolist() == [False, True, False, False]


def test_a_batch_splits_into_its_original_episodes():
    transitions = Transitions.from_episodes("episodes", EPISODES)
    for expected, actual in zip(EPISODES, transitions.split_episodes(), strict=True):
        assert np.array_equal(actual.states, expected.states)
        assert np.array_equal(actual.actions, expected.actions)


def test_dropping_a_row_starts_a_new_episode():
    transitions = Transitions.from_episodes("episodes", EPISODES)
    assert transitions.take_rows(np.array([0, 2, 3])).episode_indices.tolist() == [0, 1, 2]


@pytest.mark.parametrize("period", [2 * np.pi, 360])
def test_the_deltas_of_a_wrapped_angle_are_unwrapped(period):
    angles = (0.03 * period * np.arange(50)) % period
    deltas = Transitions.from_episodes("episodes", [angles], actions=False).compute_deltas()
    assert deltas == pytest.approx(0.03 * period)


@pytest.mark.parametrize(
    ("create_episode", "message"),
    [
        (lambda: Trajectory([0, 1], [0, 1]), "one more state than actions"),
        (lambda: Trajectory([], []), "states is empty"),
        (lambda: Trajectory([0, 1], ["left"]), "actions must be a rectangular array"),
        (lambda: Trajectory([[0.0], [np.nan]], [0]), "states must be finite"),
        (lambda: Demonstration([[0], [1]], names=["x", "v"]), "len(names)=2, but states has 1"),
        (lambda: Demonstration([0, 1, 2], times=[0, 1]), "len(times)=2 != len(states)=3"),
        (
            lambda: Demonstration([0, 1, 2], times=[0, 1, 1]),
            "times must be strictly increasing at index 2",
        ),
    ],
)
def test_a_malformed_episode_is_rejected(create_episode, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        create_episode()


@pytest.mark.parametrize(
    ("episode", "message"),
    [
        (Demonstration([0, 1]), "list of Trajectory, which holds the actions; logs[1] has type"),
        (Trajectory(np.zeros((2, 3)), [0.0]), "logs[1] has 3 state columns; expected 1"),
        (Trajectory([0, 1], [0.0], names=["x"]), "logs[1] has state names [x]; expected []"),
        (Trajectory([0, 1], [[0.0, 1]]), "logs[1] has actions of shape (2,); expected ()"),
    ],
)
def test_an_episode_that_does_not_match_its_batch_is_rejected_by_index(episode, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Transitions.from_episodes("logs", [EPISODES[0], episode])
