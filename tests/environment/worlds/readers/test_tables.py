"""Files as people save them give the clean file's world, or an error that says where and why."""

import gzip
import json
import re
import unicodedata

import igraph
import networkx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from proactive_gym.worlds import graph_world, limits

ROWS = [
    ("NA", "stars", "007"),
    ("007", "made in", "1984"),
    ("1984", "stars", "null"),
    ("null", "knows", "Smith, J."),
    ("Smith, J.", "knows", '"Weird Al" Y.'),
    ('"Weird Al" Y.', "stars", "Amélie Poulain"),
    ("Amélie Poulain", "knows", "故宫"),
    ("故宫", "stars", "No. #1"),
    ("NA", "knows", "7"),
]
HEADER = ("head", "relation", "tail")


def text(rows, separator="\t", end="\n", quote_all=False):
    def field(name):
        needed = separator != "\t" and (separator.strip() in name or '"' in name)
        return '"' + name.replace('"', '""') + '"' if quote_all or needed else name

    return "".join(separator.join(map(field, row)) + end for row in rows)


VARIANTS = {
    "tabs": text(ROWS),
    "commas": text(ROWS, ","),
    "semicolons": text(ROWS, ";"),
    "bars": text(ROWS, "|"),
    "header": text([HEADER, *ROWS]),
    "other header": text([("SUBJECT ", "Predicate", "object_id"), *ROWS], ","),
    "unknown header": text([("Film", "Role", "Person"), *ROWS], ","),
    "commented header": "# " + text(row[::-1] for row in [HEADER, *ROWS]),
    "column order": text((t, h, r) for h, r, t in [HEADER, *ROWS]),
    "bom and crlf": "\ufeff" + text([HEADER, *ROWS], ";", "\r\n"),
    "cr": text(ROWS, end="\r").rstrip(),
    "quotes": text(ROWS, ",", quote_all=True),
    "quoted tabs": text(ROWS, quote_all=True),
    "spaces": text(ROWS, " , ", " \n"),
    "blank rows": "\n" + text(ROWS, ",", "\n \n,,\n"),
    "comments": '# a "graph\n#made, today\n' + text(ROWS, ",", "\n# one, two, three\n"),
    "title": "My graph\n\n" + text(ROWS),
    "title with a comma": "Films, 2024\n" + text(ROWS, ","),
    "padded title": "Films;;\nsep=;\n" + text([HEADER, *ROWS], ";"),
    "extra columns": text((*row, "0.5", "") for row in ROWS),
    "index column": text((str(i or ""), *row) for i, row in enumerate([HEADER, *ROWS])),
    "notes over two lines": text([(*row, "a\nb") for row in [HEADER, *ROWS]], ",", quote_all=True),
    "row order": text(sorted(ROWS * 2)),
    "joined files": text([HEADER, *ROWS[:4]]) + "\ufeff" + text([HEADER, *ROWS[4:]]),
    "decomposed accents": unicodedata.normalize("NFD", text(ROWS)).replace(" ", "\xa0"),
}


@pytest.fixture
def clean(builds):
    world = graph_world(ROWS)
    assert set(world.names) == {name for row in ROWS for name in row[::2]}
    return world.fingerprint


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_same_world(clean, save, variant):
    world = graph_world(save("graph.csv", VARIANTS[variant]))
    assert (world.fingerprint, world.caveats) == (clean, ())


def test_gzip_and_several_files(clean, save):
    first = save("a.csv.GZ", gzip.compress(text([HEADER, *ROWS[:4]], ",").encode()))
    second = save("b.tsv", text(ROWS[4:]))
    for files in ([first, second], (str(second), str(first)), f"{first},{second}"):
        assert graph_world(files).fingerprint == clean


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ([], (1, 3, 2)),
        ([], "1,3,2"),
        ([], (None, "head", "tail", "relation")),
        ([("n", "Film", "Person", "Role")], ["film", "role", "person"]),
        ([("n", "Film", "Person", "Role")], {"tail": "Person", "head": 1, "relation": "Role"}),
        ([("n", "head", "tail", "relation")], ("head", "relation", "tail")),
        ([("n", "tail", "head", "relation")], {"head": "tail", "tail": "head", "relation": 3}),
    ],
)
def test_columns_says_which_is_which(clean, save, header, columns):
    file = save("graph.tsv", text(header + [("x", h, t, r) for h, r, t in ROWS]))
    assert graph_world(file, columns=columns).fingerprint == clean


@pytest.mark.parametrize("columns", [(0, 0), ("head",), (0, -1), (0, 9), ("a", "b"), {"x": 1}, 3])
def test_bad_columns(builds, save, columns):
    with pytest.raises(ValueError, match="columns"):
        graph_world(save("graph.tsv", text(ROWS)), columns=columns)


def test_plain_edges_from_files_and_libraries(builds, save):
    edges = [(head, tail) for head, _, tail in ROWS]
    sources = [
        edges,
        save("a.tsv", text(edge[::-1] for edge in edges)),
        save("b.csv", text([("Source", "Target", "Weight"), *((*e, "1") for e in edges)], ",")),
        networkx.Graph(edges[::-1]),
        networkx.MultiDiGraph(edges * 2),
        igraph.Graph.TupleList(edges),
    ]
    assert len({graph_world(source).fingerprint for source in sources}) == 1


