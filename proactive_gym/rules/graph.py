"""Looking things up in the world."""

import math

import numpy as np

from proactive_gym.rules.compiler import rule, view
from proactive_gym.rules.constants import NEUTRAL
from proactive_gym.rules.prefetching import fetch
from proactive_gym.rules.simd import dot, dot_four, rough_four
from proactive_gym.rules.state import Graph, Number, Record, Rough, Scratch

HUB = 128  # With more neighbours than this, a first look at them is a rough one.
_LARGEST_WEIGHT = 2**15 - 2
_AHEAD = 24  # Rows, that are asked for before they are needed.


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


@view
def _four(embeddings: np.ndarray, topics: np.ndarray, j: int) -> tuple[np.ndarray, ...]:
    return (
        _embedding(embeddings, topics, j),
        _embedding(embeddings, topics, j + 1),
        _embedding(embeddings, topics, j + 2),
        _embedding(embeddings, topics, j + 3),
    )


@rule
def project(
    embeddings: np.ndarray, topics: np.ndarray, vector: np.ndarray, scores: np.ndarray
) -> None:
    """Put `e·vector` for each of `topics` into `scores`, which needs room for three more."""
    for j in range(0, len(topics), 4):
        dot_four(_four(embeddings, topics, j), vector, scores, j)


@rule
def skim(
    vectors: np.ndarray, rough: Rough, topics: np.ndarray, vector: np.ndarray, scratch: Scratch
) -> float:
    """`project` into `scratch.scores`, and return how far off they may be. Mostly that is 0.

    The caller takes the exact product wherever the error could matter, so no result depends on it.
    """
    if len(topics) <= HUB or not len(rough.table):
        project(vectors, topics, vector, scratch.scores)
        return 0.0
    size, weights = math.sqrt(dot(vector, vector)), scratch.weights
    unit = max(size, 1e-30) / _LARGEST_WEIGHT
    for j in range(len(vector)):
        weights[j] = round(vector[j] / unit)
    for j in range(0, len(topics), 4):
        if j + _AHEAD + 4 <= len(topics):
            for k in range(4):
                fetch(rough.table, topics[np.uint64(j + _AHEAD + k)], 1)
        rough_four(_four(rough.table, topics, j), weights, unit * rough.step, scratch.scores, j)
    return rough.error * size + 1e-6 if size else 0.0
