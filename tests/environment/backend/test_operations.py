"""The compiled operations against their definitions in NumPy."""

import numpy as np
import pytest

from proactive_gym.backend import (
    Kernel,
    argmax_and_sum,
    arrays,
    axpby,
    dot,
    dot_rows,
    prune,
    search_sorted,
    top_k,
)
from proactive_gym.backend.operations import SPARE

pytestmark = pytest.mark.slow  # Each compiles a kernel.


def arithmetic(table, rows, x, products, y):
    dot_rows(table, rows, x, products)
    axpby(0.3, x, -1.7, y)
    return dot(x, y)


def searches(items, scores, groups, quotas, ties, out, workspace, table):
    top_k(items, scores, groups, quotas, ties, out, workspace)
    best, total = argmax_and_sum(table, items)
    return best, total, search_sorted(items, items[len(items) // 3]), search_sorted(items, 5000)


def pruning(table, rows, x, groups, quotas, exempt, out, workspace):
    return prune(table, rows, x, 0.5, groups, quotas, exempt, out, workspace)


COMPILED = {function: Kernel(function) for function in (arithmetic, searches, pruning)}


def some_rows(rng, count, among=6000):
    return np.sort(rng.choice(among, count, replace=False)).astype(np.uint32)


@pytest.mark.parametrize("width", [8, 56, 200])
@pytest.mark.parametrize("count", [1, 4, 23])
def test_arithmetic_is_the_same_to_the_last_bit(width, count):
    rng, found = np.random.default_rng(count), []
    table, rows = rng.standard_normal((50, width), np.float32), some_rows(rng, count, 50)
    for run in (arithmetic, COMPILED[arithmetic].run):
        products, y = np.zeros(count + SPARE, np.float32), table[1].copy()
        found.append([run(table, rows, table[0], products, y), products[:count], y])
    np.testing.assert_equal(*found)


@pytest.mark.filterwarnings("ignore:overflow")  # The ties' hash wraps around on purpose.
@pytest.mark.parametrize("levels", [1, 7, 2**24])
@pytest.mark.parametrize("count", [2, 17, 64, 65, 300, 3000])
def test_searches_break_ties_alike(count, levels):
    rng, found = np.random.default_rng(count), []
    items, table = some_rows(rng, count), np.float32(rng.integers(levels + 1, size=6000) / levels)
    groups = rng.choice(3, count, p=[0.05, 0.25, 0.7]).astype(np.uint8)
    quotas = tuple(np.bincount(groups, minlength=3).clip(max=20).tolist())
    for run in (searches, COMPILED[searches].run):
        out, workspace = np.zeros(sum(quotas), np.uint32), np.zeros(2 * (count + SPARE), np.int64)
        ties = np.uint64(12345), count
        found.append([run(items, table[items], groups, quotas, ties, out, workspace, table), out])
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("size", [1e-4, 0.01, 1])  # The last puts many products past the limit.
def test_pruning_keeps_the_best_and_the_exempt(size, monkeypatch):
    monkeypatch.setattr(arrays, "_CACHE_BYTES", 0)
    rng, quotas = np.random.default_rng(0), (5, 0, 11)
    vectors, rows = rng.standard_normal((6000, 56), np.float32), some_rows(rng, 2000)
    x, groups = np.float32(size * rng.normal(size=56)), rng.integers(3, size=2000).astype(np.uint8)
    scores = (vectors[rows] @ x).clip(-0.5, 0.5)
    exempt = rows[np.argsort(scores)[[0, -1, -2]]]
    out, workspace = np.zeros(2000 + SPARE, np.uint32), np.zeros(2 * (2000 + SPARE), np.int64)
    table = arrays.quantise(vectors, 2000)
    kept = out[: COMPILED[pruning].run(table, rows, x, groups, quotas, exempt, out, workspace)]
    needed = set(exempt)
    for group in (0, 2):
        ours = (groups == group) & ~np.isin(rows, exempt)
        needed |= set(rows[ours & (scores >= np.sort(scores[ours])[-quotas[group]])])
    assert needed <= set(kept) and (np.diff(kept.astype(int)) > 0).all()
    assert np.isin(rows[groups != 1], kept).sum() < len(needed) + 400
