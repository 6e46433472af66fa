"""The arguments of `gym.make`: declared once, and checked before any world is built."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np

from proactive_gym import worlds
from proactive_gym._support import checks
from proactive_gym.registry import ENTRY_POINT, WORLD_BUILDERS
from proactive_gym.rewards import resolve_reward
from proactive_gym.users import TRAITS, SimulatedUser, resolve_user
from proactive_gym.worlds import World
from proactive_gym.worlds.cache import check_options
from proactive_gym.worlds.world import SPLITS

RENDER_MODES = ("ansi", "rgb_array", "human")
MAX_TURNS = 1000
MAX_CANDIDATES = 10_000
_SWITCHES = ("topic_ids", "lookahead", "true_preferences")
OBSERVATION_SETTINGS = ("max_candidates", *_SWITCHES)
_TOLERANCES = (0.8, 1.0, 1.2)

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The arguments of `gym.make`, `gym.make_vec` and `evaluate`, for every id.

    Beside these go the user's traits (see `SimulatedUser`) and the options of the id's world (see
    `synthetic_world`, `kdconv_world` and `graph_world`).

    Args:
        split: Whose tasks and users are drawn: "train", "valid" or "test".
        tolerance: The user's k, or several to draw among. By default 0.8, 1.0 and 1.2.
        max_turns: The length at which a dialogue fails.
        max_candidates: How many neighbours the agent is offered. None offers all of them.
        topic_ids: Observe the topics' ids and the whole history too.
        lookahead: Observe what lies beyond each candidate too.
        true_preferences: Observe the user's real tastes. For reference agents only.
        user: A preset's name, traits, or your own: a class, an instance or "module:name".
        reward: A `Reward`, a dict of its weights, or a function of an `Outcome`.
        render_mode: "ansi", "rgb_array" or "human".
        world: A world that is already built, in place of the id's own.
    """

    split: str = "train"
    tolerance: float | Sequence[float] | None = None
    max_turns: int = 20
    max_candidates: int | None = 16
    topic_ids: bool = False
    lookahead: bool = False
    true_preferences: bool = False
    user: Any = None
    reward: Any = None
    render_mode: str | None = None
    world: World | None = None

    def __post_init__(self) -> None:
        checks.one_of("split", self.split, SPLITS)
        if self.render_mode is not None:
            checks.one_of("render_mode", self.render_mode, RENDER_MODES)
        if not isinstance(self.world, World | None):
            raise ValueError(
                f"world must be a World, such as load_world returns, not {self.world!r}"
            )
        tidied: dict[str, Any] = {
            name: checks.flag(name, getattr(self, name)) for name in _SWITCHES
        }
        if self.max_candidates is not None:
            slots = checks.integer("max_candidates", self.max_candidates, 1, MAX_CANDIDATES)
            tidied["max_candidates"] = slots
        vars(self).update(
            tidied,
            max_turns=checks.integer("max_turns", self.max_turns, 1, MAX_TURNS),
            tolerance=_listed_tolerances(self.tolerance),
            user=resolve_user(self.user, {}),
            reward=resolve_reward(self.reward),
        )
        if self.tolerance and self.tolerance_is_range:
            raise ValueError("Give tolerance or a user with a tolerance_range, not both")
        if self.true_preferences and self.has_python_user:
            raise ValueError("true_preferences needs the built-in user, whose tastes can be read")

    @property
    def has_python_user(self) -> bool:
        return not isinstance(self.user, SimulatedUser)

    @property
    def traits(self) -> SimulatedUser:
        """The built-in user's. A Python user has none, and the defaults stand in."""
        return SimulatedUser() if self.has_python_user else self.user

    @property
    def tolerance_is_range(self) -> bool:
        return self.traits.tolerance_range is not None

    @property
    def tolerances(self) -> tuple[float, ...]:
        """Those to draw among, or the ends of their range."""
        return self.traits.tolerance_range or _listed_tolerances(self.tolerance) or _TOLERANCES


def _listed_tolerances(given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    listed = given if isinstance(given, list | tuple) or np.ndim(given) else [given]
    values = tuple(map(checks.tolerance, listed))
    if not values or len(set(values)) < len(values):
        raise ValueError(f"tolerance must list one or more different numbers, not {given!r}")
    return values


_NAMES = tuple(field.name for field in fields(Settings))


@dataclass(frozen=True)
class Setup:
    """Checked arguments, which are all that it takes to make dialogues."""

    source: str  # The built-in id.
    arguments: dict[str, Any]  # As they were given, for transcripts.
    settings: Settings
    world_options: dict[str, Any]

    @cached_property
    def world(self) -> World:
        return self.settings.world or _builder(self.source)(**self.world_options)


def _builder(source: str) -> Callable[..., World]:
    return getattr(worlds, WORLD_BUILDERS[source])


def configure(env_id: str, arguments: Mapping[str, Any]) -> Setup:
    """Check what `gym.make(env_id, **arguments)` comes to. No world is built."""
    name = env_id.removeprefix("proactive_gym:")
    ours = {key: spec for key, spec in gym.registry.items() if spec.entry_point == ENTRY_POINT}
    given = {**ours[checks.one_of("environment", name, ours)].kwargs, **arguments}
    source = given.pop("source")
    parameters = inspect.signature(_builder(source)).parameters
    checks.known(f"{source} option", given, [*_NAMES, *TRAITS, *parameters])
    own, traits, options = (
        {key: given[key] for key in names if key in given} for names in (_NAMES, TRAITS, parameters)
    )
    own["user"] = resolve_user(given.get("user"), traits)
    settings = Settings(**own)
    if settings.world is None:
        for name, parameter in parameters.items():
            if parameter.default is parameter.empty and name not in options:
                raise ValueError(f"{source} needs the option {name}=")
        check_options(_builder(source), **options)
    elif options:
        raise ValueError(f"world= is already built, so {', '.join(options)} would have no effect")
    return Setup(source, given, settings, options)


def shows_settings(function: Function) -> Function:
    """Spell out a function's `**arguments`, for `help()` and for completion in a notebook."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    declared = [*inspect.signature(Settings).parameters.values()]
    declared += inspect.signature(SimulatedUser).parameters.values()
    added = [each.replace(kind=each.KEYWORD_ONLY) for each in declared]
    vars(function)["__signature__"] = signature.replace(
        parameters=[*named, *added, rest.replace(name="world_options")]
    )
    return function


def check_settings(env_id: str, /, **arguments: Any) -> None:
    """Raise ValueError for an unknown option or a bad value, without building the world."""
    configure(env_id, arguments)


def load_world(env_id: str, /, **arguments: Any) -> World:
    """The world that `gym.make(env_id, **arguments)` would use."""
    return configure(env_id, arguments).world


def run_seed(seed: int) -> int:
    """A seed for a training run's vector environment.

    Member `i` is seeded with `seed + i`, so runs 0 and 1 would otherwise share nearly every user.
    """
    return int(np.random.SeedSequence(seed).generate_state(1)[0] >> 1)
