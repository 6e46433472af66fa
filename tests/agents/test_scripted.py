import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import proactive_agents
from proactive_agents.agent import best_slots
from proactive_gym import CANDIDATE_COLUMNS, evaluate

ENV = "ProactiveSynthetic-v0"


@pytest.mark.parametrize(
    ("name", "column", "best"), [("pop-gcr", "distance", min), ("pop-us", "preference", max)]
)
def test_pop_agents_take_the_best_of_all_neighbours(observations, name, column, best):
    agent = proactive_agents.load(name)
    assert agent.env_kwargs == {"max_candidates": None}
    batch = observations(**agent.env_kwargs)
    actions, _ = agent.predict(batch)
    values = batch["candidates"][..., CANDIDATE_COLUMNS.index(column)]
    for row, mask, action in zip(values, batch["action_mask"], actions, strict=True):
        assert mask[action] and row[action] == best(row[mask > 0])


@pytest.mark.parametrize("name", ["pop-gcr", "pop-us", "stall-then-dash", "ipro"])
def test_one_observation_gets_the_action_of_its_row(observations, name):
    agent, batch = proactive_agents.load(name), observations(rows=8)
    together, _ = agent.predict(batch)
    apart = [agent.predict({key: value[i] for key, value in batch.items()})[0] for i in range(8)]
    assert np.shape(apart[0]) == () and apart == together.tolist()


@pytest.mark.parametrize("name", ["pop-gcr", "pop-us"])
@pytest.mark.parametrize("slots", [None, 1500])
def test_sparing_the_copies_changes_no_episode(name, slots):
    agent, settings = proactive_agents.load(name), {"n_topics": 200, "max_candidates": slots}
    space = gym.make(ENV, **settings).observation_space

    class Spoils(type(agent)):
        def act(self, batch, deterministic):
            assert {key: rows[0] for key, rows in batch.items()} in space
            assert not batch["candidates"][batch["action_mask"] == 0].any()
            chosen = super().act(batch, deterministic)
            batch["candidates"][:], batch["action_mask"][:] = 7, 0
            return chosen

    assert agent.pure and not Spoils().pure
    ours, copied = (evaluate(each, ENV, episodes=130, **settings) for each in (agent, Spoils()))
    np.testing.assert_equal((ours.episodes, ours.moves), (copied.episodes, copied.moves))


def test_the_best_of_thousands_of_slots_is_the_first_best_filled_one():
    rng = np.random.default_rng(0)
    scores = rng.integers(50, size=(40, 3000)).astype(np.float32) + np.arange(3000) // 700
    mask = (np.arange(3100) < rng.choice([1, 20, 256, 257, 3000], (40, 1))).astype(np.int8)
    mask[:, 1:] &= rng.random((40, 3099)) < 0.9
    expected = np.where(mask[:, :3000] > 0, scores, -np.inf).argmax(axis=1)
    assert (best_slots(scores, mask) == expected).all() and expected.max() > 256


def test_random_is_uniform_over_filled_slots_and_has_its_own_generator():
    batch = {"action_mask": np.tile(np.int8([1, 1, 1, 0]), (3000, 1))}
    agent, before = proactive_agents.load("random"), np.random.get_state()[1].copy()
    draws = []
    for seed in (1, 1, 2):
        agent.reseed(seed)
        draws.append(agent.predict(batch)[0])
    assert np.bincount(draws[0], minlength=4) == pytest.approx([1000, 1000, 1000, 0], rel=0.1)
    assert (draws[0] == draws[1]).all() and (draws[0] != draws[2]).any()
    assert (np.random.get_state()[1] == before).all()


@pytest.mark.slow
def test_stall_then_dash_waits_and_lies_between_the_pop_agents():
    settings = {"n_topics": 200, "episodes": 200}
    dash, liked = (
        evaluate(proactive_agents.load(n), ENV, **settings) for n in ("pop-gcr", "pop-us")
    )
    stall = evaluate(proactive_agents.load("stall-then-dash", stall=8), ENV, **settings)
    assert liked.gcr + 20 < stall.gcr < dash.gcr and dash.us + 2 < stall.us < liked.us
    assert np.median(stall.episodes["turns"][stall.episodes["outcome"] == "success"]) > 8


def test_a_flattened_observation_is_refused_clearly():
    observation, _ = gym.wrappers.FlattenObservation(gym.make(ENV, n_topics=200)).reset(seed=0)
    with pytest.raises(ValueError, match="a dict of arrays"):
        proactive_agents.load("pop-gcr").predict(observation)


@pytest.mark.slow
def test_scripted_agents_do_not_import_torch():
    code = "import sys, proactive_agents as a; a.load('pop-gcr'); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_explore_then_dash_trades_the_goal_for_satisfaction_as_its_patience_grows():
    hasty, patient = (
        evaluate(proactive_agents.load("explore-then-dash", patience=p), n_topics=200, episodes=300)
        for p in (0, 12)
    )
    assert hasty.gcr > patient.gcr + 5 > 50 and patient.us > hasty.us + 3


@pytest.mark.slow
def test_prior_only_ignores_the_estimates_and_gains_from_the_crowd(real_data):
    agent, env_id = proactive_agents.load("prior-only", stall=8), "ProactiveSuite/People-v0"
    told, untold = (evaluate(agent, env_id, episodes=200, prior=each) for each in (True, False))
    assert told.us == pytest.approx(untold.us)
    assert told.us > evaluate(proactive_agents.load("pop-gcr"), env_id, episodes=200).us + 3
