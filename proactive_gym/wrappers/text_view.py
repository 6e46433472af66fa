"""The environment in words, for language models and people. It tells only what is observed."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from proactive_gym._support.terminal import printable
from proactive_gym.rendering.text import format_distance
from proactive_gym.rules.constants import CANDIDATE_COLUMNS, DIALOGUE_COLUMNS
from proactive_gym.worlds import MAX_DISTANCE, World

_NEEDS_IDS = "a text view needs the topics' ids: make the environment with topic_ids=True"
_STALE = "A topic that has come up before is liked less each time, as the likings show.\n"
_NUMBER = r"(?<![\w.-])([0-9]{1,9})(?![0-9a-z]|\.[0-9]| hops?\b)"
_DECLARED = re.compile(rf"\b(?:answer|choice|choose|pick)(?: is)?(?: option| number)?\W*{_NUMBER}")
_OPENS_LINE = re.compile(rf"^[^\w\n]*(?:option |number )?{_NUMBER}", re.MULTILINE)


def candidate_names(world: World, observation: Mapping[str, Any]) -> list[str]:
    """The names in one observation's filled slots. A name's index is its action."""
    if "candidate_ids" not in observation:
        raise ValueError(_NEEDS_IDS)
    return [world.names[topic] for topic in observation["candidate_ids"] if topic >= 0]


def describe_history(world: World, observation: Mapping[str, Any]) -> list[str]:
    """A line for each turn so far."""
    turns = len(observation["derailed"])
    ids = observation["history_ids"].reshape(turns, -1)
    preferences = observation["history_preferences"].reshape(turns, -1)
    lines = []
    for topics, likings in zip(ids[ids[:, 0] >= 0], preferences, strict=False):
        walk = ", ".join(
            f"{world.names[topic]} (liking {liking:.2f})"
            for topic, liking in zip(topics[1:], likings[1:], strict=True)
            if topic >= 0
        )
        answer = f"changed the subject to {walk}" if walk else f"followed (liking {likings[0]:.2f})"
        lines.append(printable(f"You said {world.names[topics[0]]}. The user {answer}."))
    return lines


def describe_observation(world: World, observation: Mapping[str, Any], history: int = 5) -> str:
    """One observation as text, with the last `history` turns and the options by action."""
    names = candidate_names(world, observation)
    dialogue = dict(zip(DIALOGUE_COLUMNS, observation["dialogue"], strict=True))
    past = describe_history(world, observation)
    current, goal = (printable(world.names[observation[k][0]]) for k in ("current_id", "goal_id"))
    lines = [
        *past[max(len(past) - history, 0) :],
        f"Turn {len(past) + 1} of {len(observation['derailed'])}. "
        f"Estimated satisfaction: {dialogue['satisfaction']:.2f}.",
        f"Current topic: {current}. Goal: {goal}, {_hops(dialogue['distance'])} away.",
        "Options:",
    ]
    for slot, name in enumerate(names):
        row = dict(zip(CANDIDATE_COLUMNS, observation["candidates"][slot], strict=True))
        place = "the goal" if row["is_goal"] else _hops(row["distance"])
        again = _times(round(row["mentions"] / (1 - row["mentions"])))
        lines.append(f"{slot}. {printable(name)} ({place}, liking {row['preference']:.2f}{again})")
    return "\n".join(lines)


def _times(mentions: int) -> str:
    return ["", ", said before"][mentions] if mentions < 2 else f", said {mentions} times before"


def _hops(scaled: float) -> str:
    hops = round(float(scaled) * MAX_DISTANCE)
    return f"{format_distance(hops)} hop{'' if hops == 1 else 's'}"


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def parse_choice(answer: str, names: Sequence[str]) -> int | None:
    """The index that `answer` picks, by number or by name. None if it picks none, or several."""
    text = _fold(answer)
    if re.fullmatch("[0-9]{1,9}", text) and int(text) < len(names):
        return int(text)

    # Names come out first, longest first, so that their own digits and parts don't count.
    named = set()
    folded = [_fold(name) for name in names]
    for index in sorted(range(len(names)), key=lambda i: -len(folded[i])):
        name = folded[index]
        if name in text and not (name.isdecimal() and int(name) < len(names)):
            text, found = re.subn(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", "_ ", text)
            if found:
                named |= {i for i, twin in enumerate(folded) if twin == name}

    picks = (
        {int(number) for number in _DECLARED.findall(text)[-1:]}
        or {int(number) for number in _OPENS_LINE.findall(text)}
        or named
        or {int(number) for number in re.findall(_NUMBER, text)}
    )
    return min(picks) if len(picks) == 1 and min(picks) < len(names) else None


class AnyText(gym.Space[str]):
    """Every string. Gymnasium's Text wants a list of characters, and names may hold any."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return str(self.np_random.integers(10))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)


class TextView(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Observations and actions as strings, over an environment made with `topic_ids=True`.

    An answer that picks no option sets `info["unparsable"]` and plays slot 0, which the
    shuffle makes a uniformly random move.
    """

    def __init__(self, env: gym.Env, history: int = 5) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, history=history)
        gym.Wrapper.__init__(self, env)
        if "candidate_ids" not in getattr(env.observation_space, "spaces", ()):
            raise ValueError(_NEEDS_IDS)
        self.observation_space, self.action_space = AnyText(), AnyText()
        self.world, self.history = env.get_wrapper_attr("world"), history
        self._rule = _STALE * (env.get_wrapper_attr("settings").traits.repeats == "stale")
        self.options: list[str] = []

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[str, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._describe(observation), {**info, "unparsable": np.False_}

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict]:
        if not isinstance(action, str):
            raise ValueError(f"a text view's action is a string, not {type(action).__name__}")
        slot = parse_choice(action, self.options)
        observation, reward, terminated, truncated, info = self.env.step(slot or 0)
        info = {**info, "unparsable": np.bool_(slot is None)}
        text = "The dialogue is over." if terminated else self._describe(observation)
        return text, reward, terminated, truncated, info

    def _describe(self, observation: Mapping[str, Any]) -> str:
        self.options = candidate_names(self.world, observation)
        return self._rule + describe_observation(self.world, observation, self.history)
