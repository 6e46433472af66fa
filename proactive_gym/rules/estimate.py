"""What the agent has learned of the user: the topics mentioned, and Eq. 2 and 3.

Eq. 2 is solved one topic at a time. With `(EᵀE + βI)⁻¹ = (I - Σ b bᵀ) / β`, each revealed topic
adds one vector `b` to the basis, so a turn costs a few dot products and no matrix inverse.
"""

import math

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.constants import NEUTRAL, NOTHING, RIDGE
from proactive_gym.rules.graph import as_preference
from proactive_gym.rules.simd import combine, dot
from proactive_gym.rules.state import Graph, Record, State


@rule
def _cell(state: State, i: int, topic: int) -> np.uint32:
    """The cell of the hash table that holds `topic`, or would."""
    index = state.mention_index[i]
    last = np.uint32(len(index) - 1)
    cell = np.uint32((np.int64(topic) * 0x9E3779B1) >> 16) & last
    # One test for both ways to stop, so that the branch is predictable.
    while (index[cell] != 0) & (state.mentions[i, index[cell]].topic != topic):
        cell = (cell + np.uint32(1)) & last
    return cell


@rule
def recall(state: State, i: int, topic: int) -> Record:
    """How often `topic` has been mentioned, and its revealed preference if any."""
    return state.mentions[i, state.mention_index[i, _cell(state, i, topic)]]


@rule
def forget(state: State, i: int) -> None:
    index, estimate = state.mention_index[i], state.estimate[i]
    for cell in range(len(index)):
        index[cell] = 0
    for j in range(len(estimate)):
        estimate[j] = 0
    state.dialogues[i].n_mentioned = 0
    state.dialogues[i].n_revealed = 0


@rule
def mention(state: State, i: int, topic: int) -> Record:
    dialogue = state.dialogues[i]
    cell = _cell(state, i, topic)
    if state.mention_index[i, cell] == 0:
        dialogue.n_mentioned += 1
        state.mention_index[i, cell] = dialogue.n_mentioned
        fresh = state.mentions[i, dialogue.n_mentioned]
        fresh.topic, fresh.count, fresh.revealed = topic, 0, NOTHING
    entry = state.mentions[i, state.mention_index[i, cell]]
    entry.count += 1
    return entry


@rule
def reveal(graph: Graph, state: State, i: int, entry: Record, preference: float) -> None:
    """Eq. 2, with each topic entered once."""
    if entry.revealed == NOTHING:
        dialogue, embedding = state.dialogues[i], graph.embeddings[entry.topic]
        gain = state.basis[i, dialogue.n_revealed]
        combine(gain, 0.0, embedding, 1.0)
        for j in range(dialogue.n_revealed):
            combine(gain, 1.0, state.basis[i, j], -dot(state.basis[i, j], embedding))
        scale = RIDGE * graph.variance + max(dot(gain, embedding), 0.0)
        error = preference - NEUTRAL - dot(state.estimate[i], embedding)
        combine(state.estimate[i], 1.0, gain, error / scale)
        combine(gain, 1.0 / math.sqrt(scale), gain, 0.0)
        dialogue.n_revealed += 1
    entry.revealed = preference


@rule
def known_or(entry: Record, guess: np.float32) -> np.float32:
    """Eq. 3: what the user revealed goes before what is estimated."""
    return guess if entry.revealed == NOTHING else entry.revealed


@rule
def estimated(graph: Graph, state: State, i: int, topic: int) -> np.float32:
    guess = as_preference(dot(graph.embeddings[topic], state.estimate[i]))
    return known_or(recall(state, i, topic), guess)


@rule
def uncertainty(graph: Graph, state: State, i: int, topic: int) -> float:
    """The estimate's standard deviation, as a share of a typical topic's before any reply."""
    embedding = graph.embeddings[topic]
    unexplained = dot(embedding, embedding)
    for j in range(state.dialogues[i].n_revealed):
        unexplained -= dot(state.basis[i, j], embedding) ** 2
    return math.sqrt(max(unexplained, 0.0) / graph.variance)
