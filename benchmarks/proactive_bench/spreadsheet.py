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


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write UTF-8 CSV, with NaN as an empty cell and numbers to their last digit."""

    def cell(value: Any) -> Any:
        return inert(value) if isinstance(value, str) else value if value == value else ""

    text = io.StringIO()
    csv.writer(text).writerows([cell(value) for value in row] for row in [header, *rows])
    write_text(path, text.getvalue())


def save_csv(frame: "pd.DataFrame", path: Path) -> None:
    write_csv(path, frame.columns, frame.itertuples(index=False))
