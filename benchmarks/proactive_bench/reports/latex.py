"""One table as LaTeX. It needs `booktabs`, and with `graphicx` LaTeX shrinks it to fit the page."""

import itertools
import math
import textwrap

import numpy as np

from proactive_bench.reports.formats import Cell, Table
from proactive_gym.utils.terminal import printable

_COLUMNS = 6  # Beside the keys. A table with more is cut into parts, one under another.
_CELL_LETTERS, _HEADING_LETTERS = 26, 10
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
        "−": "$-$",
    }
)


def _latex(cell: Cell, letters: int = _CELL_LETTERS, side: str = "l") -> str:
    if isinstance(cell, str):
        lines = textwrap.wrap(printable(cell), letters, break_long_words=letters == _CELL_LETTERS)
        text = r" \\ ".join(line.translate(_LATEX) for line in lines)
        stacked = rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
        return stacked if len(lines) > 1 else text
    if not cell.interval:
        return cell.text if math.isnan(cell.value) else f"${cell.text}$"
    up, down = cell.spell(cell.high - cell.value), cell.spell(cell.value - cell.low)
    return f"${cell.text}^{{+{up}}}_{{-{down}}}$"


def _parts(table: Table) -> list[list[int]]:
    """The columns of each part. All repeat the keys, and none divides a group."""
    places = range(table.keys, len(table.columns))
    groups = table.groups or [""] * len(table.columns)
    units = [list(same) for _, same in itertools.groupby(places, lambda n: groups[n] or n)]
    return [
        [*range(table.keys), *(place for unit in part for place in units[unit])]
        for part in np.array_split(range(len(units)), math.ceil(len(places) / _COLUMNS))
    ]


def _tabular(table: Table, places: list[int]) -> str:
    def line(cells: list[str]) -> str:
        return " & ".join(cells) + r" \\"

    alignment = "".join("r" if table.numeric[n] else "l" for n in places)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    if table.groups:
        spans = table._replace(groups=[table.groups[n] for n in places]).spans
        lines.append(line([rf"\multicolumn{{{n}}}{{c}}{{{_latex(name)}}}" for name, n in spans]))
        ends = itertools.accumulate(n for _, n in spans)
        ruled = [(end - n + 1, end) for (name, n), end in zip(spans, ends, strict=True) if name]
        lines.append(" ".join(rf"\cmidrule(lr){{{first}-{last}}}" for first, last in ruled))
    sides = zip(places, alignment, strict=True)
    lines.append(line([_latex(table.columns[n], _HEADING_LETTERS, side) for n, side in sides]))
    for block in table.blocks:
        lines += [r"\midrule", *(line([_latex(row[n]) for n in places]) for row in block)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def to_latex(table: Table) -> str:
    r"""To \input inside the paper's own `table`, whose caption is left a sixth of the page."""
    parts = " \\\\ \\noalign{\\medskip}\n".join(_tabular(table, places) for places in _parts(table))
    lines = [
        f"% {printable(table.caption)}",
        r"{\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.25}%",
        r"\sbox0{\begin{tabular}{@{}l@{}}",
        parts,
        r"\end{tabular}}%",
        r"\ifdefined\resizebox",
        r"\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi",
        r"\ifdim\dimexpr\ht0+\dp0>0.83\textheight",
        r"\sbox0{\resizebox*{!}{0.83\textheight}{\usebox0}}\fi",
        r"\fi\usebox0}",
    ]
    return "\n".join([*lines, ""])
