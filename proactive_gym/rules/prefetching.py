"""Asks the CPU for memory that will soon be needed. Nothing here affects a result."""

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.simd import prefetch
from proactive_gym.rules.state import Graph, Output, State

_LINE = 64
_LARGE = 4096  # A world of more topics outgrows a core's own cache.


@rule
def fetch(array: np.ndarray, row: int, size: int) -> None:
    """The first `size` bytes of a row."""
    for offset in range(0, size, _LINE):
        prefetch(array, row * array.strides[0] + offset)


@rule
def warm_up(graph: Graph, state: State, out: Output, i: int, command: int) -> None:
    """A large batch doesn't fit the cache, so load member `i` while the one before it plays."""
    dialogue, vector = state.dialogues[i], state.taste.strides[0]
    fetch(state.dialogues, i + 1, 2 * _LINE)
    fetch(state.turns[i], dialogue.turn, 2 * _LINE)
    fetch(state.slots, i, _LINE)
    fetch(state.mentions, i, 3 * _LINE)
    fetch(state.taste, i, vector + _LINE)
    fetch(state.estimate, i, vector + _LINE)
    fetch(state.basis, i, (dialogue.n_revealed + 1) * vector)
    fetch(out.candidates, i, 6 * _LINE)
    if len(graph.embeddings) > _LARGE and 0 <= command < dialogue.n_slots:
        fetch(graph.targets, graph.offsets[state.slots[i, command]], _LINE)


@rule
def look_out(graph: Graph, distances: np.ndarray, topic: int) -> None:
    """What the next shortlist will read of `topic`'s first neighbours."""
    if len(graph.embeddings) <= _LARGE:
        return
    first, last = graph.offsets[topic], graph.offsets[topic + 1]
    for edge in range(first, min(last, first + 32)):
        neighbour = graph.targets[np.uint64(edge)]
        fetch(graph.embeddings, neighbour, 4 * _LINE)
        fetch(distances, neighbour, 1)
        fetch(graph.offsets, neighbour, 1)
