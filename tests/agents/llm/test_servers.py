"""The replies that real servers send: which are answers, and what the others lead to."""

import itertools
import json
import random
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from mock_models import MockServer, completion, is_probe, nearest, play
from proactive_agents.chat import Chat
from proactive_agents.llm import ChatModel, LLMAgent, LLMUser, cache
from proactive_agents.llm import server as server_module
from proactive_agents.llm.questions import schema_of
from proactive_gym import ModelError, evaluate

ENV, SMALL = "ProactiveSynthetic-v0", {"n_topics": 200, "episodes": 4}
CHOICE = schema_of(choice=range(3))
CUT_OFF = "Option 0 is 4 hops away, which is far. Next, opt"
KEY = "sk-test-0123456789"


def run(model, **settings):
    return evaluate(LLMAgent(model), ENV, **SMALL | settings)


def after_the_probe(*replies):
    """Gives the replies in turn, and then the last for ever."""
    replies = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda body: "0" if is_probe(body) else next(replies)


def in_json(body):
    return json.dumps({"choice": int(play(body))}) if "response_format" in body else "Hm."


@pytest.mark.parametrize(
    ("reply", "remedy", "requests"),
    [
        (completion("", "length"), "Raise max_tokens", 1),
        (completion(CUT_OFF, "length"), "Raise max_tokens", 1),
        (completion(CUT_OFF, "model_length"), "Raise max_tokens", 1),
        (completion(f"<think>{CUT_OFF}"), "Raise max_tokens", 1),
        (completion(None, "length", reasoning_content='{"choice": 1}'), "Raise max_tokens", 1),
        (completion("", "content_filter"), "content filter", 1),
        (completion(None, refusal="I can't help."), "refused.*I can't help", 1),
        (completion("", "error"), "server's log", 3),
        (completion("1", "abort"), "server's log", 3),
        (completion(" "), "no answer", 3),
        (completion("", reasoning_content=CUT_OFF), "no answer", 3),
        ({"error": {"code": 402, "message": "No credit"}}, "No credit", 1),
        ({"choices": []}, "no chat completion", 3),
    ],
)
def test_an_unfinished_reply_is_no_answer_and_is_never_cached(reply, remedy, requests):
    with MockServer(after_the_probe(reply)) as server:
        with pytest.raises(ModelError, match=remedy):
            ChatModel("m", server.url, retries=2).ask("?", CHOICE)
        assert len(server.answered) == requests
        server.answer = after_the_probe("2")
        assert ChatModel("m", server.url).ask("?", CHOICE).text == "2"


def test_a_reply_that_fills_the_limit_and_names_no_reason_is_cut_off():
    with MockServer(after_the_probe(completion("Option 1", None))) as server:
        assert ChatModel("m", server.url, max_tokens=3)("?") == "Option 1"
        with pytest.raises(ModelError, match="Raise max_tokens"):
            ChatModel("m", server.url, max_tokens=2)("?")


def test_a_chat_goes_on_as_without_a_model_if_its_replies_are_cut_off():
    with MockServer(after_the_probe(completion(CUT_OFF, "length"))) as server:
        lines, model = iter(["I love it", "bye"]), ChatModel("m", server.url)
        chat = Chat(lambda seen: 0, ENV, read=lines.__next__, write=len, model=model, n_topics=200)
        first = chat.run(0).turns[0]
        assert first.agent_text.startswith("Let's start with") and first.preference == 0.9
        server.answer = lambda body: 401
        with pytest.raises(ModelError, match="401"):
            chat.run(1)


def test_a_functions_empty_reply_is_no_answer():
    with pytest.raises(ModelError, match="no answer"):
        run(lambda prompt: "")


@pytest.mark.parametrize(
    "failure",
    [
        {"error": {"code": 429, "message": "Rate limited"}},
        {"error": {"code": 502, "message": "Provider returned error"}},
        {"choices": [{"message": {"content": "1"}, "error": {"code": 502}}]},
        completion("", "error"),
        completion(CUT_OFF, "length"),  # Another sample may be shorter.
        400,
        502,
    ],
)
def test_a_passing_failure_is_retried(failure):
    with MockServer(after_the_probe(failure, "2")) as server:
        assert ChatModel("m", server.url, temperature=1.0).ask("?", CHOICE).text == "2"


THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "1?"}]}


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (completion("", reasoning_content='{"choice": 2}'), '{"choice": 2}'),
        (completion(None, reasoning='{"choice": 2}'), '{"choice": 2}'),
        (completion("2", reasoning_content='{"choice": 1}'), "2"),
        (completion([THOUGHT, {"type": "text", "text": "2"}]), "2"),
        (completion("2 \ud83d"), "2 \ufffd"),
    ],
)
def test_an_answer_is_read_wherever_the_server_puts_it(reply, text):
    with MockServer(lambda body: reply) as server:
        answers = [ChatModel("m", server.url).ask("?", CHOICE) for _ in range(2)]
    assert [(each.text, each.cached) for each in answers] == [(text, False), (text, True)]


@pytest.mark.slow
@pytest.mark.parametrize("stray", [0, 1, 9])
def test_a_stray_400_leaves_the_schema_on(stray):
    count = itertools.count()
    with MockServer(lambda body: 400 if next(count) == stray else in_json(body)) as server:
        report = run(ChatModel("m", server.url))
    assert all("response_format" in each["body"] for each in server.requests)
    assert report.diagnostics["off_schema"] == 0 and report.gcr > 30


@pytest.mark.slow
def test_results_say_if_the_schema_was_refused_or_ignored(capsys):
    refusal = (400, "'response_format' of type 'json_schema' is not supported with this model")
    with MockServer(lambda body: refusal if "response_format" in body else play(body)) as server:
        assert run(ChatModel("m", server.url)).diagnostics["off_schema"] == 1
        assert "refuses response_format" in capsys.readouterr().err
        # Answers given without the schema don't stand for answers given with it.
        server.answer = in_json
        report = run(ChatModel("m", server.url))
        assert report.diagnostics["off_schema"] == report.usage["cached_calls"] == 0
        server.answer = play
        assert run(ChatModel("m", server.url)).diagnostics["off_schema"] == 1


@pytest.mark.parametrize("seat", ["agent", "user"])
def test_a_run_that_starts_all_unparsable_stops(seat):
    asked = []

    def garbage(prompt):
        asked.append(prompt)
        return "lorem ipsum"

    agent, user = (LLMAgent(garbage), None) if seat == "agent" else (lambda _: 0, LLMUser(garbage))
    with pytest.raises(ModelError, match=f"{seat}'s first 20 answers .* 'lorem ipsum'"):
        evaluate(agent, ENV, user=user, **SMALL)
    assert len(asked) == 20


def with_log_prob(text, value):
    reply = completion(text)
    tokens = [{"top_logprobs": [{"token": "1", "logprob": value}]}]
    reply["choices"][0]["logprobs"] = {"content": tokens}
    return reply


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        (completion("1"), completion("1"), True),
        (completion("1"), completion("2"), False),
        (completion("1") | {"model": "m-2025"}, completion("1") | {"model": "m-2026"}, False),
        (with_log_prob("1", -0.5), with_log_prob("1", -0.6), True),
        (with_log_prob("1", -0.5), with_log_prob("1", -1.5), False),
    ],
)
def test_another_model_behind_the_same_name_is_asked_anew(before, after, is_same):
    with MockServer(lambda body: before if is_probe(body) else play(body)) as server:
        model = ChatModel("m", server.url)
        first, revision = run(model), model.provenance()["revision"]
        server.answer = lambda body: after if is_probe(body) else play(body)
        assert run(model).usage["cached_calls"] == first.usage["calls"] * is_same
        assert (model.provenance()["revision"] == revision) == is_same
        server.answer = lambda body: before
        assert "{calls} of {calls} answers cached".format(**first.usage) in str(run(model))


def test_a_server_that_varies_keeps_its_cache_until_it_is_refreshed():
    with MockServer(lambda body: str(random.random())) as server:
        first, second = (ChatModel("m", server.url)("?") for _ in range(2))
        fresh = ChatModel("m", server.url, refresh=True)("?")
        assert first == second != fresh == ChatModel("m", server.url)("?")


def test_a_served_folder_that_changes_is_asked_anew():
    Path("checkpoint").mkdir()
    with MockServer() as server:
        for weights, cached in [("old", False), (None, True), ("newer", False)]:
            if weights:
                Path("checkpoint/model.safetensors").write_text(weights)
            assert ChatModel("checkpoint", server.url).ask("?").cached == cached


def test_a_key_goes_only_to_openai_or_where_it_is_sent(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, KEY)
    with MockServer() as server:
        ChatModel("m", server.url)("?")
        assert server.keys == {None}
        assert not any(KEY in str(each["headers"]) for each in server.requests)
        server.requests.clear()
        with pytest.raises(ModelError, match=r"MY_KYE.* is not set"):
            ChatModel("m", server.url, key_variable="MY_KYE")("?")
        assert not server.requests
        server.answer = lambda body: 401
        with pytest.raises(ModelError, match="key_variable"):
            ChatModel("m", server.url)("?")
    # Only the addresses are looked at. Nothing is sent.
    assert server_module.key_for("https://api.openai.com/v1", None) == KEY
    for url in ("http://api.openai.com/v1", "https://api.openai.com.example/v1"):
        assert server_module.key_for(url, None) == ""


