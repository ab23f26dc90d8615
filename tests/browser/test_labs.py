import csv
import io
import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from bco_core.labs import Lab
from tests.browser.page_actions import (
    FIRST_LESSON_PATH,
    block_numpy_download,
    click_button,
    download_file,
    find_control,
    find_lab,
    get_python_workers,
    get_readouts,
    set_controls,
    set_controls_by_script,
    wait_for_live_lab,
)
from tests.hosting import PHONE

NATIVE = Lab("observation-cloning")
BURST = """async (slider) => {
  for (let step = 1; step <= 77; step++) {
    slider.value = step * 0.005;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    if (step % 7 === 0) await new Promise((resolve) => setTimeout(resolve));
  }
}"""


def test_every_setting_gives_the_native_readouts_before_python_and_after(page, host):
    release = block_numpy_download(host)
    page.goto(FIRST_LESSON_PATH)
    lab = find_lab(page)
    expect(lab).to_have_attribute("state", "loading")
    expect(lab.locator(".bco-status")).to_have_text(re.compile(r"Loading Python [1-9]\d?%"))
    for preset, changes in NATIVE.presets.items():
        set_controls(lab, preset=preset)
        assert get_readouts(lab) == NATIVE.compute_readouts(changes)
    set_controls(lab, diversity=0.1)
    set_controls(lab, diversity=0.4, perturbation=0.3)
    expect(lab).to_have_attribute("aria-busy", "true")
    expect(lab.locator(".bco-view")).to_have_css("opacity", "0.35")
    release()
    assert get_readouts(lab) == NATIVE.compute_readouts({"diversity": 0.4, "perturbation": 0.3})

    for preset, changes in NATIVE.presets.items():
        set_controls(lab, preset=preset)
        assert get_readouts(lab) == NATIVE.compute_readouts(changes)
    for settings in (
        {"diversity": 0.005, "perturbation": 0.5, "transition": 1, "start": -1.0, "step": 0},
        {"diversity": 0.37, "perturbation": 0.045, "transition": 5, "start": 0.35, "step": 8},
    ):
        set_controls_by_script(lab, settings)
        assert get_readouts(lab) == NATIVE.compute_readouts(settings)
        expect(lab.locator(".bco-reading")).to_have_text(NATIVE.compute_view(settings).reading)
        expect(find_control(lab, "preset")).to_have_value("Custom")
    click_button(lab, "Reset")
    assert get_readouts(lab) == NATIVE.compute_readouts({})
    expect(find_control(lab, "preset")).to_have_value("Perturbed readings")
    find_control(lab, "diversity").evaluate(BURST)
    assert get_readouts(lab) == NATIVE.compute_readouts({"diversity": 0.385})


@pytest.mark.saves_data
def test_a_redrawn_figure_is_the_same_as_one_drawn_afresh(page):
    def get_drawings():
        lab.scroll_into_view_if_needed()
        get_readouts(lab)
        page.wait_for_timeout(500)  # Figures off the screen are drawn once the hand rests.
        return lab.locator(".bco-plot").evaluate_all("plots => plots.map(p => p.innerHTML)")

    page.goto(FIRST_LESSON_PATH)
    lab = find_lab(page)
    before = get_drawings()
    for preset in list(NATIVE.presets)[1:]:
        set_controls(lab, preset=preset)
    redrawn = get_drawings()
    page.reload()
    assert get_drawings() == redrawn != before


def test_on_a_phone_a_finger_or_a_typed_number_moves_a_slider_and_a_refusal_is_seen(new_context):
    page = new_context(**PHONE).new_page()
    page.goto(FIRST_LESSON_PATH)
    lab = wait_for_live_lab(page, "clone-preview")
    find_control(lab, "perturbation").tap(position={"x": 2, "y": 14})
    expect(lab.locator(".bco-reading")).to_contain_text("just as the expert does")

    lab = find_lab(page)
    typed = lab.get_by_label("Rollout start, typed")
    typed.fill("−0,35 m")
    typed.press("Enter")
    expect(find_control(lab, "start")).to_have_value("-0.35")
    for bad, edge in (("7", "start"), ("0.33", "end"), ("<b>x", "center")):
        typed.fill(bad)
        (typed if edge == "end" else lab.locator(".bco-readouts")).evaluate(
            "(element, block) => element.scrollIntoView({ block })", edge
        )
        page.keyboard.press("Enter")
        expect(lab.get_by_role("alert")).to_contain_text(f"“{bad}” does not suit")
        expect(lab.get_by_role("alert")).to_be_in_viewport(ratio=0.99)
        expect(typed).to_have_value("-0.35")
    assert get_readouts(lab) == NATIVE.compute_readouts({"start": -0.35})


