import math
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import proactive_gym
from crowd import invent_ratings
from plain_rules import PlainRules
from playing import ScriptedUser, closest, slot_of
from proactive_gym import graph_world
from proactive_gym.backend import arrays
from proactive_gym.envs import packing
from stored.pins import exact_world


def by_class(rows):
    """What a shortlist is bound to, whichever way its ties fell."""
    return sorted((row[1], row[2]) for row in rows)


def compare(world, turns, seed=0, **settings):
    env = gym.make("ProactiveGraph-v0", world=world, topic_ids=True, **settings)
    plain, rng = PlainRules(world, seed, **settings), np.random.default_rng(seed)
    observation, expected = env.reset(seed=seed)[0], plain.reset()
    endings = set()
    for _ in range(turns):
        assert observation in env.observation_space
        ids = observation["candidate_ids"][observation["action_mask"] == 1].tolist()
        rows = observation["candidates"]
        assert len(set(ids)) == len(ids) and set(ids) <= set(plain.neighbours[plain.current])
        np.testing.assert_allclose(rows[: len(ids)], [plain.row(t) for t in ids], atol=2e-4)
        assert not rows[len(ids) :].any()
        np.testing.assert_allclose(
            by_class(rows[: len(ids)]), by_class(expected["candidates"]), atol=2e-4
        )
        np.testing.assert_allclose(observation["dialogue"], expected["dialogue"], atol=2e-4)
        assert observation["derailed"].tolist() == expected["derailed"]

        slot = closest(observation) if rng.random() < 0.4 else rng.integers(len(ids))
        observation, reward, ended, truncated, info = env.step(slot)
        expected, plain_reward, plain_ended, plain_info = plain.step(ids[slot])
        assert (ended, truncated) == (plain_ended, False)
        assert reward == pytest.approx(plain_reward, abs=1e-3)
        assert reward == pytest.approx(sum(info[key] for key in info if key.startswith("reward_")))
        np.testing.assert_allclose([info[key] for key in plain_info], [*plain_info.values()], 1e-5)
        assert observation["current_id"] == plain.current
        if ended:
            endings.add((bool(info["is_success"]), bool(info["user_quit"])))
            observation, expected = env.reset()[0], plain.reset()
    return endings


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"max_candidates": 4, "max_turns": 6},
        {"max_candidates": None},
        {"derail": "neighbourhood"},
        {"fatigue": 0.2},
        {"repeats": "stale"},
        {"repeats": "stale", "initiative": 0.28, "max_hops": 2},
        {"derail": "neighbourhood", "initiative": 0.5, "max_hops": 1},
        {"repeats": "stale", "max_candidates": 3, "fatigue": 0.1},
        {"repeats": "stale", "derail": "neighbourhood"},
        {"influence": 0.3},
        {"acceptance": 0.55},
        {"leaving": 0.1, "quitting": False},
        {"repeats": "stale", "influence": 0.3, "acceptance": 0.65, "leaving": 0.05},
        {"influence": 0.5, "noise": 0.1, "leaving": 0.05, "derail": "neighbourhood"},
        {"noise": 0.2},
        {"drift": 0.3},
        {"repeats": "stale", "noise": 0.1, "drift": 0.2, "initiative": 0.3},
    ],
    ids=str,
)
def test_compiled_rules_agree_with_the_plain_ones(world, settings):
    endings = compare(world, 1000, **settings)
    assert {(True, False), (False, True)} <= endings


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"influence": 0.3, "acceptance": 0.6},
        {"prior": False},
        {"drift": 0.3},
        {"repeats": "stale", "initiative": 0.28, "noise": 0.1},
    ],
    ids=str,
)
def test_they_agree_on_a_world_with_people(settings):
    base = exact_world()
    world = proactive_gym.load_world("ProactiveGraph-v0", world=base, ratings=invent_ratings(base))
    assert len(compare(world, 400, **settings)) > 1


def test_they_agree_when_turns_run_out(world):
    assert compare(world, 300, max_turns=4, quitting=False) == {(True, False), (False, False)}


@pytest.mark.slow
@pytest.mark.parametrize("slots", [1, 16, 50])
def test_they_agree_at_large_hubs(slots):
    rng = np.random.default_rng(0)
    edges = [(f"hub {h}", f"t{t}") for h in range(3) for t in rng.choice(3000, 1200, replace=False)]
    edges += [(f"t{a}", f"t{b}") for a, b in rng.integers(3000, size=(3000, 2))]
    vectors = {name: rng.normal(size=50) for name in sorted({n for edge in edges for n in edge})}
    assert compare(graph_world(edges, embeddings=vectors), 120, max_candidates=slots)


@pytest.mark.slow
def test_they_agree_on_travel(real_data):
    world = gym.make("ProactiveKdConv-v0", domain="travel").unwrapped.world
    assert len(compare(world, 1500)) == 3


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(0, 10**6), st.integers(8, 40), st.integers(1, 20), st.integers(1, 6))
def test_they_agree_on_random_graphs(seed, size, width, slots):
    rng = np.random.default_rng(seed)
    edges = [(t, rng.integers(t)) for t in range(1, size)] + list(
        rng.integers(size, size=(size, 2))
    )
    vectors = {str(t): rng.normal(size=width) for t in range(size)}
    world = graph_world([(str(a), str(b)) for a, b in edges], embeddings=vectors)
    compare(world, 30, seed, max_candidates=slots)


