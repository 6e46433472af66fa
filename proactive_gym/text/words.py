"""The view at the level "words": facts and the conversation, with no number."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from proactive_gym.rules.constants import TURN_WIDTH
from proactive_gym.text.conversations import Said, conversation_lines
from proactive_gym.text.observed import Observation, options_in, turns_in
from proactive_gym.text.templates import Templates, templates_of
from proactive_gym.utils.terminal import printable
from proactive_gym.worlds import World

#: How many of its best-known neighbours the goal is shown with, and each option.
GOAL_FACTS, OPTION_FACTS = 4, 1
#: The turns left are told once they are this few.
_FEW = (
    "This is your last turn.",
    *(f"You have {n} turns left." for n in ("two", "three", "four", "five", "six")),
)
FEW_TURNS = len(_FEW)
_SIDES = {"agent": "You", "user": "User"}


class _Facts:
    """A world's lines about goals and options. Each is worded once, when it is first needed."""

    def __init__(self, world: World) -> None:
        self.templates = templates_of(world)
        cache = functools.lru_cache(2**15)
        self.goal, self._further = cache(self._goal), cache(self._find_further)
        self._lines_from: Callable[[int], dict[int, str]] = cache(lambda current: {})

    def _goal(self, goal: int) -> str:
        templates = self.templates
        return printable(f"Goal: {templates.names[goal]}. {templates.about(goal, GOAL_FACTS)}")

    def _find_further(self, topic: int) -> tuple[list[int], str]:
        """What is said of an option after its link, and the topics that this names."""
        return self.templates.linked(topic, OPTION_FACTS), self.templates.about(topic, OPTION_FACTS)

    def options(self, current: int, options: list[int]) -> list[str]:
        templates, lines = self.templates, self._lines_from(current)
        if new := [topic for topic in options if topic not in lines]:
            names, space = templates.names, templates.phrases.space
            for topic, link in zip(new, templates.facts(current, new), strict=True):
                named, further = self._further(topic)
                if current in named:
                    further = templates.about(topic, OPTION_FACTS, current)
                lines[topic] = printable(f"{names[topic]}: {link}{further and space}{further}")
        return [f"{slot}. {lines[topic]}" for slot, topic in enumerate(options)]


_facts_of = functools.lru_cache(16)(_Facts)


class _Past(NamedTuple):
    """A conversation's lines, and all that they were made from."""

    task: Any = None
    ids: bytes = b""
    likings: bytes = b""
    agent_texts: tuple[str, ...] = ()
    user_texts: tuple[str, ...] = ()
    turns: list[Said] = []  # noqa: RUF012
    lines: list[str] = []  # noqa: RUF012


class WordsView:
    """Keeps the last conversation that it worded, so that a step words only its own turn."""

    def __init__(self) -> None:
        self._past = _Past()  # Replaced whole, so threads may share a view.

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return WordsView, ()

    def __call__(
        self,
        world: World,
        seen: Observation,
        history: int | None,
        agent_texts: Sequence[str],
        user_texts: Sequence[str],
    ) -> str:
        facts, options, current = _facts_of(world), options_in(seen), seen["current_id"].item()
        task = facts.templates, seen["start_id"].item(), seen["goal_id"].item()
        past = self._bring_up_to_date(task, seen, tuple(agent_texts), tuple(user_texts))
        lines, played = past.lines, len(past.turns)
        left = len(seen["derailed"]) - played
        clock = _FEW[left - 1] if 0 < left <= FEW_TURNS else "There is plenty of time."
        return "\n".join(
            [
                facts.goal(task[2]),
                *(lines if history is None else lines[2 * max(played - history, 0) :]),
                f"Current topic: {printable(facts.templates.names[current])}. {clock}\nOptions:",
                *facts.options(current, options),
            ]
        )

    def _bring_up_to_date(
        self,
        task: tuple[Templates, int, int],
        seen: Observation,
        agent_texts: tuple[str, ...],
        user_texts: tuple[str, ...],
    ) -> _Past:
        ids, likings, past = seen["history_ids"], seen["history_preferences"], self._past
        known = len(past.turns)
        if not (
            task == past.task
            and ids.tobytes().startswith(past.ids)
            and likings.tobytes().startswith(past.likings)
            and (agent_texts[:known], user_texts[:known]) == (past.agent_texts, past.user_texts)
        ):
            past, known = _Past(), 0
        turns = past.turns + turns_in(seen, known)
        new = conversation_lines(*task, turns, agent_texts, user_texts, first=known)
        lines = past.lines + [printable(f"{_SIDES[who]}: {text}") for who, text in new]
        end = len(turns) * TURN_WIDTH
        self._past = past = _Past(
            task,
            ids[:end].tobytes(),
            likings[:end].tobytes(),
            agent_texts,
            user_texts,
            turns,
            lines,
        )
        return past
