import pytest

import proactive_agents
import proactive_gym
from proactive_agents.chat import Chat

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
        "Glad you like it! The Salt Road has genre Horror. Does Horror interest you?",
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
