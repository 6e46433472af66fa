"""Tables of typed cells, as rows of text: .xlsx workbooks, DataFrames and lists."""

import datetime
import hashlib
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.worlds import limits
from proactive_gym.worlds.names import tidy
from proactive_gym.worlds.readers.files import File

# What a spreadsheet shows for a formula that failed. They are read as empty cells.
FORMULA_ERRORS = set(str.split("#N/A #REF! #VALUE! #NAME? #DIV/0! #NUM! #NULL! #SPILL! #CALC!"))
_MAX_CELLS = 100_000_000  # Empty ones included: a stray cell far to the right makes thousands.


def cell_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    if type(value).__name__ in ("NoneType", "NAType", "NaTType"):
        return ""
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    text = tidy(str(value)).strip()
    return "" if text in FORMULA_ERRORS else text


class Frame:
    """A DataFrame, a dict of columns, or a list of rows whose columns are `roles`."""

    def __init__(self, table: Any, option: str, roles: Sequence[str]) -> None:
        self.option, self.columns, self.listed = option, [], table
        if isinstance(table, list | tuple | np.ndarray):
            if not all(isinstance(row, list | tuple | np.ndarray) for row in table):
                raise ValueError(f"{option}: each row must be ({', '.join(roles)})")
            width = max(map(len, table), default=0)
            self.header = [*roles, *[""] * width][:width]
        elif hasattr(table, "columns") or isinstance(table, Mapping):
            if any(getattr(getattr(table, "index", None), "names", ())):
                table = table.reset_index(drop=set(table.index.names) <= set(table.columns))
            keys = list(getattr(table, "columns", table))
            self.header, self.columns = list(map(str, keys)), [table[key] for key in keys]
        else:
            raise ValueError(f"{option} must be a path, a DataFrame, or a list of {tuple(roles)}")
        limits.check_limit(len([*self.columns, table][0]), limits.MAX_ROWS, "rows", option)

    def __str__(self) -> str:
        return self.option

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        rows = zip(*self.columns, strict=True) if self.columns else self.listed
        return ((number, list(map(cell_text, row))) for number, row in enumerate(rows, 1))

    def digest(self) -> str:
        hasher = hashlib.sha256(ascii(self.header).encode())
        for _, row in self.rows():
            hasher.update(ascii(row).encode())
        return hasher.hexdigest()


def sheet_rows(file: File) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows of the one sheet that holds a table. A formula gives its saved value."""
    with naming_the_extra():
        import openpyxl
    try:
        with zipfile.ZipFile(file.path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, "bytes of unpacked workbook", str(file))
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            book = openpyxl.load_workbook(file.path, read_only=True, data_only=True)
        with closing(book):
            tops = {sheet: islice(_rows(sheet, file), 100) for sheet in book.worksheets}
            tables = [s for s, top in tops.items() if any(sum(map(bool, r)) > 1 for _, r in top)]
            if len(tables) > 1:
                titles = [sheet.title for sheet in tables]
                raise ValueError(f"{file} has a table on each of the sheets {titles}: keep one")
            yield from _rows(tables[0], file) if tables else ()
    except (zipfile.BadZipFile, zlib.error, KeyError, IndexError, SyntaxError) as error:
        raise ValueError(f"{file} is not a whole .xlsx workbook: {error}") from None


def _rows(sheet: Any, file: File) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # Some programs write wrong ones, which would cut the table short.
    count = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        count += len(values)
        limits.check_limit(number, min(limits.MAX_SHEET_ROWS, limits.MAX_ROWS), "rows", str(file))
        limits.check_limit(count, _MAX_CELLS, "cells", str(file))
        yield number, list(map(cell_text, values))
