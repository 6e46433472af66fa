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
    known_or,
    recall,
    staled,
    uncertainty,
)
from proactive_gym.rules.graph import goal_distances, neighbours, project
from proactive_gym.rules.simd import dot
from proactive_gym.rules.state import Graph, Scratch, State
from proactive_gym.worlds import MAX_DISTANCE

BOUND = 4.0  # Every column is clipped to this, in size.
# Neighbours read for each candidate, so that hubs cost little more than other topics.
_SAMPLE, _SMALL_SAMPLE = 256, 12


@rule
def _best_closer(
    graph: Graph, state: State, scratch: Scratch, i: int, topic: int
) -> tuple[int, float]:
    """The best-liked among the first few neighbours that are nearer the goal."""
    distances = goal_distances(graph, state.dialogues[i])
    best, liking, seen = NOTHING, -1.0, 0
    if distances[topic] == 1:
        goal = state.dialogues[i].goal
        return goal, float(estimated(graph, state, scratch, i, goal))
    for option in neighbours(graph, topic):
        if distances[np.uint32(option)] < distances[topic]:
            preference = float(estimated(graph, state, scratch, i, option))
            if preference > liking:
                best, liking = option, preference
            seen += 1
            if seen == _SMALL_SAMPLE:
                break
    return best, liking


@rule
def _look_around(
    graph: Graph, state: State, scratch: Scratch, i: int, topic: int, row: np.ndarray
) -> None:
    distances, embedding = goal_distances(graph, state.dialogues[i]), graph.embeddings[topic]
    options = neighbours(graph, topic)[:_SAMPLE]
    project(graph.embeddings, options, state.estimate[i], scratch.scores)
    best, liking, total = NOTHING, -1.0, 0.0
    for j in range(len(options)):
        preference = known_or(recall(state, scratch, i, options[j]).shown, scratch.scores[j])
        if preference > liking:
            best, liking = options[j], preference
        total += preference
    row[AHEAD.best_next] = liking
    row[AHEAD.best_next_progress] = float(distances[topic]) - float(distances[best])
    row[AHEAD.mean_next] = total / len(options)

    likeness, size, few = 0.0, 0.0, options[:_SMALL_SAMPLE]
    for option in few:
        likeness += dot(graph.embeddings[option], embedding)
        size += dot(graph.embeddings[option], graph.embeddings[option])
    row[AHEAD.likeness_to_next] = likeness / len(few) / graph.variance
    row[AHEAD.size_of_next] = math.sqrt(size / len(few) / graph.variance)


@rule
def _look_along(
    graph: Graph, state: State, scratch: Scratch, i: int, topic: int, row: np.ndarray
) -> None:
    """Follow the best-liked of the shortest routes, hop by hop."""
    distance = goal_distances(graph, state.dialogues[i])[topic]
    own = estimated(graph, state, scratch, i, topic)
    row[AHEAD.best_closer] = row[AHEAD.route_preference] = own
    if 0 < distance < MAX_DISTANCE:
        total = 0.0
        for hop in range(distance):
            topic, liking = _best_closer(graph, state, scratch, i, topic)
            total += liking
            if hop == 0:
                row[AHEAD.best_closer] = liking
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
def look(lane: Bundle, lookahead: np.ndarray, hindsight: np.ndarray) -> None:
    """Fill the two arrays, which come zeroed."""
    graph, _, state, scratch, first, last = unpack(lane)
    for i in range(first, last):
        dialogue = state.dialogues[i]
        index_mentions(state, scratch, i, True)
        for slot in range(dialogue.n_slots):
            topic, row = state.slots[i, slot], lookahead[i, slot]
            row[AHEAD.uncertainty] = uncertainty(graph, state, i, topic)
            row[AHEAD.is_revealed] = recall(state, scratch, i, topic).revealed != NOTHING
            _look_around(graph, state, scratch, i, topic, row)
            _look_along(graph, state, scratch, i, topic, row)
            likeness = dot(graph.embeddings[topic], graph.embeddings[dialogue.goal])
            row[AHEAD.likeness_to_goal] = likeness / graph.variance
            for column in range(len(row)):
                row[column] = min(max(row[column], -BOUND), BOUND)
        _look_back(graph, state, scratch, i, hindsight[i])
        index_mentions(state, scratch, i, False)
