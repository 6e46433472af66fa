"""The metrics of an evaluation."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from proactive_gym.transcripts import Transcript


def interval(values: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """A 95% interval for a mean percentage, where rows of one cluster aren't independent."""
    from scipy.special import stdtrit

    _, cluster = np.unique(clusters, return_inverse=True)
    mean, count = float(values.mean()), int(cluster.max()) + 1
    if count < 2:
        return 0.0, 100.0
    residuals = np.bincount(cluster, values - mean)
    error = math.sqrt(residuals @ residuals * count / (count - 1)) / len(values)
    half = float(stdtrit(count - 1, 0.975)) * error
    if not values.any():
        half = 300 / count  # No success at all shows no spread. This is the rule of three.
    return max(mean - half, 0.0), min(mean + half, 100.0)


def balance(
    gcr: float, us: float, pop_gcr: tuple[float, float], pop_us: tuple[float, float]
) -> float:
    """The smaller of an agent's two shares. The references are (GCR, US) on the same users."""
    us_gap = pop_us[1] - pop_gcr[1]
    if pop_gcr[0] <= 0 or us_gap <= 0:
        return math.nan
    return min(gcr / pop_gcr[0], (us - pop_gcr[1]) / us_gap)


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `evaluate` found. Metrics and rates are percentages."""

    episodes: dict[str, np.ndarray]  # Columns, with a row an episode.
    turn_diagnostics: dict[str, np.ndarray]  # Episodes by turns, NaN after the end.
    fingerprint: str
    embedding_checksum: str
    tolerances: tuple[float, ...] = ()
    transcripts: list[Transcript] = field(default_factory=list)

    @property
    def gcr(self) -> float:
        """Goal completion rate, Eq. 12."""
        return float(self.episodes["gcr"].mean())

    @property
    def us(self) -> float:
        """User satisfaction, Eq. 13."""
        return float(self.episodes["us"].mean())

    @property
    def gcr_interval(self) -> tuple[float, float]:
        return self._interval("gcr")

    @property
    def us_interval(self) -> tuple[float, float]:
        return self._interval("us")

    def _interval(self, metric: str) -> tuple[float, float]:
        # Goals are a sample too. A user meets one goal, so this also groups their tolerances.
        goals = self.episodes["goal"]
        clusters = goals if (goals != goals[0]).any() else self.episodes["episode"]
        return interval(self.episodes[metric], clusters)

    @property
    def success_rate(self) -> float:
        return 100 * float(np.mean(self.episodes["outcome"] == "success"))

    @property
    def quit_rate(self) -> float:
        return 100 * float(np.mean(self.episodes["outcome"] == "quit"))

    @property
    def repeat_rate(self) -> float:
        """Of the agent's moves, those that named a topic already mentioned."""
        return 100 * float(self.episodes["repeats"].sum() / self.episodes["turns"].sum())

    @property
    def invalid_action_rate(self) -> float:
        """Of the agent's moves, those that chose an empty slot."""
        return 100 * float(self.episodes["invalid_actions"].sum() / self.episodes["turns"].sum())

    @property
    def turns(self) -> float:
        return float(self.episodes["turns"].mean())

    @property
    def diagnostics(self) -> dict[str, float]:
        """The mean over all turns of what the policy and the user reported."""
        return {
            name: float(np.nanmean(values))
            for name, values in self.turn_diagnostics.items()
            if not np.isnan(values).all()
        }

    @cached_property
    def by_tolerance(self) -> dict[float, "Report"]:
        reports = {}
        for tolerance in self.tolerances:
            rows = self.episodes["tolerance"] == tolerance
            reports[tolerance] = Report(
                {name: column[rows] for name, column in self.episodes.items()},
                {name: values[rows] for name, values in self.turn_diagnostics.items()},
                self.fingerprint,
                self.embedding_checksum,
                (tolerance,),
                [each for each in self.transcripts if each.tolerance == tolerance],
            )
        return reports

    def __repr__(self) -> str:
        return (
            "GCR {:.1f} [{:.1f}, {:.1f}], ".format(self.gcr, *self.gcr_interval)
            + "US {:.1f} [{:.1f}, {:.1f}], ".format(self.us, *self.us_interval)
            + f"success {self.success_rate:.1f}%, quit {self.quit_rate:.1f}%, "
            f"repeats {self.repeat_rate:.1f}%, invalid {self.invalid_action_rate:.1f}%, "
            f"{self.turns:.1f} turns, {len(self.episodes['gcr'])} episodes"
        )
