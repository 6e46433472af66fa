import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from proactive_agents import tiage
from proactive_agents.tiage import Dialogue, plain, read_dialogues, read_labelled, reading
from proactive_agents.tiage.dialogues import cased

TURNS = [["Hi there!", "Hello. Do you ski?"], ["I'm a cook.", "Note: it's late."]]
MESSAGES = [[{"role": "user", "content": turn} for turn in turns] for turns in TURNS]
TEXT = "\n\n".join("\n".join(turns) for turns in TURNS)


def saved(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_ordinary_text_is_spelt_as_the_corpus_is():
    text = "I CAN’T ski... Don't you?! It's \"Ann's\" café, I'm told 😀"
    assert plain(text) == "i cannot ski . . . do not you ? ! it is ann s café , i am told"


def test_plain_text_gets_its_capitals_back():
    assert cased("hi , i ski . is it icy ? 2 are") == "Hi, I ski. Is it icy? 2 are"


@pytest.mark.slow
@given(st.text(st.characters(codec="latin-1")))
def test_plain_text_stays_as_it_is(text):
    assert plain(plain(text)) == plain(text)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TEXT),
        ("a.txt", "\ufeff\n" + TEXT.replace("\n\n", "\n \n\n").replace("\n", " \r\n") + "\n\n"),
        (
            "a.txt",
            "A: Hi there!\nB: Hello. Do you ski?\n\n[Ann:] I'm a cook.\nBo: Note: it's late.",
        ),
        ("a.JSON", json.dumps(TURNS, indent=1)),
        ("a.txt", json.dumps(TURNS)),
        ("a.json", json.dumps(dict(enumerate(TURNS)))),
        ("a.jsonl", "\n\n".join(map(json.dumps, TURNS))),
        (
            "a.jsonl",
            "\n".join(
                json.dumps({"messages": [{"role": "system", "content": "Be kind"}, *messages]})
                for messages in MESSAGES
            ),
        ),
    ],
)
def test_every_form_gives_the_same_dialogues(tmp_path, name, content):
    assert read_dialogues(saved(tmp_path, name, content)) == list(map(Dialogue.unlabelled, TURNS))


@pytest.mark.parametrize("content", [TURNS[0], MESSAGES[0], {"messages": MESSAGES[0]}])
def test_a_json_file_may_hold_one_dialogue(tmp_path, content):
    path = saved(tmp_path, "one.json", json.dumps(content))
    assert read_dialogues(path) == [Dialogue.unlabelled(TURNS[0])]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", " \n", "no dialogue"),
        ("a.txt", "Hi\n\nHello\n\nBye", "empty lines"),
        ("a.txt", TEXT.encode("utf-16"), "UTF-8"),
        ("a.txt", TEXT.encode("utf-16-le"), "UTF-8"),
        ("a.csv", "speaker,text\nA,Hi", "table"),
        ("a.json", '[["Hi",', "not valid JSON"),
        ("a.json", "[" * 100_000, "not valid JSON"),
        ("a.json", '[["Hi", "Ho"], []]', "dialogue 2"),
        ("a.json", '[["Hi", "Ho", 3]]', "a turn is"),
        ("a.json", '[[["Hi", -1], ["Ho", 2]]]', "a label is"),
    ],
    ids=lambda value: repr(value[:16]),
)
def test_bad_files_name_their_cause(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=cause):
        read_dialogues(saved(tmp_path, name, content))


def test_a_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="Split it"):
        read_dialogues(saved(tmp_path, "a.txt", TEXT))


@pytest.mark.parametrize("mark", ["===", "========,2,History.", "\n## History\n", "---"])
def test_a_segment_opens_with_a_shift(tmp_path, mark):
    path = saved(tmp_path, "a", f"{mark}\nOne.\nTwo.\n{mark}\n{mark}\nThree.\n\nFour.\n{mark}")
    assert read_labelled(path) == [Dialogue(("One.", "Two.", "Three.", "Four."), (-1, 0, 1, 0))]


def test_a_folder_is_a_document_a_file(tmp_path):
    saved(tmp_path, "1", "a\n===\nb")
    saved(tmp_path, "2.json", '[["c", 0], ["d", "0"]]')
    saved(tmp_path, ".DS_Store", b"\0\xff")
    assert [d.labels for d in read_labelled(tmp_path)] == [(-1, 1), (-1, 0)]


def test_text_without_marks_is_not_training_data(tmp_path):
    with pytest.raises(ValueError, match="marks no topic shift"):
        read_labelled(saved(tmp_path, "a.txt", TEXT))


@pytest.mark.slow
def test_the_corpus_has_its_published_counts_and_no_split_leaks(real_data):
    seen = {tuple(d.plain_turns) for d in tiage.weak_supervision("dev")}
    assert len(seen) == 1000
    for split, counts in {"train": (4392, 887), "dev": (1446, 311), "test": (1464, 315)}.items():
        dialogues = tiage.annotated(split)
        labels = [label for dialogue in dialogues for label in dialogue.labels[1:]]
        assert (len(labels), sum(labels)) == counts
        texts = {tuple(d.plain_turns) for d in dialogues}
        assert not texts & seen
        seen |= texts


@pytest.mark.parametrize("name", ["eou.txt", "conversation-key.txt", "utterances-segments.json"])
def test_published_shapes(name):
    dialogues = read_dialogues(Path(__file__).parents[2] / "cases" / name)
    assert [len(each.turns) for each in dialogues] == [4, 5] and dialogues[0].turns[
        1
    ] == "Every hour."
    if "segments" in name:
        assert [each.labels for each in dialogues] == [(-1, 0, 1, 0), (-1, 0, 0, 0, 1)]
