"""What an agent or a speaker says reaches users, readers of text and transcripts."""

import gymnasium as gym
import numpy as np
import pytest

import proactive_gym
from proactive_gym import Reply, TextGroups, TextView, evaluate
from proactive_gym.text.choices import parse_answer

ENV = "ProactiveSuite/Synthetic-v0"


class Listener:
    def reset(self, world, tolerance, rng):
        pass

    def reply(self, turn):
        return Reply(0.6, quits=turn.number == 3, text=f"You said <{turn.text}>")


class Talker:
    reads_text = True

    def predict(self, seen):
        self.seen, turn = seen, seen["agent_texts"].shape[1]
        self.utterances = ["" if turn == 1 else f"Line {turn}"] * len(seen["action_mask"])
        return np.zeros(len(seen["action_mask"]), int), None


def test_a_policys_words_reach_the_user_the_transcript_and_itself():
    talker = Talker()
    turns = evaluate(talker, ENV, episodes=2, transcripts=1, user=Listener()).transcripts[0].turns
    assert [turn.agent_text for turn in turns] == ["Line 0", "", "Line 2"]
    assert [turn.user_text for turn in turns] == [f"You said <{t.agent_text}>" for t in turns]
    assert talker.seen["agent_texts"][0].tolist() == ["Line 0", ""]


def test_the_simulated_user_reacts_only_to_the_topic():
    spoken = evaluate(lambda seen: (0, "Please stay!"), ENV, episodes=2, transcripts=1)
    silent = evaluate(lambda seen: 0, ENV, episodes=2, transcripts=1)
    assert {turn.agent_text for each in spoken.transcripts for turn in each.turns} == {
        "Please stay!"
    }
    assert spoken.episodes["us"].tolist() == silent.episodes["us"].tolist()
    assert proactive_gym.replay(spoken.transcripts[0])


@pytest.mark.parametrize("said", ["Hello", ["Hello"] * 99, [None] * 3])
def test_utterances_need_a_string_a_row(said):
    class Wrong:
        utterances = said

        def predict(self, seen):
            return np.zeros(len(seen["action_mask"]), int), None

    with pytest.raises(ValueError, match="utterances needs a string"):
        evaluate(Wrong(), ENV, episodes=1)


def test_a_text_action_may_say_something_until_the_next_reset():
    env = TextView(gym.make(ENV, topic_ids=True, user=Listener()), level="words")
    env.reset(seed=0)
    assert "You: Hi!\nUser: You said <Hi!>\n" in env.step("Answer: 1\nResponse: Hi!")[0]
    assert env.unwrapped.transcript().turns[0].agent_text == "Hi!"
    env.reset(seed=0)
    assert "Hi!" not in env.step("1")[0]

    groups = TextGroups(ENV, group_size=2, level="words", user=Listener())
    groups.reset(seed=0)
    texts = groups.step(["1", '{"choice": 1, "response": "Hi!"}'])[0]
    assert ["You: Hi!" in text for text in texts] == [False, True]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("1", (1, "")),
        ("Response: 2", (2, "")),
        (
            "Answer: 1\nResponse: Liked Alien? Try Up,\nor 2 more.",
            (1, "Liked Alien? Try Up, or 2 more."),
        ),
        ('**Response:** "Alien, or Up?"\n**Answer:** 1', (1, "Alien, or Up?")),
        ("Response: Have you seen Jaws?", (2, "Have you seen Jaws?")),
        ("The next topic is [Up]. So the response is [Alien is no Up.].", (1, "Alien is no Up.")),
        ('{"reasoning": "The answer is 0?", "choice": 2, "response": "Up? 1!"}', (2, "Up? 1!")),
        ("<think>Response: no</think>0", (0, "")),
        ("Answer: 7\nResponse: Shall we?", (None, "")),
    ],
)
def test_what_is_said_is_read_apart_from_the_choice(answer, expected):
    assert parse_answer(answer, ["Alien", "Up", "Jaws"]) == expected
