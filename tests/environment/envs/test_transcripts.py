import json
from dataclasses import replace

import gymnasium as gym
import pytest

from playing import FairUser, closest, play
from proactive_gym import evaluate, load_transcripts, replay, save_transcripts

SMALL = {"n_topics": 200, "community_size": 15, "hub_reach": 0.3}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"user": "fickle", "noise": 0.1, "reward": {"quit": -3}},
        {"user": "varied"},
        {"user": FairUser},
        {"reward": lambda outcome: outcome.turn},
    ],
    ids=["default", "traits", "range", "python user", "python reward"],
)
def test_saved_transcripts_replay_exactly(tmp_path, settings):
    told = evaluate(closest, episodes=8, transcripts=8, seed=3, **SMALL, **settings).transcripts
    save_transcripts(tmp_path / "told.jsonl", told)
    loaded = load_transcripts(tmp_path / "told.jsonl")
    assert loaded == told == [replay(each) for each in loaded]


def test_unseeded_unfinished_and_chosen_dialogues_replay(world):
    env = gym.make("ProactiveSynthetic-v0", quitting=False, **SMALL)
    for options in (None, {"goal": world.names[3], "tolerance": 2}, None):
        env.reset(options=options)
        env.step(5)
        told = env.unwrapped.transcript()
        assert told.options == (options or {}) and replay(told) == told


def test_a_world_in_memory_has_to_be_passed_again(make, world):
    env = make()
    play(env, 3)
    told = env.unwrapped.transcript()
    with pytest.raises(ValueError, match="pass it again: world="):
        replay(told)
    assert replay(told, world=world) == told


@pytest.mark.slow
def test_a_replay_says_what_differs():
    told = evaluate(closest, episodes=1, transcripts=1, **SMALL).transcripts[-1]
    turns = [replace(told.turns[0], satisfaction=0.99), *told.turns[1:]]
    with pytest.raises(ValueError, match="on turn 1, satisfaction is"):
        replay(replace(told, turns=turns))
    with pytest.raises(ValueError, match=f"it ends on turn {len(turns)}"):
        replay(replace(told, turns=[*told.turns, told.turns[-1]]))
    with pytest.raises(ValueError, match="is from world"):
        replay(told, hub_reach=0)


def test_bad_files_name_the_line(tmp_path):
    path = tmp_path / "told.jsonl"
    save_transcripts(
        path, evaluate(closest, episodes=1, transcripts=1, tolerance=1, **SMALL).transcripts
    )
    good = path.read_text(encoding="utf-8")
    path.write_text(f"\ufeff{good}\r\n\n{good}", encoding="utf-8")
    assert len(load_transcripts(path)) == 2
    for line, message in (
        ("[]", "format"),
        (json.dumps(json.loads(good) | {"version": 99}), "version 99"),
        ("{", ""),
    ):
        path.write_text(good + line, encoding="utf-8")
        with pytest.raises(ValueError, match=f"line 2: .*{message}"):
            load_transcripts(path)
