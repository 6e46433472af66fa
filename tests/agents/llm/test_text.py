import copy
import itertools
import re
import threading

import gymnasium as gym
import numpy as np
import pytest

import proactive_agents
from mock_models import nearest
from proactive_agents.llm import LLMAgent, LLMUser, chat_examples
from proactive_agents.llm.user import parse_opinion, parse_rating
from proactive_gym import TextGroups, TextView, describe_observation, evaluate, parse_choice, replay
from proactive_gym.text.views import Narrator

ENV = "ProactiveSynthetic-v0"
SMALL = {"n_topics": 200, "episodes": 20, "tolerance": 1.0}
NAMES = ["Salt Road", "Salt Road 2", "1984", "故宫", "2", "Up"]


@pytest.mark.parametrize(
    ("answer", "index"),
    [
        (" 3.\n", 3),
        ("３", 3),
        ("2", 2),
        ("**Option 1**, as it is 3 hops away", 1),
        ("1. think\n2. think again\nAnswer: 5", 5),
        ("I would say salt road 2.", 1),
        ("1984", 2),
        ("我选故宫", 3),
        ("I'd go with 4", 4),
        ('{"choice": 3}', 3),
        ('```json\n{"reason": "1 is far", "choice": "Up"}\n```', 5),
        ("<think>1? No, 3. Answer: 3</think>\n\n0", 0),
        ("Perhaps 1.</think>Option 3", 3),
        ("Option 1 is far. Final answer: **3**. It beats 1.", 3),
        ("1 is bad, so \\boxed{3}", 3),
        ("3. 故宫 (2 hops, liking 0.55, said 2 times before)", 3),
        ("Option 3, from 1999", 3),
        ("Thought: option 1 is far.\nAction: 2", 2),
        ("**Action:** 3", 3),
        ("The answer is \\boxed{2}, not 1", 2),
        ("Next topic: Up\nResponse: Unlike 1984, it is fun.", 5),
        ("Option 3 is the best.", 3),
        ("Option 3 is 2 hops away. I choose 3.", 3),
        ("3 because it isn't far", 3),
        ("Step 1: the goal is 3 hops away, so we need to", None),
        ("Option 3 is not good.", None),
        ("Option 5 (Up) isn't good", None),
        ("Option 0 is 4 hops away, which is far. Next, opt", None),
        ("Option 1 is disliked, so I go with option 2.", None),
        ("I choose 1, not 3", None),
        ("I wouldn't pick 3", None),
        ("Answer: 1 or 3", None),
        ("3. Salt Road", None),
        ("<think>3 looks best, since", None),
        ("", None),
        ("6", None),
        ("-1", None),
        ("0.53", None),
        ("5 hops", None),
        ("supper", None),
        ("Salt Road or 1984", None),
        ("0. Salt Road\n1. Salt Road 2", None),
        ("9" * 5000, None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_choices(answer, index):
    assert parse_choice(answer, NAMES) == index


@pytest.mark.parametrize(
    ("answer", "rating"),
    [
        ("7", 0.7),
        ("10/10", 1.0),
        ("From 0 to 10, I'd say 2.5 out of 10.", 0.25),
        ("0 to 10", None),
        ("11", None),
        ("-3", None),
        ("3 or 4", None),
        ("lovely", None),
    ],
)
def test_ratings(answer, rating):
    assert parse_rating(answer) == rating


@pytest.mark.slow
def test_the_text_view_can_be_played_from_its_words_alone():
    env = TextView(gym.make(ENV, n_topics=200, topic_ids=True, tolerance=100.0))
    text, info = env.reset(seed=0)
    ended = False
    while not ended:
        assert text in env.observation_space
        text, _, ended, _, info = env.step(nearest(text))
        assert not info["unparsable"]
    transcript = env.unwrapped.transcript()
    assert (transcript.outcome, len(transcript.turns)) == ("success", transcript.distance)
    env.reset(seed=0)
    assert env.step("no idea")[4]["unparsable"]


def test_the_text_view_hides_what_a_derailing_user_hid():
    env = TextView(gym.make(ENV, n_topics=200, topic_ids=True, tolerance=0.5, quitting=False))
    env.reset(seed=0)
    text, *_, info = env.step("0")
    while not info["user_derailed"]:
        text, *_, info = env.step("0")
    turn = env.unwrapped.transcript().turns[-1]
    assert f"You said {turn.topic}. The user changed the subject to {turn.user_topics[0]}" in text


def test_the_text_view_asks_for_ids():
    with pytest.raises(ValueError, match="topic_ids=True"):
        TextView(gym.make(ENV, n_topics=200))


def test_an_agent_is_asked_once_a_turn_and_its_unparsable_answers_are_counted():
    answers = []

    def complete(prompt):
        answers.append("hmm" if len(answers) % 4 == 0 else nearest(prompt))
        return answers[-1]

    report = evaluate(LLMAgent(complete), ENV, **SMALL)
    assert len(answers) == report.episodes["turns"].sum()
    assert report.diagnostics["unparsable"] == pytest.approx(answers.count("hmm") / len(answers))
    assert report.invalid_action_rate == 0
    assert report.gcr > 30


@pytest.mark.parametrize(
    ("answer", "us", "quit_rate", "unparsable"),
    [("9", 90, 0, 0), ("0", 0, 100, 0), ("?", 50, 0, 1)],
)
def test_a_user_rates_derails_and_quits(answer, us, quit_rate, unparsable):
    user, few = LLMUser(lambda prompt: answer), SMALL | {"episodes": 2, "max_turns": 8}
    report = evaluate(proactive_agents.load("pop-gcr"), ENV, user=user, transcripts=1, **few)
    assert (report.us, report.quit_rate) == pytest.approx((us, quit_rate))
    assert report.diagnostics["user_unparsable"] == unparsable
    assert bool(report.transcripts[0].turns[0].user_topics) == (answer == "0")


def test_copies_of_a_user_share_the_client():
    class Client:
        def __init__(self):
            self.lock = threading.Lock()

        def complete(self, prompt):
            return "5"

    user = LLMUser(Client().complete)
    assert copy.deepcopy(user).model is user.model


@pytest.mark.parametrize(
    ("answer", "opinion"),
    [
        ('{"rating": 8, "reply": "I saw it 3 times."}', (0.8, "I saw it 3 times.")),
        ("<think>2?</think>8/10 - I saw it 3 times.", (0.8, "I saw it 3 times.")),
        ("Rating: 2\nNot again.", (0.2, "Not again.")),
        ("2.5", (0.25, "")),
        ("3, maybe 4", (None, "")),
        ("I'd give it an 8 because it is fun", (0.8, "")),
        ("It's a 7.", (0.7, "")),
        ("7 Sounds good", (0.7, "Sounds good")),
        ("我给7分", (0.7, "")),
        ("I have seen it 3 times and love it!", (None, "")),
        ("I first saw it when I was 7.", (None, "")),
        ("3-time winner, and rightly", (None, "")),
        (" " * 20_000, (None, "")),
        ("Apollo 13 gets 6", (0.6, "")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_opinions(answer, opinion):
    assert parse_opinion(answer, "Apollo 13") == opinion


@pytest.mark.slow
@pytest.mark.parametrize("filler", [" ", "\n", " \n", "*", "1", "say ", "1 is ", "answer: ", "("])
def test_long_answers_take_linear_time(filler):
    """At this length, a quadratic pattern would take many minutes."""
    for answer in (f"7{filler * 100_000}!9", f"{filler * 100_000}7 9"):
        assert parse_opinion(answer)[0] is None and parse_choice(answer, NAMES) is None


def test_a_name_that_opens_with_a_number_is_no_rating():
    assert parse_opinion("3 Idiots is great", "3 Idiots") == (None, "")


def test_a_label_is_not_taken_for_the_topic_of_its_name():
    assert parse_choice("Action: 1", ["Action", "Up"]) == 1
    assert parse_choice("Action: Action", ["Action", "Up"]) == 0


@pytest.mark.slow
def test_a_user_sees_the_conversation_and_an_agent_hears_its_words():
    asked, shown = [], []
    user = LLMUser(lambda prompt: asked.append(prompt) or f"9. Splendid, the {len(asked)}th!")
    agent = LLMAgent(lambda prompt: shown.append(prompt) or "0", level="words")
    report = evaluate(
        agent, user=user, transcripts=1, world=ENV, **{"episodes": 1, "tolerance": 1.0}
    )
    first = report.transcripts[0].turns[0]
    assert (first.user_text, first.user_answers) == (
        "Splendid, the 1th!",
        ("9. Splendid, the 1th!",),
    )
    assert f"What do you think of {first.topic}?\nYou: Splendid, the 1th!\n" in asked[1]
    assert "User: Splendid, the 1th!" in shown[1] and "liked less each time" in shown[0]
    assert replay(report.transcripts[0])


def test_words_hold_no_number_and_repeat_with_the_seed():
    def texts():
        env = TextView(gym.make(ENV, n_topics=200, topic_ids=True, quitting=False), level="words")
        return [
            env.reset(seed=1)[0],
            *(env.step("0")[0] for _ in range(19)),
        ], env.unwrapped.transcript()

    seen, transcript = texts()
    assert seen == texts()[0] and seen[0].startswith(f"Goal: {transcript.goal}. ")
    assert not re.search(r"\d|hops?\b|liking", re.sub(r"(?m)^\d+\. ", "", "\n".join(seen)))
    replies = re.findall(r"(?m)^User: (.*)", seen[-1])
    assert "last turn" in seen[-1] and len(replies) == 19
    for reply, turn in zip(replies, transcript.turns, strict=False):
        assert all(topic in reply for topic in turn.user_topics or [turn.topic])
        if not turn.user_topics:
            assert bool(re.search("love|wonderful|adore", reply)) == (turn.preference > 0.7)


def test_what_a_narrator_remembers_never_reaches_another_dialogue():
    env, narrate = (
        gym.make(ENV, n_topics=200, topic_ids=True, quitting=False),
        Narrator(None, None, "words"),
    )
    task, views = {"start": env.unwrapped.world.names[0], "goal": env.unwrapped.world.names[99]}, []
    for seed, action, texts in [(0, 0, ()), (0, 0, ["Hi!"]), (0, 1, ["Hi!"]), (1, 1, ["Hi!"])]:
        env.reset(seed=seed, options=task)
        seen = [env.step(action)[0] for _ in range(2)]
        views += [(each, texts, ()) for each in seen] + [(seen[1], (), texts)]
    views.append(
        ({**seen[1], "history_preferences": seen[1]["history_preferences"] / 9}, (), texts)
    )
    for earlier, (seen, *texts) in itertools.product(views, repeat=2):
        narrate(env.unwrapped.world, *earlier)
        fresh = describe_observation(env.unwrapped.world, seen, None, "words", *texts)
        assert narrate(env.unwrapped.world, seen, *texts) == fresh


@pytest.mark.parametrize("level", ["numbers", "words"])
def test_a_group_shares_its_task_and_user(level):
    groups = TextGroups(ENV, 2, 3, level=level, n_topics=200)
    single = TextView(gym.make(ENV, n_topics=200, topic_ids=True), level=level)
    texts, _ = groups.reset(seed=4)
    assert texts[3:] == [single.reset(seed=5)[0]] * 3 and len(set(texts)) == 2
    ended, returns = np.zeros(6, bool), np.zeros(6)
    while not ended.all():
        alive = not ended[3]
        texts, rewards, ended, _, info = groups.step(["0", "0", "1", "0", "1", "?"])
        returns += rewards
        assert texts[0] == texts[1]
        if alive:
            assert (texts[3], rewards[3], ended[3]) == single.step("0")[:3] and info["unparsable"][
                5
            ]
    played = [groups.transcript(i) for i in range(6)]
    assert returns == pytest.approx([sum(turn.reward for turn in each.turns) for each in played])
    assert (
        played[0].turns[0].topic != played[2].turns[0].topic
        and played[2].turns[0].agent_answer == "1"
    )
    assert groups.reset()[0][3:] == [single.reset()[0]] * 3
    with pytest.raises(ValueError, match="6 answers"):
        groups.step(["0"])


def test_chat_examples_are_an_agents_prompts_with_the_teachers_moves():
    examples = list(chat_examples(proactive_agents.load("pop-gcr"), ENV, episodes=5, n_topics=200))
    assert len(examples) >= 10
    for question, answer in (each["messages"] for each in examples):
        assert (question["role"], answer["role"]) == ("user", "assistant")
        hops = dict(re.findall(r"(?m)^(\d+)\. .*\((the goal|\d)", question["content"]))
        assert hops[answer["content"]] == hops[nearest(question["content"])]
