"""Fit the models of the dynamics and of the expert, which together infer each episode's latent."""

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.confounding.gaussian.belief import make_standard_prior
from bco_core.confounding.gaussian.dataset import Dataset
from bco_core.confounding.gaussian.training import (
    LINEAR_SCHEDULE,
    ModelWithData,
    Schedule,
    iter_run_schedule,
    iter_train_models,
)
from bco_core.progress import ProgressGenerator, scale_progress

# Lower bounds on σ, in standard deviations of the target. Deterministic dynamics would give
# infinite evidence, and the model of the expert is approximate, above all for one-hot actions.
MIN_DYNAMICS_STD = 0.01
MIN_CONTINUOUS_ACTION_STD = 0.15
MIN_ONE_HOT_ACTION_STD = 0.5
EXPERT_BUDGET = 0.5  # The expert's model only refines latents that the dynamics have found.
FIXED_LATENT_PRECISION = 1e6  # Multiplies a belief's precision, and leaves its mean unchanged.
FINE_TUNING_SCHEDULE = Schedule(
    600, episodes_per_batch=12, max_rows_per_episode=50, learning_rate=0.01
)


def make_episode_priors(episode_indices: Integers, latent_size: int) -> Floats:
    """Return the natural parameters of N(0, I) for each episode."""
    return np.tile(make_standard_prior(latent_size), (episode_indices[-1] + 1, 1, 1))


def build_expert_model(data: Dataset, latent_size: int, rng: np.random.Generator) -> ModelWithData:
    """Return an untrained model of the expert's action, given the state and the latent."""
    is_one_hot = data.spaces.has_finite_actions
    min_std = MIN_ONE_HOT_ACTION_STD if is_one_hot else MIN_CONTINUOUS_ACTION_STD
    rows = data.expert_rows
    return ModelWithData.from_data(data.states[rows], data.actions[rows], latent_size, min_std, rng)


def iter_fit_models(
    data: Dataset, latent_size: int, budget: float, rng: np.random.Generator
) -> ProgressGenerator[list[ModelWithData]]:
    """Return the fitted models of the dynamics and of the expert, in that order."""
    inputs = np.hstack([data.states, data.actions])
    dynamics = ModelWithData.from_data(inputs, data.deltas, latent_size, MIN_DYNAMICS_STD, rng)
    expert = build_expert_model(data, latent_size, rng)
    episode_indices = data.episode_indices
    priors = make_episode_priors(episode_indices, latent_size)
    if not data.exploration_row_count:
        # Without a model of the expert, the dynamics would infer θ from its actions.
        training = iter_train_models([dynamics, expert], episode_indices, priors, budget, rng)
        return (yield from training)

    # Exploration goes first, or the latent may come to encode only whether the expert is acting.
    rows = slice(data.expert_row_count, None)
    exploration = ModelWithData(dynamics.model, dynamics.inputs[rows], dynamics.targets[rows])
    expert_episode_count = episode_indices[data.expert_row_count]
    lengths = np.bincount(episode_indices)[expert_episode_count:]
    pretraining = iter_run_schedule([exploration], lengths, priors, LINEAR_SCHEDULE, rng)
    yield from scale_progress(pretraining, 0, 0)
    training = iter_train_models([dynamics], episode_indices, priors, budget, rng)
    (dynamics,) = yield from scale_progress(training, 0, 0.7)

    # The dynamics then fix the latents while the expert's model trains. Otherwise the two models
    # can converge to different coordinates for the latent.
    beliefs = (priors + dynamics.compute_episode_evidence(episode_indices))[:expert_episode_count]
    expert_indices = episode_indices[data.expert_rows]
    budget *= EXPERT_BUDGET
    training = iter_train_models(
        [expert], expert_indices, FIXED_LATENT_PRECISION * beliefs, budget, rng
    )
    (expert,) = yield from scale_progress(training, 0.7, 0.9)
    schedule = FINE_TUNING_SCHEDULE.scale_updates(budget)
    fine_tuning = iter_run_schedule([expert], np.bincount(expert_indices), beliefs, schedule, rng)
    yield from scale_progress(fine_tuning, 0.9, 1)
    return [dynamics, expert]
