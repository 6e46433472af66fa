"""The suite's score: each agent's area over its settings, by track and over tracks."""

import itertools
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from proactive_bench import statistics
from proactive_bench.results import Results, Row, Section
from proactive_gym import SUITES, metrics

ALL, DEFAULT = "all", "default"
#: The percentages of a language model's poor answers, and the diagnostics that give them.
ANSWER_RATES = {f"{name}_rate": f"{name}_mean" for name, _ in metrics.ANSWER_SHARES}
_METRICS = [metric.name for metric in metrics.METRICS]
_FROM_BEST = ("gcr", "gcr_low", "gcr_high", "us", "us_low", "us_high", *_METRICS)
_ABOUT = ("seeds", "steps", "trained_on", "observes")


class Sample(NamedTuple):
    """An agent's score as [seeds, episodes], over all its settings and at its best one."""

    area: np.ndarray
    best: np.ndarray


class Standings:
    """Agents that met the same users, in one section or over several."""

    def __init__(
        self,
        name: str,
        rows: list[dict[str, Any]],
        samples: dict[str, Sample],
        clusters: np.ndarray,
        made_by: dict[str, Any],
        section: Section | None = None,
    ) -> None:
        """`made_by` has the condition, the suite, the scoring, the protocol and the version."""
        self.section, self.world = section, section.world if section else ""
        self.name, self.samples, self.clusters, self.made_by = name, samples, clusters, made_by
        self.scoring = metrics.SCORINGS[made_by["scoring"]]
        for row in rows:
            for column, scores in zip(("score", "best_score"), samples[row["agent"]], strict=True):
                value, low, high = self.scoring.interval(scores, clusters)
                row |= {column: value, f"{column}_low": low, f"{column}_high": high}
        self.rows = sorted(rows, key=lambda row: -row["score"])

    @property
    def settings(self) -> list[Row]:
        """In one section, each agent's figures at its best `setting`, and then at its default."""
        found = self.section.rows() if self.section else {}
        return [
            found[name] | {"agent": row["agent"], "role": row["role"], "setting": setting}
            for row in self.rows
            for name, setting in (
                (
                    f"{row['agent']} ({row['best_setting']})",
                    f"{row['best_setting']} (best of {row['settings']})",
                ),
                (row["agent"], DEFAULT),
            )
            if name in found
        ]

    def table(self) -> pd.DataFrame:
        first = ["agent", "track", "condition", "score", "score_low", "score_high"]
        table = pd.DataFrame(self.rows, columns=None if self.rows else first).assign(
            track=self.name, **self.made_by
        )
        return table[[*first, *table.columns.drop(first)]]

    def comparisons(self) -> pd.DataFrame:
        """Every pair's difference in score, the better first, with Holm's correction."""
        areas = {
            r["agent"]: self.samples[r["agent"]].area for r in self.rows if r["role"] == "agent"
        }
        tests = [
            (
                self.name,
                agent,
                other,
                statistics.difference(areas[agent], areas[other], self.clusters),
            )
            for agent, other in itertools.combinations(areas, 2)
        ]
        table = statistics.tests_table(tests, ["track", "agent", "other"])
        return table.assign(**{key: self.made_by[key] for key in ("condition", "suite")})


