"""Intervals and tests, for `evaluate` and for reports alike.

Scores come as an array [seeds, episodes]: every seed of every agent meets the same users, and
episodes that share a goal are not independent. So seeds, goals and real people are crossed
random effects.
SciPy is imported late, as it would double the time of importing the package.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

ALPHA = 0.05
_Z = 1.959963984540054  # The normal quantile of 1 - ALPHA / 2.


def by_user(episodes: Mapping[str, Any], column: str) -> np.ndarray:
    """A column's mean for each user. Under protocol 1, a user had a row for every tolerance."""
    _, user = np.unique(np.asarray(episodes["episode"]), return_inverse=True)
    return np.bincount(user, np.asarray(episodes[column])) / np.bincount(user)


class Interval(NamedTuple):
    """An estimate and its 95% interval, whose ends are NaN if there was only one episode."""

    value: float
    low: float
    high: float


class Error(NamedTuple):
    """The independent parts of an estimate's variance, with their degrees of freedom."""

    variances: np.ndarray
    freedoms: np.ndarray

    def half_width(self, alpha: float = ALPHA) -> float:
        from scipy.special import stdtrit

        # Each part has its own t quantile (Banerjee's rule). Satterthwaite's pooled degrees of
        # freedom cover as little as 90% with three seeds.
        return float(np.sqrt(stdtrit(self.freedoms, alpha / 2) ** 2 @ self.variances))

    def p_value(self, estimate: float) -> float:
        """The level at which the interval just reaches 0."""
        from scipy.optimize import brentq
        from scipy.special import stdtr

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


def clusters(episodes: Mapping[str, Any]) -> np.ndarray:
    """For each user, their goal and, on a world with people, below it their person."""
    return np.array([by_user(episodes, name) for name in ("goal", "person") if name in episodes])


def _numbered(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _clustered(row: np.ndarray, cluster: np.ndarray) -> float:
    """The variance of a mean, where the members of a cluster aren't independent."""
    totals = np.bincount(cluster, row - row.mean())
    return float(totals @ totals) * len(totals) / (len(totals) - 1) / len(row) ** 2


def error(
    terms: Sequence[tuple[float, np.ndarray]], goals: ArrayLike, cautious: bool = False
) -> Error:
    """The error of a weighted sum of agents' means, from each one's (weight, scores).

    `goals` has each episode's goal, or is what `clusters` gives.

    Seeds also differ by luck on these goals, which the goals' part has counted already, so it is
    taken off theirs. That sometimes leaves nothing, which a 95% interval can bear but the small
    p-values that Holm's method asks for cannot. `cautious` counts it twice instead.
    """
    goal, *people = (_numbered(row) for row in np.atleast_2d(goals))
    if not goal.any():  # With one goal, the users are the only sample.
        goal = np.arange(len(goal))
    if len(goal) < 2:
        return Error(np.array([np.nan]), np.array([1]))

    def goal_variance(row: np.ndarray) -> float:
        return _clustered(row, goal)

    combined = np.sum([weight * scores.mean(axis=0) for weight, scores in terms], axis=0)
    parts = [(goal_variance(combined), goal.max())]
    for person in (row for row in people if row.any()):
        # Two-way clustering: what a person and a goal share has been counted already.
        both = _numbered(person * len(goal) + goal)
        parts.append(
            (max(_clustered(combined, person) - _clustered(combined, both), 0), person.max())
        )
    for weight, scores in terms:
        n_seeds = len(scores)
        if n_seeds > 1:
            luck = sum(map(goal_variance, scores - scores.mean(axis=0))) / (n_seeds - 1)
            spread = max(scores.mean(axis=1).var(ddof=1) - (0 if cautious else luck), 0)
            parts.append((weight**2 * spread / n_seeds, n_seeds - 1))
    return Error(*map(np.array, zip(*parts, strict=True)))


def as_matrix(scores: ArrayLike) -> np.ndarray:
    return np.atleast_2d(np.asarray(scores, dtype=float))


def unseen_share(scores: np.ndarray) -> float:
    """So many users may be of a kind that was never drawn.

    With few successes or none, their spread says too little, and this is the bound.
    """
    return _Z**2 / (scores.shape[1] + _Z**2)


def mean_interval(scores: ArrayLike, goals: ArrayLike) -> Interval:
    """The mean of percentages [seeds, episodes], given each episode's goal.

    The interval is Wilson's at the effective sample size. It leans away from 0 and 100, where a
    symmetric one covers too little.
    """
    matrix = as_matrix(scores)
    mean, half_width = float(matrix.mean()), error([(1, matrix)], goals).half_width()
    share = mean / 100
    pull = (half_width / 100) ** 2 / (share * (1 - share)) if 0 < share < 1 else 0 * half_width
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    unseen = unseen_share(matrix)
    low, high = np.clip([centre - reach, centre + reach], [0, unseen], [1 - unseen, 1])
    return Interval(mean, 100 * float(low), 100 * float(high))
