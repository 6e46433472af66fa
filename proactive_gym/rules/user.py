"""The simulated user: hidden tastes, and the reply of Eq. 10 and 11."""

import math

import numpy as np

from proactive_gym.backend import axpby, dot, dot_rows
from proactive_gym.backend.operations import Number
from proactive_gym.backend.streams import integer_below, normal_pair, uniform
from proactive_gym.rules.constants import (
    NOTHING,
    REPLY_STREAM,
    SPREAD,
    STALE,
    TRAIT_STREAM,
    UNFINISHED,
    USER_STREAM,
    WALK,
)
from proactive_gym.rules.dialogue import Dialogue, add_mention, mention_of, neighbours
from proactive_gym.rules.persuasion import (
    add_influence,
    add_moves,
    leaving_chance,
    moved_by,
    verdict_on_goal,
)
from proactive_gym.rules.satisfaction import (
    add_turn,
    as_preference,
    satisfaction,
    stale,
    wants_to_derail,
    wants_to_quit,
)
from proactive_gym.rules.shortcuts import contenders
from proactive_gym.rules.state import Record


def reply(d: Dialogue, turn: Record, topic: Number) -> None:
    """Eq. 10: write into `turn` the user's answer to the agent's `topic`."""
    traits, streams = d.traits, d.now.streams
    turn.n_topics = 0
    _say(turn, topic, preference(d, topic))
    displeased = wants_to_derail(traits, satisfaction_with(d, turn), d.now.tolerance)
    takes_initiative = traits.initiative > 0 and uniform(streams, TRAIT_STREAM) < traits.initiative
    if (displeased or takes_initiative) and topic != d.now.goal:
        if traits.derail == WALK:
            _walk(d, turn, takes_initiative)
        else:
            roam(d, turn)
    last = turn.n_topics - 1
    is_goal = turn.topics[last] == d.now.goal
    turn.verdict = verdict_on_goal(traits, turn.preferences[last]) if is_goal else UNFINISHED
    turn.quits = wants_to_quit(traits, satisfaction_with(d, turn), d.now.tolerance)
    if traits.leaving > 0 and d.now.turn + 1 < len(d.turns):
        turn.quits |= uniform(streams, TRAIT_STREAM) < leaving_chance(traits, turn.preferences[0])

    for j in range(turn.n_topics):
        error = traits.noise * normal_pair(streams, TRAIT_STREAM)[0] if traits.noise > 0 else 0.0
        turn.revealed[j] = min(max(turn.preferences[j] + error, 0.0), 1.0)
    if turn.n_topics > 1:  # A user who derails doesn't say how they liked the agent's topic.
        turn.revealed[0] = NOTHING
    if traits.drift > 0:
        drift_taste(d)


def remember(d: Dialogue, turn: Record) -> None:
    """What a turn leaves behind for later preferences, whoever gave the reply."""
    turn.earlier_mentions = min(mention_of(d, turn.topics[0]).count, 255)
    for j in range(turn.n_topics):
        add_mention(d, turn.topics[j])
    add_influence(d, turn, turn.preferences, d.influence)


def preference(d: Dialogue, topic: Number) -> float:
    """How much the user likes `topic` now."""
    product = dot(d.world.user_embeddings[topic], d.taste) + moved_by(d, d.influence, topic)
    return _worth(d, topic, product)


def _worth(d: Dialogue, topic: Number, product: Number) -> float:
    """The preference for `topic`, from `e·u` plus any influence, and the dialogue so far."""
    liking: float = np.float64(as_preference(product))
    mentions = mention_of(d, topic).count
    if mentions:
        liking *= freshness(d, mentions)
        if d.traits.repeats == STALE:
            liking = stale(liking, mentions)
    return liking


def freshness(d: Dialogue, mentions: Number) -> float:
    """The share of a preference that fatigue leaves."""
    return (1.0 - d.traits.fatigue) ** mentions


def satisfaction_with(d: Dialogue, turn: Record) -> float:
    """Eq. 9, were the coming turn to hold just the topics that `turn` has so far."""
    total = add_turn(d.now.satisfaction_sum, d.now.turn, turn.preferences[: turn.n_topics])
    return satisfaction(total, d.now.turn + 1)


def _say(turn: Record, topic: Number, liking: float) -> None:
    turn.topics[turn.n_topics] = topic
    turn.preferences[turn.n_topics] = liking
    turn.n_topics += 1


