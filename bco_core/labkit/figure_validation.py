"""Validates a reader's figure, with messages that name the field at fault."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import numpy as np

if TYPE_CHECKING:  # `figures` imports this module.
    from bco_core.labkit.figures import Axis, Figure, Mark

EXTRA_REQUIRED_COLUMNS = {
    "band": ["y2"],
    "boxes": ["x2", "y2"],
    "arrows": ["x2", "y2"],
    "text": ["text"],
    "image": ["x2", "y2", "text", "pixels"],
}
TEXT_COLUMNS = ("group", "text", "pixels")


def iter_figure_errors(figure: Figure) -> Iterator[str]:
    """Yield error messages. Use only the first, since each check assumes that earlier ones pass."""
    yield from _iter_type_errors("figure", figure, type(figure))
    if figure.height <= 0:
        yield "figure.height has to be above 0"
    if (frames := figure.frames) and (frames.first > frames.last or frames.per_second <= 0):
        yield "figure.frames needs first ≤ last, and per_second above 0"
    for name in ("x", "y", "shade"):
        if axis := getattr(figure, name):
            yield from _iter_axis_errors(f"figure.{name}", axis)
    for index, mark in enumerate(figure.marks):
        yield from _iter_column_errors(f"figure.marks[{index}]", mark)


def _iter_axis_errors(name: str, axis: Axis) -> Iterator[str]:
    if axis.range is not None and axis.range[0] == axis.range[1]:
        yield f"{name}.range needs two different ends"
    if axis.range is not None and axis.log and min(axis.range) <= 0:
        yield f"{name}.range has to be above 0 on a log axis"


def _iter_column_errors(name: str, mark: Mark) -> Iterator[str]:
    missing = [
        column
        for column in ("x", "y", *EXTRA_REQUIRED_COLUMNS.get(mark.kind, []))
        if column not in mark.columns
    ]
    if len(missing) > (1 if mark.kind == "rule" else 0):
        yield f"{name} has no {' or '.join(missing)}"
    for column, cells in mark.columns.items():
        if not isinstance(cells, list | tuple):
            yield f"the {column} of {name} has to be a list"
        allowed = (int, float, NoneType, str) if column in TEXT_COLUMNS else (int, float, NoneType)
        for cell in cells:
            if not isinstance(cell, allowed):
                advice = ". To name positions, give the Axis ticks." * isinstance(cell, str)
                yield f"the {column} of {name} has to hold numbers, not {cell!r:.60}{advice}"


def _is_mark_type(value_type: type) -> bool:
    return "columns" in getattr(value_type, "_fields", ())


def _iter_type_errors(name: str, value: Any, expected: Any) -> Iterator[str]:
    """Check a value against its annotation, accepting any sequence and any real number."""
    origin, arguments = get_origin(expected), get_args(expected)
    children: list[tuple[str, Any, Any]] = []
    if origin in (Union, UnionType):  # Always "something or None".
        if value is not None:
            yield from _iter_type_errors(name, value, arguments[0])
        return
    if origin is Literal:
        expectation, is_valid = f"one of {', '.join(arguments)}", str(value) in arguments
    elif origin in (Sequence, tuple):
        is_list = type(value) in (list, tuple) or (
            isinstance(value, np.ndarray) and value.ndim == 1
        )
        expectation = "a pair of numbers" if origin is tuple else "a list of marks"
        is_valid = is_list and (origin is Sequence or len(value) == len(arguments))
        if is_valid:
            children = [
                (f"{name}[{index}]", item, arguments[0]) for index, item in enumerate(value)
            ]
    elif origin is Mapping:
        expectation, is_valid = "a dict", isinstance(value, Mapping)
        if is_valid:
            children = [(f"a key of {name}", key, arguments[0]) for key in value]
        if is_valid and arguments[1] is str:
            children += [(f"{name}[{key}]", item, str) for key, item in value.items()]
    elif is_typeddict(expected):
        hints = get_type_hints(expected)
        expectation = f"made of {', '.join(hints)}"
        is_valid = isinstance(value, dict) and value.keys() <= hints.keys()
        if is_valid:
            children = [(f"{name}.{key}", item, hints[key] | None) for key, item in value.items()]
    elif expected in (int, float):
        expectation, is_valid = "a finite number", isinstance(value, Real) and math.isfinite(value)
    elif expected is bool:
        expectation, is_valid = "True or False", isinstance(value, int | np.bool_)
    elif expected is str:
        expectation, is_valid = "text", isinstance(value, str)
    else:
        expectation = (
            "a mark, such as line(…)" if _is_mark_type(expected) else f"{expected.__name__}(…)"
        )
        if is_valid := isinstance(value, expected):
            fields = get_type_hints(expected).items()
            children = [(f"{name}.{field}", getattr(value, field), hint) for field, hint in fields]
    if not is_valid:
        actual = "a single mark" if _is_mark_type(type(value)) else f"{value!r:.60}"
        yield f"{name} has to be {expectation}, not {actual}"
    for child in children:
        yield from _iter_type_errors(*child)
