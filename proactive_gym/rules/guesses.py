"""How well imagined users explain a dialogue so far, for forks."""

import math

import numpy as np

from proactive_gym.rules.bundles import Bundle, unpack
from proactive_gym.rules.compiler import Kernel, rule
from proactive_gym.rules.constants import NEUTRAL, NOTHING, SPREAD, TURN_WIDTH
from proactive_gym.rules.estimate import forget, index_mentions, mention, unexplained
from proactive_gym.rules.graph import as_preference, neighbours
from proactive_gym.rules.products import project
from proactive_gym.rules.scratch import Scratch
from proactive_gym.rules.simd import combine, dot
from proactive_gym.rules.state import Graph, Rules, State
from proactive_gym.rules.user import is_down_to, standardise, tired

_IMPOSSIBLE = 1e-9  # Not 0: under noise or drift, no guess may fit exactly.
_CLIPPED_BLUR = 0.03**2  # A preference of 0 or 1 stands for one a little beyond.
_NOTHING_NEW = 3e-4  # With less of a topic's variance left open, float32's rounding would grow.


@rule
def _silence(
    graph: Graph, rules: Rules, state: State, scratch: Scratch, taste: np.ndarray, topic: int
) -> float:
    """The chance that a restless user says nothing: they turn down their first choice."""
    if not rules.walks:
        return 0.0
    options, best = neighbours(graph, topic), 0.0
    project(graph.likings, options, taste, scratch.scores)
    for j in range(len(options)):
        if as_preference(scratch.scores[j]) > best:
            best = max(
                best, tired(rules, state, scratch, 0, options[j], as_preference(scratch.scores[j]))
            )
    return 1.0 - best


@rule
def _condition(
    graph: Graph,
    rules: Rules,
    state: State,
    scratch: Scratch,
    topics: np.ndarray,
    revealed: np.ndarray,
    tastes: np.ndarray,
    errors: np.ndarray,
) -> None:
    """Move each draw from the prior onto the revealed preferences (Matheron's rule), one by one."""
    dialogue, unit = state.dialogues[0], 1.0 if len(graph.users) else graph.variance / SPREAD**2
    for t in range(len(topics)):
        for j in range(TURN_WIDTH):
            if topics[t, j] == NOTHING:
                break
            earlier = mention(state, scratch, 0, topics[t, j]).count - 1
            freshness = (1.0 - rules.fatigue) ** earlier
            tells = revealed[t, j] != NOTHING and freshness > 0 and not (rules.stale and earlier)
            if not tells or dialogue.n_revealed == state.basis.shape[1]:
                continue
            blur = (rules.noise / freshness) ** 2 + (len(topics) - t) * (rules.drift * SPREAD) ** 2
            is_clipped = revealed[t, j] == 0 or revealed[t, j] == 1
            embedding = graph.likings[topics[t, j]]
            gain = unexplained(state, 0, embedding)
            scale = dot(gain, embedding) + (blur + _CLIPPED_BLUR * is_clipped) * unit
            if scale <= _NOTHING_NEW * dot(embedding, embedding):
                continue
            for g in range(len(tastes)):
                wanted = revealed[t, j] / freshness - NEUTRAL + math.sqrt(blur) * errors[g, t, j]
                combine(tastes[g], 1.0, gain, (wanted - dot(tastes[g], embedding)) / scale)
            combine(gain, 1.0 / math.sqrt(scale), gain, 0.0)
            dialogue.n_revealed += 1


@rule
def _start_counting(graph: Graph, state: State, scratch: Scratch, start: int) -> None:
    index_mentions(state, scratch, 0, False)
    forget(graph, state, 0)
    mention(state, scratch, 0, start)


@Kernel
def weigh(
    lane: Bundle,
    start: int,
    topics: np.ndarray,
    revealed: np.ndarray,
    tastes: np.ndarray,
    errors: np.ndarray,
    tolerances: np.ndarray,
    preferences: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fit the guessed `tastes` to the replies, whose standard normal `errors` are guessed too.

    Their second half mirrors the first.

    Then give each its `preferences` by turn, and two `sums` that come zeroed: the log of the
    chance that it would have cooperated, derailed and stayed as the user did, and t * US_t.

    The lane's first member, which hasn't begun, keeps count of the mentions meanwhile.
    """
    graph, rules, state, scratch, _, _ = unpack(lane)
    for g in range(0 if len(graph.users) else len(tastes) // 2):
        standardise(graph, tastes[g])
        combine(tastes[len(tastes) // 2 + g], 0.0, tastes[g], -1.0)
    _start_counting(graph, state, scratch, start)
    _condition(graph, rules, state, scratch, topics, revealed, tastes, errors)
    _start_counting(graph, state, scratch, start)
    for t in range(len(topics)):
        said = 1
        while said < TURN_WIDTH and topics[t, said] != NOTHING:
            said += 1
        for g in range(len(tastes)):
            total = 0.0
            for j in range(said):
                worth = revealed[t, j]
                if worth == NOTHING or rules.noise > 0.0:
                    liking = as_preference(dot(graph.likings[topics[t, j]], tastes[g]))
                    worth = tired(rules, state, scratch, 0, topics[t, j], liking)
                preferences[g, t, j] = worth
                total += worth
            at_first, chance = (sums[1, g] + preferences[g, t, 0]) / (t + 1), 1.0
            restless = is_down_to(at_first, rules.cooperation_threshold, tolerances[g])
            if restless and said == 1:
                chance = (
                    _silence(graph, rules, state, scratch, tastes[g], topics[t, 0]) + _IMPOSSIBLE
                )
            elif said > 1 and not restless:
                chance = rules.initiative + _IMPOSSIBLE
            sums[1, g] += total / said
            if rules.quitting and is_down_to(
                sums[1, g] / (t + 1), rules.quit_threshold, tolerances[g]
            ):
                chance *= _IMPOSSIBLE
            if chance != 1.0:
                sums[0, g] += math.log(chance)
        for j in range(said):
            mention(state, scratch, 0, topics[t, j])
    index_mentions(state, scratch, 0, False)
