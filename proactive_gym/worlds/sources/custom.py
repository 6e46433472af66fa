"""A world from the user's own graph."""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from proactive_gym.utils import checks
from proactive_gym.utils.files import PathLike
from proactive_gym.worlds import limits
from proactive_gym.worlds.build import digest, write_world
from proactive_gym.worlds.cache import Recipe, source
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.embeddings import METHODS, Walks, choose_walks
from proactive_gym.worlds.graph import Graph, Triples, simplify
from proactive_gym.worlds.readers.annotations import as_pairs, read_names, read_tasks
from proactive_gym.worlds.readers.columns import parse_columns
from proactive_gym.worlds.readers.files import content, existing_file, is_json
from proactive_gym.worlds.readers.triples import read_files, read_object, topic_name
from proactive_gym.worlds.readers.vectors import Vectors, as_vectors, read_vectors
from proactive_gym.worlds.sources.derived import derive
from proactive_gym.worlds.store import pack_strings
from proactive_gym.worlds.tasks import sample_tasks


@source
def graph_world(
    triples: Any,
    pairs: PathLike | Sequence[Sequence[Any]] | None = None,
    names: PathLike | Mapping[Any, str] | None = None,
    embeddings: Any = None,
    columns: str | Sequence[str | int | None] | Mapping[str, str | int] | None = None,
    tasks: str | None = None,
    world_seed: int = 0,
    embedding: str = "deepwalk",
    p: float = 1.0,
    q: float = 1.0,
    ratings: Any = None,
    like_from: float | None = None,
) -> Recipe:
    """A world from triples or plain edges. docs/how-to/own-data.md has the formats.

    `triples` is a path, several paths, an igraph or NetworkX graph, or a list of tuples, and
    `columns` says which column of its files is which. `pairs` replaces the sampled tasks, `names`
    gives topics display names, and `embeddings` replaces those that `embedding` would learn.
    With `ratings`, the users have the tastes of the people who gave them.
    """
    seed, walks = limits.seed(world_seed), choose_walks(embedding, p, q)
    _check_tasks(tasks, pairs)
    files = _graph_files(triples)
    if columns is not None and all(map(is_json, files)):
        raise ValueError("columns only applies to tables")
    chosen = None if columns is None else parse_columns(columns)
    given_pairs, given_names = as_pairs(pairs), _names(names)
    vectors = _vectors(embeddings, walks)
    in_memory: Any = functools.cache(lambda: None if files else read_object(triples))

    def build(path: Path) -> None:
        rows, rdf = read_files(files, chosen) if files else (in_memory(), None)
        graph, log = _graph(rows)
        labels = given_names
        if rdf:
            graph = graph._replace(relations=rdf.relations(graph.relations))
            labels = labels or rdf.shown(graph.names)
        shown = None if labels is None else read_names(labels, graph, log)
        learned = walks if vectors is None else read_vectors(vectors, graph, shown or (), log)
        if given_pairs is None:
            found = sample_tasks(graph, seed)
        else:
            found = read_tasks(graph, given_pairs, shown or [], log, seed)
        write_world(path, graph, found, learned, log, seed=seed, display_names=shown)

    def identity() -> dict[str, Any]:
        return {
            "source": "graph",
            "reader": 2,  # The first took some tables' columns wrongly.
            "files": sorted(map(_content, files)),
            "others": list(map(_content, (in_memory(), given_pairs, given_names, vectors))),
            "columns": chosen and [type(chosen).__name__, chosen],
            "seed": seed,
            "walks": walks,
        }

    return derive(Recipe(identity, build), seed, None, ratings, like_from)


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


def _graph_files(triples: Any) -> list[Path]:
    """The files that `triples` names, or none if it is a graph in memory."""
    if isinstance(triples, str) and not os.path.exists(os.path.expanduser(triples)):
        triples = triples.split(",")
    paths = triples if isinstance(triples, list | tuple) else [triples]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        return []
    return [existing_file(path, "triples") for path in paths]


def _names(names: Any) -> Path | dict[str, str] | None:
    if names is None or isinstance(names, str | os.PathLike):
        return None if names is None else existing_file(names, "names")
    if not isinstance(names, Mapping):
        raise ValueError("names must be a path, or a mapping of ids to names")
    return {topic_name(key): topic_name(name) for key, name in names.items()}


def _vectors(embeddings: Any, walks: Walks) -> Path | Vectors | None:
    if embeddings is None:
        return None
    if walks.method != "deepwalk":
        raise ValueError("Give either your own embeddings= or embedding=, not both")
    if isinstance(embeddings, str) and embeddings in METHODS:
        raise ValueError(f"embeddings= takes your own vectors: write embedding={embeddings!r}")
    if isinstance(embeddings, str | os.PathLike):
        return existing_file(embeddings, "embeddings")
    return as_vectors(embeddings)


def _content(given: object) -> str:
    if isinstance(given, Triples):
        names = pack_strings(list(given.topics)), pack_strings(list(given.relations))
        return digest([*names, given.table()])
    if isinstance(given, Vectors):
        return digest([pack_strings(given.names or []), given.values])
    return content(given)
