from playwright.sync_api import expect

from tests.browser.page_actions import (
    click_button,
    download_file,
    find_control,
    wait_for_live_lab,
    wait_until_idle,
)

PAGE = "lessons/from-video/"
WHITE = ".bco-plot path[fill='#fff']"


def test_frames_animate_are_described_and_follow_the_pressed_codes(page):
    page.goto(PAGE)
    replay = wait_for_live_lab(page, "two-frames").get_by_role("figure", name="The same ball")
    replay.scroll_into_view_if_needed()
    replay.get_by_role("slider").fill("0")
    expect(replay.locator(WHITE).first).to_have_attribute("d", "M1 0h1v1H1z")
    replay.get_by_text("Description and data").click()
    expect(replay.get_by_role("table")).to_contain_text("Ball in row 0, column 1.0")
    assert 'd="M1 0h1v1H1z"' in download_file(replay, "Download SVG")[1]

    lab = wait_for_live_lab(page, "latent-codes")
    dream = lab.get_by_role("figure", name="What the forward model imagines")
    for code in "12345":
        click_button(lab, f"Code {code}")
    expect(find_control(lab, "presses")).to_have_value("12345")
    wait_until_idle(lab)
    expect(lab.locator(".bco-reading")).to_contain_text("row 8, column 8 after")
    assert "Brightest in row 8, column 8" in download_rows(dream)


def download_rows(figure):
    figure.get_by_text("Description and data").click()
    return download_file(figure, "Download CSV")[1]
