"""Find the inputs that a model reads, and mask those that do not help it.

A state column gives two groups of inputs: its value, and its deltas. A mask of them has shape
`(2 * state_count, action_count)`, with the values first.
"""

from dataclasses import replace

import numpy as np

from bco_core.arrays import Booleans, Floats
from bco_core.models.jointwise import JointwiseModel
from bco_core.models.linear import LinearModel
from bco_core.models.masked import MaskedModel
from bco_core.models.model import Model, Predictor
from bco_core.models.model_selection import Split
from bco_core.models.per_action import PerActionModel
from bco_core.models.sparse import group_window_inputs, select_inputs
from bco_core.progress import ProgressGenerator


def iter_mask_unhelpful_inputs(
    split: Split, predictor: Predictor, linear: Predictor, trial_ratio: float, max_ratio: float
) -> ProgressGenerator[Predictor]:
    """Mask inputs of the dense models, while no held-out error rises by more than `max_ratio`.

    A model depends on an input by chance too, until it is refitted without it. So the inputs whose
    masking costs up to `trial_ratio` are tried first, with a refit. `linear` has the other actions.
    """
    window, model = predictor
    is_dense = has_dense_model(model)
    if not is_dense.any():
        return predictor
    split = split.restrict_to_window(window)
    errors = split.compute_relative_errors(predictor)
    masked = _mask_inputs(split, predictor, is_dense, trial_ratio * errors)
    if not masked.is_read.all():
        refitted = yield from split.iter_refit_predictor(Predictor(window, masked))
        assert isinstance(refitted.model, MaskedModel)
        masked = refitted.model
        if (split.compute_relative_errors(refitted) > max_ratio * errors)[is_dense].any():
            masked = _mask_inputs(split, predictor, is_dense, max_ratio * errors)
    if masked.is_read.all():
        return predictor
    merged = PerActionModel(model.space, model.noise, linear.model, masked, is_dense)
    return Predictor(window, masked if is_dense.all() else merged)


def has_dense_model(model: Model) -> Booleans:
    """Mark the actions whose model does not select its inputs by their linear weights."""
    match model:
        case PerActionModel():
            masks = has_dense_model(model.override_model), has_dense_model(model.default_model)
            return np.where(model.is_overridden, *masks)
        case LinearModel() | JointwiseModel():
            return model.space.is_discrete
    return np.ones(len(model.space.actuators), bool)


def find_read_inputs(model: Model, state_count: int) -> Booleans:
    """Return the mask of the inputs that each action of `model` depends on."""
    is_read = np.ones((2 * state_count, len(model.space.actuators)), bool)
    match model:
        case PerActionModel():
            models = model.override_model, model.default_model
            masks = [find_read_inputs(part, state_count) for part in models]
            return np.where(model.is_overridden, *masks)
        case MaskedModel():
            return is_read & model.is_read[:, None]
        case JointwiseModel():
            return find_read_inputs(model.base, state_count)
        case LinearModel():
            return np.array(sum_group_weights(model, state_count) != 0)
    return is_read


def sum_group_weights(model: LinearModel, state_count: int) -> Floats:
    """Return each action's weight on a change in each group that lasts for the whole window."""
    first_columns = [columns.start for columns in model.space.column_slices]
    weights = np.zeros((2 * state_count, len(first_columns)))
    groups = group_window_inputs(len(model.weights), state_count)
    np.add.at(weights, groups, model.weights[:, first_columns])
    return weights


def _mask_inputs(
    split: Split, predictor: Predictor, is_tested: Booleans, max_errors: Floats
) -> MaskedModel:
    """Mask each group in turn, if the tested actions' relative errors stay within `max_errors`."""
    window, model = predictor
    data, rows = split.data, split.train_rows
    means = data.states[rows].mean(axis=0)
    masked = MaskedModel(model.space, model.noise, model, np.ones(2 * len(means), bool), means)
    # An error rate can hide that an input matters, so those of a linear regression are kept.
    inputs = data.build_windows(window, rows)
    targets = model.space.encode(data.action_values[rows])
    groups = group_window_inputs(inputs.shape[1], len(means))
    is_discrete = model.space.expand_to_columns(model.space.is_discrete)
    is_kept = select_inputs(inputs, targets[:, is_discrete], groups).any(axis=1)
    for group in np.setdiff1d(groups, groups[is_kept]):
        is_read = masked.is_read & (np.arange(len(masked.is_read)) != group)
        candidate = replace(masked, is_read=is_read)
        errors = split.compute_relative_errors(Predictor(window, candidate))
        if (errors <= max_errors)[is_tested].all():
            masked = candidate
    return masked
