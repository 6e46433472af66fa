"""Ratings as people save them give the same world as clean ones, or a message."""

import numpy as np
import pandas as pd
import pytest

from crowd import invent_ratings
from proactive_bench.cli import main
from proactive_gym import load_world
from proactive_gym.worlds.world import hidden
from stored.pins import exact_world

ENV = "ProactiveGraph-v0"
URI = "http://www.wikidata.org/entity/"
# A file's header, its row, and how it writes a dislike and a like.
LAYOUTS = {
    "plain": ("user,topic,rating", "{u},{t},{r}", "0", "1"),
    "MovieLens csv": ("userId,movieId,rating,timestamp", "{u},{t},{r},964982703", "2.5", "4.5"),
    "MovieLens dat": ("", "{u}::{t}::{r}::978300760", "3", "5"),
    "MovieLens data": ("", "{u}\t{t}\t{r}\t881250949", "1", "5"),
    "MindReader": (",userId,uri,isItem,sentiment", "7,{u}," + URI + "{t},True,{r}", "-1", "1"),
    "spreadsheet": ("My survey;;\r\n;;\r\nSTARS;Film;Person", "{r};{t};{u}\r", "1,5", "5,0"),
    "words": ("user\titem\topinion", "{u}\t{t}\t{r}", "Dislike", " LIKE"),
    "stars": ("user,topic,rating", "{u},{t},{r}", "★★☆☆☆", "5 stars"),
    "ten": ("user,topic,score", "{u},{t},{r}", "6", "9/10"),
}


@pytest.fixture(scope="module")
def base():
    return exact_world()


@pytest.fixture(scope="module")
def ratings(base):
    return invent_ratings(base)


@pytest.fixture(scope="module")
def world(base, ratings):
    return load_world(ENV, world=base, ratings=ratings)


def save(folder, ratings, header, row, *values):
    lines = [row.format(u=user, t=topic, r=values[liked]) for user, topic, liked in ratings]
    (folder / "r.csv").write_text("\n".join([header, *lines]), encoding="utf-8-sig", newline="")
    return folder / "r.csv"


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file(layout, base, ratings, world, tmp_path):
    file = save(tmp_path, ratings[::-1], *LAYOUTS[layout])
    found = load_world(ENV, world=base, ratings=file)
    assert found.fingerprint == world.fingerprint
    np.testing.assert_equal(found.prior, world.prior)


@pytest.mark.slow
def test_tables_in_memory(base, ratings, world):
    frame = pd.DataFrame(ratings, columns=["userId", "movieId", "Rating"])
    stars = np.array(ratings, float) * [1, 1, 2.5] + [0, 0, 2]
    for table in (
        frame[frame.columns[::-1]],
        frame.astype({"Rating": bool}).to_dict("list"),
        stars,
    ):
        assert load_world(ENV, world=base, ratings=table).fingerprint == world.fingerprint


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        (
            ("user,topic,rating", "{u},{t},{r}", "0", "4"),
            "0 could be the worst rating or a missing",
        ),
        (("user,topic,rating", "{u},{t},{r}", "1", "2"), "run from 1 to 2.*like_from="),
        (("user,topic,rating", "{u},{t},{r}", "0.2", "0.9"), "like_from="),
        (("user,topic,rating", "{u},{t},{r}", "1", "1"), "all are likes"),
        (("user,topic,rating", "{u},{t},{r}", "meh", "like"), r"line \d+: 'meh' is not a number"),
        (("user,topic", "{u},{t}", "", ""), "rating_columns=.*user, topic, rating"),
        (("", "{t},{u},{r}", "0", "1"), r"rating_columns=\(1, 0, 2\)"),
        (("user,topic,rating", "me,{t},{r}", "0", "1"), "1 people rate"),
    ],
)
def test_an_ambiguous_file_names_the_cause(layout, cause, base, ratings, tmp_path):
    with pytest.raises(ValueError, match=cause):
        load_world(ENV, world=base, ratings=save(tmp_path, ratings, *layout))


def test_like_from_settles_a_scale(base, ratings, world, tmp_path):
    file = save(tmp_path, ratings, "user,topic,rating", "{u},{t},{r}", "20", "80")
    assert load_world(ENV, world=base, ratings=file, like_from=50).fingerprint == world.fingerprint


def test_what_is_dropped_is_told_but_not_public(base, ratings, world):
    user, topic, liked = ratings[0]
    extra = [(user, "nowhere", 1), (user, topic, "don't know"), (user, topic, 1 - liked)]
    found = load_world(ENV, world=base, ratings=extra + ratings)
    assert found.fingerprint == world.fingerprint
    reasons = [each.reason for each in hidden(found).dropped]
    assert reasons == [
        "names no topic of the world",
        "gives no opinion",
        "a later row rates it again",
    ]
    assert list(found.dropped()) == list(base.dropped())


@pytest.mark.slow
def test_the_command_reports_the_fit(tmp_path, capsys):
    rows = [*invent_ratings(load_world("ProactiveSynthetic-v0", n_topics=200)), ("x", "nowhere", 1)]
    file = save(tmp_path, rows, *LAYOUTS["MovieLens csv"])
    assert main(["world", "--set", "n_topics=200", f"ratings={file}"]) == 0
    printed = capsys.readouterr().out
    for text in (
        "People       60",
        "Ratings      3,000",
        "4 or more",
        "Held-out AUC 0.",
        "x | nowhere",
    ):
        assert text in printed