def of_section(section: Section, condition: str | None = None) -> Standings:
    """An agent with a run missing is left out, as its other runs would give a wrong score."""
    families, scoring = defaultdict(list), section.scoring
    for row in section.rows().values():
        families[row["family"]].append(row)
    rows, samples = [], {}
    for family, group in families.items():
        if family in section.incomplete:
            continue
        points = [section.rows()[agent] for agent in section.scored_settings(family)]
        best, first = max(points, key=lambda row: row["single_score"]), section.agents[family][0]
        runs = [run for row in group for run in section.agents[row["agent"]]]
        departures = list(dict.fromkeys(reason for run in runs for reason in run.departures))
        if len(points) > scoring.max_settings:
            departures.append(f"over {scoring.max_settings} settings")
        samples[family] = Sample(
            scoring.by_user([section.scores(row["agent"]) for row in points]),
            scoring.by_user([section.scores(best["agent"])]),
        )
        rows.append(
            {
                "agent": family,
                "role": first.role,
                "settings": len(points),
                "best_setting": section.agents[best["agent"]][0].entry.frontier,
                **{name: best[name] for name in (*_FROM_BEST, *_ABOUT)},
                **{  # At its worst setting.
                    rate: 100 * max(row[mean] for row in points)
                    for rate, mean in ANSWER_RATES.items()
                    if mean in best
                },
                "comparable": not departures,
                "departures": "; ".join(departures),
            }
        )
    made_by = {"condition": condition or section.condition, **section.first.made_by}
    return Standings(section.track or "", rows, samples, section.clusters(), made_by, section)


def of_suites(results: Results) -> list[list[Standings]]:
    """For each suite and condition, the tracks that were run unchanged, and then their mean."""
    groups: dict[tuple[Any, str], dict[str, Section]] = defaultdict(dict)
    for section in results.sections:
        if section.track:
            suite, condition = section.first.suite, section.condition
            # A track may be listed twice, as two worlds.
            again = section.track in groups.get((suite, condition), ())
            groups[suite, section.title if again else condition][section.track] = section
    found = []
    for (_, condition), sections in groups.items():
        tracks = [of_section(section, condition) for section in sections.values()]
        found.append([*tracks, _mean(tracks, list(sections.values()))])
    return found


def _mean(tracks: list[Standings], sections: list[Section]) -> Standings:
    goals = _pooled_clusters(sections)
    left_out = [
        name
        for name in SUITES.get(tracks[0].made_by["suite"], ())
        if name not in {track.name for track in tracks}
    ]
    by_agent = [{row["agent"]: row for row in track.rows} for track in tracks]
    rows, samples = [], {}
    for agent in by_agent[0]:
        if not all(agent in each for each in by_agent):
            continue
        parts = [track.samples[agent] for track in tracks]
        samples[agent] = Sample(*(_pooled(list(each)) for each in zip(*parts, strict=True)))
        table = pd.DataFrame([each[agent] for each in by_agent])
        reasons = [*dict.fromkeys(filter(None, table["departures"]))]
        reasons += [f"without {', '.join(left_out)}"] * bool(left_out)
        homes = list(dict.fromkeys(table["trained_on"]))
        rows.append(
            {
                **table.iloc[0][["agent", "role", "settings", "seeds", "observes"]].to_dict(),
                **table.filter(["gcr", "us", "steps", *_METRICS, *ANSWER_RATES]).mean().to_dict(),
                "trained_on": homes[0] if len(homes) == 1 else "each track",
                "comparable": not reasons,
                "departures": "; ".join(reasons),
            }
        )
    return Standings(ALL, rows, samples, goals, tracks[0].made_by)


def _pooled_clusters(sections: list[Section]) -> np.ndarray:
    """Two tracks on one world share their goals and their people, and so their luck."""
    worlds, parts = [section.fingerprint for section in sections], []
    for section in sections:
        goals, *people = section.clusters()
        # Where every user is a new person, their goals stand in, which adds nothing.
        labels = np.array([goals, people[0] if people else goals])
        parts.append(labels * len(worlds) + worlds.index(section.fingerprint))
    return np.hstack(parts)


def _pooled(tracks: list[np.ndarray]) -> np.ndarray:
    """One matrix whose mean, and whose error, are those of the mean over tracks."""
    mean, size = np.mean([each.mean() for each in tracks]), sum(each.shape[1] for each in tracks)
    scaled = [(each - each.mean()) * size / len(tracks) / each.shape[1] for each in tracks]
    return mean + np.hstack(scaled)
