"""Checks that a folder's CSV files hold the figures that its episodes give."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from proactive_bench import exports, migrations, store
from proactive_bench.results import Results
from proactive_bench.spreadsheet import csv_text
from proactive_gym.evaluation.report import PROTOCOL


def check_figures(results: Results, folder: Path) -> Iterator[tuple[Path, str]]:
    """Each file that is there, and its first difference or ""."""
    old = any(run.protocol != PROTOCOL for run in results.runs())
    tables = exports.tables(results)
    for name in tables | dict.fromkeys(exports.OF_A_SWEEP):
        paths = [path for path in (folder / name, folder / store.REPORT / name) if path.is_file()]
        if paths and name not in tables:
            yield paths[0], "no run gives these figures"
        elif paths and (name in exports.OF_A_SWEEP or not old):
            ours = _read(io.StringIO(csv_text(tables[name]())))
            yield from ((path, _first_difference(_read(path), ours, old)) for path in paths)


def _read(source: Path | io.StringIO) -> pd.DataFrame:
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def _first_difference(theirs: pd.DataFrame, ours: pd.DataFrame, old: bool) -> str:
    theirs = theirs.rename(columns=migrations.upgrade_columns(theirs.columns))
    if old:  # Its suite.csv had only the first condition.
        theirs = theirs[[name for name in theirs if not name.endswith(migrations.CHANGED_COLUMNS)]]
        ours = ours[: len(theirs)]
    if len(theirs) != len(ours):
        return f"it has {len(theirs)} rows, but the runs give {len(ours)}"
    for name in theirs:
        if name not in ours:
            return f"no run gives its column {name}"
        claimed, found = (pd.to_numeric(each[name], errors="coerce") for each in (theirs, ours))
        same = (theirs[name] == ours[name]) | np.isclose(claimed.astype(float), found.astype(float))
        if not same.all():
            row = int(same.argmin())
            return (
                f"row {row + 1}, of {ours['agent'][row]}, has {name} {theirs[name][row]}, "
                f"but the episodes give {ours[name][row]}"
            )
    return ""
