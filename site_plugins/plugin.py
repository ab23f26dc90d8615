"""Adds the Markdown extension, the theme, the assets and the search index to a MkDocs build."""

import json
import re
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from mkdocs.config import base, config_options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import Abort, PluginError
from mkdocs.livereload import LiveReloadServer
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from mkdocs.utils import write_file

from site_plugins.build_context import BuildContext
from site_plugins.cache import BuildError
from site_plugins.extension import LabExtension
from site_plugins.offline import build_offline_zip
from site_plugins.prefetch import Prefetch
from site_plugins.preview import Preview
from site_plugins.search import SearchEntry, extract_search_entries
from site_plugins.toolchain import WEB_DIRECTORY, log, run_command

PACKAGE_DIRECTORY = Path(__file__).parent
SEARCH_INDEX = "search/search_index.json"


class PluginOptions(base.Config):  # type: ignore[no-untyped-call]
    cache_dir = config_options.Dir(default=".cache")
    offline_zip = config_options.Type(str, default="")


class BcoLabPlugin(BasePlugin[PluginOptions]):  # type: ignore[no-untyped-call]
    prefetch: Prefetch | None = None

    @cached_property
    def context(self) -> BuildContext:
        return BuildContext(Path(self.config.cache_dir))

    @cached_property
    def preview(self) -> Preview:
        return Preview()

    @cached_property
    def search_entries(self) -> dict[str, list[SearchEntry]]:
        """The search entries of each page, by URL. A deferred page keeps its previous entries."""
        return {}

    def on_startup(self, *, command: str, dirty: bool) -> None:
        """Defining this hook makes MkDocs keep the plugin, and its context, between builds."""
        self.preview.is_enabled = command == "serve"

    def on_config(self, config: MkDocsConfig) -> None:
        try:
            self.context.begin_build(is_preview=self.preview.is_enabled)
            self.assets, config.extra["lab"] = self.context.collect_assets()
        except BuildError as error:
            raise PluginError(str(error)) from None
        config.markdown_extensions.append(LabExtension(Path(config.docs_dir), self.context))  # type: ignore[arg-type]
        config.theme.dirs.insert(0, str(PACKAGE_DIRECTORY / "theme"))

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> None:
        for removed_url in self.search_entries.keys() - {file.url for file in files}:
            del self.search_entries[removed_url]
        self.pages = files.documentation_pages()
        if not self.preview.is_enabled:
            # In reverse, so that it and the build seldom wait for the same result.
            self._start_prefetch(config, reversed(self.pages))
        for path, content in self.assets.items():
            if isinstance(content, Path):
                files.append(File.generated(config, path, abs_src_path=str(content)))
            else:
                files.append(File.generated(config, path, content=content))

    def on_page_markdown(self, markdown: str, /, *, page: Page, **_details: object) -> str:
        if not self.preview.should_defer(page.file.dest_uri, page.file.content_string):
            return markdown
        page.meta["template"] = "deferred.html"
        return markdown.lstrip().partition("\n")[0] if markdown.lstrip().startswith("# ") else ""

    def on_page_content(self, html: str, /, *, page: Page, **_details: object) -> None:
        if page.file.dest_uri in self.preview.deferred_pages:
            page.present_anchor_ids = None
            return
        # Let links point at labs, whose ids MkDocs does not see.
        lab_ids = re.findall(r'<bco-lab id="([^"]+)"', html)
        page.present_anchor_ids = {*(page.present_anchor_ids or ()), *lab_ids}
        # The page's head starts Python, before there are any labs to ask.
        page.meta["bundles"] = " ".join(re.findall(r'<bco-lab [^>]*?data-bundles="([^"]*)"', html))
        self.search_entries[page.file.url] = extract_search_entries(page.url, str(page.title), html)

    @event_priority(-100)  # The zip holds what other plugins write.
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        site_directory = Path(config.site_dir)
        index = [entry for page in self.search_entries.values() for entry in page]
        write_file(json.dumps(index).encode(), str(site_directory / SEARCH_INDEX))
        if self.config.offline_zip and not self.preview.is_enabled:
            (site_directory / self.config.offline_zip).write_bytes(
                build_offline_zip(site_directory)
            )

    def on_build_error(self, *, error: Exception) -> None:
        # MkDocs has logged the cause with the page's name; a traceback would only bury it.
        if isinstance(error, BuildError):
            raise Abort("Aborted: a page has a mistake.") from None

    def on_serve(self, server: LiveReloadServer, /, *, config: MkDocsConfig, **_: object) -> None:
        hooks = {SEARCH_INDEX: self._complete_search_index}
        if self.config.offline_zip:
            hooks[self.config.offline_zip] = lambda: self._build_offline_zip(config)
        self.preview.attach(server, hooks)
        self.context.results.refresh_marker_path.touch()
        for path in (
            PACKAGE_DIRECTORY.parent / "bco_core",
            WEB_DIRECTORY / "src",
            self.context.results.refresh_marker_path,
        ):
            server.watch(str(path))
        self._start_prefetch(config, self.pages)

    def on_shutdown(self) -> None:
        if self.prefetch:
            self.prefetch.stop()
            self.context.results.close()

    def _start_prefetch(self, config: MkDocsConfig, pages: Iterable[File]) -> None:
        sources = (page.content_string for page in pages)
        self.prefetch = Prefetch(self.context, Path(config.docs_dir), sources)

    def _complete_search_index(self) -> None:
        """Build the pages that the preview has never built."""
        if missing_pages := {
            page.dest_uri for page in self.pages if page.url not in self.search_entries
        }:
            if self.prefetch:
                self.prefetch.wait()
            self.preview.build_pages(missing_pages)

    def _build_offline_zip(self, config: MkDocsConfig) -> None:
        """Add the zip of a full build to the preview's directory."""
        name, config_file = self.config.offline_zip, Path(config.config_file_path)
        log.info("Building every page for %s", name)
        with TemporaryDirectory() as directory:
            options = ["--config-file", str(config_file), "--site-dir", directory]
            try:
                run_command([sys.executable, "-B", "-m", "mkdocs", "build", *options], Path.cwd())
            except BuildError as error:
                log.error(error)
            else:
                Path(directory, name).move_into(config.site_dir)
