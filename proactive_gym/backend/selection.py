"""The searches of `operations`, with few branches that a CPU can't predict.

They rank int64 keys, whose bits hold a group, then a score, and last the item's place in its list.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from proactive_gym.backend.arrays import LONG_LIST, QuantisedTable
from proactive_gym.backend.operations import LANES, Number
from proactive_gym.backend.simd import blocks_of, broadcast, dot, dot_rows, fold, intrinsic, read
from proactive_gym.backend.streams import scramble

# Keys are compared as float64s, which sort alike and have a vector maximum on more CPUs.
_KEYS = ir.VectorType(ir.DoubleType(), LANES)
_GROUP = 2**61
_LEAST = 2**52  # A smaller key would be a denormal float, which a CPU may be told to flush.
_CHUNK = 4 * LANES


@intrinsic
def _choose(_: Any, condition: Any, first: Any, second: Any) -> Any:
    """`first if condition else second`, which LLVM is told not to turn into a branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        chosen = builder.select(*arguments)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.intp(types.boolean, types.intp, types.intp), generate


def search_sorted(values: np.ndarray, wanted: Number) -> int:
    place, left = 0, len(values)
    while left > 1:
        half = left >> 1
        place = _choose(values[np.uint64(place + half)] <= wanted, place + half, place)
        left -= half
    return place


@intrinsic
def _largest_below(_: Any, keys: Any, first: Any, count: Any, bound: Any) -> Any:
    """Among `count` blocks of 8 keys from block `first` on. 0 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def larger(a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", a, b), a, b)

        blocks, size = blocks_of(context, builder, keys, arguments[0], _KEYS)
        limit = broadcast(builder, builder.bitcast(arguments[3], _KEYS.element), _KEYS)
        best = cgutils.alloca_once_value(builder, _KEYS(None))
        end = builder.add(arguments[1], arguments[2])
        with cgutils.for_range(builder, end, start=arguments[1]) as loop:
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, loop.index, size)
            block = read(builder, blocks, loop.index)
            below = builder.select(builder.fcmp_ordered("<", block, limit), block, _KEYS(None))
            builder.store(larger(builder.load(best), below), best)
        return builder.bitcast(fold(builder, builder.load(best), larger), arguments[3].type)

    return types.int64(keys, types.intp, types.intp, types.int64), generate


def _place_mask(count: int) -> int:
    """The fewest low bits that can hold `count`."""
    for shift in (1, 2, 4, 8, 16):
        count |= count >> shift
    return count


def _chunks(count: int) -> tuple[int, int]:
    """How many chunks hold `count` keys, and that number padded to whole blocks."""
    n_chunks = (count + _CHUNK - 1) // _CHUNK
    return n_chunks, n_chunks + -n_chunks % LANES


def _select(
    keys: np.ndarray, count: int, mask: int, quotas: tuple[int, int, int], places: np.ndarray
) -> None:
    """List the places of each group's largest keys. Groups take turns, so that work overlaps."""
    keys[count : count + _CHUNK] = 0
    if count <= 2 * _CHUNK:
        bounds, n_blocks = (_GROUP, 2 * _GROUP, 3 * _GROUP), (count + LANES - 1) // LANES
        for rank in range(max(quotas)):
            bounds = (
                _largest_below(keys, 0, n_blocks, bounds[0]),
                _largest_below(keys, 0, n_blocks, bounds[1]),
                _largest_below(keys, 0, n_blocks, bounds[2]),
            )
            slot = rank
            for group in range(3):
                if rank < quotas[group]:
                    places[slot] = bounds[group] & mask
                slot += quotas[group]
        return
    # Of a longer list, keep each group's largest key in each chunk, and search those.
    # They follow the last chunk, and end as the largest that weren't selected.
    n_chunks, stride = _chunks(count)
    tops, n_blocks = keys[n_chunks * _CHUNK :], stride // LANES
    tops[: 3 * stride] = 0
    for group in range(3):
        for chunk in range(n_chunks if quotas[group] else 0):
            top = _largest_below(keys, 4 * chunk, 4, (group + 1) * _GROUP)
            tops[np.uint64(group * stride + chunk)] = top
    for rank in range(max(quotas)):
        slot = rank
        for group in range(3):
            if rank < quotas[group]:
                key = _largest_below(tops, group * n_blocks, n_blocks, 3 * _GROUP)
                places[slot], chunk = key & mask, (key & mask) // _CHUNK
                tops[group * stride + chunk] = _largest_below(keys, 4 * chunk, 4, key)
            slot += quotas[group]


