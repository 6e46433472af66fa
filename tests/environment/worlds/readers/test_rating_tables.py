"""Ratings, links and titles in the usual layouts, on a graph of 12 films."""

import ast
import random
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from proactive_bench.cli import main
from proactive_gym import load_transcripts, replay, save_transcripts
from proactive_gym.worlds import graph_world
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.readers.ratings import LINKS, RATINGS, RatingOptions, read_ratings
from proactive_gym.worlds.readers.tables import table_spec
from proactive_gym.worlds.world import hidden

CASES = Path(__file__).parents[3] / "cases"
GRAPH, MAPPED, ITEMS = (CASES / f"mapped-{x}" for x in ("kg.txt", "ratings.csv", "item2entity.txt"))
VECTORS = CASES / "bare-matrix.csv"
pytestmark = [pytest.mark.usefixtures("builds"), pytest.mark.filterwarnings("ignore:graph-")]

_rng = random.Random(0)
ROWS = [(user, film, _rng.randint(1, 5)) for user in range(1, 21) for film in range(12)]
LIKES = {(str(user), film, stars >= 4) for user, film, stars in ROWS}


def read(table, columns=None, links=None, link_columns=None, **options):
    """Each usable rating's person, topic and whether it is a like, without fitting tastes."""
    spec = table_spec(RATINGS, table, columns, "utf-8")
    options = RatingOptions(table_spec(LINKS, links, link_columns, "utf-8"), **options)
    found, _ = read_ratings(spec, {str(n): n for n in range(18)}, options, DropLog())
    return {(found.people[p], t, liked) for p, t, liked in zip(*found[1:], strict=True)}


def advice(argument, call):
    with pytest.raises(ValueError, match=f"likeliest is {argument}=") as refusal:
        call()
    return ast.literal_eval(re.search(r"=(\(.*?\)), which", str(refusal.value))[1])


def lines(header, row):
    body = (row.format(n=n, u=u, t=t, r=r) for n, (u, t, r) in enumerate(ROWS, 1))
    return "\n".join([header, *body])


def favourites(world):
    return {world.names[topic] for topic in np.argsort(-world.prior.mean)[:3]}


def test_links_put_ratings_on_the_right_topics():
    world = graph_world(GRAPH, ratings=MAPPED, links=ITEMS)
    assert favourites(world) == {"0", "1", "2"} and hidden(world).summary["ratings"] == 240


def test_links_in_every_form(save):
    expected, pairs = read(MAPPED, links=ITEMS), [(n + 3, n) for n in range(12)]
    frame = pd.DataFrame(pairs, columns=["item_id:token", "entity_id:token"])
    reverse = frame[frame.columns[::-1]]
    for links in (pairs, dict(pairs), frame, reverse, save("a.link", reverse.to_csv(sep="\t"))):
        assert read(MAPPED, links=links) == expected
    bare = save("b.txt", reverse.to_csv(index=False, header=False))
    columns = advice("link_columns", lambda: read(MAPPED, links=bare))
    assert read(MAPPED, links=bare, link_columns=columns) == expected
    # An item without a link is no topic, even if one has its number.
    assert {topic for _, topic, _ in read(MAPPED, links=pairs[3:])} == set(range(3, 12))
    with pytest.raises(ValueError, match="row 13: the item '3' is already linked"):
        read(MAPPED, links=[*pairs, (3, 5)])


def test_links_given_as_names_are_refused():
    with pytest.raises(ValueError, match="give it as links="):
        graph_world(GRAPH, ratings=MAPPED, names=ITEMS)
    world = graph_world(GRAPH, names=ITEMS, name_columns=(1, 0))
    assert world.names[world.topic_id("0")] == "3 (0)"


def test_ratings_that_mostly_match_no_topic_name_links():
    rows = ROWS + [(user, f"tt{film}", stars) for user, film, stars in ROWS * 3]
    with pytest.warns(UserWarning, match="75% of the ratings match no topic.*links="):
        graph_world(GRAPH, ratings=rows)
    with pytest.raises(ValueError, match=r"match no topic.*rating_columns=.*links="):
        read(rows[240:])


@pytest.mark.parametrize(
    ("name", "count"),
    [("header-row-id.csv", 60), ("header-book.csv", 240), ("header-isbn.csv", 240)],
)
def test_a_header_of_other_words(name, count):
    found = read(CASES / name)
    assert len(found) == count and {topic for _, topic, _ in found} == set(range(12))


