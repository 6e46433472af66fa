"""Arrays laid out for the CPU's cache."""

import math
from typing import Any, NamedTuple

import numpy as np

_CACHE_BYTES, _BLOCK = 2**20, 8192
LONG_LIST = 128  # Of rows. A shorter one isn't worth pruning.


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start a cache line. A vector load that straddles two takes twice as long."""
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


class QuantisedTable(NamedTuple):
    """Vectors at one byte a number, for `prune`. Without rows, it prunes nothing."""

    rows: np.ndarray
    step: float  # What a unit of `rows` is worth.
    longest: float  # The length of the longest vector.
    error: float  # The furthest that a vector lies from its row.


def quantise(vectors: np.ndarray, longest_list: int) -> QuantisedTable:
    """It gets rows only where that pays: for long lists of vectors that don't fit the cache."""
    pays = longest_list > LONG_LIST and vectors.nbytes > _CACHE_BYTES
    count, width = vectors.shape
    rows = aligned((count * pays, width + -width % 64), np.int8)
    step = float(max(vectors.max(), -vectors.min())) / 127 if pays else 1.0
    longest = error = 0.0
    for first in range(0, len(rows), _BLOCK):
        exact = vectors[first : first + _BLOCK].astype(np.float64)
        rounded = rows[first : first + _BLOCK, :width] = np.rint(exact / step)
        longest = max(longest, float(np.linalg.norm(exact, axis=1).max()))
        error = max(error, float(np.linalg.norm(exact - rounded * step, axis=1).max()))
    return QuantisedTable(rows, step, longest, error)
