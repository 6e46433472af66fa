"""One table as LaTeX that fits a paper's width, and needs only `booktabs`."""

import itertools
import math
import re

from proactive_bench.reports.formats import Cell, Table, width_of
from proactive_gym.utils.terminal import printable

# In points, at \footnotesize. The page is the article class's, the narrowest of the usual ones.
_PAGE, _LETTER, _SCRIPT, _GAP = 345, 4.3, 3.6, 6
_LONGEST = 22  # letters, past which a cell wraps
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
        text = printable(cell)
        if width_of(text) <= _LONGEST:
            return text.translate(_LATEX)
        pieces = (piece.translate(_LATEX) for piece in re.findall(r"\w{1,15}\W{0,2}|.", text))
        breakable = r"\allowbreak{}".join(pieces)
        return rf"\parbox[t]{{{_LONGEST * _LETTER:.0f}pt}}{{\raggedright {breakable}\strut}}"
    if not cell.interval:
        return cell.text if math.isnan(cell.value) else f"${cell.text}$"
    up, down = cell.spell(cell.high - cell.value), cell.spell(cell.value - cell.low)
    return f"${cell.text}^{{+{up}}}_{{-{down}}}$"


def _points(cell: Cell) -> float:
    if isinstance(cell, str):
        capitals = sum(map(str.isupper, cell)) / 2
        return _LETTER * min(width_of(printable(cell)) + capitals, _LONGEST + 2)
    scripts = len(cell.spell(cell.high - cell.low)) + 2 if cell.interval else 0
    return _LETTER * (len(cell.text) + (cell.value < 0)) + _SCRIPT * scripts


def _parts(table: Table) -> list[list[int]]:
    """The columns of as many tables, one under another, as it takes. Each repeats the keys."""
    columns = zip(table.columns, *itertools.chain(*table.blocks), strict=True)
    widths = [_GAP + max(map(_points, column)) for column in columns]
    keys, groups = list(range(table.keys)), table.groups or [""] * len(widths)
    parts, room = [], 0.0
    for _, same in itertools.groupby(range(table.keys, len(widths)), lambda n: groups[n] or n):
        places = list(same)
        needed = max(sum(widths[n] for n in places), _GAP + _points(groups[places[0]]))
        if needed > room:
            parts.append(list(keys))
            room = _PAGE - sum(widths[: table.keys])
        parts[-1] += places
        room -= needed
    return parts or [keys]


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
    lines.append(line([_latex(table.columns[n]) for n in places]))
    for block in table.blocks:
        lines += [r"\midrule", *(line([_latex(row[n]) for n in places]) for row in block)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _briefly(table: Table) -> Table:
    """With the winner of a pair as "A" or "B", since its name again would take a third column."""

    def brief(row: list[Cell]) -> list[Cell]:
        headings = dict(zip(row[:2], table.columns, strict=False))
        cells = zip(table.columns, row, strict=True)
        return [headings.get(cell, cell) if name == "Better" else cell for name, cell in cells]

    return table._replace(blocks=[list(map(brief, block)) for block in table.blocks])


def to_latex(table: Table) -> str:
    r"""To \input inside the paper's own `table`. With graphicx, it also shrinks to fit a column."""
    table = _briefly(table)
    parts = " \\\\ \\noalign{\\medskip}\n".join(_tabular(table, places) for places in _parts(table))
    lines = [
        f"% {printable(table.caption)}",
        r"{\footnotesize\setlength{\tabcolsep}{3pt}\renewcommand{\arraystretch}{1.25}%",
        r"\sbox0{\begin{tabular}{@{}l@{}}",
        parts,
        r"\end{tabular}}%",
        r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
        r"\usebox0}",
    ]
    return "\n".join([*lines, ""])
