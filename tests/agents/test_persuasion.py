"""The agents of the persuasion suite."""

import gymnasium as gym
import numpy as np
import pytest

from proactive_agents import find, load, obtain, train
from proactive_agents.persuasion.search import PLAN
from proactive_gym import SUITES, Player, Reply, evaluate

ENV, SMALL = SUITES["persuasion"]["synthetic"], {"n_topics": 200}
pytestmark = pytest.mark.slow


def test_the_order_holds_and_the_floors_are_met():
    names = ("pop-gcr", "warm-then-pitch", "planner", "persuader", "oracle")
    scores = {name: evaluate(obtain(name, ENV), ENV, episodes=400).score for name in names}
    assert list(scores.values()) == sorted(scores.values())
    assert scores["pop-gcr"] == pytest.approx(18.6, abs=4)
    assert scores["planner"] > 48 and scores["persuader"] > 53


def test_a_deeper_search_does_better():
    shallow, deep = (evaluate(load("planner", depth=d, width=8), ENV, episodes=200) for d in (1, 6))
    assert deep.score > shallow.score + 4


def test_a_plan_comes_true_if_the_user_is_as_estimated():
    """With true preferences and a user who follows, a search foresees the goal's margin exactly."""
    agent = load("planner", depth=2, width=1000)
    rules = {"true_preferences": True, "cooperation_threshold": 0, "leaving": 0, **SMALL}
    env = gym.make(ENV, **agent.env_kwargs, **rules)
    player, checked = Player(agent, env.unwrapped.world, settings=env.unwrapped.settings), 0
    for seed in range(40):
        seen, _ = env.reset(seed=seed)
        seen, _, ended, _, _ = env.step(player.act(seen))
        if ended or seen["candidates"][0, 4]:
            continue
        foreseen = agent.plans({key: value[None] for key, value in seen.items()})[0, 0]
        seen, _, _, _, _ = env.step(0)
        now, effects = seen["acceptance"][1], seen["goal_effects"][:, 0]
        assert np.abs(now + np.append(effects, 0) - foreseen[PLAN.margin]).min() < 1e-4
        checked += 1
    assert checked > 20


@pytest.mark.parametrize("name", ["planner", "persuader", "ipg", "warm-then-pitch"])
def test_they_play_other_tasks_and_users(name):
    class Keen:
        def reset(self, world, tolerance, rng):
            pass

        def reply(self, turn):
            return Reply(turn.worth(turn.topic, 0.9))

    assert evaluate(load(name), "ProactiveSynthetic-v0", episodes=20, **SMALL).gcr > 20
    assert evaluate(load(name), ENV, user=Keen, episodes=5, **SMALL).score > 60


def test_the_planner_refuses_another_worlds_observation():
    agent = load("planner")
    seen, _ = gym.make(ENV, **agent.env_kwargs).reset(seed=0)
    with pytest.raises(ValueError, match="call bind"):
        agent.predict(seen)
    agent.bind(gym.make(ENV, **SMALL).unwrapped.world)
    with pytest.raises(ValueError, match="not one of"):
        agent.predict(seen)


def test_ipro_tuned_is_the_one_trained_for_the_suite_with_our_budget():
    theirs = find(obtain("ipro-tuned", ENV).saved_in, {}).record
    ours = find("persuader", {}).record
    assert theirs["training"]["env_id"] == ours["training"]["env_id"] == ENV
    assert theirs["training"]["steps"] == pytest.approx(ours["training"]["steps"], rel=0.01)
    assert theirs["worlds"] == ours["worlds"]


def test_a_short_training_learns_to_persuade(tmp_path):
    agent = train("persuader", ENV, SMALL, tmp_path, steps=40_000, progress=False)
    learned, dash = (
        evaluate(each, ENV, episodes=300, **SMALL) for each in (agent, load("pop-gcr"))
    )
    assert learned.score > dash.score + 8
