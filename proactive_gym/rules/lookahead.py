"""Optional columns that look past one hop. All come from the public world and the replies."""

import math

import numpy as np

from proactive_gym.rules.bundles import Bundle, unpack
from proactive_gym.rules.compiler import Kernel, rule
from proactive_gym.rules.constants import AHEAD, NEUTRAL, NOTHING, PAST
from proactive_gym.rules.estimate import (
    estimated,
    first_worth,
    index_mentions,
    recall,
    staled,
    uncertainty,
)
from proactive_gym.rules.graph import as_preference, goal_distances, neighbours, project
from proactive_gym.rules.simd import dot
from proactive_gym.rules.state import Graph, Number, Scratch, State
from proactive_gym.worlds import MAX_DISTANCE

BOUND = 4.0  # Every column is clipped to this, in size.
# Neighbours read for each candidate, so that hubs cost little more than other topics.
_SAMPLE, _SMALL_SAMPLE = 256, 12
_STRIDE = 64  # Neighbours read between two looks at whether enough are found.


@rule
def _note(graph: Graph, state: State, scratch: Scratch, i: int, topics: np.ndarray) -> None:
    """Put the estimates of `topics` in `scratch.likings`, once each: candidates share neighbours.

    `scratch.noted` lists the topics that have one, after their count.
    """
    noted, likings = scratch.noted, scratch.likings
    first = last = np.uint64(noted[0] + 1)
    for j in range(len(topics)):
        noted[last] = topics[j]
        last += np.uint64(likings[np.uint32(topics[j])] < 0)
    new = noted[first:last]
    project(graph.embeddings, new, state.estimate[i], scratch.scores)
    for j in range(len(new)):
        likings[np.uint32(new[j])] = as_preference(scratch.scores[j])
    noted[0] += len(new)


@rule
def _start_notes(state: State, scratch: Scratch, i: int) -> None:
    """Drop the last member's, and begin with what is shown in place of an estimate."""
    noted = scratch.noted
    for j in range(1, noted[0] + 1):
        scratch.likings[np.uint32(noted[j])] = scratch.closer[np.uint32(noted[j])] = NOTHING
    noted[0] = 0
    for place in range(1, state.dialogues[i].n_mentioned + 1):
        entry = state.mentions[i, place]
        if entry.shown >= 0:
            noted[0] += 1
            noted[noted[0]], scratch.likings[entry.topic] = entry.topic, entry.shown


@rule
def _best_closer(graph: Graph, state: State, scratch: Scratch, i: int, topic: int) -> int:
    """The best-liked among the first few neighbours that are nearer the goal. `topic` is noted."""
    if scratch.closer[topic] != NOTHING:
        return scratch.closer[topic]
    distances, found, count = goal_distances(graph, state.dialogues[i]), scratch.grades, 0
    if distances[topic] == 1:
        found[0], count = state.dialogues[i].goal, 1
    else:
        options, here = neighbours(graph, topic), distances[topic]
        for first in range(0, len(options), _STRIDE):
            some = options[first : first + _STRIDE]
            for j in range(len(some)):
                found[np.uint64(count)] = some[j]
                count += distances[np.uint32(some[j])] < here
            if count >= _SMALL_SAMPLE:
                count = _SMALL_SAMPLE
                break
    _note(graph, state, scratch, i, found[:count])
    scratch.closer[topic] = _best(scratch, found[:count])[0]
    return scratch.closer[topic]


@rule
def _rank(scratch: Scratch, topics: np.ndarray, j: Number) -> np.int64:
    """Likings sort as their bits do, so the largest of these has the first of the best places."""
    bits = scratch.likings.view(np.int32)[np.uint32(topics[np.uint64(j)])]
    return np.int64(bits) << 16 | 0xFFFF - j


@rule
def _best(scratch: Scratch, topics: np.ndarray) -> tuple[int, float]:
    """The first of the best-liked of noted `topics`, and the sum of their likings.

    Two at a time, so that neither waits for the other. So few float32s add up exactly in any order.
    """
    last, likings = len(topics) - 1, scratch.likings
    even, odd = 0.0, np.float64(likings[topics[last]]) * (len(topics) & 1)
    most = other = _rank(scratch, topics, last)
    for j in range(0, last, 2):
        even += likings[np.uint32(topics[np.uint64(j)])]
        odd += likings[np.uint32(topics[np.uint64(j + 1)])]
        most, other = (
            max(most, _rank(scratch, topics, j)),
            max(other, _rank(scratch, topics, j + 1)),
        )
    return topics[0xFFFF - (max(most, other) & 0xFFFF)], even + odd


