import pytest
from playwright.sync_api import expect

from tests.browser.page_actions import FIRST_LESSON_PATH, click_button, find_verdict

pytestmark = pytest.mark.saves_data


def test_typed_answers_are_read_as_meant_and_mistakes_are_explained(page):
    page.goto(FIRST_LESSON_PATH)
    answers = page.locator("bco-answers").first

    def submit_answer(label, typed):
        field = answers.get_by_label(label)
        field.fill(typed)
        field.press("Enter")
        return find_verdict(
            answers.locator(".bco-answer")
            .filter(has_text=label)
            .filter(has=page.get_by_label(label))
        )

    for typed in ("0.2", ".2", "0,2", "0.2 m", " +0.20m ", "2e-1", "1/5", "0.2 metres"):
        expect(submit_answer("Next position", typed)).to_have_text("Correct.")
    for typed in ("-0.2", "−0.2", "−,2 m"):
        expect(submit_answer("Inferred command", typed)).to_have_text("Correct.")
    for typed, feedback in {
        "-0.6": "That is the whole change",
        "0.2": "Check the sign",
        "-0.21": "Try a hint",
        "": "Type a number in m",
        "-0.2 cm": "Type a number in m",
        "-20%": "Type a number in m",
        "-0.2.1": "Type a number in m",
    }.items():
        expect(submit_answer("Inferred command", typed)).to_contain_text(feedback)

    expect(page.locator("bco-progress")).to_have_text("0 of 4 solved")
    submit_answer("Inferred command", "-0.2")
    answers.get_by_label("Change").fill("-0.6")
    click_button(answers, "Check")
    expect(page.locator("bco-progress")).to_have_text("1 of 4 solved")
    answers.get_by_label("Change").fill("-0.5")
    expect(find_verdict(answers)).to_have_text(["", "Correct.", "Correct."])
    expect(page.locator("bco-progress")).to_have_text("0 of 4 solved")


def test_units_and_percentages_are_read_however_they_are_written(page):
    page.goto("lessons/misleading-labels/")
    answers = page.locator("bco-answers").first
    for percentage, torque in (
        ("64%", "−0.28 Nm"),
        ("64.0 %", "-.28 N m"),
        ("64 percent", "-0,28 N-m"),
    ):
        answers.get_by_label("Share kept").fill(percentage)
        answers.get_by_label("Expected label").fill(torque)
        click_button(answers, "Check")
        expect(find_verdict(answers)).to_have_text(["Correct.", "Correct."])


def test_an_answer_that_is_only_rounded_too_coarsely_is_told_so(page):
    page.goto("lessons/misleading-labels/")
    rounded = "Not yet. That is rounded too coarsely. Give more digits."
    incorrect = "Not yet. Try a hint."
    # The answers are 0.64 and −0.28, then 0.85 and 0.4125.
    for exercise_index, answer_index, cases in (
        (0, 0, {"0.6": rounded, ",6": rounded, "6e-1": rounded, "0.64": "Correct."}),
        (0, 0, {"0.60": incorrect, "0.7": incorrect, "2/3": incorrect, "0": incorrect}),
        (0, 1, {"−0.3 Nm": rounded, "0.3": incorrect}),
        (1, 0, {"0.9": rounded}),
        (1, 1, {"0.41": rounded, "0.42": incorrect, "0.413": "Correct."}),
    ):
        answers = page.locator("bco-answers").nth(exercise_index)
        answer = answers.locator(".bco-answer").nth(answer_index)
        field = answer.get_by_role("textbox")
        for typed, expected in cases.items():
            field.fill(typed)
            field.press("Enter")
            expect(find_verdict(answer)).to_have_text(expected)
            expect(field).to_have_attribute("aria-invalid", str(expected != "Correct.").lower())


def test_hints_come_one_at_a_time_and_a_prediction_waits_for_a_choice(page):
    page.goto(FIRST_LESSON_PATH)
    exercise = page.locator(".exercise").first
    exercise.scroll_into_view_if_needed()
    expect(exercise.get_by_text("Hint 2")).to_be_hidden()
    exercise.get_by_text("Hint 1").click()
    expect(exercise.get_by_text("Hint 2")).to_be_visible()
    expect(exercise.locator(".hint > p").nth(1)).to_be_hidden()

    prediction = page.locator(".bco-prediction").first
    expect(prediction.locator(".bco-reveal")).to_be_hidden()
    prediction.get_by_label("None: four different").check()
    click_button(prediction, "Confirm")
    expect(prediction.locator(".bco-reveal")).to_be_visible()
    expect(prediction.get_by_role("status")).to_contain_text("No")
    prediction.get_by_label("Any amount above zero").check()
    click_button(prediction, "Confirm")
    expect(prediction.get_by_role("status")).to_have_text("Yes.")
