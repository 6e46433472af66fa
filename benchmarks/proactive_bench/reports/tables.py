"""The tables of one section."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from proactive_bench import standings, statistics
from proactive_bench.reports import leaderboards
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.reports.leaderboards import estimate
from proactive_bench.results import METRICS, MIXED, Section
from proactive_gym._support import calls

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
    record = section.first.record
    return (
        f"World {section.fingerprint[:12]}, {record['split']} split, evaluation seed "
        f"{record['evaluation_seed']}: {len(section.goals):,} episodes a tolerance, on "
        f"{len(set(section.goals)):,} goals."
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

    def cells(rows: Rows) -> list[Cell]:
        row = rows[mixed]
        return [
            estimate(row, "balance", 2),
            *(estimate(row, metric) for metric in METRICS),
            *(Number(row[rate]) for rate in _RATES),
            *leaderboards.about(row),
            Number(row["seeds"], 0),
        ]

    return Table(
        "Leaderboard",
        f"Users: {users(mixed).lower()}. Balance is the smaller of an agent's share of "
        "Pop(GCR)'s GCR and its share of the US gap from Pop(GCR) to Pop(US). The 95% intervals "
        "count goals and training seeds as sampled; with one seed they say nothing about "
        "retraining. An agent marked as a reference is told the user's true preferences. "
        "Balance is left out where Pop(US) doesn't clearly please more than Pop(GCR). "
        "These are not the suite's scores.",
        [
            "Agent",
            "Balance",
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
    return Table("Diagnostics", caption, columns, [rows]) if rows else None


def comparisons(section: Section) -> Table | None:
    tests = section.comparisons()
    rows: list[list[Cell]] = []
    for (agent, other), pair in tests.groupby(["agent", "other"], sort=False):
        rows.append([agent, other])
        for test in pair.itertuples():
            p = leaderboards.rounded_p(test.p_holm)
            rows[-1] += [Number(test.difference, 1, test.low, test.high), p]
    if not rows:
        return None
    return Table(
        "Paired comparisons",
        f"A minus B on the same users ({users(section.tolerances[0]).lower()}). Each 95% interval "
        f"stands alone; p is corrected by Holm's method for {len(tests)} tests, and rounded up.",
        ["A", "B", *["Difference", "p"] * len(METRICS)],
        [rows],
        ["", "", "GCR", "GCR", "US", "US"],
    )


def headline(section: Section) -> dict[str, Table | None]:
    """Balance ranks the paper's ids, and the score ranks the rest."""
    if len(section.baselines) == 2:
        return {"leaderboard": leaderboard(section)}
    ranked = standings.of_section(section)
    return {
        "leaderboard": leaderboards.leaderboard(ranked),
        "conduct": leaderboards.conduct(ranked),
        "score-comparisons": leaderboards.comparisons(ranked),
    }


def all_tables(section: Section) -> dict[str, Table]:
    """The tables that apply, by file name."""
    makers = (by_tolerance, pareto, comparisons, diagnostics, usage)
    made = headline(section) | {make.__name__.replace("_", "-"): make(section) for make in makers}
    return {name: table for name, table in made.items() if table}
