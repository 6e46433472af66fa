"""What is measured of episodes: the metrics, the score, and their intervals."""

from proactive_gym.metrics.catalogue import METRICS, Metric, measure
from proactive_gym.metrics.intervals import Interval, by_user, clusters, error, mean_interval
from proactive_gym.metrics.score import (
    MAX_SETTINGS,
    Scores,
    balance,
    hypervolume,
    score_by_user,
    score_interval,
)

__all__ = [
    "MAX_SETTINGS",
    "METRICS",
    "Interval",
    "Metric",
    "Scores",
    "balance",
    "by_user",
    "clusters",
    "error",
    "hypervolume",
    "mean_interval",
    "measure",
    "score_by_user",
    "score_interval",
]
