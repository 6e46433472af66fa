"""An agent's episodes as one number: each suite's score, and balance for the paper's ids."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from proactive_gym.metrics.intervals import Interval, as_matrix, error, mean_interval, unseen_share

NEUTRAL_US = 50.0
MAX_SETTINGS = 11  # Of an agent with a trade-off, in the suite's score.


def balance(
    gcr: float, us: float, pop_gcr: tuple[float, float], pop_us: tuple[float, float]
) -> float:
    """The smaller of an agent's two shares. The references are (GCR, US) on the same users."""
    us_gap = pop_us[1] - pop_gcr[1]
    if pop_gcr[0] <= 0 or us_gap <= 0:
        return math.nan
    return min(gcr / pop_gcr[0], (us - pop_gcr[1]) / us_gap)


class Scores(NamedTuple):
    """An agent's GCR and US, each [seeds, episodes]."""

    gcr: np.ndarray
    us: np.ndarray

    def means(self) -> tuple[float, float]:
        return float(self.gcr.mean()), float(self.us.mean())


def hypervolume(points: Iterable[Sequence[float]]) -> float:
    """The score of (GCR, US) points in percent: the area that they dominate above (0, 50).

    For one point it is `GCR / 100 * (US - 50)`, or 0.
    """
    array = np.array([tuple(point) for point in points], float)
    if array.size and (array.shape[1] != 2 or not ((array >= 0) & (array <= 100)).all()):
        raise ValueError(f"Expected (GCR, US) pairs in percent, not {array.tolist()}")
    gcr, us = array.reshape(-1, 2).T
    return float(_slopes(gcr, us)[0] @ gcr)


def _slopes(gcr: np.ndarray, us: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How the area grows with each point's GCR, and with its US: the sides of its stair."""
    order = np.lexsort((-us, -gcr))
    heights = np.maximum.accumulate(np.append(NEUTRAL_US, us[order]))
    by_gcr, by_us = np.zeros((2, len(gcr)))
    by_gcr[order] = np.diff(heights) / 100
    front = order[by_gcr[order] > 0]
    by_us[front] = -np.diff(np.append(gcr[front], 0)) / 100
    return by_gcr, by_us


def score_by_user(settings: Sequence[Scores]) -> np.ndarray:
    """[seeds, episodes], whose rows' means are each seed's score over these settings.

    The area is linearised around the means (the delta method), so `error` takes this like any
    other score.
    """
    rows = []
    for gcr, us in np.array(settings).transpose(2, 1, 0, 3):
        mean_gcr, mean_us = gcr.mean(axis=1), us.mean(axis=1)
        by_gcr, by_us = _slopes(mean_gcr, mean_us)
        if not by_us.any():  # A score of 0 isn't certain: take the point that is nearest to more.
            nearest = np.argmax(mean_us + 2 * us.std(axis=1) / math.sqrt(us.shape[1]))
            by_us[nearest] = mean_gcr[nearest] / 100
        luck = by_gcr @ (gcr - mean_gcr[:, None]) + by_us @ (us - mean_us[:, None])
        rows.append(by_gcr @ mean_gcr + luck)
    return np.array(rows)


def score_interval(scores: ArrayLike, goals: ArrayLike) -> Interval:
    """From `score_by_user`: the mean over seeds."""
    matrix = as_matrix(scores)
    value, half_width = (
        max(round(float(matrix.mean()), 12), 0.0),
        error([(1, matrix)], goals).half_width(),
    )
    floors = [0, unseen_share(matrix) * (100 - NEUTRAL_US)]
    return Interval(value, *np.maximum([value - half_width, value + half_width], floors).tolist())


def accepted_by_user(settings: Sequence[Scores]) -> np.ndarray:
    """[seeds, episodes], with 100 where the goal was accepted."""
    (only,) = settings
    return 100.0 * (only.gcr > 0)


class Scoring(NamedTuple):
    """A way to score an agent."""

    name: str  # What results call it.
    title: str  # Its heading in tables.
    definition: str
    max_settings: int
    by_user: Callable[[Sequence[Scores]], np.ndarray]  # As `score_by_user`.
    interval: Callable[[ArrayLike, ArrayLike], Interval]
    digits: int


AREA = Scoring(
    "area",
    "Score",
    "The score is GCR / 100 × (US − 50) or, for an agent with several settings, the area that they "
    "cover together.",
    MAX_SETTINGS,
    score_by_user,
    score_interval,
    digits=2,
)
#: Wherever the user may refuse the goal.
ACCEPTED = Scoring(
    "accepted",
    "Accepted %",
    "The score is the percentage of dialogues in which the user accepted the goal.",
    1,
    accepted_by_user,
    mean_interval,
    digits=1,
)
SCORINGS = {each.name: each for each in (AREA, ACCEPTED)}
