"""Looking things up in the world."""

import math

import numpy as np

from proactive_gym.rules.compiler import rule, view
from proactive_gym.rules.constants import HUB, NEUTRAL
from proactive_gym.rules.products import project, project_roughly
from proactive_gym.rules.scratch import Scratch
from proactive_gym.rules.simd import dot, part
from proactive_gym.rules.state import Graph, Number, Record, Rough


@view
def neighbours(graph: Graph, topic: int) -> np.ndarray:
    row = np.uint32(topic)  # Unsigned indices, here and elsewhere, spare a test for a negative one.
    return part(graph.targets, graph.offsets[row], graph.offsets[row + 1])


@rule
def find(topics: np.ndarray, wanted: np.ndarray, places: np.ndarray) -> None:
    """The place of each of `wanted` in the sorted `topics`. One that is missing gets another's.

    The bisections advance together, so that none waits for its own last step.
    """
    left = len(topics)
    for k in range(len(wanted)):
        places[k] = 0
    while left > 1:
        half = left >> 1
        for k in range(len(wanted)):
            place = places[k]
            places[k] = place + half * (topics[np.uint64(place + half)] <= wanted[k])
        left -= half


@view
def goal_distances(graph: Graph, dialogue: Record) -> np.ndarray:
    """Eq. 1's soft distance from every topic to the dialogue's goal."""
    if dialogue.goal_row >= 0:
        return graph.distances[dialogue.goal_row]
    return graph.other_distances[~dialogue.goal_row]


@rule
def as_preference(product: Number) -> Number:
    """Turn `e·u` into a probability."""
    return min(max(product + np.float32(NEUTRAL), np.float32(0)), np.float32(1))


@rule
def skim(
    vectors: np.ndarray,
    rough: Rough,
    topics: np.ndarray,
    vector: np.ndarray,
    distances: np.ndarray,
    scratch: Scratch,
) -> float:
    """`project` into `scratch.scores`, and return how far off they may be. Mostly that is 0.

    The caller takes the exact product wherever the error could matter, so no result depends on it.
    The topics' `distances` go into `scratch.grades`, which in the same loop costs almost nothing.
    """
    if len(topics) <= HUB or not len(rough.table):
        for j in range(len(topics)):
            scratch.grades[j] = distances[np.uint32(topics[j])]
        project(vectors, topics, vector, scratch.scores)
        return 0.0
    size, weights = math.sqrt(dot(vector, vector)), scratch.weights
    unit = max(size, 1e-15) / rough.reach
    for j in range(len(vector)):
        weights[j] = np.rint(vector[j] * (1 / unit))
    project_roughly(
        rough.table, topics, weights, scratch.scores, distances, scratch.grades, unit * rough.step
    )
    return rough.error * size + 1e-6 if size else 0.0
