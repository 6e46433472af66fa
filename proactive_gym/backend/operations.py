"""What each fast operation computes, in NumPy. These run under NUMBA_DISABLE_JIT=1.

Kernels get the versions in `simd` and `selection`, which give the same results to the last bit. The
exception is `prune`, which here keeps every row.
Vectors are float32, with a length that is a multiple of 8. Indices are uint32.
"""

from typing import Any

import numpy as np

from proactive_gym.backend.arrays import QuantisedTable
from proactive_gym.backend.streams import scramble

Number = Any  # A scalar of whichever width, where Python's and NumPy's types don't mix.

LANES = 8
SPARE = 256  # An operation may overwrite this many places after the results in its output.


def _sum_rows(products: np.ndarray) -> np.ndarray:
    """In one fixed order, so that no result depends on the CPU."""
    sums = products.reshape(*products.shape[:-1], products.shape[-1] // LANES, LANES).sum(axis=-2)
    while sums.shape[-1] > 1:
        sums = np.add(*np.split(sums, 2, axis=-1))
    return sums[..., 0][()]


def dot(x: np.ndarray, y: np.ndarray) -> Number:
    """`x · y`."""
    return _sum_rows(x * y)


def dot_rows(table: np.ndarray, rows: np.ndarray, x: np.ndarray, out: np.ndarray) -> None:
    """`table[rows] @ x`, into the start of `out`."""
    out[: len(rows)] = _sum_rows(table[rows] * x)


def axpby(a: Number, x: np.ndarray, b: Number, y: np.ndarray) -> None:
    """`y = a x + b y`."""
    y[:] = np.float32(b) * y + np.float32(a) * x


def search_sorted(values: np.ndarray, wanted: Number) -> int:
    """The place of `wanted` in the ascending `values`. If it is missing, the place of another."""
    return max(int(np.searchsorted(values, wanted, side="right")) - 1, 0)


def argmax_and_sum(values: np.ndarray, rows: np.ndarray) -> tuple[int, float]:
    """Of the ascending `rows`, the first with the largest value, and their sum as a float64.

    The values are float32s from 0 to 1.
    """
    return int(rows[values[rows].argmax()]), values[rows].sum(dtype=np.float64)


def top_k(
    items: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray,
    quotas: tuple[int, int, int],
    ties: tuple[Number, int],
    out: np.ndarray,
    workspace: np.ndarray,
) -> None:
    """List in `out` the `quotas[g]` best `items` of each of three groups, group 0's best first.

    Scores lie from 0 to 1, and are compared in steps of 2**-24. `ties` breaks ties at random: it
    has random bits, and how many items there were before any `prune`. `workspace` is an int64
    array with room for twice the items, and SPARE.
    """
    steps = (scores * np.float32(2**24)).astype(np.int64)
    draws = [int(scramble(ties[0], item)) << 4 >> int(ties[1]).bit_length() for item in items]
    ranked = np.lexsort([draws, steps])[::-1]
    best = [ranked[groups[ranked] == group][:quota] for group, quota in enumerate(quotas)]
    out[: sum(quotas)] = items[np.concatenate(best)]


def prune(
    table: QuantisedTable,
    rows: np.ndarray,
    x: np.ndarray,
    limit: float,
    groups: np.ndarray,
    quotas: tuple[int, int, int],
    exempt: np.ndarray,
    out: np.ndarray,
    workspace: np.ndarray,
) -> int:
    """List in `out` fewer of the ascending `rows`, and count them. Or return 0, to keep them all.

    It keeps those in `exempt`. Of the others, it keeps at least each group's `quotas[g]` best by
    `table[row] · x` clipped to ±`limit`, and any that tie with those.
    """
    return 0


def prefetch(array: np.ndarray, row: Number, n_bytes: Number) -> None:
    """Ask the CPU to start loading the beginning of a row. Any row is safe."""
