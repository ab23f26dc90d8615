"""Latent actions: discrete codes for the change between two frames, learned without labels.

Each code has a 3×3 filter as its forward model, which maps a frame to the next. The inverse model
assigns a pair the code that predicts it best. `pairs` has shape `(pair_count, 2, height, width)`.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers, validate_integer
from bco_core.models.least_squares import RANK_TOLERANCE
from bco_core.progress import Progress, ProgressGenerator

OFFSETS = tuple(product((-1, 0, 1), repeat=2))
TAP_COUNT = len(OFFSETS)
IDENTITY_FILTER = np.eye(TAP_COUNT)[OFFSETS.index((0, 0))]
RESTART_COUNT = 8
ITERATION_COUNT = 12
UNASSIGNED_ACTION = -1


def apply_filter(frames: Floats, taps: Floats) -> Floats:
    """Convolve `frames` with the nine `taps` of a 3×3 filter, with periodic edges."""
    nonzero_taps = [(tap, offset) for tap, offset in zip(taps, OFFSETS, strict=True) if tap]
    return sum(
        (tap * np.roll(frames, offset, (-2, -1)) for tap, offset in nonzero_taps), 0 * frames
    )


def _stack_neighbours(frames: Floats) -> Floats:
    """Return shifted copies of shape `(frame_count, TAP_COUNT, pixel_count)`, one for each tap."""
    shifted = [np.roll(frames, offset, (-2, -1)) for offset in OFFSETS]
    return np.stack(shifted, axis=1).reshape(len(frames), TAP_COUNT, -1)


class Moments(NamedTuple):
    """The sufficient statistics of each pair for least squares: XᵀX, Xᵀy and yᵀy.

    X holds the neighbours of each pixel in the first frame, and y is the second frame.
    """

    gram: Floats
    cross: Floats
    energy: Floats

    @classmethod
    def from_pairs(cls, pairs: Floats) -> Moments:
        """Compute the statistics of each pair of frames."""
        features = _stack_neighbours(pairs[:, 0])
        targets = pairs[:, 1].reshape(len(pairs), -1)
        return cls(
            gram=np.einsum("nip,njp->nij", features, features),
            cross=np.einsum("nip,np->ni", features, targets),
            energy=(targets**2).sum(axis=1),
        )

    def fit_filters(self, assignments: Floats) -> Floats:
        """Fit a filter to each row of 0/1 `assignments`, shaped `(filter_count, pair_count)`."""
        gram = (assignments @ self.gram.reshape(-1, TAP_COUNT**2)).reshape(-1, TAP_COUNT, TAP_COUNT)
        # w = (XᵀX)⁻¹ Xᵀy. With the ridge term, a filter that has no pairs is zero.
        regularised_gram = gram + RANK_TOLERANCE * np.eye(TAP_COUNT)
        return np.linalg.solve(regularised_gram, (assignments @ self.cross)[..., None])[..., 0]

    def compute_errors(self, filters: Floats) -> Floats:
        """Return the squared prediction errors, of shape `(pair_count, filter_count)`."""
        # ‖Xw − y‖² = wᵀXᵀXw − 2 wᵀXᵀy + yᵀy
        outer_products = (filters[:, :, None] * filters[:, None]).reshape(-1, TAP_COUNT**2)
        quadratic = self.gram.reshape(-1, TAP_COUNT**2) @ outer_products.T
        errors: Floats = quadratic - 2 * self.cross @ filters.T + self.energy[:, None]
        return errors


class Codebook(NamedTuple):
    """A filter for each code, and a `prefilter` that is applied to frames before encoding."""

    filters: Floats
    prefilter: Floats = IDENTITY_FILTER

    def encode(self, pairs: Floats) -> Integers:
        """The inverse model: return the code that predicts each pair best."""
        moments = Moments.from_pairs(apply_filter(pairs, self.prefilter))
        codes: Integers = moments.compute_errors(self.filters).argmin(axis=1)
        return codes

    def predict(self, frames: Floats, code: int) -> Floats:
        """The forward model: return the frames that follow `frames` under `code`."""
        return apply_filter(frames, self.filters[code])


def iter_fit_codebook(
    pairs: Floats, code_count: int, rng: np.random.Generator, prefilter: Floats = IDENTITY_FILTER
) -> ProgressGenerator[Codebook]:
    """Minimise Σ min_z ‖f_z(o) − o′‖² by Lloyd's algorithm, and keep the best restart."""
    validate_integer("code_count", code_count)
    moments = Moments.from_pairs(apply_filter(pairs, prefilter))
    candidates = []
    losses = []
    for restart_index in range(RESTART_COUNT):
        filters = _initialise_filters(moments, code_count, rng)
        for _ in range(ITERATION_COUNT):
            codes = moments.compute_errors(filters).argmin(axis=1)
            filters = moments.fit_filters(np.eye(code_count)[codes].T)
        errors = moments.compute_errors(filters)
        # Order codes by first use, so that equivalent restarts give the same codebook.
        is_assigned = errors.argmin(axis=1)[:, None] == np.arange(code_count)
        first_pair_indices = is_assigned.argmax(axis=0)
        candidates.append(filters[first_pair_indices.argsort(kind="stable")])
        losses.append(float(errors.min(axis=1).mean()))
        yield Progress((restart_index + 1) / RESTART_COUNT, loss=losses[-1])
    return Codebook(candidates[losses.index(min(losses))], prefilter)


