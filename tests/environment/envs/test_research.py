"""Own pairs, several worlds, vector rewards, the graph's relations, and datasets."""

import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import proactive_gym
from playing import FairUser, closest, play
from proactive_gym import DEFAULT_ENV, evaluate, replay, synthetic_world
from stored.pins import exact_world

SMALL = {"n_topics": 200}


@pytest.fixture
def pairs():
    names = synthetic_world(**SMALL).names
    return [(names[i], names[199 - i]) for i in range(20)]


@pytest.mark.parametrize("how", ["options", "built", "file"])
def test_own_test_pairs_are_each_played_once_a_tolerance(how, pairs, tmp_path):
    (file := tmp_path / "pairs.csv").write_text("".join(f"{a},{b},test\n" for a, b in pairs))
    given = file if how == "file" else [(*pair, "test") for pair in pairs]
    where = {"world": synthetic_world(**SMALL)} if how == "built" else SMALL
    report = evaluate(closest, pairs=given, episodes="all", transcripts=20, **where)
    assert Counter((told.start, told.goal) for told in report.transcripts) == dict.fromkeys(
        pairs, 3
    )
    assert not report.comparable
    assert replay(report.transcripts[-1], **where)


def test_pairs_without_a_split_are_split_by_goal_for_training(pairs):
    base, world = synthetic_world(**SMALL), synthetic_world(pairs=pairs, **SMALL)
    assert [len(rows) for rows in world.tasks.values()] == [14, 2, 4]
    assert (
        world.embedding_checksum == base.embedding_checksum != world.fingerprint != base.fingerprint
    )
    report = evaluate(closest, pairs=pairs, episodes="all", split="test", tolerance=1, **SMALL)
    assert len(report.episodes["goal"]) == 4


@pytest.mark.slow
def test_pairs_on_kdconv(real_data):
    names = proactive_gym.kdconv_world("travel").names
    report = evaluate(
        closest, "ProactiveKdConv-v0", domain="travel", pairs=[(*names[:2], "test")], episodes="all"
    )
    assert report.episodes["goal"].tolist() == [1, 1, 1]


def test_all_plays_every_task_of_the_split(world):
    report = evaluate(closest, world=world, episodes="ALL", split="valid", tolerance=1)
    played = np.column_stack([report.episodes["start"], report.episodes["goal"]])
    np.testing.assert_equal(played, world.tasks["valid"])


def test_each_member_gets_its_own_task(make, make_vec, world):
    starts, goals = [world.names[0], None, world.names[2]], list(world.names[50:53])
    env = make_vec(3)
    seen, _ = env.reset(seed=4, options={"start": starts, "goal": goals, "tolerance": [1, 2, None]})
    for i, tolerance in enumerate([1, 2, None]):
        options = {"start": starts[i], "goal": goals[i], "tolerance": tolerance}
        alone, _ = make().reset(seed=4 + i, options=options)
        np.testing.assert_equal({key: rows[i] for key, rows in seen.items()}, alone)
        assert env.transcript(i).goal == goals[i]
    with pytest.raises(ValueError, match="2 values for 3 members"):
        env.reset(options={"goal": goals[:2]})


@pytest.mark.parametrize(
    "settings", [{"threads": 2}, {"user": FairUser}], ids=["threads", "python"]
)
def test_members_over_several_worlds_equal_single_environments(world, settings):
    names = "abcdefghijkl"
    narrow = proactive_gym.graph_world(
        [(names[i], names[i - 1]) for i in range(12)],
        embeddings={name: [i % 3, i % 4, i] for i, name in enumerate(names)},
    )
    worlds = [world, narrow, exact_world(), {"n_topics": 200}]
    seen = {"topic_ids": True, "lookahead": True, "relation_ids": True}
    env = gym.make_vec(DEFAULT_ENV, 7, world=worlds, **seen, **settings)
    assert env.world_index.tolist() == [0, 1, 1, 2, 2, 3, 3]
    user = settings.get("user")
    singles = [gym.make(DEFAULT_ENV, world=worlds[w], user=user, **seen) for w in env.world_index]
    batch = env.reset(seed=0)[0]
    alone = [(each.reset(seed=i)[0], 0, False) for i, each in enumerate(singles)]
    for turn in range(30):
        assert batch in env.observation_space
        for i, (observation, *_) in enumerate(alone):
            np.testing.assert_equal({key: rows[i] for key, rows in batch.items()}, observation)
        env = pickle.loads(pickle.dumps(env)) if turn == 9 else env
        batch = env.step([0] * 7)[0]
        alone = [
            (each.reset()[0], 0, False) if last[2] else each.step(0)
            for each, last in zip(singles, alone, strict=True)
        ]
    assert replay(env.transcript(6))


