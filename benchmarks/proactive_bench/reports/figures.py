"""A report's figures, as narrow as a phone or a paper's column. An agent keeps one look in all."""

import functools
import io
import math
import os
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, MaxNLocator
from pylopdf_fonts_zh_cn import sans_path

from proactive_bench.reports.formats import width_of
from proactive_bench.reports.labels import Label, place
from proactive_bench.results import OBJECTIVES, Section
from proactive_bench.sweeps.spec import spell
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
_WIDTH, _LEGEND_LETTERS, _LABEL_LETTERS = 4.7, 25, 22
_AXES = {"gcr": "GCR (%)", "us": "US (%)"}
_STYLE: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", "Noto Sans SC"],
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
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.w_pad": 0.08,
}
_NO_DATE: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def chinese_letters(text: str) -> set[str]:
    return {letter for letter in set(text) if width_of(letter) == 2}


@functools.cache
def _add_font() -> None:
    font_manager.fontManager.addfont(sans_path())


@contextmanager
def style() -> Iterator[None]:
    """The project's look, as a context or a decorator."""
    _add_font()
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


def _looks(section: Section) -> dict[str, dict[str, Any]]:
    """Line properties for each agent that isn't just a point on another's frontier."""
    shown = {name: runs[0] for name, runs in section.agents.items() if runs[0].role != "frontier"}
    numbers = {name: number for number, name in enumerate(dict.fromkeys([*section.cast, *shown]))}
    return {
        name: {
            "color": COLOURS[numbers[name] % len(COLOURS)],
            "marker": MARKERS[numbers[name] % len(MARKERS)],
            "linestyle": _DASHES[numbers[name] % len(_DASHES)],
            **({"markerfacecolor": "white"} if run.privileged else {}),
        }
        for name, run in shown.items()
    }


def _canvas(
    looks: dict[str, dict[str, Any]], panels: int, height: float
) -> tuple[Figure, list[Axes]]:
    """Panels one above another, of `height` in all, and a legend under them."""
    labels = [
        textwrap.fill(
            printable(name) + " (reference)" * ("markerfacecolor" in look), _LEGEND_LETTERS
        )
        for name, look in looks.items()
    ]
    lines = sum(label.count("\n") + 1 for label in labels)
    figure = Figure(figsize=(_WIDTH, height + 0.2 * math.ceil(lines / 2)))
    handles = [Line2D([], [], **look) for look in looks.values()]
    legend = figure.legend(
        handles, [" "] * len(labels), loc="outside lower center", ncols=2, columnspacing=1
    )
    # Set afterwards, since Matplotlib may drop a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return figure, list(figure.subplots(panels, 1, squeeze=False, sharex=True)[:, 0])


def _errors(rows: pd.DataFrame, metric: str) -> Any:
    gaps = [rows[metric] - rows[f"{metric}_low"], rows[f"{metric}_high"] - rows[metric]]
    return [gap.fillna(0).clip(lower=0) for gap in gaps]


