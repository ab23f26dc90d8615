"""Detect demonstrations that were recorded without one of the environment's wrappers."""

from typing import Any

import numpy as np
from gymnasium import Env, ObservationWrapper, Wrapper

from bco_core.arrays import Floats
from bco_core.episodes import Transitions
from bco_core.tasks.simulators import AnyEnv

RESET_COUNT = 30
# The range of the mean squared z-score within which two samples of states are compatible.
MIN_MEAN_SQUARED_SCORE = 0.01
MAX_MEAN_SQUARED_SCORE = 9
MIN_LOG_LIKELIHOOD_RATIO = 10
MIN_RELATIVE_STD = 1e-3  # Some columns have the same value after every reset.


def list_observation_wrappers(env: AnyEnv) -> list[ObservationWrapper[Any, Any, Any]]:
    """Return the wrappers that change observations' values but not their shape, outermost first."""
    wrappers = []
    shape = env.observation_space.shape
    while shape and isinstance(env, Wrapper) and env.env.observation_space.shape == shape:
        if isinstance(env, ObservationWrapper):
            wrappers.append(env)
        env = env.env
    return wrappers


def reject_raw_demonstrations(env: AnyEnv, expert: Transitions) -> None:
    """Raise a `ValueError` if the expert's initial states match those of an unwrapped `env`."""
    if not isinstance(env, Env) or env.observation_space.shape != expert.states.shape[1:]:
        return
    expert_states = expert.states[expert.steps_before == 0]
    for wrapper in list_observation_wrappers(env):
        raw_states = _sample_initial_states(wrapper.env)
        wrapped_states = _sample_initial_states(env)
        magnitudes = np.abs(np.vstack([raw_states, wrapped_states]))
        min_stds = MIN_RELATIVE_STD * (magnitudes.max(axis=0) + MIN_RELATIVE_STD)
        raw_score, raw_log_likelihood = _score_states(expert_states, raw_states, min_stds)
        _, wrapped_log_likelihood = _score_states(expert_states, wrapped_states, min_stds)
        is_compatible = MIN_MEAN_SQUARED_SCORE < raw_score < MAX_MEAN_SQUARED_SCORE
        if is_compatible and raw_log_likelihood > wrapped_log_likelihood + MIN_LOG_LIKELIHOOD_RATIO:
            name = type(wrapper).__name__
            raise ValueError(
                f"the demonstrations look like raw observations, but the environment's {name} "
                "wrapper changes them, so the learner would see other units. Pass the environment "
                f"without {name}: the models standardise their own inputs"
            )


def _sample_initial_states(env: Env[Any, Any]) -> Floats:
    # Each is copied at once, since an environment may reuse its observation array.
    states = [np.array(env.reset(seed=seed)[0], float) for seed in range(RESET_COUNT)]
    return np.array(states)


def _score_states(states: Floats, reference: Floats, min_stds: Floats) -> tuple[float, float]:
    """Return the mean squared z-score and log likelihood under a Gaussian fit to `reference`."""
    stds = reference.std(axis=0) + min_stds
    squared_scores = ((states - reference.mean(axis=0)) / stds) ** 2
    log_likelihood = -(squared_scores / 2 + np.log(stds)).sum()
    return float(squared_scores.mean()), float(log_likelihood)
