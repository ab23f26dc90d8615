"""The video lesson's claims over twenty seeds, and its training times in Chromium."""

from statistics import median

from bco_core.labs import Lab
from tests.benchmarks import Measurement
from tests.benchmarks._browser import TIME_CHANGE_SCRIPT, open_chromium, open_fresh_page, serve_site
from tests.browser.page_actions import wait_for_live_lab
from tests.labs.from_video.claims import CLAIMS, compute_numeric_readouts

SEEDS = range(80, 100)  # The labs were designed on seeds below 20.
MAX_SETTINGS = {"label-video": {"games": 300}, "latent-codes": {"codes": 6}}


def run_benchmark(options):
    yield from measure_claims()
    with open_chromium() as browser, serve_site() as host, open_fresh_page(browser, host) as page:
        page.goto("lessons/from-video/")
        for name in CLAIMS:
            lab = wait_for_live_lab(page, name)
            lab.evaluate("lab => lab.scrollIntoView()")
            page.wait_for_timeout(1000)
            runs = [
                lab.evaluate(TIME_CHANGE_SCRIPT, MAX_SETTINGS.get(name, {}) | {"seed": seed})
                for seed in (1, 2, 3)
            ]
            seconds = median(run["painted"] for run in runs) / 1000
            yield Measurement(f"{name}: training in the browser", seconds, "s", at_most=5)


def measure_claims():
    for name, is_claim_met in CLAIMS.items():
        results = [compute_numeric_readouts(Lab(name), seed=seed) for seed in SEEDS]
        yield Measurement(
            f"{name}: seeds that hold, of 20", sum(map(is_claim_met, results)), at_least=18
        )
        for readout in results[0]:
            values = [result[readout] for result in results]
            note = f"{min(values):g} to {max(values):g}"
            yield Measurement(f"{name}: median {readout}", median(values), note=note)
