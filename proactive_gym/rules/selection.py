"""Picks the shortlist where a topic has more neighbours than there are slots.

Neighbours fall into three classes, closer to the goal, level and further, which give up their
best by estimated preference in turn. This is where a step at a hub spends its time, so the work
is split into passes that either vectorise or have no unpredictable branch.
"""

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.constants import NEUTRAL, NOTHING
from proactive_gym.rules.estimate import known_or, recall
from proactive_gym.rules.graph import as_preference, find, goal_distances, skim
from proactive_gym.rules.lines import (
    NARROW,
    WIDE,
    filled,
    largest,
    list_bits,
    load,
    only,
    passed,
    recast,
    store,
    total,
    truncated,
)
from proactive_gym.rules.prefetching import LINE, fetch
from proactive_gym.rules.products import project
from proactive_gym.rules.scratch import Scratch
from proactive_gym.rules.simd import part
from proactive_gym.rules.state import Graph, Number, State
from proactive_gym.rules.streams import SHUFFLES, draw_bits, scramble

# A grade is an int32: the class, above the estimate in steps of 2**-24, float32's own precision.
_CLASS_SHIFT = 25
_LEVEL, _FURTHER = 1 << _CLASS_SHIFT, 2 << _CLASS_SHIFT
# A key is an int64: this bit, the estimate, a random number that breaks ties, and a position.
_KEY_BIT = 2**61

Three = tuple[Number, Number, Number]  # One for each class.


@rule
def _steps(preferences: Number) -> Number:
    return truncated(preferences * np.float32(2**24))


@rule
def _score_mentions(state: State, scratch: Scratch, i: int, options: np.ndarray) -> None:
    """Looking for the few mentions among the neighbours is quicker than the other way round."""
    count, topics, places = state.dialogues[i].n_mentioned, scratch.topics, scratch.places
    for k in range(count):
        topics[k] = state.mentions[i, k + 1].topic
    find(options, part(topics, 0, count), places)
    for k in range(count):
        j, shown = places[k], state.mentions[i, k + 1].shown
        if (options[np.uint64(j)] == topics[k]) & (shown >= 0):
            scratch.scores[np.uint64(j)] = shown - NEUTRAL


@rule
def _grade(scratch: Scratch, count: int, here: int) -> Three:
    """Turn the distances in `scratch.grades` into grades, and return the size of each class.

    The neighbours are dealt out to the columns of `scratch.tops`, which keeps each class's best.
    """
    grades, tops, nearer = scratch.grades, scratch.tops, np.int32(here) - 1
    level = further = none = filled(np.int32(0))
    store(grades, count, none + (nearer + 3))  # The last line's spare lanes are in no class.
    for column in range(0, tops.shape[1], NARROW):
        for kind in range(3):
            store(tops[kind], column, none)
    column = 0
    for j in range(0, count, NARROW):
        kinds = load(grades, j) - nearer
        line = kinds << _CLASS_SHIFT | _steps(as_preference(load(scratch.scores, j)))
        store(grades, j, line)
        level, further = level + only(kinds == 1, none + 1), further + only(kinds == 2, none + 1)
        for kind in range(3):
            store(tops[kind], column, max(load(tops[kind], column), only(kinds == kind, line)))
        column = column + NARROW if column + NARROW < tops.shape[1] else 0
    store(grades, count, none + NOTHING)
    return count - total(level + further), np.int64(total(level)), np.int64(total(further))


@rule
def _shares(sizes: Three, n_slots: int) -> Three:
    """How many slots each class gets, when classes of these sizes fill them in turn."""
    a = b = c = 0
    while a + b + c < n_slots:
        a += a < sizes[0]
        b += (b < sizes[1]) & (a + b + c < n_slots)
        c += (c < sizes[2]) & (a + b + c < n_slots)
    return a, b, c


