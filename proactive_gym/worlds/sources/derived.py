"""Any world, with tasks of the user's own. Its graph and embeddings are not built again."""

import functools
from pathlib import Path
from typing import Any

import numpy as np

from proactive_gym.worlds import store
from proactive_gym.worlds.build import digest
from proactive_gym.worlds.cache import Recipe, cached_world, source
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.graph import Graph
from proactive_gym.worlds.readers.annotations import as_pairs, read_tasks
from proactive_gym.worlds.readers.files import content
from proactive_gym.worlds.world import World

ADDITIONS = ("pairs",)


@source
def derived_world(world: World, pairs: Any = None) -> Recipe:
    return derive(world, 0, pairs)


def derive(base: World | Recipe, seed: int, pairs: Any) -> Recipe:
    """`base` with these additions, or itself if there are none."""
    if pairs is None and isinstance(base, Recipe):
        return base
    given_pairs = as_pairs(pairs)
    open_base = functools.cache(lambda: base if isinstance(base, World) else cached_world(base))

    def identity() -> dict[str, Any]:
        world = open_base()
        found = [world.fingerprint, world.embedding_checksum, world.label]
        return {"source": "derived", "base": found, "seed": seed, "pairs": content(given_pairs)}

    def build(path: Path) -> None:
        header, arrays = store.read(open_base().path)
        log = DropLog()
        if given_pairs is not None:
            _replace_tasks(header, arrays, given_pairs, log, seed)
        header["bases"] = [file.name for file in open_base().files]
        header["caveats"] += log.caveats
        # Two gzip streams, one after the other, are one.
        arrays["dropped"] = np.concatenate([arrays["dropped"], log.finish()])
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


def _replace_tasks(header: dict, arrays: dict, pairs: Any, log: DropLog, seed: int) -> None:
    graph, shown = _graph(arrays)
    tasks = read_tasks(graph, pairs, shown, log, seed)
    arrays.update(tasks.splits, goals=tasks.goals, distances=tasks.distances)
    log.caveats += tasks.caveats
    header["label"] += "-pairs"
    header["fingerprint"] = digest(
        [store.pack_strings([header["fingerprint"]]), *tasks.splits.values()]
    )
