"""The optional relation of each candidate's edge."""

import numpy as np

from proactive_gym.rules.compiler import Kernel
from proactive_gym.rules.state import Graph, Scratch, State


@Kernel
def find_edges(
    graph: Graph, state: State, edges: np.ndarray, scratch: Scratch, first: int, last: int
) -> None:
    """Write each filled slot's place in `graph.targets`, by bisection."""
    for i in range(first, last):
        dialogue = state.dialogues[i]
        for slot in range(dialogue.n_slots):
            low, high = graph.offsets[dialogue.current], graph.offsets[dialogue.current + 1] - 1
            while low < high:
                middle = (low + high) // 2
                if graph.targets[middle] < state.slots[i, slot]:
                    low = middle + 1
                else:
                    high = middle
            edges[i, slot] = low