def test_relations_from_libraries_and_json(clean, save):
    edges = [(head, tail, relation) for head, relation, tail in ROWS]
    facts = {name: [row for row in ROWS if row[0] == name] for row in ROWS for name in row[::2]}
    for source in (
        networkx.DiGraph((head, tail, {"relation": relation}) for head, tail, relation in edges),
        igraph.Graph.TupleList(edges, directed=True, edge_attrs="relation"),
        save("kb.json.gz", gzip.compress(json.dumps(facts).replace('"1984"]', "1984]").encode())),
    ):
        assert graph_world(source).fingerprint == clean


def test_a_name_may_start_with_a_hash(builds, save):
    world = graph_world(save("graph.csv", 'a,#b\n"#b",c\nc,d\nd,e\n# e,f\n'))
    assert world.names == ("#b", "a", "c", "d", "e")
    assert [(d.place, d.reason) for d in world.dropped()] == [("triples line 5", "a comment")]


def test_names_keep_their_letter_case(builds):
    with pytest.warns(UserWarning, match="'NA' and 'Na'"):
        assert graph_world([*ROWS, ("Na", "knows", "7")]).n_topics == len(ROWS) + 2


def test_topics_may_be_called_what_headers_are(builds, save):
    edges = [("source", "target"), ("source", "a"), ("target", "b"), ("b", "c")]
    assert graph_world(save("graph.tsv", text(edges))).n_edges == 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(ROWS[:6]).encode("latin-1"), "line 6: not UTF-8"),
        (text(ROWS).encode("utf-16"), "line 1: not UTF-8"),
        (text(ROWS[:5]).encode("utf-16-le"), "line 1: not UTF-8"),
        ("a,r,b\nb,r,c\nSmith, J.,r,c\n", "line 3: expected 3 columns separated by commas"),
        ("a\tr\tb\nb\tr\tc\nc\td\n", "line 3: expected 3 columns separated by tabs"),
        ("a,b;c\nb,c;d\n", "the columns could be separated by semicolons or by commas"),
        ("a\nb\n", "line 1: expected two or more columns"),
        ("a,b,1\nb,c,1\n", "line 1: .*columns="),
        ("ann,x,5\nbo,y,5\nbo,z,4\n", "line 1: .*columns="),
        ("head,relation\na,r\n", "line 1: .*columns="),
        ("a,r,b\n#MeToo,r,b\n", "line 2: '#MeToo' could be a name or start a comment"),
        ('a\tr\tb\n"b\tr\tc\nc\tr\td\n', "line 2: a quote opens"),
        ('a\tr\tb\n"b\tr\tc\nc"\tr\td\n', "line 2: a name has a line break"),
        ("", "has no rows"),
        ("head,tail\n", "has no rows"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(builds, save, content, message):
    with pytest.raises(ValueError, match=rf"mine\.csv[,:]? {message}"):
        graph_world(save("mine.csv", content))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv.gz", gzip.compress(text(ROWS).encode())[:-9], "not a whole gzip file"),
        ("a.json", '{"a": [\n["a", "r"', "line 2: not valid JSON"),
        ("a.json", '{"a": [["a", "r"]]}', "under 'a'"),
        ("a.json", "[]", "KdConv's form"),
        ("a.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_broken_files(builds, save, name, content, message):
    with pytest.raises(ValueError, match=message):
        graph_world(save(name, content))


PIECES = [*'012,,;\t\t\n\n\n"# \u3000\r', "0,1\n", "2\t0.5\n", "head", "tail", "test"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:graph-")
@pytest.mark.parametrize("option", ["triples", "pairs", "names", "embeddings"])
@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_a_world_or_a_clear_error(builds, save, option, content):
    options = {"triples": [(0, 1), (1, 2)], option: save("mine.csv", content)}
    try:
        assert graph_world(**options).n_topics >= 3
    except ValueError as error:
        assert re.search("mine.csv|edge|pair|embeddings", str(error))


def test_bad_sources(tmp_path):
    with pytest.raises(FileNotFoundError, match="does not exist"):
        graph_world(tmp_path / "absent.tsv")
    with pytest.raises(ValueError, match="not NoneType"):
        graph_world(None)
    with pytest.raises(ValueError, match="both named '1'"):
        graph_world(networkx.Graph([(1, "1")]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "block", "message"),
    [
        ("bomb.tsv.gz", b"a\tb\n", "25,000,000 lines"),
        ("bomb.tsv.gz", b"aaaa", "bytes in a line"),
        ("bomb.tsv.gz", b"a" * 1021 + b"\tb\n", "so small a gzip file"),
        ("bomb.json.gz", b"    ", "bytes in this format"),
    ],
    ids=["short lines", "one line", "long lines", "json"],
)
def test_a_gzip_bomb_is_refused_before_it_is_parsed(builds, save, name, block, message):
    bomb = save(name, gzip.compress(block * (2**22 // len(block))) * 2000)  # 8 GB
    with pytest.raises(ValueError, match=message):
        graph_world(bomb)


@pytest.mark.parametrize("limit", ["TOPICS", "RELATIONS", "ROWS", "NAME_CHARACTERS", "FILE_BYTES"])
def test_limits(builds, save, monkeypatch, limit):
    monkeypatch.setattr(limits, f"MAX_{limit}", 2)
    with pytest.raises(ValueError, match="past the limit of 2 "):
        graph_world(save("graph.tsv", text(ROWS)))
