"""The same agents in several sections, and whether their order is the same in all."""

import itertools
import math
from collections.abc import Mapping

from proactive_bench.paper.claims import versus
from proactive_bench.paper.verdicts import HELD, REVERSED
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.reports.tables import by_balance, estimate
from proactive_bench.results import OBJECTIVES, Section

# Their balance is 0 or close to it by construction, so their order by it is noise.
_UNRANKED = ("random", "pop-gcr", "pop-us")


def across(sections: Mapping[str, Section], metric: str) -> Table:
    """A row for each agent and a column for each section."""
    columns = [section.rows() for section in sections.values()]
    digits, name = (2, "Balance") if metric == "balance" else (1, metric.upper())
    rows: list[list[Cell]] = [
        [
            f"{agent} (reference)" if row["role"] == "oracle" else agent,
            *(estimate(column[agent], metric, digits) for column in columns),
        ]
        for agent, row in columns[0].items()
    ]
    caption = "Shipped weights and scripts, on mixed users, with 95% intervals."
    return Table(f"{name} under each simulator", caption, ["Agent", *sections], [rows])


def ranking(section: Section) -> list[str]:
    """Agents by balance. There is none where Pop(US) pleases no more than Pop(GCR)."""
    rows = (row for row in by_balance(section) if not math.isnan(row["balance"]))
    return [r["agent"] for r in rows if r["role"] == "agent" and r["agent"] not in _UNRANKED]


def leads(section: Section, metric: str) -> set[tuple[str, str]]:
    """Each (winner, loser) whose paired 95% interval leaves out 0."""
    agents = [name for name, runs in section.agents.items() if runs[0].role == "agent"]
    found = set()
    for first, second in itertools.combinations(agents, 2):
        verdict = versus(section, metric, first, second).verdict
        if verdict in (HELD, REVERSED):
            found.add((first, second) if verdict == HELD else (second, first))
    return found


def order(sections: Mapping[str, Section]) -> Table:
    """Each section against the first."""
    found = {
        name: [leads(each, metric) for metric in OBJECTIVES] for name, each in sections.items()
    }
    first = next(iter(sections))
    rows: list[list[Cell]] = []
    for name, section in sections.items():
        flips = [
            f"{metric.upper()}: {winner} passes {loser}"
            for metric, now, before in zip(OBJECTIVES, found[name], found[first], strict=True)
            for winner, loser in sorted(now)
            if (loser, winner) in before
        ]
        ranked = " > ".join(ranking(section)) or "n/a"
        rows.append([name, ranked, Number(len(flips), 0), "; ".join(flips)])
    return Table(
        "Does the order survive?",
        "A lead is clear if its paired 95% interval leaves out 0. Of the "
        f"{sum(map(len, found[first]))} clear leads on GCR or US under {first}, one is reversed "
        "if it is clear the other way.",
        ["Preset", "Order by balance", "Leads reversed", "Which"],
        [rows],
    )
