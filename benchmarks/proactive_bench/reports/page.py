"""The report as one HTML file that needs nothing else."""

import base64
import hashlib
import io
from collections.abc import Collection
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
from fontTools import subset
from matplotlib.figure import Figure
from pylopdf_fonts_zh_cn import sans_path

from proactive_bench import store
from proactive_bench.reports import figures, overview, tables, terms
from proactive_bench.results import Results, Section

_FILES = {
    store.RESULTS: "Every world, condition, agent, setting and tolerance, with all metrics.",
    "comparisons.csv": "Every pair's tests on GCR and US.",
    store.SUITE: "Each agent's score on each track and over them, and its best setting.",
    "suite-comparisons.csv": "Every pair's tests on those scores.",
    "report.md": "Every table, in Markdown.",
}


class Plot(NamedTuple):
    svg: str  # In base 64, for an image, in which nothing can run.
    caption: str

    @classmethod
    def of(cls, figure: Figure, caption: str) -> "Plot":
        return cls(_base64(figures.render(figure, "svg")), caption)


class Shown(NamedTuple):
    """A `Table` or a `Plot`, and the links to its files by their kind."""

    content: Any
    files: dict[str, str]


class Part(NamedTuple):
    """The overview, or a section."""

    tables: list[Shown]
    figures: list[Shown]


def view(section: Section, part: Part, dialogues: list[dict[str, Any]]) -> dict[str, Any]:
    """What the template shows of a section."""
    record = section.first.record
    return {
        "title": section.title,
        "about": terms.about_section(section),
        "description": tables.describe(section),
        "versions": record["versions"]
        | {f"{name} at commit": commit for name, commit in record["commits"].items()},
        "part": part,
        "dialogues": dialogues,
    }


def render(
    results: Results,
    top: Part,
    views: list[dict[str, Any]],
    sheets: list[str],
    episodes: Collection[int],
) -> str:
    script = _asset("pager.js")
    parts = [top, *(each["part"] for each in views)]
    return fill(
        _asset("report.html"),
        command=results.command,
        missing=results.missing,
        varied=overview.varied(results.sections),
        overview=top,
        sections=views,
        first_episode=next(iter(episodes), ""),
        agents=terms.about_agents(results.sections),
        glossary=terms.glossary(each.content for part in parts for each in part.tables),
        files={name: _FILES[name] for name in sheets},
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def fill(template: str, **shown: Any) -> str:
    """A page from a template's text, which may use `style` and import "macros.html"."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    page = environment.from_string(template).render(style=_asset("style.css"), **shown)
    if letters := figures.chinese_letters(page):
        source = f"url(data:font/otf;base64,{_base64(_font(letters))})"
        return page.replace(
            "<style>", f"<style>@font-face {{ font-family: embedded; src: {source} }}", 1
        )
    return page


def _font(letters: set[str]) -> bytes:
    """Just these letters of the Chinese font, for a reader who has none and would see boxes."""
    options = subset.Options(layout_features=[], desubroutinize=True)
    options.drop_tables += ["GSUB", "GPOS"]  # Reading them takes longer than the letters.
    subsetter, buffer = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(unicodes=map(ord, letters))
    with subset.load_font(str(sans_path()), options) as font:
        subsetter.subset(font)
        subset.save_font(font, buffer, options)
    return buffer.getvalue()


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
