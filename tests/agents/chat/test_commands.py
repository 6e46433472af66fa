import io
import sys

import pytest

import proactive_agents
from proactive_agents.chat import Chat
from proactive_bench.cli import main
from proactive_gym import load_transcripts

SMALL = ["--set", "n_topics=200", "--seed", "3"]
CHAT = ["chat", "--agent", "pop-us", "--detector", "none", *SMALL]


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(argv, typed=""):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        status = main(argv)
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.slow
def test_watching_playing_and_chatting_add_to_one_file_that_replays(run):
    save = ["--save", "out/t.jsonl"]
    assert "GCR " in run(["play", "--agent", "pop-gcr", *SMALL, *save])[1]
    status, screen = run(["play", *SMALL, *save], "\n99\nnonsense\n0\nq\n")
    assert (status, screen.count("Give one option's number")) == (0, 3)
    assert run([*CHAT, *save], "I love it\nbye\n")[0] == 0
    watched, played, chatted = load_transcripts("out/t.jsonl")
    assert (watched.agent, played.agent, chatted.agent) == ("pop-gcr", "person", "pop-us")
    assert [turn.action for turn in played.turns] == [0]
    status, screen = run(["play", "--replay", "out/t.jsonl"])
    assert status == 0
    assert '"I love it"' in screen
    assert "3 of 3" in screen


def test_an_edited_transcript_does_not_replay(run, tmp_path):
    run(["play", "--agent", "pop-gcr", *SMALL, "--save", "t.jsonl"])
    path = tmp_path / "t.jsonl"
    path.write_text(path.read_text().replace('"preference": 0.', '"preference": 0.0', 1))
    status, screen = run(["play", "--replay", "t.jsonl"])
    assert status == 2
    assert "transcript 1" in screen


def test_another_kind_of_file_is_refused_before_the_chat_and_kept(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    status, screen = run([*CHAT, "--save", "notes.txt"], "hello\n")
    assert status == 2
    assert "agent>" not in screen
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_ctrl_c_keeps_the_chat_so_far(run, monkeypatch):
    lines = ["lovely"]

    def type_then_interrupt(prompt):
        if not lines:
            raise KeyboardInterrupt
        return lines.pop()

    monkeypatch.setattr("builtins.input", type_then_interrupt)
    assert run([*CHAT, "--save", "t.jsonl"])[0] == 130
    (transcript,) = load_transcripts("t.jsonl")
    assert (transcript.outcome, len(transcript.turns)) == ("unfinished", 1)
    assert [who for who, _ in transcript.closing] == ["agent"]


def test_the_command_and_python_hold_the_same_chat_for_a_seed(run):
    run([*CHAT, "--save", "t.jsonl"], "4\nbye\n")
    lines = iter(["4", "bye"])
    chat = Chat(proactive_agents.load("pop-us"), read=lines.__next__, write=len, n_topics=200)
    assert load_transcripts("t.jsonl")[0].turns == chat.run(3).turns


def test_chat_needs_no_text_extra(run, monkeypatch, tmp_path):
    (tmp_path / "weighted.py").write_text(
        "def act(observation):\n    return 0\nact.diagnostics = {'goal_weight': 0.25}"
    )
    monkeypatch.setitem(sys.modules, "transformers", None)
    status, screen = run(["chat", "--agent", "weighted:act", "--explain", *SMALL], "nice\n")
    assert status == 0
    assert "name matching" in screen
    assert "goal weight 0.25" in screen
