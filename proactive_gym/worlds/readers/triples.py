"""Reads a user's graph: from tables, RDF, KdConv's JSON, igraph, NetworkX or a list of tuples."""

import numbers
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from proactive_gym.worlds import limits
from proactive_gym.worlds.graph import Triples
from proactive_gym.worlds.names import tidy
from proactive_gym.worlds.readers.columns import SCHEMA
from proactive_gym.worlds.readers.files import check_size, is_json
from proactive_gym.worlds.readers.kdconv_json import read_knowledge
from proactive_gym.worlds.readers.rdf import Rdf, is_rdf
from proactive_gym.worlds.readers.tables import Columns, Table


def read_files(files: Sequence[Path], columns: Columns | None) -> tuple[Triples, Rdf | None]:
    """With any RDF among them, also what knows its names."""
    triples, texts = Triples(), [file for file in files if not is_json(file)]
    rdf = Rdf(triples)
    check_size(texts)
    for file in texts:
        source = "triples" if len(files) == 1 else file.name
        if is_rdf(file):
            rdf.read(file, source)
            continue
        triples.start(f"{source} line")
        for line, (head, relation, tail) in Table(file, SCHEMA, columns).read(
            triples.log, "row", source
        ):
            triples.add(head, relation, tail, line)
    read_knowledge([file for file in files if is_json(file)], triples)
    return triples, rdf if rdf.count else None


def read_object(graph: Any) -> Triples:
    """Libraries are recognised by their methods, so that neither needs importing."""
    triples = Triples()
    triples.start("edge")
    if hasattr(graph, "get_edgelist"):
        nodes = graph.vs["name"] if "name" in graph.vs.attributes() else range(graph.vcount())
        names = _add_topics(nodes, triples)
        edges = ((names[e.source], names[e.target], e.attributes()) for e in graph.es)
        _add_edges(edges, graph.is_directed(), triples)
    elif hasattr(graph, "adjacency"):
        name_of = dict(zip(graph, _add_topics(graph, triples), strict=True))
        edges = ((name_of[a], name_of[b], data) for a, b, data in graph.edges(data=True))
        _add_edges(edges, graph.is_directed(), triples)
    elif isinstance(graph, list | tuple):
        for number, row in enumerate(graph, 1):
            if not isinstance(row, list | tuple) or len(row) not in (2, 3):
                raise ValueError(
                    f"triples: item {number} isn't (head, relation, tail) or (head, tail): {row!r}"
                )
            relation = topic_name(row[1]) if len(row) == 3 else ""
            triples.add(topic_name(row[0]), relation, topic_name(row[-1]), number)
    else:
        raise ValueError(
            "triples must be a path, a list of paths, an igraph or NetworkX graph, or a list of "
            f"(head, relation, tail) tuples, not {type(graph).__name__}"
        )
    return triples


def topic_name(value: object) -> str:
    """A Python object as a name, spelt as it would be read from a file."""
    missing = value is None or (isinstance(value, numbers.Real) and value != value)
    if missing or not (name := tidy(str(value)).strip()):
        raise ValueError(f"{value!r} can't be a name")
    return name


def _add_topics(nodes: Sequence[object], triples: Triples) -> list[str]:
    limits.check_limit(len(nodes), limits.MAX_TOPICS, "topics", "triples")
    names = [topic_name(node) for node in nodes]
    for number, name in enumerate(names):
        if triples.add_topic(name) != number:
            raise ValueError(f"triples: two nodes of the graph are both named {name!r}")
    return names


def _add_edges(
    edges: Iterable[tuple[str, str, dict[str, object]]], directed: bool, triples: Triples
) -> None:
    for number, (head, tail, data) in enumerate(edges, 1):
        given = (data.get(key) for key in ("relation", "predicate", "label", "type"))
        relation = next((topic_name(value) for value in given if value not in (None, "")), "")
        if not directed:
            head, tail = sorted((head, tail))
        triples.add(head, relation, tail, number)