def _range(peers: Sequence[Section], metric: str, mixed: bool) -> tuple[float, float]:
    """Room for every point of every one of `peers`, so that their plots can be compared."""
    rows = pd.concat(_rows(section, mixed) for section in peers)
    ends = rows[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy()
    low, high = np.nanmin(ends), np.nanmax(ends)
    margin = 0.07 * (high - low) or 1
    return low - margin, high + margin


def _rows(section: Section, mixed: bool) -> pd.DataFrame:
    if mixed:
        return pd.DataFrame(section.rows().values())
    rows = pd.DataFrame(row for each in section.groups for row in section.rows(each).values())
    return rows[rows["tolerance"].notna() & (rows["role"] != "frontier")]


def _through(curve: np.ndarray, point: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`curve` with `point` put in where it makes the shortest detour."""
    curves = [np.insert(curve, at, point, axis=0) for at in range(len(curve) + 1)]
    return min(curves, key=lambda each: np.hypot(*(np.diff(each, axis=0) / scale).T).sum())


def _swept(section: Section, family: str) -> pd.DataFrame:
    """The options that differ between the points of an agent's frontier, with a row a point."""
    options = {
        agent: {key: spell(value) for key, value in runs[0].record["options"].items()}
        for agent, runs in section.agents.items()
        if runs[0].entry.family == family and runs[0].entry.frontier
    }
    table = pd.DataFrame(list(options.values()), index=list(options))
    return table.loc[:, table.nunique() > (len(table) > 1)]


@style()
def frontier(section: Section, peers: Sequence[Section] = ()) -> Figure:
    """US against GCR, with 95% intervals. An agent with a frontier axis is a curve.

    The axes have room for all of `peers` too.
    """
    looks, summary = _looks(section), _rows(section, mixed=True)
    swept = {name: _swept(section, name) for name in looks}
    keys = {
        f"{name}, by {' and '.join(swept[name].columns)}" if swept[name].size else name: look
        for name, look in looks.items()
    }
    figure, (axes,) = _canvas(keys, panels=1, height=3.6 if len(looks) < 9 else 5.4)
    ranges = [_range([section, *peers], metric, mixed=True) for metric in OBJECTIVES]
    names, settings = [], []
    for name, look in looks.items():
        curve = summary[(summary["family"] == name) & (summary["role"] == "frontier")]
        point = summary[summary["agent"] == name]
        spots, own = (rows[list(OBJECTIVES)].to_numpy() for rows in (curve, point))
        axes.plot(*_through(spots, own[0], np.ptp(ranges, axis=1)).T, **look, markersize=2.5)
        errors: dict[str, Any] = {
            "xerr": _errors(point, "gcr"),
            "yerr": _errors(point, "us"),
            "elinewidth": 0.6,
        }
        for bar in axes.errorbar(own[:, 0], own[:, 1], **errors, **look, markersize=6).lines[2]:
            bar.set_alpha(0.5)
        short = printable(name if len(name) <= _LABEL_LETTERS else f"{name[: _LABEL_LETTERS - 1]}…")
        names.append(Label(short, own[0, 0], own[0, 1], look["color"], 8.5))
        for agent, (x, y) in zip(curve["agent"], spots, strict=True):
            values = ", ".join(swept[name].loc[agent].dropna())
            settings.append(
                Label(printable(values)[:_LABEL_LETTERS], x, y, look["color"], 7.5, True)
            )
    axes.set(xlabel="Goal completion rate, GCR (%)", ylabel="User satisfaction, US (%)")
    axes.set(xlim=ranges[0], ylim=ranges[1])
    with warnings.catch_warnings(action="ignore"):  # of missing glyphs
        figure.draw_without_rendering()
    place(axes, names + settings)
    return figure


@style()
def by_tolerance(section: Section, peers: Sequence[Section] = ()) -> Figure | None:
    """Each agent is moved a little sideways, so that no error bar hides another."""
    if len(section.groups) == 1:
        return None
    looks, summary = _looks(section), _rows(section, mixed=False)
    figure, panels = _canvas(looks, panels=2, height=4.6 if len(looks) < 9 else 6)
    tolerances = section.tolerances
    gap = min(np.diff(tolerances)) * min(0.06, 0.6 / len(looks))
    for axes, metric in zip(panels, OBJECTIVES, strict=True):
        for number, (name, look) in enumerate(looks.items()):
            rows = summary[summary["agent"] == name]
            shifted = rows["tolerance"].astype(float) + gap * (number - (len(looks) - 1) / 2)
            axes.errorbar(
                shifted, rows[metric], _errors(rows, metric), elinewidth=0.8, lw=0.9, **look
            )
        axes.set(ylabel=_AXES[metric], ylim=_range([section, *peers], metric, mixed=False))
    panels[-1].set(xlabel="Tolerance k")
    if len(tolerances) < 8:
        panels[-1].set_xticks(tolerances)
    return figure


@style()
def learning_curves(section: Section, peers: Sequence[Section] = ()) -> Figure | None:
    """GCR and US on the valid split during training, a line a seed."""
    curves = section.learning_curves()
    looks = {name: look for name, look in _looks(section).items() if name in set(curves["agent"])}
    if not looks:
        return None
    figure, panels = _canvas(looks, panels=2, height=4.6)
    everyone = pd.concat(each.learning_curves() for each in [section, *peers])
    for axes, metric in zip(panels, OBJECTIVES, strict=True):
        for (name, _), curve in curves.groupby(["agent", "run"], sort=False):
            axes.plot(
                curve["step"], curve[metric], **looks[name], linewidth=1, markersize=3, alpha=0.8
            )
        axes.update_datalim(everyone[["step", metric]].to_numpy(float))
        axes.set(ylabel=f"Valid {_AXES[metric]}")
    ends = everyone.groupby("agent")["step"].max()
    # Budgets can differ a hundredfold, and the short ones would be a smear at the left.
    panels[-1].set(
        xlabel="Training steps", xscale="log" if ends.max() > 5 * ends.min() else "linear"
    )
    panels[-1].xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


@style()
def success_by_turn(section: Section, peers: Sequence[Section] = ()) -> Figure:
    looks, table = _looks(section), section.success_by_turn()
    figure, (axes,) = _canvas(looks, panels=1, height=3.6 if len(looks) < 9 else 5.4)
    every = max(4, int(table["turn"].max()) // 5)
    for number, (name, look) in enumerate(looks.items()):
        rows = table[table["agent"] == name]
        # Their markers take turns, so that lines which coincide can still be told apart.
        axes.plot(
            rows["turn"],
            rows["success_rate"],
            **look,
            markersize=4.5,
            markevery=(number % every, every),
        )
    axes.set(xlabel="Turn", ylabel="Goal reached by this turn (%)", ylim=(-3, 103))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def all_figures(section: Section, peers: Sequence[Section] = ()) -> dict[str, Figure]:
    """The figures that apply, by file name."""
    makers = (frontier, success_by_turn, by_tolerance, learning_curves)
    drawn = {make.__name__.replace("_", "-"): make(section, peers) for make in makers}
    return {name: figure for name, figure in drawn.items() if figure}
