"""Splits a delimited file into rows of trimmed fields.

The `csv` module isn't used because raw TSV isn't CSV: there, a name such as `"Weird Al" Yankovic`
would lose its quotes, and a stray quote would swallow the rows below it without an error.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from proactive_gym.worlds import limits
from proactive_gym.worlds.readers.files import read_lines

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", "::": "double colons"}
USUAL = ("\t", ";", ",", "|")
_QUOTED = re.compile(r' *"((?:[^"]++|"")*+)" *')
_SAMPLE_ROWS = 5000
_SAMPLE_CHARACTERS = 2**20


class Row(NamedTuple):
    line: int
    fields: list[str]
    hashed: bool  # the line starts with an unquoted #


def read_rows(path: Path, separator: str) -> Iterator[tuple[int, list[str], bool]]:
    """The rows that aren't blank, as plain tuples in `Row`'s order, which are quicker to make."""
    lines = read_lines(path)
    for number, line in lines:
        hashed = "#" in line and line.lstrip().startswith("#")
        fields = _split(line, separator)
        if fields is None:
            fields = [line.strip()] if hashed else _split_across(line, lines, separator)
        if fields is None:
            raise ValueError(
                f"{path}, line {number}: a quote opens a field and doesn't close it. "
                'A name that starts with a quote is written """like this".'
            )
        if any(fields):
            yield number, fields, hashed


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
    """Those that cut the most of the first lines into equally many fields. Tabs win if they fit."""
    filled = (line for _, line in read_lines(path) if line.strip(" \t,;|\n")[:1] not in ("", "#"))
    lines = list(islice(filled, 100))
    if not lines:
        raise ValueError(f"{path} has no rows")
    scores = {}
    for separator in choices:
        # A line that ends inside quotes is counted as if they closed there.
        rows = (_split(s, separator) or _split(s.strip() + '"', separator) or [] for s in lines)
        widths = Counter(len(row) for row in rows if len(row) - row.count("") > 1)
        scores[separator] = max(widths.values(), default=0)
        if separator == "\t" and 2 * widths.total() >= len(lines):
            return [separator]
    if not (best := max(scores.values())):
        number = next(number for number, line in read_lines(path) if line == lines[0])
        raise ValueError(
            f"{path}, line {number}: expected two or more columns separated by tabs, commas "
            f"or semicolons, but found {lines[0].strip()[:80]!r}"
        )
    return [separator for separator, score in scores.items() if score == best]


def _split(text: str, separator: str) -> list[str] | None:
    """The fields, or None if a quote is still open. Only a whole field can be quoted."""
    if '"' not in text or len(separator) > 1:
        return [field.strip() for field in text.split(None if separator == " " else separator)]
    fields, start, text = [], 0, text.rstrip("\n") + separator
    while start < len(text):
        quoted = _QUOTED.match(text, start)
        if quoted and separator in (text[quoted.end() : quoted.end() + 1], quoted[0][-1]):
            fields.append(quoted[1].replace('""', '"').strip())
            start = quoted.end() + (separator != " ")
            continue
        end = text.index(separator, start)
        fields.append(text[start:end].strip())
        if (not quoted and fields[-1].startswith('"')) or "\n" in fields[-1]:
            return None
        start = end + 1
    return fields


def _split_across(line: str, lines: Iterator[tuple[int, str]], separator: str) -> list[str] | None:
    """A row whose quoted fields hold line breaks. It ends where the quotes pair up."""
    parts, quotes, size = [line], line.count('"'), len(line)
    for _, more in lines:
        parts.append(more)
        quotes, size = quotes + more.count('"'), size + len(more)
        if size > limits.MAX_LINE_BYTES:
            break
        if quotes % 2 == 0:
            return _split("".join(parts), separator)
    return None
