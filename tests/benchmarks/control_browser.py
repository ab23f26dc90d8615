"""Training in Chromium: the lesson's full lab, and the library's own defaults in a cell."""

import time

from bco_core.labs import Lab
from tests.benchmarks import Measurement
from tests.benchmarks._browser import open_chromium, open_fresh_page, serve_site
from tests.browser.page_actions import (
    find_cell,
    find_lab,
    run_cell,
    set_controls,
    wait_for_live_lab,
    wait_until_idle,
)

MAX_SETTINGS = {"demonstrations": 50, "steps": 3000, "rounds": 6}

# The fraction of right labels gets a value with the first point of its curve.
TIME_TRAINING_SCRIPT = """async (lab) => {
  const waitUntil = async (test) => {
    while (!test()) await new Promise(requestAnimationFrame);
    return (performance.now() - startTime) / 1000;
  };
  const right = () => lab.querySelector("output[name=right]").textContent;
  const startTime = performance.now();
  lab.querySelector("[data-do=run]").click();
  await waitUntil(() => right() === "—");
  const firstCurveSeconds = await waitUntil(() => right() !== "—");
  const totalSeconds = await waitUntil(() => !lab.hasAttribute("aria-busy"));
  if (lab.getAttribute("state") === "error") throw new Error("The lab failed.");
  return [firstCurveSeconds, totalSeconds];
}"""

LIBRARY_SCRIPT = """import gymnasium
from bco_core.control import clone_from_observation, experts, play
env = gymnasium.make("Acrobot-v1")
demonstrations = [play(env, experts.acrobot, seed).states for seed in range(50)]
print(clone_from_observation(env, demonstrations, steps=2000).rounds[-1].steps, "steps")
"""


def run_benchmark(options):
    cases = dict(Lab("control-tasks").presets)
    for task in ("cart-pole", "acrobot", "pendulum"):
        for method in ("default", "paper"):
            cases[f"{task}, {method}, all at most"] = MAX_SETTINGS | {
                "task": task,
                "method": method,
            }
    with open_chromium() as browser, serve_site() as host:
        with open_fresh_page(browser, host) as page:
            yield from measure_after_preload(page, cases)
        with open_fresh_page(browser, host) as page:
            first_curve_seconds, _ = open_lab(page).evaluate(TIME_TRAINING_SCRIPT)
            note = "includes fetching and importing Gymnasium"
            yield Measurement(
                "Train pressed as soon as Python is up: first curve",
                first_curve_seconds,
                "s",
                note=note,
            )


def open_lab(page):
    page.goto("lessons/control-tasks/")
    find_lab(page, "control-tasks").scroll_into_view_if_needed()
    return wait_for_live_lab(page, "control-tasks")


def measure_after_preload(page, cases):
    lab = open_lab(page)
    page.wait_for_timeout(4000)  # A reader looks first, and Gymnasium loads meanwhile.
    for name, settings in cases.items():
        set_controls(lab, **settings)
        wait_until_idle(lab)
        first_curve_seconds, total_seconds = lab.evaluate(TIME_TRAINING_SCRIPT)
        yield Measurement(f"{name}: first curve", first_curve_seconds, "s", at_most=1)
        yield Measurement(f"{name}: full run, with its references", total_seconds, "s", at_most=5)
    cell = find_cell(page, "own_environment.py")
    run_cell(cell, "import gymnasium")
    start_time = time.perf_counter()
    output = run_cell(cell, LIBRARY_SCRIPT)
    seconds = time.perf_counter() - start_time
    if "2000 steps" not in output:
        raise RuntimeError(output)
    yield Measurement("Library defaults on Acrobot, 50 demonstrations", seconds, "s", at_most=10)