@rule
def _floor(tops: np.ndarray, kind: int, size: int, share: int, slack: int) -> int:
    """A grade that at least `share` of a class reach, less `slack`: the last of as many tops."""
    floor = none = filled(np.int32(0))
    is_worthwhile = size > max(NARROW, 5 * share)
    for column in range(0, tops.shape[1] * is_worthwhile, NARROW):
        line, reaching = load(tops[kind], column), none
        for first in range(0, tops.shape[1], NARROW):
            for lane in range(NARROW):
                other = filled(tops[kind, np.uint64(first + lane)])
                reaching = reaching + only(other >= line, none + 1)
        floor = max(floor, only(reaching >= share, line))
    return max(largest(floor) - slack, kind << _CLASS_SHIFT)


@rule
def _sift(scratch: Scratch, sizes: Three, shares: Three, doubt: float) -> int:
    """List in `scratch.places` the neighbours that may be among their class's best. Count them."""
    slack = int(min(2 * doubt, 1.0) * 2**24) + 4  # A mention's score is rounded too.
    closer = _floor(scratch.tops, 0, sizes[0], shares[0], slack)
    level = _floor(scratch.tops, 1, sizes[1], shares[1], slack)
    further = _floor(scratch.tops, 2, sizes[2], shares[2], slack)
    kept, rises = 0, (filled(np.int32(level - closer)), filled(np.int32(further - level)))
    for j in range(0, sizes[0] + sizes[1] + sizes[2], NARROW):
        line = load(scratch.grades, j)
        floors = only(line >= _LEVEL, rises[0]) + only(line >= _FURTHER, rises[1]) + closer
        kept = list_bits(passed(line >= floors), NARROW, j, scratch.places, kept)
    return kept


@rule
def _largest_below(keys: np.ndarray, count: int, bound: int) -> int:
    best = filled(0.0)
    for j in range(0, count, WIDE):
        line = recast(load(keys, j))
        best = max(best, only(line < recast(bound), line))
    return recast(largest(best))


@rule
def select(graph: Graph, state: State, scratch: Scratch, i: int, options: np.ndarray) -> None:
    estimate, distances = state.estimate[i], goal_distances(graph, state.dialogues[i])
    doubt = skim(graph.embeddings, graph.rough_embeddings, options, estimate, distances, scratch)
    _score_mentions(state, scratch, i, options)
    sizes = _grade(scratch, len(options), distances[state.dialogues[i].current])
    shares = _shares(sizes, state.slots.shape[1])
    kept = _sift(scratch, sizes, shares, doubt)
    keys, tallies, places = scratch.keys, scratch.tallies, scratch.places
    if doubt:
        for place in range(kept):
            scratch.topics[place] = options[np.uint64(places[place])]
            fetch(graph.embeddings, scratch.topics[place], 4 * LINE)
        project(graph.embeddings, scratch.topics[:kept], estimate, scratch.scores)

    salt, position = draw_bits(state.dialogues[i].streams, SHUFFLES), len(options)
    for shift in (1, 2, 4, 8, 16):
        position |= position >> shift  # Becomes a mask that is just wide enough.
    tallies[0] = tallies[1] = tallies[2] = 0
    for place in range(kept):
        j = np.uint64(places[place])
        topic, kind = options[j], np.uint64(scratch.grades[j] >> _CLASS_SHIFT)
        product = scratch.scores[np.uint64(place) if doubt else j]
        steps = _steps(known_or(recall(state, scratch, i, topic).shown, product))
        tie = np.int64(scramble(salt, topic)) << 4 & ~position
        keys[kind, np.uint64(tallies[kind])] = _KEY_BIT | np.int64(steps) << 36 | tie | np.int64(j)
        tallies[kind] += 1
    slot = 0
    for each in range(3):
        store(keys[each], tallies[each], filled(np.int64(0)))
        key = 2 * _KEY_BIT
        for _ in range(shares[each]):
            key = _largest_below(keys[each], tallies[each], key)
            state.slots[i, slot] = options[np.uint64(key & position)]
            slot += 1
