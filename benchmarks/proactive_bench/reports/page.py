"""The report as one HTML file that needs nothing else."""

import base64
import functools
import hashlib
import io
import json
from importlib.resources import files
from typing import Any

import jinja2
from fontTools import subset
from matplotlib.figure import Figure
from pylopdf_fonts_zh_cn import sans_path

from proactive_bench.reports import figures, tables
from proactive_bench.reports.formats import Table
from proactive_bench.results import Results, Section
from proactive_gym import MAX_DISTANCE, Transcript


def view(
    section: Section, its_tables: dict[str, Table], drawn: dict[str, Figure]
) -> dict[str, Any]:
    """What the template shows of a section."""
    record = section.first.record
    dialogues = [
        {"agent": agent, "dialogues": [_dialogue(each) for each in transcripts]}
        for agent, runs in section.agents.items()
        if runs[0].role != "frontier" and (transcripts := runs[0].transcripts())
    ]
    return {
        "title": section.title,
        "description": tables.describe(section),
        "env": record["env"],
        "settings": json.dumps(record["settings"], ensure_ascii=False)
        if record["settings"]
        else "",
        "versions": record["versions"],
        "tables": its_tables,
        # As images, in which nothing can run.
        "figures": {name: _base64(figures.render(figure, "svg")) for name, figure in drawn.items()},
        "transcripts": {"far": MAX_DISTANCE, "agents": dialogues},
    }


def render(results: Results, overall: dict[str, Table], views: list[dict[str, Any]]) -> str:
    folder = files(__package__) / "assets"
    script, style = ((folder / name).read_text("utf-8") for name in ("pager.js", "style.css"))
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    fill = functools.partial(
        environment.from_string((folder / "report.html").read_text("utf-8")).render,
        command=results.command,
        missing=results.missing,
        overall=overall,
        sections=views,
        style=style,
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )
    page = fill(font="")
    letters = figures.chinese_letters(page)
    return fill(font=_base64(_font(letters))) if letters else page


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


def _dialogue(transcript: Transcript) -> dict[str, Any]:
    turns = [
        {
            "topic": turn.topic,
            "fact": turn.fact,
            "preference": round(turn.preference, 3),
            "said": [
                [topic, round(preference, 3)]
                for topic, preference in zip(turn.user_topics, turn.user_preferences, strict=True)
            ],
            "satisfaction": round(turn.satisfaction, 3),
            "distance": turn.distance,
            "goal_weight": turn.diagnostics.get("goal_weight"),
        }
        for turn in transcript.turns
    ]
    shown = ("episode", "tolerance", "start", "goal", "distance", "outcome")
    return {**{name: getattr(transcript, name) for name in shown}, "turns": turns}
