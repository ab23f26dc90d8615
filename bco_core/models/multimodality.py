"""Detect mode averaging, and replace the model with a mixture if that removes it.

A unimodal model predicts between the expert's modes: "left or right" becomes "straight on".
"""

from typing import NamedTuple

import numpy as np

from bco_core.actions import log_softmax
from bco_core.arrays import Booleans, Floats, Integers
from bco_core.models.mixture import MixtureModel, iter_fit_mixture
from bco_core.models.mlp import DEFAULT_HIDDEN_SIZES, MLPModel
from bco_core.models.model import MIN_NOISE, Examples, Model
from bco_core.models.neighbours import compute_squared_distances
from bco_core.models.scaling import Scaler
from bco_core.progress import ProgressGenerator

MAX_COMPARED_ROW_COUNT = 20_000
MAX_CANDIDATE_COUNT = 100  # Candidates are the rows with the largest residuals.
MIN_CANDIDATE_RESIDUAL = 0.5  # In standard deviations of the action.
NEIGHBOUR_COUNT = 8
SAME_STATE_DISTANCE = 0.03  # RMS, in standard deviations. A network can separate rows beyond it.
NEAR_RESIDUAL_RATIO = 0.4  # Two actions are near if they differ by under this much of a residual.
MIN_MODE_PROBABILITY = 0.02
# A column is multimodal if its number of averaged rows reaches all three of these.
MIN_AVERAGED_ROW_COUNT = 4
MIN_FRACTION_OF_CANDIDATES = 0.25
MIN_FRACTION_OF_ROWS = 0.001


class _AveragedRows(NamedTuple):
    """The rows at which a model predicts between two modes of one encoded column."""

    column: int
    rows: Integers
    absolute_residuals: Floats


def iter_select_mixture(unimodal_model: Model, examples: Examples) -> ProgressGenerator[Model]:
    """Return a mixture if it resolves modes that `unimodal_model` averages, or else that model."""
    averaged_columns = _detect_mode_averaging(unimodal_model, examples)
    if not averaged_columns:
        return unimodal_model
    hidden_sizes = DEFAULT_HIDDEN_SIZES
    if isinstance(unimodal_model, MLPModel):
        hidden_sizes = max(unimodal_model.network.sizes[1:-1], hidden_sizes, key=sum)
    mixture = yield from iter_fit_mixture(examples, hidden_sizes)
    for column, rows, absolute_residuals in averaged_columns:
        mode_errors = _compute_nearest_mode_errors(mixture, examples, column, rows)
        if np.median(mode_errors / absolute_residuals) < NEAR_RESIDUAL_RATIO:
            return mixture
    return unimodal_model


def _detect_mode_averaging(model: Model, examples: Examples) -> list[_AveragedRows]:
    """Return an entry for each continuous column in which `model` averages the expert's modes."""
    inputs, targets, space, *_ = examples
    if space.is_discrete.all() or len(inputs) <= NEIGHBOUR_COUNT:
        return []
    rows = np.random.default_rng(0).permutation(len(inputs))[:MAX_COMPARED_ROW_COUNT]
    scaled_inputs = Scaler.fit(inputs)(inputs[rows])
    predictions = space.encode(space.decode(model(inputs[rows])))
    averaged_columns = []
    for column in np.flatnonzero(space.is_continuous_column).tolist():
        actions = targets[rows, column]
        absolute_residuals = np.abs(actions - predictions[:, column])
        is_large = absolute_residuals > MIN_CANDIDATE_RESIDUAL * actions.std() + MIN_NOISE
        candidates = np.argsort(-absolute_residuals)[: min(MAX_CANDIDATE_COUNT, is_large.sum())]
        is_averaged = _is_between_modes(scaled_inputs, actions, predictions[:, column], candidates)
        averaged = candidates[is_averaged]
        min_count = max(
            MIN_AVERAGED_ROW_COUNT,
            MIN_FRACTION_OF_CANDIDATES * len(candidates),
            MIN_FRACTION_OF_ROWS * len(rows),
        )
        if len(averaged) >= min_count:
            averaged_columns.append(
                _AveragedRows(column, rows[averaged], absolute_residuals[averaged])
            )
    return averaged_columns


def _is_between_modes(
    inputs: Floats, actions: Floats, predictions: Floats, candidates: Integers
) -> Booleans:
    """Return a mask over `candidates`, True where the prediction lies between two modes.

    That is so if at most one neighbour's action is near the prediction, and a neighbour in the same
    state has an action on the opposite side of it.
    """
    squared_distances = compute_squared_distances(inputs[candidates], inputs) / inputs.shape[1]
    neighbours = squared_distances.argpartition(NEIGHBOUR_COUNT)[:, :NEIGHBOUR_COUNT]
    is_same_state = np.take_along_axis(squared_distances, neighbours, 1) < SAME_STATE_DISTANCE**2
    # On this scale the prediction is at 0, and the candidate's action is at 1.
    residuals = (actions - predictions)[candidates, None]
    positions = (actions[neighbours] - predictions[candidates, None]) / residuals
    near_counts = (np.abs(positions) < NEAR_RESIDUAL_RATIO).sum(axis=1)
    has_opposite_action = ((positions < 0) & is_same_state).any(axis=1)
    is_between: Booleans = (near_counts <= 1) & has_opposite_action
    return is_between


def _compute_nearest_mode_errors(
    mixture: MixtureModel, examples: Examples, column: int, rows: Integers
) -> Floats:
    """Return the distance from each row's action to the nearest mode that is not improbable."""
    mode_logits, mode_outputs = mixture.predict_modes(examples.inputs[rows])
    errors = np.abs(mode_outputs[..., column] - examples.targets[rows, column, None])
    is_probable = log_softmax(mode_logits) > np.log(MIN_MODE_PROBABILITY)
    nearest_errors: Floats = np.where(is_probable, errors, np.inf).min(axis=1)
    return nearest_errors
