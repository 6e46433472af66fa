"""Reads a table of head, relation and tail, or of plain edges."""

import re
from functools import cache

from proactive_gym.worlds.graph import Triples
from proactive_gym.worlds.readers.columns import FEW, Column, Reading, Schema
from proactive_gym.worlds.readers.tables import TableSpec

_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
_DIRECTIONS = {"directed", "undirected", "mutual", "mixed"}  # Gephi's Type


def _spellings(words: str, others: str) -> str:
    endings = ("", "id", "name", "entity", "node", "nodeid", "topic", "index")
    return " ".join([*(word + ending for ending in endings for word in words.split()), others])


_RELATIONS = "relation predicate relationship property rel"
_TAILS = "tail object target dst to end"
_WORDS = {
    "head": _spellings("head subject source src from start", "subj node1 entity1 e1 h s u xindex"),
    "relation": _spellings(_RELATIONS, "relationtype edgetype type label r p"),
    "tail": _spellings(_TAILS, "obj destination node2 entity2 e2 t o v yindex"),
}
_SURELY_RELATIONS = set(_spellings(f"{_RELATIONS} role link verb", "").split())
_HINT = " With two, as for edges with a weight, there is no relation."
TRIPLES = Schema("triples", "columns", _WORDS, "relation", separators="\t;,| ", hint=_HINT)


