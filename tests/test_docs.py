"""Runs the docs' snippets, follows their links, checks their tables and builds the site."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from proactive_bench.cli import build_parser, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(<!-- not run[^\n]*-->\n)?^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def commands(code):
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("proactive "):
            yield shlex.split(line, comments=True)[1:]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@every_page
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "snippet"}
    for skipped, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if named := re.match(r"# file: (\S+)\n", code):
            Path(named[1]).write_text(code[named.end() :], encoding="utf-8")
            monkeypatch.delitem(sys.modules, Path(named[1]).stem, raising=False)
        elif language == "python":
            compiled = compile(code, page.name, "exec")
            if not skipped:
                exec(compiled, namespace)
        elif language == "bash":
            for arguments in commands(code):
                build_parser().parse_args(arguments)
                assert skipped or main(arguments) == 0, arguments


@every_page
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in headings]
            assert anchor in slugs, f"{file}#{anchor}"


@pytest.mark.slow
def test_result_tables_are_those_of_the_results_files():
    command = [sys.executable, ROOT / "benchmarks/publish/update.py", "--check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for page in (ROOT / "docs/results").glob("*.md"):
        by_hand = re.sub(r"<!-- generated.*?<!-- end -->", "", page.read_text("utf-8"), flags=re.S)
        assert not re.search(r"\| -?\d[\d.,]* [|\[]", by_hand), page.name


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(ROOT / "docs", folder / "docs")
    shutil.copy(ROOT / "mkdocs.yml", folder)
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "build/site"


@pytest.mark.slow
def test_the_site_builds_in_strict_mode_with_every_page(site):
    assert "pays for no answer twice" in (site / "reference/api.html").read_text("utf-8")
    settings = (ROOT / "mkdocs.yml").read_text("utf-8")
    assert all(page.relative_to(ROOT / "docs").as_posix() in settings for page in PAGES[1:])


@pytest.mark.slow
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
