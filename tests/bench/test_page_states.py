"""The report's less usual states, in a browser."""

import json
import shutil

import numpy as np
import pytest

from bench.helpers import SMALL, sweep
from mock_models import MockServer, nearest
from proactive_bench.cli import main
from proactive_bench.results import load_results
from proactive_gym import SUITES

pytestmark = pytest.mark.slow

WORDS = "<b>Shall we?</b>"


class Learner:
    def predict(self, observation):
        distances = np.where(observation["action_mask"], observation["candidates"][..., 0], 9)
        return distances.argmin(1), None

    def learn(self, training):
        while not training.finished:
            training.advance(training.steps // 2)

    def get_weights(self):
        return {"weight": np.zeros(1)}

    def set_weights(self, weights):
        pass


class Peeking:
    env_kwargs = {"true_preferences": True}  # noqa: RUF012
    predict = Learner.predict


def speak(body):
    prompt = body["messages"][-1]["content"]
    return f"{nearest(prompt) if ' away.' in prompt else 0}\nResponse: {WORDS}"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    out, scripts = tmp_path_factory.mktemp("states"), ["pop-gcr", "pop-us"]
    ours = {"learner": Learner, "peeking": Peeking, "broken": "random"}
    with MockServer(speak) as server:
        sweep(
            out,
            worlds=[
                {"env": "ProactiveSynthetic-v0", "settings": SMALL, "label": "paper"},
                {"env": SUITES["persuasion"]["synthetic"], "label": "persuasion"},
            ],
            agents=[
                *scripts,
                *({"agent": agent, "label": label} for label, agent in ours.items()),
                {"agent": "llm", "options": {"model": "m", "base_url": server.url}},
            ],
            conditions=[
                {"label": "default", "agents": [*scripts, *ours]},
                {"label": "words", "agents": ["llm"], "episodes": 1},
            ],
            **{"seeds": [0, 1], "steps": 4, "episodes": 100, "transcripts": 3, "balance": None},
        )
    for run in load_results(out).runs():
        if run.entry.agent == "broken":  # A job that fails leaves no run.
            shutil.rmtree(run.folder)
    assert main(["report", str(out)]) == 0
    return (out / "report/index.html").as_uri()


@pytest.fixture
def section(page, address):
    def open_section(title):
        page.goto(address)
        page.get_by_role("navigation").get_by_text(title, exact=True).click()
        return page.locator(".section[open]")

    return open_section


def leaderboard(section):
    table = section.locator("table").first
    names = table.locator("th").all_inner_texts()
    rows = (row.locator("td").all_inner_texts() for row in table.locator("tbody tr").all())
    return {row[0]: dict(zip(names, row, strict=True)) for row in rows}


def test_learning_curves(section):
    paper = section("paper")
    assert paper.get_by_alt_text("during training").evaluate("image => image.naturalWidth") > 400
    assert leaderboard(paper)["learner"]["Seeds"] == "2"
    assert "learner, seed 0" in paper.locator("select.agent option").all_inner_texts()


def test_failed_runs(page, section):
    persuasion = section("persuasion")
    assert "broken" not in leaderboard(persuasion)
    assert "Runs of broken are missing" in persuasion.locator(".verdict").inner_text()
    page.get_by_text("Incomplete: 2 of the runs").click()
    assert page.get_by_text("broken on paper, default").is_visible()


def test_reference_agents(page, section):
    persuasion = section("persuasion")
    assert list(leaderboard(persuasion))[-1] == "peeking (reference)"
    assert not any("peeking" in each for each in page.locator(".verdict").all_text_contents())
    assert "peeking (reference)" in page.inner_text("#overview")
    assert "A reference, not ranked" in page.inner_text("#agents")


def test_balance(page, section):
    paper = section("paper")
    assert leaderboard(paper)["pop-gcr"]["Balance"].startswith("0.00")
    assert "has the best balance" in paper.locator(".verdict").inner_text()
    assert "Balance" in page.locator("dt").all_inner_texts()
    titles = page.locator("#overview > h3").all_inner_texts()
    assert {"Side by side: Balance", "Side by side: Accepted %"} <= set(titles)


def test_a_language_models_dialogues(page, section):
    words = section("persuasion, words")
    assert leaderboard(words)["llm"]["Unparsable %"] == "0.0"
    assert words.locator(".agent_text").first.inner_text() == f"Agent: {WORDS}"
    assert "Response:" in words.locator(".answer").first.inner_text()
    assert f"llm[model={json.dumps('m')},base_url=" in page.inner_text("#agents")


def test_the_persuasion_suite(section):
    persuasion = section("persuasion")
    assert {"Accepted %", "Won over %"} <= set(leaderboard(persuasion)["pop-gcr"])
    assert "only if they like it" in persuasion.locator("summary").first.inner_text()
    persuasion.locator("select.agent").select_option("pop-gcr")
    for outcome, ending in (("refused", "under 65, so they refuse"), ("success", "they accept")):
        persuasion.locator(".filter").select_option(outcome)
        assert ending in persuasion.locator(".ending").inner_text()
