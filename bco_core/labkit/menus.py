"""Menus whose options depend on the result, and so stand in the `View` and not in the panel."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import NamedTuple

UPLOADS = "uploads"  # The value of a `sample_menu` that selects the reader's files.


class Menu(NamedTuple):
    """Sets the control `name`. Each option is a value, and what the reader sees for it."""

    name: str
    label: str
    options: Sequence[tuple[str, str]]
    value: str


class Preview(NamedTuple):
    """The start of a file: each column's menu, whose `label` is its name, and its cells."""

    title: str
    menus: Sequence[Menu]
    cells: Sequence[Sequence[str]]


def view_menu(label: str) -> str:
    """The choice in one of a View's `menus`. It starts empty, and may be from an earlier View."""
    return field(default="", metadata={"kind": "menu", "label": label})


def sample_menu(label: str, samples: Mapping[str, str]) -> str:
    """A choice between a lab's uploads and its `samples`. A new upload resets it to `UPLOADS`.

    While nothing is uploaded, `UPLOADS` stands for the first sample, and the page shows it so.
    """
    options = {UPLOADS: "Your files", **samples}
    control = {"kind": "choice", "label": label, "options": options, "samples": list(samples)}
    return field(default=UPLOADS, metadata=control)


def column_menus(label: str) -> str:
    """What the reader has changed in one of a View's `previews`. See `parse_column_overrides`."""
    return field(default="{}", metadata={"kind": "columns", "label": label})


def parse_column_overrides(setting: str) -> Mapping[str, str]:
    """Return the chosen value by the column's name. Some may be columns of an earlier file."""
    return dict(json.loads(setting))
