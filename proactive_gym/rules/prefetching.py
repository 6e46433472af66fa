"""Asks the CPU for memory that will soon be needed. Nothing here affects a result."""

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.simd import prefetch
from proactive_gym.rules.state import Graph, Output, State

_LINE = 64


@rule
def fetch(array: np.ndarray, row: int, size: int) -> None:
    """The first `size` bytes of a row."""
    for offset in range(0, size, _LINE):
        prefetch(array, row * array.strides[0] + offset)


@rule
def warm_up(graph: Graph, state: State, out: Output, i: int) -> None:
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
