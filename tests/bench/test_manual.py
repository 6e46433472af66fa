"""The manual as a built site, opened as files."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copy(ROOT / "mkdocs.yml", folder)
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "build/site"


def test_the_site_builds_in_strict_mode_with_every_page(site):
    assert "pays for no answer twice" in (site / "reference/api.html").read_text("utf-8")
    settings = (ROOT / "mkdocs.yml").read_text("utf-8")
    pages = (ROOT / "docs").rglob("*.md")
    assert all(each.relative_to(ROOT / "docs").as_posix() in settings for each in pages)


def test_the_search_works_from_files_and_fetches_nothing(site, page):
    fetched = []
    page.route(re.compile("^http"), lambda route: (fetched.append(route), route.abort()))
    page.goto((site / "start/task.html").as_uri())
    page.locator(".md-search__button").click()
    for query, first_hit in {
        "plug in a policy": "start/own-policy.html",
        "how to install": "start/install.html",
        "max_candidates": "reference/environment.html",
    }.items():
        page.get_by_role("combobox").fill(query)
        page.locator(f"ol > li:first-child > a[href*='{first_hit}']").wait_for(timeout=20_000)
    assert not fetched
