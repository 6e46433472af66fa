"""Puts a graph, its tasks and its embeddings together in a world file."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from proactive_gym.worlds import store
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.embeddings import Walks, centre, learn_embeddings
from proactive_gym.worlds.graph import Graph
from proactive_gym.worlds.shipped import shipped_embeddings
from proactive_gym.worlds.tasks import Tasks


def write_world(
    path: Path,
    graph: Graph,
    tasks: Tasks,
    embeddings: Walks | np.ndarray,
    log: DropLog,
    *,
    seed: int,
    label: str | None = None,
    credit: str = "",
    display_names: list[str] | None = None,
) -> None:
    """Write the world. `embeddings` is a row a topic, or the walks to learn them from."""
    if isinstance(embeddings, Walks):
        settings = json.dumps([embeddings, seed])
        inputs = digest([graph.offsets, graph.targets, store.pack_strings([settings])])
        given = shipped_embeddings(inputs)
        embeddings = learn_embeddings(graph, embeddings, seed) if given is None else given
    else:
        settings, given = digest([embeddings]), embeddings
    padded, covariance = centre(embeddings)

    identity = {
        "names": store.pack_strings(display_names or graph.names),
        "relations": store.pack_strings(graph.relations),
        "offsets": graph.offsets,
        "targets": graph.targets,
        "facts": graph.facts,
        **tasks.splits,
    }
    # Learned embeddings count by their settings, as their last digits vary with the CPU.
    fingerprint = digest([*identity.values(), store.pack_strings([settings])])
    header = {
        "label": label or f"graph-{fingerprint[:8]}",
        "credit": credit,
        "fingerprint": fingerprint,
        "embedding_checksum": digest([padded]),
        "learned_here": given is None,
        "dimensions": embeddings.shape[1],
        "max_degree": int(np.diff(graph.offsets).max()),
        "caveats": log.caveats + tasks.caveats,
    }
    arrays = {
        **identity,
        "padded_embeddings": padded,
        "covariance": covariance,
        "goals": tasks.goals,
        "distances": tasks.distances,
        "keys": store.pack_strings(graph.names if display_names else []),
        "outside": store.pack_strings(graph.outside),
        "dropped": log.finish(),
    }
    store.write(path, header, arrays)


def digest(arrays: Iterable[np.ndarray]) -> str:
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(f"{array.dtype.str}{array.shape}".encode())
        hasher.update(store.raw_bytes(array))
    return hasher.hexdigest()[:16]
