"""A generated world of films, people and genres, which needs no files.

Topics fall into communities along a ring and have a heavy-tailed popularity. A spanning tree keeps
the graph connected, and further links are drawn until the mean degree is reached.
"""

import random
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.utils import checks
from proactive_gym.worlds import limits
from proactive_gym.worlds.build import write_world
from proactive_gym.worlds.cache import Recipe, source
from proactive_gym.worlds.embeddings import choose_walks
from proactive_gym.worlds.graph import Triples, simplify
from proactive_gym.worlds.sources.derived import derive, takes_file_options
from proactive_gym.worlds.sources.invented import invent_names
from proactive_gym.worlds.tasks import sample_tasks

_KINDS = ("film", "person", "genre")
_FILM, _PERSON, _GENRE = range(3)
_GENRE_SHARE = 0.02
_NEXT_DOOR_SHARE = 0.08  # of local links, those that go to an adjacent community
_MAX_HUBS = 40
# By the kinds of head and tail. A film's link to a person is named after their trade.
_RELATIONS = {
    (_FILM, _FILM): ("inspired", "pays homage to", "shares a setting with"),
    (_FILM, _PERSON): ("stars",) * 7 + ("directed by", "written by", "scored by"),
    (_FILM, _GENRE): ("has genre",),
    (_PERSON, _PERSON): ("worked with", "studied under", "is a friend of"),
    (_PERSON, _GENRE): ("is known for",),
    (_GENRE, _GENRE): ("influenced",),
}


class Shape(NamedTuple):
    n_topics: int
    mean_degree: float
    community_size: int
    mixing: float
    inequality: float
    hub_reach: float

    @property
    def n_edges(self) -> int:
        return round(self.n_topics * min(self.mean_degree, (self.n_topics - 1) / 2) / 2)


class _Topics(NamedTuple):
    """Topics are numbered community by community, the most popular of each first."""

    community: np.ndarray
    bounds: np.ndarray  # community c is bounds[c] to bounds[c + 1]
    popularity: np.ndarray
    kind: np.ndarray


@source
@takes_file_options
def synthetic_world(
    n_topics: int = 2000,
    world_seed: int = 0,
    mean_degree: float = 8.0,
    community_size: int = 30,
    mixing: float = 0.1,
    inequality: float = 0.6,
    hub_reach: float = 0.0,
    tasks: str = "sampled",
    embedding: str = "deepwalk",
    p: float = 1.0,
    q: float = 1.0,
    pairs: Any = None,
    ratings: Any = None,
    like_from: float | None = None,
    **file_options: Any,
) -> Recipe:
    """A film-like world of exactly `n_topics` topics.

    `mixing` is the share of drawn links that go to a popular topic anywhere instead of nearby.
    `inequality` is the exponent of popularity: at 0 all topics are alike. `hub_reach` is the share
    of all topics that the largest of up to 40 world-wide genres touches.
    `pairs` replaces the sampled tasks with your own.
    """
    shape = Shape(
        checks.integer("n_topics", n_topics, 10, limits.MAX_TOPICS),
        checks.number("mean_degree", mean_degree, 2, 200),
        checks.integer("community_size", community_size, 4, limits.MAX_TOPICS),
        checks.number("mixing", mixing, 0, 1),
        checks.number("inequality", inequality, 0, 1),
        checks.number("hub_reach", hub_reach, 0, 0.9),
    )
    limits.check_limit(shape.n_edges, limits.MAX_ROWS, "edges", "n_topics x mean_degree / 2")
    checks.one_of("tasks", tasks, ("sampled",))
    seed, walks = limits.seed(world_seed), choose_walks(embedding, p, q)

    def build(path: Path) -> None:
        triples = generate(shape, seed)
        graph = simplify(triples)
        label = f"synthetic-{shape.n_topics}"
        write_world(
            path, graph, sample_tasks(graph, seed), walks, triples.log, seed=seed, label=label
        )

    identity = {"source": "synthetic", "shape": shape, "seed": seed, "walks": walks}
    return derive(Recipe(lambda: identity, build), seed, pairs, ratings, like_from, file_options)


def generate(shape: Shape, seed: int) -> Triples:
    rng = np.random.RandomState(seed)  # unlike Generator's, its stream is frozen across versions
    topics = _place_topics(shape, rng)
    edges = _spanning_tree(topics, rng)
    hubs = _hub_links(shape, topics, rng)[: int(0.6 * max(0, shape.n_edges - len(edges)))]
    edges = _distinct(np.concatenate([edges, hubs]))
    attempt = 0
    while (missing := shape.n_edges - len(edges)) > 0:
        count = 2 * missing + 100
        if attempt < 30:
            drawn = _draw_links(count, shape.mixing, topics, rng)
        else:  # the communities are full
            drawn = rng.randint(shape.n_topics, size=(count, 2), dtype=np.int64)
        edges = _distinct(np.concatenate([edges, drawn]))[: shape.n_edges]
        attempt += 1
    return _name(edges, topics.kind, random.Random(seed))


