"""Typesets the TeX that Arithmatex has marked."""

import html
import re

from markdown import Markdown
from markdown.postprocessors import Postprocessor

from site_plugins.build_context import BuildContext

ARITHMATEX_PATTERN = re.compile(
    r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL
)


class MathsPostprocessor(Postprocessor):
    """Replaces each TeX span with KaTeX's HTML."""

    def __init__(self, md: Markdown, context: BuildContext) -> None:
        super().__init__(md)
        self.context = context

    def run(self, text: str) -> str:
        return ARITHMATEX_PATTERN.sub(self._typeset_match, text)

    def _typeset_match(self, match: re.Match[str]) -> str:
        tag, tex = match[1], html.unescape(match[2]).replace("−", "-")
        typeset = self.context.node_service("maths", tex, tag == "div")
        # A wide equation scrolls, so the keyboard has to reach it.
        focus = ' tabindex="0"' if tag == "div" else ""
        return f'<{tag} class="bco-maths"{focus}>{typeset}<!--/maths--></{tag}>'
