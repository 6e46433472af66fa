"""Each learner learns a small world in seconds, and those tied to it refuse another."""

import functools

import numpy as np
import pytest

from proactive_agents import load, train
from proactive_agents.baselines.deeppath import path_reward
from proactive_agents.baselines.nicf import Ratings, rising_discount
from proactive_agents.sb3.vec_env import SB3VecEnv
from proactive_gym import evaluate, load_world

ENV = "ProactiveSynthetic-v0"
SMALL = {"n_topics": 200, "max_turns": 10, "tolerance": 1.2}
TIED = ["deeppath", "nicf", "nkd"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The last weights of a short run, so that no gain comes from picking a lucky checkpoint."""

    @functools.cache
    def run(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("proactive_agents.lifecycle.training.VALIDATIONS", 1)
            folder = tmp_path_factory.mktemp(name)
            options = {"learning_rate": 1e-2 if name == "ipro-degrade" else 3e-3}
            train(name, ENV, SMALL, folder, steps=10_000, options=options, progress=False)
        return folder

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "metric", "gain"),
    [
        ("ipro", "gcr", 10),
        ("ipro-degrade", "gcr", 10),
        ("deeppath", "gcr", 30),
        ("nicf", "us", 2),
        ("nkd", "gcr", 30),
    ],
)
def test_it_learns(trained, name, metric, gain, tmp_path, monkeypatch):
    after = load(trained(name))
    monkeypatch.setattr(type(after), "learn", lambda agent, training: None)
    before = train(name, ENV, SMALL, tmp_path, steps=1, progress=False)
    scores = [getattr(evaluate(a, ENV, episodes=300, **SMALL), metric) for a in (before, after)]
    assert scores[1] > scores[0] + gain


@pytest.mark.slow
@pytest.mark.parametrize("name", TIED)
def test_a_baseline_refuses_another_world(trained, name):
    with pytest.raises(ValueError, match="cannot play on"):
        load(trained(name), world=load_world(ENV, n_topics=200, world_seed=1))
    with pytest.raises(ValueError, match="cannot play on"):
        evaluate(load(trained(name)), ENV, n_topics=200, world_seed=1, episodes=1)


@pytest.mark.parametrize("name", TIED)
def test_a_baseline_plays_unbound_and_blind_to_the_estimates(trained, observations, name):
    agent = load(trained(name))
    batch = observations(**agent.env_kwargs)
    actions, _ = agent.predict(batch)
    assert batch["action_mask"][np.arange(32), actions].all()
    blinded = batch | {key: np.zeros_like(batch[key]) for key in ("candidates", "dialogue")}
    assert (agent.predict(blinded)[0] == actions).all()
    assert agent.predict({key: value[3] for key, value in batch.items()})[0] == actions[3]
    with pytest.raises(ValueError, match="'topic_ids': True"):
        agent.predict(observations())


def test_deeppaths_rewards_are_those_of_its_released_code():
    assert (path_reward(3, True), path_reward(3, False)) == pytest.approx((0.4, -0.05))


def test_nicfs_discount_rises_from_zero():
    assert [rising_discount(fraction) for fraction in (0, 0.5, 1)] == [0, 0.4, 0.8]


def test_nicf_names_a_topic_again_only_when_it_has_no_other(trained):
    world = load_world(ENV, **SMALL)
    report = evaluate(load(trained("nicf")), ENV, episodes=50, transcripts=50, **SMALL)
    for told in report.transcripts:
        here, picked = told.start, set()
        for turn in told.turns:
            offered = {world.names[topic] for topic in world.neighbours(world.topic_id(here))}
            assert turn.topic not in picked or offered <= picked
            here, picked = (turn.topic, *turn.user_topics)[-1], picked | {turn.topic}


def test_nicfs_reward_is_the_turns_rating():
    env = Ratings(SB3VecEnv(ENV, 8, topic_ids=True, **SMALL))
    env.seed(0)
    env.reset()
    checked = 0
    for _ in range(25):
        batch, ratings, dones, infos = env.step(np.zeros(8, np.int64))
        for member in np.flatnonzero(~dones):
            revealed = batch["history_preferences"][member]
            if not infos[member]["user_derailed"]:
                assert ratings[member] == pytest.approx(
                    8 * (revealed[revealed >= 0][-1] - 0.5), abs=1e-3
                )
                checked += 1
    assert checked > 50


def test_nicf_picks_a_topic_again_only_when_it_has_no_other(trained):
    world = load_world(ENV, n_topics=200)
    report = evaluate(load(trained("nicf")), ENV, episodes=40, transcripts=40, **SMALL)
    for dialogue in report.transcripts:
        picks, current = set(), dialogue.start
        for turn in dialogue.turns:
            options = {world.names[each] for each in world.neighbours(world.topic_id(current))}
            assert turn.topic not in picks or options <= picks
            picks.add(turn.topic)
            current = [turn.topic, *turn.user_topics][-1]
    assert report.turns > 5
