"""A control that the reader draws: strokes on a figure, by pointer, by touch or by keyboard.

Its value is text, so that a link can hold it. Parts are joined by "-", and each is the name of a
ready-made drawing or a stroke, at six digits a sample. A final "_" says that the pen is still down.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

import numpy as np

from bco_core.arrays import Floats

SAMPLE_RATE = 20  # Samples a second.
MAX_COORDINATE = 999  # Each coordinate of a sample is written as three digits.


class Ready(NamedTuple):
    """A ready-made drawing. Each stroke is `(samples, 2)`, at `SAMPLE_RATE` samples a second."""

    title: str
    strokes: Sequence[Floats]


class Sketch(NamedTuple):
    """The strokes on a board. While the pen is `down`, the last stroke is still growing."""

    strokes: list[Floats]
    down: bool


class Board(NamedTuple):
    """The rectangle that can be drawn in, in the units of the figures whose `pad` it is.

    Attributes:
        ready: By names of lower-case letters. The first is the default.
        seconds: The maximum duration of a stroke. The page reports a stroke that reaches it.
        keeps: The maximum number of parts. With 1, a new stroke replaces the drawing. Otherwise a
            stroke on a full board removes the oldest drawn stroke, and the page reports that.
    """

    x: tuple[float, float]
    y: tuple[float, float]
    ready: Mapping[str, Ready]
    seconds: int = 10
    keeps: int = 1

    def control(self, label: str) -> str:
        """The field for a lab's `Settings`. It shows as a menu of the ready-made drawings."""
        if not self.ready or not all(re.fullmatch("[a-z]+", name) for name in self.ready):
            raise ValueError("a board needs ready-made drawings, named in lower-case letters")
        max_sample_count = self.seconds * SAMPLE_RATE + 1
        part_pattern = f"(?:{'|'.join(self.ready)}|(?:[0-9]{{6}}){{2,{max_sample_count}}})"
        control = {
            "kind": "drawing",
            "label": label,
            "options": {name: ready.title for name, ready in self.ready.items()},
            "pattern": f"{part_pattern}(?:-{part_pattern}){{0,{self.keeps - 1}}}_?",
            "board": {
                "x": self.x,
                "y": self.y,
                "rate": SAMPLE_RATE,
                "samples": max_sample_count,
                "keeps": self.keeps,
            },
        }
        return field(default=next(iter(self.ready)), metadata=control)

    def read(self, value: str) -> Sketch:
        """Return the strokes that the control's `value` stands for."""
        low, high = np.transpose([self.x, self.y])
        strokes: list[Floats] = []
        for part in value.removesuffix("_").split("-"):
            if part in self.ready:
                strokes += self.ready[part].strokes
            else:
                coordinates = [int(part[start : start + 3]) for start in range(0, len(part), 3)]
                strokes.append(
                    low + (high - low) * np.reshape(coordinates, (-1, 2)) / MAX_COORDINATE
                )
        return Sketch(strokes, value.endswith("_"))

    def write(self, *strokes: Floats) -> str:
        """Return the value for `strokes`, as if they had been drawn."""
        low, high = np.transpose([self.x, self.y])
        coordinates = (
            np.rint(MAX_COORDINATE * (stroke - low) / (high - low)).clip(0, MAX_COORDINATE)
            for stroke in strokes
        )
        return "-".join(
            "".join(f"{coordinate:03.0f}" for coordinate in np.abs(stroke).flat)
            for stroke in coordinates
        )
