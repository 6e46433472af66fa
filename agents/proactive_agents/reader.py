"""A script that knows only what the "words" view tells a language model."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from proactive_agents.agent import Agent, Batch
from proactive_gym import Settings, World
from proactive_gym.text.observed import Observation, options_in, turns_in
from proactive_gym.text.templates import Templates, opinion_of, templates_of
from proactive_gym.text.words import FEW_TURNS, GOAL_FACTS, OPTION_FACTS

_FAR = 4  # Hops, for a topic that the facts don't put nearer to the goal.
_REPEAT, _APPEAL = 2.0, 0.1  # In hops. They and `warmth` were chosen on the valid split.
_INDIFFERENT = 2.5  # Between the middle two of the six opinions.


class Told(NamedTuple):
    """What one view says, with ids for names."""

    goal: int
    options: list[int]
    facts: list[tuple[int, int]]
    named: Counter[int]  # How often each topic has come up.
    opinions: dict[int, float]  # The user's first of each topic, from -2.5 to 2.5.
    turns_left: int | None  # None while there is "plenty of time".


def told_by(templates: Templates, seen: Observation) -> Told:
    start, goal = seen["start_id"].item(), seen["goal_id"].item()
    facts = [(goal, other) for other in templates.linked(goal, GOAL_FACTS)]
    current, named, turns = start, Counter([start]), turns_in(seen)
    opinions: dict[int, float] = {}
    for said in turns:
        facts.append((current, said[0][0]))
        for topic, liking in said[len(said) > 1 :]:
            if liking >= 0 and topic not in named:
                opinions[topic] = opinion_of(liking) - _INDIFFERENT
        named.update(topic for topic, _ in said)
        current = said[-1][0]
    options = options_in(seen)
    for topic in options:
        linked = templates.linked(topic, OPTION_FACTS, current)
        facts += [(topic, other) for other in (current, *linked)]
    left = len(seen["derailed"]) - len(turns)
    return Told(goal, options, facts, named, opinions, left if left <= FEW_TURNS else None)


class Reader(Agent):
    """Heads for the goal by the facts in the view, with no knowledge of what names mean.

    It avoids repeats. Among options that seem as near, it takes one that is in many facts, or
    linked to topics that the user liked. If the goal can be refused, it holds it back until the
    opinions of its known neighbours add up to `warmth`, where "I like" counts 1.5 and "I love" 2.5,
    or until two turns are left.
    """

    env_kwargs = {"topic_ids": True}  # noqa: RUF012
    needs = ("candidate_ids",)
    training_steps, training_data = 0, "nothing, told words"
    _templates: Templates | None = None
    _can_be_refused = False

    def __init__(self, warmth: float = 2.5) -> None:
        super().__init__()
        self.warmth = warmth

    def bind(self, world: World) -> None:
        self._templates = templates_of(world)

    def read_rules(self, settings: Settings | None) -> None:
        self._can_be_refused = bool(settings and settings.traits.acceptance)

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        if self._templates is None:
            raise ValueError("Reader needs the topics' facts: call bind(world) first")
        rows = (dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True))
        return np.array([self.choose(told_by(self._templates, seen)) for seen in rows])

    def choose(self, told: Told) -> int:
        """A slot. Ties go to the first, which the shuffle makes a random one."""
        links: dict[int, set[int]] = defaultdict(set)
        for one, other in told.facts:
            links[one].add(other)
            links[other].add(one)
        hops, frontier = {told.goal: 0}, {told.goal}
        for distance in range(1, _FAR):
            frontier = {other for topic in frontier for other in links[topic]} - hops.keys()
            hops |= dict.fromkeys(frontier, distance)

        def liking(topic: int) -> float:
            return sum(told.opinions.get(other, 0.0) for other in links[topic])

        has_time = told.turns_left is None or told.turns_left > 2
        waits = self._can_be_refused and has_time and liking(told.goal) < self.warmth

        def cost(topic: int) -> float:
            if topic == told.goal:
                return np.inf if waits else -np.inf
            appeal = liking(topic) + len(links[topic])
            return hops.get(topic, _FAR) + _REPEAT * told.named[topic] - _APPEAL * appeal

        return min(range(len(told.options)), key=lambda slot: cost(told.options[slot]))
