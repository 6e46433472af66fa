"""A study's file, its counterbalancing and its command."""

import itertools
import random
import re
import sqlite3
import sys
import tomllib
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from bench.study.helpers import AGENTS, CHAIN, TASKS, write_study
from participants import Visitor, study_command
from proactive_bench.cli import build_parser, main
from proactive_bench.study import asset, folder
from proactive_bench.study.flow import Flow
from proactive_bench.study.materials import load_materials
from proactive_bench.study.sequences import agent_orders, all_sequences

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("workdir")]
COMMAND = ["study", "study.toml", "--out", "out", "--port", "0"]


@pytest.mark.parametrize(
    ("language", "known"), [(None, "The Avengers"), ("zh", "中国国家博物馆")], ids=["en", "zh"]
)
def test_agents_and_consent_are_enough(real_data, language, known):
    unset = dict.fromkeys(["world", "settings", "tasks", "dialogues"])
    design = load_materials(
        write_study(agents=["pop-gcr", "ipg"], language=language, **unset)
    ).design
    topics = [topic for task in design["tasks"] for topic in task.values()]
    assert known in topics and len(set(topics)) == 24
    assert (design["dialogues"], design["max_turns"], design["may_refuse"]) == (4, 12, True)
    assert len(design["questions"]) == 4


def test_the_language_follows_the_world_and_both_have_every_text():
    names = [f"{letter}山" for letter in "东南西北中上下左右前后内"]
    assert load_materials(write_study(names, tasks=None, n_tasks=2, settings={
        "triples": "chain.tsv", "embedding": "projection", "split": "train"
    })).design["language"] == "zh"  # fmt: skip
    english, chinese = (tomllib.loads(asset(f"{name}.toml")) for name in ("en", "zh"))
    assert english.keys() == chinese.keys()
    assert all(re.search("[一-鿿]", str(text)) for text in chinese.values())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"consent": None}, "the study has no consent"),
        ({"consent": " "}, "consent in the study must not be empty"),
        ({"agents": None, "agent": ["ipg"]}, "unknown key 'agent' in the study; did you mean"),
        ({"agents": ["pop-gcx"]}, "did you mean pop-gcr"),
        ({"agents": ["ipg", "ipg"]}, "2 agents are called 'ipg'"),
        ({"agents": ["oracle"]}, "oracle: This agent reads a simulated user's true preferences"),
        ({"agents": [{"agent": "ipg", "consent": "x"}]}, "belongs at the top"),
        ({"speaker": {"modle": "x"}}, "A speaker needs its model's name"),
        ({"dialogues": 3}, "must be a multiple of 2"),
        ({"dialogues": 6}, "6 dialogues need as many tasks, and there are 4"),
        ({"tasks": [*TASKS, {"start": "Alien", "goal": "Dunne"}]}, "Did you mean 'Dune'"),
        ({"tasks": [*TASKS, {"start": "Heat", "goal": "Dune"}]}, "2 goals are called 'Dune'"),
        ({"tasks": [*TASKS, {"start": "Heat", "goal": "Heat"}]}, "starts at its goal"),
        ({"tasks": [["Alien", "Dune"]]}, "task 1 must be a table with start and goal"),
        ({"tasks": None, "n_tasks": 50}, "tasks that share no topic"),
        ({"questions": [{"text": "Why?", "kind": "essay"}]}, "must be 'scale' or 'text'"),
        ({"questions": ["A", {"text": "B", "name": "q1"}]}, "2 questions are called 'q1'"),
        ({"goal_question": "Well?"}, "must hold {topic}"),
        ({"max_participants": 10**6}, "must be at most 10000"),
        ({"version": 2}, "upgrade proactive-gym"),
    ],
)
def test_the_file_is_checked_before_anything_starts(capsys, keys, message):
    write_study(**keys)
    assert main(COMMAND) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize("n_agents", range(2, 9))
def test_each_agent_comes_equally_often_in_each_place_after_each_other_and_on_each_task(n_agents):
    orders = agent_orders(n_agents)
    follows = Counter(pair for order in orders for pair in itertools.pairwise(order))
    assert len(follows) == n_agents * (n_agents - 1) and len({*follows.values()}) == 1
    sequences = all_sequences(n_agents, 17, 2 * n_agents)
    assert all(len({task for _, task in each}) == 2 * n_agents for each in sequences)
    for some, n_tasks in ((sequences, 17), (sequences[: len(orders)], 1)):
        cells = Counter((*pair, place) for each in some for place, pair in enumerate(each))
        assert len(cells) == n_agents * n_tasks * 2 * n_agents and len({*cells.values()}) == 1


