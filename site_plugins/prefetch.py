"""Computes the results that pages need on a second core, before the build reaches those pages."""

from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from pathlib import Path
from threading import Thread

from markdown import Markdown

from site_plugins.build_context import BuildContext
from site_plugins.cache import BuildError
from site_plugins.extension import LabExtension
from site_plugins.result_cache import ResultCache


class Prefetch:
    """Converts each of `sources` in a thread and discards the HTML, to fill the result cache."""

    def __init__(self, context: BuildContext, docs_directory: Path, sources: Iterable[str]) -> None:
        self._context = copy(context)
        self._context.results = ResultCache(context.cache_directory)
        self._is_stopped = False
        self._thread = Thread(
            target=self._convert_pages, args=(docs_directory, [*sources]), daemon=True
        )
        self._thread.start()

    def _convert_pages(self, docs_directory: Path, sources: list[str]) -> None:
        for source in sources:
            if self._is_stopped:
                break
            extension = LabExtension(docs_directory, self._context)
            with suppress(BuildError):  # The build raises it again, with the page's name.
                Markdown(extensions=["pymdownx.superfences", extension]).convert(source)
        self._context.results.close()

    def wait(self) -> None:
        """Block until every page has been converted."""
        self._thread.join()

    def stop(self) -> None:
        """Kill the running job and skip the remaining pages."""
        self._is_stopped = True
        self._context.results.close()
        self.wait()
