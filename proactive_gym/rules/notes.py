"""The estimates that `lookahead` needs, made once for each member: candidates share neighbours.

A topic is *ranked* by its estimate as a float64, whose spare low bits name the topic. So one
maximum finds the best of some topics and, among equals, the first.
"""

import numpy as np

from proactive_gym.rules.compiler import rule, view
from proactive_gym.rules.constants import SAMPLE, UNRANKED
from proactive_gym.rules.graph import as_preference, neighbours
from proactive_gym.rules.lines import (
    WIDE,
    filled,
    gather,
    largest,
    list_bits,
    load,
    recast,
    store,
    total,
    window,
)
from proactive_gym.rules.products import project
from proactive_gym.rules.scratch import Notes, Scratch
from proactive_gym.rules.simd import part
from proactive_gym.rules.state import Graph, Number, State

_SPARE = 2**29 - 1  # The bits that a float64 has beyond a float32's.
# Stands for 0, as it does in a float32. A CPU told to flush denormals would lose a true 0's topic.
_LEAST = 2.0**-200


@rule
def _rank(topic: Number, estimate: Number) -> float:
    return recast(recast(estimate if estimate > _LEAST else _LEAST) | _SPARE ^ topic)


@rule
def topic_of(ranked: float) -> int:
    return ~recast(ranked) & _SPARE


@rule
def _estimates(ranked: Number) -> Number:
    return recast(recast(ranked) & ~_SPARE)


@rule
def liking(notes: Notes, topic: Number) -> float:
    """A noted topic's estimate."""
    return _estimates(notes.ranked[np.uint32(topic)])


@rule
def ranks(notes: Notes, topics: np.ndarray, first: int, end: int) -> tuple[int, Number]:
    """Where a line of `topics` starts, and their ranks: 0 for those outside `first:end`."""
    at, inside = window(topics, first, end)
    return at, recast(recast(gather(notes.ranked, topics, at)) & inside)


@rule
def note(notes: Notes, topic: int, estimate: np.float32) -> None:
    if notes.ranked[np.uint32(topic)] == UNRANKED:
        notes.noted[0] += 1
        notes.noted[np.uint32(notes.noted[0])] = topic
    notes.ranked[np.uint32(topic)] = _rank(topic, estimate)


@view
def sample(graph: Graph, topic: int) -> np.ndarray:
    options = neighbours(graph, topic)
    return part(options, 0, min(len(options), SAMPLE))


@rule
def _list_by_bits(
    graph: Graph, topics: np.ndarray, goal: int, union: np.ndarray, listed: np.ndarray
) -> int:
    """List `topics` and their samples, each once, and count them. The goal's help the routes."""
    for word in range(0, graph.samples.shape[1], WIDE):
        line = load(graph.samples[np.uint32(goal)], word)
        for j in range(len(topics)):
            line = line | load(graph.samples[np.uint32(topics[j])], word)
        store(union, word, line)
    count = 0
    for word in range(len(graph.samples) + 63 >> 6):
        count = list_bits(union[word], 64, 64 * word, listed, count)
    return count


@rule
def _list_new(topics: np.ndarray, ranked: np.ndarray, listed: np.ndarray, count: int) -> int:
    first = count
    for j in range(len(topics)):
        listed[np.uint64(count)] = topics[j]
        count += recast(ranked[np.uint32(topics[j])]) >> 62  # Only UNRANKED has this bit.
    for j in range(first, count):
        ranked[np.uint32(listed[np.uint64(j)])] = 0
    return count


@rule
def _list_in_turn(graph: Graph, topics: np.ndarray, ranked: np.ndarray, listed: np.ndarray) -> int:
    """The same but for the goal's, in a world too large for bits."""
    count = _list_new(topics, ranked, listed, 0)
    for j in range(len(topics)):
        count = _list_new(sample(graph, topics[j]), ranked, listed, count)
    return count


@rule
def take_notes(graph: Graph, state: State, scratch: Scratch, i: int, topics: np.ndarray) -> None:
    """Drop the last member's, and note the candidate `topics`, their samples and the mentions."""
    notes, noted = scratch.notes, scratch.notes.noted[1:]
    for j in range(notes.noted[0]):
        notes.ranked[np.uint32(noted[j])] = UNRANKED
    if len(graph.samples):
        count = _list_by_bits(graph, topics, state.dialogues[i].goal, scratch.keys[0], noted)
    else:
        count = _list_in_turn(graph, topics, notes.ranked, noted)
    notes.noted[0] = count
    project(graph.embeddings, part(noted, 0, count), state.estimate[i], scratch.scores)
    for j in range(count):
        topic = np.uint32(noted[j])
        notes.ranked[topic] = _rank(topic, as_preference(scratch.scores[j]))
    for place in range(1, state.dialogues[i].n_mentioned + 1):
        entry = state.mentions[i, place]
        if entry.shown >= 0:
            note(notes, entry.topic, entry.shown)


@rule
def best_and_mean(graph: Graph, notes: Notes, topic: int) -> tuple[int, float]:
    """Of a candidate's sample. So few float32s add up exactly in any order."""
    best = sums = filled(0.0)
    first, size = graph.offsets[topic], len(sample(graph, topic))
    end = first + size
    while first + WIDE < end:
        line = gather(notes.ranked, graph.targets, first)
        best, sums, first = max(best, line), sums + _estimates(line), first + WIDE
    line = ranks(notes, graph.targets, first, end)[1]
    return topic_of(largest(max(best, line))), total(sums + _estimates(line)) / size
