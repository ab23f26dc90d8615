"""Figures as data: axes, and marks that hold columns of numbers.

Each mark takes a `label` for the legend (empty for none), a `role` and its columns. A single value
stands for a whole column, and NaN leaves a gap.
"""

from __future__ import annotations  # Evaluating them would slow the browser's start-up.

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict, Unpack, get_args

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Role = Literal["expert", "learner", "naive", "other", "wrong", "neutral", "ink"]
"""What a mark stands for. A role has one colour, dash and symbol across the site."""

Kind = Literal[
    "line", "points", "bars", "band", "polygons", "boxes", "arrows", "rule", "text", "image"
]
GREYS = "0123456789abcdef"


class Style(TypedDict, total=False):
    """How a mark is drawn.

    Attributes:
        trail: Keeps the rows of earlier frames in view.
        size: A line's width, a point's radius or the height of text, in pixels.
        opacity: From 0 to 1.
        dash: In place of the role's own.
        symbol: In place of the role's own.
    """

    trail: bool
    size: float
    opacity: float
    dash: Literal["solid", "dashed", "dotted"]
    symbol: Literal["circle", "square", "triangle", "diamond", "ring", "times"]


class MarkOptions(Style, total=False):
    """What any mark may take besides its columns: a `Style`, and these.

    Attributes:
        group: A column that splits a line or polygons into separate pieces.
        frame: A column that shows each row in only that frame of an animation.
        value: A column that shades boxes or polygons along the figure's `shade` axis.
    """

    group: ArrayLike
    frame: ArrayLike
    value: ArrayLike


class Mark(NamedTuple):
    kind: Kind
    label: str
    role: Role
    columns: Mapping[str, Sequence[float | str | None]]
    style: Style


class Axis(NamedTuple):
    """An axis. Give it a `range` so that it holds still; marks beyond that are clipped.

    `ticks` names positions, which makes categories. An axis without a label is not drawn.
    """

    label: str = ""
    unit: str = ""
    range: tuple[float, float] | None = None
    log: bool = False
    ticks: Mapping[float, str] | None = None


class Frames(NamedTuple):
    """Makes a figure an animation of frames `first` to `last`, which opens at frame `start`."""

    label: str
    last: int
    per_second: float = 20
    start: int = 0
    first: int = 0


class Pad(NamedTuple):
    """Lets the reader draw on a figure, for the drawing `control`. Its handle rests at (x, y)."""

    control: str
    x: float
    y: float


class Figure(NamedTuple):
    """A figure. `description` says in words what it shows.

    Attributes:
        height: In pixels.
        wide: Takes a whole row rather than sharing one.
        equal: Gives a unit the same length on both axes, which then need ranges.
        shade: What the `value` of boxes and polygons means, with its range.
    """

    title: str
    description: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    height: int = 250
    wide: bool = False
    equal: bool = False
    shade: Axis | None = None
    frames: Frames | None = None
    pad: Pad | None = None

    def show(self) -> None:
        """Draw the figure under the running cell. Outside the site, print its description."""
        from bco_core.labkit.figure_validation import (
            iter_figure_errors,  # Only cells need to load it.
        )

        if error := next(iter_figure_errors(self), None):
            raise ValueError(error)
        display_hook(self)


def _print_description(figure: Figure) -> None:
    print(f"[{figure.title}] {figure.description}")


display_hook: Callable[[Figure], None] = _print_description


def line(
    label: str, role: Role, x: ArrayLike, y: ArrayLike, **options: Unpack[MarkOptions]
) -> Mark:
    """A line through the points in order."""
    return _build_mark("line", label, role, options, x=x, y=y)


def points(
    label: str, role: Role, x: ArrayLike, y: ArrayLike, **options: Unpack[MarkOptions]
) -> Mark:
    """A symbol at each point."""
    return _build_mark("points", label, role, options, x=x, y=y)


def bars(
    label: str, role: Role, x: ArrayLike, y: ArrayLike, **options: Unpack[MarkOptions]
) -> Mark:
    """Bars from zero at whole-number positions. Several bar marks stand side by side."""
    return _build_mark("bars", label, role, options, x=x, y=y)


def band(
    label: str,
    role: Role,
    x: ArrayLike,
    y: ArrayLike,
    y2: ArrayLike,
    **options: Unpack[MarkOptions],
) -> Mark:
    """The area between two curves."""
    return _build_mark("band", label, role, options, x=x, y=y, y2=y2)


