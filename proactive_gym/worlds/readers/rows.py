"""A table's rows of trimmed fields, and the separator between them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from proactive_gym.worlds.names import tidy
from proactive_gym.worlds.readers.cells import FORMULA_ERRORS, Frame, sheet_rows
from proactive_gym.worlds.readers.files import File

CELLS = "cells"  # Stands for the separator of a workbook or a frame.
NAMES = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "::": "::", " ": "spaces"}
_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%[%\s])")
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 20_000, 2**22


class Row(NamedTuple):
    line: int
    fields: list[str]
    commented: bool


def read_rows(source: File | Frame, separator: str) -> Iterator[tuple[int, list[str], bool]]:
    """The rows that aren't blank, as plain tuples in `Row`'s order, which are quicker to make."""
    if isinstance(source, Frame):
        yield from ((number, row, False) for number, row in source.rows() if any(row))
        return
    if separator == CELLS:
        yield from ((n, row, row[0].startswith("# ")) for n, row in sheet_rows(source) if any(row))
        return
    lines = source.lines()
    following = (line for _, line in lines)
    for number, line in lines:
        marked = "#" in line or "%" in line
        commented = marked and bool(_COMMENT.match(line))
        try:
            fields = _split(line, separator, () if commented else following)
        except csv.Error as error:
            if not commented:
                raise ValueError(
                    f"{source}, line {number}: a quote opens a field and doesn't close it "
                    f'({error}). A name that starts with a quote is written """like this".'
                ) from None
            fields = [line.strip()]
        if commented and separator == " " and len(fields) > 1 and fields[0] in "#%":
            del fields[0]
        if marked:
            fields = ["" if field in FORMULA_ERRORS else field for field in fields]
        if any(fields):
            yield number, fields, commented


def _split(line: str, separator: str, following: Iterable[str] = ()) -> list[str]:
    """One row. A quoted field may go on into the `following` lines."""
    line = tidy(line)
    if '"' not in line or len(separator) > 1:
        return list(map(str.strip, line.split(None if separator == " " else separator)))

    def parse(lines: Iterable[str]) -> list[str]:
        row = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
        return list(map(str.strip, row))

    try:
        return parse([line.replace("\t", " ").strip() if separator == " " else line.rstrip(" \n")])
    except csv.Error:
        if separator == " ":  # Such formats, as GloVe's, mostly have no quoting.
            return line.split()
        # Raw tables don't escape a name such as `"Weird Al" Y.`, and typed ones pad their quotes.
        end = re.escape(separator)
        raw = rf'(?<![^{end}]) *("[^"{end}]+" *[^"{end}\s][^{end}\n]*)'
        line = re.sub(raw, lambda name: '"{}"'.format(name[1].replace('"', '""')), line)
        return parse(chain([re.sub(rf'" +(?={end}|$)', '"', line)], following))


def sample_rows(source: File | Frame, separator: str) -> list[Row]:
    """The first rows, to work out the layout from. Long runs of comments are cut short."""
    sample: list[Row] = []
    size = 0
    for row in map(Row._make, read_rows(source, separator)):
        if not row.commented or (len(sample) < 100 and len(row.fields) < 1000):
            sample.append(row)
            size += 0 if row.commented else sum(map(len, row.fields)) + len(row.fields)
        if len(sample) == _SAMPLE_ROWS or size > _SAMPLE_CHARACTERS:
            break
    if all(row.commented for row in sample):
        raise ValueError(f"{source} has no rows")
    return sample


def usual_width(rows: Iterable[Row]) -> int:
    widths = Counter(len(row.fields) for row in rows if len(row.fields) > 1 and not row.commented)
    return max(widths, key=lambda width: (widths[width], width == 3, width), default=2)


def likely_separators(source: File | Frame, choices: Iterable[str]) -> list[str]:
    """Those that cut the most of the first lines into equally many fields.

    Names often hold spaces and never tabs, so tabs come first and spaces last.
    """
    if isinstance(source, Frame) or source.suffix == ".xlsx":
        return [CELLS]
    filled = (each for each in source.lines() if each[1].strip(" \t,;|\n"))
    lines = list(islice((each for each in filled if not _COMMENT.match(each[1])), 100))
    if not lines:
        raise ValueError(f"{source} has no rows")
    scores = {}
    for separator in choices:
        widths = Counter(_width(line, separator) for _, line in lines)
        del widths[0]
        scores[separator] = widths.total() if separator == " " else max(widths.values(), default=0)
        if separator == "\t" and 2 * widths.total() >= len(lines):
            return [separator]
    if 2 * scores.pop(" ") > len(lines) > 2 * max(scores.values()):
        return [" "]
    if not (best := max(scores.values())):
        wanted = "expected two or more columns separated by tabs, commas, semicolons or spaces"
        raise ValueError(f"{source}, line {lines[0][0]}: {wanted}, not {lines[0][1][:80]!r}")
    return [separator for separator, score in scores.items() if score == best]


def _width(line: str, separator: str) -> int:
    """Of a row with two or more filled fields. A quote that is still open is taken to close."""
    try:
        fields = _split(line, separator, ['"'])
    except csv.Error:
        return 0
    return len(fields) if len(fields) - fields.count("") > 1 else 0
