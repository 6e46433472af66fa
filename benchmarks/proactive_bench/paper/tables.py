"""The paper's two tables beside its published figures, and the table of claims."""

from typing import Any

import pandas as pd

from proactive_bench.paper import published
from proactive_bench.paper.verdicts import HELD, Claim
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.reports.tables import estimate, users
from proactive_bench.results import OBJECTIVES

_PAPER = "↳ the paper, on film"


def beside_published(table: Table, title: str) -> Table:
    """A table in Table 1's layout, with the paper's row under each agent that it has."""
    rows: list[list[Cell]] = []
    for row in table.blocks[0]:
        rows.append(row)
        if figures := published.TABLE_1.get(str(row[0])):
            rows.append([_PAPER, *(Number(figure, 2) for figure in figures)])
    return table._replace(title=title, blocks=[rows, *table.blocks[1:]])


def table_2(measured: dict[str, list[dict[str, Any]]]) -> Table:
    """From I-Pro's summary rows under each condition, with a row a tolerance."""
    names = ("GCR", "US", "Goal weight", "Its SD")
    blocks = []
    for name, (column, figures) in zip(names, published.TABLE_2.items(), strict=True):
        block: list[list[Cell]] = [
            [
                f"{name}, {condition}",
                *(
                    estimate(r, column) if column in OBJECTIVES else Number(r[column], 2)
                    for r in rows
                ),
            ]
            for condition, rows in measured.items()
        ]
        block.append([_PAPER, *(Number(figure, 2) for figure in figures)])
        blocks.append(block)
    return Table(
        "Table 2: I-Pro by tolerance",
        "Trained on mixed users. The goal weight's mean and standard deviation are over all turns.",
        ["", *(users(row["tolerance"]) for row in next(iter(measured.values())))],
        blocks,
    )


def claims(judged: list[Claim]) -> Table:
    rows: list[list[Cell]] = []
    for claim in judged:
        row: list[Cell] = [claim.source, claim.text, claim.verdict]
        if claim.checks:
            check, held = claim.deciding, sum(each.verdict == HELD for each in claim.checks)
            count = f" ({held} of {len(claim.checks)} held)" if len(claim.checks) > 1 else ""
            value, low, high, _ = check.measured
            row += [check.what + count, Number(value, check.digits, low, high)]
        else:
            row += [claim.obstacle, ""]
        rows.append(row)
    return Table(
        "The paper's claims",
        "A claim held if the 95% interval of every difference that it implies lies on the claimed "
        "side of 0, and is reversed if any lies on the other side. The weakest one is shown.",
        ["Where", "Claim", "Verdict", "Decided by", "Measured"],
        [rows],
    )


def checks(judged: list[Claim]) -> pd.DataFrame:
    """Every check of every claim, unrounded."""
    return pd.DataFrame(
        {
            "source": claim.source,
            "claim": claim.text,
            "verdict": claim.verdict,
            "check": check.what,
            "claimed_sign": check.sign,
            **check.measured._asdict(),
            "check_verdict": check.verdict,
        }
        for claim in judged
        for check in claim.checks
    )
