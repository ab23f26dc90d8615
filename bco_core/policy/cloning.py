"""Behavioural cloning: fit a policy to states with recorded or inferred actions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bco_core.actions import ActionSpace
from bco_core.arrays import Floats
from bco_core.episodes import Transitions, Window
from bco_core.formatting import format_list
from bco_core.models.linear import iter_fit_linear
from bco_core.models.mlp import iter_fit_mlp
from bco_core.models.model import Estimator, Examples, FitFunction, Model, ModelKind
from bco_core.models.model_selection import Split, resolve_fit_functions
from bco_core.models.multimodality import iter_select_mixture
from bco_core.policy.history import (
    MIN_HELD_OUT_ROW_COUNT,
    STATE_ONLY_WINDOW,
    iter_select_window,
    list_history_windows,
)
from bco_core.policy.policy import Policy
from bco_core.progress import ProgressGenerator, scale_progress

INITIAL_WEIGHT_GAIN = 0.6  # Multiplies a policy network's initial weights.
UPDATE_COUNT = 5000
RANGE_TAIL_FRACTION = 0.001  # Of the actions at each extreme, which their range excludes.
MAX_ENCODED_HALF_RANGE = 10  # An unbounded action that exceeds this is rescaled.


def iter_fit_one_step_policy(
    data: Transitions, model: str | Estimator | None, history: int | None, rng: np.random.Generator
) -> ProgressGenerator[Policy]:
    """Run `iter_fit_policy` on the candidates that `fit_policy`'s `model` and `history` allow."""
    iter_fit_network = partial(iter_fit_mlp, gain=INITIAL_WEIGHT_GAIN, updates=UPDATE_COUNT)
    fit_functions = resolve_fit_functions(model, iter_fit_linear, iter_fit_network)
    windows = list_history_windows() if history is None else [Window(-history, 0)]
    allow_mixture = model in (None, ModelKind.NETWORK)
    return iter_fit_policy(data, fit_functions, rng, windows, allow_mixture=allow_mixture)


def iter_fit_policy(
    data: Transitions,
    fit_functions: Sequence[FitFunction],
    rng: np.random.Generator,
    windows: Sequence[Window] = (STATE_ONLY_WINDOW,),
    weights: Floats | None = None,
    allow_mixture: bool = False,
) -> ProgressGenerator[Policy]:
    """Maximise Σ weight · log π(action | window). Held-out rows select the window and the model.

    Args:
        data: The transitions to clone.
        fit_functions: The candidate models, simplest first.
        rng: The source of randomness for training.
        windows: The candidate windows, shortest first.
        weights: A weight for each row of `data`, which multiplies the weight from its margins.
        allow_mixture: Whether a mixture replaces a model that averages the expert's modes.
    """
    require_labelled_rows(data)
    data = replace(data, space=_rescale_action_space(data))
    row_weights = compute_margin_weights(data) * (1 if weights is None else weights)
    split = replace(Split.from_transitions(data, rng), weights=row_weights)

    window, fit_function = windows[0], fit_functions[0]
    can_select = len(split.restrict_to_window(windows[-1]).held_out_rows) >= MIN_HELD_OUT_ROW_COUNT
    if can_select and len(windows) > 1:
        window = yield from scale_progress(iter_select_window(split, windows), 0, 0)
    if can_select and len(fit_functions) > 1:
        selection = split.iter_select_predictor(window, fit_functions)
        best_predictor = yield from scale_progress(selection, 0, 0.5)
        if set(best_predictor.model.get_kinds()) != {ModelKind.LINEAR}:
            fit_function = fit_functions[-1]
    if allow_mixture:
        fit_function = partial(_iter_fit_unimodal_or_mixture, fit_function)

    final_fit = split.train_on_all_rows().iter_fit_predictor(window, fit_function)
    predictor = yield from scale_progress(final_fit, 0.5, 1)
    max_deltas = np.abs(data.compute_deltas()).max(axis=0)
    return Policy(predictor, data.names, data.interval, data.periods, max_deltas)


def require_labelled_rows(data: Transitions) -> None:
    """Raise a `ValueError` unless a row of `data` has a label for every action."""
    if len(data.labelled_rows):
        return
    message = "no row has a label for every action, so there is nothing to clone"
    is_unlabelled = np.isnan(data.action_values).all(axis=0)
    unlabelled_names = np.array(data.action_space.names)[is_unlabelled].tolist()
    if unlabelled_names:
        message += f": {format_list(unlabelled_names)} has none. Remove it from the actions"
    raise ValueError(message)


def _rescale_action_space(data: Transitions) -> ActionSpace:
    """Encode each continuous action by its observed range, if that is far from its `scale`.

    A network's error is a fraction of the encoded unit, so it would dominate a much smaller range.
    """
    space = data.action_space
    values = data.action_values[data.labelled_rows]
    quantiles = [RANGE_TAIL_FRACTION, 1 - RANGE_TAIL_FRACTION]
    lows, highs = np.quantile(values, quantiles, axis=0).tolist()
    actuators = []
    for actuator, low, high in zip(space.actuators, lows, highs, strict=True):
        is_narrow = 0 < high - low < actuator.scale
        is_wide = high - low > 2 * MAX_ENCODED_HALF_RANGE * actuator.scale
        if not actuator.levels and (is_narrow or is_wide):
            actuator = actuator._replace(centre=(high + low) / 2, scale=(high - low) / 2)
        actuators.append(actuator)
    return replace(space, actuators=tuple(actuators))


def compute_margin_weights(data: Transitions) -> Floats:
    """Return a weight in (0, 1] for each row, which falls as the row's margins grow."""
    margins = np.zeros((len(data), 1)) if data.margins is None else data.margins
    squared_margins = np.where(np.isinf(margins), 0, margins) ** 2
    mean_squares = squared_margins.mean(axis=0)
    # weight = 1 / (1 + margin² / mean(margin²)), with the ratio averaged over the actions
    ratios = squared_margins / np.where(mean_squares, mean_squares, 1)
    weights: Floats = 1 / (1 + ratios.mean(axis=1))
    return weights


def _iter_fit_unimodal_or_mixture(
    fit_function: FitFunction, examples: Examples
) -> ProgressGenerator[Model]:
    unimodal_model = yield from scale_progress(fit_function(examples), 0, 0.9)
    return (yield from scale_progress(iter_select_mixture(unimodal_model, examples), 0.9, 1))
