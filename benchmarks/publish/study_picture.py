"""Draws docs/images/study.png: three screens of a scripted participant. Needs Chromium."""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))
from participants import study_command  # noqa: E402

WIDTH, HEIGHT, GAP = 400, 740, 16
STUDY = """
agents = ["planner", "pop-gcr"]
consent = "Nobody took part."
simulated_users = 0
title = "Scripted example"
world = "ProactivePersuasion/Synthetic-v0"
"""


def screens(page):
    def press(action):
        with page.expect_navigation():
            page.locator(f"button[value={action}]:visible").click()
        page.wait_for_selector("h2, legend")

    press("consent")
    press("next")
    turn = 0
    while page.locator("[name=rating]").count():
        page.check("[name=rating][value='4']")
        if (turn := turn + 1) == 2:
            yield page.screenshot()
        press("send")
    yield page.screenshot()
    press("accept")
    yield page.screenshot()


if __name__ == "__main__":
    picture = Image.new("RGB", (3 * WIDTH + 2 * GAP, HEIGHT), "white")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        (file := Path(folder, "study.toml")).write_text(STUDY)
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        with study_command(file, "--out", Path(folder, "out")) as (_, url):
            page.goto(url)
            for place, screen in enumerate(screens(page)):
                picture.paste(Image.open(io.BytesIO(screen)), (place * (WIDTH + GAP), 0))
    picture.quantize(128).save(ROOT / "docs/images/study.png", optimize=True)
