"""From an id and its arguments to a `Setup`: checked, and with no world built yet."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import gymnasium as gym

from proactive_gym import worlds
from proactive_gym.registry import ENTRY_POINT, IDS, Suite
from proactive_gym.rewards import Reward, resolve_reward
from proactive_gym.settings import OBSERVATION_SETTINGS, Settings
from proactive_gym.users import TRAITS, SimulatedUser, resolve_user
from proactive_gym.utils import checks
from proactive_gym.worlds import World
from proactive_gym.worlds.cache import check_options
from proactive_gym.worlds.sources.derived import ADDITIONS, derived_world

_NAMES = tuple(field.name for field in fields(Settings))
_MAX_WORLDS = 1000


@dataclass(frozen=True)
class Setup:
    """All that it takes to make dialogues."""

    source: str  # The built-in id.
    arguments: dict[str, Any]  # As they were given, for transcripts.
    settings: Settings
    places: tuple[World | partial[World], ...]  # Each world, or the call that builds it.
    is_fork: bool = False  # A fork meets none of the split's real people.

    @cached_property
    def worlds(self) -> tuple[World, ...]:
        return tuple(each if isinstance(each, World) else each() for each in self.places)

    @property
    def world(self) -> World:
        if len(self.places) > 1:
            raise ValueError(
                "A list of worlds is for gym.make_vec and for training: here, give one at a time"
            )
        return self.worlds[0]

    @cached_property
    def for_forks(self) -> "Setup":
        """A Python user can't be redrawn, so the built-in one stands in."""
        settings = replace(self.settings, user=self.settings.traits, render_mode=None)
        return replace(self, settings=settings, places=self.worlds, is_fork=True)

    @property
    def usual_user(self) -> SimulatedUser:
        return SimulatedUser(**IDS[self.source].traits)

    @property
    def usual_reward(self) -> Reward:
        return Reward() if self.settings.vector_reward else Reward(**IDS[self.source].reward)

    @property
    def changes(self) -> list[str]:
        """What makes the task another than its id's own. The world is known only for a track."""
        settings, usual, fingerprint = self.settings, Settings(), IDS[self.source].fingerprint
        differs = {
            "world": fingerprint and [w.fingerprint for w in self.worlds] != [fingerprint],
            "user": settings.has_python_user,
            "tolerance": set(settings.tolerances) != set(usual.tolerances),
            "max_turns": settings.max_turns != usual.max_turns,
        }
        ours, theirs = vars(settings.traits), vars(self.usual_user)
        traits = [name for name in TRAITS if ours[name] != theirs[name]]
        return [name for name, differ in differs.items() if differ] + traits

    @property
    def track(self) -> str | None:
        """The suite's track, if this is its task."""
        return IDS[self.source].track if not self.changes else None

    @property
    def suite(self) -> Suite | None:
        return IDS[self.source].suite if self.track else None

    def unobserved(self, **changes: Any) -> "Setup":
        """The same task with the cheapest observation, and as many slots."""
        usual = {name: getattr(Settings, name) for name in OBSERVATION_SETTINGS}
        usual |= {"max_candidates": self.settings.max_candidates, **changes}
        return replace(self, settings=replace(self.settings, **usual), places=self.worlds)


def _registered(env_id: str, arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    name = env_id.removeprefix("proactive_gym:")
    ours = {key: spec for key, spec in gym.registry.items() if spec.entry_point == ENTRY_POINT}
    given = {**ours[checks.one_of("environment", name, ours)].kwargs, **arguments}
    return given.pop("source"), given


def _builder(source: str) -> Callable[..., World]:
    return getattr(worlds, IDS[source].builder)


def suite_of(env_id: str) -> str | None:
    """The name of the suite whose track this id is."""
    entry = IDS[_registered(env_id, {})[0]]
    return entry.suite.name if entry.track else None


def world_options(env_id: str) -> tuple[str, ...]:
    """The names of the options that decide an id's world."""
    return tuple(inspect.signature(_builder(_registered(env_id, {})[0])).parameters)


def configure(env_id: str, arguments: Mapping[str, Any]) -> Setup:
    """Check what `gym.make(env_id, **arguments)` comes to."""
    source, given = _registered(env_id, arguments)
    names = world_options(source)
    if given.pop("max_episode_steps", None) not in (None, -1):  # gym.make keeps it for itself.
        raise ValueError(
            "A batch has no TimeLimit wrapper for max_episode_steps: use max_turns, which the "
            'agent also observes, or vectorization_mode="sync"'
        )
    checks.known(f"{source} option", given, [*_NAMES, *TRAITS, *names])
    own, traits, options = (
        {key: given[key] for key in group if key in given} for group in (_NAMES, TRAITS, names)
    )
    own["user"] = resolve_user(given.get("user"), traits, IDS[source].traits)
    if not own.get("vector_reward"):
        own["reward"] = resolve_reward(own.get("reward"), IDS[source].reward)
    settings = Settings(**own)
    return Setup(source, given, settings, _places(source, settings.world, options))


def _places(source: str, world: Any, options: dict[str, Any]) -> tuple[Any, ...]:
    if world is None:
        return (_to_build(source, options),)
    if isinstance(world, World) and options and options.keys() <= set(ADDITIONS):
        check_options(derived_world, world=world, **options)
        return (partial(derived_world, world, **options),)
    if options:
        raise ValueError(f"world= is already built, so {', '.join(options)} would have no effect")
    listed = world if isinstance(world, list | tuple) else [world]
    checks.integer("The number of worlds", len(listed), 1, _MAX_WORLDS)
    return tuple(each if isinstance(each, World) else _described(source, each) for each in listed)


def _described(source: str, world: Any) -> partial[World]:
    if not isinstance(world, str | Mapping):
        raise ValueError(f"world must be a World, an id or a dict of its options, not {world!r}")
    options = {"env": world} if isinstance(world, str) else dict(world)
    source, options = _registered(options.pop("env", source), options)
    checks.known(f"option of {source}'s world", options, world_options(source))
    return _to_build(source, options)


def _to_build(source: str, options: dict[str, Any]) -> partial[World]:
    builder, options = _builder(source), {**IDS[source].world_options, **options}
    for name, parameter in inspect.signature(builder).parameters.items():
        if parameter.default is parameter.empty and name not in options:
            raise ValueError(f"{source} needs the option {name}=")
    check_options(builder, **options)
    return partial(builder, **options)


def check_settings(env_id: str, /, **arguments: Any) -> None:
    """Raise ValueError for an unknown option or a bad value, without building the world."""
    configure(env_id, arguments)


def load_world(env_id: str, /, **arguments: Any) -> World:
    """The world that `gym.make(env_id, **arguments)` would use."""
    return configure(env_id, arguments).world


def load_worlds(env_id: str, /, **arguments: Any) -> tuple[World, ...]:
    """The same for `gym.make_vec`, whose `world` may be a list."""
    return configure(env_id, arguments).worlds
