"""Decides which column of a table has which role, in the same way for every kind of table."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from proactive_gym.worlds.names import FLOAT_ID

Columns = Mapping[str, str | int]  # for each role, a header's name or a position from 0
FEW = 10  # values, or rows
NUMBER = re.compile(r"[-+]?(\d+[.,]?|\d*[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
# A number, a date or a record of attributes.
MEASURE = re.compile(NUMBER.pattern + r"|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|\{.*|.*\}", re.I)
_NO_ROLE = {"weight", "score", "count", "year", "date", "time", "timestamp", "rating"}
_MAX_CANDIDATES = 16


class FileOrder(dict[str, int]):
    """Positions from a list of roles. A header that has those very words overrules them."""


class Column:
    """The first rows of one column. `word` is its `header_word`, if it may have a header."""

    def __init__(self, place: int, word: str, cells: list[str]) -> None:
        self.has_float_ids = all(map(FLOAT_ID.fullmatch, filter(None, cells)))
        self.is_integer = all(cell.lstrip("+-").isdecimal() for cell in cells if cell)
        cells = [cell.removesuffix(".0") for cell in cells] if self.has_float_ids else cells
        self.place, self.word, self.cells = place, word, cells
        self.counts = Counter(filter(None, cells))
        self.values, self.n_values = self.counts.keys(), len(self.counts)
        self.repeats = self.n_values < len(cells)
        self.is_text = not all(map(MEASURE.fullmatch, self.values))

    def share(self, test: Callable[[str], object]) -> float:
        """Of its filled cells, those that pass."""
        return sum(n for cell, n in self.counts.items() if test(cell)) / max(1, self.counts.total())


class Reading(NamedTuple):
    """One way to give the roles their columns."""

    roles: dict[str, Any]  # a `Column`, or None for a missing optional role
    named: set[str]  # the roles whose columns the header names
    unused: list[Column]
    counted: bool  # whether a line with one whole number stands above the table


# How well the values fit a reading: 0 if it is impossible, and 1 or more if they alone show it.
Score = Callable[[Reading], float]


class Schema(NamedTuple):
    """A kind of table."""

    option: str
    argument: str  # by which the caller gives the columns
    words: Mapping[str, str]  # each role's header words, as patterns, the likeliest first
    optional: str = ""  # the role that a table may lack
    skips: Callable[[Column], bool] = lambda column: False  # unless the header names the column
    separators: Sequence[str] = ("\t", ";", ",", "|", "::", " ")
    hint: str = ""

    @property
    def required(self) -> list[str]:
        return [role for role in self.words if role != self.optional]


def header_word(field: str) -> str:
    """Without the type that RecBole and Neo4j add, as in head_id:token or person:START_ID."""
    field = re.sub(r".*:((?:start|end)_id)\b.*", r"\1", field.casefold()[:200])
    return re.sub(r":(token|float|int|long|double|string)(_seq)?$|[\W_]", "", field)


def readings(columns: list[Column], schema: Schema, headed: bool, counted: bool) -> list[Reading]:
    """All that the header allows, starting with the usual order."""
    named: dict[str, list[Column]] = {}
    taken: list[Column] = []
    for role, words in schema.words.items() if headed else ():
        found = [c for word in words.split() for c in columns if re.fullmatch(word, c.word)]
        if found := [column for column in dict.fromkeys(found) if column not in taken]:
            named[role] = found[:_MAX_CANDIDATES]
            taken.append(found[0])
    free = [c for c in columns if c.values and c.word not in _NO_ROLE and not schema.skips(c)]
    free = [column for column in free if column not in taken][:_MAX_CANDIDATES]
    choices = [[*named.get(r, free), *[None] * (r == schema.optional)] for r in schema.words]
    distinct = (chosen for chosen in product(*choices) if len(set(chosen)) == len(chosen))
    roles = (dict(zip(schema.words, chosen, strict=True)) for chosen in distinct)
    return [Reading(r, {*named}, [c for c in free if c not in r.values()], counted) for r in roles]


def choose(options: list[Reading], schema: Schema, score: Score) -> tuple[dict[str, int], float]:
    """The likeliest reading's positions, and its score, which is 0 unless it is clear.

    The first stands unless another fits over twice as well. That one must then show in the values
    alone, and fit three times as well as any other.
    """
    scores = list(map(score, options))
    best, runner_up, *_ = sorted([*scores, 0], reverse=True)
    by_header = options[0].named >= set(schema.required)
    usual = next((i for i, each in enumerate(scores) if each), 0) if by_header else 0
    chosen = usual if 2 * scores[usual] >= best else scores.index(best)
    clear = chosen == usual or best >= max(1, 3 * runner_up)
    return {role: c.place for role, c in options[chosen].roles.items() if c}, scores[chosen] * clear


def parse_columns(columns: object, schema: Schema) -> Columns | None:
    """The caller's argument in any of its forms, as a column for each role."""
    if columns is None:
        return None
    if isinstance(columns, str):
        columns = [int(c) if c.isdecimal() else c for c in map(str.strip, columns.split(","))]
    roles, required = list(schema.words), schema.required
    chosen: dict[Any, Any] = dict(columns) if isinstance(columns, Mapping) else {}
    if isinstance(columns, list | tuple):
        listed = [(str(c).casefold(), i) for i, c in enumerate(columns) if c not in (None, "", "_")]
        meant = roles if len(columns) == len(roles) else required
        if all(word in roles for word, _ in listed):
            chosen = FileOrder(listed) if len(dict(listed)) == len(listed) else {}
        elif len(columns) == len(meant):
            chosen = dict(zip(meant, columns, strict=True))
    valid = {c for c in chosen.values() if isinstance(c, str) or (type(c) is int and c >= 0)}
    if len(valid) < len(chosen) or not set(required) <= chosen.keys() <= set(roles):
        raise ValueError(
            f"{schema.argument} must give the header's names or the positions (from 0) of {roles}, "
            f"in that order or as a dict, or else those words in the file's order; not {columns!r}"
        )
    return chosen
