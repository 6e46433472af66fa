"""Finds a table's header and columns, and reads its rows by role."""

import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.readers.rows import (
    CELLS,
    SEPARATORS,
    USUAL,
    Row,
    likely_separators,
    read_rows,
    sample_rows,
)

Columns = Mapping[str, str | int]  # for each role, a header's name or a position from 0
_HEADER_ROWS = 12  # how far down a header is looked for


class Order(dict[str, int]):
    """Positions from a list of roles. A header that has those very words overrules them."""


class Schema(NamedTuple):
    """A kind of table. `words` gives each role's usual header names, the likeliest first."""

    words: Mapping[str, Sequence[str]]
    required: tuple[str, str]
    # The roles' positions, given those that a header settles (maybe none) and the first rows.
    complete: Callable[[dict[str, int], "Table"], dict[str, int]]
    separators: Sequence[str] = USUAL


def header_word(field: str) -> str:
    """Without the type that RecBole and Neo4j add, as in head_id:token or person:START_ID."""
    field = re.sub(r".*:((?:start|end)_id)\b.*", r"\1", field.casefold())
    return re.sub(r":(token|float|int|long|double|string)(_seq)?$|[\W_]", "", field)


class Table:
    def __init__(self, path: Path, schema: Schema, columns: Columns | None = None) -> None:
        self.path, self._schema = path, schema
        self._names = {
            role: [header_word(name)]
            for role, name in (columns or {}).items()
            if isinstance(name, str)
        }
        self._separator, rows = self._choose_separator()
        self.header, positions = self._find_header(rows, self._separator)
        below = self.header.line if self.header else 0
        body = (row for row in rows if row.line > below and not row.hashed)
        self.sample = [row for row in body if self.header or sum(map(bool, row.fields)) > 1]
        if not self.sample:
            raise ValueError(f"{path} has no rows below its header")
        self.width = len(self.header.fields) if self.header else _usual_width(self.sample)
        self.counted = any(row.line < self.sample[0].line and _is_count(row.fields) for row in rows)
        if not self.header:
            self.sample = self._below_titles(self.sample)
        if columns:
            self._positions = self._chosen_positions(columns, positions)
        else:
            self._positions = schema.complete(positions, self)
        self._required = [self._positions[role] for role in schema.required]
        # Without a header, whatever comes before the first usable row is a title.
        usable = (row.line for row in self.sample if self._is_usable(row.fields))
        self._first_line = below + 1 if self.header else next(usable, 0)

    def _below_titles(self, rows: list[Row]) -> list[Row]:
        """Less a line that counts the topics and edges or, where spaces separate, any of words."""
        if self._separator == " ":
            rows = list(dropwhile(lambda row: len(row.fields) != self.width, rows))
        topics = {field for row in rows[1:] for field in row.fields[:2]}
        return rows[1:] if rows[0].fields == [str(len(topics)), str(len(rows) - 1)] else rows

    def column(self, position: int) -> list[str]:
        """The filled cells of a column, in the first rows."""
        cells = (row.fields[position : position + 1] for row in self.sample)
        return [cell[0] for cell in cells if any(cell)]

    def error(self, line: int, cause: str) -> ValueError:
        return ValueError(f"{self.path}, line {line}: {cause}")

    def read(self, log: DropLog, kind: str, source: str) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Each row's line, and its fields in the schema's order ("" for a role that it lacks)."""
        positions = self._positions
        pick = operator.itemgetter(*(positions.get(role, -1) for role in self._schema.words))
        first, second = self._required
        needed, header = max(first, second) + 1, self.header.fields if self.header else None
        padding = [""] * (max(positions.values()) + 2 - needed)
        incomplete = first_incomplete = 0
        for line, fields, hashed in read_rows(self.path, self._separator):
            if hashed or line < self._first_line or fields == header:
                if reason := self._why_skipped(Row(line, fields, hashed)):
                    log.add(kind, f"{source} line {line}", " | ".join(fields), reason)
                continue
            if self._separator == CELLS:  # A sheet leaves out a row's last empty cells.
                fields += [""] * (needed - len(fields))
            elif len(fields) != self.width or len(fields) < needed:
                self._check_width(line, fields, needed)
            values = pick(fields + padding)
            if not (fields[first] and fields[second]):
                incomplete, first_incomplete = incomplete + 1, first_incomplete or line
                log.add(kind, f"{source} line {line}", " | ".join(fields), "a name is missing")
            elif "\n" in "".join(values):
                raise self.error(line, "a name has a line break in it, or a quote is astray")
            else:
                yield line, values
        if incomplete:
            log.caveats.append(
                f"{incomplete:,} row(s) of {source} lack a name and were dropped, "
                f"the first on line {first_incomplete}"
            )

    def _choose_separator(self) -> tuple[str, list[Row]]:
        samples = {
            s: sample_rows(self.path, s)
            for s in likely_separators(self.path, self._schema.separators)
        }
        headed = [s for s, rows in samples.items() if self._find_header(rows, s)[0]]
        separator, *others = headed or samples
        if others:
            raise self.error(
                samples[separator][0].line,
                f"the columns could be separated by {SEPARATORS[separator]} or by "
                f"{SEPARATORS[others[0]]}. Add a header, quote the names, or use tabs.",
            )
        return separator, samples[separator]

    def _find_header(self, rows: list[Row], separator: str) -> tuple[Row | None, dict[str, int]]:
        words = self._names or self._schema.words
        plain = [row for row in rows if not row.hashed][:_HEADER_ROWS]
        commented = [row for row in rows if row.line < plain[0].line]
        for row in plain + commented[-1:]:
            if separator == " " and len(row.fields) != _usual_width(rows[-100:]):
                continue  # A sentence may hold "from" and "to".
            cells = [header_word(field) for field in row.fields]
            positions: dict[str, int] = {}
            for role, names in words.items():
                found = (cells.index(name) for name in names if name in cells)
                if free := [place for place in found if place not in positions.values()]:
                    positions[role] = free[0]
            if not positions.keys() >= set(self._names or self._schema.required):
                continue
            # In a graph with topics called "source" and "target", this row is data.
            elsewhere = {
                cell for other in rows if other.fields != row.fields for cell in other.fields
            }
            if self._names or not elsewhere >= {row.fields[i] for i in positions.values()}:
                return row, positions
        return None, {}

    def _is_usable(self, fields: list[str]) -> bool:
        return all(place < len(fields) and fields[place] for place in self._required)

    def _chosen_positions(self, columns: Columns, named: dict[str, int]) -> dict[str, int]:
        words = [header_word(field) for field in self.header.fields] if self.header else []
        if isinstance(columns, Order) and set(columns) <= set(words):
            return {role: words.index(role) for role in columns}
        if self._names and not self.header:
            wanted = [name for name in columns.values() if isinstance(name, str)]
            first = self.sample[0]
            raise self.error(
                first.line, f"no header has the columns {wanted}: found {first.fields[:10]}"
            )
        positions = {role: named[role] if isinstance(c, str) else c for role, c in columns.items()}
        if max(positions.values()) >= self.width:
            raise self.error(
                self.sample[0].line,
                f"columns={dict(columns)} counts from 0, and there are only {self.width} columns",
            )
        return positions

    def _why_skipped(self, row: Row) -> str:
        """The reason to log, or "" for a header or a comment that can't be taken for a row."""
        if self.header and row.fields == self.header.fields:
            return ""
        if not row.hashed:
            return "above the table"
        if len(row.fields) != self.width or not self._is_usable(row.fields):
            return ""
        above_header = self.header and row.line < self.header.line
        if not above_header and re.match(r"#[^#\s]", row.fields[0]):
            raise self.error(
                row.line,
                f"{row.fields[0]!r} could be a name or start a comment. "
                "Put a name in double quotes, or a space after a comment's #.",
            )
        return "a comment"

    def _check_width(self, line: int, fields: list[str], needed: int) -> None:
        # A name can't hold a tab, so cells after the last role are only notes.
        notes = self._separator == "\t" and (self.header or self.width > 2)
        if len(fields) < needed or (any(fields[self.width :]) and not notes):
            advice = " Quote a name that has the separator in it." * (len(fields) > self.width)
            raise self.error(
                line,
                f"expected {self.width} columns separated by {SEPARATORS[self._separator]}, "
                f"but found {len(fields)}: {fields[:10]}.{advice}",
            )


def _is_count(fields: list[str]) -> bool:
    return fields[0].isdecimal() and not any(fields[1:])


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row.fields) for row in rows if len(row.fields) > 1)
    return max(widths, key=lambda width: (widths[width], width == 3), default=2)
