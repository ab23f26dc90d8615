"""Under mobile emulation, anything that overflows widens the layout viewport."""

import pytest
from playwright.sync_api import expect

from tests.browser.page_actions import FIRST_LESSON_PATH, find_lab
from tests.browser.test_navigation import assert_position
from tests.hosting import PHONE

pytestmark = pytest.mark.saves_data

# Samples every frame, because a transition can overflow only briefly.
RECORD_MAX_WIDTH = """() => {
  window.maxWidth = 0;
  const sampleWidth = () => {
    maxWidth = Math.max(maxWidth, innerWidth, document.documentElement.scrollWidth);
    requestAnimationFrame(sampleWidth);
  };
  sampleWidth();
}"""


def wait_for_transitions(page):
    page.evaluate("Promise.allSettled(document.getAnimations().map(({ finished }) => finished))")


def tap_centre(locator):
    """Tap without the scrolling that `Locator.tap` may do first."""
    box = locator.bounding_box()
    locator.page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


# Material has three breakpoints for its full-screen search.
@pytest.mark.parametrize(("width", "height"), [(375, 700), (700, 375), (820, 1100)])
def test_search_fits_the_viewport_and_a_result_opens_at_its_heading(new_context, width, height):
    page = new_context(**PHONE | {"viewport": {"width": width, "height": height}}).new_page()
    page.goto(f"{FIRST_LESSON_PATH}#exercises")
    assert_position(page, "#exercises")
    page.evaluate(RECORD_MAX_WIDTH)
    search_button = page.locator(".md-header__button[for=__search]")
    tap_centre(search_button)
    wait_for_transitions(page)
    tap_centre(page.locator(".md-search__icon[for=__search]"))
    expect(page.locator("#__search")).not_to_be_checked()
    wait_for_transitions(page)
    assert_position(page, "#exercises")

    tap_centre(search_button)
    page.keyboard.insert_text("rows leak")
    result = page.locator(".md-search-result__link").first
    expect(result).to_contain_text("Rows leak")
    wait_for_transitions(page)
    assert page.evaluate("maxWidth") == width
    expect(result).to_be_in_viewport(ratio=1)
    tap_centre(result)
    assert_position(page, "#rows-leak")
    assert page.evaluate("maxWidth") == width


def test_the_drawer_a_tooltip_and_a_data_table_fit_the_viewport(new_context):
    page = new_context(**PHONE).new_page()
    page.goto("your-work/")
    page.evaluate(RECORD_MAX_WIDTH)
    page.locator(".md-header__button[for=__drawer]").tap()
    wait_for_transitions(page)
    page.locator(f".md-nav--primary a[href$='{FIRST_LESSON_PATH}']").first.dispatch_event("click")
    figure = find_lab(page).get_by_role("figure", name="Rollout")
    figure.get_by_text("Description and data").tap()
    expect(figure.get_by_role("table")).to_be_visible()
    figure.locator(".bco-plot").evaluate("plot => plot.scrollIntoView({ block: 'end' })")
    tap_centre(figure.locator(".bco-plot circle").nth(8))
    expect(figure.locator(".bco-tip")).to_be_in_viewport(ratio=1)
    assert page.evaluate("maxWidth") == PHONE["viewport"]["width"]
