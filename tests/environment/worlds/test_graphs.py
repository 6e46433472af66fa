"""Odd and random graphs, against NetworkX."""

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from proactive_bench.cli import main
from proactive_gym.worlds import MAX_DISTANCE, graph_world

pytestmark = [pytest.mark.usefixtures("builds"), pytest.mark.filterwarnings("ignore:graph-")]


def task_hops(world):
    return {world.distances_to(g)[s] for rows in world.tasks.values() for s, g in rows}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("graph", "n_topics", "hops"),
    [
        (nx.star_graph(9), 10, {2}),
        (nx.star_graph(50_000), 50_001, {2}),
        (nx.complete_graph(30), 30, {1}),
        (nx.path_graph(3), 3, {1, 2}),
        (nx.path_graph(4), 4, {2, 3}),
        (nx.path_graph(3000), 3000, {3, 4, 5, 6}),
        (nx.complete_bipartite_graph(5, 40), 45, {2}),
        (nx.disjoint_union_all([nx.cycle_graph(3 + i % 5) for i in range(100)]), 7, {3}),
    ],
    ids=["star", "hub", "clique", "3", "4", "long path", "bipartite", "many components"],
)
def test_odd_graphs_can_be_played(graph, n_topics, hops):
    env = gym.make("ProactiveGraph-v0", triples=graph, split="test")
    world = env.unwrapped.world
    assert (world.n_topics, task_hops(world)) == (n_topics, hops)
    assert any("farthest" in caveat for caveat in world.caveats) == (min(hops) < 3)
    observation, _ = env.reset(seed=0)
    ended = False
    while not ended:
        observation, reward, ended, _, _ = env.step(observation["candidates"][:, 1].argmax())
        assert observation in env.observation_space and np.isfinite(reward)


@pytest.mark.parametrize(
    ("edges", "message"),
    [([], "no edge"), ([("a", "a")], "no edge"), ([("a", "b")], "single edge")],
)
def test_graphs_without_tasks_are_refused(edges, message):
    for source in (edges, nx.Graph(edges)):
        with pytest.raises(ValueError, match=message):
            graph_world(source)


def test_one_edge_will_do_with_a_pair():
    assert graph_world([("a", "b")], pairs=[("a", "b", "train")]).tasks["train"].tolist() == [
        [0, 1]
    ]


def test_ids_are_checked():
    world = graph_world(nx.path_graph(9))
    for call in (world.neighbours, world.distances_to, lambda topic: world.fact(0, topic)):
        for topic in (-1, 9, "0"):
            with pytest.raises(ValueError, match="topic id"):
                call(topic)
    with pytest.raises(ValueError, match="not neighbours"):
        world.fact(0, 5)


@pytest.mark.slow
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(3, 150), st.floats(0.5, 3), st.randoms(use_true_random=True))
def test_random_graphs(n, density, rng):
    names = [f"n{i}" for i in range(n)]
    rows = [("n0", "p", "n1"), ("n1", "p", "n2")]
    rows += [
        (rng.choice(names), rng.choice("pq"), rng.choice(names)) for _ in range(int(density * n))
    ]
    world = graph_world(rows)
    assert graph_world(rng.sample(rows, len(rows))).fingerprint == world.fingerprint

    whole = nx.Graph((head, tail) for head, _, tail in rows)
    whole.remove_edges_from(nx.selfloop_edges(whole))
    largest = min(map(sorted, nx.connected_components(whole)), key=lambda c: (-len(c), c))
    assert list(world.names) == largest
    for topic, name in enumerate(largest):
        assert [world.names[other] for other in world.neighbours(topic)] == sorted(whole[name])
        other = world.neighbours(topic)[-1]
        ends = {name, world.names[other]}
        assert world.fact(topic, other) == min(row for row in rows if {row[0], row[2]} == ends)
        exact = nx.single_source_shortest_path_length(whole, name)
        assert world.distances_to(topic).tolist() == [min(exact[t], MAX_DISTANCE) for t in largest]

    kinds = [dropped.kind for dropped in world.dropped()]
    assert kinds.count("row") + world.n_edges == len(rows)
    assert kinds.count("topic") + world.n_topics == len(whole)
    goals = [np.unique(pairs[:, 1]) for pairs in world.tasks.values()]
    assert all(map(len, goals)) and sorted(np.concatenate(goals)) == world.goals.tolist()
    farthest = any("farthest" in caveat for caveat in world.caveats)
    assert task_hops(world) <= set(range(1 if farthest else 3, 7))


def test_the_command_describes_a_world(save, capsys):
    rows = [f"t{i},next,t{i + 1}" for i in range(8)] + ["t0,next,t1", "t2,is,t2", "t3,next,"]
    rows += [f"\x1b[2J{i},next,shore{i}" for i in range(6)]
    command = ["world", "--env", "ProactiveGraph-v0", "--set"]
    command.append(f"triples={save('graph.csv', chr(10).join(rows))}")
    assert main(command) == 0
    out = capsys.readouterr().out
    for part in (
        "Topics       9",
        "Edges        8",
        "median 2",
        "9 of 21 topics",
        "Dropped 12 topics: outside the largest component",
        "and 2 more",
        "repeats another row\n  triples line 9: t0 | next | t1",
        "a self-loop\n  triples line 10:",
        "a name is missing\n  triples line 11:",
    ):
        assert part in out
    assert "\x1b" not in out
    assert main([*command, "--all"]) == 0
    assert "\n  shore5\n" in capsys.readouterr().out
