"""Who the agent talks to: the built-in user's traits, and the protocol for any other user."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from proactive_gym.rules.constants import MAX_USER_TOPICS
from proactive_gym.rules.repeats import stale
from proactive_gym.rules.thresholds import COOPERATION, QUITTING, falls_to
from proactive_gym.utils import checks, plugins
from proactive_gym.worlds import World


@dataclass(frozen=True)
class Turn:
    """What a user is asked to reply to. Topics are ids."""

    number: int
    topic: int
    previous: int
    satisfaction: float
    # How often each topic has been named before this turn, by either side. The start counts.
    mentions: Mapping[int, int] = field(default_factory=dict)
    repeats: str = "free"

    def worth(self, topic: int, preference: float) -> float:
        """What is left of a preference for `topic`, under the environment's rule for repeats."""
        earlier = self.mentions.get(topic, 0) if self.repeats == "stale" else 0
        return float(stale(preference, earlier)) if earlier else preference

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
    text: str = ""  # What they say, if they speak.
    answers: Sequence[str] = ()  # A language model's raw answers, for the transcript.


@runtime_checkable
class User(Protocol):
    """What `user=` needs of a user written in Python."""

    def reset(self, world: World, tolerance: float, rng: np.random.Generator) -> None:
        """Become a new person. Draw only from `rng`, so that a seed repeats."""

    def reply(self, turn: Turn) -> Reply:
        """Answer the agent's topic."""


def _noting_given_traits(cls: Any) -> Any:
    """A trait that is given wins over the id's own, even at its default value."""
    initialise = cls.__init__

    @functools.wraps(initialise)
    def noting(self: Any, *values: Any, **named: Any) -> None:
        initialise(self, *values, **named)
        vars(self)["_given"] = {*[trait.name for trait in fields(cls)][: len(values)], *named}

    cls.__init__ = noting
    return cls


@_noting_given_traits
@dataclass(frozen=True)
class SimulatedUser:
    """The traits of the compiled user. docs/how-to/users.md explains each."""

    cooperation_threshold: float = COOPERATION
    quit_threshold: float = QUITTING
    quitting: bool = True
    derail: str = "walk"
    fatigue: float = 0.0
    noise: float = 0.0
    drift: float = 0.0
    tolerance_range: tuple[float, float] | None = None
    repeats: str = "free"
    initiative: float = 0.0
    max_hops: int = MAX_USER_TOPICS

    def __post_init__(self) -> None:
        for name in (
            "cooperation_threshold",
            "quit_threshold",
            "fatigue",
            "noise",
            "drift",
            "initiative",
        ):
            object.__setattr__(self, name, checks.number(name, getattr(self, name), 0, 1))
        object.__setattr__(self, "quitting", checks.flag("quitting", self.quitting))
        hops = MAX_USER_TOPICS if self.max_hops is None else self.max_hops
        object.__setattr__(self, "max_hops", checks.integer("max_hops", hops, 1, MAX_USER_TOPICS))
        checks.one_of("derail", self.derail, ("walk", "neighbourhood"))
        checks.one_of("repeats", self.repeats, ("free", "stale"))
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


MODEL_USER = "proactive_agents.llm:LLMUser"


def names_a_model(user: Any) -> bool:
    """Whether `user` is a language model's options, such as {"model": ..., "base_url": ...}."""
    return isinstance(user, Mapping) and "model" in user


class OwnUser(NamedTuple):
    """A user in Python. It has no traits, but the rule for repeats still shapes the estimates."""

    user: User
    traits: SimulatedUser


def resolve_user(
    user: Any, traits: Mapping[str, Any] = {}, usual: Mapping[str, Any] = {}
) -> SimulatedUser | OwnUser:
    """The user that `gym.make` was given, with the `traits` beside it, over its id's `usual`."""
    if isinstance(user, OwnUser):
        return user
    if names_a_model(user):
        user = plugins.resolve(MODEL_USER, "user")(**user)
    if isinstance(user, Mapping):
        checks.known("user trait", user, TRAITS)
        return SimulatedUser(**{**usual, **user, **traits})
    if user is None or (isinstance(user, str) and not plugins.is_name(user)):
        user = USER_PRESETS[checks.one_of("user preset", user or "default", USER_PRESETS)]
    user = plugins.instance(user, "user")
    if isinstance(user, SimulatedUser):
        default = vars(SimulatedUser())
        chosen = {name: getattr(user, name) for name in TRAITS}
        chosen = {
            k: v for k, v in chosen.items() if v != default[k] or k in vars(user).get("_given", ())
        }
        return SimulatedUser(**{**usual, **chosen, **traits})
    if not isinstance(user, User):
        raise ValueError(f"user needs reset(world, tolerance, rng) and reply(turn): got {user!r}")
    if others := [name for name in traits if name != "repeats"]:
        raise ValueError(f"{', '.join(others)}: only the built-in user has traits, not your own")
    return OwnUser(user, SimulatedUser(repeats={**usual, **traits}.get("repeats", "free")))
