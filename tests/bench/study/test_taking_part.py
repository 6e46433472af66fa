"""What a participant can do, and what they can't learn, lose or break."""

import json
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bench.study.helpers import TASKS, column, write_study
from mock_models import MockServer
from participants import Visitor, study_command
from proactive_bench.cli import main
from proactive_bench.study import app, moves
from proactive_gym import Conversation
from proactive_gym.utils.files import cache_dir

pytestmark = pytest.mark.slow


def test_the_whole_way(serve):
    study = serve(completion_code="C0DE", debriefing="Ask **us**.")
    visitor = Visitor(study.url, "?PROLIFIC_PID=abc123&STUDY_ID=9").load()
    assert "May we?" in visitor.page and column(study, "SELECT 1 FROM participants") == []
    assert visitor.press("consent").press("next").topic == "Brazil"
    visitor.press("ask", rating=0, text="never seen it")
    assert "Brazil is like Casablanca" in visitor.page and "never seen it<" in visitor.page
    visitor.answer(0, text="never seen it").answer(5)
    assert visitor.topic == "Dune" and visitor.stage == "reply"
    assert "recommends “Dune”" in visitor.answer(2).page
    visitor.press("refuse").answer(opinion=2, q3="so-so")
    assert "C0DE" not in "".join(page for *_, page in visitor.received)
    visitor.until("finished")
    assert all(text in visitor.page for text in ("C0DE", "were steering", "<strong>us</strong>"))
    assert column(study, "SELECT recruiting_id FROM participants") == ["abc123"]
    assert column(study, "SELECT rating FROM turns") == [0, 5, 2, 4, 4, 4]
    dialogues = study.store.rows("SELECT agent, outcome, answers, state FROM dialogues")
    assert [tuple(each)[:2] for each in dialogues] == [(0, "refused"), (1, "success")]
    answers = {"enjoyed": 2, "natural": 2, "attentive": 2, "comment": "so-so"}
    assert json.loads(dialogues[0]["answers"]) == answers
    told = Conversation.from_json(lambda _: 0, dialogues[0]["state"]).transcript().turns
    assert [(turn.preference, turn.user_text) for turn in told] == [
        (None, "never seen it"),
        (pytest.approx(0.9), ""),
    ]
    assert told[0].asides[0] == ("user", "Tell me about “Brazil”.")


def test_changing_the_subject_and_raising_the_goal(serve):
    visitor = Visitor((study := serve()).url).begin()
    assert [*visitor.search("  PROFESSIONAL leon")] == ["Léon: The Professional"]
    assert [*visitor.search("al")] == ["Alien", "Léon: The Professional"] and visitor.search(
        "zebra"
    ) == {}
    assert "choose one of the search" in visitor.answer(query="fargo").page
    visitor.answer(1, query="fargo", topic=visitor.search("fargo")["Fargo"])
    assert (visitor.stage, visitor.topic) == ("raised", "Fargo")
    assert visitor.answer(5).topic == "Élite"
    visitor.answer(topic=visitor.search("dune")["Dune"])
    assert (visitor.stage, visitor.topic) == ("raised", "Dune")
    assert visitor.answer(3).stage == "decision"
    visitor.press("accept")
    stored = study.store.rows("SELECT rating, raised, raised_rating, accepted FROM turns")
    assert [*map(tuple, stored)] == [(1, "Fargo", 5, None), (4, "Dune", 3, 1)]


@pytest.mark.parametrize(
    ("turns", "rating", "stage", "outcome"),
    [
        (0, {}, "questions", "quit"),
        (2, {}, "questions", "quit"),
        (2, {"rating": 4}, "decision", None),
    ],
)
def test_leaving(serve, turns, rating, stage, outcome):
    visitor = Visitor((study := serve()).url).begin()
    for _ in range(turns):
        visitor.answer()
    assert visitor.press("leave", text="bye", **rating).stage == stage
    assert column(study, "SELECT outcome FROM dialogues") == [outcome]
    assert column(study, "SELECT text FROM turns")[-1] == "bye"
    visitor.until("finished")


def test_running_out_of_turns_tells_no_goal(serve):
    visitor = Visitor((study := serve(max_turns=2)).url).begin().until("finished")
    assert column(study, "SELECT outcome FROM dialogues") == ["timeout"] * 2
    assert not any("Dune" in page or "Élite" in page for *_, page in visitor.received)


def test_every_byte_is_the_same_whatever_the_agent_and_the_goal(serve):
    def received(out, agent, goal):
        tasks = [{"start": "Alien", "goal": goal}]
        visitor = Visitor(serve(out, agents=[agent], tasks=tasks, dialogues=1).url).begin()
        visitor.press("ask").answer().press("search", query="a").answer().press("ask")
        visitor.search("e")
        assert visitor.press("accept").press("send").topic == "Dune"
        return [
            (
                status,
                [(k, len(v) if k in ("date", "set-cookie") else v) for k, v in headers],
                page.replace(visitor.code, ""),
            )
            for status, headers, page in visitor.received
        ]

    assert received("one", "pop-gcr", "Dune") == received("two", "studied:nearest", "Gravity")


