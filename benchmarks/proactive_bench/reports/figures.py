"""A report's figures, as narrow as a phone or a paper's column. An agent keeps one look in all."""

import functools
import io
import os
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib
import numpy as np
import textalloc
from fontTools.ttLib import TTFont
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, MaxNLocator
from pylopdf_fonts_zh_cn import sans_path

from proactive_bench.reports.formats import width_of
from proactive_bench.reports.tables import at_defaults
from proactive_bench.results import OBJECTIVES, Row, Section
from proactive_gym.utils.files import write_bytes
from proactive_gym.utils.terminal import printable

# First Okabe and Ito's, which colour-blind readers tell apart, then enough for the whole zoo.
# Their number is coprime to the markers'.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333", "#8C6D31"),
    *("#882255", "#999933", "#332288", "#999999", "#44AA99", "#AA4499"),
    *("#117733", "#CC6677", "#5D3A9B", "#B2182B", "#006D77"),
)
MARKERS = "os^DvPX*p"
_DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (4, 1, 1, 1)))
_WIDTH, _LINE = 4.7, 0.19  # In inches.
_TITLE_LETTERS, _LEGEND_LETTERS = 55, 25
_STYLE: dict[Any, Any] = {
    "font.family": ["DejaVu Plain", "Noto Sans SC"],
    "font.size": 9.5,
    "legend.fontsize": 9,
    "text.parse_math": False,  # a name with two dollar signs is not a formula
    "text.usetex": False,
    "pdf.fonttype": 42,  # conferences refuse Type 3 fonts
    "svg.hashsalt": "proactive",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "lines.linewidth": 1.3,
    "lines.markersize": 5,
    "legend.frameon": False,
    "figure.constrained_layout.w_pad": 0.08,
}
_NO_DATE: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def chinese_letters(text: str) -> set[str]:
    return {letter for letter in set(text) if width_of(letter) == 2}


@functools.cache
def _add_fonts() -> TemporaryDirectory[str]:
    """The Chinese font, and DejaVu Sans without its tables of ligatures and positions.

    Each PDF would read those tables again, which takes longer than drawing it.
    """
    folder = TemporaryDirectory(ignore_cleanup_errors=True)
    source = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
    with TTFont(source, recalcTimestamp=False) as font:
        del font["GSUB"], font["GPOS"]
        font.save(path := os.path.join(folder.name, "plain.ttf"))
    plain = font_manager.FontEntry(fname=path, name="DejaVu Plain", weight=400, size="scalable")
    font_manager.fontManager.ttflist.append(plain)
    font_manager.fontManager.addfont(sans_path())
    return folder  # The cache keeps it until the process ends.


@contextmanager
def style() -> Iterator[None]:
    """The project's look, as a context or a decorator."""
    _add_fonts()
    with matplotlib.rc_context(_STYLE):
        yield


@style()
def render(figure: Figure, kind: str) -> bytes:
    """The figure as "pdf", "svg" or "png"."""
    buffer = io.BytesIO()
    # Matplotlib embeds the Chinese font wrongly as Type 42, so figures that need it use Type 3.
    chinese = any(chinese_letters(text.get_text()) for text in figure.findobj(Text))
    with warnings.catch_warnings(), matplotlib.rc_context({"pdf.fonttype": 3} if chinese else {}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=kind, dpi=200, metadata=_NO_DATE.get(kind))
    return buffer.getvalue()


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    write_bytes(path, render(figure, Path(path).suffix[1:]))


def _looks(sections: Iterable[Section]) -> dict[str, dict[str, Any]]:
    """Line properties for each agent that isn't just a point on another's frontier."""
    looks = {}
    for section in sections:
        shown = {row["agent"]: row["role"] for row in section.defaults()}
        order = list(dict.fromkeys([*section.cast, *shown]))
        for name, role in shown.items():
            number = order.index(name)
            looks[name] = {
                "color": COLOURS[number % len(COLOURS)],
                "marker": MARKERS[number % len(MARKERS)],
                "linestyle": _DASHES[number % len(_DASHES)],
                **({"markerfacecolor": "white"} if role == "oracle" else {}),
            }
    return looks