@pytest.mark.saves_data
def test_the_address_and_copy_link_lead_to_the_lab_and_a_bad_value_falls_back(new_context, host):
    page = new_context(permissions=["clipboard-read", "clipboard-write"], **PHONE).new_page()
    lab, other_query = find_lab(page), "one-step.command=0"
    page.goto(f"{FIRST_LESSON_PATH}?{other_query}#exercises")
    page.evaluate("history.replaceState({ ...history.state, mark: 1 }, '')")
    set_controls(lab, preset="Clean diverse actions")
    lab_query = "observation-cloning.perturbation=0#lab-observation-cloning"
    assert page.url == f"{host.url}{FIRST_LESSON_PATH}?{other_query}&{lab_query}"
    assert page.evaluate("history.state.mark") == 1
    click_button(lab, "Copy link")
    expect(lab.get_by_role("button", name="Copied")).to_be_visible()
    link = page.evaluate("navigator.clipboard.readText()")
    assert link == f"{host.url}{FIRST_LESSON_PATH}?{lab_query}"

    page.goto(link.partition("#")[0] + "&observation-cloning.start=<b>&observation-cloning.step=9")
    expect(lab.locator(".bco-bar")).to_be_in_viewport()
    assert get_readouts(lab) == NATIVE.compute_readouts({"perturbation": 0})
    reasons = ["Rollout start is not valid, so the default is used", "Rollout step is not valid"]
    expect(lab.get_by_role("alert")).to_contain_text(reasons)

    offered = []
    page.on("dialog", lambda dialog: (offered.append(dialog.default_value), dialog.dismiss()))
    page.evaluate("delete Navigator.prototype.clipboard")  # As over plain HTTP.
    click_button(lab, "Copy link")
    assert offered == [link]


@pytest.mark.saves_data
def test_a_figure_has_a_tooltip_a_table_and_downloads_with_each_row_once(page):
    page.goto(FIRST_LESSON_PATH)
    lab = find_lab(page)
    gain_map = lab.get_by_role("figure", name="Cloned gain").get_by_role("img")
    numbered = re.findall(r"(\d), ([^;.]+)", gain_map.get_attribute("aria-label"))
    menu = find_control(lab, "preset").locator("option:enabled")
    expect(menu).to_have_text([f"{number}. {title}" for number, title in numbered])

    figure = lab.get_by_role("figure", name="Rollout")
    figure.get_by_text("Description and data").click()
    expect(figure.get_by_role("row", name="Clone 1 0.35", exact=True)).to_be_visible()
    name, text = download_file(figure, "Download CSV")
    header, *rows = csv.reader(io.StringIO(text))
    assert (name, header) == ("rollout.csv", ["Series", "Step", "Position x (m)"])
    steps = [[series, str(step)] for series in ("Expert", "Clone") for step in range(9)]
    assert [row[:2] for row in rows] == [*steps, ["Step", "4"]]
    assert ["Clone", "1", "0.35"] in rows
    name, text = download_file(figure, "Download SVG")
    words = set(ElementTree.fromstring(text).itertext())
    assert {"Rollout", "Expert", "Clone", "Position x (m)"} <= words
    assert "var(" not in text
    figure.locator(".bco-plot circle").nth(1).hover(force=True)
    expect(figure.locator(".bco-tip")).to_have_text("ExpertStep: 1Position x (m): 0.25")


def test_the_page_is_complete_without_javascript_and_in_print(new_context):
    page = new_context(java_script_enabled=False).new_page()
    page.goto(FIRST_LESSON_PATH)
    expect(find_lab(page).locator("output[name=policy_gain]")).to_have_text("-0.150000")
    for medium in ("screen", "print"):
        page.emulate_media(media=medium)
        for figure in page.locator("bco-figure").all():
            figure.scroll_into_view_if_needed()
            assert figure.locator(".bco-plot svg svg").bounding_box()["width"] > 50
        expect(page.get_by_text("trajectory RMSE: 0.040121 m")).to_be_visible()
        expect(page.locator(".bco-reveal").first).to_be_visible()
        expect(page.locator(".katex-display").first).to_be_visible()


@pytest.mark.saves_data
def test_with_save_data_python_waits_for_the_first_touch(page, host):
    page.goto(FIRST_LESSON_PATH)
    page.locator("bco-cell").first.scroll_into_view_if_needed()
    expect(page.locator(".cm-editor").first).to_be_visible()
    lab = find_lab(page)
    expect(lab).to_have_attribute("state", "static")
    assert not get_python_workers(page)
    assert not host.get_requested_paths("*/python-*")
    set_controls(lab, diversity=0.1)
    assert get_readouts(lab) == NATIVE.compute_readouts({"diversity": 0.1})
