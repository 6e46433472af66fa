"""Transcripts as chat messages."""

import json
import re
from dataclasses import replace

import gymnasium as gym
import pytest

from proactive_bench.cli import main
from proactive_gym import Conversation, TextView, chat_messages, load_transcripts, save_transcripts

ENV = "ProactiveSuite/Synthetic-v0"


def test_messages_are_the_lines_that_a_model_read():
    env = TextView(gym.make(ENV, topic_ids=True, quitting=False, tolerance=0.8), level="words")
    env.reset(seed=1)
    for answer in ["0", "Answer: 1\nResponse: Hello there!", *"0101"]:
        view = env.step(answer)[0]
    transcript = env.unwrapped.transcript()
    messages = chat_messages(transcript)
    assert any(turn.user_topics for turn in transcript.turns)
    assert [each["role"] for each in messages] == ["assistant", "user"] * 6
    assert [each["content"] for each in messages] == re.findall(r"(?m)^(?:You|User): (.*)", view)
    assert messages[2]["content"] == "Hello there!"
    with pytest.raises(ValueError, match="is from world"):
        chat_messages(replace(transcript, fingerprint="another"))


def test_a_persons_asides_are_kept_and_nothing_unknown_is_made_up():
    talk = Conversation(lambda seen: 0, ENV, seed=0)
    first = talk.next_line()
    talk.add_aside("user", "Who?")
    talk.add_aside("agent", "An actor.")
    talk.observe(0.9, text="Ah, great.")
    second = talk.next_line()
    talk.observe(None)
    third = talk.next_line()
    said = [first, "Who?", "An actor.", "Ah, great.", f"{second}\n{third}"]
    # Every line is there, so the world isn't needed.
    assert [m["content"] for m in chat_messages(replace(talk.transcript(), env_id=""))] == said

    elsewhere = talk.world.names[7]
    talk.observe(None, topics=[elsewhere])
    *earlier, last = chat_messages(talk.transcript())
    assert [each["content"] for each in earlier] == said
    assert last["role"] == "user" and last["content"].count(elsewhere) == 1


@pytest.mark.slow
def test_a_folder_or_a_file_is_exported(tmp_path, capsys):
    runs, out, empty = (str(tmp_path / name) for name in ("runs", "out.jsonl", "empty.jsonl"))
    small = ["--episodes", "2", "--transcripts", "1", "--workers", "0", "--quiet"]
    assert main(["bench", "--agents", "pop-gcr,random", *small, "--out", runs]) == 0
    assert main(["export", runs, out]) == 0
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text("utf-8").splitlines()]
    assert [row["agent"] for row in rows] == ["pop-gcr"] * 3 + ["random"] * 3
    arrived = next(row for row in rows if row["outcome"] == "success")
    assert arrived["goal"] in arrived["messages"][-1]["content"]

    file = str(next(tmp_path.glob("runs/runs/*/transcripts.jsonl")))
    assert main(["export", file, out]) == 2  # It is never overwritten.
    assert main(["export", file, f"{out}2"]) == 0
    assert f"Wrote {len(load_transcripts(file))} dialogues" in capsys.readouterr().out
    save_transcripts(empty, [])
    assert main(["export", empty, f"{out}3"]) == 2 and not (tmp_path / "out.jsonl3").exists()
