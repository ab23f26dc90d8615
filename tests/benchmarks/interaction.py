"""Sliders, Stop and memory, on the first lesson."""

import time

import numpy as np
from playwright.sync_api import expect

from tests.benchmarks import Measurement
from tests.benchmarks._browser import TIME_CHANGE_SCRIPT, open_chromium, open_fresh_page, serve_site
from tests.browser.page_actions import (
    FIRST_LESSON_PATH,
    click_button,
    find_cell,
    get_python_workers,
    run_cell,
    set_cell_code,
    wait_for_live_lab,
)


def time_slider_moves(page, name, slider):
    lab = wait_for_live_lab(page, name)
    lab.evaluate("lab => lab.scrollIntoView()")
    page.wait_for_timeout(2500)  # A reader looks before moving; the cells' Python starts meanwhile.
    rng = np.random.default_rng(0)
    times = []
    # The wait for a frame is spread over 17 ms, so a steady median takes many moves.
    for value in np.tile(rng.permutation(np.arange(1, 101)) * 0.005, 4):
        # A hand does not move in step with the screen's frames.
        page.wait_for_timeout(rng.uniform(0, 17))
        times.append(lab.evaluate(TIME_CHANGE_SCRIPT, {slider: f"{value:.3f}"})["painted"])
    return times


def time_stop_to_output(page):
    cell = find_cell(page)
    set_cell_code(cell, "print('looping')\nwhile True: pass")
    click_button(cell, "Run")
    expect(cell.get_by_role("log")).to_contain_text("looping")
    set_cell_code(cell, "import numpy\nprint(numpy.add(1, 1))")
    start_time = time.perf_counter()
    click_button(cell, "Stop")
    click_button(cell, "Run")
    page.wait_for_function("cell => cell.ariaBusy === 'false'", arg=cell.element_handle())
    return time.perf_counter() - start_time


def run_benchmark(options):
    with open_chromium() as browser, serve_site() as host, open_fresh_page(browser, host) as page:
        page.goto(FIRST_LESSON_PATH)
        for name, slider in (
            ("clone-preview", "perturbation"),
            ("observation-cloning", "diversity"),
        ):
            median, percentile_95 = np.percentile(time_slider_moves(page, name, slider), [50, 95])
            yield Measurement(f"Slider to painted figure, {name}: median", median, "ms", at_most=16)
            yield Measurement(
                f"Slider to painted figure, {name}: 95th", percentile_95, "ms", at_most=50
            )
        seconds = np.median([time_stop_to_output(page) for _ in range(5)])
        yield Measurement("Stop to the output of a working cell", seconds, "s", at_most=2)
        run_cell(find_cell(page, "own_plant.py"))
        page.wait_for_timeout(3000)
        heaps = [
            worker.evaluate("pyodide._module.HEAPU8.length") for worker in get_python_workers(page)
        ]
        note = f"{len(heaps)} workers"
        yield Measurement(
            "Wasm heap with the lesson live", sum(heaps) / 1e6, "MB", at_most=150, note=note
        )