def test_those_who_finish_are_balanced_though_one_order_drives_people_away():
    materials, now, rng = load_materials(write_study()), [0.0], random.Random(0)
    with folder.running(materials, None) as store:
        flow = Flow(materials, store, lambda: now[0])
        for key in map(str, itertools.count()):
            now[0] += 600
            flow.enrol(key, None)
            person = flow.screen(key).person
            if rng.random() > (0.6 if person["sequence"] % 2 else 0.1):
                store.update("participants", {"number": person["number"]}, finished=now[0])
            counts = store.rows("SELECT count(finished) FROM participants GROUP BY sequence")
            if int(key) > 100:
                break
    finished = [count for (count,) in counts]
    assert len(finished) == 8 and max(finished) - min(finished) <= 2
    assert abs(sum(finished[::2]) - sum(finished[1::2])) <= 4 < 60 < sum(finished)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda: write_study(consent="May we, please?"), "consent changed"),
        (lambda: write_study(tasks=TASKS[::-1]), "tasks changed"),
        (lambda: write_study([*CHAIN, "Up"]), "the world's content"),
        (lambda: Path("studied.py").write_text(f"{AGENTS}\nEDITED = 1\n"), "agents changed"),
    ],
)
def test_a_changed_design_is_refused(capsys, change, named):
    with folder.running(load_materials(write_study()), Path("out")):
        change()
    assert main(COMMAND) == 2
    assert named in capsys.readouterr().err


def test_what_is_no_part_of_the_design_may_change():
    for keys in ({}, {"max_participants": 5, "completion_code": "NEW", "contact": "Write to us."}):
        with folder.running(load_materials(write_study(**keys)), Path("out")) as store:
            code = store.fact("completion_code")
    assert code == "NEW"


def test_a_folder_has_one_server_and_a_store_has_a_version(capsys):
    with folder.running(load_materials(write_study()), Path("out")):
        assert main(COMMAND) == 2
    assert "another command is writing" in capsys.readouterr().err
    with closing(sqlite3.connect("out/study.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        database.execute("PRAGMA user_version = 2")
    assert main(COMMAND) == main(["report", "out"]) == 2
    assert capsys.readouterr().err.count("newer than this release's 1") == 2
    Path("out/study.sqlite").write_text("Somebody's notes. " * 99)
    assert main(COMMAND) == 2 and "is not ours" in capsys.readouterr().err
    assert Path("out/study.sqlite").read_text() == "Somebody's notes. " * 99


def test_without_the_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "python_multipart", None)
    monkeypatch.delitem(sys.modules, "proactive_bench.study.app")
    monkeypatch.delattr("proactive_bench.study.app")
    assert main(COMMAND) == 2
    assert "the study extra" in capsys.readouterr().err


def test_a_kill_loses_nothing_and_the_same_command_resumes():
    assert build_parser().parse_args(COMMAND).host == "127.0.0.1"
    write_study(completion_code="DONE", simulated_users=3)
    with open("log", "w") as log, study_command(*COMMAND[1:4], stderr=log) as (_, url):
        assert url.startswith("http://127.0.0.1:")
        before = Visitor(url, "?id=ann").begin().answer(text="first")
        before.request("/nowhere", {})
        form = before.form("send", rating=2, text="second")
        assert before.request("/", form)[0] == 303  # The agent is yet to answer that.
    assert "127.0.0.1" not in Path("log").read_text()
    assert not any(b"127.0.0.1" in path.read_bytes() for path in Path("out").glob("study*"))
    with study_command(*COMMAND[1:4]) as (_, url):
        after = Visitor(url, cookie=before.cookie)
        after.request("/", form)  # As a reload sends it again.
        assert after.load().topic == "Dune" and "Nothing" not in after.page
        assert "DONE" in after.until("finished").page
    with closing(sqlite3.connect("out/study.sqlite")) as database:
        turns = database.execute("SELECT rating, text FROM turns WHERE place = 1").fetchall()
        assert turns == [(4, "first"), (2, "second"), (4, "")]
        assert database.execute("SELECT count(*) FROM simulated").fetchone() == (2 * 4 * 3,)


def test_on_ones_own_graph_simulated_users_may_refuse_and_leave_as_people_may():
    own = {"triples": "chain.tsv", "embedding": "projection", "leaving": 0.1}
    traits = load_materials(write_study(settings=own)).conversation(0, 0, 0).settings.traits
    assert (traits.acceptance, traits.influence, traits.leaving) == (0.65, 0.3, 0.1)