def test_play_counts_need_like_from():
    with pytest.raises(ValueError, match="like_from="):
        read(CASES / "header-plays.dat")
    assert len(read(CASES / "header-plays.dat", like_from=500)) == 240


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{n},{u},{t},{r}"),
        ("", "{u} {t} {r} 9{n}"),
        ("", "{u}.0,{t}.0,{r}.0"),
        ("who,what,mark", "{u},{t},{r}"),
        ("Export,,\n\nwho,what,mark", "{u},{t},{r}"),
        ("id,critic,gadget,date,rating", "{n},{u},{t},2020-01-02,{r}"),
        ("gadget,id,user_id,rating", "{t},{n},{u},{r}"),
        ("asin|overall|reviewerID", "{t}|{r}|{u}"),
        ("user_id,title,book_id,rating", "{u},Book {t},{t},{r}"),
    ],
)
def test_a_layout(header, row, save):
    assert read(save("a.csv", lines(header, row))) == LIKES


def test_a_row_number_is_never_the_user(save):
    with pytest.raises(ValueError, match="rating_columns="):
        read(save("a.csv", lines("id,book_id,rating", "{n},{t},{r}")))


def test_a_column_for_each_topic_is_refused():
    frame = pd.DataFrame(ROWS, columns=["user", "film", "stars"])
    with pytest.raises(ValueError, match="one row for each user"):
        read(frame.pivot(index="user", columns="film", values="stars"))


@pytest.mark.parametrize("numbered", [False, True])
def test_items_before_users_get_advice_that_works(numbered, save):
    text = (CASES / "item-first.csv").read_text()
    file = save("a.csv", re.sub(r"U0*(\d+)X", r"\1", text) if numbered else text)
    found = read(file, advice("rating_columns", lambda: read(file)))
    assert len(found) == 240 and len({person for person, _, _ in found}) == 20
    assert read(file, ("topic", "user", "rating")) == found


def test_names_of_topics_show_another_order(save):
    world = graph_world(GRAPH, names={n: f"Film {n}" for n in range(12)}, ratings=ROWS)
    file = save("a.csv", lines("", "Film {t},{u},{r}"))
    names = {n: f"Film {n}" for n in range(12)}
    assert graph_world(GRAPH, names=names, ratings=file).fingerprint == world.fingerprint


def test_a_scale_that_is_not_plain_is_asked_for():
    seven = [(user, film, 1 + (user + film) % 7) for user, film, _ in ROWS]
    for table, least in ((CASES / "out-of-four.txt", 3), (seven, 5)):
        with pytest.raises(ValueError, match="like_from="):
            read(table)
        assert 0.4 < np.mean([liked for *_, liked in read(table, like_from=least)]) < 0.6


@pytest.mark.parametrize("code", [9, 10, 0, -1, "n.d."])
def test_values_can_be_declared_missing(code):
    rows = [*ROWS, (1, 12, code), (2, 13, code)]
    with pytest.raises(ValueError, match="missing_ratings="):
        read(rows)
    assert read(rows, missing=[str(code)]) == LIKES


def test_missing_ratings_takes_one_value_or_several():
    rows, expected = [*ROWS, (1, 12, "9.0")], graph_world(GRAPH, ratings=ROWS).fingerprint
    for missing in (9, ["9", 99]):
        assert graph_world(GRAPH, ratings=rows, missing_ratings=missing).fingerprint == expected


def test_people_without_a_usable_rating_do_not_count():
    for first in range(1, 11):
        people = [row for row in ROWS if first <= row[0] < first + 10]
        rows = [(u, film if u < first + 4 else "nowhere", r) for u, film, r in people]
        with pytest.raises(ValueError, match="4 people rate"):
            graph_world(GRAPH, ratings=rows)


@pytest.mark.parametrize("option", ["links", "rating_columns", "missing_ratings", "pair_columns"])
def test_an_option_without_its_table_is_refused(option):
    with pytest.raises(ValueError, match="which isn't given"):
        graph_world(GRAPH, **{option: [(1, 2)] if option == "links" else (0, 1, 2)})


