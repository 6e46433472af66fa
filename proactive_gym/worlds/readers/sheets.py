"""Reads the rows of an .xlsx workbook, through openpyxl."""

import datetime
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.worlds import limits
from proactive_gym.worlds.names import tidy

_MAX_CELLS = 100_000_000  # Empty ones included: a stray cell far to the right makes thousands.


def sheet_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows of the one sheet that holds a table. A formula gives its saved value."""
    with naming_the_extra():
        import openpyxl
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, "bytes of unpacked workbook", str(path))
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            tables = [sheet for sheet in book.worksheets if _has_table(sheet, path)]
            if len(tables) > 1:
                titles = [sheet.title for sheet in tables]
                raise ValueError(f"{path} has a table on each of the sheets {titles}: keep one")
            yield from _rows(tables[0], path) if tables else ()
    except (zipfile.BadZipFile, zlib.error, KeyError, IndexError, SyntaxError) as error:
        raise ValueError(f"{path} is not a whole .xlsx workbook: {error}") from None


def _has_table(sheet: Any, path: Path) -> bool:
    return any(sum(map(bool, cells)) > 1 for _, cells in islice(_rows(sheet, path), 100))


def _rows(sheet: Any, path: Path) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs write wrong ones, which would cut the table short.
    count = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        count += len(values)
        limits.check_limit(number, min(limits.MAX_SHEET_ROWS, limits.MAX_ROWS), "rows", str(path))
        limits.check_limit(count, _MAX_CELLS, "cells", str(path))
        yield number, ["" if value is None else _text(value) for value in values]


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    return tidy(str(value)).strip()
