"""The categorical and Gaussian implementations of `mixture.Factor`.

Each stores sufficient statistics per episode, so that refitting costs two matrix products whatever
the episodes' length. `weights`, of shape `(episodes, latents)`, assigns the episodes to latents.
Where a latent has little data, its model stays near the model pooled over all episodes, so that an
untried action is no evidence for or against it.
"""

import math

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.confounding.mixture import compute_log_gamma

PRIOR_COUNT = 2.0  # The weight of the pooled model, in observations.
RIDGE_PENALTY = 1.0
MIN_NOISE_STD = 0.1  # Standardised. Deterministic dynamics would give infinite evidence.
UNSEEN_LOG_PROBABILITY = math.log(1e-5)  # Of an outcome that never followed its context.


class CategoricalFactor:
    """p(outcome | context, θ) as a table of counts, with a Dirichlet prior.

    Args:
        episode_indices: Each row's episode.
        contexts: Each row's conditioning value, as an index.
        outcomes: Each row's outcome, as an index.
        episode_count: The number of episodes, including those with no rows.
    """

    def __init__(
        self, episode_indices: Integers, contexts: Integers, outcomes: Integers, episode_count: int
    ) -> None:
        self.row_count = len(outcomes)
        self._outcome_count = int(outcomes.max()) + 1
        # Only (context, outcome) pairs that occur get a column, so sparse state spaces stay cheap.
        codes = contexts * self._outcome_count + outcomes
        self._pair_codes, self._pair_of_row = np.unique(codes, return_inverse=True)
        _, self._context_starts, self._context_of_pair = np.unique(
            self._pair_codes // self._outcome_count, return_index=True, return_inverse=True
        )
        pair_count = len(self._pair_codes)
        flat_indices = episode_indices * pair_count + self._pair_of_row
        counts = np.bincount(flat_indices, minlength=episode_count * pair_count)
        self._counts = counts.reshape(episode_count, pair_count).astype(float)
        pooled_counts = self._counts.sum(axis=0)[:, None]
        pooled_totals = self._sum_by_context(pooled_counts)[self._context_of_pair]
        self._prior_counts = PRIOR_COUNT * pooled_counts / pooled_totals

    def _sum_by_context(self, counts: Floats) -> Floats:
        return np.add.reduceat(counts, self._context_starts)

    def _compute_posterior_counts(self, weights: Floats) -> Floats:
        counts: Floats = (weights.T @ self._counts).T + self._prior_counts
        return counts

    def _fit_log_probabilities(self, weights: Floats) -> Floats:
        counts = self._compute_posterior_counts(weights)
        # p(outcome | context, θ) = (n + α) / Σ over outcomes (n + α)
        return np.log(counts / self._sum_by_context(counts)[self._context_of_pair])

    def score_episodes(self, weights: Floats) -> Floats:
        """Fit to `weights`, and return log likelihoods of shape `(episodes, latents)`."""
        return np.asarray(self._counts @ self._fit_log_probabilities(weights))

    def score_rows(self, weights: Floats) -> Floats:
        """Fit to `weights`, and return log likelihoods of shape `(rows, latents)`."""
        return self._fit_log_probabilities(weights)[self._pair_of_row]

    def score_new_rows(self, weights: Floats, contexts: Integers, outcomes: Integers) -> Floats:
        """As `score_rows`, for rows that need not be in the training data."""
        codes = contexts * self._outcome_count + outcomes
        pairs = np.searchsorted(self._pair_codes, codes).clip(max=len(self._pair_codes) - 1)
        is_seen = (self._pair_codes[pairs] == codes) & (outcomes < self._outcome_count)
        log_probabilities = self._fit_log_probabilities(weights)[pairs]
        return np.where(is_seen[:, None], log_probabilities, UNSEEN_LOG_PROBABILITY)

    def compute_log_evidence(self, weights: Floats) -> float:
        """Return the Dirichlet-multinomial log likelihood of every latent's counts."""
        counts = self._compute_posterior_counts(weights)
        # Π Γ(n + α) / Γ(α) over outcomes, divided by the same ratio of their totals
        outcome_terms = compute_log_gamma(counts) - compute_log_gamma(self._prior_counts)
        context_terms = compute_log_gamma(self._sum_by_context(counts)) - math.lgamma(PRIOR_COUNT)
        return float(outcome_terms.sum() - context_terms.sum())