def test_the_cap_counts_retries():
    with MockServer(after_the_probe(500)) as server, pytest.raises(ModelError, match="cap of 8"):
        run(ChatModel("m", server.url), max_calls=8)
    assert len(server.requests) == 8


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_stops_at_once_while_the_server_stalls():
    stalled, release = threading.Semaphore(0), threading.Event()

    def stall(body):
        if not is_probe(body):
            stalled.release()
            release.wait(300)
        return "0"

    with MockServer(stall) as server:
        program = (
            "import signal, proactive_gym; from proactive_agents.llm import LLMAgent;"
            "signal.signal(signal.SIGINT, signal.default_int_handler);"
            f"agent = LLMAgent('m', base_url='{server.url}', cache=False);"
            f"proactive_gym.evaluate(agent, '{ENV}', **{SMALL})"
        )
        with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE) as process:
            try:
                assert all(stalled.acquire(timeout=120) for _ in range(8))
                process.send_signal(signal.SIGINT)
                assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
            finally:
                process.kill()
                release.set()
    assert len(server.requests) == 1 + 8


def test_a_reasoning_model_of_openais_works_on_the_defaults():
    refusals = {
        "max_tokens": (400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
        "temperature": (400, "'temperature' does not support 0 with this model."),
        "logprobs": (403, "You are not allowed to request logprobs from this model"),
    }

    def answer(body):
        for field in refusals.keys() & body.keys():
            return refusals[field]
        if body.get("max_completion_tokens", 100) < 100:
            return 400, "Could not finish the message because max_tokens was reached."
        return in_json(body)

    with MockServer(answer) as server:
        assert run(ChatModel("m", server.url)).diagnostics["off_schema"] == 0
        model = ChatModel("m", server.url, max_tokens=500)
        model("?")
    assert server.answered[-1]["max_completion_tokens"] == 500
    assert "temperature" in model.provenance()["refused"]
    # The client tells the server how long it will wait.
    assert float(server.requests[-1]["headers"]["X-Stainless-Read-Timeout"]) == 1800


def test_azures_address_and_header(monkeypatch):
    monkeypatch.setenv("AZURE_KEY", KEY)
    path = "/v1/deployments/d/chat/completions?api-version=2024-10-21"
    with MockServer() as server:
        for end in (path, path.replace("/chat/completions", "")):
            url = server.url.removesuffix("/v1") + end
            assert ChatModel("m", url, key_variable="AZURE_KEY", cache=False)("?") == "0"
    assert {(each["path"], each["headers"]["api-key"]) for each in server.requests} == {(path, KEY)}


def test_provenance_has_the_revision_and_the_prompts_but_no_key(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with MockServer() as server:
        model = ChatModel("m", server.url, key_variable="MY_KEY", extra={"top_p": 0.9})
        agent, user = LLMAgent(model, prompt="Go: {view}"), LLMUser(model, persona="You are Al.")
        evaluate(agent, ENV, user=user, max_turns=2, **SMALL)
        revision = model.revision()
    ours, theirs = json.loads(text := json.dumps([agent.provenance(), user.provenance()]))
    assert ours["revision"] == theirs["revision"] == revision and KEY not in text
    assert (ours["model"], ours["extra"], ours["prompt"]) == ("m", {"top_p": 0.9}, "Go: {view}")
    assert theirs["persona"] == "You are Al." and "How interesting" in theirs["prompt"]["rating"]
    assert LLMAgent(nearest).provenance()["revision"] is None


def test_answers_cached_by_0_2_0(monkeypatch):
    """They don't say which revision gave them, so a server's are used only if it isn't probed."""
    monkeypatch.setattr(cache, "cache_dir", lambda: Path(__file__).parents[2] / "stored/0.2.0")
    served = ChatModel("m", "http://127.0.0.1:8000/v1", max_calls=0)
    function = ChatModel("f", function=str, max_calls=0)
    assert served.ask("whole", CHOICE, 7)[:3] == ('{"choice": 2}', 100, 2)
    assert function.ask("whole", CHOICE, 7).text == "Option 2"
    for model, prompt in [(served, "empty"), (served, "cut off"), (function, "empty")]:
        with pytest.raises(ModelError, match="cap of 0"):
            model.ask(prompt, CHOICE, 7)
