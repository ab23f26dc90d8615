import os
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.hosting import ROOT, StaticServer, launch_chromium

expect.set_options(timeout=30_000)
SAVE_DATA = "Object.defineProperty(navigator, 'connection', {value: {saveData: true}})"


@pytest.fixture(scope="session")
def site():
    """The built site. `make test` builds it first."""
    directory = Path(os.environ.get("BCO_SITE", ROOT / "site"))
    assert (directory / "index.html").exists(), "Build the site first: make site"
    return directory


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def host(site):
    """Every test runs under a sub-path."""
    with StaticServer({"/some/path/": site}) as running:
        yield running


@pytest.fixture
def new_context(browser, host, request):
    """Makes browser profiles. A request to another origin or an error fails the test."""
    contexts, problems = [], []

    def on_request(sent_request):
        if not sent_request.url.startswith((host.origin, "data:", "blob:")):
            problems.append(f"left the origin: {sent_request.url}")

    def on_console(message):
        expected = host.faults or request.node.get_closest_marker("crashes_python")
        if message.type == "error" and not expected:
            problems.append(f"{message.text} ({message.location['url']})")

    def create_context(**options):
        context = browser.new_context(base_url=host.url, **options)
        if request.node.get_closest_marker("saves_data"):
            context.add_init_script(SAVE_DATA)
        context.on("request", on_request)
        context.on("console", on_console)
        context.on("weberror", lambda error: problems.append(error.error.stack))
        contexts.append(context)
        return context

    yield create_context
    for context in contexts:
        context.close()
    assert not problems


@pytest.fixture
def page(new_context):
    """A tab whose `goto` takes paths from the site's home."""
    return new_context().new_page()
