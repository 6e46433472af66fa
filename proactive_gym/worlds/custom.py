"""A world from the user's own graph."""

import os
from collections.abc import Sequence
from pathlib import Path

from proactive_gym.worlds.build import write_world
from proactive_gym.worlds.cache import cached_world, file_digest
from proactive_gym.worlds.embeddings import choose_walks
from proactive_gym.worlds.graph import Triples, simplify
from proactive_gym.worlds.tasks import sample_tasks
from proactive_gym.worlds.world import World


def graph_world(triples: str | Path | Sequence[str | Path]) -> World:
    """A world from tab-separated triples."""
    files = [Path(f) for f in ([triples] if isinstance(triples, str | os.PathLike) else triples)]
    walks = choose_walks("deepwalk", 1, 1)

    def build(path: Path) -> None:
        rows = Triples()
        for file in files:
            for number, line in enumerate(file.read_text("utf-8").splitlines(), 1):
                head, relation, tail = line.split("\t")
                rows.add(head, relation, tail, number)
        graph = simplify(rows)
        write_world(path, graph, sample_tasks(graph, 0), walks, rows.log, seed=0)

    return cached_world({"source": "graph", "triples": [file_digest(f) for f in files]}, build)
