"""The runs of a sweep or a bench, loaded and summarised. No number spans two worlds."""

import itertools
import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from proactive_bench import statistics, store
from proactive_bench.paper import balance
from proactive_bench.run import Run, Tolerance
from proactive_gym import metrics
from proactive_gym.metrics import Scores
from proactive_gym.utils import calls

Row = dict[str, Any]
MIXED = "mixed"  # What CSV files call all tolerances together.
OBJECTIVES = ("gcr", "us")
_TASK = ("env", "track", "scoring", "split", "evaluation_seed", "episodes")


@dataclass
class Section:
    """One world under one condition: agents that met the same users, and can be compared."""

    world: str
    condition: str
    fingerprint: str
    agents: dict[str, list[Run]] = field(default_factory=dict)
    baselines: dict[str, list[Run]] = field(default_factory=dict)
    incomplete: set[str] = field(default_factory=set)  # families with a run missing
    cast: list[str] = field(default_factory=list)  # every section's agents, for their colours

    @property
    def title(self) -> str:
        return self.world if self.condition == "default" else f"{self.world}, {self.condition}"

    @property
    def first(self) -> Run:
        """Any run, for what they all have in common."""
        return next(iter(self.agents.values()))[0]

    @property
    def track(self) -> str | None:
        """The suite's track, if this is its task."""
        return self.first.record["track"]

    @property
    def scoring(self) -> metrics.Scoring:
        return metrics.SCORINGS[self.first.record["scoring"]]

    @property
    def tolerances(self) -> list[float]:
        return sorted(self.first.record["tolerances"])

    @property
    def groups(self) -> list[Tolerance]:
        """The groups of users that have figures of their own, with all users first."""
        return [*self.tolerances] if len(self.tolerances) == 1 else [None, *self.tolerances]

    @property
    def episodes(self) -> int:
        """At each tolerance."""
        return len(self.first.episodes) // max(len(self.tolerances), 1)

    def clusters(self, tolerance: Tolerance = None) -> np.ndarray:
        """What tests and intervals count as sampled: each user's goal, and any real person."""
        return metrics.clusters(self.first.columns(tolerance))

    def count_goals(self, tolerance: Tolerance = None) -> int:
        return len(np.unique(self.first.columns(tolerance)["goal"]))

    def scores(self, agent: str, tolerance: Tolerance = None) -> Scores:
        """GCR and US as [seeds, users]."""
        return _scores(self.agents[agent], tolerance)

    def scored_settings(self, family: str) -> list[str]:
        """The agents that a family's score is over: the points of its frontier, or else itself."""
        points = [
            agent
            for agent, (run, *_) in self.agents.items()
            if run.entry.family == family and run.role == "frontier"
        ]
        return points if points and self.scoring.max_settings > 1 else [family]

    def baseline_scores(self, tolerance: Tolerance = None) -> dict[str, Scores]:
        return {name: _scores(runs, tolerance) for name, runs in self.baselines.items()}

    def summary(self) -> pd.DataFrame:
        """A row for each agent and tolerance, with "mixed" for all tolerances together."""
        return pd.DataFrame(
            self.rows(tolerance)[agent] | {"tolerance": _label(tolerance)}
            for agent in self.agents
            for tolerance in self.groups
        )

    def rows(self, tolerance: Tolerance = None) -> dict[str, Row]:
        """Each agent's figures, for the users of one tolerance or for all."""
        return self._rows[self.groups[0] if tolerance is None else tolerance]

    def defaults(self, tolerance: Tolerance = None) -> list[Row]:
        """The rows of the agents at their default settings, without the points of frontiers."""
        return [row for row in self.rows(tolerance).values() if row["role"] != "frontier"]

    @cached_property
    def _rows(self) -> dict[Tolerance, dict[str, Row]]:
        found = {tolerance: self._measure(tolerance) for tolerance in self.groups}
        for agent in self.agents:
            each = self.tolerances or self.groups
            best = {t: statistics.pareto_best(self.scores(agent, t)) for t in each}
            # The paper's mixed figure is the mean of its figures for each tolerance.
            best[None] = tuple(np.mean([*best.values()], axis=0))
            for tolerance, rows in found.items():
                rows[agent]["pareto_gcr"], rows[agent]["pareto_us"] = best[tolerance]
        return found

    def _measure(self, tolerance: Tolerance) -> dict[str, Row]:
        clusters, baselines = self.clusters(tolerance), self.baseline_scores(tolerance)
        rows, goals = {}, self.count_goals(tolerance)
        for agent, runs in self.agents.items():
            by_seed = [run.columns(tolerance) for run in runs]
            episodes = {
                name: np.concatenate([each[name] for each in by_seed]) for name in by_seed[0]
            }
            rows[agent] = {
                "agent": agent,
                "tolerance": tolerance,
                **self._estimates(agent, tolerance, clusters, baselines),
                **metrics.measure(episodes),
                "pareto_gcr": np.nan,
                "pareto_us": np.nan,
                "seeds": len(runs),
                "episodes": self.episodes,
                "goals": goals,
                "world": self.world,
                "condition": self.condition,
                "family": runs[0].entry.family,
                "role": runs[0].role,
                "fingerprint": self.fingerprint,
                "track": self.track or "",
                **runs[0].provenance,
                **runs[0].made_by,
                **_diagnostics(episodes, runs[0].record["diagnostics"]),
            }
        return rows

    def _estimates(
        self, agent: str, tolerance: Tolerance, clusters: np.ndarray, baselines: dict[str, Scores]
    ) -> Row:
        """`single_score` is of this setting alone, and `score` of the agent over its settings."""

        def score_over(agents: list[str]) -> metrics.Interval:
            by_user = self.scoring.by_user([self.scores(each, tolerance) for each in agents])
            return self.scoring.interval(by_user, clusters)

        scores = self.scores(agent, tolerance)
        has_score = self.agents[agent][0].role != "frontier" and agent not in self.incomplete
        intervals = {
            "gcr": metrics.mean_interval(scores.gcr, clusters),
            "us": metrics.mean_interval(scores.us, clusters),
            "score": score_over(self.scored_settings(agent)) if has_score else (np.nan,) * 3,
            "single_score": score_over([agent]),
            "balance": balance.interval(scores, baselines, clusters),
        }
        return {
            name + end: value
            for name, interval in intervals.items()
            for end, value in zip(("", "_low", "_high"), interval, strict=True)
        }

    def comparisons(self, tolerance: Tolerance = None) -> pd.DataFrame:
        """Every pair of agents on both metrics, with `p_holm` corrected over all those tests."""
        tolerance = self.groups[0] if tolerance is None else tolerance
        ranked = (agent for agent, runs in self.agents.items() if runs[0].role == "agent")
        scores = {agent: self.scores(agent, tolerance) for agent in ranked}
        clusters = self.clusters(tolerance)
        tests = [
            (_label(tolerance), agent, other, metric, statistics.difference(ours, theirs, clusters))
            for agent, other in itertools.combinations(scores, 2)
            for metric, ours, theirs in zip(OBJECTIVES, scores[agent], scores[other], strict=True)
        ]
        table = statistics.tests_table(tests, ["tolerance", "agent", "other", "metric"])
        return table.assign(world=self.world, condition=self.condition)

    def learning_curves(self) -> pd.DataFrame:
        """GCR and US on the valid split, by agent, run and training step."""
        curves = [
            run.curve.assign(agent=agent, run=number)
            for agent, runs in self.agents.items()
            for number, run in enumerate(runs)
            if run.role != "frontier" and run.curve is not None
        ]
        columns = ["agent", "run", "step", *OBJECTIVES]
        return pd.concat(curves)[columns] if curves else pd.DataFrame(columns=columns)

    def success_by_turn(self) -> pd.DataFrame:
        """The percentage of episodes that had reached the goal by each turn."""
        last = max(
            run.columns(None)["turns"].max() for runs in self.agents.values() for run in runs
        )
        rates = []
        for runs in self.agents.values():
            by_seed = [run.columns(None) for run in runs]
            turns = np.concatenate([e["turns"] * (e["outcome"] == "success") for e in by_seed])
            rates.append(100 * np.bincount(turns, minlength=last + 1)[1:].cumsum() / len(turns))
        index = pd.MultiIndex.from_product(
            [self.agents, range(1, last + 1)], names=["agent", "turn"]
        )
        return pd.DataFrame({"success_rate": np.concatenate(rates)}, index).reset_index()


