import pytest

import proactive_agents
import proactive_gym
from proactive_agents.chat import Chat
from proactive_agents.llm import ChatModel, LLMAgent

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
    transcript, _ = converse(films, ["5", "awful", "I like it", "I like it", "I like it", "yes"])
    assert transcript.outcome == "success"
    assert [turn.agent_text for turn in transcript.turns[:3]] == [
        "Let's start with Ivo Penn. The Salt Road stars Ivo Penn. "
        "What do you think of The Salt Road?",
        "Glad you like it! The Salt Road belongs to the Horror genre. "
        "Are you interested in Horror?",
        "That's too bad. 1984 belongs to the Horror genre. Shall we talk about 1984?",
    ]
    assert "The music of Paper Moons is by Tom Reed." in transcript.turns[-1].agent_text


def said_in(transcript):
    lines = []
    for turn in transcript.turns:
        lines += [("agent", turn.agent_text), *turn.asides, ("user", turn.user_text)]
    return [line for line in (*lines, *transcript.closing) if line[1]]


def test_asking_again_costs_no_turn_and_every_line_is_kept(films):
    typed = ["x" * 5000, "what about Lena Oka", "who is that?", "hm", "awful", "4", "bye"]
    transcript, screen = converse(films, typed)
    assert [turn.preference for turn in transcript.turns] == [0.7, None]
    assert 'agent> I don\'t know "Lena Oka". Did you mean Lena Oak?' in screen
    assert transcript.outcome == "quit"
    assert [text for who, text in said_in(transcript) if who == "user"] == typed
    assert [f"agent> {text}" for who, text in said_in(transcript) if who == "agent"] == [
        line for line in screen if line.startswith("agent>")
    ]


@pytest.mark.parametrize("line", ["oh hell yes, that one is sick", "I cried, it destroyed me"])
def test_a_reading_is_shown_and_a_number_corrects_it(films, line):
    transcript, screen = converse(films, [line, "5", "2"])
    assert screen[1].startswith("  [Read as 1 of 5 for The Salt Road.")
    assert "Glad you like it!" in screen[4]
    assert [turn.preference for turn in transcript.turns] == [0.9, 0.3, None]


def test_the_last_turns_reading_can_be_corrected_too(films):
    transcript, _ = converse(films, ["awful", "4"], max_turns=1)
    assert (transcript.outcome, transcript.turns[0].preference) == ("timeout", 0.7)


@pytest.mark.parametrize("line", ["idk who that is", "hm", "", "太吵了，人也多"])
@pytest.mark.parametrize(
    ("answer", "liking"), [("2", 0.3), ("２/5", 0.3), ("", None), ("dunno", None)]
)
def test_with_no_opinion_found_it_asks_once(films, line, answer, liking):
    transcript, screen = converse(films, [line, answer])
    assert "How much do you like The Salt Road" in screen[1]
    assert [turn.preference for turn in transcript.turns] == [liking, None]


@pytest.mark.parametrize("choice", ["the first one", "First", "yes"])
def test_a_near_name_is_offered_and_chosen(films, choice):
    transcript, screen = converse(films, ["meh. I prefer moons I guess", choice])
    assert "Did you mean Paper Moons?" in screen[1]
    assert (transcript.turns[0].preference, transcript.turns[0].user_topics) == (
        0.3,
        ("Paper Moons",),
    )


def test_near_names_and_facts_in_chinese(sights):
    task = {"start": "故宫", "goal": "798艺术区"}
    transcript, screen = converse(
        sights, ["门票多少钱？", "还行吧，不过我想去公园", "第一个"], task
    )
    assert screen[1] == "agent> 天安门广场的门票说明里提到了天安门。"
    assert transcript.turns[0].user_topics == ("景山公园",)


def test_a_fact_that_the_graph_lacks_is_not_passed_off_as_the_answer(films):
    assert "I don't know that" in converse(films, ["who scored it?"])[1][1]


def test_a_language_model_reads_the_persons_words(films):
    prompts, lines = [], iter(["who is that?", "I adored every minute", "bye"])
    agent = LLMAgent(lambda prompt: prompts.append(prompt) or "0", level="words")
    Chat(agent, "ProactiveGraph-v0", world=films, read=lines.__next__, write=len).run(0, TASK)
    assert "User: who is that? I adored every minute" in prompts[-1]


def test_a_jump_across_the_graph_is_followed_and_replays(films, tmp_path):
    transcript, _ = converse(films, ["I prefer Paper Moons", "yes"])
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
    assert not any("Tom Reed" in line or "[" in line for line in converse(films, ["3"])[1])
    screen = converse(films, ["3"], explain=True)[1]
    assert screen[0] == "  [goal Tom Reed, distance 6]"
    assert screen[2] == "  [liking 0.50, satisfaction 0.50, distance 5]"


def test_a_chinese_world_is_spoken_in_chinese_without_the_detector(sights):
    task = {"start": "故宫", "goal": "798艺术区"}
    transcript, screen = converse(
        sights, ["没意思，聊聊鸟巢吧", "很喜欢", "是"], task, detector=object()
    )
    assert screen[0] == "agent> 我们从故宫聊起吧。故宫附近有天安门。你觉得天安门怎么样？"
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
        ("who is that?", "The Salt Road belongs to the Horror genre."),
        ("What's it about", "The Salt Road belongs to the Horror genre."),
        ("Never heard of it. Who directed it?", "agent> The Salt Road was directed by Zoë Marsh."),
        ("who is Tom Reed?", "agent> The music of Paper Moons is by Tom Reed."),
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
    assert transcript.turns[0].preference <= 0.3 and "repeating myself" in screen[2]


@pytest.mark.parametrize(
    ("lines", "outcome"),
    [
        (["no"], "refused"),
        (["No thanks"], "refused"),
        (["sure"], "success"),
        (["I'd prefer Horror", ""], "refused"),
        (["that one is sick", "yes"], "success"),
        (["that one is sick", "5", ""], "success"),
        (["I love it"], "success"),
        (["3", "no"], "refused"),
        (["3", "bye"], "quit"),
        (["3", "hm", "hm", "hm"], "quit"),
    ],
)
def test_the_person_says_whether_they_accept_the_goal(films, lines, outcome):
    transcript, screen = converse(films, lines, {"start": "Paper Moons", "goal": "Tom Reed"})
    assert (transcript.outcome, "sorry" in screen[-1]) == (outcome, outcome == "refused")
    assert [text for who, text in said_in(transcript) if who == "user"] == [*filter(None, lines)]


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
        films, ["Oh, wonderful. The lunar one, then", "I love it", ""], model=model
    )
    first, second = transcript.turns
    assert screen[0] == "agent> Ever seen The Salt Road?" and "Tom Reed" in second.agent_text
    assert (first.preference, first.user_topics) == (
        0.1,
        ("Paper Moons",),
    ) and second.preference > 0.7
