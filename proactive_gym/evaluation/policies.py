"""One way to call every kind of policy, and to choose the settings that it plays with."""

import copy
import hashlib
import threading
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.evaluation.trained import AsTrained, accepted, is_sb3, observed_in_training
from proactive_gym.policy import Policy
from proactive_gym.settings import OBSERVATION_SETTINGS, Settings
from proactive_gym.utils.interfaces import with_defaults
from proactive_gym.worlds import World

Observation = Mapping[str, np.ndarray]


def name_of(policy: Any) -> str:
    own = with_defaults(policy, Policy).name
    return str(own or getattr(policy, "__name__", type(policy).__name__))


def settings_for(
    policy: Any, env_id: str, given: Mapping[str, Any], defaults: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """The caller's `defaults`, then what the policy asks to observe, then what is `given`.

    Only the caller sets the task: a policy that asks for a change of it is refused.
    """
    asked = dict(with_defaults(policy, Policy).env_kwargs)
    for key in asked.keys() - {*OBSERVATION_SETTINGS, *given}:
        raise ValueError(
            f"{name_of(policy)} asks for {key}={asked[key]!r} in its env_kwargs, which would give "
            "it a task of its own: set that for every agent, or remove it"
        )
    if is_sb3(policy):
        asked |= observed_in_training(policy, env_id, {**defaults, **asked}, given)
    return {**defaults, **asked, **given}


def dialogue_seed(split: str, seed: int, episode: int) -> int:
    """For a policy's own draws in one dialogue."""
    return int.from_bytes(hashlib.sha256(repr((split, seed, episode)).encode()).digest())


class Moves(NamedTuple):
    """What a policy chose, and said of it, with an entry a row."""

    slots: Any
    diagnostics: Mapping[str, np.ndarray] = {}
    answers: Sequence[str] = ()  # A language model's raw answers.
    utterances: Sequence[
        str
    ] = ()  # What it said with its topics. Empty, or "" in a row, if nothing.


class PolicyRunner:
    """Calls a policy on a batch, and carries its recurrent state from turn to turn."""

    def __init__(
        self, policy: Any, world: World, seed: int, settings: Settings | None = None
    ) -> None:
        #: Otherwise it is a function of one observation.
        self.takes_batches = hasattr(policy, "predict")
        if isinstance(policy, type) or not (self.takes_batches or callable(policy)):
            raise ValueError(
                "A policy is an object with predict(), or a function of one observation, "
                f"not {policy!r}"
            )
        self._take(AsTrained(policy) if is_sb3(policy) else policy)
        self._seeds: np.random.Generator | None = None
        self._accepted = accepted(self._target) if self.takes_batches else set()
        self.policy.bind(world)
        self.policy.read_rules(settings)
        self.policy.reseed(seed)
        self.restart()

    def _take(self, target: Any) -> None:
        self._target, self._lock = target, threading.Lock()
        self.policy = with_defaults(target, Policy)

    def for_one_dialogue(self, seed: int) -> "PolicyRunner":
        """For a thread of its own, whose moves don't depend on the other threads' pace."""
        twin = copy.copy(self)
        twin._seeds = np.random.default_rng(seed)
        if self.policy.concurrency > 1:
            twin._take(copy.copy(self._target))
        return twin

    def restart(self) -> None:
        self._state: Any = None
        self._starting = True

    @property
    def needs_every_row(self) -> bool:
        """Whether the policy may remember rows by position, so that ended ones must stay."""
        stateless = self.policy.stateless
        if stateless is None:
            stateless = "episode_start" not in self._accepted
        return self._state is not None or not stateless

    def act(self, observations: Observation) -> Moves:
        if self._seeds is None:
            return self._act(observations)
        with self._lock:
            self.policy.reseed(int(self._seeds.integers(2**32)))
            return self._act(observations)

    def _act(self, observations: Observation) -> Moves:
        count = len(observations["action_mask"])
        if not self.takes_batches:
            return self._act_one_by_one(observations, count)
        offered = {
            "state": self._state,
            "episode_start": np.array([self._starting]).repeat(count),
            "deterministic": True,
        }
        if "action_masks" in self._accepted:
            offered["action_masks"] = observations["action_mask"].astype(np.bool_)
        result = self.policy.predict(
            observations, **{key: offered[key] for key in offered if key in self._accepted}
        )
        if not isinstance(result, tuple) or len(result) != 2:
            raise ValueError("predict() must return a pair: the actions, and a state or None")
        slots, self._state = result
        self._starting = False
        answers = self.policy.answers if self.policy.reads_text else ()
        return Moves(slots, self._diagnostics(count), answers, self._utterances(count))

    def _act_one_by_one(self, observations: Observation, count: int) -> Moves:
        slots, diagnostics = [], {}  # type: ignore[var-annotated]
        utterances = [""] * count
        for row in range(count):
            slot = self._target({key: rows[row] for key, rows in observations.items()})
            if isinstance(slot, tuple) and len(slot) == 2 and isinstance(slot[1], str):
                slot, utterances[row] = slot
            slots.append(slot)
            for name, value in self._diagnostics(1).items():
                diagnostics.setdefault(name, np.full(count, np.nan))[row] = value[0]
        return Moves(slots, diagnostics, utterances=utterances if any(utterances) else ())

    def _utterances(self, count: int) -> Sequence[str]:
        said = self.policy.utterances
        if not len(said):
            return ()
        if isinstance(said, str) or [isinstance(each, str) for each in said] != [True] * count:
            raise ValueError(f'utterances needs a string, or "", for each of {count} rows')
        return list(said)

    def _diagnostics(self, count: int) -> dict[str, np.ndarray]:
        found = {}
        for name, values in (self.policy.diagnostics or {}).items():
            found[name] = np.asarray(values, np.float64).reshape(-1)
            if len(found[name]) != count:
                raise ValueError(f"diagnostics[{name!r}] needs one number for each of {count} rows")
        return found
