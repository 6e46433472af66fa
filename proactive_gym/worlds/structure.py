"""A world's shape as network science measures it, by igraph. Large graphs are sampled."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import igraph
import numpy as np

from proactive_gym.worlds.world import World

MAX_EDGES = 1_000_000  # igraph takes about 180 bytes an edge.
_MAX_SOURCES = 5000
_EDGE_VISITS = 100_000_000  # The budget of the searches for paths: about a second.


class Structure(NamedTuple):
    n_topics: int  # of the graph that was measured, which may be a part of the world
    clustering: float  # the mean share of a topic's pairs of neighbours that are linked
    communities: int  # by Leiden's method
    largest_community: int
    modularity: float
    sources: int  # the topics that paths were measured from
    mean_path: float
    longest_path: int


def measure(world: World) -> Structure:
    rng = random.Random(0)
    graph = world.to_igraph() if world.n_edges <= MAX_EDGES else _region(world, rng)
    count = min(graph.vcount(), _MAX_SOURCES, max(_EDGE_VISITS // (2 * graph.ecount()), 1))
    lengths = np.zeros(graph.vcount())
    for source in rng.sample(range(graph.vcount()), count):
        rings = np.diff(graph.bfs(source)[1])
        lengths[: len(rings)] += rings
    lengths[0] = 0
    with _drawing_from(rng):
        communities = graph.community_leiden(objective_function="modularity")
    return Structure(
        graph.vcount(),
        graph.transitivity_avglocal_undirected(mode="zero"),
        len(communities),
        max(communities.sizes()),
        communities.modularity,
        count,
        float(np.average(np.arange(len(lengths)), weights=lengths)),
        int(np.flatnonzero(lengths)[-1]),
    )


def _region(world: World, rng: random.Random) -> igraph.Graph:
    """The topics nearest to a random one, as many as have `MAX_EDGES` edges among them."""
    from scipy.sparse import csgraph, csr_array

    links = csr_array((np.ones(len(world.targets), np.bool_), world.targets, world.offsets))
    order = csgraph.breadth_first_order(links, rng.randrange(world.n_topics))[0]
    ranks = np.argsort(order).astype(np.int32)
    heads, tails = np.repeat(ranks, np.diff(world.offsets)), ranks[world.targets]
    later = heads > tails
    size = int(np.searchsorted(np.bincount(heads[later]).cumsum(), MAX_EDGES, side="right"))
    kept = later & (heads < size)
    return igraph.Graph(size, np.column_stack([heads[kept], tails[kept]]))


@contextmanager
def _drawing_from(rng: random.Random) -> Iterator[None]:
    """igraph has one generator a process, by default the `random` module."""
    igraph.set_random_number_generator(rng)
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)
