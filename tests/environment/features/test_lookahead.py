"""The lookahead columns that read other topics, against a plain reading of the docs."""

import gymnasium as gym
import numpy as np
import pytest

from proactive_gym import HINDSIGHT_COLUMNS, LOOKAHEAD_COLUMNS, Reply, graph_world

SETTINGS = {"topic_ids": True, "lookahead": True, "taste_estimate": True}


def with_hubs(size):
    """A chain with shortcuts, and hubs that outgrow both samples and share neighbours."""
    rng = np.random.default_rng(size)
    edges = [(t, t + 1) for t in range(size - 1)] + list(rng.integers(size, size=(size // 2, 2)))
    for hub, degree in enumerate((300, 280, 40, 20, 13)):
        edges += [(hub, t) for t in rng.choice(350, degree, replace=False)]
    vectors = {str(t): rng.normal(size=12) for t in range(size)}
    return graph_world([(str(a), str(b)) for a, b in edges if a != b], embeddings=vectors)


def expected_rows(world, seen):
    told = seen["history_preferences"] >= 0
    estimate = (0.5 + world.embeddings.astype(float) @ seen["taste_estimate"]).clip(0, 1)
    estimate[seen["history_ids"][told]] = seen["history_preferences"][told]
    distances = world.distances_to(seen["goal_id"][0]).astype(int)
    for topic in seen["candidate_ids"][seen["action_mask"] == 1]:
        near, route = world.neighbours(topic)[:256], [topic]
        while 0 < distances[route[-1]] < 7:
            options = world.neighbours(route[-1])
            closer = options[distances[options] < distances[route[-1]]][:12]
            route.append(closer[estimate[closer].argmax()])
        best, route = near[estimate[near].argmax()], route[1:] or route
        yield {
            "best_next": estimate[best],
            "best_next_progress": distances[topic] - distances[best],
            "mean_next": estimate[near].mean(),
            "best_closer": estimate[route[0]],
            "route_preference": estimate[route].mean(),
        }


def check(env, turns):
    rng, (seen, _) = np.random.default_rng(0), env.reset(seed=0)
    for _ in range(turns):
        for member in range(env.num_envs):
            own = {key: rows[member] for key, rows in seen.items()}
            for expected, row in zip(expected_rows(env.world, own), own["lookahead"], strict=False):
                found = {key: row[LOOKAHEAD_COLUMNS.index(key)] for key in expected}
                assert found == pytest.approx(expected, abs=1e-5)
        seen = env.step(rng.integers(16, size=env.num_envs))[0]


@pytest.mark.parametrize("size", [400, 2048])
def test_samples_and_routes_at_hubs(size):
    check(gym.make_vec("ProactiveGraph-v0", 6, world=with_hubs(size), **SETTINGS), 60)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_world_of_three_edges():
    vectors = dict(zip("abcd", np.eye(4), strict=True))
    pairs = [("a", "d", "train")]
    world = graph_world([("a", "b"), ("b", "c"), ("c", "d")], embeddings=vectors, pairs=pairs)
    check(gym.make_vec("ProactiveGraph-v0", 2, world=world, **SETTINGS), 20)


class Loathing:
    def reset(self, world, tolerance, rng):
        pass

    def reply(self, turn):
        return Reply(-0.0)


@pytest.mark.slow
@pytest.mark.parametrize("flushed", [False, True])
def test_preferences_of_zero_keep_their_topics(make_vec, flushed):
    import torch

    env = make_vec(8, user=Loathing, threads=1, **SETTINGS)
    torch.set_flush_denormal(flushed)
    try:
        check(env, 40)
    finally:
        torch.set_flush_denormal(False)


@pytest.mark.parametrize("inference", [False, True])
def test_the_goals_uncertainty_is_a_candidates(make_vec, inference):
    """The two are worked out apart."""
    env, compared = make_vec(64, inference=inference, **SETTINGS), 0
    rng, _ = np.random.default_rng(0), env.reset(seed=0)
    for _ in range(60):
        seen = env.step(rng.integers(16, size=64))[0]
        members, slots = np.nonzero(seen["candidate_ids"] == seen["goal_id"])
        np.testing.assert_array_equal(
            seen["lookahead"][members, slots, LOOKAHEAD_COLUMNS.index("uncertainty")],
            seen["hindsight"][members, HINDSIGHT_COLUMNS.index("goal_uncertainty")],
        )
        compared += len(members)
    assert compared > 30
