"""What an evaluation found."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from proactive_gym import metrics
from proactive_gym.registry import Suite
from proactive_gym.transcripts import Transcript
from proactive_gym.utils import calls, checks
from proactive_gym.utils.versions import our_version

#: How `evaluate` chooses its episodes. In 1, which ended with 0.2.0, each user was met at every
#: tolerance. Results of different protocols can't be compared.
PROTOCOL = 2
_METRIC_NAMES = [metric.name for metric in metrics.METRICS]


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `evaluate` found. Metrics and rates are percentages."""

    episodes: dict[str, np.ndarray]  # Columns, with a row an episode.
    turn_diagnostics: dict[str, np.ndarray]  # Episodes by turns, NaN after the end.
    fingerprint: str
    embedding_checksum: str
    tolerances: tuple[float, ...] = ()
    transcripts: list[Transcript] = field(default_factory=list)
    track: str | None = None  # The suite's track, unless the task was changed.
    departures: tuple[str, ...] = ()  # What keeps it from being compared with published scores.
    suite: Suite | None = None  # The track's, as a name and a version.
    moves: dict[str, np.ndarray] = field(default_factory=dict)  # Episodes by turns, then -1.
    provenance: dict[str, Any] = field(default_factory=dict)  # Of "agent", "user" and "speaker".
    scoring: str = metrics.AREA.name
    protocol: int = PROTOCOL
    version: str = field(default_factory=our_version)
    other_outcomes: list[Transcript] = field(default_factory=list)  # Those `transcripts` lacks.

    @property
    def comparable(self) -> bool:
        """Whether `score` can stand beside the suite's published scores."""
        return self.track is not None and not self.departures

    @property
    def score(self) -> float:
        """GCR / 100 * (US - 50), or 0. Where the goal can be refused, the percentage accepted."""
        if self.scoring == metrics.AREA.name:  # To the last digit.
            return metrics.hypervolume([(self.gcr, self.us)])
        return self._score.value

    @property
    def score_interval(self) -> tuple[float, float]:
        return self._score[1:]

    @cached_property
    def _score(self) -> metrics.Interval:
        scoring = metrics.SCORINGS[self.scoring]
        gcr, us = (metrics.by_user(self.episodes, name) for name in ("gcr", "us"))
        scores = scoring.by_user([metrics.Scores(gcr[None], us[None])])
        return scoring.interval(scores, metrics.clusters(self.episodes))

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
        scores = metrics.by_user(self.episodes, metric)
        return metrics.mean_interval(scores, metrics.clusters(self.episodes))[1:]

    @cached_property
    def metrics(self) -> dict[str, float]:
        """Each of `proactive_gym.metrics.METRICS`. They are attributes too, as `quit_rate` is."""
        return metrics.measure(self.episodes)

    def success_within(self, turns: int) -> float:
        """The percentage of dialogues that succeeded within `turns` turns.

        That isn't playing with `max_turns=turns`, where an agent knows the limit and can hurry.
        """
        return metrics.success_within(self.episodes, checks.integer("turns", turns, 1))

    def __getattr__(self, name: str) -> float:
        if name not in _METRIC_NAMES:
            raise AttributeError(f"A Report has no attribute {name!r}")
        return self.metrics[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_METRIC_NAMES]

    @property
    def diagnostics(self) -> dict[str, float]:
        """The mean over all turns of what the policy and the user reported."""
        return {
            name: float(np.nanmean(values))
            for name, values in self.turn_diagnostics.items()
            if not np.isnan(values).all()
        }

    @property
    def usage(self) -> dict[str, int]:
        """The calls and tokens behind the result, cached ones included. Also "user_calls" etc."""
        return {
            name: int(np.nansum(values))
            for name, values in self.turn_diagnostics.items()
            if name in calls.USAGE_BY_ROLE
        }

    @cached_property
    def by_tolerance(self) -> dict[float, "Report"]:
        reports = {}
        for tolerance in self.tolerances:
            rows = self.episodes["tolerance"] == tolerance
            reports[tolerance] = replace(
                self,
                **{
                    table: {name: column[rows] for name, column in getattr(self, table).items()}
                    for table in ("episodes", "turn_diagnostics", "moves")
                },  # type: ignore[arg-type]
                tolerances=(tolerance,),
                transcripts=[each for each in self.transcripts if each.tolerance == tolerance],
                other_outcomes=[],
                track=None,
                suite=None,
                departures=(*self.departures, "one tolerance"),
            )
        return reports

    def _about_answers(self) -> str:
        """How often a language model's answers were poor, and how many came from the cache."""
        shares, usage, parts = self.diagnostics, self.usage, []
        for role in calls.ROLES:
            parts += [
                f"{role}{name} {shares[role + name]:.1%}, "
                for name, _ in metrics.ANSWER_SHARES
                if role + name in shares
            ]
            if cached := usage.get(f"{role}cached_calls"):
                parts.append(f"{cached:,} of {usage[f'{role}calls']:,} {role}answers cached, ")
        return "".join(parts).replace("_", " ")

    def __repr__(self) -> str:
        return (
            "Score {:.2f} [{:.2f}, {:.2f}], ".format(self.score, *self.score_interval)
            + "GCR {:.1f} [{:.1f}, {:.1f}], ".format(self.gcr, *self.gcr_interval)
            + "US {:.1f} [{:.1f}, {:.1f}], ".format(self.us, *self.us_interval)
            + "".join(
                f"{each.describe(self.metrics[each.name])}, "
                for each in metrics.measured_in([self.metrics])
            )
            + f"{self._about_answers()}{len(self.episodes['gcr'])} episodes"
            + (f". Not a suite score: {'; '.join(self.departures)}" if self.departures else "")
        )
