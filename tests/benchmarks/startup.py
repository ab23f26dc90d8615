"""From navigation to Python's first result, against stock Pyodide with the stock NumPy wheel."""

import shutil
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from site_plugins.runtime.bundles import ensure_wheels
from site_plugins.toolchain import ensure_node_modules
from tests.benchmarks import Measurement
from tests.benchmarks._browser import open_chromium, open_fresh_page, serve_site
from tests.browser.page_actions import FIRST_LESSON_PATH, wait_for_live_lab
from tests.hosting import DESKTOP, PHONE, ROOT

# Each host's options, the number of visits, and how many times sooner than stock we have to be.
HOSTS = {
    "loopback": ({}, 15, 2.5),
    "20 Mbit/s": ({"bits_per_second": 20e6}, 3, None),
    "20 Mbit/s, no gzip": ({"bits_per_second": 20e6, "compress": ()}, 3, 3),
}
MAX_MEGABYTES = 8

BASELINE_PAGE = """<!doctype html><link rel="icon" href="data:,"><script>
new Worker("worker.js", { type: "module" }).onmessage = () => window.arrive();
</script>"""
BASELINE_WORKER = """
import { loadPyodide } from "./pyodide.mjs";
const pyodide = await loadPyodide();
await pyodide.loadPackage(new URL("WHEEL", import.meta.url).href);
postMessage(pyodide.runPython("import numpy; numpy.linalg.lstsq([[1.], [2]], [2, 4])[0].item()"));
"""
OBSERVER_SCRIPT = """
window.arrived = new Promise((resolve, reject) => {
  setTimeout(reject, 60_000, "No result in a minute");
  window.arrive = () => resolve({ after: performance.now(), at: Date.now() / 1000 });
});
new MutationObserver(() => {
  const gain = document.querySelector("#lab-observation-cloning output[name=policy_gain]");
  if (gain?.textContent === "-0.176036") arrive();
  if (document.querySelector("bco-lab[state=live]")) window.ready ??= performance.now();
  if (document.querySelector("#lab-imitate-me[state=live]:not([aria-busy])")) arrive();
}).observe(document, {
  subtree: true, childList: true, characterData: true, attributeFilter: ["state", "aria-busy"],
});
window.shifted = 0;
new PerformanceObserver((list) => {
  for (const { value } of list.getEntries()) shifted += value;
}).observe({ type: "layout-shift", buffered: true });
"""
LESSON_PAGE_URL = FIRST_LESSON_PATH + "?observation-cloning.diversity=0.3"
HOME_PAGE_URL = "?imitate-me.path=600300620320640350650390"


def write_baseline(directory):
    shutil.copytree(ensure_node_modules(ROOT / ".cache") / "pyodide", directory, dirs_exist_ok=True)
    (wheel,) = ensure_wheels(ROOT / ".cache").glob("numpy-*")
    shutil.copy(wheel, directory)
    (directory / "index.html").write_text(BASELINE_PAGE)
    (directory / "worker.js").write_text(BASELINE_WORKER.replace("WHEEL", wheel.name))


def measure_page_load(browser, host, path):
    with open_fresh_page(browser, host) as page:
        page.add_init_script(OBSERVER_SCRIPT)
        time.sleep(0.3)  # The tab's own start is not the page's.
        host.request_log.clear()
        page.goto(path, wait_until="commit")
        arrival = page.evaluate("arrived")
        sent = [(path, size, at) for path, _, size, at in host.request_log if at <= arrival["at"]]
        painted = "performance.getEntriesByName('first-contentful-paint')[0]?.startTime"
        return {
            "seconds": arrival["after"] / 1000,
            "ready": page.evaluate("window.ready ?? 0") / 1000,
            "megabytes": sum(size for _, size, _ in sent) / 1e6,
            "painted": (page.evaluate(painted) or 0) / 1000,
        }


def measure_layout_shift(browser, host, device):
    with open_fresh_page(browser, host, **device) as page:
        page.add_init_script(OBSERVER_SCRIPT)
        page.goto(FIRST_LESSON_PATH)
        wait_for_live_lab(page)
        return page.evaluate("shifted")


def run_benchmark(options):
    with TemporaryDirectory() as directory, open_chromium() as browser:
        write_baseline(Path(directory))
        for host_name, (hosting, visit_count, min_speedup) in HOSTS.items():
            with serve_site(**hosting) as host:
                host.mime_types[".mjs"] = "text/javascript"  # Or stock Pyodide would not start.
                host.mounts["/stock/"] = Path(directory)
                # The first round only fills the host's store of gzipped files.
                rounds = [
                    [
                        measure_page_load(browser, host, path)
                        for path in ("/stock/", LESSON_PAGE_URL, HOME_PAGE_URL)
                    ]
                    for _ in range(1 + visit_count)
                ][1:]
                stock, lesson, home = (
                    {name: median(run[name] for run in runs) for name in runs[0]}
                    for runs in zip(*rounds, strict=True)
                )
                for name, seconds, target in (
                    ("First Python result", lesson["seconds"], min_speedup),
                    ("Python ready on the home page", home["ready"], min_speedup),
                    ("The home page's arm has learned", home["seconds"], None),
                ):
                    yield Measurement(
                        f"{name}, {host_name}: times sooner than stock",
                        stock["seconds"] / seconds,
                        "×",
                        at_least=target,
                        note=f"{seconds:.2f} s against {stock['seconds']:.2f} s",
                    )
                yield Measurement(f"Bytes for the home page, {host_name}", home["megabytes"], "MB")
                yield Measurement(f"Text and figures painted, {host_name}", lesson["painted"], "s")
                yield Measurement(
                    f"Bytes before the first result, {host_name}: share of stock",
                    100 * lesson["megabytes"] / stock["megabytes"],
                    "%",
                    at_most=60,
                    note=f"of {stock['megabytes']:.2f} MB",
                )
                yield Measurement(
                    f"Bytes before the first result, {host_name}",
                    lesson["megabytes"],
                    "MB",
                    at_most=MAX_MEGABYTES,
                )
                worst = max(
                    measure_layout_shift(browser, host, device) for device in (DESKTOP, PHONE)
                )
                yield Measurement(
                    f"Layout shift, {host_name}, desktop or phone", worst, at_most=0.02
                )