def polygons(
    label: str, role: Role, x: ArrayLike, y: ArrayLike, **options: Unpack[MarkOptions]
) -> Mark:
    """A filled outline for each `group`."""
    return _build_mark("polygons", label, role, options, x=x, y=y)


def boxes(
    label: str,
    role: Role,
    x: ArrayLike,
    y: ArrayLike,
    x2: ArrayLike,
    y2: ArrayLike,
    **options: Unpack[MarkOptions],
) -> Mark:
    """Rectangles between opposite corners: a histogram, a heat map or a cart."""
    return _build_mark("boxes", label, role, options, x=x, y=y, x2=x2, y2=y2)


def arrows(
    label: str,
    role: Role,
    x: ArrayLike,
    y: ArrayLike,
    x2: ArrayLike,
    y2: ArrayLike,
    **options: Unpack[MarkOptions],
) -> Mark:
    """Arrows from (x, y) to (x2, y2)."""
    return _build_mark("arrows", label, role, options, x=x, y=y, x2=x2, y2=y2)


def rule(
    label: str,
    role: Role,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    **options: Unpack[MarkOptions],
) -> Mark:
    """Lines across the whole figure: upright at `x`, or level at `y`."""
    return _build_mark("rule", label, role, options, x=x, y=y)


def text(
    words: str | Sequence[str],
    role: Role,
    x: ArrayLike,
    y: ArrayLike,
    **options: Unpack[MarkOptions],
) -> Mark:
    """Words centred on each point."""
    return _build_mark("text", "", role, options, x=x, y=y, text=words)


def image(
    words: str | Sequence[str],
    role: Role,
    pictures: ArrayLike,
    x: ArrayLike,
    y: ArrayLike,
    x2: ArrayLike,
    y2: ArrayLike,
    **options: Unpack[MarkOptions],
) -> Mark:
    """Small grey pictures between opposite corners, each outlined in the colour of `role`.

    `pictures` is one `(rows, columns)` array or a stack of them, with row 0 at the top. They are
    drawn in 16 greys from 0 (black) to 1 (white), whatever the theme. `words` say what each shows,
    for a reader who cannot see it.
    """
    stack = np.asarray(pictures, dtype=float)
    if stack.ndim not in (2, 3) or 0 in stack.shape[-2:]:
        raise ValueError(f"pictures are (rows, columns), or a stack of those: not {stack.shape}")
    if not np.isfinite(stack).all():
        raise ValueError("pictures have to hold finite numbers")
    levels = np.rint(stack.clip(0, 1) * (len(GREYS) - 1)).astype(int)
    digits = np.array(list(GREYS))[levels].reshape(-1, *stack.shape[-2:]).tolist()
    pixels = [" ".join(map("".join, rows)) for rows in digits]
    return _build_mark(
        "image", "", role, options, x=x, y=y, x2=x2, y2=y2, text=words, pixels=pixels
    )


def _build_mark(
    kind: Kind, label: str, role: Role, options: MarkOptions, **column_data: object
) -> Mark:
    """Broadcast the columns to one length, and convert them to JSON values."""
    if role not in get_args(Role):
        raise ValueError(f"{role!r:.60} is not a role. The roles are {', '.join(get_args(Role))}.")
    column_data |= {name: options.pop(name, None) for name in ("group", "frame", "value")}  # type: ignore[misc]
    arrays = {
        name: np.ravel(np.asarray(data)) for name, data in column_data.items() if data is not None
    }
    lengths = {len(array) for array in arrays.values()} - {1} or {1}
    if len(lengths) > 1:
        sizes = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise ValueError(f"the columns of {kind} {label!r} differ in length: {sizes}")
    (row_count,) = lengths
    columns = {
        name: [_to_json_value(value) for value in array.tolist()]
        * (row_count if len(array) == 1 else 1)
        for name, array in arrays.items()
    }
    return Mark(kind, "" if label is None else str(label), role, columns, options)


def _to_json_value(value: float | str) -> float | str | None:
    """Round to six significant digits, to keep pages small. NaN and infinity become `None`."""
    if not isinstance(value, float):
        return value
    return float(f"{value:z.6g}") if value - value == 0 else None