@dataclass
class Results:
    command: str
    sections: list[Section]
    missing: list[store.Entry]  # runs that failed or haven't finished

    def section(self, world: str | None = None, condition: str | None = None) -> Section:
        """The one section with these labels."""
        found = [
            section
            for section in self.sections
            if world in (None, section.world) and condition in (None, section.condition)
        ]
        if len(found) != 1:
            known = [(section.world, section.condition) for section in self.sections]
            raise ValueError(f"name one world and condition, since they are never pooled: {known}")
        return found[0]

    def summary(self) -> pd.DataFrame:
        return pd.concat([section.summary() for section in self.sections], ignore_index=True)

    def runs(self) -> list[Run]:
        """Every finished run, once."""
        groups = [g for s in self.sections for g in (*s.agents.values(), *s.baselines.values())]
        return list({run.folder: run for group in groups for run in group}.values())

    def comparisons(self) -> pd.DataFrame:
        return pd.concat([section.comparisons() for section in self.sections], ignore_index=True)


def load_results(folder: str | os.PathLike[str], *, checksums: bool = True) -> Results:
    """The finished runs of the latest sweep or bench in `folder`.

    A file that has changed since its run is refused, unless `checksums` is false.
    """
    root = Path(folder)
    if not (root / store.MANIFEST).is_file():
        inside = [str(path.parent) for path in sorted(root.glob(f"*/{store.MANIFEST}"))]
        hint = f"; folders are never pooled, so choose one of {', '.join(inside)}" if inside else ""
        raise ValueError(f"{root} is not the folder of a bench or a sweep{hint}")
    command, entries = store.read_manifest(root)

    grouped: dict[tuple[str, str], list[Run]] = defaultdict(list)
    missing = []
    for entry in entries:
        path = root / "runs" / entry.run
        if (path / store.RECORD).is_file():
            record = store.verified_record(path) if checksums else store.read_record(path)
            grouped[entry.world, entry.condition].append(Run(entry, path, record))
        else:
            missing.append(entry)
    protocols = {run.protocol: run.folder for runs in grouped.values() for run in runs}
    if len(protocols) > 1:
        found = " and ".join(f"{path} of {number}" for number, path in protocols.items())
        raise ValueError(f"refusing to pool runs of different protocols, {found}: run it again")
    sections = [_section(runs) for runs in grouped.values()]
    cast = list(
        dict.fromkeys(entry.agent for entry in entries if entry.listed and not entry.frontier)
    )
    for section in sections:
        section.cast = cast
        place = (section.world, section.condition)
        section.incomplete = {entry.family for entry in missing if entry.place[:2] == place}
    ranked = [s for s in sections if any(runs[0].role != "frontier" for runs in s.agents.values())]
    return Results(command, ranked, missing)


