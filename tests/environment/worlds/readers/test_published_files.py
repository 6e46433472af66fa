"""Files in the shapes that graphs are published in: the right world, or the `columns=` to pass."""

import ast
import gzip
import random
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest

from proactive_bench.cli import main
from proactive_gym.worlds import graph_world, limits

CASES = Path(__file__).parents[3] / "cases"
pytestmark = pytest.mark.usefixtures("builds")

_rng = random.Random(0)
RELATIONS = ["NextTo", "MadeFrom", "PartOf"]
LINKS = [(n, n % 3, (n + 1) % 40) for n in range(40)] + [
    (n, n % 3, (n + 7) % 40) for n in range(30)
]
CAST = sorted({(n // 3, _rng.randrange(2), _rng.randrange(24)) for n in range(120)})


def read(file, **options):
    """The world, and whether it took the refusal's advice."""
    try:
        return graph_world(file, **options), False
    except ValueError as error:
        advice = re.search(r"columns=(\(.*?\)), which", str(error))
        assert advice and "The first rows are:\n  [" in str(error), error
        return graph_world(file, columns=ast.literal_eval(advice[1]), **options), True


@pytest.mark.parametrize(
    ("name", "topics", "relations", "refused"),
    [
        ("relation-first.txt", 12, 3, False),
        ("relation-first-scored.txt", 12, 3, False),
        ("assertion-id-first.csv", 12, 3, False),
        ("sparql-result.csv", 12, 1, True),
        ("header-with-year.csv", 64, 2, False),
        ("header-role-first.csv", 64, 2, False),
        ("gephi-type.csv", 12, 1, False),
        ("gephi-type-label.csv", 12, 3, False),
        ("typed-header.kg", 12, 3, False),
        ("spaced-edges.txt", 12, 1, False),
        ("spaced-triples.txt", 12, 3, False),
        ("counted-spaces.txt", 12, 3, False),
        ("rdf.nt", 12, 3, False),
        ("lettered-ids.tsv", 12, 3, False),
        ("weighted.txt", 12, 1, True),
        ("weighted-names.csv", 12, 1, True),
    ],
)
def test_a_published_shape(name, topics, relations, refused):
    world, advised = read(CASES / name)
    assert (world.n_topics, len(world.relations), advised) == (topics, relations, refused)
    assert topics == 64 or world.n_edges == 14
    assert relations > 1 or world.relations == ("related to",)
    assert not [each for each in world.dropped() if each.kind == "topic"] or topics == 64 or refused


@pytest.mark.filterwarnings("ignore:graph-")
def test_ids_that_are_unique_only_within_a_type():
    world, advised = read(CASES / "typed-ids.csv")
    assert (world.n_topics, world.n_edges, advised) == (6, 5, True)
    by_index = graph_world(CASES / "prefixed-xy.csv", columns=("x_index", "relation", "y_index"))
    assert graph_world(CASES / "prefixed-xy.csv").fingerprint == by_index.fingerprint


def test_names_may_come_before_their_ids():
    world = graph_world(CASES / "numbered.tsv", names=CASES / "name-then-id.txt")
    assert world.names[world.topic_id("0")] == "brindle"


# A first line, a row, and the triple that the row stands for. None: it may have to ask.
LAYOUTS = [
    ("", "t{h}\tt{t}\t{R}", "t{h}|{R}|t{t}"),
    ("", "{n},t{h},{R},t{t}", "t{h}|{R}|t{t}"),
    ("", "e{n},{R},t{h},t{t},2020-01-0{r}", "t{h}|{R}|t{t}"),
    ("", "t{h},t{t},0.{n}", "t{h}||t{t}"),
    ("", "t{h}\t{R}\tt{t}\t2014-0{r}-11", "t{h}|{R}|t{t}"),
    ("", "{h}\t{R}\t{t}", "{h}|{R}|{t}"),
    ("", "{h}.0,{R},{t}.0", "{h}|{R}|{t}"),
    ("", "t{h} t{t} {r}.0", "t{h}||t{t}"),
    ("", "{R} {h} {t}", "{h}|{R}|{t}"),
    ("", "{h}\t{r}\t{t}\t{n}000\t0", "{h}|{r}|{t}"),
    ("", "{h} {t} 10820{n}", "{h}||{t}"),
    ("", "{h} {t} {id}", "{h}|{id}|{t}"),
    ("", "{h} {t} {r}", "{h}||{t}"),
    ("", "t{h}\t{R}\tt{t}\tkind{r}\tkind{r}x", "t{h}|{R}|t{t}"),
    ("", "{r} {h} {t}", "{h}|{r}|{t}"),
    ("", "{n},{r},{h},{t}", "{h}|{r}|{t}"),
    ("", "{h} {t} {{'weight': {r}}}", "{h}||{t}"),
    ("", '"topic {h}"  "topic {t}" ', "topic {h}||topic {t}"),
    ("40 70", "{h} {t}", "{h}||{t}"),
    ("% sym unweighted\n% 70 40 40", "{h} {t}", "{h}||{t}"),
    ("# Links from one page to another\n# FromNodeId ToNodeId", "{h} {t}", "{h}||{t}"),
    ("All the links from here to there", "{h} {t}", "{h}||{t}"),
    ("item,itemLabel,other", "Q{h},name {h},Q{t}", "Q{h}||Q{t}"),
    ("source,weight,target", "t{h},{r},t{t}", "t{h}||t{t}"),
    ("source,sourceLabel,target,targetLabel", "Q{h},n{h},Q{t},n{t}", "Q{h}||Q{t}"),
    ("a,b,kind,from,to", "t{h},t{t},{R},19{r}0,200{r}", "t{h}|{R}|t{t}"),
    ("a:START_ID(A),b:END_ID(A),:TYPE", "t{h},t{t},{R}", "t{h}|{R}|t{t}"),
    ("Source,Target,Type,Id,Label", "t{h},t{t},Undirected,{n},", "t{h}||t{t}"),
]
BETWEEN_KINDS = [
    ("", "f{h},{R},p{t}", "f{h}|{R}|p{t}"),
    ("", "{R},f{h},p{t}", "f{h}|{R}|p{t}"),
    ("", "f{h},p{t},{R}", "f{h}|{R}|p{t}"),
    ("", "f{h},199{r},{R},p{t}", "f{h}|{R}|p{t}"),
    ("", "e{n},{R},f{h},p{t}", "f{h}|{R}|p{t}"),
    ("film,person,job", "f{h},p{t},{R}", "f{h}|{R}|p{t}"),
    ("film,year,person", "f{h},199{r},p{t}", "f{h}||p{t}"),
]


@pytest.mark.filterwarnings("ignore:graph-")
@pytest.mark.parametrize(
    ("rows", "top", "row", "meant"),
    [*((LINKS, *each) for each in LAYOUTS), *((CAST, *each) for each in BETWEEN_KINDS)],
    ids=[f"{top[:12]} {row}" for top, row, _ in LAYOUTS + BETWEEN_KINDS],
)
def test_no_layout_gives_a_wrong_graph(save, rows, top, row, meant):
    values = [
        {"n": n, "h": h, "id": r, "r": r + 1, "R": RELATIONS[r], "t": t}
        for n, (h, r, t) in enumerate(rows)
    ]
    file = save("graph.txt", "\n".join([top, *(row.format(**each) for each in values)]))
    expected = [[part for part in meant.format(**each).split("|") if part] for each in values]
    assert read(file)[0].fingerprint == graph_world(expected).fingerprint


def test_more_relations_than_topics(save):
    rows = [
        (f"t{a}", f"r{r}", f"t{(a + 1 + r % 3) % 14}")
        for r in range(55)
        for a in range(r % 5, 14, 2)
    ]
    file = save("nations.txt", "".join(f"{r}\t{h}\t{t}\n" for h, r, t in rows))
    assert graph_world(file).fingerprint == graph_world(rows).fingerprint


TURTLE = """\ufeff@prefix : <http://example.org/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:Q1 rdfs:label "Un"@fr, "One"@en ; :near :Q2, :Caf%C3%A9 ; :height 12 .
:Q2 :near :Q3 . :Q3 <http://example.com/near> :Q4 .
"""


def test_turtle_shows_labels_and_literals_make_no_edge(save):
    world = graph_world(save("a.ttl.gz", gzip.compress(TURTLE.encode())))
    assert {"One", "Q2", "Café"} < set(world.names) and world.n_topics == 5
    assert world.topic_id("http://example.org/Q1") == world.topic_id("One")
    assert len(set(world.relations)) == 2
    assert [each.reason for each in world.dropped()] == ["a literal makes no edge"]
    assert (
        graph_world(save("a.txt", TURTLE)).fingerprint
        == graph_world(save("b.ttl", TURTLE)).fingerprint
    )
    with pytest.raises(ValueError, match=r"c\.ttl, line 3: not valid RDF"):
        graph_world(save("c.ttl", TURTLE.replace(";", "!", 1)))


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook(tmp_path, save):
    rows = [(h, RELATIONS[r], float(t)) for h, r, t in LINKS]
    table = [["My graph"], [], *([None, *row] for row in [("Head", "Relation", "Tail"), *rows])]
    expected = graph_world([(h, r, int(t)) for h, r, t in rows]).fingerprint
    for sheet in (table, [[None, *row] for row in rows]):
        assert (
            graph_world(workbook(tmp_path / "a.XLSX", [["Read me"]], sheet)).fingerprint == expected
        )
    names = workbook(tmp_path / "names.xlsx", [(f"topic {n}", n) for n in range(40)])
    assert "topic 7" in graph_world(tmp_path / "a.XLSX", names=names).names
    with pytest.raises(ValueError, match="each of the sheets"):
        graph_world(workbook(tmp_path / "b.xlsx", table, table))
    with pytest.raises(ValueError, match="not a whole"):
        graph_world(save("c.xlsx", (tmp_path / "b.xlsx").read_bytes()[:-99]))


def test_failed_lookups_are_empty_cells(tmp_path, save):
    rows = [(f"t{h}", RELATIONS[r], f"t{t}") for h, r, t in LINKS]
    failed = [(f"t{n}", "NextTo", "#N/A") for n in range(9)] + [("#REF!", "PartOf", "t3")]
    text = "\n".join(map(",".join, rows + failed))
    for file in (workbook(tmp_path / "a.xlsx", rows + failed), save("a.csv", text)):
        with pytest.warns(UserWarning, match="10 row.* lack a name"):
            assert graph_world(file).fingerprint == graph_world(rows).fingerprint


def test_the_limits_hold_for_workbooks_and_rdf(tmp_path, save, monkeypatch):
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**21)
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 2**20)
    monkeypatch.setattr(limits, "MAX_ROWS", 5)
    for file in (
        tmp_path / "bomb.xlsx",
        workbook(tmp_path / "a.xlsx", LINKS),
        save("a.ttl", TURTLE),
    ):
        with pytest.raises(ValueError, match="past the limit"):
            graph_world(file)


def test_the_world_command_shows_edges_as_they_were_read(capsys):
    assert (
        main(["world", "--env", "ProactiveGraph-v0", "--set", f"triples={CASES / 'rdf.nt'}"]) == 0
    )
    assert "For example  brindle -[NextTo]-> corvet" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:graph-")
def test_conceptnets_own_file(real_data):
    world = graph_world(real_data / "conceptnet/valid.txt")
    assert "AtLocation" in world.relations and "AtLocation" not in world.names


def test_a_star_is_told_from_a_file_of_one_relation_by_its_spelling(save):
    people = "".join(
        f"Alien,{role},Person {n}\n" for n, role in enumerate(["stars", "shot by"] * 4)
    )
    with pytest.warns(UserWarning, match="farthest"):
        assert graph_world(save("star.csv", people)).relations == ("shot by", "stars")
