"""What an exercise's author writes: expected answers, or a comparison for the reader's code."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stdout
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np


class Answer(NamedTuple):
    """A number to type. `mistakes` maps each likely wrong answer to its feedback."""

    label: str
    value: float
    unit: str = ""
    mistakes: Mapping[float, str] = {}
    tolerance: float = 5e-4


class MismatchError(Exception):
    """The reader's code ran, but is wrong. The message is their feedback."""


def compare(
    namespace: Mapping[str, Any],
    name: str,
    reference: Callable[..., Any],
    cases: Iterable[tuple[str, tuple[Any, ...]]],
    tolerance: float = 1e-6,
) -> None:
    """Run the reader's function `name` beside `reference`, and explain the first mismatch.

    Args:
        namespace: What the reader's code defined.
        name: The function to check.
        reference: Gives the right result, as a number or an array.
        cases: Pairs of a description, which follows "For", and the arguments.
        tolerance: Absolute and relative.
    """
    function = namespace.get(name)
    if not callable(function):
        raise MismatchError(f"Your code has to define a function named {name}.")
    for description, arguments in cases:
        with redirect_stdout(None):  # Only the reader's own prints are shown.
            expected = np.asarray(reference(*deepcopy(arguments)), dtype=float)
        result = function(*deepcopy(arguments))
        expectation = f"It should return {_format_array(expected)}."
        if result is None:
            raise MismatchError(f"For {description}, {name} returned nothing. {expectation}")
        try:
            actual = np.asarray(result, dtype=float)
        except TypeError, ValueError:
            problem = f"For {description}, {name} returned {result!r:.80}, which is not numbers."
            raise MismatchError(f"{problem} {expectation}") from None
        if actual.shape != expected.shape or not np.allclose(
            actual, expected, tolerance, tolerance
        ):
            raise MismatchError(
                f"For {description}, {name} returned {_format_array(actual)}. {expectation}"
            )


def compare_for_underflow(
    namespace: Mapping[str, Any],
    name: str,
    reference: Callable[..., Any],
    case: tuple[str, tuple[Any, ...]],
) -> None:
    """Run `compare` on one long sequence, and report a mismatch as probable underflow.

    Call it after the short cases have passed. The likelihood of `case` must underflow, and the
    posterior of each likely hypothesis must not, so that a normalised filter passes.
    """
    explanation = (
        "The shorter cases pass, so the likely cause is underflow: a product of so many "
        "probabilities rounds to 0. Normalise after every step, or add logs and subtract the "
        "largest total before you exponentiate."
    )
    try:
        compare(namespace, name, reference, [case])
    except MismatchError as mismatch:
        raise MismatchError(f"{mismatch} {explanation}") from None
    except ZeroDivisionError:  # Python floats raise where NumPy returns NaN.
        raise MismatchError(f"For {case[0]}, {name} divided by zero. {explanation}") from None


def _format_array(array: np.ndarray) -> str:
    formatter = "{:z.6g}".format
    return np.array2string(array, separator=", ", threshold=12, formatter={"all": formatter})