def test_double_clicks_reloads_and_second_tabs_count_once(serve):
    study = serve()
    first = Visitor(study.url).load()

    def at_once(form):
        with ThreadPoolExecutor(4) as pool:
            tabs = [Visitor(study.url, cookie=first.cookie) for _ in range(4)]
            assert {*pool.map(lambda tab: tab.request("/", form)[0], tabs)} == {303}
        assert "out of date" not in first.load().load().page

    at_once(first.form("consent"))
    at_once(first.form("next"))
    second = Visitor(study.url, cookie=first.cookie).load()
    at_once(first.form("send", rating=5, text="once"))
    assert "out of date" in second.answer(1).page and second.topic == first.topic == "Casablanca"
    at_once(first.until("decision").form("accept"))
    at_once(first.form("next", q0=1, q1=2, q2=3))
    assert column(study, "SELECT rating FROM turns") == [5, 4, 4, None]
    assert column(study, "SELECT participant FROM dialogues") == [1, 1]


def test_many_at_once_are_balanced_and_each_keeps_their_own_answers(serve):
    def take_part(number):
        Visitor(study.url, f"?id={number}").begin().until("finished", text=str(number))

    study = serve()
    with ThreadPoolExecutor(16) as pool:
        [*pool.map(take_part, range(16))]
    own = "FROM turns JOIN participants ON number = participant AND text = recruiting_id"
    assert column(study, f"SELECT count(*) {own} GROUP BY number") == [6] * 16
    assert column(study, "SELECT count(*) FROM dialogues GROUP BY agent, task, place") == [2] * 16


def test_a_recruiting_id_opens_nothing_and_shows_nothing(serve):
    study = serve()
    owner = Visitor(study.url, "?id=ann").begin().answer(text="private")
    other, stranger = (Visitor(study.url, f"?id={name}").load() for name in ("ANN", "bob"))
    assert other.page == stranger.page
    pages = [each.press("consent").page.replace(each.code, "") for each in (other, stranger)]
    assert pages[0] == pages[1] and other.code != owner.code
    assert "private" not in "".join(page for *_, page in other.until("finished").received)
    assert owner.load().topic == "Casablanca"
    assert column(study, "SELECT is_repeat FROM people") == [0, 1, 0]
    assert column(study, "SELECT sequence FROM people") == [0, 1, 1]  # A repeat takes no place.
    name = owner.cookie.partition("=")[0]
    for guess in (owner.code, "ann", *column(study, "SELECT key_hash FROM participants")):
        assert Visitor(study.url, cookie=f"{name}={guess}").load().stage == "consent"
    shared = Visitor(study.url, "?id=cat", owner.cookie).load()
    assert shared.status == 409 and owner.code not in shared.page


def test_links_and_cookies(serve):
    url = serve(id_parameter="pid").url
    for link in ("", "?id=ann", "?pid={{%25PID%25}}", f"?pid={'a' * 101}"):
        assert "link is incomplete" in Visitor(url, link).load().page
    assert "needs a cookie" in Visitor(url, "?pid=ann").press("consent").page
    visitor = Visitor(url)
    visitor.request("/?PID=ann", X_Forwarded_Proto="https")
    cookie = dict(visitor.received[0][1])["set-cookie"]
    assert all(word in cookie for word in ("HttpOnly", "Secure", "SameSite=lax"))
    form = {"action": "consent"}
    assert visitor.request("/?pid=ann", form, Sec_Fetch_Site="same-site")[0] == 403


def test_no_results_are_served(serve):
    visitor = Visitor(serve().url).begin()
    for path in ("study.sqlite", "report/index.html", "../study.toml", "out", "docs", "wait/"):
        assert visitor.request(f"/{path}")[0] == 404


def test_bad_forms_come_back_and_store_nothing(serve):
    visitor = Visitor((study := serve()).url).begin()
    for fields in (
        {"rating": 6},
        {"rating": "٣"},
        {"topic": 12},
        {"topic": -1},
        {"text": "x" * 1001},
    ):
        assert 'role="alert"' in visitor.answer(**fields).page
    assert "x" * 1001 in visitor.page
    assert column(study, "SELECT replied FROM turns") == [None]
    visitor.answer(text="好\r\n\x00" * 499 + "好").until("questions")
    assert column(study, "SELECT text FROM turns")[0] == "好\n" * 499 + "好"
    assert "answer each question" in visitor.press("next", q0=1, q3="kept").page
    assert "kept<" in visitor.page and column(study, "SELECT answers FROM dialogues") == [None]


def test_limits(serve, monkeypatch):
    monkeypatch.setattr(app, "REQUESTS_A_MINUTE", 20)
    monkeypatch.setattr(app, "CONSENTS_A_MINUTE", 3)
    study = serve(max_participants=2)
    hasty, calm, *late = (Visitor(study.url).load() for _ in range(4))
    for visitor in (hasty, calm, *late):
        visitor.press("consent")
    assert [visitor.status for visitor in late] == [403, 429] and "is full" in late[0].page
    assert [hasty.load().status for _ in range(20)] == [200] * 19 + [429]
    assert calm.press("next").stage == "reply"
    too_long = {"Content-Length": str(app.MAX_BODY_BYTES + 1)}
    assert calm.request("/", {}, **too_long)[0] == 413
    with socket.create_connection((calm.connection.host, calm.connection.port)) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nHost: a\r\nX: " + b"x" * 20_000)
        assert connection.recv(12).startswith(b"HTTP/1.1 4")


