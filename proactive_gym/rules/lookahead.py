"""Optional columns that look past one hop. All come from the public world and the replies."""

import math

import numpy as np

from proactive_gym.rules.bundles import Bundle, unpack
from proactive_gym.rules.compiler import Kernel, rule
from proactive_gym.rules.constants import AHEAD, NEUTRAL, NOTHING, PAST, SMALL_SAMPLE
from proactive_gym.rules.estimate import (
    estimated,
    first_worth,
    index_mentions,
    recall,
    staled,
)
from proactive_gym.rules.graph import goal_distances
from proactive_gym.rules.notes import best_and_mean, liking, sample, take_notes
from proactive_gym.rules.prefetching import fetch, fetch_knowledge
from proactive_gym.rules.products import leftovers, project
from proactive_gym.rules.routes import find_routes
from proactive_gym.rules.scratch import Notes, Scratch
from proactive_gym.rules.simd import dot, flat, part
from proactive_gym.rules.state import Graph, Number, State
from proactive_gym.worlds import MAX_DISTANCE

BOUND = 4.0  # Every column is clipped to this, in size.


@rule
def _bounded(value: float) -> float:
    return min(max(value, -BOUND), BOUND)


@rule
def _uncertainty(graph: Graph, size: Number) -> float:
    """The estimate's standard deviation, as a share of a typical topic's before any reply."""
    return min(math.sqrt(max(size, 0.0) / graph.variance), BOUND)


@rule
def _goal_uncertainty(graph: Graph, state: State, scratch: Scratch, i: int) -> float:
    """The goal stays the same, so only the basis's new rows are taken in."""
    dialogue, goal = state.dialogues[i], part(scratch.topics, 0, 1)
    goal[0], size, known = dialogue.goal, dialogue.goal_size, dialogue.n_revealed
    leftovers(graph.embeddings, goal, state.basis[i], size, dialogue.n_sized, known)
    dialogue.n_sized = known
    return _uncertainty(graph, size[0])


@rule
def _look_around(
    graph: Graph, state: State, scratch: Scratch, i: int, topic: Number, row: np.ndarray
) -> None:
    distances = goal_distances(graph, state.dialogues[i])
    best, row[AHEAD.mean_next] = best_and_mean(graph, scratch.notes, topic)
    row[AHEAD.best_next] = liking(scratch.notes, best)
    row[AHEAD.best_next_progress] = float(distances[topic]) - float(distances[best])

    known = scratch.notes.surroundings[topic]
    if known[1] == NOTHING:
        likeness, size, few = 0.0, 0.0, sample(graph, topic)[:SMALL_SAMPLE]
        for option in few:
            likeness += dot(graph.embeddings[option], graph.embeddings[topic])
            size += dot(graph.embeddings[option], graph.embeddings[option])
        known[0] = _bounded(likeness / len(few) / graph.variance)
        known[1] = _bounded(math.sqrt(size / len(few) / graph.variance))
    row[AHEAD.likeness_to_next], row[AHEAD.size_of_next] = known[0], known[1]


@rule
def _look_along(graph: Graph, state: State, notes: Notes, i: int, rows: np.ndarray) -> None:
    dialogue = state.dialogues[i]
    distances, topics = goal_distances(graph, dialogue), part(state.slots[i], 0, dialogue.n_slots)
    find_routes(graph, state, notes, i, topics)
    last = liking(notes, dialogue.goal)
    longest = min(distances[dialogue.current] + 1, MAX_DISTANCE - 1)
    for slot in range(len(topics)):
        topic, row = np.uint32(topics[slot]), rows[slot]
        distance = distances[topic]
        row[AHEAD.best_closer] = row[AHEAD.route_preference] = liking(notes, topic)
        if 0 < distance < MAX_DISTANCE:
            topic = notes.closer[topic]
            total = liking(notes, topic)
            row[AHEAD.best_closer] = total + last * (distance == 1)
            for _ in range(longest - 2):  # A shorter route adds zeros, which spares a branch.
                topic = notes.closer[topic]
                total += liking(notes, topic)
            row[AHEAD.route_preference] = (total + last) / distance


@rule
def _look_back(graph: Graph, state: State, scratch: Scratch, i: int, row: np.ndarray) -> None:
    """Re-estimate satisfaction turn by turn. Where the user stayed or strayed hints at k."""
    dialogue = state.dialogues[i]
    total, endured, accepted, refused, best = 0.0, 1.0, 1.0, 0.0, 0.0
    for t in range(dialogue.turn):
        turn = state.turns[i, t]
        if turn.n_topics > 1:
            worth = float(first_worth(graph, state, i, recall(state, scratch, i, turn.topics[0])))
            if turn.staleness:
                worth = staled(worth, np.int64(turn.staleness))
            refused = max(refused, (total + worth) / (t + 1))
            for j in range(1, turn.n_topics):
                worth += turn.revealed[j]
                best = max(best, turn.revealed[j])
            total += worth / turn.n_topics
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
    row[PAST.goal_uncertainty] = _goal_uncertainty(graph, state, scratch, i)
    row[PAST.world_log_degree] = graph.log_degree
    row[PAST.world_likeness] = _bounded(graph.likeness)


@Kernel
def look(lane: Bundle, lookahead: np.ndarray, hindsight: np.ndarray, skipped: np.ndarray) -> None:
    """Fill the two arrays, but for the members that are `skipped`."""
    graph, _, state, scratch, first, last = unpack(lane)
    for i in range(first, last):
        if skipped[i]:
            continue
        if i + 1 < last:
            fetch_knowledge(state, i + 1)
        dialogue, cells = state.dialogues[i], flat(lookahead[i])
        for cell in range(len(cells)):
            cells[cell] = 0
        index_mentions(state, scratch, i, True)
        topics, known = part(state.slots[i], 0, dialogue.n_slots), dialogue.n_revealed
        fetch(goal_distances(graph, dialogue), 0, min(len(graph.embeddings), 1024))
        take_notes(graph, state, scratch, i, topics)
        _look_along(graph, state, scratch.notes, i, lookahead[i])
        leftovers(graph.embeddings, topics, state.basis[i], scratch.sizes, 0, known)
        project(graph.embeddings, topics, graph.embeddings[dialogue.goal], scratch.scores)
        _look_back(graph, state, scratch, i, hindsight[i])
        for slot in range(len(topics)):
            topic, row = np.uint32(topics[slot]), lookahead[i, slot]
            row[AHEAD.uncertainty] = _uncertainty(graph, scratch.sizes[slot])
            row[AHEAD.is_revealed] = recall(state, scratch, i, topic).revealed != NOTHING
            row[AHEAD.likeness_to_goal] = _bounded(scratch.scores[slot] / graph.variance)
            _look_around(graph, state, scratch, i, topic, row)
        index_mentions(state, scratch, i, False)
