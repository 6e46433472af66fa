"""The tables of one section."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd

from proactive_bench import standings, statistics
from proactive_bench.reports import leaderboards, leads
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.reports.leaderboards import estimate
from proactive_bench.results import METRICS, MIXED, Section
from proactive_gym.utils import calls

_RATES = {
    "success_rate": "Success %",
    "quit_rate": "Quit %",
    "repeat_rate": "Repeat %",
    "invalid_action_rate": "Invalid %",
    "turns": "Turns",
}
Rows = dict[str, dict[str, Any]]  # an agent's summary rows, by tolerance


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


def users(tolerance: str) -> str:
    return "Mixed" if tolerance == MIXED else f"k = {tolerance}"


def _blocks(summary: pd.DataFrame, cells: Callable[[Rows], list[Cell]]) -> list[list[list[Cell]]]:
    """A row an agent, and the oracles apart."""
    blocks: dict[str, list[list[Cell]]] = {"agent": [], "oracle": []}
    for agent, rows in summary[summary["role"] != "frontier"].groupby("agent", sort=False):
        role = rows["role"].iloc[0]
        name = f"{agent} (reference)" if role == "oracle" else str(agent)
        blocks[role].append(
            [name, *cells({row["tolerance"]: row for row in rows.to_dict("records")})]
        )
    return [block for block in blocks.values() if block]


def leaderboard(section: Section) -> Table:
    """By balance, as on the paper's ids."""
    mixed, summary = section.tolerances[0], section.summary()
    summary = summary[summary["tolerance"] == mixed]
    has_model = "unparsable_mean" in summary

    def cells(rows: Rows) -> list[Cell]:
        row = rows[mixed]
        return [
            estimate(row, "balance", 2),
            *([Number(100 * row["unparsable_mean"])] if has_model else []),
            *(estimate(row, metric) for metric in METRICS),
            *(Number(row[rate]) for rate in _RATES),
            *leaderboards.about(row),
            Number(row["seeds"], 0),
        ]

    return Table(
        "Leaderboard",
        f"Ranked by balance, for {users(mixed).lower()} users. It is left out where pop-us doesn't "
        "clearly please more than pop-gcr. Brackets hold 95% intervals, which with one seed leave "
        "out retraining. These are not the suite's scores.",
        [
            "Agent",
            "Balance",
            *["Unparsable %"] * has_model,
            *map(str.upper, METRICS),
            *_RATES.values(),
            *leaderboards.ABOUT,
            "Seeds",
        ],
        _blocks(summary.sort_values("balance", ascending=False, kind="stable"), cells),
    )


def _across_tolerances(
    section: Section, title: str, caption: str, cell: Callable[[dict[str, Any], str], Number]
) -> Table:
    pairs = [(tolerance, metric) for tolerance in section.tolerances for metric in METRICS]
    return Table(
        title,
        caption,
        ["Agent", *(metric.upper() for _, metric in pairs)],
        _blocks(section.summary(), lambda rows: [cell(rows[t], metric) for t, metric in pairs]),
        ["", *(users(tolerance) for tolerance, _ in pairs)],
    )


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


_USAGE = [f"{seat}{name}" for seat in ("", "user_") for name in calls.USAGE]


def usage(section: Section) -> Table | None:
    summary = section.summary()
    names = [name for name in _USAGE if name in summary]
    whole = summary[summary["tolerance"] == section.tolerances[0]].set_index("agent")[names]
    rows: list[list[Cell]] = [
        [str(agent), *(Number(total, 0) for total in totals)]
        for agent, totals in whole.dropna(how="all").iterrows()
    ]
    columns = ["Agent", *(name.replace("_", " ").capitalize() for name in names)]
    caption = "The calls and tokens behind each result, those answered from the cache included."
    return Table("Language models", caption, columns, [rows]) if rows else None


def diagnostics(section: Section) -> Table | None:
    summary = section.summary()
    rows: list[list[Cell]] = [
        [
            agent,
            name,
            *(Number(mean, 3) for mean in summary[summary["agent"] == agent][f"{name}_mean"]),
        ]
        for agent, runs in section.agents.items()
        for name in runs[0].record["diagnostics"]
        if runs[0].role != "frontier" and f"{name}_mean" in summary and name not in _USAGE
    ]
    columns = ["Agent", "Diagnostic", *map(users, section.tolerances)]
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
        f"A minus B on the same users ({users(section.tolerances[0]).lower()}). "
        f"p is corrected for {len(tests)} tests.",
        ["A", "B", *["Difference", "p", "Better"] * len(METRICS)],
        [[[*pair, *pairs[pair]] for pair in order]],
        ["", "", *["GCR"] * 3, *["US"] * 3],
        keys=2,
    )


def headline(section: Section) -> dict[str, Table | None]:
    """Balance ranks the paper's ids, and the score ranks the rest."""
    if len(section.baselines) == 2:
        lead = leads.table(section.balance_tests(), "balance")
        return {"leaderboard": leaderboard(section), "lead": lead}
    ranked = standings.of_section(section)
    return {
        "leaderboard": leaderboards.leaderboard(ranked),
        "lead": leads.table(ranked.comparisons(), "score"),
        "conduct": leaderboards.conduct(ranked),
        "score-comparisons": leaderboards.comparisons(ranked),
    }


def ranking(leaderboard: Table | None) -> list[str]:
    return [str(row[0]) for row in leaderboard.blocks[0]] if leaderboard else []


def all_tables(section: Section) -> dict[str, Table]:
    """The tables that apply, by file name."""
    made = headline(section)
    pairs = comparisons(section, ranking(made["leaderboard"]))
    made |= {"by-tolerance": by_tolerance(section), "comparisons": pairs}
    made |= {make.__name__: make(section) for make in (pareto, diagnostics, usage)}
    return {name: table for name, table in made.items() if table}


def across(sections: list[Section]) -> Table:
    """A row an agent and a column a section, for each metric. Nothing is averaged over them."""
    columns = [
        {agent: row for agent, row in section.headline().items() if row["role"] != "frontier"}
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
