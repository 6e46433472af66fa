"""The tables of one section."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from proactive_bench import standings, statistics
from proactive_bench.paper import balance
from proactive_bench.reports import leaderboards, leads
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.reports.leaderboards import estimate
from proactive_bench.results import OBJECTIVES, Row, Section
from proactive_bench.run import Tolerance
from proactive_gym.metrics import ANSWER_SHARES, measured_in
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


def users(tolerance: Tolerance) -> str:
    return "Mixed" if tolerance is None else f"k = {tolerance}"


def _listed(section: Section) -> list[Row]:
    """For all users, the row of each agent that isn't a point on another's frontier."""
    return [row for row in section.rows().values() if row["role"] != "frontier"]


def by_balance(section: Section) -> list[Row]:
    """The best first, and last those that have none."""
    return sorted(_listed(section), key=lambda row: np.nan_to_num(-row["balance"], nan=math.inf))


def leaderboard(section: Section) -> Table:
    """By balance, as on the paper's ids."""
    rows = by_balance(section)
    shown = measured_in(rows)
    shares = [each for each in ANSWER_SHARES if any(f"{each.name}_mean" in row for row in rows)]

    def cells(row: Row) -> list[Cell]:
        return [
            estimate(row, "balance", 2),
            *(Number(100 * row.get(f"{each.name}_mean", math.nan)) for each in shares),
            *(estimate(row, metric) for metric in OBJECTIVES),
            *(leaderboards.metric_cell(each, row) for each in shown),
            *leaderboards.about(row),
            Number(row["seeds"], 0),
        ]

    caption = (
        f"Ranked by balance, for {users(section.groups[0]).lower()} users. It is left out where "
        "pop-us doesn't clearly please more than pop-gcr. Brackets hold 95% intervals, which with "
        "one seed leave out retraining. These are not the suite's scores."
    )
    columns = ["Balance", *(each.title for each in shares), *map(str.upper, OBJECTIVES)]
    columns += [*(each.title for each in shown), *leaderboards.ABOUT, "Seeds"]
    table = leaderboards.agents_table("Leaderboard", caption, columns, rows, cells)
    return table._replace(terms={*table.terms, *balance.BASELINES})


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
    table = leaderboards.agents_table(title, caption, columns, _listed(section), cells)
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
        for row in _listed(section)
        for name in section.agents[row["agent"]][0].record["diagnostics"]
        if f"{name}_mean" in row and name not in calls.USAGE_BY_ROLE
    ]
    rows: list[list[Cell]] = [[*each, *means(*each)] for each in shown]
    columns = ["Agent", "Diagnostic", *map(users, section.groups)]
    caption = "What agents and users report of themselves, as means over all turns."
    terms = {name for _, name in shown}
    return Table("Diagnostics", caption, columns, [rows], keys=2, terms=terms) if rows else None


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


def headline(section: Section) -> dict[str, Table | None]:
    """Balance ranks the paper's ids, and the score ranks the rest."""
    if balance.can_be_measured(section.baselines):
        lead = leads.table(balance_tests(section), "balance")
        return {"leaderboard": leaderboard(section), "lead": lead}
    ranked = standings.of_section(section)
    return {
        "leaderboard": leaderboards.leaderboard(ranked),
        "lead": leads.table(ranked.comparisons(), "score"),
        "best-settings": leaderboards.best_settings(ranked),
        "score-comparisons": leaderboards.comparisons(ranked),
    }


def ranking(section: Section) -> list[str]:
    """The agents in the leaderboard's order, without those that are told the user's tastes."""
    by_score = not balance.can_be_measured(section.baselines)
    rows = standings.of_section(section).rows if by_score else by_balance(section)
    return [row["agent"] for row in rows if row["role"] == "agent"]


def all_tables(section: Section) -> dict[str, Table]:
    """The tables that apply, by file name."""
    made = headline(section)
    pairs = comparisons(section, ranking(section))
    made |= {"by-tolerance": by_tolerance(section), "comparisons": pairs}
    made |= {make.__name__: make(section) for make in (pareto, diagnostics, usage)}
    return {name: table for name, table in made.items() if table}


def across(sections: list[Section]) -> Table:
    """A row an agent and a column a section, for each metric. Nothing is averaged over them."""
    columns = [
        {agent: row for agent, row in section.rows().items() if row["role"] != "frontier"}
        for section in sections
    ]
    agents = dict.fromkeys(agent for column in columns for agent in column)
    blocks: list[list[list[Cell]]] = [
        [
            [
                agent,
                title,
                *(
                    estimate(c[agent], name, digits) if agent in c else Number(math.nan)
                    for c in columns
                ),
            ]
            for agent in agents
        ]
        for name, title, digits in (("score", "Score", 2), ("gcr", "GCR", 1), ("us", "US", 1))
    ]
    caption = "Each agent at its default setting alone, in each world and condition."
    return Table(
        "Side by side", caption, ["Agent", "Metric", *short_titles(sections)], blocks, keys=2
    )


def short_titles(sections: list[Section]) -> list[str]:
    """Without the world, if they all have the same."""
    one_world = len({section.world for section in sections}) == 1
    return [section.condition if one_world else section.title for section in sections]
