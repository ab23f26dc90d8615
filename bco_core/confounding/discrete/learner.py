"""Deconfounded imitation with finitely many latents and actions, from labelled demonstrations."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bco_core.actions import log_softmax
from bco_core.arrays import Floats
from bco_core.checks import Check
from bco_core.confounding.diagnostics import check_recovery
from bco_core.confounding.discrete.diagnostics import (
    check_exploration,
    check_latent_limit,
    compute_final_beliefs,
    compute_held_out_beliefs,
    find_failure_cause,
    measure_agreement,
    merge_checks,
)
from bco_core.confounding.discrete.encoders import DynamicsModel, Encoder, VectorStateEncoder
from bco_core.confounding.discrete.factors import CategoricalFactor, RegressionFactor
from bco_core.confounding.discrete.imitator import Imitator
from bco_core.confounding.discrete.latent_selection import LatentCountSelector
from bco_core.confounding.discrete.losses import compute_damped_negative_elbo
from bco_core.confounding.discrete.policy_network import get_architecture, iter_train_policy
from bco_core.confounding.discrete.sample_size import drop_undemonstrated_latents, measure_coverage
from bco_core.confounding.discrete.steps import Steps
from bco_core.confounding.mixture import Factor, LatentWeights, fit_log_prior, iter_find_latents
from bco_core.confounding.stages import (
    CLONING_STAGE,
    DIAGNOSIS_STAGE,
    DYNAMICS_STAGE,
    INFERENCE_STAGE,
    SELECTION_STAGE,
)
from bco_core.models.network import Network
from bco_core.models.training import iter_train_network
from bco_core.progress import Progress, ProgressGenerator, scale_progress

UPDATE_COUNT = 600
BATCH_SIZE = 256
REPORT_INTERVAL = 25  # In updates.
INFERENCE_START_FRACTION = 0.2  # Of the progress bar.
MAX_EVIDENCE = 15  # In nats, so that one outlying transition cannot outweigh a whole episode.


class ExplorationFit(NamedTuple):
    """The models fitted to exploration alone: the latents, their dynamics and prior, and q."""

    latents: LatentWeights
    dynamics: DynamicsModel
    log_prior: Floats
    inference: Network


@dataclass(frozen=True, eq=False)
class DiscreteLearner:
    """The settings and the random generator of one fit. See `fit_deconfounded`."""

    encoder: Encoder
    max_latent_count: int | None
    kl_weight: float
    rng: np.random.Generator

    def iter_fit_jointly(
        self, steps: Steps, exploration: Steps | None
    ) -> ProgressGenerator[Imitator]:
        """Find the latents from all transitions and labels, then clone the expert and train q.

        `steps` holds the demonstrations, followed by the episodes of `exploration`.
        """
        encoder, rng = self.encoder, self.rng
        dynamics = (yield from self._iter_fit_dynamics(steps)).factor
        expert = encoder.build_expert_factor(steps, rng)
        latents = yield from iter_find_latents(
            [dynamics, expert], steps.episode_count, self.max_latent_count, rng
        )
        limit_checks = check_latent_limit(latents, expert, expert.row_count)
        # No size of network makes up for a missing latent.
        all_weights, policy = yield from self._iter_clone_expert(
            steps, latents.weights, dynamics, expert, select_size=not limit_checks
        )
        weights = drop_undemonstrated_latents(steps, all_weights)
        inference = encoder.build_inference_network(weights.shape[1], rng)
        imitator = Imitator(encoder, fit_log_prior(weights), inference, policy)
        # q learns from the dynamics model alone, which is what removes the confounding.
        log_likelihoods = dynamics.score_rows(weights)
        yield from self._iter_train_inference(inference, steps, log_likelihoods, imitator)

        beliefs = compute_held_out_beliefs(dynamics, weights)
        agreement = measure_agreement(imitator, steps, beliefs, weights, rng)
        explorer_weights = np.delete(all_weights, steps.labelled_episodes, axis=0)
        coverage = measure_coverage(
            imitator, steps, all_weights[steps.labelled_episodes], explorer_weights
        )
        recovery = check_recovery(
            agreement,
            coverage,
            lambda: find_failure_cause(encoder, steps, weights, exploration, rng),
        )
        checks = merge_checks(recovery, limit_checks)
        if exploration and checks[0].status == "ok":
            exploration_scores = log_likelihoods[-len(exploration.states) :]
            checks += check_exploration(imitator, exploration, exploration_scores)
        imitator.checks = tuple(checks)
        return imitator

    def iter_fit_sequentially(
        self, demonstrations: Steps, exploration: Steps
    ) -> ProgressGenerator[Imitator]:
        """Fit in the paper's order: the dynamics and q on exploration, then clone with q fixed."""
        fit = yield from self.iter_fit_exploration(exploration)
        # Beliefs do not use the policy, so any network can stand in until it is cloned.
        imitator = Imitator(self.encoder, fit.log_prior, fit.inference, policy=fit.inference)
        beliefs = compute_final_beliefs(imitator, demonstrations)
        cloning = self.encoder.iter_clone_policy(demonstrations, beliefs, self.rng)
        imitator.policy = yield from scale_progress(cloning, 1, 1, stage=CLONING_STAGE)
        imitator.checks = yield from self.iter_check_sequential_fit(
            imitator, demonstrations, exploration, fit
        )
        return imitator

    def iter_fit_exploration(self, exploration: Steps) -> ProgressGenerator[ExplorationFit]:
        """Find the latents from the dynamics of `exploration`, and train q on them."""
        dynamics = yield from self._iter_fit_dynamics(exploration)
        latents = yield from iter_find_latents(
            [dynamics.factor], exploration.episode_count, self.max_latent_count, self.rng
        )
        inference = self.encoder.build_inference_network(latents.weights.shape[1], self.rng)
        log_likelihoods = dynamics.factor.score_rows(latents.weights)
        yield from self._iter_train_inference(inference, exploration, log_likelihoods)
        return ExplorationFit(latents, dynamics, fit_log_prior(latents.weights), inference)

    def iter_check_sequential_fit(
        self, imitator: Imitator, demonstrations: Steps, exploration: Steps, fit: ExplorationFit
    ) -> ProgressGenerator[tuple[Check, ...]]:
        """Check a fit whose latents came from exploration, and may omit what the expert knew."""
        encoder, rng = self.encoder, self.rng
        # The oracle clones the expert on clusters of its actions, without the dynamics.
        expert = encoder.build_expert_factor(demonstrations, rng)
        search = iter_find_latents([expert], demonstrations.episode_count, None, rng)
        clusters, _ = yield from scale_progress(search, 1, 1, stage=DIAGNOSIS_STAGE)
        cloning = encoder.iter_clone_policy(demonstrations, clusters, rng)
        policy = yield from scale_progress(cloning, 1, 1, stage=DIAGNOSIS_STAGE)
        oracle = replace(imitator, log_prior=fit_log_prior(clusters), policy=policy)

        beliefs = compute_final_beliefs(imitator, demonstrations)
        agreement = measure_agreement(imitator, demonstrations, beliefs, beliefs, rng)
        oracle_agreement = measure_agreement(oracle, demonstrations, clusters, clusters, rng)
        agreement = agreement._replace(oracle=max(agreement.oracle, oracle_agreement.oracle))

        dynamics = fit.dynamics.factor
        weights = fit.latents.weights
        if limit_checks := check_latent_limit(fit.latents, dynamics, len(exploration.states)):
            return tuple(limit_checks)
        recovery = check_recovery(
            agreement,
            measure_coverage(imitator, demonstrations, beliefs, weights),
            lambda: find_failure_cause(encoder, exploration, weights, exploration, rng),
        )
        if recovery.status != "ok":
            return (recovery,)
        return recovery, *check_exploration(imitator, exploration, dynamics.score_rows(weights))

    def _iter_clone_expert(
        self,
        steps: Steps,
        weights: Floats,
        dynamics: CategoricalFactor | RegressionFactor,
        expert: Factor,
        *,
        select_size: bool,
    ) -> ProgressGenerator[tuple[Floats, Network]]:
        """Return the weights that held-out demonstrations favour, and the policy for them."""
        encoder, rng, end = self.encoder, self.rng, INFERENCE_START_FRACTION
        policy_weights = drop_undemonstrated_latents(steps, weights)
        cloning = encoder.iter_clone_policy(steps, policy_weights, rng, select_size=select_size)
        policy = yield from scale_progress(cloning, 0, end, stage=CLONING_STAGE)
        # A table can represent any dynamics, so the search's bound is reliable for finite states.
        if not isinstance(encoder, VectorStateEncoder):
            return weights, policy
        architecture = get_architecture(policy)
        selector = LatentCountSelector(encoder, steps, dynamics, expert, architecture, rng)
        selection = selector.iter_select_weights(weights)
        selected_weights = yield from scale_progress(selection, end, end, stage=SELECTION_STAGE)
        if selected_weights is not weights:
            policy_weights = drop_undemonstrated_latents(steps, selected_weights)
            data = encoder.build_cloning_data(steps, policy_weights)
            cloning = iter_train_policy(data, architecture, rng)
            policy = yield from scale_progress(cloning, end, end, stage=CLONING_STAGE)
        return selected_weights, policy

    def _iter_fit_dynamics(self, steps: Steps) -> ProgressGenerator[DynamicsModel]:
        fitting = self.encoder.iter_fit_dynamics(steps, self.rng)
        return scale_progress(fitting, 0, 0, stage=DYNAMICS_STAGE)

    def _iter_train_inference(
        self,
        network: Network,
        steps: Steps,
        log_likelihoods: Floats,
        imitator: Imitator | None = None,
    ) -> ProgressGenerator[None]:
        """Maximise the bound over q, given the dynamics model's log likelihood of each row.

        The log belief is a sum over transitions, so a q that is correct for single transitions is
        correct for all histories. They also train best: on long histories q saturates.
        """
        rows = self.encoder.select_inference_rows(steps, self.rng)
        inputs = self.encoder.encode_transitions(*(column[rows] for column in steps.transitions))
        # q(θ | s, a, s′) ∝ P(s′ | s, a, θ)^(1 / β), where β weights the KL term
        targets = log_softmax(log_likelihoods[rows] / self.kl_weight)
        training = iter_train_network(
            network,
            inputs,
            np.maximum(targets, -MAX_EVIDENCE),
            compute_damped_negative_elbo,
            self.rng,
            updates=UPDATE_COUNT,
            batch=BATCH_SIZE,
            rate=self.encoder.learning_rate,
            report_every=REPORT_INTERVAL,
        )
        yield Progress(INFERENCE_START_FRACTION, INFERENCE_STAGE, latest=imitator)
        yield from scale_progress(
            training, INFERENCE_START_FRACTION, 1, stage=INFERENCE_STAGE, latest=imitator
        )
