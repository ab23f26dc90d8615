"""Select each action's inverse model by held-out error, trying the simplest candidates first."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from bco_core.arrays import Booleans
from bco_core.episodes import Window
from bco_core.inverse.config import Budget, InverseConfig
from bco_core.inverse.identification.history import ONE_STEP, iter_select_window
from bco_core.models import jointwise
from bco_core.models.kernel import iter_fit_anisotropic_kernel
from bco_core.models.linear import iter_fit_linear, solve_regression, solve_ridge
from bco_core.models.mlp import iter_fit_mlp
from bco_core.models.model import Estimator, FitFunction, Model, Predictor
from bco_core.models.model_selection import FIT_FUNCTIONS, Split, resolve_fit_functions
from bco_core.models.robust import iter_fit_robust_mlp
from bco_core.models.sparse import iter_fit_sparse_linear
from bco_core.progress import ProgressGenerator, scale_progress


class Selection(NamedTuple):
    """The selected inverse model, and the linear model on the same window."""

    best: Predictor
    linear: Predictor


def iter_select_inverse_model(
    split: Split, model: str | Estimator | None, history_length: int, config: InverseConfig
) -> ProgressGenerator[Selection]:
    """Select the window and, unless `model` specifies it, the model."""
    point_count = config.budget.inducing_point_count
    kernels = build_kernel_candidates(split, point_count // 2, config)
    searching = iter_select_window(split, ONE_STEP, [iter_fit_linear, *kernels], config)
    window = yield from scale_progress(searching, 0, 0.1)
    restricted = split.restrict_to_window(window)
    state_count = split.data.states.shape[1]
    solvers = solve_regression, solve_ridge
    fit_functions = [partial(iter_fit_sparse_linear, solve, state_count) for solve in solvers]
    fitting = restricted.iter_select_predictor(window, fit_functions)
    linear = yield from scale_progress(fitting, 0.1, 0.1)
    if model is not None:
        fitting = restricted.iter_fit_predictor(window, *resolve_fit_functions(model))
    elif split.space.is_discrete.all() and _has_few_states(split, config):
        fitting = _iter_select_discrete(restricted, window, config)
    else:
        return (yield from _iter_select_continuous(split, linear, history_length, config))
    best = yield from scale_progress(fitting, 0.1, 1)
    return Selection(best, linear)


def has_model_type(predictor: Predictor, model_type: type[Model]) -> Booleans:
    """Return a mask of shape `(action_count,)`, True where the model is of `model_type`'s kind."""
    return np.array([kind == model_type.kind for kind in predictor.model.get_kinds()])


def build_kernel_candidates(
    split: Split, inducing_point_count: int, config: InverseConfig, **options: Any
) -> list[FitFunction]:
    """Return one kernel fit function, or none if there are too many state columns."""
    if not _has_few_states(split, config):
        return []
    return [
        partial(iter_fit_anisotropic_kernel, inducing_point_count=inducing_point_count, **options)
    ]


def _has_few_states(split: Split, config: InverseConfig) -> bool:
    return bool(split.data.states.shape[1] <= config.max_kernel_state_count)


def _iter_select_discrete(
    split: Split, window: Window, config: InverseConfig
) -> ProgressGenerator[Predictor]:
    # Every candidate may be exact on held-out rows. A wide kernel generalises best, so it is first.
    count, scale = config.budget.inducing_point_count, config.budget.discrete_inverse_length_scale
    kernels = build_kernel_candidates(split, 2 * count, config, inverse_length_scale=scale)
    selecting = split.iter_select_predictor(window, [*kernels, iter_fit_linear])
    best = yield from scale_progress(selecting, 0, 0.5)
    selecting = split.iter_select_predictor(
        window, [FIT_FUNCTIONS["network"]], best, config.large_error
    )
    return (yield from scale_progress(selecting, 0.5, 1))


def _iter_select_continuous(
    split: Split, linear: Predictor, history_length: int, config: InverseConfig
) -> ProgressGenerator[Selection]:
    selecting = _iter_select_control_affine(split, linear, history_length, config)
    best = yield from scale_progress(selecting, 0.1, 0.2)
    if _has_resolved_levels(split, best, config):
        return Selection(best, linear)
    # The jointwise window trades robustness for accuracy, which a close fit does not need.
    max_error = split.compute_relative_errors(best).max()
    is_close_fit = max_error < config.excess_ratio * config.negligible_error
    by_joint = None
    if not is_close_fit and _can_fit_jointwise(split, config):
        by_joint = yield from scale_progress(_iter_select_jointwise(split, config), 0.2, 0.6)
    if not by_joint or _has_few_states(split, config):
        best = yield from scale_progress(_iter_select_flexible(split, best, config), 0.6, 1)
    if by_joint:
        restricted = split.restrict_to_window(by_joint.best.window)
        ratios = restricted.compute_relative_errors(by_joint.best)
        ratios /= restricted.compute_relative_errors(best)
        # In a geometric mean, the large relative error of an idle joint does not decide the choice.
        if config.tie_ratio * np.exp(np.log(ratios**2).mean()) < 1:
            return by_joint
    return Selection(best, linear)


