"""The optional relation of each candidate's edge."""

import numpy as np

from proactive_gym.rules.bundles import Bundle, unpack
from proactive_gym.rules.compiler import Kernel


@Kernel
def find_edges(lane: Bundle, edges: np.ndarray) -> None:
    """Write each filled slot's place in `graph.targets`, by bisection."""
    graph, _, state, _, first, last = unpack(lane)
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
