"""A study's report, from scripted participants whose true effects are known."""

import csv
import random
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import proactive_agents
import proactive_gym
from bench.study.helpers import CHAIN, TASKS
from participants import Visitor
from proactive_bench.cli import main
from proactive_bench.study import analysis, exports, tables
from proactive_bench.study.records import COUNTED, Measure, load_records
from proactive_gym.registry import PERSUADABLE
from proactive_gym.text.likings import point_of
from proactive_gym.worlds.world import hidden

pytestmark = pytest.mark.slow
SHARE, SCALE = Measure("accepted", "Accepted %", 0, 100), Measure("liking", "Liking", 1, 5)
SETTINGS = {"triples": "chain.tsv", "embedding": "projection", "acceptance": 0.5, "leaving": 0.1}


def saying(words):
    return {"agent": "studied:saying", "label": words, "options": {"words": words}}


def later(study):
    """As of when those who stopped have dropped out."""
    return load_records(study.store, time.time() + 3600)


def read(name):
    return pd.read_csv(f"out/report/{name}.csv")


def test_known_effects_are_found_and_no_others(serve, page):
    agents = [saying("=warm"), saying("<i>cold</i>")]
    study, rng = serve(agents=agents, settings=SETTINGS, simulated_users=20), random.Random(0)
    for number in range(40):
        visitor, mood = Visitor(study.url, f"?id=-{number}").begin(), rng.choice([-1, 0, 1])
        while visitor.stage != "finished":
            is_warm = "warm" in visitor.page
            rating = 3 + mood + (1 if is_warm else -1) * rng.randrange(2)
            accepts = rng.random() < (0.8 if is_warm else 0.2)
            visitor.answer(rating, accepts, rng.randint(1, 5), text="=cmd()", q3="@SUM(1)")
    assert main(["report", "out"]) == 0

    tests = read("csv/tests").set_index("Measure")
    for measure, truth in {"Accepted %": 60, "Liking": 1, "enjoyed": 0}.items():
        assert tests.at[measure, "People low"] < truth < tests.at[measure, "People high"]
    assert [*tests.index[tests["Holm's p"] < 0.05]] == ["Accepted %", "Liking"]
    # Pairing takes out each one's mood, which would otherwise double this.
    assert tests.at["Liking", "People high"] - tests.at["Liking", "People low"] < 0.35
    shown = read("csv/agents").set_index(["Agent", "Users"]).loc["'=warm"]
    assert shown.at["People", "Accepted % low"] < 80 < shown.at["People", "Accepted % high"]
    assert shown["Turns"]["People"] == 3 and shown["Left %"]["People"] == 0
    assert shown["Left %"]["People − simulated"] == -shown["Left %"]["Simulated"] < -5

    turns = read("turns")
    assert len(turns) == 40 * 2 * 3 and {*turns["text"]} == {"'=cmd()"}
    assert {*read("dialogues")["answer_comment"]} == {"'@SUM(1)"}
    for path in Path("out/report").rglob("*.csv"):
        cells = [cell for row in csv.reader(path.open(encoding="utf-8")) for cell in row]
        assert not any(cell.startswith(("=", "@", "+")) for cell in cells), path
        assert ("'-39" in cells) == (path.name == "participants.csv")
    if shutil.which("pdflatex"):
        inputs = "".join(rf"\input{{{path}}}" for path in Path("out/report").glob("*.tex"))
        preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
        Path("paper.tex").write_text(rf"{preamble}{inputs}\end{{document}}")
        subprocess.run(["pdflatex", "-interaction=batchmode", "paper"], check=True)
    page.goto(Path("out/report/index.html").absolute().as_uri())
    assert "accepted =warm's goal more than <i>cold</i>'s" in page.inner_text(".verdict")
    assert page.locator("i").count() == 0 and page.locator("img").count() == 1

    world = proactive_gym.load_world(
        "ProactiveGraph-v0", **SETTINGS, ratings="out/report/likings.csv"
    )
    likings = read("likings")
    assert "'=1+1" in {*likings["topic"]} and not likings.duplicated(["participant", "topic"]).any()
    assert hidden(world).summary["ratings"] == (likings["rating"] != "neutral").sum() > 100


