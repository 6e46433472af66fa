"""One table, as terminal text, Markdown or LaTeX. Users' text stays text in each."""

import itertools
import math
import re
import unicodedata
from typing import NamedTuple

from proactive_gym._support.terminal import printable


class Number(NamedTuple):
    """A figure, with its interval if it has one."""

    value: float
    digits: int = 1
    low: float = math.nan
    high: float = math.nan

    @property
    def text(self) -> str:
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

    @property
    def spans(self) -> list[tuple[str, int]]:
        return [(name, len(list(same))) for name, same in itertools.groupby(self.groups or ())]

    @property
    def numeric(self) -> list[bool]:
        return [isinstance(cell, Number) for cell in self.blocks[0][0]]


def _inline(cell: Cell) -> str:
    return printable(cell) if isinstance(cell, str) else f"{cell.text} {cell.interval}".strip()


def _width(text: str) -> int:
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
    widths = [max(map(_width, column)) for column in columns]

    def line(cells: list[str]) -> str:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True)]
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
    groups = table.groups or [""] * len(table.columns)
    header = [
        markdown_text(" ".join(pair).strip()) for pair in zip(groups, table.columns, strict=True)
    ]
    rows = [
        [markdown_text(cell) if isinstance(cell, str) else _inline(cell) for cell in row]
        for row in itertools.chain(*table.blocks)
    ]
    rule = ["---:" if right else "---" for right in table.numeric]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, rule, *rows])


_LATEX = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "&%$#_{}"},
        # After \\, a bracket or a star would be read as its argument.
        **{letter: f"{{{letter}}}" for letter in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def _latex(cell: Cell) -> str:
    if isinstance(cell, str):
        return printable(cell).translate(_LATEX)
    if not cell.interval:
        return cell.text if math.isnan(cell.value) else f"${cell.text}$"
    up, down = cell.spell(cell.high - cell.value), cell.spell(cell.value - cell.low)
    return f"${cell.text}^{{+{up}}}_{{-{down}}}$"


def to_latex(table: Table) -> str:
    """A booktabs `tabular`, to be \\input inside the paper's own `table`."""

    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    alignment = "".join("r" if right else "l" for right in table.numeric)
    lines = [
        f"% {printable(table.caption)}",
        r"{\renewcommand{\arraystretch}{1.25}%",  # room for the intervals
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
    ]
    if table.groups:
        lines.append(
            line([rf"\multicolumn{{{n}}}{{c}}{{{_latex(name)}}}" for name, n in table.spans])
        )
        ends = itertools.accumulate(n for _, n in table.spans)
        ruled = [
            (end - n + 1, end) for (name, n), end in zip(table.spans, ends, strict=True) if name
        ]
        lines.append(" ".join(rf"\cmidrule(lr){{{first}-{last}}}" for first, last in ruled))
    lines.append(line(list(map(_latex, table.columns))))
    for block in table.blocks:
        lines += [r"\midrule", *(line(list(map(_latex, row))) for row in block)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", ""])