def favourite_neighbour(d: Dialogue, named: np.ndarray) -> tuple[int, float]:
    """The best-liked neighbour of the last of `named` that isn't among them, and its preference."""
    options, products = neighbours(d, named[-1]), d.scratch.products
    table, one_group = d.world.quantised_user_embeddings, d.scratch.zeros
    options = contenders(d, options, table, d.taste, one_group, (len(named), 0, 0))
    dot_rows(d.world.user_embeddings, options, d.taste, products)
    add_moves(d, d.influence, options, products)
    favourite, highest = NOTHING, -1.0
    for j in range(len(options)):
        if d.rules.prunes and as_preference(products[j]) <= highest:  # Repeats only lower it.
            continue
        liking = _worth(d, options[j], products[j])
        if liking > highest and options[j] not in named:
            favourite, highest = options[j], liking
    return favourite, highest


def _walk(d: Dialogue, turn: Record, takes_initiative: bool) -> None:
    """Go from favourite to favourite, and say each by Eq. 11, until one isn't said."""
    while turn.n_topics <= d.traits.max_hops and turn.topics[turn.n_topics - 1] != d.now.goal:
        topic, liking = favourite_neighbour(d, turn.topics[: turn.n_topics])
        is_certain = takes_initiative and turn.n_topics == 1
        if topic == NOTHING or not (is_certain or _is_selected(d, liking)):
            return
        _say(turn, topic, liking)


def roam(d: Dialogue, turn: Record) -> None:
    """Try the topics within `max_hops` in random order, and say each by Eq. 11."""
    near = d.scratch.queue
    n_near = _breadth_first(d, turn.topics[0], near)
    for j in range(1, n_near):
        pick = j + integer_below(d.now.streams, REPLY_STREAM, n_near - j)
        topic, near[pick] = near[pick], near[j]
        liking = preference(d, topic)
        if _is_selected(d, liking):
            _say(turn, topic, liking)
            if topic == d.now.goal or turn.n_topics > d.traits.max_hops:
                return


def _is_selected(d: Dialogue, liking: float) -> bool:
    """Eq. 11: Sel(e) ~ Bernoulli(p)."""
    return uniform(d.now.streams, REPLY_STREAM) < liking


def _breadth_first(d: Dialogue, centre: Number, queue: np.ndarray) -> int:
    """List the topics within `max_hops` in `queue`, the centre first, and count them."""
    seen = d.scratch.seen
    queue[0], seen[centre] = centre, True
    done, found = 0, 1
    for _ in range(d.traits.max_hops):
        frontier, done = queue[done:found], found
        for topic in frontier:
            for other in neighbours(d, topic):
                if not seen[other]:
                    queue[found], seen[other] = other, True
                    found += 1
    for topic in queue[:found]:
        seen[topic] = False
    return found


def draw_user(d: Dialogue) -> None:
    """One of the world's people if it has any, or else a Gaussian taste."""
    if len(d.world.users):
        become_person(d, integer_below(d.now.streams, USER_STREAM, len(d.world.users)))
    else:
        _draw_taste(d, USER_STREAM, d.taste)


def become_person(d: Dialogue, row: int) -> None:
    d.now.user = row
    axpby(1.0, d.world.users[row], 0.0, d.taste)


def tolerance_at(d: Dialogue, draw: float) -> float:
    """The tolerance that a uniform `draw` picks."""
    values = d.rules.tolerances
    if d.rules.tolerance_is_range:
        return values[0] + draw * (values[1] - values[0])
    return values[int(draw * len(values))]


def _draw_taste(d: Dialogue, stream: int, taste: np.ndarray) -> None:
    for j in range(0, d.world.dimensions, 2):
        taste[j], taste[j + 1] = normal_pair(d.now.streams, stream)
    standardise(d, taste)


def standardise(d: Dialogue, taste: np.ndarray) -> None:
    """Scale `taste` so that `E·taste` has a standard deviation of SPREAD over all topics."""
    variance = np.float64(0)
    for j in range(d.world.dimensions):
        variance += taste[j] * dot(d.world.covariance[j], taste)
    axpby(0.0, taste, SPREAD / math.sqrt(variance), taste)


def drift_taste(d: Dialogue) -> None:
    users, drift, kept = d.world.users, d.traits.drift, math.sqrt(1.0 - d.traits.drift**2)
    if len(users):  # Toward another person, around the crowd's mean.
        axpby(drift, users[integer_below(d.now.streams, TRAIT_STREAM, len(users))], kept, d.taste)
        axpby(1.0 - kept - drift, d.world.crowd, 1.0, d.taste)
    else:
        _draw_taste(d, TRAIT_STREAM, d.scratch.vector)
        axpby(drift, d.scratch.vector, kept, d.taste)
        standardise(d, d.taste)
