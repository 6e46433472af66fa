"""Writes the tables and figures of `proactive paper`, and one page that holds them all."""

from pathlib import Path

import pandas as pd

from proactive_bench import store
from proactive_bench.paper import case_study, figures, rivals, robustness, tables
from proactive_bench.paper.claims import claims
from proactive_bench.paper.experiments import IPRO, Evidence
from proactive_bench.reports import leaderboards
from proactive_bench.reports import tables as report
from proactive_bench.reports.figures import save
from proactive_bench.reports.formats import Table, markdown_text, to_markdown, to_rows
from proactive_bench.spreadsheet import save_csv, write_csv
from proactive_gym import save_transcripts
from proactive_gym.utils.files import write_text

PAGE = "paper.md"

_FIGURES = {
    "frontier": "The GCR-US frontier",
    "success-by-turn": "Success by turn",
    "figure-5": "Figure 5: I-Pro against I-Pro-degrade",
    "figure-6": "Figure 6: I-Pro by user type",
    "figure-7": "Figure 7: the ablations",
    "figure-8": "Figure 8: the goal weight against each factor",
}


def write(evidence: Evidence, out: Path) -> dict[str, Table]:
    """Fill the folder `out`. Returns the page's tables by name."""
    with store.publishing(out, store.PAPER) as scratch:
        return _write(evidence, scratch)


def _write(evidence: Evidence, out: Path) -> dict[str, Table]:
    test, presets = evidence.test, evidence.presets
    judged, case = claims(evidence), case_study.choose(test)
    by_tolerance = {
        each.condition: [each.rows(tolerance)[IPRO] for tolerance in each.tolerances]
        for each in (evidence.no_quitting, evidence.quitting)
    }
    made = {
        "claims": tables.claims(judged),
        "leaderboard": report.leaderboard(test),
        "metrics": leaderboards.how_agents_play(report.by_balance(test)),
        "means": tables.beside_published(report.by_tolerance(test), "Table 1, as means"),
        "pareto": tables.beside_published(report.pareto(test), "Table 1, by the paper's protocol"),
        "table-2": tables.table_2(by_tolerance),
        "case-study": case_study.table(case),
        "rivals": rivals.table(evidence.valid, test),
        **{metric: robustness.across(presets, metric) for metric in ("balance", "gcr", "us")},
        "order": robustness.order(presets),
    }
    parts = [
        f"# The I-Pro paper's experiments on {markdown_text(test.world)}\n",
        f"{report.describe(test)} Made by: {markdown_text(evidence.command)}\n",
    ]
    for table in made.values():
        parts += [f"## {table.title}\n", f"{markdown_text(table.caption)}\n", to_markdown(table)]
    for name, figure in figures.all_figures(test).items():
        for kind in ("png", "pdf"):
            save(figure, out / f"{name}.{kind}")
        parts += [f"## {_FIGURES[name]}\n", f"![{_FIGURES[name]}]({name}.png)\n"]

    sheets = {
        "claims": tables.checks(judged),
        "table-1": test.summary(),
        "table-2": pd.concat([evidence.no_quitting.summary(), evidence.quitting.summary()]),
        "success-by-turn": test.success_by_turn(),
        "robustness": pd.concat([section.summary() for section in presets.values()]),
    }
    for name, sheet in sheets.items():
        save_csv(sheet, out / f"{name}.csv")
    for name in ("rivals", "order"):
        write_csv(out / f"{name}.csv", *to_rows(made[name]))
    save_transcripts(out / "case-study.jsonl", case)
    write_text(out / PAGE, "\n".join(parts))
    return made
