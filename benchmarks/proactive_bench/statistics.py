"""Paired tests between agents, and the I-Pro paper's own protocol. Intervals are `metrics`'."""

import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from proactive_gym.metrics import Scores
from proactive_gym.metrics.intervals import as_matrix, error

if TYPE_CHECKING:
    import pandas as pd

# The paper tests on 89 pairs, 100 times over.
ROUND_EPISODES = 89
ROUNDS = 100


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p: float


def difference(scores: ArrayLike, other: ArrayLike, goals: ArrayLike) -> Difference:
    """One agent's mean minus another's, paired on their users. Their seeds may differ in number."""
    first, second = as_matrix(scores), as_matrix(other)
    value = float(first.mean() - second.mean())
    terms = [(1, first), (-1, second)]
    half_width = error(terms, goals).half_width()
    p = error(terms, goals, cautious=True).p_value(value)
    return Difference(value, value - half_width, value + half_width, p)


def difference_between_users(
    scores: ArrayLike, clusters: np.ndarray, other: ArrayLike, other_clusters: np.ndarray
) -> Difference:
    """The same for one agent and two sets of users, who may share goals and people. Seeds pair."""
    first, second = as_matrix(scores), as_matrix(other)
    means = [each.mean(axis=1, keepdims=True) for each in (first, second)]
    influences = [(first - means[0]) / first.shape[1], (means[1] - second) / second.shape[1]]
    pooled = means[0] - means[1] + np.hstack(influences) * (first.shape[1] + second.shape[1])
    return difference(pooled, np.zeros(pooled.shape[1]), np.hstack([clusters, other_clusters]))


def tests_table(tests: Iterable[tuple[Any, ...]], names: list[str]) -> "pd.DataFrame":
    """Rows of `names` and then a `Difference`, with `p_holm` corrected over them all."""
    import pandas as pd

    rows = [(*test[:-1], *test[-1]) for test in tests]
    table = pd.DataFrame(rows, columns=[*names, "difference", "low", "high", "p"])
    return table.assign(p_holm=holm(table["p"]))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjustment, which bounds the chance of any false finding among these tests."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


def undominated(gcr: np.ndarray, us: np.ndarray) -> np.ndarray:
    """Which rounds, on the last axis, no other dominates: the paper's "optimal results"."""
    no_worse = (gcr[..., None, :] >= gcr[..., None]) & (us[..., None, :] >= us[..., None])
    return np.logical_not((no_worse & ~no_worse.swapaxes(-1, -2)).any(axis=-1))


def pareto_mean(gcr: np.ndarray, us: np.ndarray) -> tuple[float, float]:
    """The mean of the rounds that no other round dominates (section 4.2.3), over other axes."""
    best = undominated(gcr, us)
    return float(gcr.mean(-1, where=best).mean()), float(us.mean(-1, where=best).mean())


@functools.lru_cache(maxsize=1)
def _rounds(episodes: int, repeats: int) -> np.ndarray:
    return np.random.default_rng(0).integers(episodes, size=(repeats, ROUNDS, ROUND_EPISODES))


def pareto_best(scores: Scores, repeats: int = 20) -> tuple[float, float]:
    """GCR and US by the paper's protocol: the Pareto-best of 100 rounds of 89 episodes.

    Rounds are resampled from the episodes, alike for every agent. The figure is averaged over
    seeds and over `repeats` draws, which steadies it without making it less optimistic.
    """
    rounds = _rounds(scores.gcr.shape[1], repeats)
    return pareto_mean(*(each.take(rounds, axis=1).mean(axis=-1) for each in scores))
