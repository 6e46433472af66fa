"""Runs the docs' snippets, follows their links and checks their tables."""

import re
import shlex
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
