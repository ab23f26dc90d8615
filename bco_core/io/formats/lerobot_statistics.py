"""The statistics with which LeRobot's policies normalise a feature."""

from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from bco_core.arrays import Floats, Integers, Numbers
from bco_core.io.formats.named_arrays import Arrays

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
STATISTIC_NAMES = ("mean", "std", "min", "max", *QUANTILES)
MOMENT_NAMES = ("mean", "std", "min", "max", "count")
MAX_SAMPLE_ROW_COUNT = 1_000_000  # For the quantiles of a whole data set.

type Statistics = dict[str, dict[str, Numbers]]
"""Arrays of shape `(segment_count, width)`, by feature key and then by statistic name."""


class StatisticsCollector:
    """Summarises a data set of `row_count` rows from batches of its episodes."""

    def __init__(self, row_count: int) -> None:
        self._sample_fraction = MAX_SAMPLE_ROW_COUNT / row_count
        self._rng = np.random.default_rng(0)
        self._batches: list[Statistics] = []
        self._samples: list[Arrays] = []

    def add_episodes(self, arrays: Arrays, boundaries: Integers) -> None:
        """Add the episodes between consecutive `boundaries`, which span all rows of `arrays`."""
        self._batches.append(compute_statistics(arrays, boundaries))
        is_sampled = self._rng.random(boundaries[-1]) < self._sample_fraction
        self._samples.append({key: values[is_sampled] for key, values in arrays.items()})

    def concatenate_episodes(self) -> Statistics:
        """Return the statistics of each episode."""
        return {
            key: {
                name: np.concatenate([batch[key][name] for batch in self._batches])
                for name in feature_statistics
            }
            for key, feature_statistics in self._batches[0].items()
        }

    def summarise_all_rows(self) -> dict[str, dict[str, list[float]]]:
        """Return the content of `stats.json`. Only a long data set's quantiles are estimates."""
        statistics: Statistics = {}
        for key, episode_statistics in self.concatenate_episodes().items():
            sample = np.concatenate([arrays[key] for arrays in self._samples])
            statistics |= compute_statistics({key: sample}, np.array([0, len(sample)]))
            if self._sample_fraction < 1:
                statistics[key] |= _merge_moments(episode_statistics)
        return extract_segment(statistics, 0)


def merge_stored_statistics(episodes: list[dict[str, Any]]) -> dict[str, dict[str, list[float]]]:
    """Combine v2.1's per-episode statistics, for the features that have them in every episode."""
    statistics = {}
    for key in episodes[0]:
        with suppress(LookupError, TypeError, ValueError):
            moments = {
                name: np.array([episode[key][name] for episode in episodes], float)
                for name in MOMENT_NAMES
            }
            statistics[key] = _merge_moments(moments)
    return extract_segment(statistics, 0)


def extract_segment(statistics: Statistics, index: int) -> dict[str, dict[str, list[float]]]:
    """Return one segment's statistics as lists, for JSON."""
    return {
        key: {name: values[index].tolist() for name, values in feature_statistics.items()}
        for key, feature_statistics in statistics.items()
    }


def compute_statistics(arrays: Arrays, boundaries: Integers) -> Statistics:
    """Summarise the finite values in each segment of rows between consecutive `boundaries`."""
    statistics: Statistics = {}
    for key, values in arrays.items():
        columns = values.reshape(len(values), -1).T
        summaries = [_summarise_column(column, boundaries) for column in columns]
        statistics[key] = dict(zip(STATISTIC_NAMES, np.stack(summaries, axis=-1), strict=True))
        statistics[key]["count"] = np.diff(boundaries)[:, None].astype(np.int64)
    return statistics


def _merge_moments(segments: dict[str, Numbers]) -> dict[str, Numbers]:
    """Combine the `MOMENT_NAMES` of several segments into those of one."""
    average = partial(np.average, axis=0, weights=segments["count"].ravel(), keepdims=True)
    mean = average(segments["mean"])
    # Var(x) = E[Var(x | segment)] + Var(E[x | segment])
    variance = average(segments["std"] ** 2 + (segments["mean"] - mean) ** 2)
    return {
        "mean": mean,
        "std": np.sqrt(variance),
        "min": segments["min"].min(axis=0, keepdims=True),
        "max": segments["max"].max(axis=0, keepdims=True),
        "count": segments["count"].sum(axis=0, keepdims=True).astype(np.int64),
    }


def _summarise_column(column: Numbers, boundaries: Integers) -> Floats:
    """Return an array of shape `(len(STATISTIC_NAMES), segment_count)`."""
    values = column.astype(np.result_type(column, np.float32))
    missing_indices = np.flatnonzero(~np.isfinite(values))
    lengths = np.diff(boundaries)
    missing_counts = np.diff(np.searchsorted(missing_indices, boundaries))
    finite_counts = np.maximum(lengths - missing_counts, 1)
    sum_segments = partial(np.add.reduceat, indices=boundaries[:-1], dtype=float)

    values[missing_indices] = 0
    means = sum_segments(values) / finite_counts
    residuals = np.repeat(means.astype(values.dtype), lengths)
    residuals -= values
    residuals[missing_indices] = 0
    squared_residuals = np.square(residuals, out=residuals)
    standard_deviations = np.sqrt(sum_segments(squared_residuals) / finite_counts)

    values[missing_indices] = np.inf  # So that they sort last.
    for start, stop in pairwise(boundaries.tolist()):
        values[start:stop].sort()
    # Quantile q is at index q (n − 1) of the sorted values. The minimum and maximum are q = 0, 1.
    positions = boundaries[:-1] + np.outer([0, 1, *QUANTILES.values()], finite_counts - 1)
    lower_indices = np.floor(positions).astype(int)
    upper_indices = np.ceil(positions).astype(int)
    lower = np.nan_to_num(values[lower_indices], posinf=0).astype(float)
    upper = np.nan_to_num(values[upper_indices], posinf=0).astype(float)
    return np.vstack([means, standard_deviations, lower + (upper - lower) * (positions % 1)])
