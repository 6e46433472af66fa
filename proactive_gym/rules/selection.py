"""Picks the shortlist where a topic has more neighbours than there are slots.

Neighbours fall into three classes, closer to the goal, level and further, which give up their
best by estimated preference in turn. This is where a step at a hub spends its time, so the work
is split into passes that either vectorise or have no unpredictable branch.
"""

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.estimate import known_or, recall
from proactive_gym.rules.graph import goal_distances, skim
from proactive_gym.rules.simd import LANES, dot, largest_below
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
def select(graph: Graph, state: State, scratch: Scratch, i: int, options: np.ndarray) -> None:
    doubt = skim(graph.embeddings, graph.rough_embeddings, options, state.estimate[i], scratch)
    sizes = _grade(graph, state, scratch, i, options)
    shares, grades = _shares(sizes, state.slots.shape[1]), scratch.grades[: len(options)]
    floors, counts = scratch.tallies[0], scratch.tallies[1]
    for kind in range(3):
        floors[kind] = _floor(grades, kind, shares[kind]) if sizes[kind] > _WORTH_SIFTING else 0
        floors[kind] -= np.int32(min(2 * doubt, 1.0) * 2**24)
        counts[kind] = 0

    salt, position = draw_bits(state.dialogues[i].streams, SHUFFLES), len(options)
    for shift in (1, 2, 4, 8, 16):
        position |= position >> shift  # Becomes a mask that is just wide enough.
    for j in range(len(options)):
        row = np.uint32(grades[j] >> _CLASS_SHIFT)
        if grades[j] >= floors[row]:
            if doubt:
                product = dot(graph.embeddings[options[j]], state.estimate[i])
                grades[j] = _steps(scratch.revealed[j], product)
            tie = np.int64(scramble(salt, options[j])) << 4 & ~position
            key = _KEY_BIT | (grades[j] & _ESTIMATE_BITS) << 36 | tie | j
            scratch.keys[row, np.uint32(counts[row])] = key
            counts[row] += 1

    filled = 0
    for kind in range(3):
        for j in range(LANES):
            scratch.keys[kind, np.uint64(counts[kind] + j)] = 0
        keys, key = scratch.keys[kind, : counts[kind] + LANES - 1], 2 * _KEY_BIT
        for _ in range(shares[kind]):
            key = largest_below(keys, key)
            state.slots[i, filled] = options[key & position]
            filled += 1
