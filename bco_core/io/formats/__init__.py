"""Readers and writers for non-text formats. A module is imported only when a file needs it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bco_core.io.file_tree import FileEntry, ReadBudget
from bco_core.io.options import LogError


class BrowserLimitError(LogError):
    """The file `name` is of a `kind` whose library does not run in a browser."""

    def __init__(self, name: str, kind: str) -> None:
        super().__init__(
            f"{name} is {kind}, which a browser cannot read. Use bco label in a terminal."
        )


@contextmanager
def require_formats_extra(format_name: str) -> Iterator[None]:
    """Convert an `ImportError` to a `LogError` that says how to install the `formats` extra."""
    try:
        yield
    except ImportError as error:
        raise LogError(
            f'{format_name} needs an extra. In a clone: pip install ".[formats]"'
        ) from error


def read_json(entry: FileEntry, budget: ReadBudget) -> dict[str, Any]:
    """Parse a metadata file that must contain a JSON object."""
    content = entry.read_bytes(budget.limits)
    try:
        return dict(json.loads(content).items())
    except (ValueError, AttributeError, RecursionError) as error:
        raise LogError(f"{entry.name} is damaged: it is not a JSON object ({error}).") from error
