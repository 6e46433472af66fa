"""Reads a user's graph: from tables, KdConv's JSON, igraph, NetworkX or a list of tuples."""

import numbers
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from proactive_gym.worlds import limits
from proactive_gym.worlds.graph import Triples
from proactive_gym.worlds.names import tidy
from proactive_gym.worlds.readers.files import check_size, is_json
from proactive_gym.worlds.readers.kdconv_json import read_knowledge
from proactive_gym.worlds.readers.tables import Columns, Order, Schema, Table, header_word

ROLES = ("head", "relation", "tail")
_SKIPPED = (None, "", "_")
_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)


def _spellings(words: str, others: str) -> list[str]:
    endings = ("", "id", "name", "entity", "node", "nodeid", "topic")
    return [word + ending for ending in endings for word in words.split()] + others.split()


def _complete(positions: dict[str, int], table: Table) -> dict[str, int]:
    if positions:
        if "relation" not in positions and abs(positions["head"] - positions["tail"]) == 2:
            return {**positions, "relation": (positions["head"] + positions["tail"]) // 2}
        return positions
    first, second, third = (set(table.column(position)) for position in range(3))
    top = [header_word(field) for field in table.sample[0].fields]
    misplaced = any(
        word in ("relation", "predicate") for i, word in enumerate(top) if i != 1 or not third
    )
    if not third and not misplaced:
        return {"head": 0, "tail": 1}
    # Edge lists often end in a weight, a rating, a date or the relation.
    if (
        misplaced
        or (second & first and not third & first)
        or len(second) > max(10, 2 * len(third))
        or (len(second) > len(third) and all(map(str.isdecimal, third)))
        or all(map(_DECIMAL.fullmatch, third))
    ):
        raise table.error(
            table.sample[0].line,
            "there is no known header, and the columns don't look like head, relation, tail. "
            "Say which is which, such as columns=('head', 'tail'), ('head', 'tail', 'relation') "
            "or ('head', 'relation', 'tail').",
        )
    return {"head": 0, "relation": 1, "tail": 2}


_SCHEMA = Schema(
    {
        "head": _spellings("head subject source src from start", "subj node1 entity1 e1 h s u"),
        "relation": _spellings(
            "relation predicate relationship property rel", "relationtype edgetype type label r p"
        ),
        "tail": _spellings(
            "tail object target dst to end", "obj destination node2 entity2 e2 t o v"
        ),
    },
    ("head", "tail"),
    _complete,
)


def parse_columns(columns: object) -> dict[str, str | int]:
    """`columns=` in any of its forms, as a column for each role."""
    if isinstance(columns, str):
        columns = [
            int(part) if part.isdecimal() else part for part in map(str.strip, columns.split(","))
        ]
    chosen: dict[Any, Any] = {}
    if isinstance(columns, Mapping):
        chosen = dict(columns)
    elif isinstance(columns, list | tuple):
        named = [(str(c).casefold(), i) for i, c in enumerate(columns) if c not in _SKIPPED]
        if all(word in ROLES for word, _ in named):
            chosen = Order(named) if len(dict(named)) == len(named) else {}
        elif len(columns) in (2, 3):
            chosen = dict(zip(ROLES if len(columns) == 3 else ROLES[::2], columns, strict=True))
    if (
        not {"head", "tail"} <= chosen.keys() <= set(ROLES)
        or not all(isinstance(c, str) or (type(c) is int and c >= 0) for c in chosen.values())
        or len(set(chosen.values())) < len(chosen)
    ):
        raise ValueError(
            "columns must give the file's order, as in ('head', 'tail', 'relation'), or the header "
            "names or positions (from 0) of the head, the relation (optional) and the tail, "
            f"as in ('film', 'role', 'person') or {{'head': 0, 'tail': 2}}; not {columns!r}"
        )
    return chosen


def read_files(files: Sequence[Path], columns: Columns | None) -> Triples:
    triples = Triples()
    check_size(file for file in files if not is_json(file))
    for file in files:
        if not is_json(file):
            source = "triples" if len(files) == 1 else file.name
            triples.start(f"{source} line")
            table = Table(file, _SCHEMA, columns)
            for line, (head, relation, tail) in table.read(triples.log, "row", source):
                triples.add(head, relation, tail, line)
    read_knowledge([file for file in files if is_json(file)], triples)
    return triples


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
