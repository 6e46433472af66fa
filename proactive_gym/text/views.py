"""One observation as text, at two levels. Both tell only what is observed or public."""

from collections.abc import Mapping, Sequence
from typing import Any

from proactive_gym.rendering.text import format_distance
from proactive_gym.rules.constants import CANDIDATE, NOW, TURN_WIDTH
from proactive_gym.settings import Settings
from proactive_gym.text.conversations import Said, conversation_lines
from proactive_gym.text.instructions import rules_in_view
from proactive_gym.text.templates import templates_of
from proactive_gym.utils import checks
from proactive_gym.utils.terminal import printable
from proactive_gym.worlds import MAX_DISTANCE, World

LEVELS = ("numbers", "words")
NEEDS_IDS = "a text view needs the topics' ids: make the environment with topic_ids=True"
_GOAL_FACTS, _OPTION_FACTS = 4, 1
_FEW = (
    "This is your last turn.",
    *(f"You have {n} turns left." for n in ("two", "three", "four", "five", "six")),
)

Observation = Mapping[str, Any]


def _candidates(observation: Observation) -> list[int]:
    if "candidate_ids" not in observation:
        raise ValueError(NEEDS_IDS)
    return [topic for topic in observation["candidate_ids"].tolist() if topic >= 0]


def candidate_names(world: World, observation: Observation) -> list[str]:
    """The names in one observation's filled slots. A name's index is its action."""
    return [world.names[topic] for topic in _candidates(observation)]


def _turns(observation: Observation) -> list[Said]:
    ids, likings = observation["history_ids"].tolist(), observation["history_preferences"].tolist()
    return [
        [(ids[at], likings[at]) for at in range(first, first + TURN_WIDTH) if ids[at] >= 0]
        for first in range(0, len(ids), TURN_WIDTH)
        if ids[first] >= 0
    ]


def _liking(value: float) -> str:
    return f"liking {value:.2f}" if value >= 0 else "liking unknown"


def _in_numbers(world: World, said: Said) -> str:
    (topic, liking), *rest = said
    walk = ", ".join(f"{world.names[other]} ({_liking(value)})" for other, value in rest)
    answer = f"changed the subject to {walk}" if walk else f"followed ({_liking(liking)})"
    return printable(f"You said {world.names[topic]}. The user {answer}.")


def describe_history(world: World, observation: Observation) -> list[str]:
    """A line for each turn so far."""
    return [_in_numbers(world, said) for said in _turns(observation)]


def describe_observation(
    world: World,
    observation: Observation,
    history: int | None = None,
    level: str = "numbers",
    user_texts: Sequence[str] = (),
    agent_texts: Sequence[str] = (),
) -> str:
    """One observation as text, with the last `history` turns and the options by action.

    At the level "numbers" it gives hops and likings, and by default five turns. At "words" it gives
    facts and the whole conversation, in which either side's texts stand for the templates.
    """
    options, turns = _candidates(observation), _turns(observation)
    if history is None:
        history = 5 if level == "numbers" else len(turns)
    first = max(len(turns) - history, 0)
    if checks.one_of("level", level, LEVELS) == "numbers":
        lines = _numbers(world, observation, options, turns, first)
    else:
        lines = _words(world, observation, options, turns, first, agent_texts, user_texts)
    return "\n".join(map(printable, lines))


class Narrator:
    """Gives the same view to `TextView`, `TextGroups` and the agents that read text."""

    def __init__(self, settings: Settings | None, history: int | None, level: str) -> None:
        self.level = checks.one_of("level", level, LEVELS)
        self.history = None if history is None else checks.integer("history", history, 0)
        self.rule = rules_in_view(settings.traits, level) if settings else ""
        self._tells_goal_liking = bool(
            settings and settings.traits.acceptance and level == "numbers"
        )

    def __call__(
        self,
        world: World,
        seen: Mapping[str, Any],
        user_texts: Sequence[str] = (),
        agent_texts: Sequence[str] = (),
    ) -> str:
        rule = self.rule
        if self._tells_goal_liking:
            rule += f"Estimated liking of the goal: {seen['dialogue'][NOW.goal_preference]:.2f}.\n"
        return rule + describe_observation(
            world, seen, self.history, self.level, user_texts, agent_texts
        )


def _numbers(
    world: World, observation: Observation, options: list[int], turns: list[Said], first: int
) -> list[str]:
    now = observation["dialogue"].tolist()
    current, goal = (world.names[observation[key][0]] for key in ("current_id", "goal_id"))
    lines = [
        *(_in_numbers(world, said) for said in turns[first:]),
        f"Turn {len(turns) + 1} of {len(observation['derailed'])}. "
        f"Estimated satisfaction: {now[NOW.satisfaction]:.2f}.",
        f"Current topic: {current}. Goal: {goal}, {_hops(now[NOW.distance])} away.",
        "Options:",
    ]
    for slot, row in enumerate(observation["candidates"][: len(options)].tolist()):
        place = "the goal" if row[CANDIDATE.is_goal] else _hops(row[CANDIDATE.distance])
        again = _times(round(row[CANDIDATE.mentions] / (1 - row[CANDIDATE.mentions])))
        liking = f"liking {row[CANDIDATE.preference]:.2f}"
        lines.append(f"{slot}. {world.names[options[slot]]} ({place}, {liking}{again})")
    return lines


def _times(mentions: int) -> str:
    return ["", ", said before"][mentions] if mentions < 2 else f", said {mentions} times before"


def _hops(scaled: float) -> str:
    hops = round(scaled * MAX_DISTANCE)
    return f"{format_distance(hops)} hop{'' if hops == 1 else 's'}"


def _words(
    world: World,
    observation: Observation,
    options: list[int],
    turns: list[Said],
    first: int,
    agent_texts: Sequence[str],
    user_texts: Sequence[str],
) -> list[str]:
    templates, names = templates_of(world), world.names
    start, goal = (int(observation[key][0]) for key in ("start_id", "goal_id"))
    lines = [f"Goal: {names[goal]}. {templates.about(goal, _GOAL_FACTS)}"]
    spoken = list(conversation_lines(templates, start, goal, turns, agent_texts, user_texts))
    lines += [f"{'You' if who == 'agent' else 'User'}: {text}" for who, text in spoken[2 * first :]]
    current = int(observation["current_id"][0])
    left = len(observation["derailed"]) - len(turns)
    clock = _FEW[left - 1] if 0 < left <= len(_FEW) else "There is plenty of time."
    lines += [f"Current topic: {names[current]}. {clock}", "Options:"]
    for slot, topic in enumerate(options):
        facts = templates.join(
            templates.fact(current, topic), templates.about(topic, _OPTION_FACTS, current)
        )
        lines.append(f"{slot}. {names[topic]}: {facts}")
    return lines
