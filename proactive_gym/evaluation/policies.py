"""One way to call every kind of policy."""

import copy
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from proactive_gym.evaluation.trained import AsTrained, accepted, is_sb3
from proactive_gym.settings import Settings
from proactive_gym.worlds import World

Observation = Mapping[str, np.ndarray]


class Driver:
    """Calls a policy on a batch, and carries its recurrent state from turn to turn."""

    def __init__(
        self, policy: Any, world: World, seed: int, settings: Settings | None = None
    ) -> None:
        if isinstance(policy, type) or not (hasattr(policy, "predict") or callable(policy)):
            raise ValueError(
                "A policy is an object with predict(), or a function of one observation, "
                f"not {policy!r}"
            )
        policy = AsTrained(policy) if is_sb3(policy) else policy
        self.policy, self._lock = policy, threading.Lock()
        self._seeds: np.random.Generator | None = None
        self._accepted = accepted(policy) if hasattr(policy, "predict") else set()
        if hasattr(policy, "bind"):
            policy.bind(world)
        #: Such a policy is told the settings and the user's own words, and leaves its `answers`.
        self.reads_text = hasattr(policy, "read_rules")
        if self.reads_text:
            policy.read_rules(settings)
        if hasattr(policy, "reseed"):
            policy.reseed(seed)
        self.restart()

    def for_one_dialogue(self, seed: int) -> "Driver":
        """A driver for a thread of its own, whose moves don't depend on the other threads' pace."""
        twin = copy.copy(self)
        twin._seeds = np.random.default_rng(seed)
        if getattr(self.policy, "concurrency", 1) > 1:
            twin.policy, twin._lock = copy.copy(self.policy), threading.Lock()
        return twin

    def restart(self) -> None:
        self.answers: Sequence[str] = []  # The last move's raw answers, by row.
        self._state: Any = None
        self._starting = True

    @property
    def needs_every_row(self) -> bool:
        """Whether the policy may remember rows by position, so that ended ones must stay."""
        stateless = getattr(self.policy, "stateless", "episode_start" not in self._accepted)
        return self._state is not None or not stateless

    def act(self, observations: Observation) -> tuple[Any, dict[str, np.ndarray]]:
        """An action for each row, and the policy's diagnostics for each."""
        if self._seeds is None:
            return self._act(observations)
        with self._lock:
            if hasattr(self.policy, "reseed"):
                self.policy.reseed(int(self._seeds.integers(2**32)))
            return self._act(observations)

    def _act(self, observations: Observation) -> tuple[Any, dict[str, np.ndarray]]:
        count = len(observations["action_mask"])
        if not hasattr(self.policy, "predict"):
            return self._act_one_by_one(observations, count)
        offered = {
            "state": self._state,
            "episode_start": np.full(count, self._starting),
            "deterministic": True,
            "action_masks": observations["action_mask"].astype(np.bool_),
        }
        result = self.policy.predict(
            observations, **{key: offered[key] for key in offered if key in self._accepted}
        )
        if not isinstance(result, tuple) or len(result) != 2:
            raise ValueError("predict() must return a pair: the actions, and a state or None")
        actions, self._state = result
        self._starting = False
        if self.reads_text:
            self.answers = self.policy.answers
        return actions, self._diagnostics(count)

    def _act_one_by_one(
        self, observations: Observation, count: int
    ) -> tuple[Any, dict[str, np.ndarray]]:
        actions, diagnostics = [], {}  # type: ignore[var-annotated]
        for row in range(count):
            actions.append(self.policy({key: rows[row] for key, rows in observations.items()}))
            for name, value in self._diagnostics(1).items():
                diagnostics.setdefault(name, np.full(count, np.nan))[row] = value[0]
        return actions, diagnostics

    def _diagnostics(self, count: int) -> dict[str, np.ndarray]:
        found = {}
        for name, values in (getattr(self.policy, "diagnostics", None) or {}).items():
            found[name] = np.asarray(values, np.float64).reshape(-1)
            if len(found[name]) != count:
                raise ValueError(f"diagnostics[{name!r}] needs one number for each of {count} rows")
        return found


class Player:
    """Any policy, in the agent's seat of a single environment."""

    def __init__(
        self, policy: Any, world: World, seed: int = 0, settings: Settings | None = None
    ) -> None:
        self._driver = Driver(policy, world, seed, settings)
        self.answer = ""  # A language model's raw answer.
        self.diagnostics: dict[str, float] = {}

    def restart(self) -> None:
        """Call at the start of each episode."""
        self._driver.restart()

    def act(self, observation: Observation) -> int:
        actions, found = self._driver.act({key: row[None] for key, row in observation.items()})
        self.diagnostics = {name: float(values[0]) for name, values in found.items()}
        self.answer = "".join(self._driver.answers)
        return np.asarray(actions).item()
