"""Who the agent talks to: the built-in user's traits, and the protocol for any other user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from types import MappingProxyType
from typing import Any, Protocol, runtime_checkable

import numpy as np

from proactive_gym._support import checks, plugins
from proactive_gym.rules.thresholds import COOPERATION, QUITTING, falls_to
from proactive_gym.worlds import World


@dataclass(frozen=True)
class Turn:
    """What a user is asked to reply to. Topics are ids."""

    number: int
    topic: int
    previous: int
    satisfaction: float

    def satisfaction_with(self, *preferences: float) -> float:
        """Eq. 9, were this turn to hold topics with these preferences, the agent's included."""
        earlier = self.satisfaction * (self.number - 1)
        return (earlier + sum(preferences) / len(preferences)) / self.number


@dataclass(frozen=True)
class Reply:
    """How the user likes the agent's topic and, if they derail, their own (topic, preference)s."""

    preference: float
    topics: Sequence[tuple[int, float]] = ()
    quits: bool = False
    diagnostics: Mapping[str, float] = field(default_factory=dict)


@runtime_checkable
class User(Protocol):
    def reset(self, world: World, tolerance: float, rng: np.random.Generator) -> None:
        """Become a new person. Draw only from `rng`, so that a seed repeats."""

    def reply(self, turn: Turn) -> Reply: ...


@dataclass(frozen=True)
class SimulatedUser:
    """The traits of the compiled user. docs/users.md explains each."""

    cooperation_threshold: float = COOPERATION
    quit_threshold: float = QUITTING
    quitting: bool = True
    derail: str = "walk"
    fatigue: float = 0.0
    noise: float = 0.0
    drift: float = 0.0
    tolerance_range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        for name in ("cooperation_threshold", "quit_threshold", "fatigue", "noise", "drift"):
            object.__setattr__(self, name, checks.number(name, getattr(self, name), 0, 1))
        object.__setattr__(self, "quitting", checks.flag("quitting", self.quitting))
        checks.one_of("derail", self.derail, ("walk", "neighbourhood"))
        ends = self.tolerance_range
        if ends is not None:
            if np.shape(ends) != (2,) or checks.tolerance(ends[0]) >= checks.tolerance(ends[1]):
                raise ValueError(f"tolerance_range must be (lowest, highest), not {ends!r}")
            object.__setattr__(self, "tolerance_range", (float(ends[0]), float(ends[1])))

    def is_restless(self, satisfaction: Any, tolerance: Any) -> Any:
        """Whether they try to derail at this satisfaction. Arrays work too."""
        return falls_to(satisfaction, self.cooperation_threshold, tolerance)

    def is_fed_up(self, satisfaction: Any, tolerance: Any) -> Any:
        """Whether they quit."""
        return falls_to(satisfaction, self.quit_threshold, tolerance) & self.quitting


TRAITS = tuple(trait.name for trait in fields(SimulatedUser))
USER_PRESETS = MappingProxyType(
    {
        "default": SimulatedUser(),
        "bored": SimulatedUser(fatigue=0.1),
        "noisy": SimulatedUser(noise=0.1),
        "fickle": SimulatedUser(drift=0.3),
        "varied": SimulatedUser(tolerance_range=(0.7, 1.6)),
        "patient": SimulatedUser(quitting=False),
        "roaming": SimulatedUser(derail="neighbourhood"),
    }
)


def resolve_user(user: Any, traits: Mapping[str, Any]) -> SimulatedUser | User:
    """The user that `gym.make` was given, with the traits that were given beside it."""
    if user is None:
        user = "default"
    if isinstance(user, Mapping):
        checks.known("user trait", user, TRAITS)
        user = SimulatedUser(**user)
    elif isinstance(user, str) and not plugins.is_name(user):
        checks.one_of("user preset", user, USER_PRESETS)
        user = USER_PRESETS[user]
    user = plugins.instance(user, "user")
    if isinstance(user, SimulatedUser):
        return replace(user, **traits)
    if not isinstance(user, User):
        raise ValueError(f"user needs reset(world, tolerance, rng) and reply(turn): got {user!r}")
    if traits:
        raise ValueError(f"{', '.join(traits)}: only the built-in user has traits, not your own")
    return user
