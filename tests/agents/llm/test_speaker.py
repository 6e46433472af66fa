"""A language model words another policy's moves."""

import json
from pathlib import Path

import pandas as pd
import pytest

import proactive_agents
from mock_models import MockServer, is_probe
from proactive_agents.llm import ChatModel, LLMAgent, LLMSpeaker, LLMUser
from proactive_bench.cli import main
from proactive_bench.sweeps import parse_sweep, run_sweep
from proactive_gym import ModelError, Utterance, evaluate, load_transcripts

ENV = "ProactiveSuite/Synthetic-v0"
BENCH = ["bench", "--agents", "pop-gcr", "--episodes", "3", "--transcripts", "1", "--quiet"]


def reword(prompt):
    return f"By the way! {prompt.splitlines()[-2]}"


def serve(body):
    return "0" if is_probe(body) else reword(body["messages"][-1]["content"])


@pytest.mark.parametrize(
    ("answer", "topic", "said"),
    [
        ('Assistant: "Seen  AMELIE?"', "Amélie", "Seen AMELIE?"),
        ("<think>Hm.</think>Try Up.", "Up (film)", "Try Up."),
        ('"Up" leads to "down".', "Up", '"Up" leads to "down".'),
        ("去故宫看看吧", "故宫", "去故宫看看吧"),
        ("Shall we have supper?", "Up", None),
        ("Up! " * 200, "Up", None),
        ("<think>Up, or", "Up", None),
        ("What now?", "!!!", None),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_line_that_misses_its_topic_is_rejected(answer, topic, said):
    utterance = LLMSpeaker(lambda prompt: answer).word("The template's.", topic, [])
    assert utterance.text == (said or "The template's.")
    assert utterance.diagnostics["rejected"] == (said is None)


def test_with_the_simulated_user_only_kept_dialogues_are_worded_and_no_score_changes(capsys):
    prompts, agent = [], proactive_agents.load("random")

    def complete(prompt):
        prompts.append(prompt)
        return reword(prompt) if len(prompts) % 2 else "Hello."

    report = evaluate(agent, ENV, episodes=5, transcripts=1, speaker=complete)
    assert "up to 60 calls" in capsys.readouterr().err
    assert (
        report.episodes["us"].tolist() == evaluate(agent, ENV, episodes=5).episodes["us"].tolist()
    )
    turns = [turn for each in report.transcripts for turn in each.turns]
    assert len(turns) == len(prompts) == report.usage["speaker_calls"]
    assert all(turn.topic in turn.agent_text for turn in turns)
    rejected = sum(not turn.agent_text.startswith("By the way!") for turn in turns) / len(turns)
    assert rejected == pytest.approx(0.5, abs=0.1)
    assert f"speaker rejected {rejected:.1%}" in str(report)
    assert "{line}" in report.provenance["speaker"]["prompt"]
    missed = [each.goal for each in report.transcripts if each.outcome != "success"]
    assert missed and not any(goal in prompt for goal in missed for prompt in prompts)
    with pytest.raises(ValueError, match="Nobody would read"):
        evaluate(agent, ENV, episodes=1, speaker=complete)


def test_a_model_user_and_the_speaker_read_each_other_under_one_cap():
    heard, asked = [], []
    user = LLMUser(lambda prompt: heard.append(prompt) or "9. How nice!")
    speaker = ChatModel("m", function=lambda p: asked.append(p) or reword(p), cache=False)
    run = {"episodes": 1, "tolerance": 1.0, "max_turns": 2, "user": user, "speaker": speaker}
    evaluate(proactive_agents.load("pop-gcr"), ENV, **run)
    assert [prompt.count("By the way!") for prompt in heard] == [1, 2]
    assert "Assistant: By the way!" in asked[1] and "Person: How nice!" in asked[1]
    with pytest.raises(ModelError, match="cap of 3"):
        evaluate(proactive_agents.load("pop-gcr"), ENV, max_calls=3, **run)


def test_a_speaker_of_ones_own_leaves_a_policys_words_alone():
    class Terse:
        def word(self, line, topic, conversation, seed=0):
            return Utterance(f"{topic}, after {len(conversation)} lines?")

    def policy(seen):
        return 0, "" if seen["dialogue"][0] else "Hello!"

    run = {"episodes": 1, "transcripts": 1, "quitting": False, "max_turns": 2}
    first, second = evaluate(policy, ENV, speaker=Terse(), **run).transcripts[0].turns
    assert (first.agent_text, second.agent_text) == ("Hello!", f"{second.topic}, after 2 lines?")


@pytest.mark.parametrize("speaker", ["a name", {"base_url": "http://127.0.0.1:1/v1"}, 3])
def test_a_wrong_speaker_is_refused(speaker):
    with pytest.raises(ValueError, match="speaker"):
        evaluate(LLMAgent(str), ENV, episodes=1, speaker=speaker)


@pytest.mark.slow
def test_a_run_holds_only_for_its_speaker(capsys):
    def bench(*more):
        status = main([*BENCH, "--workers", "0", "--speaker", f"base_url={server.url}", *more])
        return status, capsys.readouterr()

    with MockServer(serve) as server:
        status, printed = bench("model=m", "--max-calls", "3")
        assert status and len(server.requests) == 3 and "up to 60 calls" in printed.err
        status, printed = bench("model=m")
        assert status == 0 and "Speaker rejected %" in printed.out
        (path,) = Path("runs/bench/runs").glob("*/transcripts.jsonl")
        turns = [turn for each in load_transcripts(path) for turn in each.turns]
        assert all(turn.agent_text.startswith("By the way!") for turn in turns)
        row = pd.read_csv("runs/bench/results.csv").iloc[0]
        assert (row["speaker_calls"], row["speaker_rejected_mean"]) == (len(turns), 0)
        record = json.loads((path.parent / "run.json").read_text())
        assert record["speaker"]["model"] == "m" and record["models"]["speaker"]["revision"]
        assert main(["verify", "runs/bench"]) == 0

        assert "Reusing pop-gcr" in bench("model=m")[1].err
        server.answer = lambda body: "1"
        assert "its language model changed" in bench("model=m")[1].err
        assert "the speaker changed" in bench("model=other")[1].err

        assert main(["play", "--agent", "pop-gcr", "--speaker", "model=m", "colour=red"]) == 2
        server.answer, speaker = serve, ["model=m", f"base_url={server.url}"]
        assert main(["play", "--agent", "pop-gcr", "--speaker", *speaker]) == 0
        assert '"By the way!' in capsys.readouterr().out


def test_an_agent_of_a_sweep_may_have_its_own_speaker_or_none():
    agents = [
        "random",
        {"agent": "pop-gcr", "speaker": {}},
        {"agent": "pop-us", "speaker": {"model": "b"}},
    ]
    sweep = parse_sweep({"agents": agents, "speaker": {"model": "a"}, "transcripts": 0})
    assert [each.speaker for each in sweep.agents] == [{"model": "a"}, None, {"model": "b"}]
    with pytest.raises(ValueError, match="Nobody would read"):
        run_sweep(sweep, "out", workers=0, progress=False)