def _canvas(
    title: str, looks: dict[str, dict[str, Any]], height: float, panels: int = 1
) -> tuple[Figure, list[Axes]]:
    """Panels one above another, of `height` in all, between a title and a legend.

    The margins are fixed, since a layout engine would draw every figure twice more.
    """
    labels = [
        textwrap.wrap(
            printable(name) + " (reference)" * ("markerfacecolor" in look), _LEGEND_LETTERS
        )
        for name, look in looks.items()
    ]
    half, heading = (len(labels) + 1) // 2, textwrap.wrap(printable(title), _TITLE_LETTERS)
    below = 0.6 + _LINE * max(sum(map(len, column)) for column in (labels[:half], labels[half:]))
    total = below + height + 0.15 + _LINE * len(heading)
    figure = Figure(figsize=(_WIDTH, total))
    figure.suptitle("\n".join(heading), y=1 - 0.06 / total, size=10.5)
    handles = [Line2D([], [], **look) for look in looks.values()]
    legend = figure.legend(
        handles, [" "] * len(labels), loc="lower center", ncols=2, columnspacing=1, borderaxespad=0
    )
    # Set afterwards, since Matplotlib may drop a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text("\n".join(label))
    margins = {"left": 0.14, "right": 0.97, "bottom": below / total}
    grid = figure.add_gridspec(panels, 1, top=(below + height) / total, hspace=0.1, **margins)
    return figure, list(grid.subplots(squeeze=False, sharex=True)[:, 0])


def _spans(rows: Iterable[Row], metric: str) -> np.ndarray:
    """The values, and their intervals' low and high ends, as three rows."""
    return np.array([[row[metric + end] for end in ("", "_low", "_high")] for row in rows]).T


def _range(rows: Iterable[Row], metric: str) -> tuple[float, float]:
    spans = _spans(rows, metric)
    margin = 0.08 * (np.nanmax(spans) - np.nanmin(spans)) or 1
    return np.nanmin(spans) - margin, np.nanmax(spans) + margin


