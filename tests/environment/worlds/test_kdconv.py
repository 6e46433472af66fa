import json
import random
from collections import Counter, defaultdict

import gymnasium as gym
import numpy as np
import pytest

from proactive_gym import DataError
from proactive_gym.worlds import graph_world, kdconv_world

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(differs from|farthest pairs|largest component|hops apart)"
)


@pytest.fixture
def plant(builds, save, tmp_path, monkeypatch):
    """Puts JSON files in the film folder of an otherwise empty data folder."""

    def write(**files):
        monkeypatch.setenv("PROACTIVE_GYM_DATA", str(tmp_path))
        for name, content in files.items():
            save(f"kdconv/film/{name}.json", json.dumps(content, ensure_ascii=False))

    return write


def knowledge(triples, keys=()):
    facts = defaultdict(list, {key: [] for key in keys})
    for triple in triples:
        facts[triple[0]].append(list(triple))
    return facts


def conversation(start, *cited):
    turns = [{"message": "", "attrs": [{"name": name}]} for name in cited]
    return {"name": start, "messages": [*turns, {"message": "bye"}]}


def play(env):
    env.reset(seed=0)
    turns = 1
    while not env.step(0)[2]:
        turns += 1
    return turns


def test_tails_link_to_keys(plant):
    tails = ["甲、乙， 《丙》/丁", "英雄", "小城", "1/2", "无名", "戊;己；庚,辛"]
    keys = [
        *"甲乙丙丁戊己庚辛壬",
        "丁（歌曲）",
        "英雄（2002年电影）",
        "小城（一）",
        "小城(二)",
        "1/2",
        "1",
    ]
    triples = [("片", "相关", tail) for tail in tails] + [("片", "Information", "壬")]
    plant(kb_film=knowledge(triples, keys))
    world = kdconv_world()
    linked = {world.names[topic] for topic in world.neighbours(world.topic_id("片"))}
    assert linked == {*"甲乙丙丁戊己庚辛", "英雄（2002年电影）", "1/2"}
    assert world.fact(world.topic_id("丙"), world.topic_id("片")) == ("片", "相关", "丙")
    assert Counter(dropped.reason for dropped in world.dropped()) == {
        "the tail is no topic": 2,
        "prose (Information)": 1,
        "outside the largest component": 5,
    }


def test_tasks_from_dialogues(plant):
    plant(
        kb_film=knowledge((f"t{i}", "next", f"t{i + 1}") for i in range(7)),
        train=[conversation("t0", "t1", "t2"), conversation("t0", "t1"), conversation("t0")],
        dev=[conversation("t0", "t3"), conversation("t1", "t4"), conversation("x", "t4")],
        test=[conversation("t0", "t5"), conversation("t0", "t3"), conversation("t2", "t2")],
    )

    def pairs(**options):
        world = kdconv_world(tasks="dialogues", **options)
        return sorted(np.concatenate(list(world.tasks.values())).tolist())

    assert pairs() == [[0, 2], [0, 3], [0, 5], [1, 4]]
    assert pairs(dialogue_files=("dev", "test")) == [[0, 3], [0, 5], [1, 4]]
    assert sum(d.kind == "pair" for d in kdconv_world(tasks="dialogues").dropped()) == 5


def test_a_changed_graph_does_not_pass_for_the_published_one(plant):
    plant(kb_film=knowledge((f"t{i}", "next", f"t{i + 1}") for i in range(7)))
    with pytest.warns(UserWarning, match="differs from"):
        assert kdconv_world().label == "kdconv-film-modified"
    with pytest.raises(DataError, match=r'kb_music\.json in the folder .*music.*domain="travel"'):
        kdconv_world("music")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"domain": "films"}, "domain 'films'.*film, music, travel"),
        ({"tasks": "dialogue"}, "Did you mean 'dialogues'"),
        ({"tasks": "dialogues", "dialogue_files": ["valid"]}, "dev, test, train"),
        ({"tasks": "dialogues", "dialogue_files": []}, "empty"),
        ({"dialogue_files": "dev"}, "only read with"),
        ({"q": 2}, "embedding='node2vec'"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        kdconv_world(**options)


@pytest.mark.slow
def test_a_film_graph_of_the_real_size(plant):
    rng = random.Random(0)
    keys = [f"实体{i}" for i in range(7477)]
    triples = [(key, "Information", "一段很长的介绍，" * 10) for key in keys]
    triples += [(key, "类型", hub) for hub in keys[:3] for key in rng.sample(keys[3:], 2000)]
    triples += [(keys[i], "相关", f"《{keys[i - 1]}》") for i in range(1, 7477)]
    while len(triples) < 89_618:
        tail = "、".join(rng.sample(keys, 2)) if rng.random() < 0.2 else f"{rng.random():.3f}分"
        triples.append((rng.choice(keys), "主演", tail))
    plant(kb_film=knowledge(triples))
    env = gym.make("ProactiveKdConv-v0")
    world = env.unwrapped.world
    assert world.n_topics == 7477 and 2000 <= world.max_degree < 2050
    assert [len(np.unique(pairs[:, 1])) for pairs in world.tasks.values()] == [350, 50, 100]
    assert 1 <= play(env) <= 20


@pytest.mark.parametrize("domain", ["film", "music"])
def test_a_graph_of_the_triples_that_dialogues_cite(real_data, plant, domain):
    dialogues = {
        part: json.loads((real_data / f"kdconv/{domain}/{part}.json").read_text("utf-8"))
        for part in ("dev", "test")
    }
    turns = [turn for part in dialogues.values() for talk in part for turn in talk["messages"]]
    cited = [(a["name"], a["attrname"], a["attrvalue"]) for t in turns for a in t.get("attrs", ())]
    facts = knowledge(cited)
    plant(kb_film=facts, **dialogues)
    world = kdconv_world()
    exact = {frozenset((head, tail)) for head, _, tail in cited if tail in facts and tail != head}
    assert world.n_topics > 100 and set(world.names) <= set(facts)
    assert world.n_edges > sum(edge <= set(world.names) for edge in exact)
    env = gym.make("ProactiveKdConv-v0", tasks="dialogues", dialogue_files=("dev", "test"))
    assert 1 <= play(env) <= 20


@pytest.mark.slow
def test_travel(real_data, builds):
    world = kdconv_world("travel")
    assert (world.n_topics, world.n_edges, world.fingerprint) == (640, 2922, "04f6d085e4917f09")
    assert sum(dropped.kind == "topic" for dropped in world.dropped()) == 1154 - 640
    with pytest.raises(ValueError, match="largest component"):
        world.topic_id("八达岭长城")
    with pytest.raises(ValueError, match="Did you mean '颐和园'"):
        world.topic_id("颐和圆")

    folder = real_data / "kdconv/travel"
    assert graph_world(folder / "kb_travel.json").fingerprint == world.fingerprint
    assert (
        graph_world(folder / "kb_travel.json", pairs=folder / "dev.json").fingerprint
        == kdconv_world("travel", "dialogues", "dev").fingerprint
    )


def test_a_tail_that_is_not_text_does_not_stop_the_build(plant):
    line = [(f"t{i}", "next", f"t{i + 1}") for i in range(7)] + [("t6", "year", 1984)]
    gaps = [("t0", "born", gap) for gap in (None, float("nan"), "", 2.5)]
    plant(kb_film=knowledge(line + gaps, ["t7", "1984"]))
    world = kdconv_world()
    assert (world.n_topics, world.n_edges) == (9, 8)
    assert [dropped.reason for dropped in world.dropped()] == ["the tail is no topic"] * 4
