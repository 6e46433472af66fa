"""A world from the user's own graph."""

import functools
import os
from pathlib import Path
from typing import Any

from proactive_gym.utils import checks
from proactive_gym.worlds import limits
from proactive_gym.worlds.build import digest, write_world
from proactive_gym.worlds.cache import Recipe, source
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.embeddings import METHODS, Walks, choose_walks
from proactive_gym.worlds.graph import Graph, Triples, simplify
from proactive_gym.worlds.readers.annotations import (
    NAMES,
    PAIRS,
    display_names,
    read_names,
    read_tasks,
)
from proactive_gym.worlds.readers.columns import parse_columns
from proactive_gym.worlds.readers.edge_tables import TRIPLES
from proactive_gym.worlds.readers.files import Encoding, File, existing_file
from proactive_gym.worlds.readers.tables import table_spec
from proactive_gym.worlds.readers.triples import read_files, read_object
from proactive_gym.worlds.readers.vectors import Vectors, as_vectors, read_vectors
from proactive_gym.worlds.sources.derived import (
    READER_VERSION,
    ColumnsOption,
    FileOptions,
    derive,
    describe,
    takes_file_options,
)
from proactive_gym.worlds.store import pack_strings
from proactive_gym.worlds.tasks import sample_tasks


@source
@takes_file_options
def graph_world(
    triples: Any,
    pairs: Any = None,
    names: Any = None,
    embeddings: Any = None,
    columns: ColumnsOption = None,
    tasks: str | None = None,
    world_seed: int = 0,
    embedding: str = "deepwalk",
    p: float = 1.0,
    q: float = 1.0,
    ratings: Any = None,
    like_from: float | None = None,
    name_columns: ColumnsOption = None,
    **file_options: Any,
) -> Recipe:
    """A world from triples or plain edges. docs/how-to/own-data.md has the formats.

    `triples` is a path, several paths, a DataFrame, an igraph or NetworkX graph, or a list of
    tuples, and `columns` says which column is which. `pairs` replaces the sampled tasks, `names`
    gives topics display names, and `embeddings` replaces those that `embedding` would learn.
    With `ratings`, the users have the tastes of the people who gave them.
    """
    seed, walks = limits.seed(world_seed), choose_walks(embedding, p, q)
    _check_tasks(tasks, pairs)
    encoding = FileOptions(**file_options).encoding
    files = _graph_files(triples, encoding)
    if (
        columns is not None
        and not hasattr(triples, "columns")
        and all(f.suffix == ".json" for f in files)
    ):
        raise ValueError("columns only applies to tables")
    edge_roles = parse_columns(columns, TRIPLES)
    pairs = table_spec(PAIRS, pairs, file_options.pop("pair_columns", None), encoding)
    names = table_spec(NAMES, names, name_columns, encoding)
    vectors = _vectors(embeddings, walks, encoding)
    in_memory: Any = functools.cache(lambda: None if files else read_object(triples, edge_roles))

    def build(path: Path) -> None:
        rows, rdf = read_files(files, edge_roles) if files else (in_memory(), None)
        graph, log = _graph(rows)
        labels = rows.labels
        if rdf:
            graph = graph._replace(relations=rdf.relations(graph.relations))
            labels = rdf.shown(graph.names) | labels
        labels = read_names(names, graph, log) if names else labels
        shown = display_names(labels, graph, log) if labels else None
        learned = walks if vectors is None else read_vectors(vectors, graph, shown or (), log)
        if pairs is None:
            found = sample_tasks(graph, seed)
        else:
            found = read_tasks(graph, pairs, shown or [], log, seed)
        write_world(path, graph, found, learned, log, seed=seed, display_names=shown)

    def identity() -> dict[str, Any]:
        others = (in_memory(), pairs, names, vectors, edge_roles)
        return {
            "source": "graph",
            "reader": READER_VERSION,
            "files": sorted(file.digest() for file in files),
            "others": list(map(_describe, others)),
            "seed": seed,
            "walks": walks,
        }

    return derive(Recipe(identity, build), seed, None, ratings, like_from, file_options)


def _graph(triples: Triples) -> tuple[Graph, DropLog]:
    graph, total = simplify(triples), len(triples.topics)
    if len(graph.outside) > max(2, 0.1 * total):
        triples.log.caveats.append(
            f"only the largest component is used: {len(graph.names):,} of {total:,} topics"
        )
    spellings = {name.casefold(): name for name in triples.topics}
    if len(spellings) < total:
        name = next(name for name in triples.topics if spellings[name.casefold()] != name)
        triples.log.caveats.append(
            "names that differ only in letter case are different topics, "
            f"such as {name!r} and {spellings[name.casefold()]!r}"
        )
    return graph, triples.log


def _check_tasks(tasks: str | None, pairs: object) -> None:
    if tasks is None:
        return
    if checks.one_of("tasks", tasks, ("sampled", "pairs", "dialogues")) == "sampled":
        if pairs is not None:
            raise ValueError("tasks='sampled' would ignore pairs=: give one of the two")
    elif pairs is None:
        raise ValueError(f"tasks={tasks!r} needs a file of them in pairs=")


def _graph_files(triples: Any, encoding: Encoding) -> list[File]:
    """The files that `triples` names, or none if it is a graph in memory."""
    if isinstance(triples, str) and not os.path.exists(os.path.expanduser(triples)):
        triples = triples.split(",")
    paths = triples if isinstance(triples, list | tuple) else [triples]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        return []
    return [existing_file(path, "triples", encoding) for path in paths]


def _vectors(embeddings: Any, walks: Walks, encoding: Encoding) -> File | Vectors | None:
    if embeddings is None:
        return None
    if walks.method != "deepwalk":
        raise ValueError("Give either your own embeddings= or embedding=, not both")
    if isinstance(embeddings, str) and embeddings in METHODS:
        raise ValueError(f"embeddings= takes your own vectors: write embedding={embeddings!r}")
    if isinstance(embeddings, str | os.PathLike):
        return existing_file(embeddings, "embeddings", encoding)
    return as_vectors(embeddings)


def _describe(given: object) -> Any:
    if isinstance(given, Triples):
        names = pack_strings(list(given.topics)), pack_strings(list(given.relations))
        return digest([*names, pack_strings(list(given.labels.values())), given.table()])
    if isinstance(given, Vectors):
        return digest([pack_strings(given.names or []), given.values])
    return describe(given)
