"""A table's rows of trimmed fields, from delimited text or from a workbook."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from proactive_gym.worlds.readers.files import kind, read_lines
from proactive_gym.worlds.readers.sheets import sheet_rows

CELLS = "cells"  # Stands for the separator of a workbook.
SEPARATORS = {
    "\t": "tabs",
    ";": "semicolons",
    ",": "commas",
    "|": "bars",
    "::": "double colons",
    " ": "spaces",
    CELLS: "cells",
}
USUAL = ("\t", ";", ",", "|", " ")
_COMMENT = re.compile(r"\s*(#|%[%\s])")
_SAMPLE_ROWS = 20_000
_SAMPLE_CHARACTERS = 2**22


class Row(NamedTuple):
    line: int
    fields: list[str]
    hashed: bool  # the line starts as a comment does


def read_rows(path: Path, separator: str) -> Iterator[tuple[int, list[str], bool]]:
    """The rows that aren't blank, as plain tuples in `Row`'s order, which are quicker to make."""
    if separator == CELLS:
        yield from ((n, row, row[0].startswith("# ")) for n, row in sheet_rows(path) if any(row))
        return
    lines = read_lines(path)
    following = (line for _, line in lines)
    for number, line in lines:
        hashed = ("#" in line or "%" in line) and bool(_COMMENT.match(line))
        try:
            fields = _split(line, separator, () if hashed else following)
        except csv.Error as error:
            if not hashed:
                raise ValueError(
                    f"{path}, line {number}: a quote opens a field and doesn't close it ({error}). "
                    'A name that starts with a quote is written """like this".'
                ) from None
            fields = [line.strip()]
        if hashed and separator == " " and len(fields) > 1 and fields[0] in "#%":
            del fields[0]
        if any(fields):
            yield number, fields, hashed


def _split(line: str, separator: str, following: Iterable[str] = ()) -> list[str]:
    """One row. A quoted field may go on into the `following` lines."""
    if '"' not in line or len(separator) > 1:
        return [field.strip() for field in line.split(None if separator == " " else separator)]
    if separator == " ":
        line = line.lstrip().replace("\t", " ")

    def parse(lines: Iterable[str]) -> list[str]:
        row = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        return [field.strip() for field in row]

    try:
        return parse([line.rstrip(" \n")])
    except csv.Error:
        # Raw tables don't escape a name such as `"Weird Al" Y.`, and typed ones pad their quotes.
        end = re.escape(separator)
        raw = rf'(?<![^{end}]) *("[^"{end}]+" *[^"{end}\s][^{end}\n]*)'
        line = re.sub(raw, lambda name: '"{}"'.format(name[1].replace('"', '""')), line)
        return parse(chain([re.sub(rf'" +(?={end}|$)', '"', line)], following))


def sample_rows(path: Path, separator: str) -> list[Row]:
    """The first rows, to work out the layout from. Long runs of comments are cut short."""
    sample: list[Row] = []
    size = 0
    for row in map(Row._make, read_rows(path, separator)):
        if not row.hashed or (len(sample) < 100 and len(row.fields) < 1000):
            sample.append(row)
            size += 0 if row.hashed else sum(map(len, row.fields)) + len(row.fields)
        if len(sample) == _SAMPLE_ROWS or size > _SAMPLE_CHARACTERS:
            break
    if all(row.hashed for row in sample):
        raise ValueError(f"{path} has no rows")
    return sample


def likely_separators(path: Path, choices: Iterable[str] = USUAL) -> list[str]:
    """Those that cut the most of the first lines into equally many fields.

    Names often hold spaces and never tabs, so tabs come first and spaces last.
    """
    if kind(path) == ".xlsx":
        return [CELLS]
    filled = (each for each in read_lines(path) if each[1].strip(" \t,;|\n"))
    lines = list(islice((each for each in filled if not _COMMENT.match(each[1])), 100))
    if not lines:
        raise ValueError(f"{path} has no rows")
    scores = {}
    for separator in choices:
        widths = Counter(_width(line, separator) for _, line in lines)
        del widths[0]
        scores[separator] = max(widths.values(), default=0)
        if separator == "\t" and 2 * widths.total() >= len(lines):
            return [separator]
    spaces = scores.pop(" ", 0)
    if 2 * spaces > len(lines) > 2 * max(scores.values()):
        return [" "]
    if not (best := max(scores.values())):
        raise ValueError(
            f"{path}, line {lines[0][0]}: expected two or more columns separated by tabs, commas, "
            f"semicolons or spaces, but found {lines[0][1].strip()[:80]!r}"
        )
    return [separator for separator, score in scores.items() if score == best]


def _width(line: str, separator: str) -> int:
    """Of a row with two or more filled fields. A quote that is still open is taken to close."""
    try:
        fields = _split(line, separator, ['"'])
    except csv.Error:
        return 0
    return len(fields) if len(fields) - fields.count("") > 1 else 0
