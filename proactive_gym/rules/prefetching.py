"""Asks the CPU for memory that will soon be needed. Nothing here affects a result."""

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.constants import HUB
from proactive_gym.rules.simd import prefetch
from proactive_gym.rules.state import Graph, Output, State

LINE = 64
_LARGE = 4096  # A world of more topics outgrows a core's own cache.


@rule
def fetch(array: np.ndarray, row: int, size: int) -> None:
    """The first `size` bytes of a row."""
    for offset in range(0, size, LINE):
        prefetch(array, row * array.strides[0] + offset)


@rule
def fetch_knowledge(state: State, i: int) -> None:
    """A large batch doesn't fit the cache, so load member `i` while the one before it plays."""
    vector = state.estimate.strides[0]
    fetch(state.dialogues, i + 1, 2 * LINE)
    fetch(state.slots, i, LINE)
    fetch(state.mentions, i, 3 * LINE)
    fetch(state.estimate, i, vector + LINE)
    fetch(state.basis, i, (state.dialogues[i].n_revealed + 1) * vector)


@rule
def warm_up(graph: Graph, state: State, out: Output, i: int, command: int) -> None:
    """That, and what else a turn needs."""
    dialogue = state.dialogues[i]
    fetch_knowledge(state, i)
    fetch(state.turns[i], dialogue.turn, 2 * LINE)
    fetch(state.taste, i, state.taste.strides[0] + LINE)
    fetch(out.candidates, i, 6 * LINE)
    if len(graph.embeddings) > _LARGE and 0 <= command < dialogue.n_slots:
        fetch(graph.targets, graph.offsets[state.slots[i, command]], LINE)


@rule
def look_out(graph: Graph, distances: np.ndarray, topic: int) -> None:
    """What the next shortlist will read of `topic`'s first neighbours."""
    if len(graph.embeddings) <= _LARGE:
        return
    first, last = graph.offsets[topic], graph.offsets[topic + 1]
    is_skimmed = last - first > HUB and len(graph.rough_embeddings.table)
    for edge in range(first, min(last, first + (32 if is_skimmed else 64))):
        neighbour = graph.targets[np.uint64(edge)]
        fetch(distances, neighbour, 1)
        if is_skimmed:
            fetch(graph.rough_embeddings.table, neighbour, 1)
        else:
            fetch(graph.embeddings, neighbour, 4 * LINE)
            fetch(graph.offsets, neighbour, 1)
