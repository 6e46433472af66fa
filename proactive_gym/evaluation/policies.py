"""One way to call every kind of policy."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from proactive_gym.worlds import World

Observation = Mapping[str, np.ndarray]


class Driver:
    """Calls a policy on a batch, and carries its recurrent state from turn to turn."""

    def __init__(self, policy: Any, world: World, seed: int) -> None:
        if isinstance(policy, type) or not (hasattr(policy, "predict") or callable(policy)):
            raise ValueError(
                "A policy is an object with predict(), or a function of one observation, "
                f"not {policy!r}"
            )
        self.policy = policy
        self._accepted: set[str] = set()
        if hasattr(policy, "predict"):
            parameters = list(inspect.signature(policy.predict).parameters.values())[1:]
            self._accepted = {parameter.name for parameter in parameters}
            if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
                self._accepted |= {"state", "episode_start", "deterministic"}
        if hasattr(policy, "bind"):
            policy.bind(world)
        if hasattr(policy, "reseed"):
            policy.reseed(seed)
        self.restart()

    def restart(self) -> None:
        self._state: Any = None
        self._starting = True

    @property
    def needs_every_row(self) -> bool:
        """Whether the policy may remember rows by position, so that ended ones must stay."""
        stateless = getattr(self.policy, "stateless", "episode_start" not in self._accepted)
        return self._state is not None or not stateless

    def act(self, observations: Observation) -> tuple[Any, dict[str, np.ndarray]]:
        """An action for each row, and the policy's diagnostics for each."""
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

    def __init__(self, policy: Any, world: World, seed: int = 0) -> None:
        self._driver = Driver(policy, world, seed)
        self.diagnostics: dict[str, float] = {}

    def restart(self) -> None:
        """Call at the start of each episode."""
        self._driver.restart()

    def act(self, observation: Observation) -> int:
        actions, found = self._driver.act({key: row[None] for key, row in observation.items()})
        self.diagnostics = {name: float(values[0]) for name, values in found.items()}
        return np.asarray(actions).item()
