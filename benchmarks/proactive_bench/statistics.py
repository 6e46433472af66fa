"""Intervals and tests that count training seeds and goals as sampled, and not only episodes.

Scores come as an array [seeds, episodes]: every seed of every agent meets the same users, and
episodes that share a goal are not independent. So seeds and goals are crossed random effects.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtri, stdtr, stdtrit

from proactive_gym import balance

ALPHA = 0.05
# The paper tests on 89 pairs, 100 times over.
ROUND_EPISODES = 89
ROUNDS = 100


class Interval(NamedTuple):
    """An estimate and its 95% interval, whose ends are NaN if there was only one goal."""

    value: float
    low: float
    high: float


class Difference(NamedTuple):
    value: float
    low: float
    high: float
    p: float


class _Error(NamedTuple):
    """The independent parts of an estimate's variance, with their degrees of freedom."""

    variances: np.ndarray
    freedoms: np.ndarray

    def half_width(self, alpha: float = ALPHA) -> float:
        # Each part has its own t quantile (Banerjee's rule). Satterthwaite's pooled degrees of
        # freedom cover as little as 90% with three seeds.
        return float(np.sqrt(stdtrit(self.freedoms, alpha / 2) ** 2 @ self.variances))

    def p_value(self, estimate: float) -> float:
        """The level at which the interval just reaches 0."""
        total = self.variances.sum()
        if np.isnan(total):
            return float("nan")
        if estimate == 0 or total == 0:
            return float(estimate == 0)
        bounds = 2 * stdtr(self.freedoms, -abs(estimate) / np.sqrt(total))
        low, high = np.log(np.clip([bounds.min(), bounds.max()], 1e-30, 1))

        def excess(log_alpha: float) -> float:
            return self.half_width(np.exp(log_alpha)) - abs(estimate)

        if excess(low) <= 0 or excess(high) >= 0:
            return float(np.exp(low if excess(low) <= 0 else high))
        return float(np.exp(brentq(excess, low, high, xtol=1e-8)))


def _error(
    terms: Sequence[tuple[float, np.ndarray]], goals: ArrayLike, cautious: bool = False
) -> _Error:
    """The error of a weighted sum of agents' means, from each one's (weight, scores).

    Seeds also differ by luck on these goals, which the goals' part has counted already, so it is
    taken off theirs. That sometimes leaves nothing, which a 95% interval can bear but the small
    p-values that Holm's method asks for cannot. `cautious` counts it twice instead.
    """
    _, cluster = np.unique(np.asarray(goals), return_inverse=True)
    n_goals = cluster.max() + 1
    if n_goals < 2:
        return _Error(np.array([np.nan]), np.array([1]))

    def goal_variance(row: np.ndarray) -> float:
        totals = np.bincount(cluster, row - row.mean())
        return float(totals @ totals) * n_goals / (n_goals - 1) / len(row) ** 2

    combined = np.sum([weight * scores.mean(axis=0) for weight, scores in terms], axis=0)
    parts = [(goal_variance(combined), n_goals - 1)]
    for weight, scores in terms:
        n_seeds = len(scores)
        if n_seeds > 1:
            luck = sum(map(goal_variance, scores - scores.mean(axis=0))) / (n_seeds - 1)
            spread = max(scores.mean(axis=1).var(ddof=1) - (0 if cautious else luck), 0)
            parts.append((weight**2 * spread / n_seeds, n_seeds - 1))
    return _Error(*map(np.array, zip(*parts, strict=True)))


def _matrix(scores: ArrayLike) -> np.ndarray:
    return np.atleast_2d(np.asarray(scores, dtype=float))


def mean_interval(scores: ArrayLike, goals: ArrayLike) -> Interval:
    """The mean of percentages [seeds, episodes], given each episode's goal.

    The interval is Wilson's at the effective sample size. It leans away from 0 and 100, where a
    symmetric one covers too little, and an agent that never succeeded still gets a width.
    """
    matrix = _matrix(scores)
    mean, half_width = float(matrix.mean()), _error([(1, matrix)], goals).half_width()
    share = mean / 100
    if 0 < share < 1:
        pull = (half_width / 100) ** 2 / (share * (1 - share))
    else:
        pull = ndtri(ALPHA / 2) ** 2 / matrix.shape[1] if half_width == 0 else np.nan
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    low, high = np.clip([100 * (centre - reach), 100 * (centre + reach)], 0, 100)
    return Interval(mean, float(low), float(high))


def difference(scores: ArrayLike, other: ArrayLike, goals: ArrayLike) -> Difference:
    """One agent's mean minus another's, paired on their users. Their seeds may differ in number."""
    first, second = _matrix(scores), _matrix(other)
    value = float(first.mean() - second.mean())
    terms = [(1, first), (-1, second)]
    half_width = _error(terms, goals).half_width()
    p = _error(terms, goals, cautious=True).p_value(value)
    return Difference(value, value - half_width, value + half_width, p)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's adjustment, which bounds the chance of any false finding among these tests."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted


class Scores(NamedTuple):
    """An agent's GCR and US, each [seeds, episodes]."""

    gcr: np.ndarray
    us: np.ndarray

    def means(self) -> tuple[float, float]:
        return float(self.gcr.mean()), float(self.us.mean())


def balance_interval(agent: Scores, pop_gcr: Scores, pop_us: Scores, goals: ArrayLike) -> Interval:
    """Balance, with the smaller ends of its two shares' delta-method intervals."""
    (gcr, us), (top_gcr, low_us), (_, top_us) = agent.means(), pop_gcr.means(), pop_us.means()
    value = balance(gcr, us, pop_gcr=pop_gcr.means(), pop_us=pop_us.means())
    if np.isnan(value):
        return Interval(value, value, value)
    shares = np.array([gcr / top_gcr, (us - low_us) / (top_us - low_us)])
    gcr_terms = [(1, agent.gcr), (-shares[0], pop_gcr.gcr)]
    us_terms = [(1, agent.us), (shares[1] - 1, pop_gcr.us), (-shares[1], pop_us.us)]
    widths = np.array(
        [
            _error(gcr_terms, goals).half_width() / top_gcr,
            _error(us_terms, goals).half_width() / (top_us - low_us),
        ]
    )
    return Interval(value, float((shares - widths).min()), float((shares + widths).min()))


def undominated(gcr: np.ndarray, us: np.ndarray) -> np.ndarray:
    """Which rounds no other round dominates: the paper's "optimal results"."""
    no_worse = (gcr >= gcr[:, None]) & (us >= us[:, None])
    return np.logical_not((no_worse & ~no_worse.T).any(axis=1))


def pareto_mean(gcr: np.ndarray, us: np.ndarray) -> tuple[float, float]:
    """The mean of the rounds that no other round dominates (section 4.2.3)."""
    best = undominated(gcr, us)
    return float(gcr[best].mean()), float(us[best].mean())


def pareto_best(scores: Scores, repeats: int = 20) -> tuple[float, float]:
    """GCR and US by the paper's protocol: the Pareto-best of 100 rounds of 89 episodes.

    Rounds are resampled from the episodes, alike for every agent. The figure is averaged over
    seeds and over `repeats` draws, which steadies it without making it less optimistic.
    """
    rng = np.random.default_rng(0)
    draws = rng.integers(scores.gcr.shape[1], size=(repeats, ROUNDS, ROUND_EPISODES))
    bests = [
        pareto_mean(gcr[rounds].mean(axis=1), us[rounds].mean(axis=1))
        for gcr, us in zip(*scores, strict=True)
        for rounds in draws
    ]
    best_gcr, best_us = np.mean(bests, axis=0)
    return float(best_gcr), float(best_us)
