"""Soft distances (Eq. 1), by a breadth-first search from 64 goals at once, one bit each."""

from collections.abc import Iterator

import numpy as np

MAX_DISTANCE = 7  # stands for anything beyond the paper's D = 6
_BATCH = 64


def soft_distances(offsets: np.ndarray, targets: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """uint8[goals, topics]: hops up to 6, else MAX_DISTANCE."""
    distances = np.empty((len(goals), len(offsets) - 1), np.uint8)
    for first in range(0, len(goals), _BATCH):
        batch = goals[first : first + _BATCH]
        hops = np.zeros((len(offsets) - 1, len(batch)), np.uint8)
        for reached in _balls(offsets, targets, batch):
            hops += _bits(~reached, len(batch))
        distances[first : first + _BATCH] = hops.T
    return distances


def farthest_hops(offsets: np.ndarray, targets: np.ndarray, goals: np.ndarray) -> Iterator[int]:
    """For each goal in turn, the soft distance of the topic farthest from it."""
    for first in range(0, len(goals), _BATCH):
        batch = goals[first : first + _BATCH]
        everywhere = [np.bitwise_and.reduce(reached) for reached in _balls(offsets, targets, batch)]
        yield from _bits(~np.array(everywhere), len(batch)).sum(axis=0).tolist()


def _balls(offsets: np.ndarray, targets: np.ndarray, goals: np.ndarray) -> Iterator[np.ndarray]:
    """For 0, 1, ... hops, a word a topic whose bit i says that goals[i] is within reach."""
    reached = np.zeros(len(offsets) - 1, np.uint64)
    reached[goals] = np.uint64(1) << np.arange(len(goals), dtype=np.uint64)
    everyone = np.bitwise_or.reduce(reached)
    yield reached
    for _ in range(MAX_DISTANCE - 1):
        reached = reached | np.bitwise_or.reduceat(reached[targets], offsets[:-1])
        if (reached == everyone).all():
            return
        yield reached


def _bits(words: np.ndarray, count: int) -> np.ndarray:
    octets = words.astype("<u8", copy=False).view(np.uint8).reshape(-1, 8)
    return np.unpackbits(octets, axis=1, count=count, bitorder="little")
