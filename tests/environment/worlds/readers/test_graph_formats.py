"""Graph files that libraries read: with their labels, within the limits, and fetching nothing."""

import gzip
import json
import socket
from pathlib import Path

import igraph
import networkx as nx
import pandas as pd
import pytest

from proactive_gym.worlds import graph_world, limits

CASES = Path(__file__).parents[3] / "cases"
pytestmark = [pytest.mark.usefixtures("builds"), pytest.mark.filterwarnings("ignore:graph-")]

TINY = "tiny.gml tiny.graphml tiny.gexf tiny.net tiny-weighted.net node-link.json"
OWL = (CASES / "tiny.owl").read_text()


def edges(world):
    pairs = ((a, b) for a in range(world.n_topics) for b in world.neighbours(a))
    return {frozenset((world.names[a], world.names[b])) for a, b in pairs}


@pytest.fixture
def words():
    found = edges(graph_world(CASES / "words.tsv"))
    assert len(found) == 14
    return found


@pytest.mark.parametrize("name", [*TINY.split(), "tiny.owl", "tiny.jsonld"])
def test_a_graph_file_is_read_with_its_labels(name, words, save):
    packed = save(
        f"{name.upper()}.gz", gzip.compress(b"\xef\xbb\xbf" + (CASES / name).read_bytes())
    )
    assert edges(graph_world(CASES / name)) == edges(graph_world(packed)) == words


@pytest.mark.parametrize(
    ("name", "saved_as"),
    [
        ("tiny.jsonld", "a.json"),
        ("tiny.owl", "a.xml"),
        ("tiny.gexf", "a.xml"),
        ("tiny.net", "a.txt"),
    ],
)
def test_the_content_tells_the_format(name, saved_as, words, save):
    assert edges(graph_world(save(saved_as, (CASES / name).read_bytes()))) == words


def test_graphs_that_the_caller_read_keep_their_labels(words):
    for graph in (
        igraph.Graph.Read_GML(str(CASES / "tiny.gml")),
        igraph.Graph.Read_GraphML(str(CASES / "tiny.graphml")),
        igraph.Graph.Read_Pajek(str(CASES / "tiny.net")),
        nx.read_gexf(CASES / "tiny.gexf"),
        nx.node_link_graph(json.loads((CASES / "node-link.json").read_text()), edges="links"),
    ):
        assert edges(graph_world(graph)) == words


def test_labels_that_repeat_are_classes_in_memory_and_names_in_a_file(tmp_path):
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {0: "Café", 1: "Café", 2: "b", 3: "c"}, "label")
    nx.write_gexf(graph, tmp_path / "a.gexf")
    assert graph_world(graph).names == ("0", "1", "2", "3")
    assert graph_world(tmp_path / "a.gexf").names == ("Café (0)", "Café (1)", "b", "c")


@pytest.mark.parametrize("suffix", ["gml", "graphml", "gexf", "json"])
def test_relations_and_numbered_topics_survive_a_file(suffix, tmp_path):
    rows = [("3", "près", "0"), ("0", "far", "1"), ("1", "près", "2"), ("3", "far", "0")]
    graph = nx.MultiDiGraph((head, tail, {"relation": relation}) for head, relation, tail in rows)
    file = tmp_path / f"a.{suffix}"
    if suffix == "json":
        file.write_text(json.dumps(nx.node_link_data(graph, edges="edges")))
    else:
        getattr(nx, f"write_{suffix}")(graph, file)
    assert graph_world(file).fingerprint == graph_world(rows).fingerprint


def test_adjacency_lists_are_read_or_named(save):
    world = graph_world(CASES / "tiny.adjlist")
    assert (world.n_topics, world.n_edges) == (12, 14)
    lists = (CASES / "tiny.adjlist").read_text()
    others = [save(f"{n}.txt", lists.replace(" ", mark)) for n, mark in enumerate(" \t,")]
    for file in (CASES / "item-lists.txt", *others):
        with pytest.raises(ValueError, match="adjacency list or in lists of each user's items"):
            graph_world(file)


def test_a_dataframe_of_triples():
    frame = pd.read_csv(CASES / "typed-header.kg", sep="\t")
    expected = graph_world(CASES / "typed-header.kg").fingerprint
    unnamed = frame.set_axis(range(3), axis=1)
    for table in (frame, frame[frame.columns[::-1]], unnamed, frame.set_index(frame.columns[0])):
        assert graph_world(table).fingerprint == expected
    assert graph_world(unnamed[[2, 0, 1]], columns=(1, 2, 0)).fingerprint == expected