def test_a_dialogue_worked_out_by_hand():
    """A path a-b-c-...-j, walked from a to the goal i. The embeddings' total variance is 1."""
    names = "abcdefghij"
    axes = [(1, 0), (1, 0), (0, 1), (-1, 0), (0, -1), (-1, 0), (0, 1), (0, -1), (1, 0), (-1, 0)]
    world = graph_world(list(pairwise(names)), embeddings=dict(zip(names, axes, strict=True)))
    user = ScriptedUser(
        (0.7, {}), (0.2, {"d": 0.4, "e": 0.9}), (0.6, {"g": 0.3, "h": 0.6, "i": 0.5})
    )
    env = gym.make("ProactiveGraph-v0", world=world, user=user, topic_ids=True)
    observation, _ = env.reset(seed=0, options={"start": "a", "goal": "i"})
    assert observation["dialogue"][1] == 1  # Eq. 1: 8 hops count as 7, and so do b's 7.
    assert observation["candidates"][0, :3].tolist() == [1, 0, 0.5]

    observation, reward, *_, info = env.step(slot_of(env, observation, "b"))
    assert info["satisfaction"] == pytest.approx(0.7)
    assert reward == pytest.approx(100 * (0.7 - 0.5))
    # Eq. 2 with b alone: û = (0.2 / 1.0064, 0). The topics a and i lie where b does.
    assert observation["dialogue"][3] == pytest.approx(0.5 + 0.2 / 1.0064)
    assert observation["candidates"][slot_of(env, observation, "c"), :3] == pytest.approx(
        [6 / 7, 1, 0.5]
    )

    observation, reward, *_, info = env.step(slot_of(env, observation, "c"))
    assert info["satisfaction"] == pytest.approx((0.7 + (0.2 + 0.4 + 0.9) / 3) / 2)  # Eq. 9: 0.6
    assert reward == pytest.approx(100 * (0.6 - 0.7) + math.exp(-0.04) * (7 - 4))
    # c's preference stays hidden. With b, d and e: û = ((0.2 + 0.1) / 2.0064, -0.4 / 1.0064).
    assert observation["candidates"][slot_of(env, observation, "f"), 2] == pytest.approx(
        0.5 - 0.3 / 2.0064
    )
    assert observation["candidates"][slot_of(env, observation, "d"), 2] == pytest.approx(
        0.4
    )  # Eq. 3
    assert observation["dialogue"][2] == pytest.approx((0.7 + (0.4 + 0.9) / 2) / 2)

    observation, reward, terminated, _, info = env.step(slot_of(env, observation, "f"))
    assert terminated and info["is_success"]
    assert info["satisfaction"] == pytest.approx((0.7 + 0.5 + 0.5) / 3)  # Eq. 13, for one dialogue
    assert info["goal_completion"] == pytest.approx(math.exp(-0.06))  # Eq. 12
    assert reward == pytest.approx(100 * (1.7 / 3 - 0.6) + math.exp(-0.06) * 4 + 20)
    assert observation["derailed"][:4].tolist() == [0, 1, 1, 0]


def test_ties_at_a_hub_fall_evenly(make_vec, world):
    hub = int(np.diff(world.offsets).argmax())
    goal = int(world.neighbours(hub)[0])
    env = make_vec(4000, topic_ids=True)
    seen, _ = env.reset(seed=0, options={"start": world.names[hub], "goal": world.names[goal]})
    counts = np.bincount(seen["candidate_ids"].ravel(), minlength=world.n_topics)
    assert counts[goal] == 4000
    further = counts[[t for t in world.neighbours(hub) if world.distances_to(goal)[t] == 2]]
    assert len(further) > 30
    assert np.abs(further - further.mean()).max() < 4.5 * np.sqrt(further.mean())


@pytest.mark.slow
@pytest.mark.parametrize("width", [20, 64, 200])
@pytest.mark.parametrize(
    "settings",
    [{}, {"repeats": "stale", "fatigue": 0.1, "inference": True}, {"noise": 0.5, "drift": 0.3}],
)
def test_pruning_at_a_hub_changes_no_dialogue(settings, width, monkeypatch):
    rng = np.random.default_rng(0)
    edges = [(n, n % 7) for n in range(7, 3000)] + [(n, n + 1) for n in range(2999)]
    # Heavy tails make the rounding coarse, and large vectors make preferences tie at 0 and 1.
    # Equal signs make the sums as large as they can be.
    vectors = rng.standard_t(3, (3000, width))
    if width == 64:
        vectors = np.sign(vectors[:, :1]) + 0.1 * rng.random(vectors.shape)
    world = proactive_gym.graph_world(edges, embeddings=vectors)
    played = []
    for limit in (0, 2**40):
        monkeypatch.setattr(arrays, "_CACHE_BYTES", limit)
        packing.pack_world.cache_clear()
        envs = gym.make_vec("ProactiveGraph-v0", 64, world=world, topic_ids=True, **settings)
        assert len(envs._batch.parts[0].arrays.quantised_embeddings.rows) == (0 if limit else 3000)
        envs.reset(seed=0)
        played.append([envs.step(np.full(64, turn % 16))[:2] for turn in range(60)])
    packing.pack_world.cache_clear()
    np.testing.assert_equal(*played)
