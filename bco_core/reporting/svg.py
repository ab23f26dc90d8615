"""Lines, points, bars and bands as plain SVG, so that a report needs neither Node nor a browser."""

import math
from typing import Literal, NamedTuple

import numpy as np

from bco_core.arrays import Floats, Integers
from bco_core.labkit import Axis, Figure, Mark
from bco_core.reporting.markup import Markup, build_element

# Lengths are in pixels.
FIGURE_WIDTH = 460
MARGIN_LEFT = 62
MARGIN_RIGHT = 12
MARGIN_TOP = 24
MARGIN_BOTTOM = 40
TARGET_TICK_COUNT = 5
BAR_GROUP_WIDTH = 0.8  # In data units, for all the bars at one x.
BAR_AXIS_PADDING = 0.6  # In data units.

DASH_ARRAYS = {"learner": "7 4", "naive": "1.5 4", "other": "9 4 1 4", "wrong": "1.5 4"}
# Paths relative to the point's centre. The shapes distinguish the roles without colour.
SYMBOL_PATHS = {"learner": "m-2-2h4v4h-4z", "wrong": "m-3-3l6 6m0-6l-6 6"}
CIRCLE_PATH = "m-2 0a2 2 0 1 0 4 0a2 2 0 1 0-4 0"


class _PlotArea(NamedTuple):
    """The rectangle inside the margins: its size in pixels and its ranges in data units."""

    width: int
    height: int
    x_range: tuple[float, float]
    y_range: tuple[float, float]

    def scale_x(self, values: object) -> Floats:
        """Convert data values to pixels from the left edge. None becomes NaN."""
        low, high = self.x_range
        pixels: Floats = (np.array(values, float) - low) / (high - low) * self.width
        return pixels

    def scale_y(self, values: object) -> Floats:
        """Convert data values to pixels from the top edge. None becomes NaN."""
        low, high = self.y_range
        pixels: Floats = (high - np.array(values, float)) / (high - low) * self.height
        return pixels


def render_figure(figure: Figure) -> Markup:
    """Return `figure` as an `<svg>` element, without its legend."""
    area = _PlotArea(
        width=FIGURE_WIDTH - MARGIN_LEFT - MARGIN_RIGHT,
        height=figure.height - MARGIN_TOP - MARGIN_BOTTOM,
        x_range=figure.x.range or _compute_range(figure, "x"),
        y_range=figure.y.range or _compute_range(figure, "y"),
    )
    paths = [_render_path(mark, _build_path_data(mark, figure, area)) for mark in figure.marks]
    clipped_paths = build_element("svg", *paths, width=area.width, height=area.height)
    return build_element(
        "svg",
        *_render_axes(figure, area),
        clipped_paths,
        viewBox=f"{-MARGIN_LEFT} {-MARGIN_TOP} {FIGURE_WIDTH} {figure.height}",
        font_size=12,
        fill="currentColor",
        role="img",
        aria_label=figure.title,
    )


def render_legend_key(mark: Mark) -> Markup:
    """Return a small `<svg>` sample of the style of `mark`."""
    match mark.kind:
        case "line":
            path_data = "M0 6h24"
        case "points":
            path_data = "M12 6" + SYMBOL_PATHS.get(mark.role, CIRCLE_PATH)
        case _:
            path_data = "M0 1h24v10H0z"
    path = _render_path(mark, path_data)
    return build_element("svg", path, width=24, height=12, aria_hidden="true")


def _render_axes(figure: Figure, area: _PlotArea) -> list[Markup]:
    """Return the axis titles, the tick labels and the horizontal grid lines."""
    x_title = _format_axis_title(figure.x)
    elements = [
        build_element("text", x_title, x=area.width / 2, y=area.height + 34, text_anchor="middle"),
        build_element("text", _format_axis_title(figure.y), x=-MARGIN_LEFT, y=-12),
    ]
    for value, label in _compute_ticks(figure.x, *area.x_range).items():
        x = f"{area.scale_x(value):.0f}"
        elements.append(build_element("text", label, x=x, y=area.height + 16, text_anchor="middle"))
    for value, label in _compute_ticks(figure.y, *area.y_range).items():
        y = area.scale_y(value)
        elements.append(build_element("path", d=f"M0 {y:.0f}h{area.width}", stroke="#8884"))
        elements.append(build_element("text", label, x=-6, y=f"{y + 4:.0f}", text_anchor="end"))
    return elements


