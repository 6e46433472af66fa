"""One table, as terminal text, Markdown or a spreadsheet's rows. Users' text stays text."""

import itertools
import math
import re
import unicodedata
from typing import NamedTuple

from proactive_gym.utils.terminal import printable


class Number(NamedTuple):
    """A figure, with its interval if it has one."""

    value: float
    digits: int = 1
    low: float = math.nan
    high: float = math.nan
    least: float = -math.inf  # A value under this is shown as less than it.

    @property
    def text(self) -> str:
        if self.value < self.least:
            return f"< {self.spell(self.least)}"
        return "n/a" if math.isnan(self.value) else self.spell(self.value)

    @property
    def interval(self) -> str:
        return "" if math.isnan(self.low) else f"[{self.spell(self.low)}, {self.spell(self.high)}]"

    def spell(self, value: float) -> str:
        return f"{value:z.{self.digits}f}"


Cell = str | Number


class Table(NamedTuple):
    title: str
    caption: str
    columns: list[str]
    blocks: list[list[list[Cell]]]  # rows, in groups with a rule between them
    groups: list[str] | None = None  # a heading above each column; equal neighbours share one
    keys: int = 1  # how many of the first columns say whose row it is
    verdict: str = ""  # What it shows, in a sentence.
    folded: bool = False  # A page shows it only when asked.

    @property
    def headings(self) -> list[str]:
        groups = self.groups or [""] * len(self.columns)
        return [" ".join(pair).strip() for pair in zip(groups, self.columns, strict=True)]

    @property
    def spans(self) -> list[tuple[str, int]]:
        return [(name, len(list(same))) for name, same in itertools.groupby(self.groups or ())]

    @property
    def numeric(self) -> list[bool]:
        return [isinstance(cell, Number) for cell in self.blocks[0][0]]


def _inline(cell: Cell) -> str:
    return printable(cell) if isinstance(cell, str) else f"{cell.text} {cell.interval}".strip()


def width_of(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _stacked(row: list[Cell]) -> list[list[str]]:
    """A row with its intervals on a second line, which halves its width."""
    above = [printable(cell) if isinstance(cell, str) else cell.text for cell in row]
    below = [
        "" if isinstance(cell, str) else cell.interval.strip("[]").replace(", ", "-")
        for cell in row
    ]
    return [above, below] if any(below) else [above]


def to_text(table: Table) -> str:
    blocks = [
        [
            line
            for row in block
            for line in (_stacked(row) if table.groups else [list(map(_inline, row))])
        ]
        for block in table.blocks
    ]
    header = list(map(printable, table.columns))
    columns = zip(header, *itertools.chain(*blocks), strict=True)
    widths = [max(map(width_of, column)) for column in columns]

    def line(cells: list[str]) -> str:
        gaps = [" " * (width - width_of(cell)) for cell, width in zip(cells, widths, strict=True)]
        parts = zip(cells, gaps, table.numeric, strict=True)
        return "  ".join(gap + cell if right else cell + gap for cell, gap, right in parts).rstrip()

    lines, remaining = [], iter(widths)
    if table.groups:
        rooms = [sum(itertools.islice(remaining, n)) + 2 * (n - 1) for _, n in table.spans]
        names = [name.rjust(room) for (name, _), room in zip(table.spans, rooms, strict=True)]
        lines.append("  ".join(names))
    lines.append(line(header))
    for block in blocks:
        lines += ["-" * (sum(widths) + 2 * len(widths) - 2), *map(line, block)]
    return "\n".join(lines)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", printable(text))


def to_markdown(table: Table) -> str:
    header = list(map(markdown_text, table.headings))
    rows = [
        [markdown_text(cell) if isinstance(cell, str) else _inline(cell) for cell in row]
        for row in itertools.chain(*table.blocks)
    ]
    rule = ["---:" if right else "---" for right in table.numeric]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, rule, *rows])


def to_rows(table: Table) -> tuple[list[str], list[list[str | float]]]:
    """For a spreadsheet: the header, and unrounded rows with an interval's ends in columns."""
    rows = list(itertools.chain(*table.blocks))
    header: list[str] = []
    columns: list[list[str | float]] = []
    for name, cells in zip(table.headings, zip(*rows, strict=True), strict=True):
        has_interval = any(isinstance(cell, Number) and cell.interval for cell in cells)
        for part in ("value", "low", "high")[: 1 + 2 * has_interval]:
            header.append(name if part == "value" else f"{name} {part}")
            columns.append(
                [cell if isinstance(cell, str) else getattr(cell, part) for cell in cells]
            )
    return header, [list(row) for row in zip(*columns, strict=True)]
