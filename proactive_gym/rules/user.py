"""The simulated user: hidden tastes, and the reply of Eq. 10."""

import math

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.constants import NEUTRAL, NOTHING, SPREAD
from proactive_gym.rules.estimate import recall, staled
from proactive_gym.rules.graph import as_preference, goal_distances, neighbours, skim
from proactive_gym.rules.scratch import Scratch
from proactive_gym.rules.simd import combine, dot
from proactive_gym.rules.state import Graph, Record, Rules, State
from proactive_gym.rules.streams import REPLIES, TRAITS, USER, below, normal_pair, uniform
from proactive_gym.rules.thresholds import falls_to

is_down_to = rule(falls_to)


@rule
def standardise(graph: Graph, taste: np.ndarray) -> None:
    """Scale `taste` so that `E·taste` has a standard deviation of SPREAD over all topics."""
    variance = 0.0
    for j in range(graph.dimensions):
        variance += taste[j] * dot(graph.covariance[j], taste)
    combine(taste, SPREAD / math.sqrt(variance), taste, 0.0)


@rule
def _draw_taste(graph: Graph, streams: np.ndarray, purpose: int, taste: np.ndarray) -> None:
    for j in range(0, graph.dimensions, 2):
        taste[j], taste[j + 1] = normal_pair(streams, purpose)
    standardise(graph, taste)


@rule
def draw_user(graph: Graph, rules: Rules, state: State, i: int) -> None:
    dialogue = state.dialogues[i]
    if len(graph.users):
        dialogue.user = below(dialogue.streams, USER, len(graph.users))
        combine(state.taste[i], 0.0, graph.users[dialogue.user], 1.0)
    else:
        _draw_taste(graph, dialogue.streams, USER, state.taste[i])
    draw, values = uniform(dialogue.streams, USER), rules.tolerances
    if rules.tolerance_is_range:
        dialogue.tolerance = values[0] + draw * (values[1] - values[0])
    else:
        dialogue.tolerance = values[int(draw * len(values))]


@rule
def tired(
    rules: Rules, state: State, scratch: Scratch, i: int, topic: int, preference: float
) -> float:
    """What is left of a preference after the topic's earlier mentions."""
    if rules.fatigue == 0.0 and not rules.stale:
        return preference
    mentions = recall(state, scratch, i, topic).count
    if mentions == 0:
        return preference
    left = preference * (1.0 - rules.fatigue) ** mentions
    return staled(left, mentions) if rules.stale else left


@rule
def _preference(
    graph: Graph, rules: Rules, state: State, scratch: Scratch, i: int, topic: int
) -> float:
    return tired(
        rules, state, scratch, i, topic, as_preference(dot(graph.likings[topic], state.taste[i]))
    )


@rule
def _say(turn: Record, topic: int, preference: float) -> None:
    turn.topics[turn.n_topics] = topic
    turn.preferences[turn.n_topics] = preference
    turn.n_topics += 1


@rule
def satisfaction_after(dialogue: Record, turn: Record) -> float:
    """Eq. 9, were the next turn to hold the topics that `turn` has so far."""
    total = 0.0
    for j in range(turn.n_topics):
        total += turn.preferences[j]
    return (dialogue.satisfaction_sum + total / turn.n_topics) / (dialogue.turn + 1)


@rule
def _walk(
    graph: Graph, rules: Rules, state: State, scratch: Scratch, i: int, turn: Record, eager: bool
) -> None:
    """Follow the best-liked neighbour, saying each with its preference as the probability.

    An `eager` user has decided to speak, and says the first for certain.
    """
    dialogue, taste = state.dialogues[i], state.taste[i]
    distances = goal_distances(graph, dialogue)
    while turn.n_topics <= rules.max_hops:
        options = neighbours(graph, turn.topics[turn.n_topics - 1])
        doubt = skim(graph.likings, graph.rough_likings, options, taste, distances, scratch)
        # Only the turn's first two topics can come up again: there are no self-loops.
        first, second = turn.topics[0], turn.topics[min(1, turn.n_topics - 1)]
        best, liking, needed = NOTHING, -1.0, -math.inf
        for j in range(len(options)):
            product = scratch.scores[j]
            if product < needed:
                continue
            if doubt:
                product = dot(graph.likings[options[j]], taste)
            preference = tired(rules, state, scratch, i, options[j], as_preference(product))
            if (preference > liking) & (options[j] != first) & (options[j] != second):
                best, liking = options[j], preference
                needed = liking - NEUTRAL - doubt - 1e-6  # No lower score can beat it.
        if best == NOTHING:
            return
        if not (eager and turn.n_topics == 1) and uniform(dialogue.streams, REPLIES) >= liking:
            return
        _say(turn, best, liking)
        if best == dialogue.goal:
            return