def _build_path_data(mark: Mark, figure: Figure, area: _PlotArea) -> str:
    """Return the `d` attribute for `mark`. A missing value leaves a gap."""
    if mark.kind == "bars":
        return _build_bar_path_data(mark, figure, area)
    xs = area.scale_x(mark.columns["x"])
    ys = area.scale_y(mark.columns["y"])
    upper_ys = area.scale_y(mark.columns.get("y2", mark.columns["y"]))
    rows = np.flatnonzero(np.isfinite(xs + ys + upper_ys))
    match mark.kind:
        case "points":
            symbol = SYMBOL_PATHS.get(mark.role, CIRCLE_PATH)
            return "".join(f"M{xs[row]:.1f},{ys[row]:.1f}{symbol}" for row in rows)
        case "line":
            return "".join(f"M{_format_points(xs, ys, run)}" for run in _split_into_runs(rows))
        case "band":
            return "".join(
                f"M{_format_points(xs, ys, run)} {_format_points(xs, upper_ys, run[::-1])}z"
                for run in _split_into_runs(rows)
            )
    raise ValueError(f"mark.kind is {mark.kind!r}; expected 'line', 'points', 'bars' or 'band'")


def _build_bar_path_data(mark: Mark, figure: Figure, area: _PlotArea) -> str:
    """Return the rectangles of `mark`, offset so that the figure's bar series sit side by side."""
    bar_series = [series for series in figure.marks if series.kind == "bars"]
    pixels_per_unit = float(area.scale_x(1) - area.scale_x(0))
    bar_width = BAR_GROUP_WIDTH * pixels_per_unit / len(bar_series)
    offset = bar_width * (bar_series.index(mark) - len(bar_series) / 2)
    xs = area.scale_x(mark.columns["x"]) + offset
    ys = area.scale_y(mark.columns["y"])
    return "".join(
        f"M{x:.1f} {y:.1f}h{bar_width:.1f}V{area.scale_y(0):.1f}H{x:.1f}z"
        for x, y in zip(xs, ys, strict=True)
        if math.isfinite(y)
    )


def _split_into_runs(rows: Integers) -> list[Integers]:
    """Split increasing `rows` into runs of consecutive indices."""
    run_starts = np.flatnonzero(np.diff(rows) > 1) + 1
    return [run for run in np.split(rows, run_starts) if len(run)]


def _format_points(xs: Floats, ys: Floats, rows: Integers) -> str:
    return " ".join(f"{xs[row]:.1f},{ys[row]:.1f}" for row in rows)


def _render_path(mark: Mark, path_data: str) -> Markup:
    colour = f"var(--{mark.role})"
    if mark.kind == "line":
        return build_element(
            "path",
            d=path_data,
            fill="none",
            stroke=colour,
            stroke_width=mark.style.get("size", 2),
            stroke_dasharray=DASH_ARRAYS.get(mark.role, "none"),
        )
    opacity = mark.style.get("opacity", 0.2 if mark.kind == "band" else 0.85)
    stroke = colour if mark.kind == "points" else "none"
    return build_element("path", d=path_data, fill=colour, stroke=stroke, opacity=opacity)


def _compute_range(figure: Figure, axis_name: Literal["x", "y"]) -> tuple[float, float]:
    """Return the padded extent of the data along one axis."""
    column_names = axis_name, f"{axis_name}2"
    columns = [mark.columns.get(name, ()) for mark in figure.marks for name in column_names]
    values = [float(value) for column in columns for value in column if value is not None]
    low = min(values, default=0)
    high = max(values, default=0)
    if axis_name == "x" and any(mark.kind == "bars" for mark in figure.marks):
        padding = BAR_AXIS_PADDING
    else:
        # 4% of the extent or, for constant data, 10% of the value.
        padding = (high - low) / 25 or abs(high) / 10 or 1
    return low - padding, high + padding


def _compute_ticks(axis: Axis, low: float, high: float) -> dict[float, str]:
    """Return labels by value: `axis.ticks`, or multiples of 1, 2 or 5 times a power of ten."""
    if axis.ticks:
        return {value: label for value, label in axis.ticks.items() if low <= value <= high}
    extent = high - low
    magnitude = 10.0 ** math.floor(math.log10(extent / TARGET_TICK_COUNT))
    candidate_steps = (factor * magnitude for factor in (1, 2, 5, 10))
    step = next(step for step in candidate_steps if extent / step <= TARGET_TICK_COUNT + 1)
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    values = [multiple * step for multiple in multiples]
    return {value: f"{value:z.6g}".replace("-", "−") for value in values}


def _format_axis_title(axis: Axis) -> str:
    return f"{axis.label} ({axis.unit})" if axis.unit else axis.label
