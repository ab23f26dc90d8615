import pytest
from playwright.sync_api import expect

from tests.browser.page_actions import FIRST_LESSON_PATH, click_button
from tests.hosting import DESKTOP, PHONE

pytestmark = pytest.mark.saves_data

CORRECT, INCORRECT = "Any amount above zero", "None: four different"
COUNT_SAVED = "Object.keys(localStorage).filter((key) => key.includes('prediction/')).length"


def open_prediction(page):
    page.goto(FIRST_LESSON_PATH)
    return page.locator(".bco-prediction").first


def assert_unanswered(prediction):
    expect(prediction.locator(".bco-reveal")).to_be_hidden()
    expect(prediction.get_by_role("status")).to_be_empty()
    assert prediction.page.evaluate(COUNT_SAVED) == 0


def test_arrow_keys_only_select_and_enter_confirms(page):
    prediction = open_prediction(page)
    options, status = prediction.get_by_role("radio"), prediction.get_by_role("status")
    options.first.focus()
    for key in ("Space", "ArrowDown", "ArrowRight", "ArrowUp", "ArrowLeft"):
        page.keyboard.press(key)
        expect(prediction.get_by_role("radio", checked=True)).to_be_focused()
        assert_unanswered(prediction)
    prediction.get_by_label(CORRECT).press("Space")
    page.keyboard.press("Enter")
    expect(status).to_have_text("Yes.")
    expect(prediction.locator(".bco-reveal")).to_be_visible()
    assert page.evaluate(COUNT_SAVED) == 1

    page.keyboard.press("ArrowDown")
    expect(status).to_be_empty()
    expect(prediction.locator(".bco-reveal")).to_be_visible()
    page.reload()
    expect(prediction.get_by_label(CORRECT)).to_be_checked()
    expect(status).to_have_text("Yes.")


@pytest.mark.parametrize(
    ("device", "activate"),
    [
        pytest.param(DESKTOP, lambda target: target.click(), id="mouse"),
        pytest.param(PHONE, lambda target: target.tap(), id="touch"),
        # A screen reader sends a click with no pointer or key event.
        pytest.param(DESKTOP, lambda target: target.dispatch_event("click"), id="screen-reader"),
    ],
)
def test_only_the_confirm_button_saves_and_reveals(new_context, device, activate):
    prediction = open_prediction(new_context(**device).new_page())
    status, confirm = prediction.get_by_role("status"), prediction.get_by_role("button")
    activate(confirm)
    expect(status).to_have_text("Select an option first.")
    for label in (CORRECT, INCORRECT):
        activate(prediction.get_by_label(label))
        assert_unanswered(prediction)
    activate(confirm)
    expect(status).to_have_text("No: the ticked one is right.")
    expect(prediction.locator(".bco-reveal")).to_be_visible()


def test_confirm_does_not_navigate_before_the_script_loads(page, host):
    host.faults["*/lab/app-*.js"] = lambda kind, _: (200, kind, b"")
    prediction = open_prediction(page)
    prediction.get_by_label(CORRECT).check()
    click_button(prediction, "Confirm")
    assert page.url == host.url + FIRST_LESSON_PATH
    assert_unanswered(prediction)