def test_a_gap_that_makes_pandas_write_floats(tmp_path):
    frame = pd.DataFrame({"source": range(6), "target": [1, 2, 3, 4, 5, None]})
    frame.to_csv(tmp_path / "a.csv")
    for table in (frame, frame.astype("Int64"), tmp_path / "a.csv"):
        assert graph_world(table).names == tuple("012345")


PREFIXES = "".join(
    f"@prefix {name}: <http://{address}> .\n"
    for name, address in {
        "": "example.org/resource/",
        "rdfs": "www.w3.org/2000/01/rdf-schema#",
        "owl": "www.w3.org/2002/07/owl#",
    }.items()
)
CHAIN = ":a :near :b . :b :near :c . :c :near :d .\n"


def test_rdf_in_a_text_file(save):
    lines = (CASES / "rdf.nt").read_text().splitlines()
    lines += [f'{line.split()[0]} <http://example.org/height> "12" .' for line in lines]
    tabs = save("a.txt", "\n".join(line.replace(" ", "\t") for line in lines))
    assert graph_world(tabs).fingerprint == graph_world(CASES / "rdf.nt").fingerprint
    based = save("b.txt", "@base <http://example.org/> .\n<a> <p> <b> .\n<b> <p> <c>, 1 .\n")
    assert graph_world(based).names == ("a", "b", "c")


def test_blank_nodes_and_the_terms_of_rdf_and_owl_are_no_topics(save):
    typed = "".join(f":{x} a owl:NamedIndividual ; :has (), [ :near :a ] .\n" for x in "abcd")
    world = graph_world(save("a.ttl", PREFIXES + CHAIN + typed))
    assert (world.names, world.n_edges) == (tuple("abcd"), 3)


def test_labels_in_every_language_and_names_with_a_slash(save):
    labels = ':a rdfs:label "Aa"@de, "Zz"@mul . :b rdfs:label "Bb"@mul, "Yy"@en .\n'
    more = (
        ":d :near <http://example.org/resource/AC/DC>, <http://example.org/resource/genre/Rock> ."
    )
    world = graph_world(save("a.ttl", PREFIXES + CHAIN + labels + more))
    assert set(world.names) == {"Zz", "Yy", "c", "d", "AC/DC", "Rock"}


def with_entities(document, declarations):
    return document.replace("?>", f"?>\n<!DOCTYPE x [{declarations}]>", 1)


def test_entities_may_abbreviate(words, save, monkeypatch):
    short = OWL.replace("http://example.org/a", "&e;a")
    file = save("a.owl", with_entities(short, '<!ENTITY e "http://example.org/">'))
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="from entities"):
        patch.setattr(limits, "MAX_ENTITY_CHARACTERS", 20)
        graph_world(file)
    assert edges(graph_world(file)) == words


@pytest.mark.parametrize("name", ["tiny.owl", "tiny.graphml", "tiny.gexf"])
@pytest.mark.parametrize("value", ['"&a;&a;"', 'SYSTEM "other.txt"'])
def test_entities_may_not_nest_or_name_a_file(name, value, save):
    document = with_entities((CASES / name).read_text(), f'<!ENTITY a "x"><!ENTITY b {value}>')
    with pytest.raises(ValueError, match="an XML entity refers"):
        graph_world(save(name, document))


def test_nothing_is_fetched(save, words):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a"
        with pytest.raises(ValueError, match="not valid RDF"):
            graph_world(save("a.jsonld", json.dumps({"@context": address, "@id": "a"})))
        for name in ("tiny.owl", "tiny.graphml", "tiny.gexf"):
            text = (CASES / name).read_text().replace("?>", f'?><!DOCTYPE x SYSTEM "{address}">', 1)
            assert edges(graph_world(save(name, text))) == words
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", [*TINY.split(), "tiny.owl", "tiny.jsonld", "tiny.adjlist"])
@pytest.mark.parametrize("limit", ["TOPICS", "ROWS", "DOCUMENT_BYTES"])
def test_the_limits_hold(name, limit, monkeypatch):
    monkeypatch.setattr(limits, f"MAX_{limit}", 5)
    with pytest.raises(ValueError, match="past the limit of 5 "):
        graph_world(CASES / name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.net", "*Vertices 2000000000\n", "past the limit"),
        ("a.gml", "graph [ node [", "can't be read as gml"),
        ("a.graphml", "<graphml><graph>", "can't be read as graphml"),
        ("a.owl", '<?xml version="1.0"?><Ontology/>', "not GraphML, GEXF or RDF/XML"),
        ("a.json", '{"nodes": [{"id": 1}], "links": [{"source": 1, "target": 7}]}', "not among"),
    ],
)
def test_a_broken_file(name, content, message, save):
    with pytest.raises(ValueError, match=message):
        graph_world(save(name, content))
