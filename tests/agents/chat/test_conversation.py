import pytest

import proactive_agents
import proactive_gym
from proactive_agents.chat import Chat
from proactive_agents.llm import ChatModel

TASK = {"start": "Ivo Penn", "goal": "Tom Reed"}


def converse(world, lines, task=TASK, **kwargs):
    lines, screen = list(lines), []

    def read():
        if not lines:
            raise EOFError
        return lines.pop(0)

    agent = proactive_agents.load("pop-gcr")
    chat = Chat(agent, "ProactiveGraph-v0", world=world, read=read, write=screen.append, **kwargs)
    return chat.run(0, task), screen


def test_the_agent_comments_and_then_shifts_by_a_fact(films):
    transcript, _ = converse(films, ["I love it", "awful", "hm", "ok", "ok", "ok"])
    assert transcript.outcome == "success"
    assert [turn.agent_text for turn in transcript.turns[:3]] == [
        "Let's start with Ivo Penn. The Salt Road stars Ivo Penn. "
        "What do you think of The Salt Road?",
        "Glad you like it! The Salt Road belongs to the Horror genre. Are you interested in Horror?",
        "That's too bad. 1984 has genre Horror. Shall we talk about 1984?",
    ]
    assert "Paper Moons is scored by Tom Reed." in transcript.turns[-1].agent_text


def test_asking_again_costs_no_turn(films):
    transcript, screen = converse(films, ["", "  ", "x" * 5000, "what about Lena Oka", "fine"])
    assert [turn.user_text for turn in transcript.turns] == ["fine", ""]
    assert 'agent> I don\'t know "Lena Oka". Did you mean Lena Oak?' in screen
    assert transcript.outcome == "quit"


def test_a_jump_across_the_graph_is_followed_and_replays(films, tmp_path):
    transcript, _ = converse(films, ["I prefer Paper Moons", "great"])
    assert [(turn.topic, turn.user_topics) for turn in transcript.turns] == [
        ("The Salt Road", ("Paper Moons",)),
        ("Tom Reed", ()),
    ]
    proactive_gym.save_transcripts(tmp_path / "chat.jsonl", [transcript])
    (loaded,) = proactive_gym.load_transcripts(tmp_path / "chat.jsonl")
    assert proactive_gym.replay(loaded, world=films) == transcript


def test_the_person_may_name_the_goal(films):
    transcript, _ = converse(films, ["Tom Reed"])
    assert (transcript.outcome, len(transcript.turns)) == ("success", 1)


def test_reasoning_and_the_goal_show_only_on_request(films):
    assert not any("Tom Reed" in line or "[" in line for line in converse(films, ["hm"])[1])
    screen = converse(films, ["hm"], explain=True)[1]
    assert screen[0] == "  [goal Tom Reed, distance 6]"
    assert screen[2] == "  [liking 0.50, satisfaction 0.50, distance 5]"


def test_a_chinese_world_is_spoken_in_chinese_without_the_detector(sights):
    task = {"start": "故宫", "goal": "798艺术区"}
    transcript, screen = converse(sights, ["没意思，聊聊鸟巢吧", "很喜欢"], task, detector=object())
    assert screen[0] == "agent> 我们从故宫聊起吧。故宫的周边景点有天安门。你觉得天安门怎么样？"
    first, second = transcript.turns
    assert first.user_topics == ("鸟巢（国家体育场）",)
    assert first.preference < 0.5 < second.preference
    assert transcript.outcome == "success"


def test_typed_escapes_are_not_echoed(films):
    _, screen = converse(films, ["what about a\x1b[2Jb"])
    assert "2Jb" in screen[1]
    assert all(line.isprintable() for line in screen)


@pytest.mark.parametrize("setting", [{"true_preferences": True}, {"user": "noisy"}])
def test_settings_of_a_simulated_user_are_refused(films, setting):
    with pytest.raises(ValueError, match="you"):
        converse(films, [], **setting)


@pytest.mark.parametrize(
    ("question", "fact"),
    [
        ("who is that?", "The Salt Road has genre Horror."),
        ("What's it about", "The Salt Road has genre Horror."),
        ("Never heard of it. Who directed it?", "agent> The Salt Road is directed by Zoë Marsh."),
        ("who is Tom Reed?", "agent> Paper Moons is scored by Tom Reed."),
    ],
)
def test_a_question_is_answered_from_the_graph_without_a_turn(films, question, fact):
    transcript, screen = converse(films, [question, "I love it"])
    assert fact in screen[1] and transcript.turns[0].user_text == "I love it"


@pytest.mark.parametrize(
    "line",
    [
        "You said that already",
        "Yes, great, you've already mentioned that",
        "I love it but we talked about this before",
        "Not The Salt Road again",
        "这个你说过了",
    ],
)
def test_a_complaint_of_a_repeat_is_no_liking(films, line):
    transcript, screen = converse(films, [line])
    assert transcript.turns[0].preference <= 0.3 and "repeating myself" in screen[1]


@pytest.mark.parametrize(
    ("line", "refused"),
    [
        ("no", True),
        ("No thanks", True),
        ("I'd prefer Horror", True),
        ("sure", False),
        ("hm", False),
    ],
)
def test_a_refused_goal_is_not_announced_as_a_success(films, line, refused):
    screen, agent = [], proactive_agents.load("pop-gcr")
    chat = Chat(agent, "ProactiveGraph-v0", world=films, read=lambda: line, write=screen.append)
    chat.run(0, {"start": "Paper Moons", "goal": "Tom Reed"})
    assert ("turned down" in chat.ending(), "sorry" in screen[-1]) == (refused, refused)
    assert ("Reached" in chat.ending()) != refused


def test_a_model_words_the_lines_and_reads_the_person(films):
    answers = iter(
        [
            "Ever seen The Salt Road?",
            '{"rating": 1, "wants": "Paper Moons", "asks": false, "leaves": false}',
            "A line that forgets its topic",
            "no idea",
        ]
    )
    model = ChatModel("m", function=lambda prompt: next(answers), cache=False)
    transcript, screen = converse(
        films, ["Oh, wonderful. The lunar one, then", "I love it"], model=model
    )
    first, second = transcript.turns
    assert screen[0] == "agent> Ever seen The Salt Road?" and "Tom Reed" in second.agent_text
    assert (first.preference, first.user_topics) == (
        0.1,
        ("Paper Moons",),
    ) and second.preference > 0.7
