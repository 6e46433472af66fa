"""The figures of one section. An agent has the same colour and marker in all of them."""

import functools
import io
import os
import textwrap
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, MaxNLocator
from pylopdf_fonts_zh_cn import sans_path

from proactive_bench.results import METRICS, MIXED, Section
from proactive_gym._support.files import write_bytes
from proactive_gym._support.terminal import printable

# First Okabe and Ito's, which colour-blind readers tell apart, then enough for the whole zoo.
# Their number is coprime to the markers'.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333", "#8C6D31"),
    *("#882255", "#999933", "#332288", "#999999", "#44AA99", "#AA4499"),
)
MARKERS = "os^DvPX*p"
_AXES = {"gcr": "GCR (%)", "us": "US (%)"}
_STYLE: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", "Noto Sans SC"],
    "font.size": 9,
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
    return {letter for letter in set(text) if unicodedata.east_asian_width(letter) in "WF"}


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
    return {
        name: {
            "color": COLOURS[number % len(COLOURS)],
            "marker": MARKERS[number % len(MARKERS)],
            **({"linestyle": "--", "markerfacecolor": "white"} if run.privileged else {}),
        }
        for number, (name, run) in enumerate(shown.items())
    }


def _canvas(looks: dict[str, dict[str, Any]], panels: int) -> tuple[Figure, list[Axes]]:
    """A figure with a legend, tall enough for it."""
    labels = [
        textwrap.fill(printable(name) + (" (reference)" if "linestyle" in look else ""), 26)
        for name, look in looks.items()
    ]
    lines = sum(label.count("\n") + 1 for label in labels)
    figure = Figure(
        figsize=(6.4 if panels == 1 else 8.4, max(3.8 if panels == 1 else 3.2, lines / 4.8))
    )
    handles = [Line2D([], [], **look) for look in looks.values()]
    legend = figure.legend(handles, [" "] * len(labels), loc="outside right center")
    # Set afterwards, since Matplotlib may drop a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return figure, list(figure.subplots(1, panels, squeeze=False)[0])


def _errors(rows: pd.DataFrame, metric: str) -> Any:
    gaps = [rows[metric] - rows[f"{metric}_low"], rows[f"{metric}_high"] - rows[metric]]
    return [gap.fillna(0).clip(lower=0) for gap in gaps]


@style()
def frontier(section: Section) -> Figure:
    """US against GCR, with 95% intervals. An agent with a frontier axis is a curve."""
    looks, summary = _looks(section), section.summary()
    summary = summary[summary["tolerance"] == section.tolerances[0]]
    figure, (axes,) = _canvas(looks, panels=1)
    for name, look in looks.items():
        curve = summary[(summary["family"] == name) & (summary["role"] == "frontier")]
        axes.plot(curve["gcr"], curve["us"], **look, markersize=2.5)
        point = summary[summary["agent"] == name]
        errors = {"xerr": _errors(point, "gcr"), "yerr": _errors(point, "us"), "elinewidth": 0.8}
        axes.errorbar(point["gcr"], point["us"], **errors, **look, markersize=6)
    axes.set(xlabel="Goal completion rate, GCR (%)", ylabel="User satisfaction, US (%)")
    return figure


@style()
def by_tolerance(section: Section) -> Figure | None:
    if len(section.tolerances) == 1:
        return None
    looks, summary = _looks(section), section.summary()
    summary = summary[summary["tolerance"] != MIXED]
    figure, panels = _canvas(looks, panels=2)
    for axes, metric in zip(panels, METRICS, strict=True):
        for name, look in looks.items():
            rows = summary[summary["agent"] == name]
            tolerances = rows["tolerance"].astype(float)
            axes.errorbar(tolerances, rows[metric], _errors(rows, metric), elinewidth=0.8, **look)
        axes.set(xlabel="Tolerance k", ylabel=_AXES[metric])
        if len(section.tolerances) <= 8:
            axes.set_xticks(list(map(float, section.tolerances[1:])))
    return figure


@style()
def learning_curves(section: Section) -> Figure | None:
    """GCR and US on the valid split during training, a line a seed."""
    curves = {
        name: [run.curve for run in runs if run.curve is not None]
        for name, runs in section.agents.items()
    }
    looks = {name: look for name, look in _looks(section).items() if curves[name]}
    if not looks:
        return None
    figure, panels = _canvas(looks, panels=2)
    for axes, metric in zip(panels, METRICS, strict=True):
        for name, look in looks.items():
            for curve in curves[name]:
                axes.plot(
                    curve["step"], curve[metric], **look, linewidth=1, markersize=3, alpha=0.8
                )
        axes.set(xlabel="Training steps", ylabel=f"Valid {_AXES[metric]}", xlim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


@style()
def success_by_turn(section: Section) -> Figure:
    looks, table = _looks(section), section.success_by_turn()
    figure, (axes,) = _canvas(looks, panels=1)
    for name, look in looks.items():
        rows = table[table["agent"] == name]
        axes.plot(rows["turn"], rows["success_rate"], **look, markersize=4, markevery=0.08)
    axes.set(xlabel="Turn", ylabel="Goal reached by this turn (%)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def all_figures(section: Section) -> dict[str, Figure]:
    """The figures that apply, by file name."""
    makers = (frontier, by_tolerance, learning_curves, success_by_turn)
    return {make.__name__.replace("_", "-"): drawn for make in makers if (drawn := make(section))}
