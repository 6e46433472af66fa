import copy
import re
import threading

import gymnasium as gym
import pytest

import proactive_agents
from proactive_agents.llm import LLMAgent, LLMUser, local_model
from proactive_agents.llm.user import parse_rating
from proactive_gym import TextView, evaluate, parse_choice

ENV = "ProactiveSynthetic-v0"
SMALL = {"n_topics": 200, "episodes": 20, "tolerance": 1.0}
NAMES = ["Salt Road", "Salt Road 2", "1984", "故宫", "2", "Up"]


def nearest(prompt):
    options = re.findall(r"^(\d+)\. .*\((the goal|\d)", prompt, re.MULTILINE)
    return min(options, key=lambda option: option[1].replace("the goal", "0"))[0]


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
    user = LLMUser(lambda prompt: answer)
    report = evaluate(proactive_agents.load("pop-gcr"), ENV, user=user, transcripts=1, **SMALL)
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
    assert copy.deepcopy(user).complete is user.complete


def test_a_local_model_loads_from_a_folder(tmp_path):
    transformers = pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models

    words = Tokenizer(models.WordLevel({"?": 0, "end": 1, "1": 2}, unk_token="?"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="end")
    tokenizer.save_pretrained(tmp_path)
    shape = {"hidden_size": 4, "intermediate_size": 4, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=3, num_hidden_layers=1, eos_token_id=1, **shape)
    model = transformers.LlamaForCausalLM(config)
    model.lm_head.weight.data.zero_()  # so that the first token always wins
    model.save_pretrained(tmp_path)
    assert local_model(str(tmp_path), max_new_tokens=2)("a prompt") == "? ?"
