"""The view at the level "words": facts and the conversation, with no number."""

import functools
from collections.abc import Sequence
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


@functools.lru_cache(2**18)
def _option(templates: Templates, current: int, topic: int) -> str:
    facts = templates.join(
        templates.fact(current, topic), templates.about(topic, OPTION_FACTS, current)
    )
    return printable(f". {templates.names[topic]}: {facts}")


class _Past(NamedTuple):
    source: Any  # All that the rest was made from.
    goal: str
    turns: list[Said]
    lines: list[str]


class WordsView:
    """Keeps the last conversation that it worded, so that a step words only its own turn."""

    def __init__(self) -> None:
        self._past = _Past(None, "", [], [])  # Replaced whole, so threads may share a view.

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
        templates, options, current = (
            templates_of(world),
            options_in(seen),
            seen["current_id"].item(),
        )
        _, goal, turns, lines = self._bring_up_to_date(templates, seen, agent_texts, user_texts)
        left = len(seen["derailed"]) - len(turns)
        clock = _FEW[left - 1] if 0 < left <= FEW_TURNS else "There is plenty of time."
        return "\n".join(
            [
                goal,
                *(lines if history is None else lines[2 * max(len(turns) - history, 0) :]),
                printable(f"Current topic: {templates.names[current]}. {clock}"),
                "Options:",
                *[
                    f"{slot}{_option(templates, current, each)}"
                    for slot, each in enumerate(options)
                ],
            ]
        )

    def _bring_up_to_date(
        self, templates: Templates, seen: Observation, *texts: Sequence[str]
    ) -> _Past:
        start, goal = seen["start_id"].item(), seen["goal_id"].item()

        def source(n_turns: int) -> Any:
            end = n_turns * TURN_WIDTH
            ids, likings = seen["history_ids"][:end], seen["history_preferences"][:end]
            said = [[*each[:n_turns]] for each in texts]
            return templates, start, goal, ids.tobytes(), likings.tobytes(), said

        past = self._past
        if past.source != source(len(past.turns)):
            about = f"Goal: {templates.names[goal]}. {templates.about(goal, GOAL_FACTS)}"
            past = _Past(None, printable(about), [], [])
        known = len(past.turns)
        turns = past.turns + turns_in(seen, known)
        new = conversation_lines(templates, start, goal, turns, *texts, first=known)
        lines = past.lines + [printable(f"{_SIDES[who]}: {text}") for who, text in new]
        self._past = past = _Past(source(len(turns)), past.goal, turns, lines)
        return past