class _Evidence:
    """Scores readings: heads and tails share names, and a relation repeats a few values."""

    def __init__(self) -> None:
        self.shared = cache(lambda a, b: len(a.values & b.values) * (a.cells != b.cells))
        self.n_pairs = cache(lambda a, b: len(set(zip(a.cells, b.cells, strict=True))))
        self.is_years = cache(lambda column: all(map(_YEAR.fullmatch, column.values)))

    def is_measure(self, column: Column) -> bool:
        return not (column.is_text or column.is_integer) or self.is_years(column)

    def is_label(self, column: Column, *ends: Column) -> bool:
        """Whether it only spells the head or the tail differently, as a name does an id."""
        return any(FEW <= column.n_values == e.n_values == self.n_pairs(column, e) for e in ends)

    def jaccard(self, a: Column, b: Column) -> float:
        """Ids of every kind start from 0, so numbers must share over half of their values."""
        found = self.shared(a, b) / max(1, a.n_values + b.n_values - self.shared(a, b))
        return found if found > 0.5 or a.is_text or b.is_text else 0

    def score(self, reading: Reading) -> float:
        head, relation, tail = reading.roles.values()
        others = [each for each in (relation, *reading.unused) if each]
        n_texts = sum(each.is_text for each in others)
        if named := reading.named - {"relation"}:
            dates = n_texts > 1 and self.is_measure(head) and self.is_measure(tail)  # from and to
            return len(named) == 2 and not dates and (not relation or self._fits_header(reading))
        if head.place > tail.place or {head.word, tail.word} & {"relation", "predicate"}:
            return 0
        if not others or not all(
            e.is_text or e.is_integer or e.has_float_ids for e in (head, tail)
        ):
            return not others
        fewest, jaccard = min(head.n_values, tail.n_values), self.jaccard(head, tail)
        numbered = not (head.is_text or tail.is_text)
        rivals = n_texts > 1 or any(each.is_integer and each.n_values > 1 for each in others)
        by_chance = numbered and not jaccard and (rivals or fewest < 4)
        overlap = 0 if by_chance else self.shared(head, tail) / fewest
        score = (0.1 + 10 * overlap) / (1000 if self._topics_elsewhere(reading, overlap) else 1)
        if relation is None:
            numbers = any(each.is_integer and each.repeats for each in others)
            return score / (100 if n_texts else 12 if numbers else 1)
        if relation.word in _SURELY_RELATIONS:
            return 40 * score
        if reading.counted and numbered and others == [relation] and relation.place == 2:  # OpenKE
            return 1e6 * score * (relation.n_values < fewest or jaccard > 0.8)
        if not self._repeats_enough(head, relation, tail, overlap):
            return 0
        if relation.is_text or head.place < relation.place < tail.place:
            return score * (1 + 0.1 / relation.n_values)  # A tie goes to fewer relations.
        # Numbers beside an edge are its relation or its weight, so neither reading is clear.
        weight = relation.place > tail.place and ("0" not in relation.values or head.is_text)
        return score * (0.07 if weight else 0.09)

    def _topics_elsewhere(self, reading: Reading, overlap: float) -> bool:
        """Whether other columns come first, have far more names, or are more like an end."""
        head, relation, tail = reading.roles.values()
        earlier = [c for c in reading.unused if c.place < head.place and not self.is_measure(c)]
        many = max(FEW, 2 * min(head.n_values, tail.n_values) * (overlap >= 0.1))
        larger = [c for c in reading.unused if c.is_text and c.repeats and c.n_values > many]
        others = [c for c in (relation, *reading.unused) if c and c.word not in _SURELY_RELATIONS]
        likeness = max((self.jaccard(c, end) for c in others for end in (head, tail)), default=0)
        alike = likeness > max(0.25, self.jaccard(head, tail))
        return alike or len(earlier) > 1 or not all(self.is_label(c, head, tail) for c in larger)

    def _fits_header(self, reading: Reading) -> bool:
        """A relation is named by the header, or stands between the head and the tail."""
        head, relation, tail = reading.roles.values()
        between = {head.place, tail.place} == {relation.place - 1, relation.place + 1}
        of_head = relation.word == "id" or (relation.word.startswith(head.word) and head.word[1:])
        plain = between and (relation.is_text or relation.is_integer) and not of_head
        directions = relation.share(lambda value: value.lower() in _DIRECTIONS) > 0.5
        return ("relation" in reading.named or plain) and not directions

    def _repeats_enough(self, head: Column, relation: Column, tail: Column, overlap: float) -> bool:
        count, fewest = relation.n_values, min(head.n_values, tail.n_values)
        between = head.place < relation.place < tail.place
        repeats = count <= FEW or 2 * count < len(relation.cells)
        if self.is_measure(relation) or self.is_label(relation, head, tail):
            return False
        if relation.is_integer and head.is_integer and self.jaccard(head, tail) < 0.8:
            return count <= fewest and (count <= 3 or 2 * count <= fewest or overlap >= 0.1)
        if overlap >= 0.1 and between:
            return repeats or count <= 2 * tail.n_values
        if overlap >= 0.1:
            return relation.repeats and (count <= fewest or (overlap > 0.8 and fewest > 4))
        # As in Alien, directed by, Ridley Scott. This settles what a small graph's counts can't.
        lower = [all(v[0].islower() for v in each.values) for each in (head, relation, tail)]
        usual = lower == [False, True, False] or (head.n_values == 1 and count <= 3)  # or a star
        return repeats and (count <= fewest or (between and usual))


def read_edge_table(spec: TableSpec, triples: Triples, label: str) -> None:
    table = spec.open(_Evidence().score)
    ends = [table.columns[table.positions[role]] for role in ("head", "tail")]

    def beside_ids(ending: str) -> list[int]:
        words = [end.word.removesuffix("id") + ending for end in ends]
        places = [each.place for word in words for each in table.columns if each.word == word]
        return places if len(places) == 2 and not spec.given else []

    triples.start(f"{label} {table.unit}")
    types: dict[str, str] = {}
    for line, (head, relation, tail, *typed) in table.read(triples.log, label, beside_ids("type")):
        for name, kind in zip((head, tail), typed, strict=True) if typed else ():
            if name.isdecimal() and kind and types.setdefault(name, kind) != kind:
                unique = beside_ids("index") or beside_ids("name") or beside_ids("node")
                advice = table.positions | dict(zip(("head", "tail"), unique, strict=False))
                raise table.unclear(advice, f"the {types[name]} {name} would merge with a {kind}")
        triples.add(head, relation, tail, line)
