"""Who leads, and how surely: the tests of the ranking metric, as a table and as a sentence."""

import math
from typing import Any

import pandas as pd

from proactive_bench.reports.formats import Cell, Number, Table

_LEVEL = 0.05
UNCLEAR = "not clear"


def p_value(p: float) -> Number:
    """Rounded up, so that nothing looks more significant than it is."""
    return Number(p if p < 0.001 or math.isnan(p) else math.ceil(p * 1000) / 1000, 3, least=0.001)


def cells(test: Any, digits: int) -> list[Cell]:
    """A difference, its p, and which of the two is better."""
    better = (
        (test.agent if test.difference > 0 else test.other) if test.p_holm < _LEVEL else UNCLEAR
    )
    return [Number(test.difference, digits, test.low, test.high), p_value(test.p_holm), better]


def table(tests: pd.DataFrame, metric: str) -> Table | None:
    """`tests` has every pair with the better agent first, and so begins with the leader's."""
    if tests.empty:
        return None
    ours = tests[tests["agent"] == tests["agent"].iloc[0]]
    rows: list[list[Cell]] = [
        [test.agent, test.other, *cells(test, 2)] for test in ours.itertuples()
    ]
    caption = (
        f"The leader's {metric} minus each rival's, on the same users. p is corrected for all "
        f"{len(tests)} pairs of agents, since any of them might have led."
    )
    columns = ["Leader", "Rival", f"Lead in {metric}", "p", "Better"]
    return Table("Is the lead real?", caption, columns, [rows], keys=2)


def sentence(tests: Table | None) -> str:
    """From that table."""
    if tests is None:
        return ""
    rows: Any = tests.blocks[0]
    leader, second, lead, *_ = rows[0]
    metric = tests.columns[2].removeprefix("Lead in ")
    opening = (
        f"{leader} has the best {metric}, {lead.text} {lead.interval}".strip()
        + f" ahead of {second}."
    )
    if unclear := [row[1] for row in rows if row[4] == UNCLEAR]:
        others = " Its lead over the others is clear." * (len(unclear) < len(rows))
        doubt = (
            f"Allowing for every pair tested, its lead over {', '.join(unclear)} could be chance."
        )
        return f"{opening} {doubt}{others}"
    p = max((row[3] for row in rows), key=lambda each: each.value).text
    return f"{opening} Its lead over every rival is clear (p {p if '<' in p else f'≤ {p}'})."
