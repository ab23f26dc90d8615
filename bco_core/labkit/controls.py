"""Controls: the fields of a lab's `Settings`, each declared once with its label and range."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any, NamedTuple


class Upload(NamedTuple):
    """A file that the reader chose. It stays in their browser."""

    name: str
    content: bytes


def slider[Number: (int, float)](
    label: str, default: Number, low: Number, high: Number, *, step: Number, unit: str = ""
) -> Number:
    """A slider with a box to type in. Its values are `int` if `default` and `step` both are."""
    control = {"low": low, "high": high, "step": step, "unit": unit}
    return field(default=default, metadata={"kind": "slider", "label": label, **control})


def seed_slider(label: str = "Seed", default: int = 0) -> int:
    """Chooses the random numbers."""
    return slider(label, default, 0, 99, step=1)


def choice(label: str, options: Mapping[str, str]) -> str:
    """A menu from values to what the reader sees. The first is the default."""
    control = {"kind": "choice", "label": label, "options": dict(options)}
    return field(default=next(iter(options)), metadata=control)


def toggle(label: str, *, default: bool = False) -> bool:
    """A box to tick."""
    return field(default=default, metadata={"kind": "toggle", "label": label})


def text_box(label: str, *, placeholder: str = "", pattern: str = ".{0,500}") -> str:
    """A line of text that starts empty and has to match the regular expression `pattern`."""
    control = {"kind": "text", "label": label, "placeholder": placeholder, "pattern": pattern}
    return field(default="", metadata=control)


def upload(
    label: str, *, max_bytes: int, folders: bool = False, dispensable: Sequence[str] = ()
) -> Any:
    """A file to choose or drop, as an `Upload`. One over `max_bytes` is refused before it is read.

    With `folders` it may be a list of them, named by their paths. A folder that is too large first
    loses its videos and images, which are the files with the `dispensable` endings.
    """
    control = {"max_bytes": max_bytes, "folders": folders, "dispensable": list(dispensable)}
    return field(default=None, metadata={"kind": "upload", "label": label, **control})


def validate_control_value(control: Mapping[str, Any], value: Any) -> Any:
    """Return `value` as the type that `control` holds, or raise a `ValueError`."""
    name = control["name"]
    match control["kind"]:
        case "slider":
            low, high, step, number = control["low"], control["high"], control["step"], float(value)
            steps = (number - low) / step
            if not low <= number <= high or abs(steps - round(steps)) > 1e-6:
                raise ValueError(
                    f"{name} must be from {low} to {high} in steps of {step}, not {value}"
                )
            is_integer = isinstance(step, int) and isinstance(control["default"], int)
            return round(number) if is_integer else number
        case "choice" if value not in control["options"]:
            raise ValueError(f"{name} must be one of {', '.join(control['options'])}, not {value}")
        case "toggle" if not isinstance(value, bool):
            raise ValueError(f"{name} must be true or false, not {value}")
        case "text" | "drawing" if not re.fullmatch(control["pattern"], value):
            raise ValueError(f"{name} must match {control['pattern']}, not {value}")
    return value
