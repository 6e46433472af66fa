"""Turns a world and settings into the tuples that the rules take."""

from collections import namedtuple
from dataclasses import fields
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.backend.arrays import quantise
from proactive_gym.rewards import Reward
from proactive_gym.rules.constants import SPREAD, TIME_DECAY
from proactive_gym.rules.state import Rules, WorldArrays
from proactive_gym.settings import Settings
from proactive_gym.users import TRAITS, unmodelled_traits
from proactive_gym.worlds.people import PINNED
from proactive_gym.worlds.world import World, hidden, read_only

_PACKED = {name: trait.pack for name, trait in TRAITS.items() if trait.pack}
_WEIGHTS = [weight.name for weight in fields(Reward)]
PackedTraits: Any = namedtuple("PackedTraits", _PACKED)  # type: ignore[misc]
PackedReward: Any = namedtuple("PackedReward", _WEIGHTS)  # type: ignore[misc]


class Packing(NamedTuple):
    split: str  # of the tasks
    people: str  # the split of the users, on a world with people
    prior: bool
    width: int  # that of the batch's widest vectors
    directions: bool  # Whether anything needs cosines.


def width_of(world: World) -> int:
    likings = hidden(world).likings if world.prior else world.padded_embeddings
    return max(world.padded_embeddings.shape[1], likings.shape[1])


def _widened(array: np.ndarray, width: int) -> np.ndarray:
    """Read-only like a world's own arrays, as the kernels are compiled for that one type."""
    missing = width - array.shape[1]
    return read_only(np.pad(array, ((0, 0), (0, missing)))) if missing else array


@lru_cache(maxsize=64)  # Forks ask again and again.
def pack_world(world: World, packing: Packing) -> WorldArrays:
    pairs, width = world.tasks[packing.split], packing.width
    if not len(pairs):
        raise ValueError(f"{world.label} has no task in the {packing.split} split")
    rows = np.searchsorted(world.goals, pairs[:, 1])
    degrees = np.arange(world.max_degree + 1).clip(1)
    embeddings = user_embeddings = _widened(world.padded_embeddings, width)
    vectors, variance = world.embeddings, float(world.covariance.trace(dtype=np.float64))
    users = no_rows = read_only(np.empty((0, width), np.float32))
    prior, crowd = np.zeros((2, width), np.float32)
    if world.prior:
        user_embeddings = _widened(hidden(world).likings, width)
        users = _widened(hidden(world).users[packing.people], width)
        crowd[world.prior.factors.shape[1]] = PINNED
        if packing.prior:
            embeddings, prior, vectors = user_embeddings, crowd, world.prior.factors
            variance = float(np.square(vectors).sum(dtype=np.float64)) / len(vectors)
    quantised = for_users = quantise(embeddings, world.max_degree)
    if user_embeddings is not embeddings:
        for_users = quantise(user_embeddings, world.max_degree)
    return WorldArrays(
        offsets=world.offsets,
        targets=world.targets.view(np.uint32),
        embeddings=embeddings,
        prior=prior,
        user_embeddings=user_embeddings,
        directions=_widened(world.directions, width) if packing.directions else no_rows,
        quantised_embeddings=quantised,
        quantised_user_embeddings=for_users,
        users=users,
        crowd=crowd,
        covariance=_widened(world.covariance, width),
        distances=world.distances,
        other_distances=read_only(np.empty((0, world.n_topics), np.uint8)),
        tasks=np.column_stack([pairs, rows]).astype(np.int32, order="C"),
        log_degrees=(np.log(degrees) / 10).astype(np.float32),
        dimensions=vectors.shape[1],
        variance=variance,
        taste_variance=1.0 if world.prior and packing.prior else SPREAD**2 / variance,
    )


def pack_rules(settings: Settings) -> Rules:
    traits = settings.traits
    reward = settings.reward if isinstance(settings.reward, Reward) else Reward()
    return Rules(
        traits=PackedTraits(*(pack(getattr(traits, name)) for name, pack in _PACKED.items())),
        reward=PackedReward(*(getattr(reward, name) for name in _WEIGHTS)),
        tolerances=np.array(settings.tolerances),
        tolerance_is_range=settings.tolerance_is_range,
        decay=np.exp(-TIME_DECAY * np.arange(settings.max_turns + 1)),
        inference=settings.inference and not settings.true_preferences,
        true_preferences=settings.true_preferences,
        python_user=settings.has_python_user,
        prunes=not unmodelled_traits(traits, "pruning"),
    )
