import inspect

import numpy as np
import pytest

from bco_core import Trajectory, fit_deconfounded
from bco_core.confounding import (
    Spaces,
    bandit,
    fit_dagger,
    fit_naive,
    icy_road,
    interventional,
    iter_fit_dagger,
    iter_fit_deconfounded,
    iter_fit_naive,
    simulate,
)

FINITE_EPISODES = [Trajectory([0, 1, 0], [0, 1])]
VECTOR_EPISODES = [Trajectory(np.arange(6).reshape(3, 2), [0, 1])]


def test_a_trajectory_stores_a_read_only_copy():
    states = np.array([0, 1])
    trajectory = Trajectory(states, [0])
    states[0] = 1
    assert trajectory.states.tolist() == [0, 1]
    with pytest.raises(ValueError, match="read-only"):
        trajectory.states[0] = 1


@pytest.mark.parametrize(
    ("states", "actions", "cause"),
    [
        ([0, -1], [0], "integers from 0"),
        ([0, 0.5], [0], "continuous ones need shape"),
        ([0, 1], [0.5], "actions must be integers"),
        ([0, 1], [[0]], "actions must have 1"),
    ],
)
def test_states_and_actions_that_are_not_finite_are_refused(states, actions, cause):
    with pytest.raises(ValueError, match=cause):
        fit_deconfounded([Trajectory(states, actions)])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fit_deconfounded([]), "demonstrations must hold at least one transition"),
        (lambda: fit_naive([Trajectory([0], [])]), "at least one transition"),
        (lambda: fit_deconfounded(FINITE_EPISODES, []), "exploration must hold"),
        (lambda: fit_deconfounded(FINITE_EPISODES[0]), "list of episodes"),
        (lambda: fit_deconfounded([([0, 1], [0])]), "episode 0 of demonstrations"),
        (lambda: fit_deconfounded([[0, 1, 0]]), "without actions need exploration"),
        (lambda: fit_deconfounded(FINITE_EPISODES, [[0, 1, 0]]), "list of Trajectory"),
        (lambda: fit_deconfounded(FINITE_EPISODES, VECTOR_EPISODES), "one shape"),
        (lambda: fit_deconfounded(FINITE_EPISODES, latents=0), "latents must be a whole number"),
        (lambda: fit_naive(FINITE_EPISODES, latents=2.5), "latents must be a whole number"),
        (lambda: fit_deconfounded(FINITE_EPISODES, joint=False), "joint=False` needs exploration"),
        (lambda: fit_deconfounded(FINITE_EPISODES, kl_weight=0), "kl_weight"),
        (lambda: fit_deconfounded(FINITE_EPISODES, spaces=Spaces(2, 1)), "actions run from 0 to 0"),
        (lambda: fit_deconfounded([Trajectory([0, 10**9], [0])]), "too many for tables"),
        (lambda: fit_dagger(lambda *_: (FINITE_EPISODES, [[0]])), "for every step"),
        (lambda: simulate(bandit(), "oracle", 1), "actor must be a policy"),
        (lambda: simulate(bandit(), "expert", 0), "episodes must be"),
        (lambda: simulate(bandit(), interventional(icy_road()), 1), "the task has"),
        (lambda: bandit(arms=1), "at least 2 arms"),
        (lambda: bandit(skill=1.2), "skill is a probability"),
    ],
)
def test_bad_arguments_are_refused_with_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    ("data", "history", "cause"),
    [
        (FINITE_EPISODES, Trajectory([0, 2], [0]), "states run from 0 to 1"),
        (FINITE_EPISODES, Trajectory([0, 1], [2]), "actions run from 0 to 1"),
        (FINITE_EPISODES, VECTOR_EPISODES[0], "states must be integers"),
        (FINITE_EPISODES, [0, 1], "must be a Trajectory"),
        (VECTOR_EPISODES, Trajectory([[0, 0, 0]], []), "vectors of size 2"),
    ],
)
def test_a_history_from_another_task_is_refused(data, history, cause):
    imitator = fit_deconfounded(data, strict=False)
    with pytest.raises(ValueError, match=cause):
        imitator.action_probabilities(history)


@pytest.mark.parametrize(
    "data", [FINITE_EPISODES, VECTOR_EPISODES, [*FINITE_EPISODES, Trajectory([1], [])]]
)
@pytest.mark.parametrize("fit", [fit_deconfounded, fit_naive])
@pytest.mark.filterwarnings("ignore:Too little data")
def test_minimal_data_gives_a_distribution(fit, data):
    probabilities = fit(data).action_probabilities(data[0])
    assert probabilities.min() >= 0
    assert probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("fit", "iter_fit"),
    [
        (fit_deconfounded, iter_fit_deconfounded),
        (fit_naive, iter_fit_naive),
        (fit_dagger, iter_fit_dagger),
    ],
)
def test_a_blocking_fit_and_its_generator_take_the_same_parameters(fit, iter_fit):
    assert inspect.signature(fit).parameters == inspect.signature(iter_fit).parameters
    assert "ProgressGenerator" not in str(inspect.signature(fit).return_annotation)


def test_a_state_that_was_never_seen_is_no_evidence():
    demonstrations = simulate(bandit(), "expert", 100).trajectories()
    imitator = fit_deconfounded(demonstrations, spaces=Spaces(states=3, actions=5))
    history = Trajectory([0, 1, 2], [0, 0])
    assert imitator.beliefs(history)[2] == pytest.approx(imitator.beliefs(history)[1])
    assert imitator.action_probabilities(history) == pytest.approx([0.2] * 5)