def top_k(
    items: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray,
    quotas: tuple[int, int, int],
    ties: tuple[Number, int],
    out: np.ndarray,
    workspace: np.ndarray,
) -> None:
    mask = _place_mask(ties[1])
    for j in range(len(items)):
        steps = np.int64(np.int32(scores[j] * np.float32(2**24)))
        draw = np.int64(scramble(ties[0], items[j])) << 4 & ~mask
        workspace[j] = np.int64(groups[j]) * _GROUP + _LEAST + (steps << 36 | draw | j)
    _select(workspace, len(items), mask, quotas, out)
    for slot in range(quotas[0] + quotas[1] + quotas[2]):
        out[slot] = items[out[slot]]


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
    """Rank by approximate products, and keep whatever their error leaves in the running."""
    count, width = len(rows), table.rows.shape[1]
    if count <= LONG_LIST or not len(table.rows):
        return 0
    length = math.sqrt(dot(x, x))
    if length < 1e-15:
        return 0
    unit = length / min(2**15 - 2, 2**23 // width)  # So that no sum passes 2**30.
    rounded = workspace[: width // 4].view(np.int16)
    for k in range(width):
        rounded[k] = np.rint(x[k] / unit) if k < len(x) else 0
    products = out.view(np.int32)
    dot_rows(table.rows, rows, rounded, products)
    # From rounding the table, `x`, the exact product, and then a score made of that.
    error = table.error * length + (table.longest + table.error) * unit * math.sqrt(width) / 2
    error = 1.01 * error + table.longest * length * width * 2.0**-24 + 1e-6
    slack, top = (
        min(2 * error / (unit * table.step), 2**32),
        min(limit / (unit * table.step), 2**32),
    )

    keys, mask = workspace, 2**28 - 1
    for j in range(count):
        keys[j] = np.int64(groups[j]) * _GROUP + (np.int64(products[j]) + 2**31 << 28 | j)
    for row in exempt:  # They fall to the bottom of their groups, so as to displace no other.
        j = search_sorted(rows, row)
        keys[j] = _choose(rows[j] == row, np.int64(groups[j]) * _GROUP + _LEAST + j, keys[j])
    _select(keys, count, mask, quotas, out)
    floors, slot = workspace[-3:], 0
    for group in range(3):
        slot += quotas[group]
        last = (keys[out[slot - 1]] % _GROUP >> 28) - 2**31 if quotas[group] else 2**31
        lowest = min(last, top) - slack if last - slack > -top else -(2**31)
        floors[group] = group * _GROUP + (np.int64(max(lowest + 2**31, 0.0)) << 28)
    # Only a few chunks have a row to keep. A first top above every floor marks those known to.
    n_chunks, stride = _chunks(count)
    tops, kept = keys[n_chunks * _CHUNK :], 0
    for j in out[:slot]:
        tops[j // _CHUNK] = _GROUP
    for row in exempt:
        j = search_sorted(rows, row)
        if rows[j] == row:
            keys[j], tops[j // _CHUNK] = 3 * _GROUP, _GROUP
    for chunk in range(n_chunks):
        second, third = tops[stride + chunk], tops[2 * stride + chunk]
        if (tops[chunk] >= floors[0]) | (second >= floors[1]) | (third >= floors[2]):
            for j in range(chunk * _CHUNK, min((chunk + 1) * _CHUNK, count)):
                out[np.uint64(kept)] = rows[j]
                kept += keys[j] >= floors[groups[j]]
    return kept


def argmax_and_sum(values: np.ndarray, rows: np.ndarray) -> tuple[Number, float]:
    best: Number = np.uint64(0)
    total = np.float64(0)
    for j in range(len(rows)):
        value = np.float32(values[rows[j]])
        total += value
        size = np.uint64(value.view(np.uint32)) << np.uint64(33)  # Drops the sign, which -0.0 has.
        best = max(best, size | np.uint64(np.uint32(~rows[j])))
    return np.uint32(~best), total