class RegressionFactor:
    """p(target | features, context, θ) as a Gaussian whose mean is a ridge regression.

    Args:
        episode_indices: Each row's episode.
        contexts: Each row's conditioning value, as an index. Each has a separate regression.
        features: Shape `(rows, features)`. The first column is all ones.
        targets: Shape `(rows, size)`, standardised.
    """

    def __init__(
        self, episode_indices: Integers, contexts: Integers, features: Floats, targets: Floats
    ) -> None:
        self._contexts = contexts
        self._feature_count = features.shape[1]
        self._ridge = RIDGE_PENALTY * np.eye(self._feature_count)
        # Each row holds its features, followed by the residuals of the pooled regression.
        self._rows = np.hstack([features, targets])
        width = self._rows.shape[1]
        context_count = int(contexts.max()) + 1
        self._moments = np.zeros((int(episode_indices.max()) + 1, context_count, width, width))
        self._pooled_variances = np.ones((context_count, targets.shape[1]))
        self._pooled_slopes = np.zeros((context_count, self._feature_count, targets.shape[1]))
        for context in np.flatnonzero(np.bincount(contexts)):
            indices = np.flatnonzero(contexts == context)
            x, y = features[indices], targets[indices]
            # B = (XᵀX + λI)⁻¹ XᵀY
            self._pooled_slopes[context] = np.linalg.solve(x.T @ x + self._ridge, x.T @ y)
            residuals = y - x @ self._pooled_slopes[context]
            self._rows[indices, self._feature_count :] = residuals
            self._pooled_variances[context] = (residuals**2).mean(axis=0)
            boundaries = np.flatnonzero(np.diff(episode_indices[indices])) + 1
            for episode_rows in np.split(indices, boundaries):
                moments = self._rows[episode_rows].T @ self._rows[episode_rows]
                self._moments[episode_indices[episode_rows[0]], context] = moments

    def _fit_regressions(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Return, per latent and context, the moments, the row-to-residual map and the variance."""
        moments = np.tensordot(weights.T, self._moments, 1)
        n = self._feature_count
        gram = moments[..., :n, :n] + self._ridge
        slopes = np.linalg.solve(gram, moments[..., :n, n:])
        identity = np.eye(slopes.shape[-1]) * np.ones((*slopes.shape[:2], 1, 1))
        residual_maps = np.concatenate([-slopes, identity], axis=-2)
        # σ² = (Σ residual² + n₀ σ₀²) / (n + n₀), where σ₀ is the pooled regression's
        squares = (residual_maps * (moments @ residual_maps)).sum(axis=-2)
        counts = moments[..., 0, :1]
        variances = (squares + PRIOR_COUNT * self._pooled_variances) / (counts + PRIOR_COUNT)
        return moments, residual_maps, variances + MIN_NOISE_STD**2

    @staticmethod
    def _build_quadratic_forms(residual_maps: Floats, variances: Floats) -> Floats:
        """Return the matrices Q for which a row r has log likelihood rᵀ Q r."""
        # −2 log p = Σ residual² / σ² + log 2πσ², and a row's first entry is 1
        forms: Floats = (residual_maps / variances[..., None, :]) @ residual_maps.swapaxes(-1, -2)
        forms[..., 0, 0] += np.log(2 * np.pi * variances).sum(axis=-1)
        return -forms / 2

    def score_episodes(self, weights: Floats) -> Floats:
        """Fit to `weights`, and return log likelihoods of shape `(episodes, latents)`."""
        _, residual_maps, variances = self._fit_regressions(weights)
        forms = self._build_quadratic_forms(residual_maps, variances)
        scores: Floats = self._moments.reshape(len(weights), -1) @ forms.reshape(len(forms), -1).T
        return scores

    def score_rows(self, weights: Floats) -> Floats:
        """Fit to `weights`, and return log likelihoods of shape `(rows, latents)`."""
        return self._compute_log_likelihoods(weights, self._contexts, self._rows)

    def score_new_rows(
        self, weights: Floats, contexts: Integers, features: Floats, targets: Floats
    ) -> Floats:
        """As `score_rows`, for rows that need not be in the training data."""
        rows = np.hstack([features, targets])
        for context, slopes in enumerate(self._pooled_slopes):
            mask = contexts == context
            rows[mask, self._feature_count :] -= features[mask] @ slopes
        return self._compute_log_likelihoods(weights, contexts, rows)

    def _compute_log_likelihoods(self, weights: Floats, contexts: Integers, rows: Floats) -> Floats:
        _, residual_maps, variances = self._fit_regressions(weights)
        scores = np.full((len(rows), weights.shape[1]), UNSEEN_LOG_PROBABILITY * rows.shape[1])
        for context in np.flatnonzero(self._moments[:, :, 0, 0].any(axis=0)):
            mask = contexts == context
            variance = variances[:, context, None]
            residuals = rows[mask] @ residual_maps[:, context]
            deviances = residuals**2 / variance + np.log(2 * np.pi * variance)
            scores[mask] = -deviances.sum(axis=-1).T / 2
        return scores

    def compute_log_evidence(self, weights: Floats) -> float:
        """Return the best fit's log likelihood, minus the Occam penalty of its coefficients."""
        moments, residual_maps, variances = self._fit_regressions(weights)
        gram = moments[..., : self._feature_count, : self._feature_count]
        # ½ log det(I + XᵀX / λ), for each column of the targets
        penalty = np.linalg.slogdet((gram + self._ridge) / RIDGE_PENALTY).logabsdet.sum() / 2
        log_likelihood = (moments * self._build_quadratic_forms(residual_maps, variances)).sum()
        return float(log_likelihood - penalty * variances.shape[-1])
