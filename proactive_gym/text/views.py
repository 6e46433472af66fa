"""One observation as text, at two levels. Both tell only what is observed or public."""

from collections.abc import Sequence

from proactive_gym.rendering.text import format_distance
from proactive_gym.rules.constants import CANDIDATE, NOW
from proactive_gym.settings import Settings
from proactive_gym.text.conversations import Said
from proactive_gym.text.instructions import rules_in_view
from proactive_gym.text.observed import Observation, options_in, turns_in
from proactive_gym.text.templates import templates_of
from proactive_gym.text.words import WordsView
from proactive_gym.utils import checks
from proactive_gym.utils.terminal import printable
from proactive_gym.worlds import MAX_DISTANCE, World

LEVELS = ("numbers", "words")
_NUMBERED_TURNS = 5


def candidate_names(world: World, observation: Observation) -> list[str]:
    """The names in one observation's filled slots. A name's index is its action."""
    return [world.names[topic] for topic in options_in(observation)]


def _liking(value: float) -> str:
    return f"liking {value:.2f}" if value >= 0 else "liking unknown"


def _in_numbers(world: World, said: Said) -> str:
    (topic, liking), *rest = said
    walk = ", ".join(f"{world.names[other]} ({_liking(value)})" for other, value in rest)
    answer = f"changed the subject to {walk}" if walk else f"followed ({_liking(liking)})"
    return printable(f"You said {world.names[topic]}. The user {answer}.")


def describe_history(world: World, observation: Observation) -> list[str]:
    """A line for each turn so far."""
    return [_in_numbers(world, said) for said in turns_in(observation)]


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
    return Narrator(None, history, level)(world, observation, user_texts, agent_texts)


class Narrator:
    """Gives the same view to `TextView`, `TextGroups` and the agents that read text."""

    def __init__(self, settings: Settings | None, history: int | None, level: str) -> None:
        self.level = checks.one_of("level", level, LEVELS)
        self.history = None if history is None else checks.integer("history", history, 0)
        self.rule = rules_in_view(settings.traits, level) if settings else ""
        self._tells_goal_liking = bool(settings and settings.traits.acceptance)
        self._words = WordsView()

    def __call__(
        self,
        world: World,
        seen: Observation,
        user_texts: Sequence[str] = (),
        agent_texts: Sequence[str] = (),
    ) -> str:
        rule = self.rule
        if self.level == "words":
            return rule + self._words(world, seen, self.history, agent_texts, user_texts)
        if self._tells_goal_liking:
            rule += f"Estimated liking of the goal: {seen['dialogue'][NOW.goal_preference]:.2f}.\n"
        history = _NUMBERED_TURNS if self.history is None else self.history
        return rule + "\n".join(map(printable, _numbers(world, seen, history)))

    def names(self, world: World, seen: Observation) -> list[str]:
        """The options, as this view names them."""
        names = templates_of(world).names if self.level == "words" else world.names
        return [names[topic] for topic in options_in(seen)]


def _numbers(world: World, observation: Observation, history: int) -> list[str]:
    options, turns = options_in(observation), turns_in(observation)
    first = max(len(turns) - history, 0)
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
