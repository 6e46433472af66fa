"""What is measured of episodes: the metrics, the score, and their intervals."""

from proactive_gym.metrics.catalogue import (
    ANSWER_SHARES,
    METRICS,
    Metric,
    commonest_option,
    measure,
    measured_in,
    success_within,
)
from proactive_gym.metrics.intervals import Interval, by_user, clusters, error, mean_interval
from proactive_gym.metrics.score import (
    ACCEPTED,
    AREA,
    SCORINGS,
    Scores,
    Scoring,
    balance,
    hypervolume,
    score_by_user,
    score_interval,
)

__all__ = [
    "ACCEPTED",
    "ANSWER_SHARES",
    "AREA",
    "METRICS",
    "SCORINGS",
    "Interval",
    "Metric",
    "Scores",
    "Scoring",
    "balance",
    "by_user",
    "clusters",
    "commonest_option",
    "error",
    "hypervolume",
    "mean_interval",
    "measure",
    "measured_in",
    "score_by_user",
    "score_interval",
    "success_within",
]
