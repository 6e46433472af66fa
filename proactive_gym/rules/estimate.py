"""What the agent has learned of the user: the topics mentioned, and Eq. 2 and 3.

Eq. 2 is solved one topic at a time. With `(EᵀE + βI)⁻¹ = (I - Σ b bᵀ) / β`, each revealed topic
adds one vector `b` to the basis, so a turn costs a few dot products and no matrix inverse.
"""

import math

import numpy as np

from proactive_gym.rules.compiler import rule, view
from proactive_gym.rules.constants import NEUTRAL, NOTHING, RIDGE
from proactive_gym.rules.graph import as_preference
from proactive_gym.rules.repeats import stale
from proactive_gym.rules.scratch import Scratch
from proactive_gym.rules.simd import combine, dot
from proactive_gym.rules.state import Graph, Number, Record, State

staled = rule(stale)


@rule
def index_mentions(state: State, scratch: Scratch, i: int, present: bool) -> None:
    """Enter member `i`'s mentions in the thread's table of topics, or take them out again."""
    for entry in range(1, state.dialogues[i].n_mentioned + 1):
        scratch.entries[np.uint32(state.mentions[i, entry].topic)] = entry * present


@rule
def recall(state: State, scratch: Scratch, i: int, topic: Number) -> Record:
    """How often `topic` has been mentioned, and its revealed preference if any."""
    return state.mentions[i, scratch.entries[np.uint32(topic)]]


@rule
def forget(graph: Graph, state: State, i: int) -> None:
    combine(state.estimate[i], 0.0, graph.prior, 1.0)
    state.dialogues[i].n_mentioned = state.dialogues[i].n_revealed = state.dialogues[i].n_sized = 0
    state.dialogues[i].n_bounds, state.dialogues[i].inferred_sum = 0, 0.0


@rule
def mention(state: State, scratch: Scratch, i: int, topic: int) -> Record:
    dialogue = state.dialogues[i]
    if scratch.entries[topic] == 0:
        dialogue.n_mentioned += 1
        scratch.entries[topic] = dialogue.n_mentioned
        fresh = recall(state, scratch, i, topic)
        fresh.topic, fresh.count, fresh.revealed, fresh.shown = topic, 0, NOTHING, NOTHING
    entry = recall(state, scratch, i, topic)
    entry.count += 1
    return entry


@view
def unexplained(state: State, i: int, embedding: np.ndarray) -> np.ndarray:
    """The part of `embedding` that the basis leaves open, written into its next free row."""
    known = state.dialogues[i].n_revealed
    gain = state.basis[i, known]
    combine(gain, 0.0, embedding, 1.0)
    for j in range(known):
        combine(gain, 1.0, state.basis[i, j], -dot(state.basis[i, j], embedding))
    return gain


@rule
def reveal(graph: Graph, state: State, i: int, entry: Record, preference: float) -> None:
    """Eq. 2, with each topic entered once."""
    if entry.revealed == NOTHING:
        dialogue, embedding = state.dialogues[i], graph.embeddings[entry.topic]
        gain = unexplained(state, i, embedding)
        scale = RIDGE * graph.variance + max(dot(gain, embedding), 0.0)
        error = preference - NEUTRAL - dot(state.estimate[i], embedding)
        combine(state.estimate[i], 1.0, gain, error / scale)
        combine(gain, 1.0 / math.sqrt(scale), gain, 0.0)
        dialogue.n_revealed += 1
    entry.revealed = entry.shown = preference


@rule
def known_or(revealed: Number, product: Number) -> Number:
    """Eq. 3: what the user revealed, or else the estimate from `e·û`."""
    # NOTHING is negative. Arithmetic, because the compiler would make a branch of an `if`.
    return max(revealed, as_preference(product) * np.float32(revealed < 0))


@rule
def estimated(graph: Graph, state: State, scratch: Scratch, i: int, topic: int) -> np.float32:
    product = dot(graph.embeddings[topic], state.estimate[i])
    return known_or(recall(state, scratch, i, topic).shown, product)


@rule
def first_worth(graph: Graph, state: State, i: int, entry: Record) -> np.float32:
    """The estimate of a mentioned topic, as it would be if it were fresh."""
    return known_or(entry.revealed, dot(graph.embeddings[entry.topic], state.estimate[i]))


@rule
def show_staleness(graph: Graph, state: State, i: int) -> None:
    """The rule is public, so every estimate of a mentioned topic shows it."""
    for place in range(1, state.dialogues[i].n_mentioned + 1):
        entry = state.mentions[i, place]
        entry.shown = staled(first_worth(graph, state, i, entry), entry.count)
