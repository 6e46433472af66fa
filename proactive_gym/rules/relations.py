"""The optional relation of each candidate's edge."""

import numpy as np

from proactive_gym.rules.bundles import Bundle, unpack
from proactive_gym.rules.compiler import Kernel
from proactive_gym.rules.graph import find, neighbours


@Kernel
def find_edges(lane: Bundle, edges: np.ndarray) -> None:
    """Write each filled slot's place in `graph.targets`."""
    graph, _, state, _, first, last = unpack(lane)
    for i in range(first, last):
        dialogue = state.dialogues[i]
        topics = state.slots[i, : dialogue.n_slots]
        find(neighbours(graph, dialogue.current), topics, edges[i])
        for slot in range(len(topics)):
            edges[i, slot] += graph.offsets[dialogue.current]
