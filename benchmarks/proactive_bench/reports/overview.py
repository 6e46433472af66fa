"""What spans a report's sections. Nothing is averaged over them, except a suite's tracks."""

import json
import math
from collections import defaultdict

import pandas as pd

from proactive_bench.reports import leaderboards, leads
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.reports.leaderboards import estimate
from proactive_bench.reports.tables import Ranking
from proactive_bench.results import OBJECTIVES, Row, Section
from proactive_bench.standings import Standings


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def varied(sections: list[Section]) -> str:
    """The agents, worlds and conditions, and the settings in which one world's sections differ."""
    by_world, values = defaultdict(list), defaultdict(dict)  # type: ignore[var-annotated]
    for section in sections:
        record = section.first.record
        by_world[section.world].append(record["settings"] | {"episodes": record["episodes"]})
    for records in by_world.values():
        for key, column in pd.DataFrame(records, dtype=object).items():
            spelt = dict.fromkeys(
                "default" if v != v else json.dumps(v, ensure_ascii=False) for v in column
            )
            values[key] |= spelt if len(spelt) > 1 else {}
    agents = {row["agent"] for section in sections for row in section.defaults()}
    conditions = len({section.condition for section in sections})
    text = f"{_count(len(agents), 'agent')} on {_count(len(by_world), 'world')} "
    text += f"({', '.join(by_world)})" + f", under {conditions} conditions" * (conditions > 1)
    changes = "; ".join(f"{key} ({', '.join(each)})" for key, each in values.items() if each)
    return f"{text}. Varied: {changes}." if changes else f"{text}."


def suite_tables(tracks: list[Standings], folded: bool) -> dict[str, Table | None]:
    """`tracks` ends with their mean."""
    table, tests = leaderboards.suite(tracks), tracks[-1].comparisons()
    if not table:
        return {}
    verdict = leads.sentence(tests, "mean score")
    where = f"Over {', '.join(track.world for track in tracks[:-1])}"
    return {
        "": table._replace(verdict=verdict and f"{where}: {verdict}", folded=folded),
        "-comparisons": leads.pairs(tests, "mean score", f"{table.title}: every pair"),
    }


def side_by_side_tables(rankings: list[Ranking], folded: bool) -> dict[str, Table]:
    """Of sections that are ranked by one metric."""
    first, sections = rankings[0], [each.section for each in rankings]
    scores = _grid(sections, [each.rows for each in rankings], first.metric, first.digits)
    caption = f"{first.definition} Brackets hold 95% intervals."
    return {
        "-leads": _leaders(rankings)._replace(folded=folded),
        "": scores._replace(title=f"Side by side: {first.heading}", caption=caption, folded=folded),
    }


def objective_tables(sections: list[Section]) -> dict[str, Table]:
    """GCR and US, which every section has."""
    rows = [section.defaults() for section in sections]
    caption = "Each agent at its default setting, with 95% intervals."
    return {
        f"side-by-side-{metric}": _grid(sections, rows, metric, 1)._replace(
            title=f"Side by side: {metric.upper()}", caption=caption, folded=True
        )
        for metric in OBJECTIVES
    }


def _grid(sections: list[Section], rows: list[list[Row]], metric: str, digits: int) -> Table:
    """Sections by agents, with the more numerous of the two running down."""
    found = [{leaderboards.label(r): estimate(r, metric, digits) for r in each} for each in rows]
    agents = list(dict.fromkeys(agent for each in found for agent in each))
    lines: list[list[Cell]] = [["Agent", *agents]]
    for section, each in zip(sections, found, strict=True):
        lines.append([section.title, *(each.get(agent, Number(math.nan)) for agent in agents)])
    if len(agents) > len(sections):
        lines = [list(column) for column in zip(*lines, strict=True)]
    else:
        lines[0][0] = "Where"
    return Table("", "", list(map(str, lines[0])), [lines[1:]] if agents else [])


def _leaders(rankings: list[Ranking]) -> Table:
    metric, by_leader = rankings[0].metric, defaultdict(list)
    rows: list[list[Cell]] = []
    for ranking in rankings:
        if tests := leads.of_leader(ranking.tests):
            first, p = tests[0], max(test.p_holm for test in tests)
            lead = Number(first.difference, ranking.digits, first.low, first.high)
            rows.append([ranking.section.title, first.agent, lead, first.other, leads.p_value(p)])
            by_leader[first.agent].append((lead, all(map(leads.is_clear, tests))))
    sentences = []
    for agent, found in by_leader.items():
        sizes, clear = zip(*sorted(found), strict=True)
        size = " to ".join(dict.fromkeys([sizes[0].text, sizes[-1].text]))
        sentences.append(
            f"{agent} has the best {metric} in {len(found)} of {_count(len(rows), 'case')}, "
            f"by {size}, and its lead is clear in {sum(clear) or 'none'}."
        )
    caption = (
        f"The leader's {metric} minus the second's, on the same users. p is the largest of its "
        "tests against each rival there. Under 0.05, its lead is clear."
    )
    columns = ["Where", "Leader", "Lead", "Second", "p"]
    return Table("Who leads where", caption, columns, [rows], verdict=" ".join(sentences))
