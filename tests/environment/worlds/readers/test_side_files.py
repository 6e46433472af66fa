"""Pairs, display names and the user's own embeddings."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from proactive_gym.worlds import graph_world, limits

CASES = Path(__file__).parents[3] / "cases"
PATH = [(str(i), str(i + 1)) for i in range(9)] + [("island", "shore")]
MATRIX = np.random.default_rng(0).normal(size=(10, 3)).round(3)
PAIRS = [("0", "3", "train"), ("1", "5", "valid"), ("9", "6", "test")]

pytestmark = pytest.mark.usefixtures("builds")


@pytest.mark.parametrize(
    "content",
    [
        "start,goal,split\n0,3,train\n1,5,valid\n9,6,test\n",
        "9\t6\tTEST\n1\t5\tDev\n0\t3\ttrain\n",
        "\ufeffMy tasks\r\nFold;Note;Goal;Start\r\ntrain;a;3;0\r\n\r\nval;;5;1\r\ntest;c; 6 ;9\r\n",
    ],
)
def test_pairs_keep_their_own_split(save, content):
    world = graph_world(PATH, pairs=save("pairs.csv", content))
    tasks = {split: pairs.tolist() for split, pairs in world.tasks.items()}
    assert tasks == {"train": [[0, 3]], "valid": [[1, 5]], "test": [[9, 6]]}
    assert world.fingerprint == graph_world(PATH, pairs=PAIRS).fingerprint


def test_pairs_in_a_frame_or_in_the_columns_given(save):
    expected = graph_world(PATH, pairs=PAIRS).fingerprint
    frame = pd.DataFrame(PAIRS, columns=["first", "last", "fold"])
    assert graph_world(PATH, pairs=frame).fingerprint == expected
    file = save("pairs.csv", frame[["last", "first", "fold"]].to_csv(index=False))
    assert graph_world(PATH, pairs=file, pair_columns="first,last,fold").fingerprint == expected


def test_pairs_without_a_split_are_split_by_goal():
    pairs = [
        (start, goal) for start in range(10) for goal in range(10) if 0 < abs(start - goal) < 7
    ]
    world = graph_world(PATH, pairs=pairs)
    assert [len(set(rows[:, 1])) for rows in world.tasks.values()] == [7, 1, 2]
    assert sum(map(len, world.tasks.values())) == len(pairs)
    assert graph_world(PATH, pairs=pairs[::-1]).fingerprint == world.fingerprint


def test_unusable_far_and_leaking_pairs_are_reported(save):
    rows = "0,9,train\n1,9,test\n2,2,test\n0,9,train\nisland,1,test\n1,nowhere,test\n"
    with pytest.warns(UserWarning) as caught:
        world = graph_world(PATH, pairs=save("pairs.csv", rows))
    for warning, part in zip(caught, ("4 pair", "more than one split", "6 hops"), strict=True):
        assert part in str(warning.message)
    assert [(d.place, d.reason) for d in world.dropped() if d.kind == "pair"] == [
        ("pairs line 3", "the start is the goal"),
        ("pairs line 4", "repeats another pair"),
        ("pairs line 5", "the start is outside the largest component"),
        ("pairs line 6", "the goal is not a topic"),
    ]
    assert world.tasks["valid"].shape == (0, 2) and world.distances_to(9)[0] == 7


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("start,goal,split\n0,3,train\n0,4,holdout\n", "line 3: the split is 'holdout'"),
        ("0,3,train\n0,4,\n0,5,test\n", "line 2: the split is ''"),
        ("0,3\n0,4\n", "need one each"),
        ("a,b\n", "No start-goal pair can be used: in pairs line 1"),
    ],
)
def test_bad_pairs(save, content, message):
    with pytest.raises(ValueError, match=message):
        graph_world(PATH, pairs=save("pairs.csv", content))


def test_too_many_goals_for_the_distance_table(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DISTANCE_BYTES", 20)
    with pytest.raises(ValueError, match="limit of 2 different goals"):
        graph_world(PATH, pairs=PAIRS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("names.csv", "Label,ID\nAda,0\nParis,1\nParis,2\n4,3\nGhost,77\n"),
        ("names.tsv", "0\tAda\n1\tParis\n2\tParis\n3\t4\n"),
        ("names.json", '{"0": {"label": "Ada"}, "1": "Paris", "2": "Paris", "3": 4}'),
    ],
)
def test_display_names(save, name, content):
    with pytest.warns(UserWarning, match="6 topic.* no display name"):
        world = graph_world(PATH, names=save(name, content), pairs=[("Ada", "5", "test")])
    assert world.names[:5] == ("Ada", "Paris (1)", "Paris (2)", "4 (3)", "4")
    assert world.topic_id("Ada") == world.topic_id("0") == world.tasks["test"][0, 0]
    assert world.fact(1, 0) == ("Ada", "related to", "Paris (1)")


def test_bad_names(save):
    with pytest.raises(ValueError, match="line 2: '0' is already named 'Ada'"):
        graph_world(PATH, names=save("names.csv", "0,Ada\n0,Bea\n"))
    with pytest.raises(ValueError, match="names no topic"):
        graph_world(PATH, names={"Ada": "0"})


def lines(separator, prefix=""):
    rows = reversed(list(enumerate(MATRIX.tolist())))
    return "".join(prefix + separator.join(map(str, [i, *row])) + "\n" for i, row in rows)


def test_embeddings_in_every_form(save, tmp_path):
    np.savez(tmp_path / "e.npz", names=np.arange(10)[::-1], vectors=MATRIX[::-1])
    np.save(tmp_path / "e.npy", MATRIX)
    forms = [
        MATRIX,
        dict(enumerate(MATRIX)),
        (range(10), MATRIX.tolist()),
        tmp_path / "e.npz",
        tmp_path / "e.npy",
        save("a.tsv", lines("\t") + "island\t1\t2\t3\n"),
        save("b.csv", ",0,1,2\n" + lines(",")),
        save("c.txt", "9 3\n" + lines(" ")),
        save("d.csv", "topic;x;y;z\n" + lines(";").replace(".", ",")),
        save("e.csv", "# vectors\nkind,topic,x,y,z\n" + lines(",", "film,")),
        save("f.csv", pd.DataFrame(MATRIX).to_csv(index=False)),
        save("g.txt", "# saved by NumPy\n" + "\n".join(" ".join(map(str, row)) for row in MATRIX)),
        pd.DataFrame(MATRIX)[::-1],
        pd.DataFrame(MATRIX[::-1]).assign(topic=range(9, -1, -1)),
    ]
    worlds = [graph_world(PATH, embeddings=form) for form in forms]
    assert len({(world.fingerprint, world.embedding_checksum) for world in worlds}) == 1
    assert np.allclose(worlds[0].embeddings, MATRIX - MATRIX.mean(axis=0), atol=1e-6)
    assert graph_world(PATH, embeddings=MATRIX[::-1]).fingerprint != worlds[0].fingerprint


@pytest.mark.parametrize(
    ("graph", "name", "separator", "skipped"),
    [
        ("words.tsv", "quote-token.vec", " ", 3),
        ("words.tsv", "quote-token.glove.txt", " ", 4),
        ("mapped-kg.txt", "bare-matrix.csv", ",", 1),
    ],
)
def test_published_vectors(graph, name, separator, skipped):
    world = graph_world(CASES / graph, embeddings=CASES / name)
    rows = [line.strip().split(separator) for line in (CASES / name).read_text().splitlines()]
    vectors = np.array([row[-4:] for row in rows[skipped:]], float)
    order = list(map(int, world.names)) if graph == "mapped-kg.txt" else slice(None)
    assert np.allclose(world.embeddings, vectors[order] - vectors.mean(axis=0), atol=1e-6)


@pytest.mark.parametrize(("width", "padded"), [(1, 8), (8, 8), (300, 304)])
def test_embeddings_of_any_width(width, padded):
    world = graph_world(PATH, embeddings=np.random.default_rng(0).normal(size=(10, width)))
    assert world.embeddings.shape == (10, width) and world.covariance.shape == (padded, padded)


@pytest.mark.parametrize(
    ("embeddings", "message"),
    [
        (dict(enumerate(MATRIX[:8])), r"2 of 10 topics have no vector, such as \['8', '9'\]"),
        (MATRIX[:9], "bare matrix"),
        (np.ones((10, 3)), "must differ"),
        (MATRIX * np.nan, "NaN"),
        (MATRIX * 1e300, "huge"),
        (MATRIX[:, 0], "shape"),
        ({"0": [1], "1": [1, 2]}, "different lengths"),
        ((["0"], MATRIX), "1 names for 10 vectors"),
        ("node2vec", "write embedding="),
    ],
)
def test_bad_embeddings(embeddings, message):
    with pytest.raises(ValueError, match=message):
        graph_world(PATH, embeddings=embeddings)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(",") + "3,1,2\n", "line 11: expected 4 columns"),
        (lines(",") + "3,1,2,n/a\n", "line 11: .*'n/a'"),
        (lines(",") + "3,1,2,3\n", "line 11: '3' already has another vector"),
        (",id,x\n" + "".join(f"{i},{9 - i},0.{i}\n" for i in range(10)), "line 1: either"),
    ],
    ids=range(4),
)
def test_bad_embedding_files(save, content, message):
    with pytest.raises(ValueError, match=rf"e\.csv, {message}"):
        graph_world(PATH, embeddings=save("e.csv", content))


def test_pickled_embeddings_are_not_loaded(tmp_path):
    np.savez(tmp_path / "e.npz", names=np.arange(10).astype(object), vectors=MATRIX)
    with pytest.raises(ValueError, match="list_of_strings"):
        graph_world(PATH, embeddings=tmp_path / "e.npz")
