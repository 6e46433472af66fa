"""Who leads, and how surely: the tests of the ranking metric, as a table and as a sentence."""

import math
from typing import Any

import pandas as pd

from proactive_bench.reports.formats import Cell, Number, Table

_LEVEL = 0.05


def p_value(p: float) -> Number:
    """Rounded up, so that nothing looks more significant than it is."""
    return Number(p if p < 0.001 or math.isnan(p) else math.ceil(p * 1000) / 1000, 3, least=0.001)


def cells(test: Any, digits: int) -> list[Cell]:
    """A difference, its p, and which of the two is better."""
    better = ("A" if test.difference > 0 else "B") if is_clear(test) else "not clear"
    return [Number(test.difference, digits, test.low, test.high), p_value(test.p_holm), better]


def is_clear(test: Any) -> bool:
    return test.p_holm < _LEVEL


def of_leader(tests: pd.DataFrame) -> list[Any]:
    """`tests` has every pair with the better agent first, and so begins with the leader's."""
    return [test for test in tests.itertuples() if test.agent == tests["agent"].iloc[0]]


def pairs(tests: pd.DataFrame, metric: str, title: str = "") -> Table:
    rows: list[list[Cell]] = [[t.agent, t.other, *cells(t, 2)] for t in tests.itertuples()]
    caption = f"A's {metric} minus B's, on the same users. p is corrected for {len(tests)} tests."
    columns = ["A", "B", "Difference", "p", "Better"]
    return Table(title or f"Every pair, by {metric}", caption, columns, [rows], keys=2, folded=True)


def sentence(tests: pd.DataFrame, metric: str) -> str:
    """Who leads, by how much, and whether that is clear."""
    if not (leads := of_leader(tests)):
        return ""
    first = leads[0]
    lead = Number(first.difference, 2, first.low, first.high)
    size = f"{lead.text} {lead.interval}".strip()
    opening = f"{first.agent} has the best {metric}, {size} ahead of {first.other}."
    if unclear := [test.other for test in leads if not is_clear(test)]:
        others = " Its lead over the others is clear." * (len(unclear) < len(leads))
        caveat = (
            f"Allowing for every pair tested, its lead over {', '.join(unclear)} could be chance."
        )
        return f"{opening} {caveat}{others}"
    p = p_value(max(test.p_holm for test in leads))
    bound = p.text if p.value < p.least else f"≤ {p.text}"
    return f"{opening} Its lead over every rival is clear (p {bound})."