def _initialise_filters(moments: Moments, code_count: int, rng: np.random.Generator) -> Floats:
    """Fit each filter to one pair, sampled in proportion to its error so far, as in k-means++."""
    filters = np.empty((0, TAP_COUNT))
    residuals: Floats = np.ones(len(moments.energy))
    for _ in range(code_count):
        assignment = rng.multinomial(1, residuals / residuals.sum()).astype(float)
        filters = np.vstack([filters, moments.fit_filters(assignment[None])])
        residuals = moments.compute_errors(filters).min(axis=1).clip(RANK_TOLERANCE)
    return filters


def map_codes_to_actions(codes: Integers, actions: Integers, code_count: int) -> Integers:
    """Return each code's most frequent action, or `UNASSIGNED_ACTION` if it has no pairs."""
    votes = np.zeros((code_count, actions.max(initial=0) + 1))
    np.add.at(votes, (codes, actions), 1)
    return np.where(votes.any(axis=1), votes.argmax(axis=1), UNASSIGNED_ACTION)


def fit_supervised_codebook(
    pairs: Floats, actions: Integers, action_count: int, prefilter: Floats = IDENTITY_FILTER
) -> Codebook:
    """Fit one filter to the labelled pairs of each action, so that codes equal actions."""
    moments = Moments.from_pairs(apply_filter(pairs, prefilter))
    return Codebook(moments.fit_filters(np.eye(action_count)[actions].T), prefilter)


def fit_prefilter(pairs: Floats, actions: Integers) -> Floats:
    """Return the filter under which `actions` explain the largest fraction of the change."""
    codebook = fit_supervised_codebook(pairs, actions, actions.max() + 1)
    frames, next_frames = pairs[:, 0], pairs[:, 1]
    predictions = np.array(list(map(codebook.predict, frames, actions, strict=True)))
    residual_gram = _compute_gram(next_frames - predictions)
    change_gram = _compute_gram(next_frames - frames)
    # Minimise vᵀRv / vᵀCv: with C = LLᵀ, Lᵀv is the first eigenvector of L⁻¹ R L⁻ᵀ.
    whitening = np.linalg.inv(np.linalg.cholesky(change_gram))
    _, eigenvectors = np.linalg.eigh(whitening @ residual_gram @ whitening.T)
    prefilter: Floats = eigenvectors[:, 0] @ whitening
    return prefilter / float(prefilter[np.abs(prefilter).argmax()])


def _compute_gram(frames: Floats) -> Floats:
    """Return G, such that vᵀGv is the energy of `frames` after filtering with the taps v."""
    neighbours = _stack_neighbours(frames)
    gram: Floats = np.einsum("nip,njp->ij", neighbours, neighbours)
    return gram
