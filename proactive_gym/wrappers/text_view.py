"""The environment in words, for language models and people. It tells only what is observed."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from proactive_gym.text.choices import parse_answer
from proactive_gym.text.observed import NEEDS_IDS
from proactive_gym.text.views import Narrator

OVER = "The dialogue is over."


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

    `level` is "numbers" or "words". An answer that picks no option sets `info["unparsable"]` and
    plays slot 0, which the shuffle makes a uniformly random move. What follows "Response:" is
    said to the user.
    """

    def __init__(self, env: gym.Env, history: int | None = None, level: str = "numbers") -> None:
        gym.utils.RecordConstructorArgs.__init__(self, history=history, level=level)
        gym.Wrapper.__init__(self, env)
        if "candidate_ids" not in getattr(env.observation_space, "spaces", ()):
            raise ValueError(NEEDS_IDS)
        self.observation_space, self.action_space = AnyText(), AnyText()
        self.world, self._say, self._user_texts, self._agent_texts = map(
            env.get_wrapper_attr, ("world", "say", "user_texts", "agent_texts")
        )
        self._narrate = Narrator(env.get_wrapper_attr("settings"), history, level)
        self.options: list[str] = []

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[str, dict]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._describe(observation), {**info, "unparsable": np.False_}

    def step(self, action: str) -> tuple[str, Any, bool, bool, dict]:
        if not isinstance(action, str):
            raise ValueError(f"a text view's action is a string, not {type(action).__name__}")
        slot, utterance = parse_answer(action, self.options)
        if utterance:
            self._say(utterance)
        observation, reward, terminated, truncated, info = self.env.step(slot or 0)
        info = {**info, "unparsable": np.True_ if slot is None else np.False_}
        text = OVER if terminated else self._describe(observation)
        return text, reward, terminated, truncated, info

    def _describe(self, observation: Mapping[str, Any]) -> str:
        self.options = self._narrate.names(self.world, observation)
        return self._narrate(self.world, observation, self._user_texts(), self._agent_texts())
