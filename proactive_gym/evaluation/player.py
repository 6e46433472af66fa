"""Plays a policy one dialogue at a time: in a caller's own loop, and for `Conversation`."""

import copy
import operator
import threading
import weakref
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from proactive_gym.evaluation.policies import Observation, PolicyRunner
from proactive_gym.settings import Settings
from proactive_gym.worlds import World

# By the id of a policy, which stays alive for as long as anybody holds its lock.
_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_making_a_lock = threading.Lock()


class Move(NamedTuple):
    slot: int
    utterance: str
    answer: str  # A language model's raw answer.
    diagnostics: dict[str, float]


def _move(runner: PolicyRunner, batch_of_one: Observation) -> Move:
    slots, diagnostics, answers, utterances = runner.act(batch_of_one)
    try:
        slot = operator.index(np.asarray(slots).item())
    except (TypeError, ValueError):
        raise ValueError(f"Expected one integer action, but got {slots!r}") from None
    reported = {name: values.item() for name, values in diagnostics.items()}
    return Move(slot, "".join(utterances), "".join(answers), reported)


def text_rows(agent_texts: Sequence[str], user_texts: Sequence[str]) -> dict[str, np.ndarray]:
    """What a batch of one also holds for a policy that reads text."""
    return {
        "agent_texts": np.array([agent_texts], object),
        "user_texts": np.array([user_texts], object),
    }


class Player:
    """Any policy, for a loop of your own over a single environment, which you give as `world`.

    Its `World` will do too, but then a language model is told neither the rules, unless you give
    `settings`, nor what a user in Python has said.
    """

    def __init__(
        self, policy: Any, world: gym.Env | World, seed: int = 0, settings: Settings | None = None
    ) -> None:
        env: Any = None if isinstance(world, World) else world.unwrapped
        played_in: Any = env.world if env else world
        self._env = env
        self._runner = PolicyRunner(policy, played_in, seed, settings or (env and env.settings))
        self.answer = self.utterance = ""  # A language model's raw answer, and what it said.
        self.diagnostics: dict[str, float] = {}

    def restart(self) -> None:
        """Call at the start of each episode."""
        self._runner.restart()

    def act(self, observation: Observation) -> int:
        """The action to step with. What the policy says with it goes to the environment."""
        seen, env = {key: row[None] for key, row in observation.items()}, self._env
        if env and self._runner.policy.reads_text:
            seen |= text_rows(env.agent_texts(), env.user_texts())
        slot, self.utterance, self.answer, self.diagnostics = _move(self._runner, seen)
        if env and self.utterance:
            env.say(self.utterance)
        return slot


class SharedPolicy:
    """One dialogue's use of a policy that other dialogues, on any thread, are using too."""

    def __init__(self, policy: Any, world: World, settings: Settings, seed: int) -> None:
        self.original = policy
        # A turn's draws depend on no earlier turn's, as in `PolicyRunner.for_one_dialogue`.
        self._seeds = np.random.default_rng(seed).integers(2**32, size=settings.max_turns)
        with _making_a_lock:
            self._lock = _locks.setdefault(id(policy), threading.RLock())
        self._runner = PolicyRunner(copy.copy(policy), world, 0, settings)
        self.reads_text, self._reseed = self._runner.policy.reads_text, self._runner.policy.reseed
        if self._runner.policy.concurrency > 1:
            self._lock = nullcontext()

    @property
    def is_recurrent(self) -> bool:
        return self._runner.needs_every_row

    def seed_at(self, turn: int) -> int:
        return self._seeds.item(turn)

    def move(self, batch_of_one: Observation, turn: int) -> Move:
        with self._lock:  # Copies share their parts, and SB3's networks write to theirs.
            self._reseed(self._seeds.item(turn))
            return _move(self._runner, batch_of_one)
