"""The script that knows only what the words view says."""

from collections import Counter

import gymnasium as gym
import pytest

import proactive_agents
from proactive_agents.reader import Told, told_by
from proactive_gym import describe_observation, evaluate
from proactive_gym.text.templates import templates_of

ENV = "ProactiveSuite/Synthetic-v0"


def test_all_that_it_is_told_is_in_the_view():
    agent = proactive_agents.load("reader")
    env = gym.make(ENV, quitting=False, tolerance=0.8, **agent.env_kwargs)
    world, opinions = env.unwrapped.world, 0
    agent.bind(world)
    templates = templates_of(world)
    for seed in range(5):
        seen, ended = env.reset(seed=seed)[0], False
        while not ended:
            view, told = describe_observation(world, seen, level="words"), told_by(templates, seen)
            assert all(templates.fact(*pair) in view for pair in told.facts)
            assert all(templates.names[topic] in view for topic in told.named)
            assert (told.turns_left is None) == ("plenty of time" in view)
            for topic, opinion in told.opinions.items():
                wordings = templates.phrases.opinions[round(opinion + 2.5)]
                assert any(each.format(templates.names[topic]) in view for each in wordings)
                opinions += 1
            blind = {**seen, "candidates": 0 * seen["candidates"], "dialogue": 0 * seen["dialogue"]}
            assert agent.predict(blind)[0] == agent.choose(told)
            seen, _, ended, *_ = env.step(agent.choose(told))
    assert opinions > 20


@pytest.mark.parametrize(
    ("env_id", "opinion", "turns_left", "slot"),
    [
        (ENV, -2.5, None, 1),
        ("ProactivePersuasion/Synthetic-v0", 2.5, None, 1),
        ("ProactivePersuasion/Synthetic-v0", 0.5, None, 2),
        ("ProactivePersuasion/Synthetic-v0", 0.5, 2, 1),
    ],
)
def test_a_goal_that_can_be_refused_waits_for_a_liked_neighbour(env_id, opinion, turns_left, slot):
    agent = proactive_agents.load("reader")
    agent.read_rules(gym.make(env_id).unwrapped.settings)
    facts = [(1, 5), (1, 0), (1, 6), (0, 6)]  # The goal is 0, and the current topic 1.
    assert agent.choose(Told(0, [5, 0, 6], facts, Counter([1]), {1: opinion}, turns_left)) == slot


def test_it_arrives_far_more_often_than_chance_and_less_than_with_the_distances():
    reader, chance, direct = (
        evaluate(proactive_agents.load(name), ENV, episodes=40).success_rate
        for name in ("reader", "random", "pop-gcr")
    )
    assert chance + 25 < reader < direct - 15
