"""Writes every file of a report."""

import os
import re
from contextlib import suppress
from pathlib import Path

import pandas as pd

from proactive_bench.reports import tables
from proactive_bench.reports.formats import Table, markdown_text, to_latex, to_markdown
from proactive_bench.results import Results, Section
from proactive_bench.store import read_record, write_record
from proactive_gym._support.files import write_text

PAGE = "index.html"
_LISTING = ".report.json"


def write_report(results: Results, out: str | os.PathLike[str]) -> Path:
    """Write the page, and the tables and figures for a paper, into `out`. Returns the page."""
    # Imported late, so that printing a table doesn't wait for Matplotlib.
    from proactive_bench.reports import figures, page

    if not results.sections:
        raise ValueError("no run has finished yet, so there is nothing to report")
    root, written = Path(out), []
    earlier = read_record(root / _LISTING).get("files", []) if (root / _LISTING).exists() else []

    def path(name: str) -> Path:
        written.append(name)
        return root / name

    views, markdown = [], ["# Proactive Gym report\n"]
    if results.missing:
        markdown.append(f"Incomplete: {len(results.missing)} runs failed or have not finished.\n")
    for number, section in enumerate(results.sections, 1):
        slug = re.sub(r"\W+", "-", section.title).strip("-")[:60]
        folder = f"{number}-{slug}/" if len(results.sections) > 1 else ""
        its_tables, its_figures = tables.all_tables(section), figures.all_figures(section)
        for name, table in its_tables.items():
            write_text(path(f"{folder}{name}.tex"), to_latex(table))
        for name, figure in its_figures.items():
            figures.save(figure, path(f"{folder}{name}.pdf"))
        markdown += _markdown(section, its_tables)
        views.append(page.view(section, its_tables, its_figures))

    tables.save_csv(results.summary(), path("results.csv"))
    tests = [each.comparisons(t) for each in results.sections for t in each.tolerances]
    tables.save_csv(pd.concat(tests), path("comparisons.csv"))
    write_text(path("report.md"), "\n".join(markdown))
    write_text(path(PAGE), page.render(results, views))
    _remove_stale(root, set(earlier) - set(written))
    write_record(root / _LISTING, {"files": written})
    return root / PAGE


def _markdown(section: Section, its_tables: dict[str, Table]) -> list[str]:
    parts = [f"## {markdown_text(section.title)}\n", f"{tables.describe(section)}\n"]
    for table in its_tables.values():
        parts += [f"### {table.title}\n", f"{table.caption}\n", to_markdown(table)]
    return parts


def _remove_stale(root: Path, names: set[str]) -> None:
    """An earlier report's table must not pass for part of this one."""
    for stale in (root / name for name in names):
        if stale.resolve().is_relative_to(root.resolve()):
            stale.unlink(missing_ok=True)
            with suppress(OSError):
                stale.parent.rmdir()