def _section(runs: list[Run]) -> Section:
    first = runs[0]
    section = Section(first.entry.world, first.entry.condition, first.entry.fingerprint)
    for run in runs:
        world = run.record["world"]
        if world["fingerprint"] != section.fingerprint:
            raise ValueError(
                f"refusing to pool runs of different worlds: {run.folder} is of {world['label']} "
                f"({world['fingerprint'][:12]}), not {section.world} ({section.fingerprint[:12]})"
            )
        if other := [key for key in _TASK if run.record.get(key) != first.record.get(key)]:
            raise ValueError(
                f"refusing to pool {run.folder} and {first.folder}: {other[0]} differs"
            )
        if run.record["name"] != run.entry.run:
            raise ValueError(f"{run.folder} holds another run's files; run the sweep again")
        if run.entry.listed:
            section.agents.setdefault(run.entry.agent, []).append(run)
        if run.entry.baseline:
            section.baselines[run.entry.baseline] = [run]
    return section


def _label(tolerance: Tolerance) -> str:
    return MIXED if tolerance is None else repr(tolerance)


def _scores(runs: list[Run], tolerance: Tolerance) -> Scores:
    return Scores(*map(np.array, zip(*(run.by_user(tolerance) for run in runs), strict=True)))


def _diagnostics(episodes: dict[str, np.ndarray], names: list[str]) -> dict[str, float]:
    """Each diagnostic's mean and standard deviation over all turns, and a model's totals."""
    columns = {}
    for name in names:
        known = ~np.isnan(episodes[f"{name}_mean"])
        if known.any():
            means, sds, turns = (
                episodes[c][known] for c in (f"{name}_mean", f"{name}_sd", "turns")
            )
            columns[f"{name}_mean"] = mean = np.average(means, weights=turns)
            columns[f"{name}_sd"] = np.average(sds**2 + (means - mean) ** 2, weights=turns) ** 0.5
            if name in calls.USAGE_BY_ROLE:
                columns[name] = round(mean * turns.sum())
    return columns
