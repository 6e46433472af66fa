"""The varied synthetic worlds on which the shipped weights are trained."""

import numpy as np

from proactive_gym import DEFAULT_ENV, World, graph_world, load_world, synthetic_world

_PEOPLE, _RATINGS = 300, 60


def varied_world(number: int) -> World:
    """One of an endless series. Each graph comes twice, the second time with uneven embeddings."""
    shape, uneven = divmod(number, 2)
    world = _shaped(shape)
    return _uneven(world, np.random.default_rng([number, 1])) if uneven else world


def with_crowd(world: World, number: int) -> World:
    """`world` with invented people, who share favourites and are more or less easily pleased."""
    rng, degrees = np.random.default_rng([number, 2]), np.log(np.diff(world.offsets))
    vectors = world.embeddings / np.sqrt(world.covariance.trace())
    fame, leniency, taste = rng.uniform(0.4, 1.5), rng.uniform(0.3, 1.3), rng.uniform(0.8, 2)
    popularity = fame * rng.normal(size=world.n_topics) + rng.uniform(-0.2, 0.4) * degrees
    popularity += vectors @ rng.normal(0, rng.uniform(0, 0.6), vectors.shape[1])
    rows = []
    for person in range(_PEOPLE):
        topics = rng.choice(world.n_topics, _RATINGS, replace=False)
        own = leniency * rng.normal() + vectors[topics] @ rng.normal(0, taste, vectors.shape[1])
        # Rounded, so that a last digit of the embeddings seldom changes a rating.
        liked = rng.logistic(size=_RATINGS) < (popularity[topics] + own).round(1)
        rows += [(person, world.names[t], int(like)) for t, like in zip(topics, liked, strict=True)]
    return load_world(DEFAULT_ENV, world=world, ratings=rows)


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return round(float(np.exp(rng.uniform(np.log(low), np.log(high)))), 2)


def _shaped(number: int) -> World:
    """Sparse or dense, cliquey or mixed, with or without hubs."""
    rng = np.random.default_rng(number)
    degree = _between(rng, 3, 40 if number % 16 < 11 else 10)
    return synthetic_world(
        world_seed=number + 1,
        n_topics=int(_between(rng, 400, 1200) * max(1, degree / 15)),
        mean_degree=degree,
        community_size=int(max(10, degree * _between(rng, 1, 5))),
        mixing=_between(rng, 0.02, 0.4),
        inequality=_between(rng, 0.4, 0.9),
        hub_reach=_between(rng, 0.1, 0.5) if degree > 5 and rng.random() < 0.7 else 0,
    )


def _uneven(world: World, rng: np.random.Generator) -> World:
    """In real graphs a few directions dominate, and some regions divide tastes more than others."""
    left, sizes, _ = np.linalg.svd(world.embeddings, full_matrices=False)
    vectors = left * sizes * np.arange(1, len(sizes) + 1) ** -rng.uniform(0.2, 0.8)
    region = world.embeddings @ rng.standard_normal(len(sizes))
    stretch = rng.uniform(0, 0.3) * region / region.std() + rng.normal(0, 0.15, len(region))
    vectors = (vectors * np.exp(stretch)[:, None] * np.sqrt(len(region))).round(3)
    names = world.names
    edges = [(names[a], names[b]) for a in range(len(names)) for b in world.neighbours(a) if a < b]
    return graph_world(edges, embeddings=dict(zip(names, vectors, strict=True)))
