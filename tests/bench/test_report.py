import base64
import csv
import io
import json
import re
import shutil
import string
import subprocess
from pathlib import Path

import pytest
from fontTools.ttLib import TTFont

from bench.helpers import SMALL, sweep, write_ring
from proactive_bench.cli import main
from proactive_bench.reports import figures, leads
from proactive_bench.reports.formats import Number, Table, to_markdown, to_rows, to_text
from proactive_bench.reports.latex import to_latex
from proactive_bench.results import load_results

pytestmark = pytest.mark.slow

AGENT = "=1+1_%"
MARKUP = "_$\\x$ <img src=x onerror=alert(1)>|故宫"
TOPICS = ("<script>", "</script><script>document.title='taken'</script>", "=cmd()", "颐和园")


@pytest.fixture
def report(workdir):
    write_ring(workdir / "kg.tsv", lambda i: TOPICS[i % 4] + (f" {i}" if i else ""))
    sweep(
        worlds=[{"env": "ProactiveGraph-v0", "settings": {"triples": "kg.tsv"}, "label": "<b>"}],
        agents=[
            {"agent": "plugins:Learner", "label": AGENT, "frontier": {"shift": [-0.2, 0.2]}},
            {"agent": "random", "label": MARKUP},
        ],
        seeds=[0, 1],
        steps=4,
        transcripts=2,
        balance=True,
    )
    assert main(["report", "out"]) == 0
    return workdir / "out/report"


def test_every_format_is_written_and_names_stay_text(report):
    for name in ("frontier", "learning-curves", "success-by-turn"):
        assert (report / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    for name in ("leaderboard", "by-tolerance", "pareto", "comparisons", "diagnostics"):
        assert r"=1+1\_\% &" in (report / f"{name}.tex").read_text()
    assert r"| =1+1\_% |" in (report / "report.md").read_text()

    cells = set()
    for path in report.parent.rglob("*.csv"):
        cells.update(*csv.reader(path.read_text("utf-8").splitlines()))
    assert f"'{AGENT}" in cells
    assert not any(cell.startswith("=") for cell in cells)

    page = (report / "index.html").read_text("utf-8")
    assert page.count("<script") == page.count("</script") == 2
    assert "<b>" not in page
    font = base64.b64decode(re.search(r"font/otf;base64,([^)]+)", page)[1])
    assert set(map(ord, "故宫颐和园")) <= set(TTFont(io.BytesIO(font)).getBestCmap())
    assert set(re.findall(r'src="([^:"]*)', page)) == {"data"}
    assert all((report / link).is_file() for link in re.findall(r'href="([^#"][^"]*)', page))

    section = load_results(report.parent).section()
    legend = [text.get_text() for text in figures.frontier(section).legends[0].get_texts()]
    assert [label.replace("\n", " ") for label in legend] == [AGENT, MARKUP]


def test_names_run_nothing_in_a_browser(report, page):
    # Without the policy, which would hide any script that slipped through.
    text = re.sub(r"<meta http-equiv.*?>", "", (report / "index.html").read_text("utf-8"))
    page.set_content(text)
    for name in (f"{AGENT}, seed 0", MARKUP):
        page.select_option("select.agent", name)
        page.select_option(".filter", "all")
        assert page.inner_text(".panes h4").startswith(f"{name}: ")
    assert "</script>" in page.text_content(".episode")
    assert page.title().startswith("Proactive Gym report")
    assert page.locator("img[onerror]").count() == 0


def test_worlds_get_sections_and_are_never_pooled(workdir, capsys):
    write_ring(workdir / "kg.tsv")
    worlds = [{"settings": SMALL}, {"env": "ProactiveGraph-v0", "settings": {"triples": "kg.tsv"}}]
    sweep(agents=["random"], worlds=worlds, tolerances=[1.0])
    results = load_results("out")
    assert results.summary()["fingerprint"].nunique() == len(results.summary()) == 2
    with pytest.raises(ValueError, match="never pooled"):
        results.section()
    assert main(["report", "out"]) == 0
    assert len(list(workdir.glob("out/report/*/*-leaderboard.tex"))) == 2

    sweep(agents=["random"], worlds=worlds[:1], tolerances=[1.0])
    assert main(["report", "out"]) == 0
    assert list(Path("out").rglob("*leaderboard.tex")) == [Path("out/report/leaderboard.tex")]

    ours, foreign = (section.first.folder for section in results.sections)
    shutil.copytree(foreign, ours, dirs_exist_ok=True)
    assert main(["report", "out"]) == 2
    assert "refusing to pool runs of different worlds" in capsys.readouterr().err


def test_an_unfinished_sweep_says_so(workdir, capsys):
    sweep(agents=["random", "pop-us"], tolerances=[1.0], episodes=1, transcripts=0)
    entries = json.loads(Path("out/sweep.json").read_text())["entries"]
    shutil.rmtree(f"out/runs/{entries[1]['run']}")
    assert main(["report", "out"]) == 0
    assert "1 of the runs" in capsys.readouterr().err
    assert "Incomplete" in Path("out/report/index.html").read_text("utf-8")
    shutil.rmtree(f"out/runs/{entries[0]['run']}")
    assert main(["report", "out"]) == 2


def test_formats():
    rows = [["[a]|\x1b", Number(1.26, 1, 1.0, 1.76)], ["故宫", Number(float("nan"))]]
    table = Table("", "", ["Agent", "GCR"], [rows])
    assert to_text(table).splitlines()[2:] == [
        r"[a]|\x1b  1.3 [1.0, 1.8]",
        "故宫" + " " * 17 + "n/a",
    ]
    assert r"| \[a\]\|\\x1b | 1.3 [1.0, 1.8] |" in to_markdown(table)
    assert r"{[}a{]}\textbar{}\textbackslash{}x1b & $1.3^{+0.5}_{-0.3}$ \\" in to_latex(table)
    assert to_rows(table)[0] == ["Agent", "GCR", "GCR low", "GCR high"]
    assert [leads.p_value(p).text for p in (1e-24, 0.0011, 0.0499)] == ["< 0.001", "0.002", "0.050"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_whatever_the_names(tmp_path):
    names = [AGENT, "[a]", "*b", string.punctuation, r"\input{absent}", "two\n\nlines"]
    rows = [[name, Number(-1.0, 1, -2.0, 0.5)] for name in names]
    table = Table("", "95%\n\\stop", ["Agent", "GCR"], [rows, rows], ["", "k = 0.8"])
    start = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{to_latex(table)}\\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout
    assert (tmp_path / "paper.pdf").exists()
