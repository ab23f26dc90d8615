"""Fills `{{ lab.readout control=value | format }}` in with the value of that readout."""

import json
import re
from contextlib import suppress

from markdown import Markdown
from markdown.preprocessors import Preprocessor

from site_plugins.build_context import BuildContext
from site_plugins.cache import BuildError
from site_plugins.extension.labs import get_lab_view

PLACEHOLDER_PATTERN = re.compile(
    r"\{\{ (?P<lab>[\w-]+)\.(?P<name>\w+)(?P<changes>( \w+=\S+)*)( \| (?P<format>\S+))? }}"
)
CODE_OR_BRACES = re.compile(r"`[^`]*`|\{\{ .*? }}")


class ReadoutPreprocessor(Preprocessor):
    """Replaces each placeholder outside inline code."""

    def __init__(self, md: Markdown, context: BuildContext) -> None:
        super().__init__(md)
        self.results = context.results

    def run(self, lines: list[str]) -> list[str]:
        return [CODE_OR_BRACES.sub(self._fill_placeholder, line) for line in lines]

    def _fill_placeholder(self, match: re.Match[str]) -> str:
        placeholder = match[0]
        if placeholder.startswith("`"):
            return placeholder
        if not (parts := PLACEHOLDER_PATTERN.fullmatch(placeholder)):
            raise BuildError(f"{placeholder} is not like {{{{ lab.readout control=value | .2f }}}}")
        changes = {}
        for name, value in (change.split("=", 1) for change in parts["changes"].split()):
            changes[name] = value
            with suppress(ValueError):
                changes[name] = json.loads(value)
        view = get_lab_view(self.results, parts["lab"], changes)
        readouts = {readout["name"]: readout["text"] for readout in view["readouts"]}
        if parts["name"] not in readouts:
            raise BuildError(f"{placeholder}: the readouts are {', '.join(readouts)}")
        text: str = readouts[parts["name"]]
        try:
            text = format(float(text), f"z{parts['format']}") if parts["format"] else text
        except ValueError as error:
            raise BuildError(f"{placeholder}: {error}") from None
        return re.sub(r"^-", "−", text)