def test_a_list_of_worlds_is_refused_where_it_makes_no_sense(world):
    for call in (gym.make, gym.make_vec, lambda name, **given: evaluate(closest, name, **given)):
        with pytest.raises(ValueError, match="make_vec"):
            call(DEFAULT_ENV, world=[world, world])


def test_vector_rewards_sum_to_the_metrics(make, make_vec):
    env, successes = make(vector_reward=True), 0
    assert env.unwrapped.reward_dim == 2
    for seed in range(30):
        seen, ended, total = env.reset(seed=seed)[0], False, 0
        while not ended:
            seen, reward, ended, _, info = env.step(closest(seen))
            assert reward in env.unwrapped.reward_space
            total += reward
        assert total == pytest.approx(
            [info["goal_completion"], info["satisfaction"] - 0.5], abs=1e-6
        )
        successes += info["is_success"]
    assert successes > 10
    with pytest.raises(ValueError, match="no effect"):
        make(vector_reward=True, reward={"quit": 0})

    for mode in (gym.vector.AutoresetMode.NEXT_STEP, gym.vector.AutoresetMode.SAME_STEP):
        envs = make_vec(2, vector_reward=True, max_turns=1, autoreset_mode=mode)
        envs.reset(seed=0), (one := make(vector_reward=True, max_turns=1)).reset(seed=1)
        np.testing.assert_equal(envs.step([0, 0])[1][1], one.step(0)[1])


def test_relations_and_the_taste_estimate(make, world):
    plain, env = make(topic_ids=True), make(topic_ids=True, relation_ids=True, taste_estimate=True)
    for (seen, *_), (usual, *_) in zip(play(env, 100), play(plain, 100), strict=True):
        assert seen in env.observation_space
        np.testing.assert_equal({key: seen[key] for key in usual}, usual)
        for slot, topic in enumerate(seen["candidate_ids"].tolist()):
            if topic < 0:
                assert seen["candidate_relations"][slot] == -1
                continue
            head, relation, _ = world.fact(seen["current_id"][0], topic)
            assert world.relations[seen["candidate_relations"][slot]] == relation
            assert seen["candidate_is_head"][slot] == (head == world.names[topic])
            if not seen["candidates"][slot, 3]:
                guess = np.clip(0.5 + world.embeddings[topic] @ seen["taste_estimate"], 0, 1)
                assert seen["candidates"][slot, 2] == pytest.approx(guess, abs=1e-5)


def test_a_recorded_dataset_is_what_the_environment_gives(tmp_path, monkeypatch):
    import proactive_agents
    from proactive_bench.cli import main

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr("proactive_gym.evaluation.playing._BATCH", 4)
    agent = proactive_agents.load("ipro")
    dataset = proactive_gym.record_dataset(agent, "ours/ipro-v0", episodes=10, seed=3, **SMALL)
    env = dataset.recover_environment()
    assert dataset.total_episodes == 10
    for number, episode in enumerate(dataset):
        results = [env.reset(seed=None if number else 3), *map(env.step, episode.actions)]
        for key, rows in episode.observations.items():
            np.testing.assert_equal(rows, [result[0][key] for result in results])
        assert episode.rewards.tolist() == [result[1] for result in results[1:]]
        assert episode.terminations.tolist() == [result[2] for result in results[1:]]

    argv = ["--agent", "random", "--episodes", "3", "--set", "n_topics=200", "--quiet"]
    assert main(["record", "ours/ipro-v0", *argv]) == 2
    with pytest.raises(ZeroDivisionError):
        proactive_gym.record_dataset(lambda _: 1 / 0, "ours/random-v0", **SMALL)
    assert main(["record", "ours/random-v0", *argv]) == 0
