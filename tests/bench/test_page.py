"""The report as a newcomer uses it: in a browser, and in a paper."""

import re
import shutil
import subprocess

import pytest

from bench.helpers import SMALL, sweep
from proactive_bench.cli import main
from proactive_bench.reports import figures
from proactive_bench.results import load_results

pytestmark = pytest.mark.slow

LONG = "a script with a rather long name (ours)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("page")
    staller = {"agent": "stall-then-dash", "frontier": {"stall": [0, 6, 12], "radius": [4]}}
    sweep(
        out,
        worlds=[{"env": "ProactiveSuite/Synthetic-v0", "settings": SMALL}],
        agents=["random", "pop-gcr", {"agent": "pop-us", "label": LONG}, staller],
        conditions=[
            {"label": "default"},
            {"label": "noisy", "settings": {"noise": 0.1}, "agents": ["pop-gcr", LONG]},
        ],
        episodes=300,
        transcripts=10,
    )
    assert main(["report", str(out)]) == 0
    return out


@pytest.fixture
def pager(folder, page):
    page.goto((folder / "report/index.html").as_uri())
    return page.locator(".pager").first


def test_back_and_links_bring_the_same_dialogue(folder, page, pager):
    pager.locator(".agent").select_option("pop-gcr")
    pager.locator(".next").click()
    shown, link = pager.locator(".panes").inner_text(), pager.locator(".permalink")
    address = link.evaluate("link => link.href")
    assert shown.startswith("pop-gcr: ")
    for come_back in (page.go_back, lambda: page.goto(address)):
        page.goto("about:blank")
        come_back()
        assert pager.locator(".agent").input_value() == "pop-gcr"
        assert pager.locator(".panes").inner_text() == shown


def test_the_leader_is_named_tested_and_explained(page, pager):
    section = page.locator("#section-1")
    verdict = section.locator(".verdict").inner_text()
    assert re.fullmatch(r"stall-then-dash has the best score, .* clear \(p < 0.001\)\.", verdict)
    rows = section.locator("table").nth(1).locator("tbody tr")
    assert rows.locator(".winner").all_inner_texts() == ["stall-then-dash"] * 3
    assert all("< 0.001" in row for row in rows.all_inner_texts())
    terms = page.locator("dt").all_text_contents()
    assert len(terms) == len(set(terms))
    assert {"GCR", "US", "Tolerance k", "Mixed", "pop-gcr", "Success %", "Quit %"} <= set(terms)
    assert pager.locator(".agent").input_value() == "stall-then-dash"


def test_filters_and_reasons(folder, pager):
    pager.locator(".agent").select_option("pop-gcr")
    pager.locator(".filter").select_option("quit")
    kept = load_results(folder).sections[0].agents["pop-gcr"][0].transcripts()
    quits = [each for each in kept if each.outcome == "quit"]
    assert pager.locator(".list a").count() == len(quits) > 0
    last, limit = quits[0].turns[-1], 40 / quits[0].tolerance
    reason = f"ends at {100 * last.satisfaction:.1f}, at or under {limit:.1f}, so they quit"
    assert reason in pager.locator(".turns").inner_text()
    assert pager.locator("svg text.derails, svg text.quits").count() == 2

    pager.locator(".filter").select_option("derailed")
    assert re.search(r"at or under [\d.]+, so the user derails", pager.inner_text())
    pager.locator(".other").select_option("random")
    assert len(set(pager.locator(".task").all_inner_texts())) == 1
    assert pager.locator("svg.walk").count() == 2


def test_every_dialogue_draws_and_next_stays_put(page, pager):
    pager.locator(".filter").select_option("all")
    for each in page.locator(".pager").all():
        button = each.locator(".next")
        button.evaluate("button => button.scrollIntoView()")
        box = button.bounding_box()
        for _ in range(each.locator(".list a").count()):
            page.mouse.click(box["x"] + 5, box["y"] + 5)
            assert button.bounding_box() == box
            assert "NaN" not in each.locator(".panes").inner_html()
        assert each.locator(".position").inner_text().startswith("1 of")


def test_each_table_and_figure_links_to_its_files(folder, page, pager):
    kinds = [each.locator("a").all_text_contents() for each in page.locator(".files").all()]
    assert kinds.count(["LaTeX", "CSV"]) == page.locator("table").count()
    assert kinds.count(["PDF", "CSV"]) == page.locator("img").count()
    for link in page.locator(".files a").all():
        assert (folder / "report" / link.get_attribute("href")).stat().st_size


def test_a_narrow_window(page, pager):
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    table = page.locator("#section-1 .scroll").first
    table.evaluate("table => table.scrollTo(2000, 0)")
    assert 0 <= table.locator("td").first.bounding_box()["x"] < 30
    # A figure's smallest type is 7.5 points.
    scale = page.locator("img").first.evaluate("image => image.width / image.naturalWidth")
    assert 7.5 * 96 / 72 * scale >= 8
    assert pager.locator(".turns li").first.bounding_box()["width"] > 300


def test_conditions_share_axes_and_colours(folder):
    sections = load_results(folder).sections
    plots = [figures.frontier(each, sections).axes[0] for each in sections]
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in plots}) == 1
    colours = [{text.get_text(): text.get_color() for text in axes.texts} for axes in plots]
    assert colours[0]["pop-gcr"] == colours[1]["pop-gcr"]
    assert {"0", "6", "12"} <= set(colours[0])
    default = sections[0].summary().query("agent == 'stall-then-dash'").iloc[0]
    (curve,) = (line for line in plots[0].lines if len(line.get_xdata()) == 4)
    assert default["gcr"] in curve.get_xdata()
    header = (folder / "report/csv/side-by-side.csv").read_text("utf-8").splitlines()[0]
    assert header.startswith("Agent,Metric,default,default low,default high,noisy")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_tables_fit_a_page(folder, tmp_path):
    tables = list((folder / "report").rglob("*.tex"))
    body = "".join(f"\\noindent {path.read_text('utf-8')}\\clearpage\n" for path in tables)
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert len(tables) > 10
    assert b"Overfull \\hbox" not in log
