"""Servers, functions and commands: what a run pays for, and what it does when things fail."""

import asyncio
import json
import pickle
import random
import subprocess
import sys
import threading
import traceback

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import proactive_agents
from mock_models import MockServer, is_probe, nearest, play
from proactive_agents.llm import ChatModel, LLMAgent, LLMUser
from proactive_bench.cli import main
from proactive_gym import ModelError, evaluate, load_transcripts, replay

ENV, SMALL = "ProactiveSynthetic-v0", {"n_topics": 200, "episodes": 8}
BENCH = ["bench", "--env", ENV, "--set", "n_topics=200", "--episodes", "8", "--quiet"]
KEY = "sk-test-0123456789"
seats = pytest.mark.parametrize("seat", ["agent", "user"])


@pytest.fixture(autouse=True)
def a_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)


def run(seat, model, **settings):
    if seat == "agent":
        return evaluate(LLMAgent(model), ENV, **SMALL | settings)
    return evaluate(
        proactive_agents.load("random"), ENV, user=LLMUser(model), max_turns=5, **SMALL | settings
    )


@pytest.mark.slow
@seats
def test_results_depend_on_neither_the_order_of_answers_nor_retries(seat):
    with MockServer() as server:
        calm = run(seat, ChatModel("m", server.url, concurrency=1, cache=False), transcripts=8)
    with MockServer(latency=lambda: random.random() / 100, failures=0.1) as server:
        rough = run(seat, ChatModel("m", server.url, concurrency=8), transcripts=8)
    assert rough.transcripts == calm.transcripts
    calls, prefix = len(server.answered), "user_" * (seat == "user")
    assert rough.usage == {
        f"{prefix}calls": calls,
        f"{prefix}cached_calls": 0,
        f"{prefix}prompt_tokens": 100 * calls,
        f"{prefix}completion_tokens": 2 * calls,
    }


@pytest.mark.slow
@seats
def test_one_slow_answer_holds_up_no_other_dialogue(seat):
    first, others_went_on = threading.Lock(), threading.Event()

    def answer(body):
        if not is_probe(body) and first.acquire(blocking=False):
            return play(body) if others_went_on.wait(30) else 400
        if len(server.answered) > 40:
            others_went_on.set()
        return play(body)

    with MockServer(answer) as server:
        assert len(run(seat, ChatModel("m", server.url, concurrency=4)).episodes["us"]) == 24


def test_a_vector_environments_users_are_asked_side_by_side():
    together = threading.Barrier(4, timeout=30)
    user = LLMUser(lambda prompt: str(together.wait() * 0 + 9), concurrency=4)
    envs = gym.make_vec(ENV, 4, n_topics=200, user=user)
    envs.reset(seed=0)
    assert envs.step(np.zeros(4, int))[4]["satisfaction"] == pytest.approx(0.9)


@pytest.mark.slow
@seats
def test_nothing_is_paid_twice_and_each_episode_has_its_own_samples(seat):
    with MockServer(lambda body: str(random.randrange(2) + 7 * (seat == "user"))) as server:
        first = run(seat, ChatModel("m", server.url, temperature=1.0), transcripts=8)
        paid, prefix = len(server.answered), "user_" * (seat == "user")
        assert paid == first.usage[f"{prefix}calls"]
        again = run(seat, ChatModel("m", server.url, temperature=1.0, max_calls=0), transcripts=8)
        assert again.usage[f"{prefix}cached_calls"] == len(server.answered) == paid
        assert all(np.array_equal(again.episodes[k], v) for k, v in first.episodes.items())
        with pytest.raises(ModelError, match="cap of 0"):
            run(seat, ChatModel("another", server.url, temperature=1.0, max_calls=0))


@pytest.mark.slow
@seats
@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_a_lasting_failure_fails_the_run_and_never_shows_the_key(seat, status):
    with (
        MockServer(lambda body: status) as server,
        pytest.raises(ModelError, match=str(status)) as caught,
    ):
        run(seat, ChatModel("m", server.url, retries=1, key_variable="OPENAI_API_KEY"))
    assert server.keys == {f"Bearer {KEY}"}
    assert KEY not in "".join(traceback.format_exception(caught.value))


def test_a_time_out_fails():
    with MockServer(latency=1.0) as server, pytest.raises(ModelError, match="timed out"):
        ChatModel("m", server.url, retries=0, timeout=0.05)("hello")


@pytest.mark.slow
def test_choices_are_held_to_a_schema_where_the_server_takes_one():
    with MockServer() as server:
        strict = run("agent", ChatModel("m", server.url))
    for body in server.answered:
        allowed = body["response_format"]["json_schema"]["schema"]["properties"]["choice"]["enum"]
        assert f"\n{allowed[-1]}. " in body["messages"][0]["content"]
    with MockServer(lambda body: 400 if "response_format" in body else play(body)) as server:
        model = ChatModel("m", server.url)
        assert run("agent", model).gcr == strict.gcr > 30
    assert model.provenance()["refused"] == ["response_format"]


