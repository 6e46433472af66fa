"""Writes every file of a report."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

from matplotlib.figure import Figure
from pandas import DataFrame

from proactive_bench import exports, standings, store
from proactive_bench.reports import dialogues, figures, overview, page, tables
from proactive_bench.reports.formats import Table, markdown_text, to_markdown, to_rows
from proactive_bench.reports.latex import to_latex
from proactive_bench.results import Results, Section
from proactive_bench.spreadsheet import save_csv, write_csv
from proactive_gym.utils.files import write_text

PAGE = "index.html"
_CAPTIONS = {
    "frontier": "US against GCR. Up and to the right is better. A large marker is an agent's "
    "default setting, with 95% intervals, and small ones are any others.",
    "success-by-turn": "The share of dialogues that had succeeded by each turn, at each agent's "
    "default setting.",
    "learning-curves": "GCR and US on the validation tasks during training, a line a seed.",
}


class PartWriter:
    """Saves the tables and figures of the overview or of one section, under names of their own."""

    def __init__(self, root: Path, stem: str = "") -> None:
        self._root, self._folder, self._prefix = root, stem and f"{stem}/", stem and f"{stem}-"
        self.part = page.Part([], [])

    def _file(self, name: str) -> str:
        return f"{self._folder}{'csv/' * name.endswith('.csv')}{self._prefix}{name}"

    def add_tables(self, made: Mapping[str, Table | None], prefix: str = "") -> None:
        for name, table in made.items():
            if table and any(table.blocks):
                tex, csv = (self._file(f"{prefix}{name}.{kind}") for kind in ("tex", "csv"))
                write_text(self._root / tex, to_latex(table))
                write_csv(self._root / csv, *to_rows(table))
                self.part.tables.append(page.Shown(table, {"LaTeX": tex, "CSV": csv}))

    def add_figure(self, name: str, figure: Figure, caption: str, data: DataFrame) -> None:
        pdf, csv = self._file(f"{name}.pdf"), self._file(f"{name}-figure.csv")
        figures.save(figure, self._root / pdf)
        save_csv(data, self._root / csv)
        self.part.figures.append(
            page.Shown(page.Plot.of(figure, caption), {"PDF": pdf, "CSV": csv})
        )

    def markdown(self, title: str, about: str) -> list[str]:
        lines = [f"## {markdown_text(title)}\n", f"{markdown_text(about)}\n"]
        for table, _ in self.part.tables:
            words = markdown_text(f"{table.verdict} {table.caption}".strip())
            lines += [f"### {markdown_text(table.title)}\n", f"{words}\n", to_markdown(table)]
        return lines


def write_report(
    results: Results, out: str | os.PathLike[str], episodes: Collection[int] = ()
) -> Path:
    """Write the page, and the tables and figures for a paper, into `out`. Returns the page.

    The page also shows the dialogues of `episodes`, which are played again from their moves.
    """
    if not results.sections:
        raise ValueError("no run has finished yet, so there is nothing to report")
    with store.publishing(out, store.REPORT) as scratch:
        _write(results, scratch, episodes)
    return Path(out, PAGE)


def _write(results: Results, root: Path, episodes: Collection[int]) -> None:
    rankings = [tables.rank(section) for section in results.sections]
    talks = [dialogues.for_page(each.section, each.agents, episodes) for each in rankings]
    shown = {
        key.partition(",")[0] for each in talks for agent in each for key in agent["dialogues"]
    }
    if absent := [number for number in episodes if str(number) not in shown]:
        raise ValueError(
            f"episode {absent[0]} can't be shown: it must be in a run's {store.EPISODES}, with its "
            "moves and the simulated user, or else among its transcripts"
        )
    markdown = ["# Proactive Gym report\n"]
    if results.missing:
        markdown.append(f"Incomplete: {len(results.missing)} runs failed or have not finished.\n")
    top, views = _overview(results, rankings, root), []
    markdown += top.markdown("Overview", overview.varied(results.sections))
    for number, (ranking, talk) in enumerate(zip(rankings, talks, strict=True), 1):
        section = ranking.section
        slug = re.sub(r"\W+", "-", section.title).strip("-")[:60]
        writer = PartWriter(root, f"{number}-{slug}" if len(rankings) > 1 else "")
        writer.add_tables(tables.all_tables(ranking))
        for name, figure in figures.all_figures(section, results.sections).items():
            writer.add_figure(name, figure, _CAPTIONS[name], _plotted(section, name))
        markdown += writer.markdown(section.title, tables.describe(section))
        views.append(page.view(section, writer.part, talk))

    sheets = exports.tables(results)
    for name, make in sheets.items():
        save_csv(make(), root / name)
    write_text(root / "report.md", "\n".join(markdown))
    write_text(root / PAGE, page.render(results, top.part, views, [*sheets, "report.md"], episodes))


def _plotted(section: Section, figure: str) -> DataFrame:
    if figure == "frontier":
        points = DataFrame(section.rows().values())
        return points.filter(regex="^(agent|family|role|(gcr|us)(_low|_high)?)$")
    return section.success_by_turn() if figure == "success-by-turn" else section.learning_curves()


def _overview(results: Results, rankings: list[tables.Ranking], root: Path) -> PartWriter:
    """A suite's mean leads the page only if it is over every section."""
    writer, by_metric = PartWriter(root), defaultdict(list)
    suites = [tracks for tracks in standings.of_suites(results) if len(tracks) > 2]
    is_one_suite = [len(tracks) - 1 for tracks in suites] == [len(rankings)]
    for number, tracks in enumerate(suites, 1):
        made = overview.suite_tables(tracks, folded=not is_one_suite)
        writer.add_tables(made, f"suite-{number}".removesuffix("-1"))
    if len(rankings) == 1:
        return writer
    for ranking in rankings:
        by_metric[ranking.heading].append(ranking)
    for number, (heading, alike) in enumerate(by_metric.items(), 1):
        name, metric = f"side-by-side-{number}".removesuffix("-1"), alike[0].metric
        writer.add_tables(overview.side_by_side_tables(alike, folded=is_one_suite), name)
        rows = [{row["agent"]: row for row in each.rows} for each in alike]
        data = DataFrame(
            {"world": each.section.world, "condition": each.section.condition, "agent": r["agent"]}
            | {metric + end: r[metric + end] for end in ("", "_low", "_high")}
            for each in alike
            for r in each.rows
        )
        figure = figures.side_by_side([each.section for each in alike], rows, metric, heading)
        writer.add_figure(name, figure, alike[0].definition, data)
    writer.add_tables(overview.objective_tables(results.sections))
    return writer
