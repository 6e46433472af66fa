"""From triples in any order to one simple, connected graph."""

import bisect
from array import array
from typing import NamedTuple

import numpy as np

from proactive_gym.worlds import limits
from proactive_gym.worlds.dropped import DropLog

PLAIN_RELATION = "related to"
OUTSIDE = "outside the largest component"
_REASONS = ("", "a self-loop", "repeats another row", "another row links these topics", OUTSIDE)
_KEPT, _LOOP, _REPEAT, _PARALLEL, _OUTSIDE = range(len(_REASONS))


class Graph(NamedTuple):
    names: list[str]  # sorted
    outside: list[str]  # the topics of other components
    relations: list[str]
    offsets: np.ndarray
    targets: np.ndarray
    facts: np.ndarray  # beside each target: 2 * relation, plus 1 if the target is the head


class _Numbering(dict[str, int]):
    """Numbers names as they are first looked up."""

    def __init__(self, limit: int, what: str) -> None:
        self.limit, self.what, self.characters = limit, what, 0

    def __missing__(self, name: str) -> int:
        self.characters += len(name)
        if len(self) >= self.limit or self.characters > limits.MAX_NAME_CHARACTERS:
            limits.check_limit(len(self) + 1, self.limit, self.what, "triples")
            limits.check_limit(
                self.characters, limits.MAX_NAME_CHARACTERS, "characters of names", "triples"
            )
        self[name] = number = len(self)
        return number

    def in_order(self) -> tuple[list[str], np.ndarray]:
        """The sorted names, and each number's place among them."""
        names = sorted(self)
        places = np.empty(len(names), np.int32)
        places[[self[name] for name in names]] = np.arange(len(names))
        return names, places


class Triples:
    """Collects a source's rows, at 16 bytes each."""

    def __init__(self) -> None:
        self.topics = _Numbering(limits.MAX_TOPICS, "topics")
        self.relations = _Numbering(limits.MAX_RELATIONS, "relations")
        self.rows = array("i")
        self.labels: dict[str, str] = {}  # the display names that a graph comes with
        self.log = DropLog()
        self._sources = ["row"]
        self._first_rows = [0]

    def start(self, source: str) -> None:
        """Name the place of the rows that follow, such as "triples line"."""
        self._sources.append(source)
        self._first_rows.append(len(self.rows) // 4)

    def add_topic(self, name: str) -> int:
        return self.topics[name]

    def add(self, head: str, relation: str, tail: str, line: int) -> None:
        if not relation:
            # A plain edge has no direction, so either way of writing it gives the same world.
            head, relation, tail = min(head, tail), PLAIN_RELATION, max(head, tail)
        self.rows.fromlist([self.topics[head], self.relations[relation], self.topics[tail], line])

    def table(self) -> np.ndarray:
        """Rows of head, relation, tail and line."""
        return np.frombuffer(self.rows, np.intc).reshape(-1, 4)

    def place(self, row: int) -> str:
        source = self._sources[bisect.bisect_right(self._first_rows, row) - 1]
        return f"{source} {self.rows[4 * row + 3]}"


def simplify(triples: Triples) -> Graph:
    """Drop self-loops and parallel edges, keep the largest component, and log what went."""
    names, topic_places = triples.topics.in_order()
    relations, relation_places = triples.relations.in_order()
    rows = triples.table()
    limits.check_limit(len(rows), limits.MAX_ROWS, "triples", "triples")
    heads, tails = topic_places[rows[:, 0]], topic_places[rows[:, 2]]
    kinds = relation_places[rows[:, 1]]

    fates = _fates(heads, kinds, tails)
    if not (fates == _KEPT).any():
        raise ValueError("The graph has no edge between two different topics")
    inside = _largest_component(len(names), heads[fates == _KEPT], tails[fates == _KEPT])
    fates[(fates == _KEPT) & ~inside[heads]] = _OUTSIDE

    outside = [names[topic] for topic in np.flatnonzero(~inside)]
    for name in outside:
        triples.log.add("topic", "", name, OUTSIDE)
    for row in map(int, np.flatnonzero(fates)):
        text = f"{names[heads[row]]} | {relations[kinds[row]]} | {names[tails[row]]}"
        triples.log.add("row", triples.place(row), text, _REASONS[fates[row]])

    kept = fates == _KEPT
    renumbered = np.cumsum(inside, dtype=np.int32) - 1
    heads, tails, kinds = renumbered[heads[kept]], renumbered[tails[kept]], kinds[kept]
    used = np.bincount(kinds) > 0
    kinds = (np.cumsum(used, dtype=np.int32) - 1)[kinds]
    return Graph(
        [names[topic] for topic in np.flatnonzero(inside)],
        outside,
        [relations[kind] for kind in np.flatnonzero(used)],
        *_adjacency(heads, kinds, tails),
    )


def _fates(heads: np.ndarray, kinds: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """Keep, of each pair of topics, the triple that sorts first."""
    keys = _pack((np.minimum(heads, tails), 43), (np.maximum(heads, tails), 22), (kinds, 0))
    keys[heads > tails] |= np.uint64(1 << 21)
    order = np.argsort(keys, kind="stable")
    keys = keys[order]
    fates = np.full(len(keys), _KEPT, np.uint8)
    differences = keys[1:] ^ keys[:-1]
    fates[order[1:][differences < 1 << 22]] = _PARALLEL
    fates[order[1:][differences == 0]] = _REPEAT
    fates[heads == tails] = _LOOP
    return fates


def _largest_component(n_topics: int, heads: np.ndarray, tails: np.ndarray) -> np.ndarray:
    """A mask of the topics. Between equal components, that of the first name wins."""
    # igraph needs 180 bytes an edge for this, and SciPy 32.
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(heads)), (heads, tails)), shape=(n_topics, n_topics))
    _, components = csgraph.connected_components(links, directed=False)
    sizes = np.bincount(components)
    return components == components[np.argmax(sizes[components])]


def _adjacency(
    heads: np.ndarray, kinds: np.ndarray, tails: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    keys = np.concatenate(
        [
            _pack((heads, 43), (tails, 22), (2 * kinds, 0)),
            _pack((tails, 43), (heads, 22), (2 * kinds + 1, 0)),
        ]
    )
    keys.sort()
    n_topics = (int(keys[-1]) >> 43) + 1
    offsets = np.searchsorted(keys, _pack((np.arange(n_topics + 1), 43))).astype(np.int64)
    facts = keys.astype(np.int32) & (2**22 - 1)
    keys >>= np.uint64(22)
    return offsets, keys.astype(np.int32) & (2**21 - 1), facts


def _pack(*fields: tuple[np.ndarray, int]) -> np.ndarray:
    """Sort keys from (values, bit position) pairs: one sort of words beats a sort by columns."""
    keys = np.zeros(len(fields[0][0]), np.uint64)
    for values, position in fields:
        keys |= values.astype(np.uint64) << np.uint64(position)
    return keys
