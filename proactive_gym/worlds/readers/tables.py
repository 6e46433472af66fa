"""Finds a table's separator, header and columns, and reads its rows by role."""

import operator
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.readers import columns, rows
from proactive_gym.worlds.readers.cells import Frame
from proactive_gym.worlds.readers.columns import MEASURE, Column, Schema, Score, header_word
from proactive_gym.worlds.readers.files import Encoding, File, check_size, existing_file
from proactive_gym.worlds.readers.rows import Row

_HEADER_ROWS = 12  # how far down a header is looked for


class TableSpec(NamedTuple):
    """A table as the caller gave it, not yet read."""

    schema: Schema
    source: File | Frame
    given: columns.Columns | None = None  # its columns

    def digest(self) -> str:
        return f"{self.source.digest()} {type(self.given).__name__} {self.given}"

    def open(self, score: Score) -> "Table":
        """Of separators that split its lines equally well, the header or the values must choose."""
        check_size([self.source] if isinstance(self.source, File) else [])
        separators, tables = rows.likely_separators(self.source, self.schema.separators), []
        if len(separators) == 1:
            return Table(self, separators[0], score)
        for separator in separators:
            with suppress(ValueError):
                tables.append(Table(self, separator, score))
        tables = sorted([t for t in tables if t.header] or tables, key=lambda table: -table.score)
        if not tables or (tables[1:] and tables[0].score < 3 * tables[1].score):
            names = " or by ".join(rows.NAMES[separator] for separator in separators)
            fix = "Add a header, quote the names, or use tabs."
            raise ValueError(f"{self.source}: the columns could be separated by {names}. {fix}")
        return tables[0]


def table_spec(schema: Schema, table: Any, given: object, encoding: Encoding) -> TableSpec | None:
    """From the options that give a table and its columns. A dict is of columns, or else of rows."""
    if table is None and given is not None:
        raise ValueError(f"{schema.argument} says how to read {schema.option}=, which isn't given")
    chosen = columns.parse_columns(given, schema)
    if isinstance(table, str | os.PathLike):
        return TableSpec(schema, existing_file(table, schema.option, encoding), chosen)
    if isinstance(table, Mapping) and not all(map(np.ndim, table.values())):
        table = list(table.items())
    roles = list(schema.words)
    return None if table is None else TableSpec(schema, Frame(table, schema.option, roles), chosen)


