"""Looking things up in the world."""

import numpy as np

from proactive_gym.rules.compiler import rule, view
from proactive_gym.rules.constants import NEUTRAL
from proactive_gym.rules.prefetching import fetch
from proactive_gym.rules.simd import dot_four
from proactive_gym.rules.state import Graph, Number, Record

# A hub's embeddings are unlikely to be in the cache, so they are asked for some rows ahead.
_HUB, _AHEAD = 200, 16


@view
def neighbours(graph: Graph, topic: int) -> np.ndarray:
    return graph.targets[graph.offsets[topic] : graph.offsets[topic + 1]]


@view
def goal_distances(graph: Graph, dialogue: Record) -> np.ndarray:
    """Eq. 1's soft distance from every topic to the dialogue's goal."""
    if dialogue.goal_row >= 0:
        return graph.distances[dialogue.goal_row]
    return graph.other_distances[~dialogue.goal_row]


@rule
def as_preference(product: Number) -> Number:
    """Turn `e·u` into a probability."""
    return min(max(np.float32(NEUTRAL) + product, np.float32(0)), np.float32(1))


@view
def _embedding(embeddings: np.ndarray, topics: np.ndarray, j: int) -> np.ndarray:
    # Unsigned indices, here and elsewhere, spare numba's test for a negative one.
    return embeddings[np.uint32(topics[np.uint64(min(j, len(topics) - 1))])]


@rule
def project(
    embeddings: np.ndarray, topics: np.ndarray, vector: np.ndarray, scores: np.ndarray
) -> None:
    """Put `e·vector` for each of `topics` into `scores`, which needs room for three more."""
    for j in range(0, len(topics), 4):
        if len(topics) > _HUB:
            for k in range(j + _AHEAD, min(j + _AHEAD + 4, len(topics))):
                fetch(embeddings, topics[np.uint64(k)], 256)
        rows = (
            _embedding(embeddings, topics, j),
            _embedding(embeddings, topics, j + 1),
            _embedding(embeddings, topics, j + 2),
            _embedding(embeddings, topics, j + 3),
        )
        dot_four(rows, vector, scores, j)
