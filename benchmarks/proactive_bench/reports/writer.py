"""Writes every file of a report."""

import os
import re
from pathlib import Path

import pandas as pd

from proactive_bench import standings, store
from proactive_bench.reports import leaderboards, tables
from proactive_bench.reports.formats import Table, markdown_text, to_latex, to_markdown
from proactive_bench.results import Results
from proactive_bench.spreadsheet import save_csv
from proactive_gym._support.files import write_text

PAGE = "index.html"


def write_report(results: Results, out: str | os.PathLike[str]) -> Path:
    """Write the page, and the tables and figures for a paper, into `out`. Returns the page."""
    if not results.sections:
        raise ValueError("no run has finished yet, so there is nothing to report")
    with store.publishing(out, store.REPORT) as scratch:
        _write(results, scratch)
    return Path(out, PAGE)


def _write(results: Results, root: Path) -> None:
    # Imported late, so that printing a table doesn't wait for Matplotlib.
    from proactive_bench.reports import figures, page

    views, markdown = [], ["# Proactive Gym report\n"]
    if results.missing:
        markdown.append(f"Incomplete: {len(results.missing)} runs failed or have not finished.\n")
    overall = _write_suite(results, root)
    markdown += _markdown(overall)
    for number, section in enumerate(results.sections, 1):
        slug = re.sub(r"\W+", "-", section.title).strip("-")[:60]
        folder = f"{number}-{slug}/" if len(results.sections) > 1 else ""
        its_tables, its_figures = tables.all_tables(section), figures.all_figures(section)
        for name, table in its_tables.items():
            write_text(root / f"{folder}{name}.tex", to_latex(table))
        for name, figure in its_figures.items():
            figures.save(figure, root / f"{folder}{name}.pdf")
        markdown += [f"## {markdown_text(section.title)}\n", f"{tables.describe(section)}\n"]
        markdown += _markdown(its_tables)
        views.append(page.view(section, its_tables, its_figures))

    save_csv(results.summary(), root / "results.csv")
    tests = [each.comparisons(t) for each in results.sections for t in each.tolerances]
    save_csv(pd.concat(tests), root / "comparisons.csv")
    write_text(root / "report.md", "\n".join(markdown))
    write_text(root / PAGE, page.render(results, overall, views))


def _write_suite(results: Results, root: Path) -> dict[str, Table]:
    """The files that span the tracks, if any were run. Returns their tables."""
    if not (tracks := standings.of_suite(results)):
        return {}
    save_csv(standings.suite_table(tracks), root / store.SUITE)
    save_csv(pd.concat([each.comparisons() for each in tracks]), root / "suite-comparisons.csv")
    made = {
        "suite": leaderboards.suite(tracks),
        "suite-comparisons": leaderboards.comparisons(tracks[-1]),
    }
    # With one track, its own section says it all.
    tables = {name: table for name, table in made.items() if table and len(tracks) > 2}
    for name, table in tables.items():
        write_text(root / f"{name}.tex", to_latex(table))
    return tables


def _markdown(its_tables: dict[str, Table]) -> list[str]:
    return [
        part
        for table in its_tables.values()
        for part in (
            f"### {table.title}\n",
            f"{markdown_text(table.caption)}\n",
            to_markdown(table),
        )
    ]
