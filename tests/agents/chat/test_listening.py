import pytest
from hypothesis import given
from hypothesis import strategies as st

from proactive_agents.chat import Listener
from proactive_agents.chat.liking import liking
from proactive_agents.chat.names import NameFinder
from proactive_gym import graph_world
from proactive_gym.text.likings import SCALE


class Says:
    def __init__(self, shift):
        self.shift = shift

    def is_shift(self, context, reply):
        return self.shift


def hear(world, text, detector=None, move=("Horror", "The Salt Road")):
    previous, topic = map(world.topic_id, move)
    heard = Listener(world, detector).hear(text, topic, previous)
    return heard._replace(topics=[world.names[topic] for topic in heard.topics])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("ZOE  marsh's work", ["Zoë Marsh"]),
        ("the salt road ii, then salt road", ["The Salt Road II", "The Salt Road"]),
        ("heat, or 1984?", ["Heat (film)", "1984"]),
        ("a heated 19845 film, and I like her", []),
        ('I like "Her"', ["Her"]),
        ("我想去天安门广场和天安门", ["天安门广场", "天安门"]),
        ("鸟巢就是国家体育场", ["鸟巢（国家体育场）"] * 2),
        ("去７９８艺术区吧", ["798艺术区"]),
    ],
)
def test_names_are_found_as_people_type_them(films, sights, text, names):
    finder = NameFinder(films.names + sights.names)
    assert [finder.names[mention.topic] for mention in finder.find(text)] == names


def test_a_shared_name_means_the_nearby_topic():
    finder = NameFinder(["Heat (1986)", "Heat (1995)"])
    assert [finder.find("heat", near=[topic])[0].topic for topic in (0, 1)] == [0, 1]


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        ({0.1, 0.3}, ["I hate it", "not my thing", "I can't stand him tbh", "太讨厌了", "不喜欢"]),
        ({None}, ["I have no idea", "hm", "thanks", "sorry?", "没去过", "你好", "还行"]),
        ({0.7, 0.9}, ["I like it", "I love it!", "tell me more", "不错", "好棒", "很感兴趣"]),
    ],
)
def test_liking_follows_the_opinion(expected, texts):
    assert {liking(text) for text in texts} == expected


@pytest.mark.filterwarnings("ignore:.*too few topics")
def test_a_name_that_is_an_ordinary_word_must_be_asked_for():
    words = graph_world(
        [("foot", "UsedFor", "stand"), ("foot", "HasA", "arch"), ("arch", "PartOf", "church")]
    )
    move = ("church", "arch")
    assert hear(words, "I can't stand him tbh", move=move)[:2] == (0.3, [])
    assert hear(words, "what about stand?", move=move).topics == ["stand"]


def test_a_name_is_no_opinion(films):
    assert hear(films, "Horror", move=("1984", "Horror")).liking is None


def test_each_topic_gets_its_own_clause(films):
    listener, topic = Listener(films), films.topic_id("The Salt Road")
    heard = listener.hear("That's boring, but I love Ivo Penn", topic, films.topic_id("Horror"))
    (raised,) = heard.topics
    assert films.names[raised] == "Ivo Penn"
    assert heard.liking < 0.4


@pytest.mark.parametrize(
    ("text", "shift", "topics"),
    [
        ("Ivo Penn was great in it", False, []),
        ("Ivo Penn was great in it", True, ["Ivo Penn"]),
        ("Ivo Penn was great in it", None, ["Ivo Penn"]),
        ("let's talk about Ivo Penn", False, ["Ivo Penn"]),
        ("ivo penn?", False, ["Ivo Penn"]),
        ("Paper Moons is on tonight", False, ["Paper Moons"]),
        ("I hate Ivo Penn", True, []),
        ("I like horror a lot", None, []),
        ("go back to horror", None, ["Horror"]),
        ("heat, 1984, Lena Oak, Tom Reed", None, ["1984", "Lena Oak", "Tom Reed"]),
    ],
)
def test_comment_or_derailment(films, text, shift, topics):
    assert hear(films, text, None if shift is None else Says(shift)).topics == topics


def test_only_a_detector_notices_a_shift_out_of_the_graph(films):
    text = "My dog had a lovely walk today"
    assert not hear(films, text).strayed
    heard = hear(films, text, Says(True))
    assert heard.strayed
    assert heard.liking is None


@pytest.mark.parametrize(
    "text", ["Oh yes, very much so indeed", "I really enjoyed that one", "wow"]
)
def test_a_reaction_is_a_comment_whatever_the_detector_says(films, text):
    assert hear(films, text, Says(True)) == hear(films, text)


@pytest.mark.parametrize(
    ("text", "unknown"),
    [
        ("can we talk about Star Wars instead?", "Star Wars"),
        ("我们聊聊火星吧", "火星"),
        ("tell me more about it", ""),
        ("let's talk about something else", ""),
        ("好啊，聊聊吧", ""),
    ],
)
def test_a_request_for_an_unknown_topic(films, text, unknown):
    assert hear(films, text).unknown == unknown


@pytest.mark.parametrize(
    ("text", "leaves"),
    [
        ("Nice. Bye!", True),
        ("再见", True),
        ("I have to go, sorry", True),
        ("gotta run, thanks!", True),
        ("it made me quit", False),
        ("I have to go and see it", False),
    ],
)
def test_farewells(films, text, leaves):
    assert hear(films, text).leaves == leaves


PIECES = ["Horror", "The Salt Road", "Ivo Penn", " but ", ",", "不", "\ufffc", "what about ", "İ"]


@pytest.mark.slow
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=12))
def test_any_line_makes_a_legal_reply(films, pieces):
    heard = hear(films, " ".join(pieces))
    assert heard.liking in (None, *SCALE)
    assert len(set(heard.topics) - {"The Salt Road"}) == len(heard.topics) <= 3


def test_a_plain_opinion_outweighs_the_untrained_detector(films):
    untrained = Says(True)
    untrained.name = "cosine"
    assert hear(films, "Absolutely the best film of the decade", untrained).liking > 0.7
    assert hear(films, "I love hiking in the mountains at dawn", untrained).strayed