@rule
def _search(graph: Graph, scratch: Scratch, centre: int, hops: int) -> int:
    """List the topics within `hops` in `scratch.queue`, the centre first, and count them."""
    queue, seen = scratch.queue, scratch.seen
    queue[0], seen[centre] = centre, True
    done, found = 0, 1
    for _ in range(hops):
        ring = range(done, found)
        done = found
        for j in ring:
            for topic in neighbours(graph, queue[j]):
                if not seen[topic]:
                    queue[found], seen[topic] = topic, True
                    found += 1
    for j in range(found):
        seen[queue[j]] = False
    return found


@rule
def _roam(graph: Graph, rules: Rules, state: State, scratch: Scratch, i: int, turn: Record) -> None:
    """Eq. 11: try the topics within 3 hops in random order, until three are said."""
    dialogue, queue = state.dialogues[i], scratch.queue
    found = _search(graph, scratch, turn.topics[0], rules.max_hops)
    for j in range(1, found):
        pick = j + below(dialogue.streams, REPLIES, found - j)
        topic, queue[pick] = queue[pick], queue[j]
        preference = _preference(graph, rules, state, scratch, i, topic)
        if uniform(dialogue.streams, REPLIES) < preference:
            _say(turn, topic, preference)
            if topic == dialogue.goal or turn.n_topics > rules.max_hops:
                return


@rule
def _drift(graph: Graph, rules: Rules, state: State, scratch: Scratch, i: int) -> None:
    streams, taste, kept = (
        state.dialogues[i].streams,
        state.taste[i],
        math.sqrt(1.0 - rules.drift**2),
    )
    if len(graph.users):  # Toward another person, around the crowd's mean.
        combine(taste, kept, graph.users[below(streams, TRAITS, len(graph.users))], rules.drift)
        combine(taste, 1.0, graph.crowd, 1.0 - kept - rules.drift)
    else:
        _draw_taste(graph, streams, TRAITS, scratch.vector)
        combine(taste, kept, scratch.vector, rules.drift)
        standardise(graph, taste)


@rule
def reply(graph: Graph, rules: Rules, state: State, scratch: Scratch, i: int, topic: int) -> None:
    """Write the user's answer to `topic` into the dialogue's next turn."""
    dialogue = state.dialogues[i]
    turn = state.turns[i, dialogue.turn]
    turn.n_topics = 0
    _say(turn, topic, _preference(graph, rules, state, scratch, i, topic))
    tolerance = dialogue.tolerance
    restless = is_down_to(
        satisfaction_after(dialogue, turn), rules.cooperation_threshold, tolerance
    )
    eager = rules.initiative > 0.0 and uniform(dialogue.streams, TRAITS) < rules.initiative
    if (restless or eager) and topic != dialogue.goal:
        if rules.walks:
            _walk(graph, rules, state, scratch, i, turn, eager)
        else:
            _roam(graph, rules, state, scratch, i, turn)
    fed_up = is_down_to(satisfaction_after(dialogue, turn), rules.quit_threshold, tolerance)
    turn.quits = rules.quitting and fed_up

    for j in range(turn.n_topics):
        turn.revealed[j] = turn.preferences[j]
        if rules.noise > 0.0:
            error = rules.noise * normal_pair(dialogue.streams, TRAITS)[0]
            turn.revealed[j] = min(max(turn.preferences[j] + error, 0.0), 1.0)
    if rules.drift > 0.0:
        _drift(graph, rules, state, scratch, i)
