"""Writes every file of a report."""

import os
import re
from pathlib import Path

from proactive_bench import exports, standings, store
from proactive_bench.reports import leaderboards, leads, tables
from proactive_bench.reports.formats import Table, markdown_text, to_markdown, to_rows
from proactive_bench.reports.latex import to_latex
from proactive_bench.results import Results, Section
from proactive_bench.spreadsheet import save_csv, write_csv
from proactive_gym.utils.files import write_text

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

    def save_tables(made: dict[str, Table], folder: str) -> dict[str, page.Shown]:
        shown = {}
        for name, table in made.items():
            files = {"LaTeX": f"{folder}{name}.tex", "CSV": f"{folder}csv/{name}.csv"}
            write_text(root / files["LaTeX"], to_latex(table))
            write_csv(root / files["CSV"], *to_rows(table))
            markdown.extend(
                [f"### {table.title}\n", f"{markdown_text(table.caption)}\n", to_markdown(table)]
            )
            shown[name] = page.Shown(table, files)
        return shown

    def save_figures(section: Section, folder: str) -> dict[str, page.Shown]:
        data = {
            "success-by-turn": section.success_by_turn,
            "learning-curves": section.learning_curves,
        }
        shown = {}
        for name, figure in figures.all_figures(section, results.sections).items():
            files = {"PDF": f"{folder}{name}.pdf", "CSV": f"{folder}csv/{name}-figure.csv"}
            figures.save(figure, root / files["PDF"])
            save_csv(data.get(name, section.summary)(), root / files["CSV"])
            shown[name] = page.Shown(page.picture(figure), files)
        return shown

    views, markdown = [], ["# Proactive Gym report\n"]
    if results.missing:
        markdown.append(f"Incomplete: {len(results.missing)} runs failed or have not finished.\n")
    # With one track, its own section says it all.
    several = (tracks for tracks in standings.of_suites(results) if len(tracks) > 2)
    suites = {f"suite-{n}" if n > 1 else "suite": tracks for n, tracks in enumerate(several, 1)}
    overall = save_tables(_overall(results, suites), "")
    for number, section in enumerate(results.sections, 1):
        slug = re.sub(r"\W+", "-", section.title).strip("-")[:60]
        folder = f"{number}-{slug}/" if len(results.sections) > 1 else ""
        markdown += [f"## {markdown_text(section.title)}\n", f"{tables.describe(section)}\n"]
        made = tables.all_tables(section)
        shown = {"tables": save_tables(made, folder), "figures": save_figures(section, folder)}
        views.append(page.view(section, tables.ranking(section), shown))

    for name, make in exports.tables(results).items():
        save_csv(make(), root / name)
    write_text(root / "report.md", "\n".join(markdown))
    write_text(root / PAGE, page.render(results, overall, [*suites], views))


def _overall(results: Results, suites: dict[str, list[standings.Standings]]) -> dict[str, Table]:
    """The tables that span the sections."""
    made: dict[str, Table | None] = {}
    for name, tracks in suites.items():
        made[name] = leaderboards.suite(tracks)
        made[f"{name}-lead"] = leads.table(tracks[-1].comparisons(), "score")
        made[f"{name}-comparisons"] = leaderboards.comparisons(tracks[-1])
    if len(results.sections) > 1:
        made["side-by-side"] = tables.across(results.sections)
    return {name: table for name, table in made.items() if table}
