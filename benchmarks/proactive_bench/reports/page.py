"""The report as one HTML file that needs nothing else."""

import base64
import functools
import hashlib
import io
import json
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
from fontTools import subset
from matplotlib.figure import Figure
from pylopdf_fonts_zh_cn import sans_path

from proactive_bench.reports import dialogues, figures, tables
from proactive_bench.reports.formats import Table
from proactive_bench.reports.terms import Glossary
from proactive_bench.results import Results, Section


class Shown(NamedTuple):
    """A table or a figure, and the links to its files by their kind."""

    content: Table | str  # A figure is an SVG image in base 64, in which nothing can run.
    files: dict[str, str]


def picture(figure: Figure) -> str:
    return _base64(figures.render(figure, "svg"))


def view(
    section: Section, ranking: list[str], shown: dict[str, dict[str, Shown]]
) -> dict[str, Any]:
    """What the template shows of a section. `shown` has its "tables" and its "figures"."""
    record = section.first.record
    return {
        "title": section.title,
        "description": tables.describe(section),
        "env": record["env"],
        "settings": json.dumps(record["settings"], ensure_ascii=False)
        if record["settings"]
        else "",
        "versions": record["versions"]
        | {f"{name} at commit": commit for name, commit in record["commits"].items()},
        "transcripts": dialogues.for_page(section, ranking),
        **shown,
    }


def render(
    results: Results, overall: dict[str, Shown], suites: list[str], views: list[dict[str, Any]]
) -> str:
    folder = files(__package__) / "assets"
    script = "".join((folder / name).read_text("utf-8") for name in ("drawing.js", "pager.js"))
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    fill = functools.partial(
        environment.from_string((folder / "report.html").read_text("utf-8")).render,
        command=results.command,
        missing=results.missing,
        specifications=tables.specifications(results.sections),
        overall=overall,
        sections=views,
        style=(folder / "style.css").read_text("utf-8"),
        suites=suites,
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
    page = fill(font="", glossary=Glossary())
    letters = figures.chinese_letters(page)
    return fill(font=_base64(_font(letters)), glossary=Glossary()) if letters else page


def _font(letters: set[str]) -> bytes:
    """Just these letters of the Chinese font, for a reader who has none and would see boxes."""
    options = subset.Options(layout_features=[], hinting=False)
    subsetter, buffer = subset.Subsetter(options), io.BytesIO()
    subsetter.populate(unicodes=map(ord, letters))
    with subset.load_font(str(sans_path()), options) as font:
        subsetter.subset(font)
        subset.save_font(font, buffer, options)
    return buffer.getvalue()


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