def test_a_run_says_what_it_may_cost_and_stops_at_its_cap(capsys):
    with MockServer() as server, pytest.raises(ModelError, match="cap of 10"):
        run("agent", ChatModel("m", server.url), max_calls=10)
    assert len(server.requests) == 10 and "up to 480 calls" in capsys.readouterr().err


def test_async_functions_run_side_by_side_even_inside_a_running_loop():
    waiting, most = set(), []

    async def complete(prompt):
        waiting.add(token := object())
        await asyncio.sleep(0.01)
        most.append(len(waiting))
        waiting.remove(token)
        return nearest(prompt)

    async def notebook():
        return run("agent", complete)

    assert asyncio.run(notebook()).gcr == run("agent", nearest).gcr and 1 < max(most) <= 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base_url": "http://me:secret@127.0.0.1/v1"}, "environment"),
        ({"base_url": "http://127.0.0.1/v1?key=secret"}, "environment"),
        ({"base_url": "127.0.0.1:8000"}, "http://"),
        ({"api_key": "secret"}, "key_variable"),
        ({"extra": {"reasoning_effort": None}}, "quote it"),
        ({"extra": {"top_k": 5}}, "chat_template_kwargs"),
        ({"concurrency": 0}, "concurrency"),
        ({"level": "prose"}, "words"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message) as caught:
        LLMAgent("m", **options)
    assert "secret" not in str(caught.value)


def test_a_pickle_holds_no_key():
    with MockServer() as server:
        model = ChatModel("m", server.url, cache=False, key_variable="OPENAI_API_KEY")
        model("hello")
        assert KEY.encode() not in pickle.dumps(model)
        assert pickle.loads(pickle.dumps(model))("hello") == "0"


@pytest.mark.slow
def test_a_killed_bench_repeats_only_what_was_in_flight(tmp_path):
    stuck, release = threading.Semaphore(0), threading.Event()

    def answer(body):
        if len(server.answered) >= 40 and not release.is_set():
            stuck.release()
            release.wait(120)
            return 500
        return play(body)

    with MockServer(answer) as server:
        options = f"base_url={server.url},concurrency=4,key_variable=OPENAI_API_KEY"
        command = [*BENCH, "--agents", f"llm[model=killed,{options}]"]
        command = [sys.executable, "-m", "proactive_bench", *command, "--workers", "1"]
        with subprocess.Popen(command) as process:
            assert all(stuck.acquire(timeout=120) for _ in range(4))
            process.kill()
        release.set()
        said = subprocess.run(command, check=True, capture_output=True, text=True)
        table = pd.read_csv("runs/bench/results.csv").query("tolerance == 'mixed'")
        assert table[["calls", "prompt_tokens"]].values.tolist() == [
            [paid := len(server.answered), 100 * paid]
        ]
        subprocess.run([*command, "--out", "elsewhere"], check=True, capture_output=True)
        assert len(server.answered) == paid
    assert "up to 480 calls" in said.stderr and "Prompt tokens" in said.stdout
    (kept,) = tmp_path.glob("runs/bench/runs/llm-*/transcripts.jsonl")
    assert all(
        t.agent_answer == str(t.action) for each in load_transcripts(kept) for t in each.turns
    )
    assert not any(
        KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()
    )


@pytest.mark.slow
def test_no_reference_agent_talks_to_a_paid_user_unasked(tmp_path, capsys):
    with MockServer() as server:
        command = [*BENCH, "--set", "user.model=m", f"user.base_url={server.url}", "--workers", "0"]
        assert main(command) == 2 and "--agents" in capsys.readouterr().err
        assert main([*command, "--agents", "ipro,pop-gcr", "--max-calls", "6"]) == 2
        assert len(server.answered) <= 6
        assert main([*command, "--agents", "ipro", "--out", "one"]) == 0
    assert {
        each["agent"] for each in json.loads((tmp_path / "one/sweep.json").read_text())["entries"]
    } == {"ipro"}
    assert main(["report", "one"]) == 0
    (kept,) = tmp_path.glob("one/runs/*/transcripts.jsonl")
    transcript = load_transcripts(kept)[0]
    transcript.env_kwargs["user"] = {"model": "m", "base_url": server.url}
    assert replay(transcript).turns[0].user_answers  # from the file, with the server gone


@pytest.mark.slow
def test_the_record_command_writes_chat_messages(tmp_path):
    command = ["record", "a.jsonl", "--agent", "pop-gcr", "--episodes", "3", "--level", "words"]
    assert main(command) == 0 and main(command) == 2
    first = json.loads((tmp_path / "a.jsonl").read_text("utf-8").splitlines()[0])
    assert (
        "Goal: " in first["messages"][0]["content"] and first["messages"][1]["content"].isdecimal()
    )
