"""The check of a fit with a Gaussian latent. Agreement here is the R² of the predicted actions."""

from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.checks import Check
from bco_core.confounding.diagnostics import (
    CONFOUNDED_EXPLORATION,
    MIN_PROBLEM_GAIN,
    MIN_WARNING_GAIN,
    UNINFORMATIVE_DYNAMICS,
    Agreement,
    Coverage,
    check_recovery,
    describe_untried_actions,
)
from bco_core.confounding.episode_sums import sum_by_episode
from bco_core.confounding.gaussian.belief import Gaussian
from bco_core.confounding.gaussian.dataset import Dataset
from bco_core.confounding.gaussian.imitator import GaussianImitator
from bco_core.confounding.gaussian.latent_linear import LatentLinearModel
from bco_core.confounding.gaussian.models import (
    EXPERT_BUDGET,
    build_expert_model,
    make_episode_priors,
)
from bco_core.confounding.gaussian.training import iter_train_models
from bco_core.progress import ProgressGenerator

MAX_ROW_COUNT = 2000  # Sampled from each of the demonstrations and exploration.
MIN_EXCITATION = 0.005  # The fraction of the actions' variance that state and θ must not explain.
MAX_EXPLORATION_R_SQUARED = 0.5  # If the expert's policy explains more, exploration depends on θ.


class ExpertFit(NamedTuple):
    """The R² of a model of the expert that is fitted without the dynamics."""

    without_latent: float
    with_latent: float


def _compute_r_squared(errors: Floats, actions: Floats) -> float:
    """Return 1 − E[error²] / Var[action], averaged over the non-constant action columns."""
    is_varying = np.ptp(actions, axis=0) > 0
    if not is_varying.any():
        return 0
    fractions = (errors**2).mean(axis=0)[is_varying] / actions.var(axis=0)[is_varying]
    return 1 - float(fractions.mean())


def iter_measure_expert_fit(
    data: Dataset, latent_size: int, rng: np.random.Generator
) -> ProgressGenerator[ExpertFit]:
    """Measure how much of the expert's actions any per-episode latent can explain."""
    episode_indices = data.episode_indices[data.expert_rows]
    priors = make_episode_priors(episode_indices, latent_size)
    expert = build_expert_model(data, latent_size, rng)
    (expert,) = yield from iter_train_models([expert], episode_indices, priors, EXPERT_BUDGET, rng)
    posteriors = priors + expert.compute_episode_evidence(episode_indices)
    latents = Gaussian.from_natural_parameters(posteriors).mean[episode_indices]
    terms = expert.compute_terms()
    return ExpertFit(
        without_latent=_compute_r_squared(terms.residuals, expert.targets),
        with_latent=_compute_r_squared(terms.compute_errors(latents), expert.targets),
    )


def check_imitator(
    imitator: GaussianImitator,
    data: Dataset,
    dynamics_evidence: Floats,
    expert: LatentLinearModel,
    expert_fit: ExpertFit,
    rng: np.random.Generator,
) -> Check:
    """Check that each episode's `dynamics_evidence` reveals the latent that the expert acts on."""
    action_evidence = expert.compute_evidence(data.states, data.actions)
    oracle_evidence = dynamics_evidence + sum_by_episode(action_evidence, data.episode_indices)

    def score_predictions(evidence: Floats, rows: Integers) -> float:
        natural_parameters = imitator.prior + evidence[data.episode_indices[rows]]
        predictions = imitator.average_policies(natural_parameters, data.states[rows])
        return _compute_r_squared(predictions - data.actions[rows], data.actions[rows])

    expert_rows = rng.permutation(data.expert_row_count)[:MAX_ROW_COUNT]
    exploration_offsets = rng.permutation(data.exploration_row_count)[:MAX_ROW_COUNT]
    prior = score_predictions(np.zeros_like(oracle_evidence), expert_rows)
    inferred = score_predictions(dynamics_evidence, expert_rows)
    oracle = score_predictions(oracle_evidence, expert_rows)
    attainable_gain = expert_fit.with_latent - expert_fit.without_latent
    if oracle - prior < MIN_WARNING_GAIN and attainable_gain > MIN_PROBLEM_GAIN:
        # The expert acts on a variable that the fitted latent does not capture at all.
        inferred = expert_fit.without_latent + inferred - prior
        prior, oracle = expert_fit

    if data.exploration_row_count:
        exploration_rows = data.expert_row_count + exploration_offsets
        exploration_r_squared = score_predictions(oracle_evidence, exploration_rows)
        is_unexcited = min(oracle, exploration_r_squared) > 1 - MIN_EXCITATION
        is_confounded = exploration_r_squared > MAX_EXPLORATION_R_SQUARED
        cause = CONFOUNDED_EXPLORATION if is_confounded else UNINFORMATIVE_DYNAMICS
    else:
        is_unexcited = oracle > 1 - MIN_EXCITATION
        cause = describe_untried_actions() if is_unexcited else UNINFORMATIVE_DYNAMICS
    if is_unexcited and not imitator.spaces.has_finite_actions:
        # State and θ determine every action, so the dynamics model can infer θ from the action.
        inferred = prior
    coverage = Coverage(int(data.episode_indices[data.expert_row_count - 1]) + 1)
    return check_recovery(Agreement(0, prior, inferred, oracle), coverage, lambda: cause)
