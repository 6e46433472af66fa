"""Estimates and tests whose unit is the participant. They hold for the study's own tasks."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from proactive_bench.statistics import Difference, holm
from proactive_bench.study.records import Measure
from proactive_gym.metrics.intervals import ALPHA, Interval, mean_interval

#: With fewer, not even a unanimous verdict reaches p = 0.05, and a spread says next to nothing.
MIN_PARTICIPANTS = 6
_MAX_EXACT, _FLIPS = 14, 19_999
_UNKNOWN = Interval(math.nan, math.nan, math.nan)


def by_participant(dialogues: pd.DataFrame, agent: str, measure: Measure) -> pd.Series:
    """Each one's mean over their dialogues with this agent, if they have the measure."""
    own = dialogues[dialogues["agent"] == agent]
    return own[measure.name].astype(float).groupby(own["participant"]).mean().dropna()


def estimate(means: pd.Series, measure: Measure) -> Interval:
    """Every measure has two ends, so it gets the interval of a percentage."""
    span = measure.high - measure.low
    shares = 100 * (means.to_numpy() - measure.low) / span
    if len(means) < MIN_PARTICIPANTS or (np.ptp(shares) < 1e-9 and 0 < shares[0] < 100):
        return _UNKNOWN._replace(value=means.mean())
    found = mean_interval(shares, np.arange(len(shares)))
    return Interval(*(measure.low + span * each / 100 for each in found))


def paired_difference(differences: pd.Series, measure: Measure) -> Difference:
    """A t interval, and the p-value of flipping the signs of participants' differences."""
    values, mean = differences.to_numpy(), differences.mean()
    if len(values) < MIN_PARTICIPANTS:
        return Difference(mean, math.nan, math.nan, math.nan)
    span, weights, padded = measure.high - measure.low, np.ones(len(values)), values
    if measure.is_share:
        # Where few people differ, the spread says too little. So, as for paired proportions
        # (Agresti and Min, 2005), half a person is added for each pair of outcomes.
        padded, weights = np.append(values, [-span, 0, span]), np.append(weights, [0.5, 1, 0.5])
    centre, count = np.average(padded, weights=weights), weights.sum()
    error = math.sqrt(weights @ (padded - centre) ** 2 / (count - 1) / count)
    reach = -stdtrit(count - 1, ALPHA / 2) * error if error > 1e-9 else math.nan
    low, high = np.clip([centre - reach, centre + reach], -span, span).tolist()
    return Difference(mean, min(low, mean), max(high, mean), _sign_flip_p(values))


def _sign_flip_p(values: np.ndarray) -> float:
    """Over every way to flip them, or else over a sample and the data themselves."""
    if (count := len(values)) <= _MAX_EXACT:
        sums = (1 - 2 * (np.arange(2**count)[:, None] >> np.arange(count) & 1)) @ values
    else:  # Many people differ by the same amount, and only how many of them flip matters.
        sizes, counts = np.unique(np.abs(values).round(12), return_counts=True)
        flipped = np.random.default_rng(0).binomial(counts, 0.5, (_FLIPS, len(sizes)))
        sums = np.append((counts - 2 * flipped) @ sizes, values.sum())
    return float(np.mean(np.abs(sums) >= abs(values.sum()) - 1e-7))


def predict(
    dialogues: pd.DataFrame, simulated: pd.DataFrame, agent: str, measure: Measure
) -> Interval:
    """The simulated users' mean, with each task weighted as it is in the people's mean."""
    own = dialogues[dialogues["agent"] == agent].dropna(subset=measure.name)
    if own.empty or measure.name not in simulated or agent not in simulated["agent"].to_numpy():
        return _UNKNOWN
    each = 1 / own.groupby("participant")["task"].transform("size") / own["participant"].nunique()
    weights = each.groupby(own["task"]).sum()
    by_task = simulated[simulated["agent"] == agent].groupby("task")[measure.name]
    counts, variances = by_task.size(), by_task.var()
    if measure.is_share:  # A few users may all do alike by chance.
        share = (by_task.sum() + 50) / (counts + 1)
        variances = share * (100 - share)
    value = (weights * by_task.mean()).sum()
    reach = -ndtri(ALPHA / 2) * math.sqrt((weights**2 * variances / counts).sum(min_count=1))
    return Interval(value, max(value - reach, measure.low), min(value + reach, measure.high))


def gap(people: Interval, predicted: Interval) -> Interval:
    """One minus the other. They are independent, so their margins add in squares."""
    value = people.value - predicted.value
    below = math.hypot(people.value - people.low, predicted.high - predicted.value)
    above = math.hypot(people.high - people.value, predicted.value - predicted.low)
    return Interval(value, value - below, value + above)


class Comparison(NamedTuple):
    measure: Measure
    first: str
    second: str
    participants: int
    difference: Difference  # The first's mean minus the second's.
    predicted: float  # The same of the simulated users, on those participants' tasks.
    p_holm: float = math.nan


def compare(
    dialogues: pd.DataFrame, simulated: pd.DataFrame, agents: list[str], measures: list[Measure]
) -> list[Comparison]:
    """Each pair on each measure, among those who met both. Holm's correction is over them all."""
    found = []
    for measure, pair in itertools.product(measures, itertools.combinations(agents, 2)):
        first, second = (by_participant(dialogues, agent, measure) for agent in pair)
        differences = (first - second).dropna()
        theirs = dialogues[dialogues["participant"].isin(differences.index)]
        one, other = (predict(theirs, simulated, agent, measure).value for agent in pair)
        tested = paired_difference(differences, measure)
        found.append(Comparison(measure, *pair, len(differences), tested, one - other))
    corrected = iter(holm([each.difference.p for each in found if each.difference.p <= 1]))
    return [
        each._replace(p_holm=next(corrected)) if each.difference.p <= 1 else each for each in found
    ]
