import pickle
import random
import re
import sys

import igraph
import numpy as np
import pytest

from proactive_gym.worlds import synthetic_world
from proactive_gym.worlds.embeddings import WALK_STEPS, WALKS_PER_TOPIC, uniform_walks
from proactive_gym.worlds.graph import simplify
from proactive_gym.worlds.sources.synthetic import Shape, generate

DEFAULT = Shape(2000, 8.0, 30, 0.1, 0.6, 0.0)


def network(world):
    sources = np.repeat(np.arange(len(world.names)), np.diff(world.offsets))
    return igraph.Graph(edges=np.stack([sources, world.targets], axis=1).tolist()).simplify()


def test_the_default_world(builds):
    world = synthetic_world()
    # Results and shipped weights rest on this very world.
    assert world.fingerprint == "db0aa8b8b5bd441d"
    assert (world.n_topics, world.n_edges, world.caveats) == (2000, 8000, ())
    assert all(re.fullmatch(r"[A-Z][a-z]+([ -][A-Z][a-z]+)+", name) for name in world.names)
    assert {"stars", "directed by", "has genre"} <= set(world.relations)
    assert world.max_degree > 20 * np.median(np.diff(world.offsets))
    assert network(world).community_fastgreedy().as_clustering().modularity > 0.6
    pairs = np.concatenate(list(world.tasks.values()))
    assert len(pairs) == 5000
    assert {world.distances_to(goal)[start] for start, goal in pairs} == {3, 4, 5, 6}


def test_degrees_stay_alike_at_ten_times_the_size():
    small, large = (
        np.percentile(np.diff(simplify(generate(shape, 0)).offsets), [10, 50, 90, 99, 100])
        for shape in (DEFAULT, DEFAULT._replace(n_topics=20_000))
    )
    assert large == pytest.approx(small, rel=0.3)


def test_the_shape_reaches_from_sparse_to_hub_ridden(builds):
    sparse = synthetic_world(500, mean_degree=3, community_size=20, mixing=0.05, inequality=0.4)
    dense = synthetic_world(500, mean_degree=35, community_size=100, mixing=0.1, hub_reach=0.45)
    assert (sparse.n_edges, dense.n_edges) == (750, 8750)
    assert network(sparse).average_path_length() > 6
    assert dense.max_degree >= 0.45 * 500


@pytest.mark.filterwarnings("ignore:.*farthest pairs")
@pytest.mark.parametrize(
    "options",
    [
        {"n_topics": 10},
        {"n_topics": 60, "mean_degree": 200, "community_size": 4, "mixing": 0},
        {"n_topics": 60, "mean_degree": 2, "hub_reach": 0.9, "inequality": 1, "mixing": 1},
        {"n_topics": np.int64(60), "community_size": 1000, "inequality": 0},
    ],
)
def test_extreme_shapes_are_connected(builds, options):
    assert synthetic_world(**options).n_topics == options["n_topics"]


def test_the_seed_changes_the_world(builds):
    assert synthetic_world(100, world_seed=1).names != synthetic_world(100).names


@pytest.mark.parametrize(
    "options",
    [
        {"n_topics": 5},
        {"n_topics": 10**9},
        {"n_topics": 200.5},
        {"n_topics": 2_000_000, "mean_degree": 100},
        {"mixing": float("nan")},
        {"world_seed": -1},
        {"tasks": "dialogues"},
        {"embedding": "glove"},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        synthetic_world(**options)


def test_walks_follow_edges_uniformly():
    graph = simplify(generate(DEFAULT._replace(n_topics=50), 0))
    walks = np.vstack(list(uniform_walks(graph, 0)))
    assert walks.shape == (50 * WALKS_PER_TOPIC, WALK_STEPS + 1)
    assert (np.bincount(walks[:, 0]) == WALKS_PER_TOPIC).all()
    steps, counts = np.unique(50 * walks[:, :-1] + walks[:, 1:], return_counts=True)
    assert (steps % 50 == graph.targets).all()
    assert counts.std() < 1.5 * counts.mean() ** 0.5


def test_embeddings_are_centred_and_keep_neighbours_close():
    world = synthetic_world(200)
    assert world.embeddings.shape == (200, 50) and not world.padded_embeddings[:, 50:].any()
    assert np.abs(world.embeddings.mean(axis=0)).max() < 1e-6
    assert np.allclose(world.covariance, np.cov(world.padded_embeddings.T, bias=True), atol=1e-6)
    unit = world.embeddings / np.linalg.norm(world.embeddings, axis=1, keepdims=True)
    similarity = unit[world.goals] @ unit.T
    assert similarity[world.distances == 1].mean() > similarity[world.distances > 2].mean() + 0.3


def test_node2vec_says_what_to_install(fresh_cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "node2vec", None)
    with pytest.raises(ImportError, match=r"\.\[node2vec\]"):
        synthetic_world(100, embedding="node2vec", q=2)


def test_node2vec_repeats_and_leaves_global_random_state_alone(fresh_cache):
    pytest.importorskip("node2vec")
    before = pickle.dumps((random.getstate(), np.random.get_state()))
    world = synthetic_world(100, embedding="node2vec", p=0.5, q=2)
    assert pickle.dumps((random.getstate(), np.random.get_state())) == before
    world.path.unlink()
    np.random.random(), random.random()
    again, other = (synthetic_world(100, embedding="node2vec", p=0.5, q=q) for q in (2, 0.25))
    assert again.embedding_checksum == world.embedding_checksum != other.embedding_checksum
    assert again.fingerprint == world.fingerprint != other.fingerprint


def test_a_projection_makes_neighbours_alike_and_repeats(fresh_cache):
    world = synthetic_world(500, embedding="projection")
    vectors = world.embeddings / np.linalg.norm(world.embeddings, axis=1, keepdims=True)
    heads = np.repeat(np.arange(500), np.diff(world.offsets))
    assert (vectors[heads] * vectors[world.targets]).sum(axis=1).mean() > 0.4
    checksum = world.embedding_checksum
    world.path.unlink()
    assert synthetic_world(500, embedding="projection").embedding_checksum == checksum
