import gymnasium as gym
import numpy as np
import pytest

from proactive_agents import load, train
from proactive_agents.navigator import Navigator
from proactive_agents.navigator.objective import Objective
from proactive_agents.navigator.worlds import varied_world
from proactive_gym import balance, evaluate, load_world

ENV, SMALL = "ProactiveSynthetic-v0", {"n_topics": 200}


def scores(policy, env_id=ENV, **settings):
    report = evaluate(policy, env_id, **settings)
    return report.gcr, report.us


def test_it_learns_a_small_world(tmp_path):
    trained = train("navigator", ENV, SMALL, tmp_path, steps=20_000, progress=False)
    (gcr, us), aimless = (scores(a, episodes=300, **SMALL) for a in (trained, load("random")))
    assert gcr > aimless[0] + 25 and us > aimless[1] + 2


def test_one_set_of_weights_traces_the_frontier():
    points = [scores(load("navigator", tradeoff=t), episodes=300, **SMALL) for t in (0, 0.5, 1)]
    gcr, us = np.transpose(points)
    assert (np.diff(gcr) < 0).all() and (np.diff(us) > 0).all()


def test_the_oracle_pleases_more_than_navigator():
    oracle, navigator = (scores(load(n), episodes=300, **SMALL) for n in ("oracle", "navigator"))
    assert oracle[1] > navigator[1] + 1


@pytest.mark.parametrize("settings", [{}, {"max_candidates": None, "max_turns": 50}], ids=str)
def test_it_plays_from_one_observation_and_never_an_empty_slot(settings):
    agent = load("navigator")
    env = gym.make(ENV, **SMALL, **agent.env_kwargs, **settings)
    observation, _ = env.reset(seed=0)
    for _ in range(100):
        observation, _, ended, _, info = env.step(agent.predict(observation)[0])
        assert not info["invalid_action"]
        if ended:
            observation, _ = env.reset()


@pytest.mark.parametrize("tradeoff", [-0.1, 2, "high"])
def test_a_bad_tradeoff_is_refused(tradeoff):
    with pytest.raises(ValueError, match="from 0 to 1"):
        Navigator(tradeoff)


def test_the_objective_favours_the_share_that_lags():
    objective, half = Objective(ENV, load_world(ENV, **SMALL)), np.full(100, 0.5)
    before = objective.weights(half[:1])[0]
    objective.adjust(half, completion=np.full(100, 0.9), satisfaction=half)
    after = objective.weights(half[:1])[0]
    assert after[0] < before[0] and after[1] > before[1]


def test_a_varied_world_comes_again_with_uneven_embeddings():
    even, uneven = varied_world(6), varied_world(7)
    np.testing.assert_equal(even.targets, uneven.targets)
    lengths = [np.linalg.norm(world.embeddings, axis=1) for world in (even, uneven)]
    assert lengths[1].std() / lengths[1].mean() > 2 * lengths[0].std() / lengths[0].mean()


@pytest.mark.parametrize(("world", "floor"), [("travel", 0.82), ("codex-s", 0.80)])
def test_the_shipped_weights_keep_their_balance_on_real_graphs(real_data, world, floor):
    settings = {"env_id": "ProactiveKdConv-v0", "domain": world}
    if world == "codex-s":
        triples = sorted((real_data / "codex" / world).glob("*.txt"))
        settings = {"env_id": "ProactiveGraph-v0", "triples": triples}
    ours, *references = (scores(load(n), **settings) for n in ("navigator", "pop-gcr", "pop-us"))
    assert balance(*ours, *references) >= floor
