import numpy as np
import pytest
from scipy import optimize, special, stats

from bco_core.confounding import Imitator, Trajectory
from bco_core.confounding.discrete.encoders import fit_encoder
from bco_core.confounding.discrete.factors import CategoricalFactor, RegressionFactor
from bco_core.confounding.discrete.history_cloning import compute_next_action_loss
from bco_core.confounding.discrete.lookup_table import LookupTable
from bco_core.confounding.discrete.losses import compute_marginal_loss, compute_negative_elbo
from bco_core.confounding.discrete.steps import Steps


def test_the_elbo_is_the_log_evidence_minus_the_divergence_from_the_posterior():
    logits, log_joint = np.random.default_rng(0).normal(size=(2, 6, 4))
    divergence = stats.entropy(special.softmax(logits, 1), special.softmax(log_joint, 1), axis=1)
    expected = (special.logsumexp(log_joint, axis=1) - divergence).mean()
    assert -compute_negative_elbo(logits, log_joint)[0] == pytest.approx(expected)


def test_the_elbo_gradient_matches_finite_differences():
    logits, log_joint = np.random.default_rng(1).normal(size=(2, 6, 4))
    numerical = optimize.approx_fprime(
        logits.ravel(), lambda flat: compute_negative_elbo(flat.reshape(6, 4), log_joint)[0]
    )
    assert compute_negative_elbo(logits, log_joint)[1].ravel() == pytest.approx(numerical, abs=1e-6)


def test_the_cloning_loss_is_the_negative_log_likelihood_and_its_gradient_is_correct():
    rng = np.random.default_rng(2)
    episodes = [Trajectory(rng.integers(3, size=6), rng.integers(2, size=5)) for _ in range(4)]
    steps = Steps.from_episodes(episodes, [episode.actions for episode in episodes])
    encoder = fit_encoder(steps, None, rng)
    networks = encoder.build_inference_network(3, rng), LookupTable.from_shape(3, 3 * 2)
    for network in networks:
        network.parameters[:] = rng.normal(size=network.parameters.shape)
    imitator = Imitator(encoder, np.log([0.2, 0.3, 0.5]), *networks)
    inputs = (
        encoder.encode_transitions(steps.previous_states, steps.actions, steps.states),
        steps.states,
    )
    loss, *gradients = compute_next_action_loss(imitator, *inputs, steps.labels.reshape(4, 6))

    probabilities = [
        imitator.action_probabilities(Trajectory(episode.states[: t + 1], episode.actions[:t]))[
            episode.actions[t]
        ]
        for episode in episodes
        for t in range(5)
    ]
    assert loss == pytest.approx(-np.log(probabilities).mean())
    for network, gradient in zip(networks, gradients, strict=True):

        def compute_loss(parameters, network=network):
            network.parameters[:] = parameters
            return compute_next_action_loss(imitator, *inputs, steps.labels.reshape(4, 6))[0]

        numerical = optimize.approx_fprime(network.parameters.copy(), compute_loss)
        assert gradient == pytest.approx(numerical, abs=1e-6)


def test_categorical_evidence_equals_the_sequential_predictive_probability():
    rng = np.random.default_rng(3)
    episode, context, outcome = np.arange(60) // 10, *rng.integers(3, size=(2, 60))
    latent = np.array([0, 1, 1, 0, 1, 1])
    pooled = stats.contingency.crosstab(context, outcome).count
    counts, expected = np.tile(2 * pooled / pooled.sum(axis=1, keepdims=True), (2, 1, 1)), 0
    for row_latent, row_context, row_outcome in zip(latent[episode], context, outcome, strict=True):
        expected += np.log(
            counts[row_latent, row_context, row_outcome] / counts[row_latent, row_context].sum()
        )
        counts[row_latent, row_context, row_outcome] += 1
    table = CategoricalFactor(episode, context, outcome, 6)
    assert table.compute_log_evidence(np.eye(2)[latent]) == pytest.approx(expected)


def test_a_regression_finds_each_latents_gaussian():
    rng = np.random.default_rng(4)
    episode, x = np.arange(8000) // 100, rng.normal(size=8000)
    slopes, stds, latent = np.array([1, -1]), np.array([0.5, 1]), episode % 2
    y = slopes[latent] * x + stds[latent] * rng.normal(size=8000)
    model = RegressionFactor(episode, 0 * episode, np.column_stack([x * 0 + 1, x]), y[:, None])
    weights = np.eye(2)[np.arange(80) % 2]
    row_scores = model.score_rows(weights)
    expected = stats.norm.logpdf(y[:, None], x[:, None] * slopes, stds)
    assert np.median(np.abs(row_scores - expected)) < 0.03
    assert model.score_episodes(weights) == pytest.approx(
        row_scores.reshape(80, 100, 2).sum(axis=1)
    )


def test_the_marginal_loss_sums_the_action_out_and_its_gradient_is_correct():
    rng = np.random.default_rng(5)
    logits, weights = rng.normal(size=(6, 2 * 3)), rng.random((6, 2))
    likelihoods, weights[0, 0] = rng.dirichlet(np.ones(3), (6, 2)), 0
    targets = weights[..., None] * likelihoods
    marginal = (special.softmax(logits.reshape(6, 2, 3), axis=-1) * likelihoods).sum(axis=-1)
    loss, gradient = compute_marginal_loss(logits, targets)
    assert loss == pytest.approx(-(weights * np.log(marginal)).sum() / 6)
    numerical = optimize.approx_fprime(
        logits.ravel(), lambda flat: compute_marginal_loss(flat.reshape(6, 6), targets)[0]
    )
    assert gradient.ravel() == pytest.approx(numerical, abs=1e-6)
