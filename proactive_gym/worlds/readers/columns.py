"""Decides which columns of a graph's table are the head, the relation and the tail.

The evidence is the header, if it has one, and the data: heads and tails share names, a relation
repeats, and an id or a measurement is neither. What isn't clear is refused.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from proactive_gym.worlds.readers.tables import Order, Schema, Table, header_word

ROLES = ("head", "relation", "tail")
Positions = dict[str, int]

_SKIPPED = (None, "", "_")
_INTEGER = re.compile(r"[-+]?\d+")
# A weight, a date or a record of attributes.
_MEASURE = re.compile(
    r"[-+]?\d*([.,]\d+)?(e[-+]?\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ T].*)?|\{.*|.*\}",
    re.IGNORECASE,
)
_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
_DIRECTIONS = {"directed", "undirected", "mutual", "mixed"}  # Gephi's Type
_FEW = 10  # So few values may be relations, however small the graph.


def _spellings(words: str, others: str) -> list[str]:
    endings = ("", "id", "name", "entity", "node", "nodeid", "topic")
    return [word + ending for ending in endings for word in words.split()] + others.split()


_WORDS = {
    "head": _spellings("head subject source src from start", "subj node1 entity1 e1 h s u"),
    "relation": _spellings(
        "relation predicate relationship property rel", "relationtype edgetype type label r p"
    ),
    "tail": _spellings("tail object target dst to end", "obj destination node2 entity2 e2 t o v"),
}
# Beside a header's unknown words, these name the relation and these something else.
_RELATION_WORDS = {*_spellings("relation predicate relationship property rel role link verb", "")}
_OTHER_WORDS = {"weight", "score", "count", "year", "date", "time", "timestamp", "rating", "id"}


@dataclass(frozen=True, eq=False)
class Column:
    place: int
    word: str  # in the header, or in a first row that may be one
    cells: list[str]
    values: set[str]
    kind: str  # "text", "integer", "measure" or "empty"

    def __len__(self) -> int:
        return len(self.values)

    def shared(self, other: "Column") -> int:
        return len(self.values & other.values)

    def likeness(self, other: "Column") -> float:
        return self.shared(other) / len(self.values | other.values)

    def labels(self, other: "Column") -> bool:
        """Whether it only spells another column differently, as a name does an id."""
        return (
            _FEW <= len(self) == len(other) == len(set(zip(self.cells, other.cells, strict=True)))
        )


def _kind(values: set[str]) -> str:
    if not values:
        return "empty"
    if all(map(_INTEGER.fullmatch, values)):
        return "integer"
    return "measure" if all(map(_MEASURE.fullmatch, values)) else "text"


def _profile(table: Table) -> tuple[list[Column], list[str]]:
    """The columns, and the header or else a first row that has nothing in common with the rest."""
    rows = [
        row.fields for row in table.sample if min(table.width, 3) <= len(row.fields) <= table.width
    ]
    rows = [[*row, *[""] * (table.width - len(row))] for row in rows or [[]]]
    top = table.header.fields if table.header else []
    if not top and len(rows) > 1 and not any(cell and _MEASURE.fullmatch(cell) for cell in rows[0]):
        apart = {cell for row in rows[1:] if row != rows[0] for cell in row if cell}.isdisjoint(
            rows[0]
        )
        top, rows = (rows[0], rows[1:]) if apart else ([], rows)
    columns = []
    for place in range(table.width):
        cells = [row[place] for row in rows]
        word, values = header_word(top[place]) if top else "", set(cells) - {""}
        columns.append(Column(place, word, cells, values, _kind(values)))
    return columns, top


def _roles(head: Column, relation: Column | None, tail: Column) -> Positions:
    found = zip(ROLES, (head, relation, tail), strict=True)
    return {role: column.place for role, column in found if column is not None}


def _by_header(named: Positions, columns: list[Column]) -> Positions | None:
    head, tail = columns[named["head"]], columns[named["tail"]]
    others = [each for each in columns if each.place not in (head.place, tail.place)]
    dated = all(e.kind == "measure" or all(map(_YEAR.fullmatch, e.values)) for e in (head, tail))
    if dated and sum(each.kind == "text" for each in others) > 1:
        return None  # "from" and "to" are when something held.
    others = [e for e in others if not (e.values and {*map(str.lower, e.values)} <= _DIRECTIONS)]
    for word in _WORDS["relation"]:
        for each in others:
            if each.word == word:
                return _roles(head, each, tail)
    for each in others if abs(head.place - tail.place) == 2 else ():
        describes = each.word.startswith(head.word) and len(head.word) > 1
        plain = each.kind != "measure" and each.word not in _OTHER_WORDS and not describes
        if 2 * each.place == head.place + tail.place and plain:
            return _roles(head, each, tail)
    return _roles(head, None, tail)


def _usual_order(columns: list[Column]) -> bool:
    """Whether the first three look like head, relation and tail, by their numbers of values."""
    head, relation, tail, *rest = columns
    if (
        any(each.kind in ("measure", "empty") for each in columns[:3])
        or relation.word in _OTHER_WORDS
    ):
        return False
    fewest = min(len(head), len(tail))
    if relation.word in _RELATION_WORDS:
        return True
    # As in Alien, directed by, Ridley Scott. It settles what a small graph's numbers can't.
    lower = [all(value[0].islower() for value in each.values) for each in columns[:3]]
    if lower == [False, True, False] and not rest and len(relation) <= _FEW:
        return True
    if relation.kind == "integer" and "text" in (head.kind, tail.kind):
        if all(map(_YEAR.fullmatch, relation.values)):
            return False
    elif relation.kind == "text" and max(map(relation.shared, (head, tail))) > len(relation) / 4:
        return False
    if any(each.kind == "text" and len(each) > max(len(relation), _FEW) for each in rest):
        return False
    few = 3 if relation.kind == "integer" else _FEW
    return len(relation) <= fewest and (len(relation) <= few or 2 * len(relation) <= fewest)


def _by_numbers(columns: list[Column], counted: bool) -> Positions | None:
    """Ids of every kind start from 0, so sharing some says little."""
    first, second, third = columns[:3]
    pairs = combinations((each for each in columns if each.kind == "integer"), 2)
    best, runner_up, *_ = sorted(pairs, key=lambda pair: -pair[0].likeness(pair[1]))
    stands_out = best[0].likeness(best[1]) > 1.5 * runner_up[0].likeness(runner_up[1])
    places = [each.place for each in best]
    if (
        counted
        and len(columns) == 3
        and (places == [0, 1] or len(third) < min(map(len, columns[:2])))
    ):
        return _roles(first, third, second)  # OpenKE's order
    if places == [0, 2] and stands_out:
        return _roles(first, second, third)
    elsewhere = places[1] > 2 and best[0].likeness(best[1]) > 0.5
    return _roles(first, second, third) if _usual_order(columns) and not elsewhere else None


def _by_sharing(columns: list[Column], head: Column, tail: Column) -> Positions | None:
    """Given the two columns that share names, which is the relation?"""
    others = [each for each in columns if each is not head and each is not tail]
    others = [each for each in others if each.kind in ("text", "integer")]
    if any(each.labels(end) for each in others if each.place < tail.place for end in (head, tail)):
        others = [
            each for each in others if len(each) < len(each.cells)
        ]  # Only ids may go unasked.
        if any(each.labels(end) for each in others for end in (head, tail)):
            return None
    if (head.place, tail.place) == (0, 2) and columns[1].kind != "measure":
        relation = columns[1]
        fits = len(relation) <= max(_FEW, 2 * len(tail)) or 2 * len(relation) < len(relation.cells)
        return _roles(head, relation, tail) if fits and any(e is relation for e in others) else None
    overlap = head.shared(tail) / min(len(head), len(tail))
    repeating = [e for e in others if len(e) < len(e.cells) and e.word not in _OTHER_WORDS]
    texts = [each for each in repeating if each.kind == "text"]
    relations = [each for each in texts if each.word in _RELATION_WORDS] or texts
    if len(relations) == 1:
        (relation,) = relations
        sure = len(relation) <= min(len(head), len(tail)) or (
            overlap > 0.8 and head.shared(tail) > 4
        )
        return _roles(head, relation, tail) if sure and overlap >= 0.1 else None
    # Whole numbers that repeat could be relations or weights.
    names_left = any(each.kind == "text" for each in others)
    return _roles(head, None, tail) if not repeating and not names_left and overlap >= 0.1 else None


def _sharing(columns: list[Column]) -> list[tuple[Column, Column]]:
    """The pairs of columns that share names, the most first. Text comes before numbers."""
    for kinds in (("text",), ("text", "integer")):
        pairs = combinations([each for each in columns[:50] if each.kind in kinds], 2)
        if found := [(one, other) for one, other in pairs if one.shared(other)]:
            return sorted(found, key=lambda pair: -pair[0].shared(pair[1]))
    return []


def _by_data(columns: list[Column], counted: bool) -> Positions | None:
    filled = [each for each in columns if each.kind != "empty"]
    if len(filled) <= 2:
        misplaced = any(each.word in ("relation", "predicate") for each in filled)
        return None if misplaced or len(filled) < 2 else _roles(filled[0], None, filled[1])
    if all(each.kind == "integer" for each in columns[:3]) and all(
        e.kind != "text" for e in columns
    ):
        return _by_numbers(columns, counted)
    if pairs := _sharing(columns):
        (head, tail), *others = pairs
        if any(3 * one.shared(other) > head.shared(tail) for one, other in others):
            return _roles(*columns[:3]) if len(filled) == 3 and _usual_order(columns) else None
        if found := _by_sharing(columns, head, tail):
            return found
        if (head.place, tail.place) == (0, 2) or head.shared(tail) > 2:
            return None
    # No name is both a head and a tail, as between films and people.
    named = [each for each in columns if each.word in _RELATION_WORDS]
    topics = [each for each in columns if each.kind == "text" and each.word not in _RELATION_WORDS]
    if len(named) == 1 and len(topics) == 2:
        return _roles(topics[0], named[0], topics[1])
    in_place = all(each.place == 1 for each in named)
    return _roles(*columns[:3]) if in_place and _usual_order(columns) else None


def _likeliest(columns: list[Column]) -> Positions:
    """The reading to suggest."""
    usable = [each for each in columns if each.kind in ("text", "integer")]
    texts = [each for each in usable if each.kind == "text"]
    usable = texts if len(texts) > 1 else usable if len(usable) > 1 else columns
    by_size = sorted(usable, key=lambda each: (len(each) == len(each.cells) > _FEW, -len(each)))
    pairs = sorted(_sharing(usable), key=lambda pair: -pair[0].likeness(pair[1]))
    head, tail = pairs[0] if pairs else sorted(by_size[:2], key=lambda each: each.place)
    others = [each for each in usable if each is not head and each is not tail]
    others = [
        e for e in others if 2 * len(e) <= len(e.cells) and not (e.labels(head) or e.labels(tail))
    ]
    return _roles(head, min(others, key=len, default=None), tail)


def _decide(named: Positions, table: Table) -> Positions:
    columns, top = _profile(table)
    if found := _by_header(named, columns) if named else _by_data(columns, table.counted):
        return found
    places = _likeliest(columns).values()
    by_name = (
        top and all(top[place] for place in places) and len({*map(header_word, top)}) == len(top)
    )
    guess = tuple(top[place] if by_name else place for place in places)
    rows = [table.header] * bool(table.header) + table.sample[:3]
    shown = "".join(f"\n  {[cell[:40] for cell in row.fields[:10]]}" for row in rows if row)
    raise table.error(
        table.sample[0].line,
        f"it isn't clear which columns are the head, the relation and the tail. The likeliest is "
        f"columns={guess}, which gives them in that order, by "
        f"{'name' if by_name else 'position from 0'}; "
        f"with two, there is no relation. Pass that, or the right ones. The first rows are:{shown}",
    )


SCHEMA = Schema(_WORDS, ("head", "tail"), _decide)


def parse_columns(columns: object) -> dict[str, str | int]:
    """`columns=` in any of its forms, as a column for each role."""
    if isinstance(columns, str):
        columns = [
            int(part) if part.isdecimal() else part for part in map(str.strip, columns.split(","))
        ]
    chosen: dict[Any, Any] = {}
    if isinstance(columns, Mapping):
        chosen = dict(columns)
    elif isinstance(columns, list | tuple):
        named = [(str(c).casefold(), i) for i, c in enumerate(columns) if c not in _SKIPPED]
        if all(word in ROLES for word, _ in named):
            chosen = Order(named) if len(dict(named)) == len(named) else {}
        elif len(columns) in (2, 3):
            chosen = dict(zip(ROLES if len(columns) == 3 else ROLES[::2], columns, strict=True))
    if (
        not {"head", "tail"} <= chosen.keys() <= set(ROLES)
        or not all(isinstance(c, str) or (type(c) is int and c >= 0) for c in chosen.values())
        or len(set(chosen.values())) < len(chosen)
    ):
        raise ValueError(
            "columns must give the file's order, as in ('head', 'tail', 'relation'), or the header "
            "names or positions (from 0) of the head, the relation (optional) and the tail, "
            f"as in ('film', 'role', 'person') or {{'head': 0, 'tail': 2}}; not {columns!r}"
        )
    return chosen
