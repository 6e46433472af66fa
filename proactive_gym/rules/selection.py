"""Picks the shortlist where a topic has more neighbours than there are slots.

Neighbours fall into three classes, closer to the goal, level and further, which give up their
best by estimated preference in turn. This is where a step at a hub spends its time, so the work
is split into passes that either vectorise or have no unpredictable branch.
"""

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.constants import NOTHING
from proactive_gym.rules.estimate import known_or, recall
from proactive_gym.rules.graph import goal_distances, skim
from proactive_gym.rules.prefetching import fetch
from proactive_gym.rules.simd import LANES, WORD, between, dot, largest_below, lowest_bit
from proactive_gym.rules.state import Graph, Number, Scratch, State
from proactive_gym.rules.streams import SHUFFLES, draw_bits, scramble

# A grade is an int32: the class, above the estimate in steps of 2**-24, float32's own precision.
_CLASS_SHIFT = 25
_ESTIMATE_BITS = 2**_CLASS_SHIFT - 1
# A key is an int64: this bit, the estimate, a random number that breaks ties, and a position.
_KEY_BIT = 2**61
_WORTH_SIFTING = 48


@rule
def _steps(revealed: Number, product: Number) -> np.int32:
    return np.int32(known_or(revealed, product) * np.float32(2**24))


@rule
def _grade(
    graph: Graph, state: State, scratch: Scratch, i: int, options: np.ndarray
) -> tuple[Number, Number, Number]:
    """Fill `scratch.grades` from `scratch.scores`, and return the size of each class."""
    dialogue, grades, revealed = state.dialogues[i], scratch.grades, scratch.revealed
    distances = goal_distances(graph, dialogue)
    for j in range(len(options)):
        revealed[j] = recall(state, scratch, i, options[j]).shown
        grades[j] = distances[np.uint32(options[j])]
    nearer = np.int32(distances[dialogue.current] - 1)
    level = further = np.int32(0)
    for j in range(len(options)):
        kind = np.int32(grades[j] - nearer)
        level, further = np.int32(level + (kind & 1)), np.int32(further + (kind >> 1))
        grades[j] = kind << _CLASS_SHIFT | _steps(revealed[j], scratch.scores[j])
    return len(options) - level - further, np.int64(level), np.int64(further)


@rule
def _shares(sizes: tuple[int, int, int], n_slots: int) -> tuple[int, int, int]:
    """How many slots each class gets, when classes of these sizes fill them in turn."""
    a = b = c = 0
    while a + b + c < n_slots:
        a += a < sizes[0]
        b += (b < sizes[1]) & (a + b + c < n_slots)
        c += (c < sizes[2]) & (a + b + c < n_slots)
    return a, b, c


@rule
def _floor(grades: np.ndarray, kind: int, share: int) -> np.int32:
    """A grade that at least `share` of a class reach: the worst of the bests of as many parts."""
    end = floor = np.int32(kind + 1 << _CLASS_SHIFT)
    for part in range(share):
        best, stretch = (
            np.int32(0),
            grades[part * len(grades) // share : (part + 1) * len(grades) // share],
        )
        for j in range(len(stretch)):
            best = max(best, stretch[j] if stretch[j] < end else np.int32(0))
        floor = min(floor, best)
    return floor


@rule
def _sift(grades: np.ndarray, floor: int, end: int, places: np.ndarray) -> int:
    """List the places of the grades from `floor` up to `end`, and count them."""
    count = 0
    for first in range(0, len(grades), WORD):
        chosen = between(grades[first:], floor, end)
        while chosen:
            places[np.uint64(count)] = first + np.int64(lowest_bit(chosen))
            chosen, count = chosen & chosen - 1, count + 1
    return count


@rule
def select(graph: Graph, state: State, scratch: Scratch, i: int, options: np.ndarray) -> None:
    doubt = skim(graph.embeddings, graph.rough_embeddings, options, state.estimate[i], scratch)
    sizes = _grade(graph, state, scratch, i, options)
    shares, grades = _shares(sizes, state.slots.shape[1]), scratch.grades[: len(options)]
    for past in range(WORD):  # `between` reads whole words.
        scratch.grades[np.uint64(len(options) + past)] = NOTHING
    for kind in range(3):
        floor: Number = _floor(grades, kind, shares[kind]) if sizes[kind] > _WORTH_SIFTING else 0
        floor = max(floor - np.int32(min(2 * doubt, 1.0) * 2**24), kind << _CLASS_SHIFT)
        scratch.tallies[kind] = _sift(grades, floor, kind + 1 << _CLASS_SHIFT, scratch.keys[kind])
        for kept in scratch.keys[kind, : scratch.tallies[kind] if doubt else 0]:
            fetch(graph.embeddings, options[kept], graph.embeddings.strides[0])

    salt, position = draw_bits(state.dialogues[i].streams, SHUFFLES), len(options)
    for shift in (1, 2, 4, 8, 16):
        position |= position >> shift  # Becomes a mask that is just wide enough.
    filled = 0
    for kind in range(3):
        keys, count = scratch.keys[kind], np.int64(scratch.tallies[kind])
        for place in range(count):
            j = np.uint64(keys[place])
            steps = np.int32(grades[j] & _ESTIMATE_BITS)
            if doubt:
                product = dot(graph.embeddings[np.uint32(options[j])], state.estimate[i])
                steps = _steps(scratch.revealed[j], product)
            tie = np.int64(scramble(salt, options[j])) << 4 & ~position
            keys[place] |= _KEY_BIT | np.int64(steps) << 36 | tie
        for place in range(LANES):
            keys[np.uint64(count + place)] = 0
        key = 2 * _KEY_BIT
        for _ in range(shares[kind]):
            key = largest_below(keys[: count + LANES - 1], key)
            state.slots[i, filled] = options[key & position]
            filled += 1