def _through(curve: np.ndarray, point: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`curve` with `point` put in where it makes the shortest detour."""
    curves = [np.insert(curve, at, point, axis=0) for at in range(len(curve) + 1)]
    return min(curves, key=lambda each: np.hypot(*(np.diff(each, axis=0) / scale).T).sum())


def _end_labels(points: list[Row]) -> list[tuple[str, Row]]:
    """A frontier's first and last points, each named by the options in which they differ."""
    ends = points[:1] + points[1:][-1:]
    options = [row["agent"].removeprefix(row["family"])[2:-1].split(", ") for row in ends]
    return [
        (", ".join(each for each in own if not all(each in end for end in options)), row)
        for own, row in zip(options, ends, strict=True)
    ]


@style()
def frontier(section: Section, peers: Sequence[Section] = ()) -> Figure:
    """US against GCR, with 95% intervals. An agent with a frontier axis is a curve.

    The axes have room for all of `peers` too. A label that would touch a line is left out.
    """
    looks, rows = _looks([section]), section.rows()
    figure, (axes,) = _canvas(section.title, looks, 3.1 if len(looks) < 9 else 4.9)
    everyone = [row for each in (section, *peers) for row in each.rows().values()]
    ranges = [_range(everyone, metric) for metric in OBJECTIVES]
    axes.set(xlabel="Goal completion rate, GCR (%)", ylabel="User satisfaction, US (%)")
    axes.set(xlim=ranges[0], ylim=ranges[1])
    labels, lines = [(name, rows[name]) for name in looks], []
    for name, look in looks.items():
        points = [r for r in rows.values() if r["family"] == name and r["role"] == "frontier"]
        spots = np.array([(row["gcr"], row["us"]) for row in (rows[name], *points)])
        lines.append(_through(spots[1:], spots[0], np.ptp(ranges, axis=1)).T)
        axes.plot(*lines[-1], **look, markersize=2.5)
        (x, left, right), (y, low, high) = (_spans([rows[name]], m)[:, 0] for m in OBJECTIVES)
        lines.append(np.array([[left, right, x, x, x], [y, y, y, low, high]]))
        axes.plot(*lines[-1], color=look["color"], linewidth=0.6, alpha=0.5)
        axes.plot(x, y, **look, markersize=6)
        labels += [each for each in _end_labels(points) if each[0]]
    with warnings.catch_warnings(action="ignore"), redirect_stdout(None):  # Of glyphs, and of room.
        textalloc.allocate(
            axes,
            [row["gcr"] for _, row in labels],
            [row["us"] for _, row in labels],
            [printable(text) for text, _ in labels],
            x_scatter=[row["gcr"] for row in rows.values()],
            y_scatter=[row["us"] for row in rows.values()],
            x_lines=[line[0] for line in lines],
            y_lines=[line[1] for line in lines],
            textcolor=[looks[row["family"]]["color"] for _, row in labels],
            textsize=[7.5 if row["role"] == "frontier" else 8.5 for _, row in labels],
            margin=0.01,
            min_distance=0.022,
            max_distance=0.06,
            draw_all=False,
            draw_lines=False,
            va="bottom",
        )
    return figure


@style()
def side_by_side(
    sections: Sequence[Section], rows: Sequence[Mapping[str, Row]], metric: str, heading: str
) -> Figure:
    """A band for each section, with its agents' `metric` and their 95% intervals."""
    looks = _looks(sections)
    for look in looks.values():
        look["linestyle"] = ""
    titles = [textwrap.wrap(printable(each.title), _TITLE_LETTERS) for each in sections]
    above = 0.08 + 0.15 * max(map(len, titles))  # The y axis is in inches, from the top.
    band = above + 0.05 + 0.065 * len(looks)
    figure, (axes,) = _canvas(f"{heading}, with 95% intervals", looks, band * len(sections))
    for place, (name, look) in enumerate(looks.items()):
        found = {n: each[name] for n, each in enumerate(rows) if name in each}
        if found:
            heights = band * np.array([*found]) + above + 0.065 * place
            values, *ends = _spans(found.values(), metric)
            errors = np.nan_to_num(np.abs(ends - values))
            axes.errorbar(values, heights, xerr=errors, **look, elinewidth=1, markersize=4.5)
    for number, title in enumerate(titles):
        axes.axhline(band * number, color="#999999", linewidth=0.6)
        where = axes.get_yaxis_transform()
        axes.text(0, band * number + 0.04, "\n".join(title), transform=where, size=8.5, va="top")
    axes.set(xlabel=heading, ylim=(band * len(sections), 0), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.set_position(axes.get_position().translated(-0.055, 0))
    return figure


@style()
def learning_curves(section: Section) -> Figure | None:
    """GCR and US on the valid split during training, a line a seed."""
    curves = section.learning_curves()
    looks = {name: look for name, look in _looks([section]).items() if name in set(curves["agent"])}
    if not looks:
        return None
    figure, panels = _canvas(section.title, looks, 4.1, panels=2)
    for axes, metric in zip(panels, OBJECTIVES, strict=True):
        for (name, _), curve in curves.groupby(["agent", "run"], sort=False):
            axes.plot(
                curve["step"], curve[metric], **looks[name], linewidth=1, markersize=3, alpha=0.8
            )
        axes.set(ylabel=f"Valid {metric.upper()} (%)")
    ends = curves.groupby("agent")["step"].max()
    # Budgets can differ a hundredfold, and the short ones would be a smear at the left.
    panels[-1].set(
        xlabel="Training steps", xscale="log" if ends.max() > 5 * ends.min() else "linear"
    )
    panels[-1].xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


@style()
def success_by_turn(section: Section) -> Figure:
    """The share of each agent's dialogues that had succeeded by each turn."""
    looks, table = _looks([section]), section.success_by_turn()
    figure, (axes,) = _canvas(
        section.title + at_defaults(section), looks, 3.1 if len(looks) < 9 else 4.9
    )
    every = max(4, int(table["turn"].max()) // 5)
    for number, (name, look) in enumerate(looks.items()):
        turns, rates = table.loc[table["agent"] == name, ["turn", "success_rate"]].to_numpy().T
        # Their markers take turns, so that lines which coincide can still be told apart.
        axes.plot(turns, rates, **look, markersize=4.5, markevery=(number % every, every))
    axes.set(xlabel="Turn", ylabel="Success by this turn (%)", ylim=(-3, 103))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    return figure


def all_figures(section: Section, peers: Sequence[Section] = ()) -> dict[str, Figure]:
    """The figures that apply, by file name."""
    drawn = {"frontier": frontier(section, peers), "success-by-turn": success_by_turn(section)}
    curves = learning_curves(section)
    return drawn | ({"learning-curves": curves} if curves else {})
