"""The arguments of `gym.make`, checked before any world is built."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from proactive_gym import worlds
from proactive_gym._support import checks
from proactive_gym.registry import ENTRY_POINT, WORLD_BUILDERS
from proactive_gym.rewards import Reward, RewardFunction, resolve_reward
from proactive_gym.users import TRAITS, SimulatedUser, User, resolve_user
from proactive_gym.worlds import World
from proactive_gym.worlds.world import SPLITS

RENDER_MODES = ("ansi", "rgb_array", "human")
OBSERVATION_SETTINGS = ("max_candidates", "topic_ids", "lookahead", "true_preferences")
MAX_TURNS = 1000
MAX_CANDIDATES = 10_000
_TOLERANCES = (0.8, 1.0, 1.2)
_DEFAULTS = {
    "split": "train",
    "tolerance": None,
    "max_candidates": 16,
    "max_turns": 20,
    "topic_ids": False,
    "lookahead": False,
    "true_preferences": False,
    "render_mode": None,
    "user": None,
    "reward": None,
    "world": None,
}


@dataclass(frozen=True)
class Settings:
    """Everything about an environment but its world."""

    split: str
    tolerances: tuple[float, ...]
    tolerance_is_range: bool
    max_candidates: int | None
    max_turns: int
    topic_ids: bool
    lookahead: bool
    true_preferences: bool
    render_mode: str | None
    user: SimulatedUser | User
    reward: Reward | RewardFunction


def _tolerances(given: Any, user: SimulatedUser | User) -> tuple[tuple[float, ...], bool]:
    ends = user.tolerance_range if isinstance(user, SimulatedUser) else None
    if given is None:
        return (ends, True) if ends else (_TOLERANCES, False)
    if ends:
        raise ValueError("Give tolerance or a user with a tolerance_range, not both")
    listed = given if isinstance(given, list | tuple) or np.ndim(given) else [given]
    values = tuple(map(checks.tolerance, listed))
    if not values or len(set(values)) < len(values):
        raise ValueError(f"tolerance must list one or more different numbers, not {given!r}")
    return values, False


def parse(source: str, arguments: Mapping[str, Any]) -> tuple[Callable[[], World], Settings]:
    """Check `arguments`, and return a function that opens their world, and their settings."""
    builder = getattr(worlds, WORLD_BUILDERS[source])
    parameters = inspect.signature(builder).parameters
    checks.known(f"{source} option", arguments, [*_DEFAULTS, *TRAITS, *parameters])
    given = {**_DEFAULTS, **arguments}
    world, options = given["world"], {key: given[key] for key in parameters if key in given}
    if world is None:
        for name, parameter in parameters.items():
            if parameter.default is parameter.empty and name not in options:
                raise ValueError(f"{source} needs the option {name}=")
    elif not isinstance(world, World):
        raise ValueError(f"world must be a World, such as load_world returns, not {world!r}")
    elif options:
        raise ValueError(f"world= is already built, so {', '.join(options)} would have no effect")

    checks.one_of("split", given["split"], SPLITS)
    if given["render_mode"] is not None:
        checks.one_of("render_mode", given["render_mode"], RENDER_MODES)
    user = resolve_user(given["user"], {key: given[key] for key in TRAITS if key in given})
    slots = given["max_candidates"]
    settings = Settings(
        given["split"],
        *_tolerances(given["tolerance"], user),
        None if slots is None else checks.integer("max_candidates", slots, 1, MAX_CANDIDATES),
        checks.integer("max_turns", given["max_turns"], 1, MAX_TURNS),
        checks.flag("topic_ids", given["topic_ids"]),
        checks.flag("lookahead", given["lookahead"]),
        checks.flag("true_preferences", given["true_preferences"]),
        given["render_mode"],
        user,
        resolve_reward(given["reward"]),
    )
    if settings.true_preferences and not isinstance(user, SimulatedUser):
        raise ValueError("true_preferences needs the built-in user, whose tastes can be read")
    return (lambda: builder(**options) if world is None else world), settings


def registered(env_id: str, arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The built-in id and the arguments that `gym.make(env_id, **arguments)` would come to."""
    name = env_id.removeprefix("proactive_gym:")
    ours = {key: spec for key, spec in gym.registry.items() if spec.entry_point == ENTRY_POINT}
    checks.one_of("environment", name, ours)
    merged = {**ours[name].kwargs, **arguments}
    return merged.pop("source"), merged


def check_settings(env_id: str, /, **arguments: Any) -> None:
    """Raise ValueError for an unknown option or a bad setting, without building the world."""
    parse(*registered(env_id, arguments))


def load_world(env_id: str, /, **arguments: Any) -> World:
    """The world that `gym.make(env_id, **arguments)` would use."""
    return parse(*registered(env_id, arguments))[0]()


def run_seed(seed: int) -> int:
    """A seed for a training run's vector environment.

    Member `i` is seeded with `seed + i`, so runs 0 and 1 would otherwise share nearly every user.
    """
    return int(np.random.SeedSequence(seed).generate_state(1)[0] >> 1)
