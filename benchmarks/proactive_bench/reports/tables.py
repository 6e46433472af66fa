"""The tables of one section."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from proactive_bench import standings, statistics
from proactive_bench.paper import balance
from proactive_bench.reports import leaderboards, leads
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.reports.leaderboards import estimate
from proactive_bench.results import OBJECTIVES, Row, Section
from proactive_bench.run import Tolerance
from proactive_gym.metrics import ANSWER_SHARES
from proactive_gym.utils import calls


def describe(section: Section) -> str:
    """What the figures of a section were measured on."""
    run, record = section.first, section.first.record
    suite = "{} suite {}, ".format(*run.suite) if run.suite else ""
    return (
        f"World {section.fingerprint[:12]}, {record['split']} split, evaluation seed "
        f"{record['evaluation_seed']}: {section.episodes:,} episodes a tolerance, on "
        f"{section.count_goals():,} goals. Proactive Gym {run.version}, {suite}"
        f"protocol {run.protocol}."
    )


def specifications(sections: list[Section]) -> dict[str, str]:
    """By label, each agent that the label doesn't give in full."""
    firsts = (runs[0] for section in sections for runs in section.agents.values())
    found = {run.entry.agent: run.specification for run in firsts if run.role != "frontier"}
    return {label: full for label, full in found.items() if label != full.replace('"', "")}


def at_defaults(section: Section) -> str:
    """To end the title of what leaves out the agents' other settings, if they have any."""
    return ", at default settings" * (len(section.defaults()) < len(section.rows()))


def users(tolerance: Tolerance) -> str:
    return "Mixed" if tolerance is None else f"k = {tolerance}"


def by_balance(section: Section) -> list[Row]:
    """The best first, and last those that have none."""
    return sorted(section.defaults(), key=lambda row: np.nan_to_num(-row["balance"], nan=math.inf))


def leaderboard(section: Section) -> Table:
    """By balance, as on the paper's ids."""
    rows = by_balance(section)
    shares = [each for each in ANSWER_SHARES if any(f"{each.name}_mean" in row for row in rows)]

    def cells(row: Row) -> list[Cell]:
        return [
            estimate(row, "balance", 2),
            *(Number(100 * row.get(f"{each.name}_mean", math.nan)) for each in shares),
            *(estimate(row, metric) for metric in OBJECTIVES),
            *leaderboards.about(row),
            Number(row["seeds"], 0),
        ]

    caption = (
        f"Ranked by balance, at default settings, for {users(section.groups[0]).lower()} users. It "
        "is left out where pop-us doesn't clearly please more than pop-gcr. Brackets hold 95% "
        "intervals, which with one seed leave out retraining. These are not the suite's scores."
    )
    columns = ["Balance", *(each.title for each in shares), *map(str.upper, OBJECTIVES)]
    columns += [*leaderboards.ABOUT, "Seeds"]
    return leaderboards.agents_table("Leaderboard", caption, columns, rows, cells)


def balance_tests(section: Section) -> pd.DataFrame:
    """Every pair's difference in balance, the better first. Empty where there is no balance."""
    ranked = {
        row["agent"]: section.scores(row["agent"])
        for row in by_balance(section)
        if row["role"] == "agent" and not math.isnan(row["balance"])
    }
    tests = balance.tests(ranked, section.baseline_scores(), section.clusters())
    return statistics.tests_table(tests, ["agent", "other"])


def _across_tolerances(
    section: Section, title: str, caption: str, cell: Callable[[Row, str], Number]
) -> Table:
    pairs = [(tolerance, metric) for tolerance in section.groups for metric in OBJECTIVES]

    def cells(row: Row) -> list[Cell]:
        return [cell(section.rows(tolerance)[row["agent"]], metric) for tolerance, metric in pairs]

    columns = [metric.upper() for _, metric in pairs]
    table = leaderboards.agents_table(title, caption, columns, section.defaults(), cells)
    return table._replace(groups=["", *(users(tolerance) for tolerance, _ in pairs)])


def by_tolerance(section: Section) -> Table:
    """The layout of the paper's Table 1."""
    caption = "Mean GCR and US in percent, with 95% intervals."
    return _across_tolerances(section, "Results by tolerance", caption, estimate)


def pareto(section: Section) -> Table:
    return _across_tolerances(
        section,
        "By the paper's protocol",
        f"The mean of the Pareto-best of {statistics.ROUNDS} rounds of {statistics.ROUND_EPISODES} "
        "episodes. Choosing the best rounds is optimistic: use this only beside the I-Pro paper.",
        lambda row, metric: Number(row[f"pareto_{metric}"]),
    )


