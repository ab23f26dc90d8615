"""Statistical tests that distinguish clocks and step counters from state variables."""

import numpy as np

from bco_core.arrays import Booleans, Floats
from bco_core.io.column_values import MAX_MAGNITUDE

MAX_RELATIVE_JITTER = 0.005  # Less variation in an interval than this is ignored.
MIN_CONFORMING_FRACTION = 0.85  # Of the intervals, for a test below to pass.
MAX_REPEATED_FRACTION = 0.02  # Of a counter's rows.
# Bounds on an interval's relative deviation. A dropped row gives a deviation of 1.
MIN_INTERVAL_TOLERANCE = 0.501
MAX_INTERVAL_TOLERANCE = 0.75
# The next four describe rounding, with errors in units of the last stored digit.
MAX_ROUNDING_RANGE = 1.02
MAX_ROUNDING_RESIDUAL = 0.01
MAX_CUMULATIVE_ROUNDING_ERROR = 1.1
ROUNDING_WINDOW_LENGTH = 10


def find_regular_intervals(intervals: Floats, is_reference: Booleans) -> Booleans:
    """Return a mask of the `intervals` that are about one sampling period long.

    The period is estimated from `intervals[is_reference]`, which must be positive.
    """
    median_interval = np.quantile(intervals[is_reference], 0.5, method="lower")
    deviations = np.abs(intervals / median_interval - 1)
    # A clock with more jitter gets a wider tolerance.
    median_deviation = np.median(deviations[is_reference])
    tolerance = np.clip(3 * median_deviation, MIN_INTERVAL_TOLERANCE, MAX_INTERVAL_TOLERANCE)
    # The median of rounded intervals, such as 0.02, 0.02, 0.01, is biased, so use their mean.
    period = intervals[is_reference & (deviations < tolerance)].mean()
    is_regular: Booleans = np.abs(intervals / period - 1) < tolerance
    return is_regular


def is_constant_up_to_rounding(times: Floats, intervals: Floats) -> bool:
    """Return whether the `intervals` that end at `times` differ only by rounding of the times.

    >>> is_constant_up_to_rounding(np.array([33, 67, 100]), np.array([33, 34, 33]))
    True
    >>> is_constant_up_to_rounding(np.array([31, 67, 100]), np.array([31, 36, 33]))
    False
    """
    mean_interval = intervals.mean()
    magnitudes = np.abs(times).clip(max=MAX_MAGNITUDE)
    float32_spacings = np.spacing(magnitudes.astype(np.float32))
    could_be_float32 = float32_spacings < mean_interval / 4
    tolerances = MAX_RELATIVE_JITTER * mean_interval + 2 * float32_spacings * could_be_float32
    if (np.abs(intervals - mean_interval) <= tolerances).all():
        return True
    return _has_decimal_rounding(intervals)


def is_monotonic_with_restarts(values: Floats) -> bool:
    """Return whether `values` nearly always move one way, or decrease only to their minimum."""
    increments = np.diff(values)
    increase_count = (increments > 0).sum()
    decrease_count = (increments < 0).sum()
    change_count = increase_count + decrease_count
    if max(increase_count, decrease_count) >= MIN_CONFORMING_FRACTION * change_count:
        return True
    values_after_decrease = values[1:][increments < 0]
    is_mostly_increasing = increase_count >= len(increments) / 2
    return bool(is_mostly_increasing and (values_after_decrease == values.min()).all())


def has_smooth_rate(values: Floats) -> bool:
    """Return whether the increments vary smoothly, as a state's do. A clock's only jitter."""
    increments = np.diff(values)
    rates = np.abs(increments[increments != 0])
    if len(rates) < 2:
        return True
    median_rate = np.median(rates)
    median_deviation = np.median(np.abs(rates - median_rate))
    excess_deviation = median_deviation - MAX_RELATIVE_JITTER * median_rate
    rate_changes = np.abs(np.diff(rates))
    return bool(np.median(rate_changes) < excess_deviation / 2)


def has_constant_step(values: Floats) -> bool:
    """Return whether `values` increase by the same amount on nearly every row."""
    increments = np.diff(values)
    is_increasing = increments > 0
    if is_increasing.mean() < MIN_CONFORMING_FRACTION:
        return False
    if (increments == 0).mean() > MAX_REPEATED_FRACTION:
        return False
    is_regular = find_regular_intervals(increments, is_increasing)
    if is_regular.mean() < MIN_CONFORMING_FRACTION:
        return False
    return is_constant_up_to_rounding(values[1:][is_regular], increments[is_regular])


def is_proportional_to_clock(values: Floats, clock_times: Floats) -> bool:
    """Return whether `values` increase at a constant rate per row, or per unit of the clock."""
    if has_constant_step(values):
        return True
    clock_intervals = np.diff(clock_times)
    is_forward = clock_intervals > 0
    if not is_forward.any():
        return False
    rates = np.diff(values)[is_forward] / clock_intervals[is_forward]
    cumulative_rates = np.nancumsum(np.pad(rates, (1, 0)))
    return has_constant_step(cumulative_rates)


def _has_decimal_rounding(intervals: Floats) -> bool:
    """Return whether `intervals` come from a uniform clock that was rounded to a decimal digit."""
    exponent = np.log10(np.ptp(intervals) or 1)
    digit_counts = intervals / 10 ** np.round(exponent)
    is_within_one_digit = np.ptp(digit_counts) < MAX_ROUNDING_RANGE
    is_integral = np.abs(digit_counts - digit_counts.round()).max() < MAX_ROUNDING_RESIDUAL
    # Rounding errors cancel over a window, whereas real jitter accumulates.
    window = np.ones(ROUNDING_WINDOW_LENGTH)
    cumulative_errors = np.convolve(digit_counts - digit_counts.mean(), window, "same")
    bounded_fraction = (np.abs(cumulative_errors) < MAX_CUMULATIVE_ROUNDING_ERROR).mean()
    return bool(is_within_one_digit and is_integral and bounded_fraction > MIN_CONFORMING_FRACTION)
