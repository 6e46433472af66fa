"""The report as a newcomer uses it: in a browser, and in a paper."""

import re
import shutil
import subprocess
from collections import Counter

import pandas as pd
import pytest
from matplotlib.transforms import Bbox

import proactive_agents
import proactive_gym
from bench.helpers import sweep
from proactive_bench.cli import main
from proactive_bench.reports import dialogues, figures
from proactive_bench.reports.formats import Number, Table
from proactive_bench.reports.latex import to_latex
from proactive_bench.results import load_results

pytestmark = pytest.mark.slow

LONG = "a script with a rather long name (ours)"
STALLER, EPISODE = "stall-then-dash", 1234


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A whole track, and beside it a condition with fewer agents and another leader."""
    out = tmp_path_factory.mktemp("page")
    staller = {"agent": STALLER, "frontier": {"stall": [0, 6, 12], "radius": [4]}}
    noisy = {"label": "noisy", "settings": {"noise": 0.1}, "agents": ["pop-gcr", LONG]}
    sweep(
        out,
        worlds=[{"label": "films"}],
        agents=["random", "pop-gcr", {"agent": "pop-us", "label": LONG}, staller],
        conditions=[{"label": "default"}, noisy | {"episodes": 100}],
        episodes="all",
        transcripts=10,
    )
    assert main(["report", str(out), "--dialogues", str(EPISODE)]) == 0
    return out


@pytest.fixture
def pager(folder, page):
    page.goto((folder / "report/index.html").as_uri())
    page.get_by_role("navigation").get_by_text("films", exact=True).click()
    return page.locator(".pager").first


def table_under(page, title):
    return page.locator(f"h3:text-is('{title}') ~ .scroll").first


def rows_of(table):
    return [row.locator("td").all_inner_texts() for row in table.locator("tbody tr").all()]


def test_the_top_says_what_was_varied_and_who_leads_under_each_condition(page, pager):
    varied = page.inner_text(".varied")
    assert varied.startswith("4 agents on 1 world (films), under 2 conditions. Varied: ")
    assert "noise (default, 0.1)" in varied
    verdict = page.locator(".verdict").first.inner_text()
    assert all(f"{each} has the best score in 1 of 2" in verdict for each in (STALLER, "pop-gcr"))
    leads = rows_of(table_under(page, "Who leads where"))
    assert [row[:2] for row in leads] == [["films", STALLER], ["films, noisy", "pop-gcr"]]
    assert page.locator(".section h2").all_inner_texts() == [row[0] for row in leads]
    verdict = page.locator("#section-1 .verdict").inner_text()
    assert re.fullmatch(rf"{STALLER} has the best score, .* clear \(p < 0.001\)\.", verdict)


def test_every_pair_names_the_better(page, pager):
    pairs = page.locator("details", has=page.get_by_text("Every pair, by score")).nth(1)
    pairs.locator("summary").click()
    rows = rows_of(pairs)
    assert (
        len(rows) == 6 and [row[3:] for row in rows if row[0] == STALLER] == [["< 0.001", "A"]] * 3
    )


def test_side_by_side_is_open_near_the_top_and_reads_on_a_phone(page, pager):
    page.set_viewport_size({"width": 400, "height": 800})
    page.evaluate("scrollTo(0, 0)")
    table = table_under(page, "Side by side: Score")
    for part in (table.locator("td.number").first, page.locator("#overview img")):
        box = part.bounding_box()
        assert box["y"] < 2000 and box["x"] + box["width"] <= 400
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    # A figure's smallest type is 7.5 points.
    scale = page.locator("img").first.evaluate("image => image.width / image.naturalWidth")
    assert 7.5 * 96 / 72 * scale >= 8


def test_each_table_links_its_numbers_and_score_means_one_thing(folder, page, pager):
    report = folder / "report"
    for table in page.locator(".scroll").all():
        link = table.locator("xpath=following-sibling::p[1]//a[.='CSV']").get_attribute("href")
        sheet = pd.read_csv(report / link).select_dtypes("number").to_numpy().ravel()
        for text in table.locator("td.number").all_text_contents():
            if shown := re.match(r"-?\d+\.(\d+)", text):
                assert (abs(sheet - float(shown[0])) <= 0.51 * 0.1 ** len(shown[1])).any()
    links = page.locator("a[download]").evaluate_all("all => all.map(a => a.getAttribute('href'))")
    assert {"suite.csv", "results.csv", "suite-comparisons.csv"} <= set(links)
    assert all((report / link).stat().st_size for link in links)
    on_page = float(rows_of(table_under(page, "Leaderboard"))[0][1].split()[0])
    for name in ("results.csv", "suite.csv"):
        row = pd.read_csv(report / name).query("agent == @STALLER").iloc[0]
        assert row["score"] == pytest.approx(on_page, abs=0.005)


def test_each_figure_says_which_setting_it_is_from(folder, page, pager):
    rows = load_results(folder).sections[0].rows()
    leader = rows_of(table_under(page, "Leaderboard"))[0]
    best, default = rows_of(table_under(page, "How each agent plays"))[:2]
    assert (best[1], default[1]) == (f"{leader[4]} (best of 3)", "default")
    assert best[2] == leader[3].split()[0]
    for shown, agent in ((best, f"{STALLER} ({leader[4]})"), (default, STALLER)):
        assert shown[2] == f"{rows[agent]['single_score']:.2f}"
        assert shown[3].split()[0] == f"{rows[agent]['gcr']:.1f}"
    titles = page.locator("#section-1 details h3").all_inner_texts()
    assert all(t.endswith("at default settings") for t in titles if t != "Every pair, by score")


def test_no_label_of_a_frontier_touches_a_line_or_another_label(folder):
    sections = load_results(folder).sections
    plots = [figures.frontier(each, sections).axes[0] for each in sections]
    for axes in plots:
        boxes = [text.get_window_extent() for text in axes.texts]
        paths = [line.get_transform().transform_path(line.get_path()) for line in axes.lines]
        assert not any(path.intersects_bbox(box, filled=False) for path in paths for box in boxes)
        assert all(Bbox.count_overlaps(box, boxes) == 1 for box in boxes)
    colours = [{text.get_text(): text.get_color() for text in axes.texts} for axes in plots]
    assert {"random", STALLER, "stall=12"} <= set(colours[0]) and "stall=6" not in colours[0]
    assert colours[0]["pop-gcr"] == colours[1]["pop-gcr"]
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in plots}) == 1


def test_a_walk_has_whole_names_true_distances_and_says_what_is_stale(folder, pager):
    (world,) = proactive_gym.load_worlds(proactive_gym.DEFAULT_ENV)
    kept = load_results(folder).sections[0].agents["random"][0].transcripts()
    chosen = max(kept, key=lambda each: sum(len(turn.user_topics) for turn in each.turns))
    pager.locator("select.agent").select_option("random")
    pager.locator(".episode").select_option(str(chosen.episode))
    topics = [chosen.start, *(t for turn in chosen.turns for t in (turn.topic, *turn.user_topics))]
    likings = [p for turn in chosen.turns for p in (turn.preference, *turn.user_preferences)]
    assert pager.locator(".walk b").all_inner_texts() == topics
    assert pager.locator("svg text").all_text_contents() == [f"{100 * p:.0f}" for p in likings]
    distances, seen = world.distances_to(world.topic_id(chosen.goal)), Counter()
    rows = rows_of(pager.locator(".walk"))
    for topic, row in zip(topics, rows, strict=True):
        assert row[4].rstrip("+") in ("", str(distances[world.topic_id(topic)]))
        assert ("gone stale" in row[1]) == bool(seen[topic])
        seen[topic] += 1
    assert max(seen.values()) > 1 and sum(bool(row[4]) for row in rows) == len(chosen.turns) + 1
    assert re.search(r"at or under [\d.]+, so they derail", pager.inner_text())


def test_the_kept_dialogues_are_spread_over_goals_and_outcomes(folder):
    for (run,) in load_results(folder).sections[0].agents.values():
        kept = run.transcripts()
        assert len({each.goal for each in kept[:30]}) == 30
        assert {each.outcome for each in kept} == set(run.episodes["outcome"])
        assert len(kept) == 30 + len({e.outcome for e in kept} - {e.outcome for e in kept[:30]})


def test_any_dialogue_can_be_shown(folder, pager, capsys):
    agent = proactive_agents.load(STALLER, stall=6, radius=4)
    played = proactive_gym.evaluate(agent, transcripts=1000).transcripts
    (truth,) = (each for each in played if each.episode == EPISODE)
    name = f"{STALLER} (stall=6, radius=4)"
    (run,) = load_results(folder).sections[0].agents[name]
    (rebuilt,) = dialogues.rebuild(run, [EPISODE])
    assert proactive_gym.replay(rebuilt).turns == truth.turns
    assert pager.locator(".episode").input_value() == str(EPISODE)
    pager.locator("select.agent").select_option(name)
    assert pager.locator(".agent b").all_inner_texts() == [turn.topic for turn in truth.turns]
    assert main(["report", str(folder), "--dialogues", "99999"]) == 2
    assert "episode 99999 can't be shown" in capsys.readouterr().err


def test_back_goes_to_the_dialogue_before_and_a_link_comes_back(page, pager):
    shown = []
    for _ in range(2):
        shown.append(pager.locator(".task").inner_text())
        pager.locator(".next").click()
    last, address = pager.locator(".panes").inner_text(), page.url
    for earlier in reversed(shown):
        page.go_back()
        pager.get_by_text(earlier).wait_for()
    page.goto("about:blank")
    page.goto(address)
    assert pager.locator(".panes").inner_text() == last


def test_the_focus_and_the_user_stay_and_the_link_shows(page, pager):
    before = pager.locator(".task").inner_text()
    pager.locator(".episode").press("ArrowDown")
    assert pager.locator(".task").inner_text() != before
    assert page.evaluate("document.activeElement.className") == "episode"

    pager.locator(".filter").select_option("success")
    task = pager.locator(".task").inner_text()
    pager.locator("select.agent").select_option("random")
    assert pager.locator(".task").inner_text() == task
    assert pager.locator(".position").inner_text().startswith("The same user as before")
    pager.locator(".other").select_option("pop-gcr")
    assert pager.locator(".task").all_inner_texts() == [task] * 2

    pager.locator(".permalink").click()
    pager.locator(".position").get_by_text(page.url).wait_for()


def test_a_quit_is_explained_and_next_stays_put(folder, page, pager):
    pager.locator("select.agent").select_option("pop-gcr")
    pager.locator(".filter").select_option("quit")
    kept = load_results(folder).sections[0].agents["pop-gcr"][0].transcripts()
    shown = next(e for e in kept if str(e.episode) == pager.locator(".episode").input_value())
    end, limit = 100 * shown.turns[-1].satisfaction, 40 / shown.tolerance
    assert f"ends at {end:.1f}, at or under {limit:.1f}, so they quit" in pager.inner_text()

    pager.locator(".filter").select_option("all")
    button = pager.locator(".next")
    button.evaluate("button => button.scrollIntoView()")
    box = button.bounding_box()
    for _ in range(12):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        assert button.bounding_box() == box


def test_contents_visible_scrolling_and_a_line_on_each_track_and_agent(page, pager):
    assert pager.is_visible() and not page.locator("#section-2 .pager").is_visible()
    assert "A generated graph of films" in page.inner_text("#section-2 > summary")
    agents = page.inner_text("#agents")
    assert "The neighbour closest to the goal" in agents and "In full: pop-us" in agents
    assert {"GCR", "Best single", "Success@8 %"} <= set(page.locator("dt").all_inner_texts())
    page.set_viewport_size({"width": 400, "height": 800})
    wide = page.locator("#section-1 .wider").first
    assert "Scroll sideways" in wide.evaluate("t => getComputedStyle(t, '::before').content")
    wide.evaluate("table => table.scrollTo(2000, 0)")
    assert 0 <= wide.locator("td").first.bounding_box()["x"] < 30


def test_the_files_of_two_sections_can_be_told_apart(folder):
    names = [path.name for path in (folder / "report").rglob("*.*") if path.is_file()]
    assert len(names) == len(set(names)) and "2-films-noisy-frontier.pdf" in names
    for section in load_results(folder).sections:
        assert figures.success_by_turn(section).get_suptitle().startswith(section.title)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_tables_fit_a_page(folder, tmp_path, packages):
    tables = [path.read_text("utf-8") for path in (folder / "report").rglob("*.tex")]
    assert len(tables) > 10
    if "graphicx" in packages:
        rows = [[LONG, *[Number(100.0, 2, 99.0, 101.0)] * 12]] * 25
        tables.append(to_latex(Table("", "", ["Agent", *["navigator"] * 12], [rows])))
    else:  # Nothing can shrink, so only the overview is sure to fit.
        tables = [(folder / "report/side-by-side.tex").read_text("utf-8")]
    body = "".join(rf"\begin{{table}}{t}\caption{{Ours}}\end{{table}}\clearpage" for t in tables)
    start = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{body}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log and b"Float too large" not in log
