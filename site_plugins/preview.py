"""Keeps `mkdocs serve` quick on a site of any size, by building only the pages in use."""

from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from threading import Lock
from typing import Any

from mkdocs.exceptions import MkDocsException
from mkdocs.livereload import LiveReloadServer

HOME_PAGE = "index.html"


class Preview:
    """Builds a page if it has changed or was recently requested, and defers the others.

    The first build has only the home page.
    """

    def __init__(self) -> None:
        self.sources: dict[str, str] = {}
        self.recent_pages: deque[str] = deque([HOME_PAGE], maxlen=3)
        self.deferred_pages: set[str] = set()
        self.required_pages: set[str] = set()
        self.is_enabled = self.is_serving = False

    def should_defer(self, page: str, source: str) -> bool:
        """Return whether this build skips the page whose output path is `page`."""
        has_changed, self.sources[page] = self.sources.get(page) != source, source
        if has_changed:
            self._mark_recent(page)
        is_edited = has_changed and self.is_serving
        if self.is_enabled and not (
            is_edited or page in self.recent_pages or page in self.required_pages
        ):
            self.deferred_pages.add(page)
        else:
            self.deferred_pages.discard(page)
        return page in self.deferred_pages

    def _mark_recent(self, page: str) -> None:
        if self.is_serving and page not in self.recent_pages:
            self.recent_pages.append(page)

    def attach(self, server: LiveReloadServer, hooks: dict[str, Callable[[], None]]) -> None:
        """Follow the requests to `server`, and build a deferred page before serving it.

        A request for a path in `hooks` first calls its hook, which does not block other requests.
        """
        self._lock, self._build = Lock(), server.builder

        def build_with_lock() -> None:
            with self._lock:
                self._build()

        def handle_request(request: dict[str, Any], respond: Callable[..., Any]) -> Iterable[bytes]:
            path = request["PATH_INFO"].encode("latin-1").decode(errors="replace")
            page = (path + "index.html" * path.endswith("/")).removeprefix(server.mount_path)
            if page in hooks:
                hooks[page]()
            # Every request waits here, since a build empties the site's directory.
            with self._lock, suppress(MkDocsException):  # MkDocs has logged it.
                if page in self.sources:
                    self._mark_recent(page)
                if page in self.deferred_pages:
                    self._build()
            return server.serve_request(request, respond)

        self.is_serving = True
        server.builder = build_with_lock
        server.set_app(handle_request)

    def build_pages(self, pages: set[str]) -> None:
        """Rebuild the site with `pages` included."""
        with self._lock, suppress(MkDocsException):  # MkDocs has logged it.
            self.required_pages = pages
            try:
                self._build()
            finally:
                self.required_pages = set()
