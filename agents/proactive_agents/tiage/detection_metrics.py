"""Precision, recall and F1 of the shift class, and the choice of a threshold."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d

RESAMPLES = 2000


def interval(
    counts: np.ndarray, dialogue: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The 95% bootstrap interval of a statistic of summed counts, which have a row a turn.

    Whole dialogues are resampled, since the turns of one are not independent. One dialogue has
    no interval, and gives NaN.
    """
    _, index = np.unique(dialogue, return_inverse=True)
    totals = np.zeros((index.max() + 1, counts.shape[1]))
    np.add.at(totals, index, counts)
    rng, size = np.random.default_rng(0), len(totals)
    sums = np.array([totals[rng.integers(size, size=size)].sum(axis=0) for _ in range(RESAMPLES)])
    bounds = np.percentile(statistic(sums), [2.5, 97.5], axis=0)
    return bounds if size > 1 else np.full_like(bounds, np.nan)


def _rates(sums: np.ndarray) -> np.ndarray:
    hits, called, shifts = sums.T
    ratios = ((hits, called), (hits, shifts), (2 * hits, called + shifts))
    return np.stack([part / np.maximum(whole, 1e-12) for part, whole in ratios], axis=-1)


def detection_scores(
    labels: np.ndarray, answers: np.ndarray, dialogue: np.ndarray
) -> dict[str, float]:
    """Precision, recall and F1, each with `_low` and `_high`. An answer may be a probability."""
    counts = np.column_stack([labels * answers, answers, labels]).astype(float)
    values, (lows, highs) = _rates(counts.sum(axis=0)), interval(counts, dialogue, _rates)
    return {
        name + suffix: float(numbers[place])
        for place, name in enumerate(("precision", "recall", "f1"))
        for suffix, numbers in (("", values), ("_low", lows), ("_high", highs))
    }


def best_threshold(labels: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """The threshold with the best F1, and that F1.

    The F1 curve is first averaged over the nearest 5% of the turns: its raw peak is mostly luck.
    """
    order = np.argsort(-scores, kind="stable")
    ranked = scores[order]
    f1 = 2 * np.cumsum(labels[order]) / (np.arange(1, len(labels) + 1) + labels.sum())
    smooth = uniform_filter1d(f1, 2 * (len(f1) // 40) + 1, mode="nearest")
    below = np.append(ranked[1:], ranked[-1] - 1e-6)
    cuts = np.flatnonzero(ranked > below)  # No threshold can part equal scores.
    best = cuts[np.argmax(smooth[cuts])]
    return float((ranked[best] + below[best]) / 2), float(f1[best])
