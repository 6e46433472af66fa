"""CSV files in which users' text stays text when a spreadsheet opens them."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from proactive_gym.utils.files import write_text

if TYPE_CHECKING:
    import pandas as pd


def inert(text: str) -> str:
    """`text` behind an apostrophe, if it would be taken for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _text(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    """NaN is an empty cell, and numbers go to their last digit."""

    def cell(value: Any) -> Any:
        return inert(value) if isinstance(value, str) else value if value == value else ""

    text = io.StringIO()
    csv.writer(text).writerows([cell(value) for value in row] for row in [header, *rows])
    return text.getvalue()


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    write_text(path, _text(header, rows))


def csv_text(frame: "pd.DataFrame") -> str:
    return _text(frame.columns, frame.itertuples(index=False))


def save_csv(frame: "pd.DataFrame", path: Path) -> None:
    write_text(path, csv_text(frame))