def test_a_slow_or_broken_agent_holds_up_nobody_else(serve, monkeypatch, capsys):
    monkeypatch.setattr(moves, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(app, "PATIENCE_SECONDS", 0.05)
    study = serve(agents=["studied:gated", "pop-gcr"])
    Path("closed").touch()
    slow = Visitor(study.url).begin(patient=False)
    assert "is thinking" in slow.page
    Visitor(study.url).begin().until("questions")
    impatient = Visitor(study.url).begin(patient=False)
    assert impatient.press("leave").stage == "questions"
    Path("broken").touch()
    Path("closed").unlink()
    assert slow.request("/wait")[0] == 204 and "gated has broken" in capsys.readouterr().err
    assert slow.load(patient=False).stage == "waiting" and "gated" not in slow.page
    Path("broken").unlink()
    assert slow.load().topic == "Brazil"
    assert column(study, "SELECT outcome FROM dialogues") == [None, "success", "quit_waiting"]
    assert column(study, "SELECT DISTINCT participant FROM turns ORDER BY 1") == [1, 2]


def test_min_delay_makes_every_agent_look_slow(serve, monkeypatch):
    monkeypatch.setattr(app, "PATIENCE_SECONDS", 0)
    study = serve(min_delay=0.2)
    Visitor(study.url).begin()
    assert column(study, "SELECT waited FROM turns")[0] > 0.19


def test_a_model_plays_and_speaks_and_caches_nobodys_words(serve):
    def answer(body):
        prompt = body["messages"][-1]["content"]
        return f"Zing! {prompt.partition('SAY')[2]}" if "SAY" in prompt else "0"

    with MockServer(answer) as server:
        model = {"model": "mock", "base_url": server.url}
        agents = [
            {"agent": "llm", "options": {**model, "level": "words"}},
            {"agent": "pop-gcr", "speaker": {**model, "prompt": "{conversation} SAY {line}"}},
        ]
        visitor = Visitor(serve(agents=agents, max_turns=2).url).begin()
        cached = [*cache_dir().glob("answers/**/*")]
        visitor.answer(text="my own words").until("questions").answer().answer(text="and more")
    assert "Zing! " in visitor.page and [*cache_dir().glob("answers/**/*")] == cached
    assert all(words in str(server.answered) for words in ("my own words", "and more"))


def test_a_preview_keeps_nothing_and_ctrl_c_waits_for_no_agent(workdir):
    file = write_study(agents=["studied:gated"], id_parameter="pid")
    with study_command(file, "--preview", "--out", "out", stderr=subprocess.PIPE) as (process, url):
        visitor = Visitor(url).begin().until("finished")
        assert "Preview" in visitor.page and visitor.press("restart").stage == "consent"
        Path("closed").touch()
        visitor.begin(patient=False).connection.request(
            "GET", "/wait", None, {"Cookie": visitor.cookie}
        )
        Visitor(url).load()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and "Traceback" not in process.stderr.read()
    assert not Path("out").exists() and not [*workdir.rglob("*.sqlite*")]


def test_deletion_removes_the_bytes_from_the_store_its_log_and_every_report(serve, capsys):
    study = serve(tasks=TASKS[:2])
    gone = Visitor(study.url, "?id=needle-id").begin().press("ask", text="needle draft")
    gone.until("finished", text="needle " * 140, q3="needle comment")
    Visitor(study.url, "?id=bob").begin().until("finished", text="haystack")
    assert main(["report", "out"]) == main(["report", "out", "--out", "elsewhere"]) == 0
    Path("elsewhere/likings.csv").write_text("Edited.")

    def holders(text):
        # Not the store's -shm file: closing that here would drop this process's locks on it.
        files = [*Path("out").glob("study.sqlite"), *Path().glob("out/*-wal")]
        files += [*Path().glob("out/report/**/*.*"), *Path().glob("elsewhere/**/*.*")]
        return {
            path.name for path in files if path.is_file() and text.encode() in path.read_bytes()
        }

    assert {"study.sqlite-wal", "turns.csv", "participants.csv"} <= holders("needle")
    assert main(["study", "--out", "out", "--delete", "nobody"]) == 2
    assert "turns.csv" in holders("needle")
    with pytest.warns(UserWarning, match="likings.csv was edited"):
        assert main(["study", "--out", "out", "--delete", gone.code.lower()]) == 0
    assert holders("needle") == holders(gone.code) == set() and holders("haystack")
    assert gone.load().stage == "consent"
    Path("elsewhere/likings.csv").unlink()
    assert main(["study", "--out", "out", "--delete", "BOB"]) == 0
    assert study.store.fact("deleted") == 2 and column(study, "SELECT 1 FROM turns") == []
