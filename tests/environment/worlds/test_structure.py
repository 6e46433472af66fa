import random

import networkx
import pytest

from proactive_bench.cli import main
from proactive_gym import synthetic_world
from proactive_gym.worlds import structure


@pytest.fixture
def world():
    return synthetic_world(n_topics=200)


def test_the_igraph_has_the_worlds_ids_names_and_relations(world):
    graph = world.to_igraph()
    assert (tuple(graph.vs["name"]), graph.ecount()) == (world.names, world.n_edges)
    assert all(edge["relation"] == world.fact(*edge.tuple)[1] for edge in graph.es)


def test_the_structure_agrees_with_networkx(world, capsys):
    before, found = random.getstate(), structure.measure(world)
    graph = networkx.Graph(world.to_igraph().get_edgelist())
    assert found.clustering == pytest.approx(networkx.average_clustering(graph))
    assert found.mean_path == pytest.approx(networkx.average_shortest_path_length(graph))
    assert found.longest_path == networkx.diameter(graph)
    assert found == structure.measure(world) and random.getstate() == before
    assert main(["world", "--set", "n_topics=200"]) == 0
    assert f"Communities  {found.communities}," in capsys.readouterr().out


def test_a_large_graph_is_sampled(world, monkeypatch):
    monkeypatch.setattr(structure, "MAX_EDGES", 300)
    monkeypatch.setattr(structure, "_EDGE_VISITS", 6000)
    found = structure.measure(world)
    assert 50 < found.n_topics < 150 and found.sources == 10 and found.mean_path > 1
