"""Diagnose whether the learner's log determines the labels for this expert.

An inverse model learns an action's effect only from its innovation: the part that the behaviour
policy does not predict. Labels keep a fraction of the innovation, and take the rest from that
policy. This is harmless if the expert has the same policy, and wrong if the expert's innovations
are larger than the learner's. A deterministic controller has none.
"""

import numpy as np

from bco_core.arrays import Booleans, Floats
from bco_core.inverse.config import DEFAULT_CONFIG, InverseConfig
from bco_core.inverse.diagnostics.findings import Code, Finding
from bco_core.inverse.fit_statistics import FitStatistics


def kept_share(expected: float, state_alone: float) -> float:
    """Return the slope of the labels on the part of the action that the state does not predict.

    `expected` is the inverse model's error, and `state_alone` that of a model of the state alone.
    Least squares shrinks that part by exactly the fraction of its variance that is unexplained.

    >>> round(kept_share(expected=0.111803, state_alone=0.25), 3)
    0.8
    """
    # kept = 1 − e₁² / e₀²
    return max(1 - (expected / state_alone) ** 2, 0) if state_alone else 0


def compute_kept_fractions(
    statistics: FitStatistics, config: InverseConfig = DEFAULT_CONFIG
) -> Floats:
    """Return `kept_share` given the state, and given the history: shape `(2, action_count)`."""
    is_discrete = statistics.sample.action_space.is_discrete
    # An error rate is already a mean square.
    exponents = np.where(is_discrete, 0.5, 1)
    # Neither a few wrong labels nor the rounding error of two exact fits is evidence.
    chance_error = np.sqrt((config.min_z_score - 1) / statistics.is_held_out.sum())
    floors = np.where(is_discrete, chance_error, 1e-9 * statistics.baseline_errors)
    policy_errors = np.array([statistics.state_only_errors, statistics.history_only_errors])
    with_effect = np.hypot(statistics.with_effect_errors**exponents, floors)
    without_effect = np.hypot(policy_errors**exponents, floors)
    fractions: Floats = np.vectorize(kept_share, [float])(with_effect, without_effect)
    return fractions


def diagnose_excitation(
    statistics: FitStatistics,
    innovation_ratios: Floats,
    is_collinear: Booleans,
    config: InverseConfig,
) -> list[Finding]:
    """Return the findings on excitation. The arrays have shape `(action_count,)`."""
    kept_by_state, kept_by_history = compute_kept_fractions(statistics, config)
    is_shifted = innovation_ratios > config.excess_ratio
    is_constant = statistics.baseline_errors == 0
    is_needed = (innovation_ratios > config.gross_ratio) | is_constant.all()
    is_state_copy, is_next_state_copy = (
        statistics.copy_errors <= config.exact_error * statistics.baseline_errors
    )
    is_commanded = ~(is_constant | is_state_copy | is_next_state_copy)

    is_unexcited = is_commanded & _detect_no_excitation(
        statistics, kept_by_state, innovation_ratios, config
    )
    has_memory = _detect_controller_memory(statistics, kept_by_history, config)
    has_memory &= is_commanded & ~is_unexcited & is_shifted
    is_weak = _detect_weak_excitation(
        statistics, kept_by_state, kept_by_history, is_shifted, config
    )
    return [
        Finding(Code.NO_EXCITATION, is_unexcited, is_withholding=True),
        Finding(Code.PREDICTED_BY_HISTORY, has_memory, is_withholding=True),
        Finding(Code.CONSTANT_BUT_NEEDED, is_constant & is_needed, is_withholding=True),
        Finding(Code.CONSTANT, is_constant & ~is_needed),
        Finding(Code.COPIES_STATE, is_state_copy & ~is_constant),
        Finding(Code.COPIES_NEXT_STATE, is_next_state_copy & ~is_state_copy & ~is_constant),
        Finding(Code.WEAK_EXCITATION, is_commanded & is_weak & ~is_unexcited & ~has_memory),
        Finding(Code.COLLINEAR, is_collinear & ~is_unexcited),
    ]


def _detect_no_excitation(
    statistics: FitStatistics,
    kept_fractions: Floats,
    innovation_ratios: Floats,
    config: InverseConfig,
) -> Booleans:
    """Mark the actions whose labels would only reproduce the behaviour policy."""
    state_errors, baseline_errors = statistics.state_only_errors, statistics.baseline_errors
    is_shifted = innovation_ratios > config.excess_ratio
    min_kept = np.where(is_shifted, config.low_kept_fraction, config.negligible_kept_fraction)
    # A very small innovation may be only a nonlinearity that the behaviour policy did not fit.
    is_deterministic = (
        is_shifted
        & (state_errors < config.small_error * baseline_errors)
        & (kept_fractions < 1 - config.small_error**2)
    )
    # A position target stays near its joint, so even the behaviour policy is nearly right.
    is_unexcited_position = kept_fractions < config.negligible_kept_fraction
    is_unexcited_position &= innovation_ratios > config.gross_ratio
    is_unexcited = (kept_fractions < min_kept) | is_deterministic
    return np.where(statistics.is_position_target, is_unexcited_position, is_unexcited)


def _detect_controller_memory(
    statistics: FitStatistics, kept_by_history: Floats, config: InverseConfig
) -> Booleans:
    """Mark the actions that the history determines exactly, and the state alone does not."""
    errors = statistics.history_only_errors
    is_exact = errors < config.exact_error * statistics.baseline_errors
    is_exact &= kept_by_history < config.low_kept_fraction
    is_history_needed = errors < config.clear_ratio * statistics.state_only_errors
    return (statistics.has_linear_recurrence | is_exact) & is_history_needed


def _detect_weak_excitation(
    statistics: FitStatistics,
    kept_by_state: Floats,
    kept_by_history: Floats,
    is_shifted: Booleans,
    config: InverseConfig,
) -> Booleans:
    """Mark the actions whose labels depend substantially on the behaviour policy."""
    predictable_errors = config.small_error * statistics.baseline_errors
    is_low_by_history = kept_by_history < config.low_kept_fraction
    min_kept = np.where(is_shifted, config.low_kept_fraction, config.negligible_kept_fraction)
    is_weak = (
        (kept_by_history < min_kept)
        | (kept_by_state < config.low_kept_fraction)
        | (statistics.state_only_errors < predictable_errors)
        | (is_low_by_history & (statistics.history_only_errors < predictable_errors))
    )
    is_weak_position = kept_by_state < config.negligible_kept_fraction
    is_weak_position |= is_low_by_history & is_shifted
    return np.where(statistics.is_position_target, is_weak_position, is_weak)