def usage(section: Section) -> Table | None:
    names = [
        name for name in calls.USAGE_BY_ROLE if any(name in row for row in section.rows().values())
    ]
    rows: list[list[Cell]] = [
        [agent, *(Number(row.get(name, math.nan), 0) for name in names)]
        for agent, row in section.rows().items()
        if any(name in row for name in names)
    ]
    columns = ["Agent", *(name.replace("_", " ").capitalize() for name in names)]
    caption = "The calls and tokens behind each result, those answered from the cache included."
    return Table("Language models", caption, columns, [rows]) if rows else None


def diagnostics(section: Section) -> Table | None:
    def means(agent: str, name: str) -> list[Cell]:
        found = (section.rows(each)[agent].get(f"{name}_mean", math.nan) for each in section.groups)
        return [Number(mean, 3) for mean in found]

    shown = [
        (row["agent"], name)
        for row in section.defaults()
        for name in section.agents[row["agent"]][0].record["diagnostics"]
        if f"{name}_mean" in row and name not in calls.USAGE_BY_ROLE
    ]
    rows: list[list[Cell]] = [[*each, *means(*each)] for each in shown]
    columns = ["Agent", "Diagnostic", *map(users, section.groups)]
    caption = "What agents and users report of themselves, as means over all turns."
    return Table("Diagnostics", caption, columns, [rows], keys=2) if rows else None


def comparisons(section: Section, ranking: list[str]) -> Table | None:
    """With the pairs in the order of `ranking`, and the higher of each first."""
    tests, place = section.comparisons(), {agent: n for n, agent in enumerate(ranking)}
    pairs: dict[tuple[str, str], list[Cell]] = {}
    for test in tests.itertuples():
        if place.get(test.agent, len(place)) > place.get(test.other, len(place)):
            flipped = {"difference": -test.difference, "low": -test.high, "high": -test.low}
            test = test._replace(agent=test.other, other=test.agent, **flipped)
        pairs.setdefault((test.agent, test.other), []).extend(leads.cells(test, 1))
    order = sorted(pairs, key=lambda pair: [place.get(agent, len(place)) for agent in pair])
    if not order:
        return None
    return Table(
        "Every pair, by GCR and US",
        f"A minus B on the same users ({users(section.groups[0]).lower()}). "
        f"p is corrected for {len(tests)} tests.",
        ["A", "B", *["Difference", "p", "Better"] * len(OBJECTIVES)],
        [[[*pair, *pairs[pair]] for pair in order]],
        ["", "", *["GCR"] * 3, *["US"] * 3],
        keys=2,
    )


class Ranking(NamedTuple):
    """A section's agents in order. Balance ranks the paper's ids, and the score ranks the rest."""

    section: Section
    metric: str  # Its column in `rows`.
    heading: str
    definition: str
    digits: int
    rows: list[Row]  # The best first.
    tests: pd.DataFrame
    leaderboard: Table | None
    settings: list[Row]  # As `Standings.settings`.

    @property
    def agents(self) -> list[str]:
        """Without those that are told the user's tastes."""
        return [row["agent"] for row in self.rows if row["role"] == "agent"]

    @property
    def verdict(self) -> str:
        incomplete = ", ".join(sorted(self.section.incomplete))
        caveat = f" Runs of {incomplete} are missing, which may change this." * bool(incomplete)
        return (leads.sentence(self.tests, self.metric) + caveat).strip()


def rank(section: Section) -> Ranking:
    if balance.can_be_measured(section.baselines):
        rows, tests, table = by_balance(section), balance_tests(section), leaderboard(section)
        definition = f"{balance.DEFINITION} It is of an agent's default setting."
        return Ranking(section, "balance", "Balance", definition, 2, rows, tests, table, rows)
    ranked, scoring = standings.of_section(section), section.scoring
    about = ("score", scoring.title, scoring.definition, scoring.digits)
    board = leaderboards.leaderboard(ranked)
    return Ranking(section, *about, ranked.rows, ranked.comparisons(), board, ranked.settings)


def all_tables(ranking: Ranking) -> dict[str, Table | None]:
    """By file name."""
    section, board = ranking.section, ranking.leaderboard
    at_default = {
        "by-tolerance": by_tolerance(section),
        "comparisons": comparisons(section, ranking.agents),
        "pareto": pareto(section) if ranking.metric == "balance" else None,
        "diagnostics": diagnostics(section),
    }
    return {
        "leaderboard": board and board._replace(verdict=ranking.verdict),
        "metrics": leaderboards.how_agents_play(ranking.settings),
        f"{ranking.metric}-comparisons": leads.pairs(ranking.tests, ranking.metric),
        **{
            name: table and table._replace(title=table.title + at_defaults(section), folded=True)
            for name, table in at_default.items()
        },
        "usage": usage(section),
    }