def _iter_select_control_affine(
    split: Split, linear: Predictor, history_length: int, config: InverseConfig
) -> ProgressGenerator[Predictor]:
    """Try kernels that are nonlinear in the state and linear in the delta, as most plants are."""
    window = linear.window
    input_count = split.data.states.shape[1] * (1 - window.start if history_length else 1)
    build_kernels = partial(
        build_kernel_candidates, split, config=config, nonlinear_input_count=input_count
    )
    count, scale = config.budget.inducing_point_count, config.budget.wide_inverse_length_scale
    kernels = build_kernels(count // 2, inverse_length_scale=scale) + build_kernels(count)
    restricted = split.restrict_to_window(window)
    return restricted.iter_select_predictor(window, kernels, linear)


def _has_resolved_levels(split: Split, predictor: Predictor, config: InverseConfig) -> bool:
    """Whether `predictor` separates the few levels at which a continuous action was explored.

    A more flexible model would then only learn to round to those levels.
    """
    actions = split.data.action_values[split.train_rows]
    level_counts = np.array([len(np.unique(column)) for column in actions.T])
    is_resolved = (
        (level_counts <= config.max_level_count)
        & ~split.space.is_discrete
        & (split.baseline_errors > 0)
        & (split.compute_relative_errors(predictor) < config.large_error)
    )
    return bool(is_resolved.any())


def _iter_select_flexible(
    split: Split, affine: Predictor, config: InverseConfig
) -> ProgressGenerator[Predictor]:
    """Try a full kernel and a small network, and then a large network if those help."""
    window = affine.window
    restricted = split.restrict_to_window(window)
    count, round_count = config.budget.inducing_point_count, config.budget.kernel_round_count
    kernels = build_kernel_candidates(split, 2 * count, config, round_count=round_count)
    selecting = restricted.iter_select_predictor(
        window, [*kernels, FIT_FUNCTIONS["network"]], affine, config.negligible_error
    )
    best = yield from scale_progress(selecting, 0, 0.5)
    errors = split.compute_relative_errors(best)
    has_improved = errors < split.compute_relative_errors(affine)
    can_improve = (has_improved & (errors > config.small_error)).any()
    if len(restricted.train_rows) <= config.min_network_row_count or not can_improve:
        return best
    # The large network extrapolates far better than the small one, so it replaces it outright.
    fitting = restricted.iter_fit_predictor(window, _build_large_network(split, config.budget))
    large_network = yield from scale_progress(fitting, 0.5, 1)
    return split.merge_predictors(large_network, affine)


def _build_large_network(split: Split, budget: Budget) -> FitFunction:
    options: dict[str, Any] = {
        "hidden": budget.network_hidden_sizes,
        "updates": budget.network_update_count,
        "batch": budget.network_batch_size,
        "rate": budget.network_learning_rate,
    }
    if split.space.discrete_slices:
        return partial(iter_fit_mlp, **options)
    return partial(iter_fit_robust_mlp, weight_decay=budget.network_weight_decay, **options)


def _can_fit_jointwise(split: Split, config: InverseConfig) -> bool:
    """Whether enough actions follow a joint, in episodes long enough for the jointwise window."""
    is_varying = split.baseline_errors > 0
    if split.space.discrete_slices or not is_varying.any():
        return False
    _, correlations = jointwise.find_correlated_joints(
        split.data.states[split.train_rows], split.data.action_values[split.train_rows]
    )
    # A joint with the correlation r predicts an action with the relative error √(1 − r²).
    follows_joint = 1 - correlations[is_varying] ** 2 < config.clear_ratio**2
    restricted = split.restrict_to_window(jointwise.JOINTWISE_WINDOW)
    min_train_row_count = max(
        config.majority_fraction * len(split.train_rows),
        config.min_rows_per_input * jointwise.INPUTS_PER_JOINT,
    )
    return bool(
        follows_joint.mean() >= config.majority_fraction
        and len(restricted.train_rows) >= min_train_row_count
        and len(restricted.held_out_rows) >= config.min_row_count
    )


def _iter_select_jointwise(split: Split, config: InverseConfig) -> ProgressGenerator[Selection]:
    window = jointwise.JOINTWISE_WINDOW
    restricted = split.restrict_to_window(window)
    fitting = restricted.iter_fit_predictor(window, jointwise.iter_fit_jointwise_linear)
    linear = yield from scale_progress(fitting, 0, 0.2)
    selecting = restricted.iter_select_predictor(
        window, [jointwise.iter_fit_jointwise], linear, config.negligible_error
    )
    best = yield from scale_progress(selecting, 0.2, 1)
    return Selection(best, linear)