def test_predictions_are_the_simulators_on_the_peoples_own_tasks(serve):
    study = serve(
        agents=["pop-gcr"], dialogues=1, settings=SETTINGS, simulated_users=300, questions=[]
    )
    for _ in range(2):
        Visitor(study.url).begin().until("finished")
    records = later(study)
    assert tables.all_tables(records)["answers"] is None
    found = tables.estimates(records, records.dialogues).query("side == 'Simulated'")
    by_task = records.simulated.groupby("task")["liking"].mean()
    assert found.set_index("measure").at["liking", "value"] == pytest.approx(by_task[:2].mean())

    Path("pairs.csv").write_text(
        "start,goal,split\nDune,Alien,train\nDune,Heat,valid\n"
        + "".join(f"{each['start']},{each['goal']},test\n" for each in TASKS[:2])
    )
    settings = {
        **PERSUADABLE,
        **SETTINGS,
        "pairs": "pairs.csv",
        "episodes": 300,
        "transcripts": 300,
    }
    report = proactive_gym.evaluate(
        proactive_agents.load("pop-gcr"), "ProactiveGraph-v0", **settings
    )
    liking = np.mean(
        [np.mean([point_of(t.preference) for t in d.turns]) for d in report.transcripts]
    )
    expected = [report.success_rate, liking, report.turns, report.quit_rate]
    assert np.all(abs(found["value"] - expected) < 2 * (found["high"] - found["value"]))


def test_closing_the_page_counts_as_leaving_and_repeats_do_not_count(serve):
    study = serve(agents=[saying("pushy")], dialogues=2)
    assert main(["report", "out", "--out", "out"]) == 2
    assert main(["report", "out"]) == 0 and read("turns").empty
    Visitor(study.url).load().press("consent")
    first_browser = Visitor(study.url, "?id=ann").load().press("consent")
    for link in ("?id=ann", "?id=Ann", ""):
        Visitor(study.url, link).begin().answer(0).until("finished")
    first_browser.press("next")
    for _ in range(2):
        Visitor(study.url).begin().answer(1)
    now, records = load_records(study.store, time.time()), later(study)
    assert "3 participant(s) may still be at work" in tables.warnings(now)[0]
    statuses = ["never began", *["repeat", "finished"] * 2, "dropped out", "dropped out"]
    assert [*records.participants["status"]] == statuses
    made = tables.all_tables(records)
    everybody, finished = (made[name].blocks[0][0][2:6] for name in ("agents", "agents-finished"))
    assert [cell.value for cell in everybody] == [50, 2.5, 2.5, 50]
    assert [cell.value for cell in finished] == [100, 4, 3, 0]
    assert not any(cell.interval for cell in everybody)
    assert "no intervals or tests" in tables.warnings(records)[0]
    exported = exports.tables(records)
    assert exported["turns.csv"]["unknown"].sum() == 3 and len(exported["turns.csv"]) == 3 * 6 + 5
    counted = records.participants.query(f"status in {COUNTED}")["code"]
    assert {*exported["likings.csv"]["participant"]} == {*counted}
    assert {*exported["likings.csv"]["topic"]} < {*CHAIN}


@pytest.mark.parametrize(
    ("count", "measure", "chances"),
    [(6, SHARE, (0.5, 0.2)), (20, SHARE, (0.15, 0.05)), (12, SCALE, (0.8, 0.5))],
)
def test_intervals_cover_and_tests_keep_their_level(count, measure, chances):
    rng, trials, found = np.random.default_rng(count), 800, []
    steps, span = (2, 100) if measure.is_share else (8, 4)
    for _ in range(trials):
        habit = rng.uniform(-1, 1, count) * min(*chances, 1 - max(chances))
        first, second, twin = (
            pd.Series(measure.low + span * rng.binomial(steps, chance + habit) / steps)
            for chance in (*chances, chances[0])
        )
        mean = analysis.estimate(first, measure)
        lead, none = (analysis.paired_difference(first - each, measure) for each in (second, twin))
        truths = measure.low + span * chances[0], span * (chances[0] - chances[1])
        misses = [
            x.low > truth or x.high < truth for x, truth in zip((mean, lead), truths, strict=True)
        ]
        found.append([*misses, none.p < 0.05])
    assert np.all(np.mean(found, axis=0) < 0.05 + 2.5 * np.sqrt(0.05 * 0.95 / trials))


def test_unanimous_answers_give_no_false_certainty():
    same = pd.Series([0.0] * 8)
    assert analysis.estimate(same, SHARE).high > 25
    assert analysis.paired_difference(same, SHARE)[1:] == (
        pytest.approx(-24, abs=1),
        pytest.approx(24, abs=1),
        1,
    )
    assert np.isnan(analysis.estimate(same + 4, SCALE).low)
    assert analysis.paired_difference(same + 1, SCALE).p == 2 / 2**8
    mixed = pd.Series([100.0] * 20 + [-100] * 10 + [0] * 30)
    exact = scipy.stats.binomtest(20, 30).pvalue
    assert analysis.paired_difference(mixed, SHARE).p == pytest.approx(exact, abs=0.007)
