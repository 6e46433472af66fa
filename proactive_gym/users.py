"""Who the agent talks to: the built-in user's traits, and the protocol for any other user."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from proactive_gym.rules.constants import COOPERATION, DERAILS, MAX_USER_TOPICS, QUITTING, REPEATS
from proactive_gym.rules.satisfaction import (
    add_turn,
    satisfaction,
    stale,
    wants_to_derail,
    wants_to_quit,
)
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
    text: str = ""  # What the agent said with its topic, if anything.

    def worth(self, topic: int, preference: float) -> float:
        """What is left of a preference for `topic`, under the environment's rule for repeats."""
        earlier = self.mentions.get(topic, 0) if self.repeats == "stale" else 0
        return float(stale(preference, earlier)) if earlier else preference

    def satisfaction_with(self, *preferences: float) -> float:
        """Eq. 9, were this turn to hold topics with these preferences, the agent's included."""
        total = add_turn(self.satisfaction * (self.number - 1), self.number - 1, preferences)
        return float(satisfaction(total, self.number))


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


# What else relies on how the user behaves. Given a trait that doesn't list them, forks and
# inference refuse, and pruning (`rules.shortcuts.contenders`) is turned off.
MODELS = ("forks", "inference", "pruning")


class Trait(NamedTuple):
    """How a trait is checked, how the rules get it, and what can allow for it."""

    check: Callable[[str, Any], Any]  # From its name and value, the tidied value.
    pack: Callable[[Any], Any] | None = float  # From that, what the rules see in `d.traits`.
    modelled_by: tuple[str, ...] = ()  # Those of MODELS that allow for it.
    is_public: bool = False  # A rule of the task, which holds for a user in Python too.


def _trait(default: Any, *parts: Any, **named: Any) -> Any:
    return field(default=default, metadata={"trait": Trait(*parts, **named)})


def _share(name: str, value: Any) -> float:
    return checks.number(name, value, 0, 1)


def _choice(choices: tuple[str, ...]) -> tuple[Any, Any]:
    return lambda name, value: checks.one_of(name, value, choices), choices.index


def _hops(name: str, value: Any) -> int:
    return checks.integer(name, MAX_USER_TOPICS if value is None else value, 1, MAX_USER_TOPICS)


def _range(name: str, ends: Any) -> tuple[float, float] | None:
    if ends is None:
        return None
    if np.shape(ends) != (2,) or checks.tolerance(ends[0]) >= checks.tolerance(ends[1]):
        raise ValueError(f"{name} must be (lowest, highest), not {ends!r}")
    return float(ends[0]), float(ends[1])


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

    cooperation_threshold: float = _trait(COOPERATION, _share, modelled_by=MODELS)
    quit_threshold: float = _trait(QUITTING, _share, modelled_by=MODELS)
    quitting: bool = _trait(True, checks.flag, bool, modelled_by=MODELS)
    derail: str = _trait("walk", *_choice(DERAILS), modelled_by=MODELS)
    fatigue: float = _trait(0.0, _share, modelled_by=MODELS)
    noise: float = _trait(0.0, _share, modelled_by=MODELS)
    drift: float = _trait(0.0, _share, modelled_by=MODELS)
    tolerance_range: tuple[float, float] | None = _trait(None, _range, None, modelled_by=MODELS)
    repeats: str = _trait("free", *_choice(REPEATS), modelled_by=MODELS, is_public=True)
    initiative: float = _trait(0.0, _share, modelled_by=MODELS)
    max_hops: int = _trait(MAX_USER_TOPICS, _hops, int, modelled_by=MODELS)
    influence: float = _trait(0.0, _share, modelled_by=MODELS, is_public=True)
    acceptance: float = _trait(0.0, _share, modelled_by=MODELS, is_public=True)
    leaving: float = _trait(0.0, _share, modelled_by=MODELS)

    def __post_init__(self) -> None:
        for name, trait in TRAITS.items():
            object.__setattr__(self, name, trait.check(name, getattr(self, name)))

    def is_restless(self, satisfaction: Any, tolerance: Any) -> Any:
        """Whether they try to derail at this satisfaction. Arrays work too."""
        return wants_to_derail(self, satisfaction, tolerance)

    def is_fed_up(self, satisfaction: Any, tolerance: Any) -> Any:
        """Whether they quit."""
        return wants_to_quit(self, satisfaction, tolerance)


def unmodelled_traits(user: SimulatedUser, model: str) -> list[str]:
    """Those of the user's traits that `model`, one of MODELS, would get wrong."""
    changed = (name for name in TRAITS if getattr(user, name) != getattr(SimulatedUser, name))
    return [name for name in changed if model not in TRAITS[name].modelled_by]


def require_modelled(user: SimulatedUser, model: str) -> None:
    if names := unmodelled_traits(user, model):
        raise ValueError(f"{model.capitalize()} can't allow for a user with {', '.join(names)}")


TRAITS: dict[str, Trait] = {each.name: each.metadata["trait"] for each in fields(SimulatedUser)}
PUBLIC_TRAITS = tuple(name for name, trait in TRAITS.items() if trait.is_public)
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


def names_a_model(user: Any) -> bool:
    """Whether `user` is a language model's options, such as {"model": ..., "base_url": ...}."""
    return isinstance(user, Mapping) and "model" in user


class OwnUser(NamedTuple):
    """A user in Python. Its only traits are the public rules, for estimates and endings."""

    user: User
    traits: SimulatedUser


def resolve_user(
    user: Any, traits: Mapping[str, Any] = {}, usual: Mapping[str, Any] = {}
) -> SimulatedUser | OwnUser:
    """The user that `gym.make` was given, with the `traits` beside it, over its id's `usual`."""
    if isinstance(user, OwnUser):
        return user
    if names_a_model(user):
        user = plugins.provided("user")(**user)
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
    if others := [name for name in traits if name not in PUBLIC_TRAITS]:
        raise ValueError(f"{', '.join(others)}: only the built-in user has traits, not your own")
    public = {name: value for name, value in {**usual, **traits}.items() if name in PUBLIC_TRAITS}
    return OwnUser(user, SimulatedUser(**public))
