"""Array type aliases, and validation of numeric input."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

type Floats = np.ndarray[tuple[Any, ...], np.dtype[np.floating[Any]]]
type Integers = np.ndarray[tuple[Any, ...], np.dtype[np.integer[Any]]]
type Booleans = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]
type Numbers = np.ndarray[tuple[Any, ...], np.dtype[Any]]
"""States or actions: integers if they are discrete, and floats if they are continuous."""


def as_real_array(name: str, values: ArrayLike, *dimensions: int) -> Numbers:
    """Return `values` as a read-only array of real numbers, or raise a `ValueError`.

    Args:
        name: The parameter name to use in error messages.
        values: Real numbers. Floats keep their dtype, and all others become `int64`.
        dimensions: The accepted values of `ndim`. By default any is accepted.
    """
    try:
        array = np.asarray(values)
        dtype = array.dtype if array.dtype.kind == "f" else np.int64
        array = array.astype(dtype, casting="same_kind", copy=array.flags.writeable)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a rectangular array of real numbers; got {values!r:.60}"
        ) from error
    if dimensions and array.ndim not in dimensions:
        expected = " or ".join(map(str, dimensions))
        raise ValueError(f"{name} must have {expected} dimension(s), but has shape {array.shape}")
    return freeze_array(array)


def as_finite_array(name: str, values: ArrayLike, *dimensions: int) -> Numbers:
    """Validate as `as_real_array` does, and reject NaN and infinity."""
    array = as_real_array(name, values, *dimensions)
    if not np.isfinite(array).all():
        elements = np.atleast_1d(array)
        index = np.argwhere(~np.isfinite(elements))[0].tolist()
        value = elements[tuple(index)]
        raise ValueError(f"{name} must be finite, but holds {value} at index {index}")
    return array


def as_float_array(name: str, values: ArrayLike, *dimensions: int) -> Floats:
    """Validate as `as_finite_array` does, reject an empty array, and convert to `float64`."""
    array = as_finite_array(name, values, *dimensions)
    if not array.size:
        raise ValueError(f"{name} is empty, with shape {array.shape}")
    return freeze_array(array.astype(float, copy=False))


def freeze_array(array: Numbers) -> Numbers:
    """Make `array` read-only in place, so that it can be shared without a copy."""
    array.flags.writeable = False
    return array


def validate_integer(name: str, value: object, minimum: int = 1) -> None:
    """Raise a `ValueError` unless `value` is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def compute_rms(values: Numbers, axis: int | None = None) -> Floats:
    """Return the root mean square along `axis`, or of all `values` as a scalar."""
    mean_squares = (values**2).mean(axis=axis)
    rms: Floats = np.sqrt(mean_squares)
    return rms
