"""Any world, with tasks or people of the user's own. Its graph and embeddings are kept."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.utils import checks
from proactive_gym.utils.terminal import say
from proactive_gym.worlds import store
from proactive_gym.worlds.build import digest
from proactive_gym.worlds.cache import Recipe, cached_world, source
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.graph import Graph
from proactive_gym.worlds.names import name_index
from proactive_gym.worlds.people import fit_people
from proactive_gym.worlds.readers.annotations import as_pairs, read_tasks
from proactive_gym.worlds.readers.files import content
from proactive_gym.worlds.readers.ratings import Rows, as_ratings, interpret, read_rows
from proactive_gym.worlds.world import World

ADDITIONS = ("pairs", "ratings", "like_from")


class OwnRatings(NamedTuple):
    """A built-in world's, which are known by the ids of their files without being read."""

    identity: Callable[[], Any]
    read: Callable[[], list[tuple[Any, Any, Any]]]


@source
def derived_world(
    world: World, pairs: Any = None, ratings: Any = None, like_from: float | None = None
) -> Recipe:
    return derive(world, 0, pairs, ratings, like_from)


def derive(
    base: World | Recipe, seed: int, pairs: Any, ratings: Any, like_from: float | None
) -> Recipe:
    """`base` with these additions, or itself if there are none."""
    if like_from is not None and ratings is None:
        raise ValueError("like_from says how to read ratings=, which isn't given")
    if pairs is None and ratings is None and isinstance(base, Recipe):
        return base
    given_pairs, log = as_pairs(pairs), DropLog()
    table = None if ratings is None else as_ratings(ratings)
    least = None if like_from is None else checks.number("like_from", like_from)
    open_base = functools.cache(lambda: base if isinstance(base, World) else cached_world(base))
    rows = functools.cache(
        lambda: read_rows(table.read() if isinstance(table, OwnRatings) else table, log)
    )

    def rated() -> Any:
        if isinstance(table, OwnRatings):
            return table.identity()
        if table is None or isinstance(table, Path):
            return content(table)
        return digest([*map(store.pack_strings, rows().texts), rows().rows])

    def identity() -> dict[str, Any]:
        world = open_base()
        return {
            "source": "derived",
            "base": [world.fingerprint, world.embedding_checksum, world.label],
            "additions": [seed, content(given_pairs), rated(), least],
        }

    def build(path: Path) -> None:
        header, arrays = store.read(open_base().path)
        header["bases"] = [file.name for file in open_base().files]
        if given_pairs is not None:
            _replace_tasks(header, arrays, given_pairs, seed)
        if table is not None:
            _add_people(header, arrays, rows(), least, log, seed)
        store.write(path, header, arrays)

    return Recipe(identity, build)


def _graph(arrays: dict[str, np.ndarray]) -> tuple[Graph, list[str]]:
    """The graph under its topics' own ids, and the names that they are shown by."""
    shown, keys, outside, relations = (
        list(store.unpack_strings(arrays[name]))
        for name in ("names", "keys", "outside", "relations")
    )
    edges = (arrays[name] for name in ("offsets", "targets", "facts"))
    return Graph(keys or shown, outside, relations, *edges), shown


def _mark(header: dict, suffix: str, *additions: np.ndarray) -> None:
    header["label"] += suffix
    header["fingerprint"] = digest([store.pack_strings([header["fingerprint"]]), *additions])


def _replace_tasks(header: dict, arrays: dict, pairs: Any, seed: int) -> None:
    (graph, shown), log = _graph(arrays), DropLog()
    tasks = read_tasks(graph, pairs, shown, log, seed)
    arrays.update(tasks.splits, goals=tasks.goals, distances=tasks.distances)
    # Two gzip streams, one after the other, are one.
    arrays["dropped"] = np.concatenate([arrays["dropped"], log.finish()])
    header["caveats"] += log.caveats + tasks.caveats
    _mark(header, "-pairs", *tasks.splits.values())


def _add_people(
    header: dict, arrays: dict, rows: Rows, like_from: float | None, log: DropLog, seed: int
) -> None:
    graph, shown = _graph(arrays)
    ratings, scale = interpret(rows, name_index(shown, graph.names), like_from, log)
    used, given = len(ratings.liked), len(rows.rows)
    say(f"Fitting tastes, once, to {used:,} of {given:,} ratings. Their scale: {scale}.")
    for caveat in log.caveats:
        say(f"{caveat}.")
    embeddings = arrays["padded_embeddings"]
    fitted, summary = fit_people(embeddings[:, : header["dimensions"]], ratings, seed)
    # Apart from the world's own log, which is public: these rows are test people's too.
    arrays.update(fitted, dropped_ratings=log.finish())
    header["people"] = summary | {"scale": scale}
    # Like learned embeddings, the fit varies with the CPU in its last digits.
    header["embedding_checksum"] = digest([embeddings, fitted["likings"]])
    _mark(header, "-people", store.pack_strings([str(seed), *ratings.people]), *ratings[1:])
