"""Reads igraph's and NetworkX's graphs, and through them the usual formats of graph files."""

import html
import io
import re
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.worlds import limits
from proactive_gym.worlds.graph import Triples
from proactive_gym.worlds.names import topic_name
from proactive_gym.worlds.readers.cells import cell_text
from proactive_gym.worlds.readers.files import File

_NUMBERED = re.compile(r"n?\d+")


def read_file(file: File, form: str, document: Any, triples: Triples, source: str) -> None:
    """`document` is the file's text, or its parsed JSON."""
    for count in re.findall(r"(?i)\*vertices\s+(\d{1,18})", document) if form == "pajek" else ():
        limits.check_limit(int(count), limits.MAX_TOPICS, "topics", str(file))
    try:
        with naming_the_extra(), warnings.catch_warnings(action="ignore"):  # of unused attributes
            graph = (_with_igraph if form in ("gml", "pajek") else _with_networkx)(form, document)
    except (ImportError, OSError):
        raise
    except Exception as error:  # The parsers raise all kinds for a malformed file.
        raise ValueError(f"{file} can't be read as {form}: {error!r}") from None
    add_graph(graph, triples, source, from_file=True)


def _with_igraph(form: str, text: str) -> Any:
    import igraph

    # igraph leaves a character as NetworkX writes it, &#233;. Quotes must stay escaped.
    text = re.sub(r"&#\d{3,7};", lambda escape: html.unescape(escape[0]), text)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph").write_text(text + "\n", encoding="utf-8")
        graph = igraph.Graph.Read(str(Path(folder, "graph")), form)
    # A vertex is known by its number in the file, since labels can repeat.
    found = [vertex.attributes() for vertex in graph.vs]
    graph.vs["label"] = [each.get("label") or each.get("name") for each in found]
    graph.vs["name"] = [cell_text(each.get("id")) or n for n, each in enumerate(found, 1)]
    return graph


def _with_networkx(form: str, document: Any) -> Any:
    import networkx as nx

    if form == "adjlist":
        return nx.parse_adjlist(line for line in document.splitlines() if line.strip())
    if form != "node-link":
        return (nx.read_graphml if form == "graphml" else nx.read_gexf)(io.StringIO(document))
    # Links name their nodes by an attribute or, in D3's older form, by their place in the list.
    nodes, links = document["nodes"], document.get("links") or document["edges"]
    ends = {link[end] for link in links for end in ("source", "target")}
    nodes = [{**node, "place": str(place)} for place, node in enumerate(nodes)]
    for key in ("id", "name", "label", "place"):
        if ends <= {node.get(key) for node in nodes}:
            nodes = [{"name": node.get("id"), **node} if key == "place" else node for node in nodes]
            data = {"directed": document.get("directed", True), "nodes": nodes, "edges": links}
            return nx.node_link_graph(data, name=key, edges="edges")
    raise ValueError("a link's source or target is not among the nodes")


def add_graph(graph: Any, triples: Triples, source: str, *, from_file: bool) -> None:
    """Add its edges, and its labels as display names."""
    is_igraph = hasattr(graph, "get_edgelist")
    limits.check_limit(len(graph.vs if is_igraph else graph), limits.MAX_TOPICS, "topics", source)
    if is_igraph:
        nodes = {v.index: v.attributes() for v in graph.vs}
        keys = [topic_name(data.get("name", index)) for index, data in nodes.items()]
        edges = ((edge.source, edge.target, edge.attributes()) for edge in graph.es)
    else:
        nodes, edges = dict(graph.nodes(data=True)), graph.edges(data=True)
        keys = list(map(topic_name, nodes))
    if repeated := [key for key, count in Counter(keys).items() if count > 1]:
        raise ValueError(f"{source}: two nodes of the graph are both named {repeated[0]!r}")

    labels = [_first(data, "label", "Label", "name", "id") for data in nodes.values()]
    distinct, numbers = len(set(labels) - {""}) == len(keys), all(map(_NUMBERED.fullmatch, labels))
    if from_file and distinct and numbers:
        keys = labels  # As display names, they would be taken for other nodes' ids.
    # In memory, a label is often a class, so it must be the only name that a node has.
    elif not numbers and (from_file or (distinct and all(map(_NUMBERED.fullmatch, keys)))):
        triples.labels |= {key: label or key for key, label in zip(keys, labels, strict=True)}
    triples.start(f"{source} edge")
    names = dict(zip(nodes, keys, strict=True))
    for key in keys:
        triples.add_topic(key)
    for number, (a, b, data) in enumerate(edges, 1):
        head, tail = (names[a], names[b]) if graph.is_directed() else sorted((names[a], names[b]))
        triples.add(head, _first(data, "relation", "predicate", "label", "type"), tail, number)


def _first(data: dict[str, Any], *keys: str) -> str:
    return next(filter(None, (cell_text(data[key]) for key in keys if key in data)), "")
