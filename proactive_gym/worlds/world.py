"""The read-only world that environments and agents share."""

import bisect
import difflib
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from proactive_gym.utils.files import cache_dir, file_signature
from proactive_gym.worlds import store
from proactive_gym.worlds.distances import soft_distances
from proactive_gym.worlds.dropped import Dropped, read_dropped
from proactive_gym.worlds.names import name_index, tidy
from proactive_gym.worlds.people import PINNED, SPLITS, Prior

if TYPE_CHECKING:
    import igraph


class UnknownTopicError(ValueError):
    """No topic has that name. `suggestions` lists up to three that are near it."""

    suggestions: tuple[str, ...] = ()


class World:
    """A connected graph of topics with embeddings and tasks, mapped from a cached file.

    Get one from `kdconv_world`, `synthetic_world` or `graph_world`. Topics are numbered in the
    order of their names. The arrays are read-only, a copy is the world itself, and a pickle holds
    only the file's name.

    Attributes:
        credit: Whose data it is made from, and on what terms.
        fingerprint: A hash of the graph, the tasks and the settings.
        caveats: What to know before trusting results. They are also given as warnings.
        offsets: int64[n + 1]. Topic t's neighbours are `targets[offsets[t]:offsets[t + 1]]`.
        targets: int32[2 * n_edges], ascending for each topic.
        embeddings: float32[n, d], centred.
        padded_embeddings: float32[n, w], with zero columns that make w a multiple of 8.
        covariance: float32[w, w].
        goals: int32[g], ascending.
        distances: uint8[g, n]. Row i has the hops to `goals[i]`, or 7 for more than 6.
    """

    path: Path
    label: str
    credit: str
    fingerprint: str
    embedding_checksum: str
    caveats: tuple[str, ...]
    n_topics: int
    n_edges: int
    max_degree: int
    offsets: np.ndarray
    targets: np.ndarray
    embeddings: np.ndarray
    padded_embeddings: np.ndarray
    covariance: np.ndarray
    goals: np.ndarray
    distances: np.ndarray
    _header: dict[str, Any]
    _arrays: dict[str, np.ndarray]

    def __init__(self, path: Path) -> None:
        header, arrays = store.read(path)
        public = ("offsets", "targets", "padded_embeddings", "covariance", "goals", "distances")
        vars(self).update(
            {name: arrays[name] for name in public},
            path=path,
            label=header["label"],
            credit=header.get("credit", ""),
            fingerprint=header["fingerprint"],
            embedding_checksum=header["embedding_checksum"],
            caveats=tuple(header["caveats"]),
            n_topics=len(arrays["offsets"]) - 1,
            n_edges=len(arrays["targets"]) // 2,
            max_degree=header["max_degree"],
            embeddings=arrays["padded_embeddings"][:, : header["dimensions"]],
            _header=header,
            _arrays=arrays,
        )

    @property
    def tasks(self) -> dict[str, np.ndarray]:
        """For each split, int32[m, 2] rows of start and goal."""
        return {split: self._arrays[split] for split in SPLITS}

    @property
    def files(self) -> list[Path]:
        """Its file in the cache, and that of the world that it was derived from."""
        return [self.path, *map(self.path.with_name, self._header.get("bases", ()))]

    @property
    def same_on_every_cpu(self) -> bool:
        """False if it has learned embeddings or fitted tastes, whose last digits vary."""
        return not (self._header.get("learned_here", True) or self.prior)

    @cached_property
    def directions(self) -> np.ndarray:
        """`padded_embeddings` at a length of 1, so that a dot product is a cosine."""
        vectors = self.padded_embeddings
        lengths = np.sqrt(np.square(vectors).sum(axis=1, keepdims=True, dtype=np.float64))
        return read_only(vectors / lengths.clip(1e-30).astype(np.float32))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return store.unpack_strings(self._arrays["names"])

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """Each topic's id in the triples. That is its name, unless there are display names."""
        return store.unpack_strings(self._arrays["keys"]) or self.names

    @cached_property
    def relations(self) -> tuple[str, ...]:
        return store.unpack_strings(self._arrays["relations"])

    @cached_property
    def prior(self) -> Prior | None:
        """What the training people say of a new user, if the world has people."""
        if "people" not in self._header:
            return None
        likings, count = self._arrays["likings"], self._header["people"]["factors"]
        return Prior(read_only(0.5 + likings[:, count] * np.float32(PINNED)), likings[:, :count])

    @property
    def people(self) -> dict[str, tuple[str, ...]]:
        """For each split, the names of its people. Their ratings and tastes are hidden."""
        splits = SPLITS if self.prior else ()
        return {split: store.unpack_strings(self._arrays[f"{split}_people"]) for split in splits}

    def neighbours(self, topic: int) -> np.ndarray:
        topic = self._checked(topic)
        return self.targets[self.offsets[topic] : self.offsets[topic + 1]]

    def topic_id(self, name: str) -> int:
        """The topic with this name or, under display names, with this id in the triples."""
        if name in self._ids:
            return self._ids[name]
        if (spelling := tidy(str(name)).strip()) in self._ids:
            return self._ids[spelling]
        if spelling in store.unpack_strings(self._arrays["outside"]):
            raise UnknownTopicError(
                f"The topic {name!r} is outside {self.label}'s largest component"
            )
        near = _near_names(spelling, self.names)
        hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
        error = UnknownTopicError(f"{self.label} has no topic {name!r}.{hint}")
        error.suggestions = tuple(near)
        raise error

    def fact(self, a: int, b: int) -> tuple[str, str, str]:
        """The head, relation and tail that the edge between two topics displays."""
        head, relation, tail = self.facts(a, [self._checked(b)])[0]
        return self.names[head], relation, self.names[tail]

    def facts(self, topic: int, others: Iterable[int]) -> list[tuple[int, str, int]]:
        """The same for the edges from one topic to each of `others`, with ids for names."""
        topic, (offsets, targets, codes), found = self._checked(topic), self._edges, []
        first, end, relations = offsets[topic], offsets[topic + 1], self.relations
        for other in others:
            place = bisect.bisect_left(targets, other, first, end)
            if place == end or targets[place] != other:
                names = self.names[topic], self.names[self._checked(other)]
                raise ValueError("{!r} and {!r} are not neighbours".format(*names))
            relation, backwards = relations[codes[place] // 2], codes[place] % 2
            found.append((other, relation, topic) if backwards else (topic, relation, other))
        return found

    @cached_property
    def _edges(self) -> tuple[memoryview, ...]:
        """These give one element much sooner than arrays do."""
        return tuple(self._arrays[name].data for name in ("offsets", "targets", "facts"))

    def distances_to(self, goal: int) -> np.ndarray:
        """uint8[n]: every topic's soft distance to `goal`, which may be any topic."""
        row = int(np.searchsorted(self.goals, self._checked(goal)))
        if row < len(self.goals) and self.goals[row] == goal:
            return self.distances[row]
        return read_only(soft_distances(self.offsets, self.targets, np.array([goal]))[0])

    @cached_property
    def edge_relations(self) -> np.ndarray:
        """int32, beside `targets`: each edge's index in `relations`."""
        return read_only(self._arrays["facts"] // 2)

    @cached_property
    def edge_is_backward(self) -> np.ndarray:
        """bool, beside `targets`: whether the target is the head of the edge's fact."""
        return read_only(self._arrays["facts"] % 2 == 1)

    def to_igraph(self) -> "igraph.Graph":
        """A new undirected graph with the same ids, a `name` a vertex and a `relation` an edge."""
        import igraph

        heads = np.repeat(np.arange(self.n_topics, dtype=np.int32), np.diff(self.offsets))
        once = heads < self.targets
        graph = igraph.Graph(self.n_topics, np.column_stack([heads[once], self.targets[once]]))
        graph.vs["name"] = self.names
        kinds = self.edge_relations[once]
        graph.es["relation"] = np.array(self.relations, object)[kinds].tolist()
        return graph

    def dropped(self) -> Iterator[Dropped]:
        """Every topic, row and pair of the input that isn't in the world, with the reason."""
        return read_dropped(self._arrays["dropped"])

    @cached_property
    def _ids(self) -> dict[str, int]:
        return name_index(self.keys, self.names)

    def _checked(self, topic: int) -> int:
        if not isinstance(topic, int | np.integer) or not 0 <= topic < self.n_topics:
            raise ValueError(f"A topic id is from 0 to {self.n_topics - 1}, not {topic!r}")
        return int(topic)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A World is shared between environments, and can't be changed")

    def __copy__(self) -> "World":
        return self

    def __deepcopy__(self, memo: dict[int, object]) -> "World":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (str(self.path), self.fingerprint)

    def __repr__(self) -> str:
        return (
            f"<World {self.label}: {self.n_topics:,} topics, {self.n_edges:,} edges, "
            f"fingerprint {self.fingerprint}>"
        )


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def open_world(path: Path) -> World | None:
    """The world in a file, or None if that is missing or damaged."""
    try:
        return _open(path, file_signature(path))
    except (FileNotFoundError, NotADirectoryError, store.DamagedWorldError):
        return None


@lru_cache(maxsize=32)
def _open(path: Path, signature: tuple[int, ...]) -> World:
    """A process maps and verifies a file once, for as long as its `signature` stays the same."""
    return World(path)


def _reopen(path: str, fingerprint: str) -> World:
    for place in (Path(path), cache_dir().absolute() / "worlds" / Path(path).name):
        world = open_world(place)
        if world and world.fingerprint == fingerprint:
            return world
    raise FileNotFoundError(
        f"The world {fingerprint} is no longer cached at {path}. "
        "Make its environment once with the same options, then load this pickle again."
    )


def _near_names(name: str, names: tuple[str, ...]) -> list[str]:
    folded = {known.casefold(): known for known in names}
    wanted = name.casefold()
    near = difflib.get_close_matches(wanted, folded, n=3, cutoff=0.5)
    return [folded[known] for known in near or [k for k in folded if wanted and wanted in k][:3]]


class Hidden(NamedTuple):
    """What a world with people holds for its simulator and its owner, and never for an agent."""

    likings: np.ndarray  # A preference is 0.5 + likings[topic] · users[split][row].
    users: dict[str, np.ndarray]  # Each person has `summary["draws"]` rows.
    summary: dict[str, Any]
    dropped: Iterator[Dropped]


def hidden(world: World) -> Hidden:
    arrays = world._arrays
    users = {split: arrays[f"{split}_users"] for split in SPLITS}
    dropped = read_dropped(arrays["dropped_ratings"])
    return Hidden(arrays["likings"], users, world._header["people"], dropped)
