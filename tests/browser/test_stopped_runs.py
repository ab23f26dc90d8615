import pytest
from playwright.sync_api import expect

from tests.browser.page_actions import (
    block_numpy_download,
    click_button,
    find_control,
    find_lab,
    get_readouts,
    set_controls,
    wait_for_live_lab,
)
from tests.browser.test_navigation import follow_link

STOPPED_MESSAGE = "Stopped before the end. Press Train to start again."
# Clicks an action and Stop from a mutation callback, so that the run cannot finish first.
STOP_AT_FIRST_VIEW = """(lab) => new Promise((resolve) => {
  const observer = new MutationObserver(() => {
    if (!lab.querySelector(".bco-reading").textContent.startsWith("Learning")) return;
    observer.disconnect();
    lab.querySelector("[data-do=act]").click();
    lab.querySelector("[data-do=stop]").click();
    resolve();
  });
  observer.observe(lab, { subtree: true, childList: true, characterData: true });
  const seed = lab.querySelector("[name=seed]");
  seed.stepUp();
  seed.dispatchEvent(new Event("change", { bubbles: true }));
})"""


def assert_stopped(lab):
    expect(lab.locator(".bco-reading")).to_have_text(STOPPED_MESSAGE)
    expect(lab.locator(".bco-status")).to_have_text("Stopped early")
    expect(lab.get_by_role("button", name="Stop")).to_be_disabled()
    expect(lab.locator("[data-do=act]:enabled")).to_have_count(0)
    assert lab.get_attribute("aria-busy") is None


def test_stop_before_the_first_view_clears_the_old_result_and_survives_navigation(page, host):
    release_python = block_numpy_download(host)
    page.goto("lessons/control-tasks/")
    lab = find_lab(page, "control-tasks")
    stop_button, default_readouts = lab.get_by_role("button", name="Stop"), get_readouts(lab)
    set_controls(lab, task="cart-pole", steps=200)
    stop_button.click()
    assert_stopped(lab)
    expect(lab.locator("output, bco-figure")).to_have_count(0)
    release_python()

    follow_link(page, "Your work", "Your work")
    page.go_back()
    assert_stopped(wait_for_live_lab(page, "control-tasks"))
    page.evaluate("history.pushState(null, '', '?control-tasks.seed=1'), history.back()")
    page.wait_for_url("**/*cart-pole*")
    page.go_forward()
    expect(stop_button).to_be_enabled()
    page.go_back()
    assert_stopped(lab)
    release_python = block_numpy_download(
        host
    )  # So that no run below can finish before it is checked.
    page.reload()
    assert_stopped(lab)
    expect(find_control(lab, "task")).to_have_value("cart-pole")

    # A run that was only interrupted by navigation does restart.
    click_button(lab, "Train")
    follow_link(page, "Your work", "Your work")
    page.go_back()
    stop_button.click()
    click_button(lab, "Reset")
    assert get_readouts(lab) == default_readouts
    expect(lab.locator(".bco-plot svg").first).to_be_attached()
    set_controls(lab, task="cart-pole", steps=200)
    expect(stop_button).to_be_enabled()
    release_python()


@pytest.mark.saves_data
def test_stop_disables_actions_and_discards_queued_presses_until_the_next_run(page):
    page.goto("lessons/from-video/")
    lab = find_lab(page, "latent-codes")
    lab.evaluate(STOP_AT_FIRST_VIEW)
    assert_stopped(lab)
    expect(lab.get_by_role("button", name="Code 1")).to_be_disabled()
    click_button(lab, "Train")
    click_button(lab, "Code 2")
    expect(find_control(lab, "presses")).to_have_value("2")


def test_a_failed_lab_is_not_busy_and_disables_its_actions(page, host):
    host.faults["*/numpy-binaries.pack"] = lambda *_: (404, "text/plain", b"")
    page.goto("lessons/from-video/?latent-codes.seed=1")
    lab = find_lab(page, "latent-codes")
    expect(lab).to_have_attribute("state", "error")
    expect(lab.locator(".bco-view")).to_have_css("opacity", "0.35")
    expect(lab.get_by_role("button", name="Code 1")).to_be_disabled()
    assert lab.get_attribute("aria-busy") is None