class Table:
    def __init__(self, spec: TableSpec, separator: str, score: Score) -> None:
        (self.schema, self.source, given), self.separator = spec, separator
        self.unit = "row" if isinstance(self.source, Frame) else "line"
        sample = rows.sample_rows(self.source, separator)
        wanted: dict = {c: header_word(c) for c in (given or {}).values() if isinstance(c, str)}
        self.header, top = self._find_header(sample, set(wanted.values()))
        below = self.header.line if self.header else 0
        body = [row for row in sample if row.line > below and not row.commented]
        self.width = len(top) if self.header else rows.usual_width(body)
        # Between spaces, a display name is all of the line but the id.
        spaced_names = separator == " " and "name" in self.schema.words
        self.joins_name = spaced_names and (not self.header or self.width == 2)
        self.sample = body if self.header else self._below_titles(body)
        if not self.sample:
            raise ValueError(f"{self.source} has no rows below its header")
        blank = [""] * self.width
        cells = [top + blank, *(row.fields + blank for row in self.sample if row.fields != top)]
        by_column = enumerate(list(zip(*cells, strict=False))[: self.width])
        self.columns = [Column(i, header_word(name), rest) for i, (name, *rest) in by_column]
        self.positions, self.score = self._given_positions(given, wanted) if given else {}, 1.0
        above = [row.fields for row in sample if row.line < self.sample[0].line]
        counted = any(fields[0].isdecimal() and not any(fields[1:]) for fields in above)
        # A header whose words allow no possible reading is ignored.
        for headed in () if given else (bool(self.header), False):
            options = columns.readings(self.columns, self.schema, headed, counted)
            if any(map(score, options)) or (options and not headed):
                self.positions, self.score = columns.choose(options, self.schema, score)
                break
        if not self.score or not self.positions:
            raise self.unclear(self.positions, "it isn't clear which column is which")

    def _find_header(self, sample: list[Row], wanted: set[str]) -> tuple[Row | None, list[str]]:
        """The header, and its cells or else those of a first row that may be one."""
        if isinstance(self.source, Frame):
            return Row(0, self.source.header, False), self.source.header
        known = [set(words.split()) for words in self.schema.words.values()]

        def n_roles(cells: Collection[str]) -> int:
            return sum(not words.isdisjoint(map(header_word, cells)) for words in known)

        def new_cells(row: Row) -> set[str]:
            return set(row.fields).difference(*(r.fields for r in sample if r.fields != row.fields))

        plain, width = [row for row in sample if not row.commented], rows.usual_width(sample[-100:])
        for row in plain[:_HEADER_ROWS] + [row for row in sample if row.line < plain[0].line][-1:]:
            if self.separator == " " and len(row.fields) != width:
                continue  # A sentence may hold "from" and "to".
            # In a graph with topics called "source" and "target", their row is data.
            usual = not wanted and n_roles(row.fields) > 1 and n_roles(new_cells(row))
            if usual or (wanted and wanted <= set(map(header_word, row.fields))):
                return row, row.fields
        # Other words make a header if one names a role, or if they stand above numbers.
        gaps = plain[len(plain) // 2].fields[1:].count("")  # A padded title has more.
        full = [r for r in plain if len(r.fields) == width and r.fields[1:].count("") <= gaps]
        cells = set(full[0].fields) - {""} if full[1:] else set()
        if not cells or any(map(MEASURE.fullmatch, cells)) or cells - new_cells(full[0]):
            return None, []
        below = [row.fields for row in full[:100] if row.fields != full[0].fields]
        numbers = any(all(map(MEASURE.fullmatch, column)) for column in zip(*below, strict=True))
        return full[0] if numbers or n_roles(cells) else None, full[0].fields

    def _below_titles(self, body: list[Row]) -> list[Row]:
        """The rows of a table without a header. Lists of any length are refused."""
        body = [row for row in body if sum(map(bool, row.fields)) > 1]
        widths = [len(row.fields) for row in body]
        early = {field for row in body for field in row.fields[:3]}
        late = [field in early for row in body for field in row.fields[3:] if field]
        spaced = self.separator == " " and not self.joins_name
        uneven = spaced and 2 * widths.count(self.width) <= len(widths)
        if uneven or (len(set(widths)) > 2 and 2 * sum(late) > len(late) and not self.joins_name):
            raise ValueError(
                f"{self.source}: the rows differ in length, as in an adjacency list or in lists of "
                "each user's items. Write one edge or rating a line, and quote names that hold "
                "spaces. An adjacency list is read if its file's name ends in .adjlist."
            )
        body = list(dropwhile(lambda row: spaced and len(row.fields) != self.width, body))
        topics = {field for row in body[1:] for field in row.fields[:2]}
        counts_them = body and body[0].fields == [str(len(topics)), str(len(body) - 1)]
        return body[1:] if counts_them else body

    def _given_positions(self, given: columns.Columns, wanted: dict) -> dict[str, int]:
        words = [column.word for column in self.columns] if self.header else []
        if isinstance(given, columns.FileOrder) and set(given) <= set(words):
            return {role: words.index(role) for role in given}
        if not {wanted.get(c, c) for c in given.values()} <= {*words, *range(self.width)}:
            raise self.unclear({}, f"the table has no {self.schema.argument}={dict(given)}")
        return {r: words.index(wanted[c]) if c in wanted else int(c) for r, c in given.items()}

    def error(self, line: int, cause: str) -> ValueError:
        return ValueError(f"{self.source}{f', {self.unit} {line}' * bool(line)}: {cause}")

    def unclear(self, likeliest: dict[str, int], cause: str) -> ValueError:
        """An error that gives the argument to pass."""
        first = [row for row in (self.header, *self.sample[:3]) if row]
        shown = "".join(f"\n  {[cell[:40] for cell in row.fields[:10]]}" for row in first)
        words, places = [column.word for column in self.columns], likeliest.values()
        by_name = self.header and all(words[p] and words.count(words[p]) == 1 for p in places)
        guess = tuple(first[0].fields[place] if by_name else place for place in places)
        advice = f"{'The likeliest is' if guess else 'Pass'} {self.schema.argument}={guess or ''}"
        advice += f", which gives the {', '.join(likeliest or self.schema.words)} in that order, "
        advice += f"by name or position from 0.{self.schema.hint}"
        return self.error(first[0].line, f"{cause}. {advice} The first rows are:{shown}")

    def read(self, log: DropLog, label: str, extra: Sequence[int] = ()) -> Iterator[tuple]:
        """Each row's line, and its fields: by role ("" for one that it lacks), then the `extra`."""
        positions, width, header = self.positions, self.width, self.header and self.header.fields
        if self.joins_name:
            positions, width = {"id": int(positions["id"] > 0), "name": int(not positions["id"])}, 2
        places = [*(positions.get(role, -1) for role in self.schema.words), *extra]
        first, second = (positions[role] for role in self.schema.required[:2])
        pick, blank = operator.itemgetter(*places), [""] * (max(places) + 2)
        # Without a header, whatever comes before the first usable row is a title.
        usable = (n for n, row, _ in self.sample if (row + blank)[first] and (row + blank)[second])
        start, incomplete = self.header.line if self.header else next(usable, 0), []
        floats = [place for place in places if place >= 0 and self.columns[place].has_float_ids]
        kind = {"ratings": "rating", "pairs": "pair"}.get(self.schema.option, "row")
        for line, fields, commented in rows.read_rows(self.source, self.separator):
            if fields == header or (commented and len(fields) != width):
                continue
            if commented or line < start:
                reason = "a comment" if commented else "above the table"
                if commented and not (header and line < start) and re.match(r"#[^#\s]", fields[0]):
                    cause = "could be a name or start a comment. Quote it, or put a space after #."
                    raise self.error(line, f"{fields[0]!r} {cause}")
            else:
                if self.joins_name:
                    key = fields.pop(-first)
                    fields = [" ".join(fields), key] if first else [key, " ".join(fields)]
                elif len(fields) != width and self.separator != rows.CELLS:
                    self._check_width(line, fields, max(first, second) + 1)
                padded = fields + blank
                for place in floats:
                    padded[place] = padded[place].removesuffix(".0")
                if "\n" in "".join(values := pick(padded)) and self.unit == "line":
                    raise self.error(line, "a name has a line break in it, or a quote is astray")
                if padded[first] and padded[second]:
                    yield line, values
                    continue
                reason = "a name is missing"
                incomplete.append(line)
            log.add(kind, f"{label} {self.unit} {line}", " | ".join(fields), reason)
        if incomplete:
            where = f"{len(incomplete):,} row(s) of {label}, from {self.unit} {incomplete[0]} on,"
            log.caveats.append(f"{where} lack a name and were dropped")

    def _check_width(self, line: int, fields: list[str], needed: int) -> None:
        # A name can't hold a tab, so cells after the last role are only notes.
        notes = self.separator == "\t" and (self.header or self.width > 2)
        if len(fields) < needed or (any(fields[self.width :]) and not notes):
            expected = f"expected {self.width} columns separated by {rows.NAMES[self.separator]}"
            advice = " Quote a name that has the separator in it." * (len(fields) > self.width)
            raise self.error(line, f"{expected}, but found {len(fields)}: {fields[:10]}.{advice}")
