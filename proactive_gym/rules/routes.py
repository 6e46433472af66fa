"""For `lookahead`: the best-liked of the shortest routes from each candidate, hop by hop."""

import numpy as np

from proactive_gym.rules.compiler import rule, view
from proactive_gym.rules.constants import SMALL_SAMPLE, UNRANKED
from proactive_gym.rules.graph import as_preference, goal_distances, neighbours
from proactive_gym.rules.lines import NARROW, WIDE, filled, gather, largest, only
from proactive_gym.rules.notes import note, ranks, topic_of
from proactive_gym.rules.scratch import Notes
from proactive_gym.rules.simd import dot, flat
from proactive_gym.rules.state import Graph, Number, State
from proactive_gym.worlds import MAX_DISTANCE

_TOPIC, _GOAL, _COUNT, _FIRST = range(4)  # The columns of `notes.exits`.


@rule
def _list_nearer(options: np.ndarray, distances: np.ndarray, here: int, found: np.ndarray) -> int:
    count = 0
    for j in range(len(options)):
        found[np.uint64(count)] = options[j]
        count += distances[np.uint32(options[j])] < here
        if count == SMALL_SAMPLE:
            break
    return count


@view
def _ways_out(
    graph: Graph, notes: Notes, distances: np.ndarray, topic: Number, goal: int
) -> tuple[np.ndarray, int, int]:
    """A short stretch of an array of topics, with the first few neighbours nearer the goal.

    Routes keep meeting the same hubs, so theirs are kept till another takes the row.
    """
    options = neighbours(graph, topic)
    if len(options) <= SMALL_SAMPLE:
        return graph.targets, graph.offsets[topic], graph.offsets[topic + 1]
    place = (topic * 0x9E3779B1 + goal * 0x85EBCA6B) >> 16 & len(notes.exits) - 1
    row, first = notes.exits[place], place * NARROW + _FIRST
    if row[_TOPIC] != topic or row[_GOAL] != goal:
        row[_TOPIC], row[_GOAL] = topic, goal
        row[_COUNT] = _list_nearer(options, distances, distances[topic], row[_FIRST:])
    return flat(notes.exits), first, first + row[_COUNT]


@rule
def _note_now(graph: Graph, state: State, notes: Notes, i: int, topic: Number) -> None:
    note(notes, topic, as_preference(dot(graph.embeddings[topic], state.estimate[i])))


@rule
def _best_closer(
    graph: Graph, state: State, notes: Notes, i: int, distances: np.ndarray, topic: Number
) -> int:
    """The best-liked among the first few neighbours that are nearer the goal."""
    options, first, end = _ways_out(graph, notes, distances, topic, state.dialogues[i].goal)
    while True:
        best = filled(0.0)
        for j in range(first, end, WIDE):
            at, line = ranks(notes, options, j, end)
            best = max(best, only(gather(distances, options, at) < distances[topic], line))
        if largest(best) < UNRANKED:
            return topic_of(largest(best))
        for j in range(first, end):
            other = np.uint32(options[np.uint64(j)])
            if (distances[other] < distances[topic]) & (notes.ranked[other] == UNRANKED):
                _note_now(graph, state, notes, i, other)


@rule
def _enqueue(
    notes: Notes, distances: np.ndarray, topic: Number, queue: np.ndarray, end: int
) -> int:
    queue[np.uint64(end)] = topic
    is_wanted = (distances[topic] > 1) & (distances[topic] < MAX_DISTANCE)
    is_new = is_wanted & (notes.closer[topic] == len(distances))
    notes.closer[topic] -= is_new  # Any topic will do, till its turn comes.
    return end + is_new


@rule
def find_routes(graph: Graph, state: State, notes: Notes, i: int, topics: np.ndarray) -> None:
    """Fill `notes.closer` from each of `topics` up to the goal's neighbour, and note the goal.

    A hop of every route at a time, so that the CPU can work on several at once.
    """
    dialogue, queue, end = state.dialogues[i], notes.routed[1:], 0
    distances = goal_distances(graph, dialogue)
    if notes.ranked[dialogue.goal] == UNRANKED:
        _note_now(graph, state, notes, i, dialogue.goal)
    for j in range(notes.routed[0]):
        notes.closer[np.uint32(queue[j])] = len(distances)
    for j in range(len(topics)):
        end = _enqueue(notes, distances, np.uint32(topics[j]), queue, end)
    done = 0
    while done < end:
        wave, done = range(done, end), end
        for j in wave:
            topic = np.uint32(queue[np.uint64(j)])
            notes.closer[topic] = _best_closer(graph, state, notes, i, distances, topic)
        for j in wave:
            end = _enqueue(
                notes, distances, notes.closer[np.uint32(queue[np.uint64(j)])], queue, end
            )
    notes.routed[0] = end
