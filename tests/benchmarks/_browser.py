"""Helpers for the benchmarks that run in a browser."""

import os
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.browser.page_actions import SET_CONTROLS_SCRIPT
from tests.hosting import COMPRESSIBLE_TYPES, DESKTOP, ROOT, StaticServer, launch_chromium

SITE_DIRECTORY = Path(os.environ.get("BCO_SITE", ROOT / "site"))

# Moves controls, and times until the lab is up to date and the next frame has been painted.
TIME_CHANGE_SCRIPT = """async (lab, changes) => {
  const startTime = performance.now();
  let first;
  const done = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!lab.hasAttribute("data-stale")) first ??= performance.now() - startTime;
      if (lab.hasAttribute("aria-busy") && lab.getAttribute("state") !== "error") return;
      observer.disconnect();
      resolve();
    });
    observer.observe(lab, { attributes: true });
  });
  (SET_CONTROLS)(lab, changes);
  if (!Object.keys(changes).length) lab.querySelector("[data-do=run]").click();
  await done;
  await new Promise((resolve) => requestAnimationFrame(() => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    port2.postMessage(null);
  }));
  return { first, painted: performance.now() - startTime };
}""".replace("SET_CONTROLS", SET_CONTROLS_SCRIPT)


@contextmanager
def open_chromium():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@contextmanager
def open_fresh_page(browser, host, **options):
    """Yield a page in a new browser context, whose cache is empty."""
    with browser.new_context(base_url=host.url, **DESKTOP | options) as context:
        yield context.new_page()


def serve_site(compress=COMPRESSIBLE_TYPES, **options):
    return StaticServer({"/lab/": SITE_DIRECTORY}, compress, **options)
