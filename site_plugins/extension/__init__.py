"""The Python-Markdown extension that puts labs, cells, exercises, numbers and maths in a page."""

import re
from pathlib import Path

from markdown import Extension, Markdown
from markdown.postprocessors import Postprocessor

from site_plugins.build_context import BuildContext
from site_plugins.extension.directives import DirectivePreprocessor
from site_plugins.extension.maths import MathsPostprocessor
from site_plugins.extension.predictions import PredictionTreeprocessor
from site_plugins.extension.readouts import ReadoutPreprocessor
from site_plugins.extension.responsive import ResponsiveTreeprocessor


class _FocusPostprocessor(Postprocessor):
    """A wide table or block of code scrolls, so the keyboard has to reach it."""

    def run(self, text: str) -> str:
        return re.sub(r"(<table|<pre><span></span><code)>", r'\1 tabindex="0">', text)


class LabExtension(Extension):
    """Reads the files that pages name from under `docs`."""

    def __init__(self, docs_directory: Path, context: BuildContext) -> None:
        super().__init__()
        self.docs_directory, self.context = docs_directory, context

    def extendMarkdown(self, md: Markdown) -> None:
        md.registerExtensions(["pymdownx.arithmatex"], {"pymdownx.arithmatex": {"generic": True}})
        md.block_level_elements += [
            "bco-lab",
            "bco-cell",
            "bco-answers",
            "bco-progress",
            "bco-work",
        ]
        # After fenced code has been set aside, and before raw HTML is.
        md.preprocessors.register(ReadoutPreprocessor(md, self.context), "lab-numbers", 23)
        md.preprocessors.register(
            DirectivePreprocessor(md, self.docs_directory, self.context), "lab-directives", 22
        )
        md.treeprocessors.register(PredictionTreeprocessor(md), "lab-predictions", 25)
        md.treeprocessors.register(
            ResponsiveTreeprocessor(md), "lab-narrow", 15
        )  # After inline markup.
        md.postprocessors.register(_FocusPostprocessor(md), "lab-focusable", 5)
        md.postprocessors.register(MathsPostprocessor(md, self.context), "lab-maths", 35)
