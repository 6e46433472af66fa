"""Balance, which ranks agents on the paper's ids: its baselines, its interval and its tests.

It works on arrays alone, so that sweeps and results can use it.
"""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from proactive_bench.statistics import Difference, difference
from proactive_gym.metrics import Interval, Scores, balance, error
from proactive_gym.metrics.intervals import as_matrix

#: An agent is measured against these two, on the same users.
BASELINES = ("pop-gcr", "pop-us")
DEFINITION = (
    "How near an agent comes to both extremes at once. Take its GCR as a fraction of pop-gcr's. "
    "Take its US on a scale from 0 at pop-gcr's to 1 at pop-us's. Balance is the lower."
)


def can_be_measured(baselines: Mapping[str, Any]) -> bool:
    return all(name in baselines for name in BASELINES)


def interval(agent: Scores, baselines: Mapping[str, Scores], clusters: ArrayLike) -> Interval:
    """NaN without both baselines."""
    if not can_be_measured(baselines):
        return Interval(math.nan, math.nan, math.nan)
    return balance_interval(agent, baselines["pop-gcr"], baselines["pop-us"], clusters)


def balance_interval(agent: Scores, pop_gcr: Scores, pop_us: Scores, goals: ArrayLike) -> Interval:
    """Balance, with the smaller ends of its two shares' delta-method intervals.

    It is NaN unless Pop(US) clearly pleases more than Pop(GCR), as it divides by that gap.
    """
    (gcr, us), (top_gcr, low_us), (_, top_us) = agent.means(), pop_gcr.means(), pop_us.means()
    value = balance(gcr, us, pop_gcr=pop_gcr.means(), pop_us=pop_us.means())
    gap_error = error([(1, pop_us.us), (-1, pop_gcr.us)], goals).half_width()
    if np.isnan(value) or not top_us - low_us > gap_error:
        return Interval(math.nan, math.nan, math.nan)
    shares = np.array([gcr / top_gcr, (us - low_us) / (top_us - low_us)])
    gcr_terms = [(1, agent.gcr), (-shares[0], pop_gcr.gcr)]
    us_terms = [(1, agent.us), (shares[1] - 1, pop_gcr.us), (-shares[1], pop_us.us)]
    widths = np.array(
        [
            error(gcr_terms, goals).half_width() / top_gcr,
            error(us_terms, goals).half_width() / (top_us - low_us),
        ]
    )
    return Interval(value, float((shares - widths).min()), float((shares + widths).min()))


def tests(
    ranked: Mapping[str, Scores], baselines: Mapping[str, Scores], clusters: ArrayLike
) -> list[tuple[str, str, Difference]]:
    """Every pair's difference in balance. `ranked` has the best first."""
    shares = {
        agent: _shares(scores, baselines["pop-gcr"], baselines["pop-us"])
        for agent, scores in ranked.items()
    }
    return [
        (agent, other, _lead(shares[agent], shares[other], clusters))
        for agent, other in itertools.combinations(shares, 2)
    ]


def _shares(scores: Scores, pop_gcr: Scores, pop_us: Scores) -> list[np.ndarray]:
    """The two ratios of which balance is the smaller, each linearised as [seeds, episodes]."""
    floor = as_matrix(pop_gcr.us)
    ratios = [(scores.gcr, as_matrix(pop_gcr.gcr)), (scores.us - floor, pop_us.us - floor)]
    return [
        (above - (share := above.mean() / below.mean()) * below) / below.mean() + share
        for above, below in ratios
    ]


def _lead(ours: list[np.ndarray], theirs: list[np.ndarray], goals: ArrayLike) -> Difference:
    """A lead is only as sure as it is for both of our shares, against the smaller of theirs."""
    weaker = min(theirs, key=np.mean)
    value, low, high, p = zip(*(difference(each, weaker, goals) for each in ours), strict=True)
    return Difference(min(value), min(low), min(high), max(p))
