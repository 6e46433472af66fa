from itertools import product

import gymnasium as gym
import numpy as np
import pytest

from proactive_agents import find, load, train
from proactive_agents.learning.worlds import varied_world
from proactive_agents.navigator import Navigator
from proactive_gym import TRACKS, evaluate, hypervolume

ENV, SMALL = "ProactiveSynthetic-v0", {"n_topics": 200}


def scores(policy, env_id=ENV, **settings):
    report = evaluate(policy, env_id, **settings)
    return report.gcr, report.us


@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("tradeoff", "need"),
    [(-0.1, "between 0 and 1"), (2, "between 0 and 1"), ("high", "a finite number")],
)
def test_a_bad_tradeoff_is_refused(tradeoff, need):
    with pytest.raises(ValueError, match=f"tradeoff must be {need}"):
        Navigator(tradeoff)


@pytest.mark.parametrize("tradeoff", [0.5, 1])
def test_it_does_not_bounce_where_repeats_are_free(tradeoff):
    assert evaluate(load("navigator", tradeoff=tradeoff), ENV, episodes=300).bounce_rate < 2


@pytest.mark.slow
def test_a_varied_world_comes_again_with_uneven_embeddings():
    even, uneven = varied_world(6), varied_world(7)
    np.testing.assert_equal(even.targets, uneven.targets)
    lengths = [np.linalg.norm(world.embeddings, axis=1) for world in (even, uneven)]
    assert lengths[1].std() / lengths[1].mean() > 2 * lengths[0].std() / lengths[0].mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "floor"), [("navigator", 7.2), ("ipro-tuned", 4.4), ("explore-then-dash", 4.8)]
)
def test_the_leaders_keep_their_scores_on_travel(real_data, name, floor):
    frontier = load(name).frontier
    settings = [dict(zip(frontier, each, strict=True)) for each in product(*frontier.values())]
    assert hypervolume([scores(load(name, **each), TRACKS["travel"]) for each in settings]) >= floor


@pytest.mark.parametrize("name", ["navigator", "ipro-tuned", "oracle"])
def test_a_shipped_record_has_its_validation_score(name):
    best = find(name, {}).record["training"]["best"]
    assert best["score"] == pytest.approx(hypervolume([(best["gcr"], best["us"])]))


@pytest.mark.slow
def test_training_keeps_the_last_weights_and_records_their_score(tmp_path):
    train("navigator", TRACKS["synthetic"], {"n_topics": 200}, tmp_path, steps=5000)
    training = find(tmp_path, {}).record["training"]
    best = training["best"]
    assert best["step"] == training["steps"]
    assert best["score"] == pytest.approx(hypervolume([(best["gcr"], best["us"])]))
