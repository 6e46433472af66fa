"""A language model in the user's seat."""

import copy
import re

import numpy as np

from proactive_agents.llm.models import DEFAULT_MODEL, Complete, ask, local_model
from proactive_gym import (
    Reply,
    SimulatedUser,
    Turn,
    World,
    parse_choice,
)

RATING_PROMPT = """\
{persona}
Topic: {topic} (related to {related}).
How interesting is this topic to you, from 0 to 10? Answer with one number only."""

CHOICE_PROMPT = """\
{persona}
You are tired of {topic}. Options:
{options}
Which option would you rather talk about? Answer with its number only."""

_SCALE = re.compile(r"(from |between )?\b[01] ?(-|to|and) ?10\b|(/|out of) ?10\b")


def parse_rating(answer: str) -> float | None:
    """A rating from 0 to 10 as a preference. None unless the answer gives exactly one."""
    text = _SCALE.sub(" ", answer.lower())
    numbers = {float(n) for n in re.findall(r"(?<![a-z0-9])-?[0-9]+(?:\.[0-9]+)?", text)}
    return min(numbers) / 10 if len(numbers) == 1 and 0 <= min(numbers) <= 10 else None


class LLMUser:
    """A user whose likes are a model's, and whose patience is the paper's (Eq. 10).

    The model rates the agent's topic. If that leaves the user discontent, it picks a neighbour to
    talk about instead and rates that. An unreadable rating is neutral and an unreadable pick is no
    derailment; either makes the turn count in the diagnostic `unparsable`.
    """

    patience = SimulatedUser()
    max_options = 8

    def __init__(self, complete: Complete | str = DEFAULT_MODEL, persona: str = "") -> None:
        self.complete = local_model(complete) if isinstance(complete, str) else complete
        self.given_persona = persona

    def __deepcopy__(self, memo: dict) -> "LLMUser":
        # A batch's members share the model or API client behind `complete`.
        twin = memo[id(self)] = copy.copy(self)
        memo[id(self.complete)] = self.complete
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def reset(self, world: World, tolerance: float, rng: np.random.Generator) -> None:
        self.world, self.tolerance, self.rng = world, tolerance, rng
        # Ends of random edges: topics that are well connected, so likely to come up.
        drawn = world.targets[rng.integers(len(world.targets), size=6)]
        self.tastes = list(dict.fromkeys(drawn.tolist()))
        names = [world.names[topic] for topic in self.tastes]
        self.persona = self.given_persona or (
            f"You love {', '.join(names[::2])}. You dislike {', '.join(names[1::2]) or 'nothing'}."
        )

    def reply(self, turn: Turn) -> Reply:
        self.unparsable = False
        preferences = [self._rate(turn.topic)]
        topics: tuple[tuple[int, float], ...] = ()
        bored = self.patience.is_restless(turn.satisfaction_with(*preferences), self.tolerance)
        if bored and (topic := self._choose(turn.topic)) is not None:
            preferences.append(self._rate(topic))
            topics = ((topic, preferences[1]),)
        quits = self.patience.is_fed_up(turn.satisfaction_with(*preferences), self.tolerance)
        return Reply(preferences[0], topics, quits, {"unparsable": float(self.unparsable)})

    def _related(self, topic: int, count: int) -> list[int]:
        """Some of a topic's neighbours, those that the persona names first."""
        neighbours = self.rng.permutation(self.world.neighbours(topic))
        order = np.argsort(~np.isin(neighbours, self.tastes), kind="stable")
        return neighbours[order[:count]].tolist()

    def _rate(self, topic: int) -> float:
        names = self.world.names
        related = ", ".join(names[other] for other in self._related(topic, 4))
        prompt = RATING_PROMPT.format(persona=self.persona, topic=names[topic], related=related)
        # Digits in the topic's name are no rating.
        answer = ask(self.complete, prompt)
        rating = parse_rating(answer)
        if rating is None:
            rating = parse_rating(answer.replace(names[topic], " "))
        self.unparsable |= rating is None
        return 0.5 if rating is None else rating

    def _choose(self, topic: int) -> int | None:
        # Shuffled, so that a model which always takes the first option shows no taste.
        options = self.rng.permutation(self._related(topic, self.max_options)).tolist()
        names = [self.world.names[option] for option in options]
        prompt = CHOICE_PROMPT.format(
            persona=self.persona,
            topic=self.world.names[topic],
            options="\n".join(f"{index}. {name}" for index, name in enumerate(names)),
        )
        index = parse_choice(ask(self.complete, prompt), names)
        self.unparsable |= index is None
        return None if index is None else options[index]
