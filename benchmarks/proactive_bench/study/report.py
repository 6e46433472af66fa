"""Writes every file of a study's report."""

import json
import textwrap
import time
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from proactive_bench.reports import figures, page
from proactive_bench.reports.writer import PAGE, PartWriter
from proactive_bench.spreadsheet import save_csv
from proactive_bench.store import REPORT, publishing
from proactive_bench.study import asset, exports, tables
from proactive_bench.study.folder import note_report
from proactive_bench.study.records import COUNTED, Records, load_records
from proactive_bench.study.store import open_store
from proactive_gym.utils.files import write_text
from proactive_gym.utils.terminal import printable


def write_report(folder: Path, out: Path) -> Path:
    """Returns the page. The study may be under way."""
    if out.resolve() == folder.resolve():
        raise ValueError(f"{out} is the study's own folder, which its server holds: choose another")
    with open_store(folder) as store, publishing(out, REPORT) as scratch:
        # Read under the report's lock, so that a deletion either comes first or removes this.
        note_report(store, folder, out)
        _write(load_records(store, time.time()), scratch)
    return out / PAGE


def _write(records: Records, root: Path) -> None:
    writer, design, warnings = PartWriter(root), records.design, tables.warnings(records)
    writer.add_tables(tables.all_tables(records))
    if not (counted := records.of(*COUNTED)).empty:
        found = tables.estimates(records, counted)
        caption = "People and simulated users on the same tasks, with 95% intervals."
        writer.add_figure("agents", _plot(records, found), caption, found)
    for name, table in exports.tables(records).items():
        save_csv(table, root / name)
    write_text(root / "design.json", json.dumps(design, indent=1, ensure_ascii=False))
    write_text(root / "report.md", "\n".join(writer.markdown(design["title"], " ".join(warnings))))
    (first, *others), plots = writer.part
    text = page.fill(
        asset("report.html"),
        design=design,
        warnings=warnings,
        lead=page.Part([first], plots),
        rest=page.Part(others, []),
        files=exports.ABOUT,
        glossary={},
    )
    write_text(root / PAGE, text)


@figures.style()
def _plot(records: Records, found: pd.DataFrame) -> Figure:
    """A panel for each measure, and in it a row for each agent."""
    measures, rows = records.predicted_measures, np.arange(len(records.labels))
    names = [textwrap.fill(printable(label), 20) for label in records.labels]
    height = 0.55 + 0.17 * len(rows) * max(2, *(name.count("\n") + 1 for name in names))
    figure = Figure(figsize=(4.7, 0.4 + height * len(measures)), layout="constrained")
    for measure, axes in zip(measures, figure.subplots(len(measures)), strict=True):
        for number, side in enumerate(tables.SIDES[:2]):
            own = found[(found["side"] == side) & (found["measure"] == measure.name)]
            axes.errorbar(
                own["value"],
                rows + 0.3 * number - 0.15,
                xerr=own[["low", "high"]].sub(own["value"], axis=0).abs().T,
                fmt=figures.MARKERS[number],
                color=figures.COLOURS[number],
                label=side,
                clip_on=False,
            )
        axes.set(xlabel=measure.heading, xlim=(measure.low, measure.high))
        axes.set(yticks=rows, yticklabels=names, ylim=(len(rows) - 0.5, -0.5))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
