"""A study as a participant has it, in Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from bench.study.helpers import column
from proactive_bench.study import app

pytestmark = pytest.mark.slow
HOSTILE = "</textarea><img src=x onerror=alert(1)>"


def press(page, action):
    with page.expect_navigation():
        page.locator(f"button[value={action}]:visible").click()


def rate(page, point):
    page.check(f"[name=rating][value='{point}']")
    press(page, "send")


def fits(page):
    """Nothing sticks out sideways, and whatever can be tapped is large enough for a finger."""
    return page.evaluate(
        """() => document.documentElement.scrollWidth <= innerWidth &&
        [...document.querySelectorAll("main button, .choice, summary")].every((each) =>
            !each.checkVisibility() || Math.min(each.offsetWidth, each.offsetHeight) >= 40)"""
    )


@pytest.mark.parametrize(("language", "width", "script"), [("en", 1280, True), ("zh", 400, False)])
def test_the_whole_way(serve, browser, language, width, script):
    study = serve(language=language, completion_code="C0DE", consent=HOSTILE)
    size = {"width": width, "height": 800}
    with browser.new_context(viewport=size, java_script_enabled=script) as context:
        page, problems = context.new_page(), []
        page.on("console", lambda message: problems.append(message.text))
        page.goto(f"{study.url}?id=ann")
        assert page.locator("html").get_attribute("lang").startswith(language)
        expect(page.locator("main")).to_contain_text(HOSTILE)
        press(page, "consent")
        press(page, "next")
        page.locator("summary").nth(0).click()
        page.fill("textarea", HOSTILE)
        press(page, "ask")
        page.locator("summary").nth(1).click()
        page.fill("[name=query]", "jaws")
        if not script:
            press(page, "search")
        page.get_by_label("<b>Jaws</b>").check()
        assert fits(page)
        rate(page, 0)
        expect(page.locator(".log .user").last).to_contain_text(HOSTILE)
        assert page.locator("img").count() == 0
        rate(page, 5)
        page.locator(".leave summary").click()
        press(page, "leave")
        for number in range(2):
            assert fits(page)
            for name in ("q0", "q1", "q2"):
                page.check(f"[name={name}][value='4']")
            press(page, "next")
            if not number:
                for point in (3, 4, 5):
                    rate(page, point)
                assert fits(page)
                press(page, "accept")
        assert page.inner_text(".completion") == "C0DE" and fits(page)
    assert problems == []
    assert column(study, "SELECT outcome FROM dialogues") == ["quit", "success"]
    assert column(study, "SELECT text FROM turns")[0] == HOSTILE


def test_by_keyboard_alone_on_a_phone(serve, page):
    def type_keys(keys, sends=True):
        *first, last = keys.split()
        for key in first:
            page.keyboard.press(key)
        with page.expect_navigation():
            page.keyboard.press(last)
        if sends:
            expect(page.locator(".log")).to_be_focused()
        assert fits(page)

    study = serve(agents=["pop-gcr"], dialogues=1)
    page.set_viewport_size({"width": 400, "height": 700})
    page.goto(study.url)
    type_keys("Tab Enter", sends=False)
    type_keys("Tab Enter")
    type_keys("Tab Space ArrowRight Enter")
    for key in ["Tab", "Space", "Tab", "Tab", "Tab", "Enter", "Tab", "d", "u", "n", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_label("Dune")).to_be_visible()
    type_keys("Tab Tab Space Enter")
    type_keys("Tab ArrowLeft Enter")
    type_keys("Tab Enter", sends=False)
    type_keys("Tab Tab Space Tab Space Tab Space Enter", sends=False)
    expect(page.locator(".completion")).to_be_visible()
    stored = study.store.rows("SELECT rating, raised, raised_rating, accepted FROM turns")
    assert [*map(tuple, stored)] == [(2, None, None, None), (1, "Dune", 0, 1)]


def test_waiting_back_a_reload_a_double_click_and_a_second_tab(serve, page, monkeypatch):
    monkeypatch.setattr(app, "PATIENCE_SECONDS", 0)
    study = serve(agents=["studied:gated", "pop-gcr"], tasks=[
        {"start": "Alien", "goal": "Heat"}, {"start": "Heat", "goal": "Alien"}
    ])  # fmt: skip
    page.goto(study.url)
    press(page, "consent")
    Path("closed").touch()
    press(page, "next")
    expect(page.get_by_role("status")).to_contain_text("is thinking")
    monkeypatch.setattr(app, "PATIENCE_SECONDS", 60)
    Path("closed").unlink()
    topic = page.locator("legend bdi")
    expect(topic).to_have_text("Brazil")
    rate(page, 1)
    for move in (page.go_back, page.go_forward, page.reload):
        move()
        expect(topic).to_have_text("Casablanca")
    tab = page.context.new_page()
    tab.goto(study.url)
    page.check("[name=rating][value='2']")
    page.locator(".primary").dblclick()
    expect(topic).to_have_text("Dune")
    rate(tab, 5)
    expect(tab.get_by_role("alert")).to_contain_text("out of date")
    assert column(study, "SELECT rating FROM turns") == [1, 2, None]