@rule
def _look_around(
    graph: Graph, state: State, scratch: Scratch, i: int, topic: int, row: np.ndarray
) -> None:
    distances, options = (
        goal_distances(graph, state.dialogues[i]),
        neighbours(graph, topic)[:_SAMPLE],
    )
    _note(graph, state, scratch, i, options)
    best, total = _best(scratch, options)
    row[AHEAD.best_next] = scratch.likings[best]
    row[AHEAD.best_next_progress] = float(distances[topic]) - float(distances[best])
    row[AHEAD.mean_next] = total / len(options)

    known = scratch.surroundings[topic]
    if known[1] == NOTHING:
        likeness, size, few = 0.0, 0.0, options[:_SMALL_SAMPLE]
        for option in few:
            likeness += dot(graph.embeddings[option], graph.embeddings[topic])
            size += dot(graph.embeddings[option], graph.embeddings[option])
        known[0] = likeness / len(few) / graph.variance
        known[1] = math.sqrt(size / len(few) / graph.variance)
    row[AHEAD.likeness_to_next], row[AHEAD.size_of_next] = known[0], known[1]


@rule
def _look_along(
    graph: Graph, state: State, scratch: Scratch, i: int, topic: int, row: np.ndarray
) -> None:
    """Follow the best-liked of the shortest routes, hop by hop."""
    distance = goal_distances(graph, state.dialogues[i])[topic]
    row[AHEAD.best_closer] = row[AHEAD.route_preference] = scratch.likings[topic]
    if 0 < distance < MAX_DISTANCE:
        total = 0.0
        for hop in range(distance):
            topic = _best_closer(graph, state, scratch, i, topic)
            total += scratch.likings[topic]
            if hop == 0:
                row[AHEAD.best_closer] = scratch.likings[topic]
        row[AHEAD.route_preference] = total / distance


@rule
def _look_back(graph: Graph, state: State, scratch: Scratch, i: int, row: np.ndarray) -> None:
    """Re-estimate satisfaction turn by turn. Where the user stayed or strayed hints at k."""
    dialogue = state.dialogues[i]
    total, endured, accepted, refused, best = 0.0, 1.0, 1.0, 0.0, 0.0
    for t in range(dialogue.turn):
        turn = state.turns[i, t]
        if turn.n_topics > 1:
            liking = float(first_worth(graph, state, i, recall(state, scratch, i, turn.topics[0])))
            if turn.staleness:
                liking = staled(liking, np.int64(turn.staleness))
            refused = max(refused, (total + liking) / (t + 1))
            for j in range(1, turn.n_topics):
                liking += turn.revealed[j]
                best = max(best, turn.revealed[j])
            total += liking / turn.n_topics
        else:
            total += turn.revealed[0]
            best = max(best, turn.revealed[0])
            accepted = min(accepted, total / (t + 1))
        endured = min(endured, total / (t + 1))
    row[PAST.satisfaction] = total / dialogue.turn if dialogue.turn else NEUTRAL
    row[PAST.lowest_endured] = endured
    row[PAST.lowest_accepted] = accepted
    row[PAST.highest_refused] = refused
    row[PAST.current_preference] = estimated(graph, state, scratch, i, dialogue.current)
    row[PAST.best_revealed] = best
    row[PAST.goal_uncertainty] = min(uncertainty(graph, state, i, dialogue.goal), BOUND)
    row[PAST.world_log_degree] = math.log(len(graph.targets) / len(graph.embeddings)) / 10
    row[PAST.world_likeness] = min(max(graph.likeness, -BOUND), BOUND)


@Kernel
def look(lane: Bundle, lookahead: np.ndarray, hindsight: np.ndarray, skipped: np.ndarray) -> None:
    """Fill the two arrays, but for the members that are `skipped`."""
    graph, _, state, scratch, first, last = unpack(lane)
    for i in range(first, last):
        if skipped[i]:
            continue
        dialogue, cells = state.dialogues[i], lookahead[i].reshape(lookahead[i].size)
        for cell in range(len(cells)):
            cells[cell] = 0
        index_mentions(state, scratch, i, True)
        _start_notes(state, scratch, i)
        _note(graph, state, scratch, i, state.slots[i, : dialogue.n_slots])
        for slot in range(dialogue.n_slots):
            topic, row = state.slots[i, slot], lookahead[i, slot]
            row[AHEAD.uncertainty] = uncertainty(graph, state, i, topic)
            row[AHEAD.is_revealed] = recall(state, scratch, i, topic).revealed != NOTHING
            _look_around(graph, state, scratch, i, topic, row)
            _look_along(graph, state, scratch, i, topic, row)
            likeness = dot(graph.embeddings[topic], graph.embeddings[dialogue.goal])
            row[AHEAD.likeness_to_goal] = likeness / graph.variance
        for cell in range(len(cells)):
            cells[cell] = min(max(cells[cell], np.float32(-BOUND)), np.float32(BOUND))
        _look_back(graph, state, scratch, i, hindsight[i])
        index_mentions(state, scratch, i, False)
