"""Drawing a path by hand: frames while the pointer moves, and the wait for the replay."""

import numpy as np

from tests.benchmarks import Measurement
from tests.benchmarks._browser import open_chromium, open_fresh_page, serve_site
from tests.browser.page_actions import wait_for_live_lab

LESSON = "lessons/teach-by-hand/"
# Each lab's page, name, and a stroke duration just under its limit, in seconds.
LABS = (("", "imitate-me", 9), (LESSON, "replay-by-hand", 9), (LESSON, "reach-the-goal", 4))

# Moves the pointer at every frame, lets go, and waits for the first frame of the replay.
DRAW_SCRIPT = """async (handle, seconds) => {
  const frame = () => new Promise(requestAnimationFrame);
  const { x, y, width, height } = handle.parentElement.getBoundingClientRect();
  const send = (type, turn) => handle.dispatchEvent(new PointerEvent(type, {
    clientX: x + 0.65 * width + 55 * Math.sin(3 * turn),
    clientY: y + 0.5 * height + 70 * Math.cos(2 * turn),
    pointerType: "mouse",
    bubbles: true,
  }));
  const times = [await frame()];
  send("pointerdown", 0);
  while (times.at(-1) - times[0] < 1000 * seconds) {
    times.push(await frame());
    send("pointermove", (times.at(-1) - times[0]) / 1000);
  }
  const [startTime, lab] = [performance.now(), handle.closest("bco-lab")];
  send("pointerup", 0);
  do await frame();
  while (lab.hasAttribute("aria-busy"));
  if (lab.getAttribute("state") === "error") throw new Error("The lab failed.");
  await frame();
  const rate = (1000 * (times.length - 1)) / (times.at(-1) - times[0]);
  return [rate, performance.now() - startTime];
}"""


def get_busy_seconds(cdp_session):
    metrics = cdp_session.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def run_benchmark(options):
    with open_chromium() as browser, serve_site() as host:
        for path, name, seconds in LABS:
            with open_fresh_page(browser, host) as page:
                page.goto(f"{path}#lab-{name}")
                handle = wait_for_live_lab(page, name).get_by_role("application").first
                page.wait_for_timeout(2500)  # A reader looks before drawing.
                cdp_session = page.context.new_cdp_session(page)
                cdp_session.send("Performance.enable", {"timeDomain": "threadTicks"})
                durations, initial_busy_seconds = (2, 3, seconds), get_busy_seconds(cdp_session)
                rates, waits = np.transpose(
                    [handle.evaluate(DRAW_SCRIPT, duration) for duration in durations]
                )
                cost = (
                    1000
                    * (get_busy_seconds(cdp_session) - initial_busy_seconds)
                    / (rates @ durations)
                )
                note = f"{cost:.1f} ms of the page's processor time a frame"
                rate = round(np.median(rates))
                yield Measurement(
                    f"Frames a second while drawing, {name}", rate, at_least=60, note=note
                )
                yield Measurement(
                    f"Letting go to the replay, {name}", waits.max(), "ms", at_most=300
                )