@pytest.mark.parametrize(
    ("name", "options", "first"),
    [
        ("titles-third.csv", {}, "Quiet Harbour A"),
        ("titles.dat", {}, "Quiet Harbour 0 (1990)"),
        ("latin1-titles.item", {"encoding": "latin-1"}, "Café Story 0 (1990)"),
        ("latin1-titles.item", {"encoding": {"names": "latin-1"}}, "Café Story 0 (1990)"),
        ("remap-list.txt", {}, "m.0x0"),
    ],
)
def test_titles(name, options, first):
    world = graph_world(GRAPH, names=CASES / name, **options)
    assert world.names[world.topic_id("0")] == first
    assert name != "remap-list.txt" or world.names[world.topic_id("16")] == '"""Big Little'


def test_titles_with_spaces_between_spaces_and_in_a_frame(save):
    titles = {str(n): "Quiet Harbour " + "very " * (n % 3) + "ABCDEFGHIJKL"[n] for n in range(12)}
    expected = graph_world(GRAPH, names=titles).names
    for names in (
        save("a.txt", "".join(f"{key} {title}\n" for key, title in titles.items())),
        pd.DataFrame({"author": "Anon", "original_title": titles.values(), "book": range(12)}),
    ):
        assert graph_world(GRAPH, names=names).names == expected
    id_last = save("b.txt", "".join(f"{title} {key}\n" for key, title in titles.items()))
    columns = advice("name_columns", lambda: graph_world(GRAPH, names=id_last))
    assert graph_world(GRAPH, names=id_last, name_columns=columns).names == expected


def test_another_encoding_is_asked_for():
    with pytest.raises(ValueError, match=r'line 1: not UTF-8 text.*encoding="latin-1"'):
        graph_world(GRAPH, names=CASES / "latin1-titles.item")
    with pytest.raises(ValueError, match="encoding must name one"):
        graph_world(GRAPH, encoding="rot13")


def test_the_command_shows_ratings_as_they_were_read(capsys):
    settings = f"triples={GRAPH}", f"ratings={MAPPED}", f"links={ITEMS}"
    settings += f"names={CASES / 'titles-third.csv'}", "rating_columns=userId,movieId,rating"
    assert main(["world", "--env", "ProactiveGraph-v0", "--set", *settings]) == 0
    printed = capsys.readouterr().out
    assert "For example  1 | 3 | 5 -> likes Quiet Harbour A" in printed
    best = re.search("Best liked +(.*)", printed)[1].split("; ")[:3]
    assert sorted(best) == [f"Quiet Harbour {letter}" for letter in "ABC"]
    assert "Least liked  Quiet Harbour" in printed


@pytest.mark.slow
def test_a_sweep_finds_links_beside_its_file_and_sees_them_change(save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    links = save("study/links", ITEMS.read_text())
    settings = f"triples = '{GRAPH}', ratings = '{MAPPED}', links = 'links', missing_ratings = [9]"
    settings += f", embeddings = '{VECTORS}'"
    world = f"{{ env = 'ProactiveGraph-v0', settings = {{ {settings} }} }}"
    sweep = save("study/sweep.toml", f"episodes = 5\nagents = ['pop-gcr']\nworlds = [{world}]\n")
    for text in (links.read_text(), links.read_text().replace("3\t0\n", "", 1)):
        links.write_text(text)
        assert main(["sweep", str(sweep), "--out", str(tmp_path / "out"), "--workers", "1"]) == 0
        fingerprint = graph_world(
            GRAPH, embeddings=VECTORS, ratings=MAPPED, links=links
        ).fingerprint
        records = (tmp_path / "out").rglob("*.json")
        assert any(fingerprint in record.read_text() for record in records)


@pytest.mark.slow
def test_a_transcript_keeps_the_options(tmp_path):
    columns = {"user": "userId", "topic": 1, "rating": "rating"}
    options = {"rating_columns": columns, "link_columns": (0, 1), "missing_ratings": 9}
    options |= {"links": ITEMS, "encoding": {"links": "latin-1"}}
    env = gym.make("ProactiveGraph-v0", triples=GRAPH, ratings=MAPPED, **options)
    env.reset(seed=0), env.step(0)
    save_transcripts(tmp_path / "a.jsonl", [env.unwrapped.transcript()])
    assert replay(load_transcripts(tmp_path / "a.jsonl")[0])
