"""Forks and the lookahead columns: useful to a planner, and blind to what is hidden."""

import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from playing import ScriptedUser, play
from proactive_gym import HINDSIGHT_COLUMNS, LOOKAHEAD_COLUMNS, evaluate


def after_turns(env, turns, seed, **options):
    """The observation after some turns, or None if the dialogue ended first."""
    observation, _ = env.reset(seed=seed, options=options)
    for _ in range(turns):
        observation, _, ended, *_ = env.step(0)
        if ended:
            return None
    return observation


def with_secrets(make, world, secret, **settings):
    """An environment after a derailment that hid the preference `secret`."""
    user = ScriptedUser((0.7, {}), (secret, {world.names[50]: 0.6}))
    env = make(user=user, topic_ids=True, **settings)
    return env, after_turns(env, 2, 0, tolerance=1 + secret)


def test_no_observation_shows_a_secret(make, world):
    first, second = (with_secrets(make, world, s, lookahead=True)[1] for s in (0.1, 0.4))
    np.testing.assert_equal(first, second)


def test_no_fork_shows_a_secret(make, world):
    forks = [with_secrets(make, world, s)[0].unwrapped.fork_many(20, seed=1) for s in (0.1, 0.4)]
    for _ in range(3):
        np.testing.assert_equal(*(fork.step([0] * 20) for fork in forks))


@pytest.mark.parametrize("user", ["default", "bored", "noisy", "fickle", "varied", "roaming"])
def test_a_fork_carries_on_from_the_same_point_and_leaves_the_original_alone(make, user):
    env, untouched = make(topic_ids=True, user=user), make(topic_ids=True, user=user)
    seed = next(seed for seed in range(50) if after_turns(env, 4, seed))
    seen = after_turns(untouched, 4, seed)
    for fork in (env.unwrapped.fork(seed=0), make(user=user).unwrapped.fork(seen, seed=0)):
        fork.step(0)
        ours, theirs = fork.transcript(), env.unwrapped.transcript()
        assert [t.user_topics for t in ours.turns[:4]] == [t.user_topics for t in theirs.turns]
        assert ours.goal == theirs.goal
        assert ours.turns[4].topic == env.unwrapped.world.names[seen["candidate_ids"][0]]
    np.testing.assert_equal(env.step(0), untouched.step(0))


@pytest.mark.slow
def test_forked_users_keep_revealed_tastes_and_predict_the_real_one(make):
    env, ranks, repeats = make(topic_ids=True), [], 0
    for seed in range(150):
        if (seen := after_turns(env, 3, seed)) is None:
            continue
        forks = env.unwrapped.fork_many(24, seed=seed)
        forks.step([0] * 24), env.step(0)
        guesses = np.array([forks.transcript(i).turns[-1].preference for i in range(24)])
        real = env.unwrapped.transcript().turns[-1].preference
        if seen["candidate_ids"][0] in seen["history_ids"][seen["history_preferences"] >= 0]:
            np.testing.assert_allclose(guesses, real, atol=1e-3)
            repeats += 1
        else:
            ranks.append(np.mean(guesses < real))
    # If the forks are fair draws, the real user's rank among them is uniform.
    assert repeats > 5 and np.mean(ranks) == pytest.approx(0.5, abs=0.1)
    assert np.std(ranks) == pytest.approx(0.3, abs=0.06)


def test_forks_rule_out_a_tolerance_that_would_have_quit(make):
    env = make(user=ScriptedUser((0.45, {})))
    after_turns(env, 1, 0)
    forks = env.unwrapped.fork_many(100, seed=0)
    assert {forks.transcript(i).tolerance for i in range(100)} == {1.0, 1.2}


def test_a_fork_needs_an_observation_with_ids_from_a_like_environment(make):
    plain = make()
    with pytest.raises(ValueError, match="topic_ids=True"):
        plain.unwrapped.fork(plain.reset(seed=0)[0])
    with pytest.raises(ValueError, match="another world, max_candidates"):
        plain.unwrapped.fork(make(topic_ids=True, max_candidates=4).reset(seed=0)[0])


def test_lookahead_follows_from_the_public_world_and_the_history(make, world):
    env = make(topic_ids=True, lookahead=True)
    vectors, variance = world.embeddings.astype(float), world.covariance.trace()
    for seen, *_ in play(env, 60):
        assert seen in env.observation_space
        told = seen["history_preferences"] >= 0
        known = dict(zip(seen["history_ids"][told], seen["history_preferences"][told], strict=True))
        ids, values = list(known), np.array(list(known.values()))
        inverse = np.linalg.inv(vectors[ids].T @ vectors[ids] + 0.0064 * variance * np.eye(50))
        estimate = (0.5 + vectors @ inverse @ vectors[ids].T @ (values - 0.5)).clip(0, 1)
        estimate[ids] = values
        distances = world.distances_to(seen["goal_id"][0])
        for topic, row in zip(seen["candidate_ids"], seen["lookahead"], strict=True):
            if topic < 0:
                assert not row.any()
            elif len(near := world.neighbours(topic)) <= 6:
                found = dict(zip(LOOKAHEAD_COLUMNS, row, strict=True))
                closer = near[distances[near] < distances[topic]]
                expected = {
                    "uncertainty": np.sqrt(0.0064 * vectors[topic] @ inverse @ vectors[topic]),
                    "is_revealed": float(topic in known),
                    "best_next": estimate[near].max(),
                    "mean_next": estimate[near].mean(),
                    "best_closer": estimate[closer].max() if len(closer) else estimate[topic],
                    "likeness_to_next": (vectors[near] @ vectors[topic]).mean() / variance,
                }
                assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-3)
        past = dict(zip(HINDSIGHT_COLUMNS, seen["hindsight"], strict=True))
        assert past["best_revealed"] == pytest.approx(values.max(initial=0))


@pytest.mark.slow
def test_the_example_planner_pleases_more_than_its_rollout_policy(world):
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "rollout_planner.py"))
    planned, plain = (
        evaluate(policy, world=world, episodes=60, tolerance=1.2)
        for policy in (example["RolloutPlanner"](), example["onward"])
    )
    assert planned.us > plain.us + 2 and planned.success_rate > 80


@pytest.mark.slow
def test_forks_fit_more_replies_than_a_taste_has_numbers():
    settings = {"max_turns": 300, "tolerance": 0.5, "quitting": False, "topic_ids": True}
    env, rng = gym.make("ProactiveSynthetic-v0", **settings).unwrapped, np.random.default_rng(0)
    seen, _ = env.reset(seed=0)
    for _ in range(250):
        others = np.flatnonzero(seen["action_mask"] * (seen["candidates"][:, 0] > 0.4))
        seen, *_ = env.step(rng.choice(others if len(others) else [0]))
    told = seen["history_preferences"] >= 0
    assert len(set(seen["history_ids"][told])) > 60
    tastes = env.fork_many(8, seed=0)._batch.state.taste
    likings = 0.5 + tastes @ env.world.padded_embeddings[seen["history_ids"][told]].T
    assert np.abs(likings - seen["history_preferences"][told]).max() < 0.02