def _place_topics(shape: Shape, rng: np.random.RandomState) -> _Topics:
    n = shape.n_topics
    sizes = rng.lognormal(0, 0.5, max(1, round(n / shape.community_size)))
    bounds = np.unique(np.round(np.append(0, np.cumsum(sizes)) / sizes.sum() * n).astype(np.int64))
    community = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    # The floor keeps the largest degrees alike however many topics there are.
    quantiles = np.maximum((rng.permutation(n) + 1) / n, 1e-3)
    quantiles = quantiles[np.lexsort((quantiles, community))]
    kind = np.where(rng.random_sample(n) < 0.5, _FILM, _PERSON)
    kind[quantiles <= max(_GENRE_SHARE, 2 / n)] = _GENRE
    return _Topics(community, bounds, quantiles**-shape.inequality, kind)


def _spanning_tree(topics: _Topics, rng: np.random.RandomState) -> np.ndarray:
    """Each topic links to an earlier one of its community, the first to an earlier community."""
    children = np.arange(1, len(topics.kind))
    community = topics.community[children]
    leads = children == topics.bounds[community]
    first = topics.bounds[np.where(leads, np.maximum(community - 3, 0), community)]
    return np.stack([children, _draw(topics.popularity, first, children, rng)], axis=1)


def _hub_links(shape: Shape, topics: _Topics, rng: np.random.RandomState) -> np.ndarray:
    links = [np.empty((0, 2), np.int64)]
    hubs = rng.permutation(np.flatnonzero(topics.kind == _GENRE))[:_MAX_HUBS]
    for rank, hub in enumerate(hubs if shape.hub_reach else (), 1):
        # Communities differ in their taste for a hub, which gives the embeddings structure.
        taste = rng.lognormal(0, 1.5, len(topics.bounds))[topics.community]
        order = np.argsort(rng.exponential(size=shape.n_topics) / taste, kind="stable")
        fans = order[: round(shape.n_topics * shape.hub_reach * rank**-0.6)]
        links.append(np.stack([fans, np.full(len(fans), hub)], axis=1))
    return np.concatenate(links)


def _draw_links(
    count: int, mixing: float, topics: _Topics, rng: np.random.RandomState
) -> np.ndarray:
    start, stop = np.zeros(count, np.int64), np.full(count, len(topics.kind))
    sources = _draw(np.sqrt(topics.popularity), start, stop, rng)
    side = _NEXT_DOOR_SHARE / 2
    step = rng.choice([-1, 0, 1], count, p=[side, 1 - 2 * side, side])
    community = (topics.community[sources] + step) % (len(topics.bounds) - 1)
    near = _draw(topics.popularity, topics.bounds[community], topics.bounds[community + 1], rng)
    far = _draw(topics.popularity**2, start, stop, rng)
    targets = np.where(rng.random_sample(count) < mixing, far, near)
    # Most links join a film and a person.
    wanted = (topics.kind[sources] != topics.kind[targets]) | (rng.random_sample(count) < 0.4)
    return np.stack([sources, targets], axis=1)[wanted]


def _draw(
    weights: np.ndarray, start: np.ndarray, stop: np.ndarray, rng: np.random.RandomState
) -> np.ndarray:
    """One topic from each range start[i] to stop[i], in proportion to its weight."""
    totals = np.append(0, np.cumsum(weights))
    drawn = np.searchsorted(totals, rng.uniform(totals[start], totals[stop]), side="right") - 1
    return np.clip(drawn, start, stop - 1)


def _distinct(edges: np.ndarray) -> np.ndarray:
    """The edges in the same order, without self-loops and repeats."""
    edges = edges[edges[:, 0] != edges[:, 1]]
    low, high = np.minimum(*edges.T), np.maximum(*edges.T)
    _, firsts = np.unique(low * limits.MAX_TOPICS + high, return_index=True)
    return edges[np.sort(firsts)]


def _name(edges: np.ndarray, kind: np.ndarray, rng: random.Random) -> Triples:
    unused = [invent_names(word, int((kind == i).sum()), rng) for i, word in enumerate(_KINDS)]
    kinds = kind.tolist()
    names = [unused[k].pop() for k in kinds]
    triples = Triples()
    for row, (head, tail) in enumerate(map(np.ndarray.tolist, edges), 1):
        if kinds[head] > kinds[tail]:
            head, tail = tail, head
        choices = _RELATIONS[kinds[head], kinds[tail]]
        pick = row if kinds[head] == kinds[tail] else tail
        triples.add(names[head], choices[pick % len(choices)], names[tail], row)
    return triples
