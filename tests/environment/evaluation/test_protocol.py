"""Whom an evaluation meets, and what keeps its score from being comparable."""

import gymnasium as gym
import numpy as np
import pytest

import proactive_agents
import proactive_gym
from proactive_gym import DEFAULT_ENV, SimulatedUser, evaluate
from proactive_gym.configuration import configure
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.evaluation import protocol

SMALL = {"n_topics": 200}


def first_slot(observation):
    return 0


def tastes_met(setup, episodes):
    schedule = protocol.evaluation_schedule(setup, episodes, 0)
    batch = Dialogues(setup, len(schedule.numbers))
    schedule.begin(batch)
    return batch.state.taste


@pytest.fixture(scope="module")
def crowd():
    world, rng = proactive_gym.synthetic_world(**SMALL), np.random.default_rng(0)
    ratings = [
        (f"person {person}", world.names[topic], int(rng.choice([-1, 1])))
        for person in range(20)
        for topic in rng.choice(200, 20, replace=False)
    ]
    return {**SMALL, "ratings": ratings, "split": "test"}


def test_no_user_is_met_twice():
    tastes = tastes_met(configure(DEFAULT_ENV, {"split": "test", **SMALL}), "all")
    assert len(np.unique(tastes, axis=0)) == len(tastes) > 1000


def test_nor_one_draw_of_a_person(crowd):
    setup = configure("ProactiveSynthetic-v0", crowd)
    most = protocol.usual_episodes(setup)
    tastes = tastes_met(setup, most)
    assert len(np.unique(tastes, axis=0)) == len(tastes) == 3 * most > 6000
    with pytest.raises(ValueError, match=f"episodes={most} or fewer"):
        evaluate(first_slot, "ProactiveSynthetic-v0", episodes=most + 1, **crowd)


class Remembering:
    """Goes for the topics that pleased the last user who had this start and goal."""

    env_kwargs = {"topic_ids": True, "max_candidates": None}  # noqa: RUF012

    def __init__(self, remembers):
        self.remembers, self.liked, self.hits = remembers, {}, []

    def __call__(self, seen):
        liked = self.liked.setdefault((seen["start_id"].item(), seen["goal_id"].item()), {})
        for topic, said in zip(seen["history_ids"], seen["history_preferences"], strict=True):
            if said >= 0:
                liked.setdefault(topic, said)
        filled = seen["candidates"][: seen["action_mask"].sum()]
        new = (filled[:, proactive_gym.CANDIDATE_COLUMNS.index("mentions")] == 0) * self.remembers
        memory = new * [liked.get(t, 0.5) - 0.5 for t in seen["candidate_ids"][: len(filled)]]
        self.hits.append(memory.any())
        return np.argmax(memory - 2 * filled[:, 0])


@pytest.mark.slow
def test_remembering_earlier_dialogues_gains_nothing():
    policy = Remembering(True)
    with_memory, without = (evaluate(each, **SMALL) for each in (policy, Remembering(False)))
    assert np.mean(policy.hits) > 0.3
    gains = with_memory.episodes["us"] - without.episodes["us"]
    assert gains.mean() < 2.5 * gains.std() / np.sqrt(len(gains))


def test_agents_meet_the_same_users_and_a_longer_evaluation_extends_a_shorter():
    short = evaluate(proactive_agents.load("pop-gcr"), episodes=5, **SMALL)
    long = evaluate(proactive_agents.load("pop-gcr"), episodes=9, **SMALL)
    other = evaluate(first_slot, episodes=5, **SMALL)
    for name in ("episode", "start", "goal", "tolerance"):
        assert np.array_equal(short.episodes[name], other.episodes[name])
    assert np.array_equal(long.episodes["us"].reshape(3, 9)[:, :5].ravel(), short.episodes["us"])


def test_the_order_of_play_tells_nothing_of_the_tolerance():
    schedule = protocol.evaluation_schedule(configure(DEFAULT_ENV, SMALL), 1000, 0)
    played = schedule.tolerances[protocol.playing_order(schedule)]
    for lag in (1, 2, 3):
        assert np.mean(played[lag:] == played[:-lag]) == pytest.approx(1 / 3, abs=0.04)


@pytest.mark.parametrize(
    "change", [{"reward": lambda outcome: 0.0}, {"quitting": False}, {"split": "train"}]
)
def test_a_policy_cannot_change_its_task(change):
    def policy(observation):
        return 0

    policy.env_kwargs = change
    with pytest.raises(ValueError, match=f"policy asks for {next(iter(change))}="):
        evaluate(policy, episodes=1)


def test_a_reward_function_could_tell_the_policy_the_truth_so_it_is_a_departure():
    report = evaluate(proactive_agents.load("pop-gcr"), reward=lambda outcome: 0.0)
    assert not report.comparable and "reward function" in repr(report)


def test_a_report_says_what_made_it():
    report = evaluate(proactive_agents.load("pop-gcr"))
    assert report.comparable and (report.protocol, report.suite) == (2, ("core", 1))
    assert np.array_equal((report.moves["topics"] >= 0).sum(axis=1), report.episodes["turns"])
    assert evaluate(first_slot, episodes=1, **SMALL).suite is None


def test_a_trait_given_at_its_default_value_wins_over_the_tracks():
    def user(given):
        return configure("ProactiveSuite/Restless-v0", {"user": given}).settings.user

    asked = user(SimulatedUser(repeats="free", noise=0, initiative=0))
    assert (asked.repeats, asked.noise, asked.initiative, asked.max_hops) == ("free", 0, 0, 2)
    assert user(SimulatedUser()) == user("default") == user(None)


def test_pairs_are_split_alike_for_training_and_for_testing():
    world = proactive_gym.synthetic_world(**SMALL)
    pairs = [(world.names[a], world.names[b]) for a, b in world.tasks["train"][::10]]
    trained = gym.make(DEFAULT_ENV, pairs=pairs, **SMALL).unwrapped.world.tasks
    tested = evaluate(first_slot, pairs=pairs, tolerance=1, **SMALL).episodes
    assert np.array_equal(np.column_stack([tested["start"], tested["goal"]]), trained["test"])
    assert not set(tested["goal"]) & set(trained["train"][:, 1])


def test_three_failures_do_not_prove_a_score_of_zero():
    report = evaluate(proactive_agents.load("pop-us"), episodes=3, tolerance=1.0)
    assert report.success_rate == 0 and report.score_interval[0] == 0 < report.score_interval[1]


def test_gymnasiums_torch_wrapper_takes_the_info():
    env = gym.wrappers.NumpyToTorch(gym.make(DEFAULT_ENV, **SMALL))
    env.reset(seed=0)
    assert not env.step(0)[-1]["invalid_action"]


def test_episode_statistics_count_every_step_when_members_restart_at_once():
    same_step = gym.vector.AutoresetMode.SAME_STEP
    envs = gym.make_vec(DEFAULT_ENV, 4, autoreset_mode=same_step, **SMALL)
    envs, steps, ends = gym.wrappers.vector.RecordEpisodeStatistics(envs), np.zeros(4), 0
    envs.reset(seed=0)
    for _ in range(70):
        *_, ended, _, info = envs.step(np.zeros(4, int))
        steps += 1
        if ended.any():
            assert np.array_equal(info["episode"]["l"][ended], steps[ended])
        steps[ended], ends = 0, ends + ended.sum()
    assert ends > 8
