"""The arguments of `gym.make`, declared once."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from proactive_gym.features import OptionalObservation, Sizes
from proactive_gym.rewards import Reward, resolve_reward
from proactive_gym.users import SimulatedUser, require_modelled, resolve_user
from proactive_gym.utils import checks
from proactive_gym.worlds.world import SPLITS

RENDER_MODES = ("ansi", "rgb_array", "human")
MAX_TURNS = 1000
MAX_CANDIDATES = 10_000
_TOLERANCES = (0.8, 1.0, 1.2)

Function = TypeVar("Function", bound=Callable[..., Any])


def _optional_observation() -> Any:
    """Registers the module of `features` that has the setting's name."""
    return field(default=False, metadata={"feature": True})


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
        relation_ids: Observe the relation that leads to each candidate too.
        taste_estimate: Observe the estimate of the user's taste vector too.
        goal_effects: Observe each candidate's effect on the goal, and its chance of acceptance.
        prior: On a world with people, start the estimate from the training people's tastes.
            False gives the paper's Eq. 2.
        inference: Let the estimate also learn from which topics a derailing user passed over.
        true_preferences: Observe the user's real tastes. For reference agents only.
        user: A preset's name, traits, a language model's {"model": ..., "base_url": ...}, or your
            own: a class, an instance or "module:name".
        reward: A `Reward`, a dict of its weights, or a function of an `Outcome`.
        vector_reward: Pay the gains in GCR and in US as a vector, for multi-objective RL.
        render_mode: "ansi", "rgb_array" or "human".
        world: A `World`, an id or a dict of a world's options, in place of the id's own world.
            A batch takes a list of these, and spreads its members over them.
    """

    split: str = "train"
    tolerance: float | Sequence[float] | None = None
    max_turns: int = 20
    max_candidates: int | None = 16
    topic_ids: bool = _optional_observation()
    lookahead: bool = _optional_observation()
    relation_ids: bool = _optional_observation()
    taste_estimate: bool = _optional_observation()
    goal_effects: bool = _optional_observation()
    prior: bool = True
    inference: bool = False
    true_preferences: bool = False
    user: Any = None
    reward: Any = None
    vector_reward: bool = False
    render_mode: str | None = None
    world: Any = None

    def __post_init__(self) -> None:
        checks.one_of("split", self.split, SPLITS)
        if self.render_mode is not None:
            checks.one_of("render_mode", self.render_mode, RENDER_MODES)
        tidied: dict[str, Any] = {
            name: checks.flag(name, getattr(self, name)) for name in (*_SWITCHES, "vector_reward")
        }
        if self.max_candidates is not None:
            slots = checks.integer("max_candidates", self.max_candidates, 1, MAX_CANDIDATES)
            tidied["max_candidates"] = slots
        vars(self).update(
            tidied,
            max_turns=checks.integer("max_turns", self.max_turns, 1, MAX_TURNS),
            tolerance=_listed_tolerances(self.tolerance),
            user=resolve_user(self.user),
            reward=resolve_reward(self.reward),
        )
        if self.tolerance and self.tolerance_is_range:
            raise ValueError("Give tolerance or a user with a tolerance_range, not both")
        if self.vector_reward and self.reward != Reward():
            raise ValueError("vector_reward pays GCR and US themselves, so reward= has no effect")
        if self.true_preferences and self.has_python_user:
            raise ValueError("true_preferences needs the built-in user, whose tastes can be read")
        if self.inference:
            require_modelled(self.traits, "inference")

    @property
    def optional_observations(self) -> tuple[str, ...]:
        """The names of those that are on."""
        return tuple(name for name in OPTIONAL_OBSERVATIONS if getattr(self, name))

    @property
    def has_python_user(self) -> bool:
        return not isinstance(self.user, SimulatedUser)

    @property
    def python_user(self) -> Any:
        return self.user.user if self.has_python_user else None

    @property
    def traits(self) -> SimulatedUser:
        """The built-in user's. For a Python user, all but the public rules are the defaults."""
        return self.user.traits if self.has_python_user else self.user

    @property
    def tolerance_is_range(self) -> bool:
        return self.traits.tolerance_range is not None

    @property
    def tolerances(self) -> tuple[float, ...]:
        """Those to draw among, or the ends of their range."""
        return self.traits.tolerance_range or _listed_tolerances(self.tolerance) or _TOLERANCES


OPTIONAL_OBSERVATIONS: dict[str, OptionalObservation] = {
    each.name: import_module(f"proactive_gym.features.{each.name}").OBSERVATION
    for each in fields(Settings)
    if each.metadata
}
ESTIMATE_SETTINGS = ("prior", "inference", "true_preferences")  # These change values, and no shape.
_SWITCHES = (*OPTIONAL_OBSERVATIONS, *ESTIMATE_SETTINGS)
OBSERVATION_SETTINGS = ("max_candidates", *_SWITCHES)
OPTIONAL_KEYS = {name: each.keys(Sizes()) for name, each in OPTIONAL_OBSERVATIONS.items()}
# The keys that have a row for each slot.
SLOT_KEYS = (
    "action_mask",
    "candidates",
    *(name for keys in OPTIONAL_KEYS.values() for name, key in keys.items() if key.per_slot),
)


def _listed_tolerances(given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    listed = given if isinstance(given, list | tuple) or np.ndim(given) else [given]
    values = tuple(map(checks.tolerance, listed))
    if not values or len(set(values)) < len(values):
        raise ValueError(f"tolerance must list one or more different numbers, not {given!r}")
    return values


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


def run_seed(seed: int) -> int:
    """A seed for a training run's vector environment.

    Member `i` is seeded with `seed + i`, so runs 0 and 1 would otherwise share nearly every user.
    """
    return int(np.random.SeedSequence(seed).generate_state(1)[0] >> 1)
