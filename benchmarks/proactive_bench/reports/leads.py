"""Who leads, and how surely: the tests of the ranking metric, as a table and as a sentence."""

import math
from typing import Any

import pandas as pd

from proactive_bench.reports.formats import Cell, Number, Table, Winner

_LEVEL = 0.05
UNCLEAR = "not clear"


def p_value(p: float) -> Number:
    """Rounded up, so that nothing looks more significant than it is."""
    return Number(p if p < 0.001 or math.isnan(p) else math.ceil(p * 1000) / 1000, 3, least=0.001)


def cells(test: Any, digits: int) -> list[Cell]:
    """A difference, its p, and which of the two is better."""
    winner = Winner(test.agent if test.difference > 0 else test.other)
    better = winner if _is_clear(test) else UNCLEAR
    return [Number(test.difference, digits, test.low, test.high), p_value(test.p_holm), better]


def _is_clear(test: Any) -> bool:
    return test.p_holm < _LEVEL


def _leaders(tests: pd.DataFrame) -> list[Any]:
    """`tests` has every pair with the better agent first, and so begins with the leader's."""
    return [test for test in tests.itertuples() if test.agent == tests["agent"].iloc[0]]


def table(tests: pd.DataFrame, metric: str) -> Table | None:
    rows: list[list[Cell]] = [[t.agent, t.other, *cells(t, 2)] for t in _leaders(tests)]
    if not rows:
        return None
    caption = (
        f"The leader's {metric} minus each rival's, on the same users. p is corrected for all "
        f"{len(tests)} pairs of agents, since any of them might have led."
    )
    columns = ["Leader", "Rival", f"Lead in {metric}", "p", "Better"]
    verdict = sentence(tests, metric)
    return Table("Is the lead real?", caption, columns, [rows], keys=2, verdict=verdict)


def sentence(tests: pd.DataFrame, metric: str) -> str:
    """Who leads, by how much, and whether that is clear."""
    if not (leads := _leaders(tests)):
        return ""
    first = leads[0]
    lead = Number(first.difference, 2, first.low, first.high)
    size = f"{lead.text} {lead.interval}".strip()
    opening = f"{first.agent} has the best {metric}, {size} ahead of {first.other}."
    if unclear := [test.other for test in leads if not _is_clear(test)]:
        others = " Its lead over the others is clear." * (len(unclear) < len(leads))
        caveat = (
            f"Allowing for every pair tested, its lead over {', '.join(unclear)} could be chance."
        )
        return f"{opening} {caveat}{others}"
    p = p_value(max(test.p_holm for test in leads))
    bound = p.text if p.value < p.least else f"≤ {p.text}"
    return f"{opening} Its lead over every rival is clear (p {bound})."
