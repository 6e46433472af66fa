"""Each learner learns a small world in seconds, and those tied to it refuse another."""

import functools

import numpy as np
import pytest

from proactive_agents import load, train
from proactive_agents.baselines.deeppath import DIVERSITY, SUCCESS, PathRewards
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


def test_deeppaths_rewards_favour_short_and_new_paths():
    reward = PathRewards(np.eye(4))
    first, again = (reward(3, np.array([0, 3]), True) for _ in range(2))
    other = reward(3, np.array([1, 3]), True)
    assert again == pytest.approx(first - DIVERSITY) and again < other < first
    assert reward(2, np.array([0, 1, 2]), True) < first
    assert reward(2, np.array([0]), False) == -SUCCESS


def test_nicfs_discount_rises_to_one():
    discounts = [rising_discount(fraction) for fraction in np.linspace(0, 1, 11)]
    assert discounts[0] < 0.3 and (np.diff(discounts) > 0).all() and discounts[-1] == 1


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
