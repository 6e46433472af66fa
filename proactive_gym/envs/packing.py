"""Turns a world and settings into the tuples that the compiled rules take."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from proactive_gym.rewards import Reward
from proactive_gym.rules.constants import HUB, SAMPLE, SPREAD, TIME_DECAY
from proactive_gym.rules.lines import WIDE
from proactive_gym.rules.products import ROUGH_LANES
from proactive_gym.rules.state import Graph, Rough, Rules, aligned
from proactive_gym.settings import Settings
from proactive_gym.worlds.people import PINNED
from proactive_gym.worlds.world import World, hidden, read_only

_CACHE_BYTES, _BLOCK = 2**20, 8192
_SMALL = 2048  # Topics, whose `samples` take half a megabyte.


class Packing(NamedTuple):
    split: str  # of the tasks
    people: str  # the split of the users, on a world with people
    prior: bool
    width: int  # that of the batch's widest vectors
    lookahead: bool


def width_of(world: World) -> int:
    likings = hidden(world).likings if world.prior else world.padded_embeddings
    return max(world.padded_embeddings.shape[1], likings.shape[1])


def _edge_product(world: World, vectors: np.ndarray) -> float:
    """The mean dot product of neighbours' vectors, over evenly spaced edges."""
    edges = np.linspace(0, len(world.targets) - 1, 2048).astype(np.int64)
    heads = vectors[np.searchsorted(world.offsets, edges, side="right") - 1]
    return float((heads * vectors[world.targets[edges]]).sum(dtype=np.float64)) / len(edges)


def _widened(array: np.ndarray, width: int) -> np.ndarray:
    """Read-only like a world's own arrays, as the kernels are compiled for that one type."""
    missing = width - array.shape[1]
    return read_only(np.pad(array, ((0, 0), (0, missing)))) if missing else array


def _rough(vectors: np.ndarray, wanted: bool) -> Rough:
    count, width = vectors.shape
    padded = width + -width % ROUGH_LANES
    table = aligned((count * wanted, padded // 2), np.int16)
    step = float(max(vectors.max(), -vectors.min())) / (127 * 256) if wanted else 1.0
    longest, error = 1.0, 0.0
    for first in range(0, len(table), _BLOCK):
        rows = np.pad(vectors[first : first + _BLOCK] / step, ((0, 0), (0, padded - width)))
        high, low = np.split(rows, 2, axis=1)
        low = np.rint(low / 256)  # The high byte is chosen to make up for the low one.
        words = np.rint((high - low % 256) / 256) * 256 + low % 256
        table[first : first + _BLOCK] = words
        kept = np.hstack([words, low * 256])[:, :width]
        longest = max(longest, float(np.linalg.norm(kept, axis=1).max()))
        error = max(error, float(np.linalg.norm(rows[:, :width] - kept, axis=1).max()))
    rounding = math.sqrt(width) / 2  # The most that rounding the other vector moves it.
    reach = min(2**15 - 2, 0.99 * 2**31 / longest - rounding)
    error += longest * (rounding / reach + width * 2**-24)  # The exact product is rounded too.
    return Rough(read_only(table), step, float(reach), 1.01 * error * step)


def _samples(world: World, wanted: bool) -> np.ndarray:
    count = world.n_topics * wanted
    is_in = np.eye(count, count + -count % (64 * WIDE), dtype=np.bool_)
    heads = np.repeat(np.arange(count), np.diff(world.offsets[: count + 1]))
    edges = np.flatnonzero(np.arange(len(heads)) - world.offsets[heads] < SAMPLE)
    is_in[heads[edges], world.targets[edges]] = True
    table = aligned((count, is_in.shape[1] // 64), np.int64)
    table.view(np.uint8)[:] = np.packbits(is_in, axis=1, bitorder="little")
    return read_only(table)


@lru_cache(maxsize=64)  # Forks ask again and again.
def pack_graph(world: World, packing: Packing) -> Graph:
    pairs, width = world.tasks[packing.split], packing.width
    if not len(pairs):
        raise ValueError(f"{world.label} has no task in the {packing.split} split")
    rows = np.searchsorted(world.goals, pairs[:, 1])
    degrees = np.arange(world.max_degree + 1).clip(1)
    embeddings = likings = _widened(world.padded_embeddings, width)
    vectors, variance = world.embeddings, float(world.covariance.trace(dtype=np.float64))
    users = read_only(np.empty((0, width), np.float32))
    prior, crowd = np.zeros((2, width), np.float32)
    if world.prior:
        likings = _widened(hidden(world).likings, width)
        users = _widened(hidden(world).users[packing.people], width)
        crowd[world.prior.factors.shape[1]] = PINNED
        if packing.prior:
            embeddings, prior, vectors = likings, crowd, world.prior.factors
            variance = float(np.square(vectors).sum(dtype=np.float64)) / len(vectors)
    has_hubs = world.max_degree > HUB and embeddings.nbytes > _CACHE_BYTES
    rough = _rough(embeddings, has_hubs)
    return Graph(
        offsets=world.offsets,
        targets=world.targets
        if len(world.targets) >= WIDE
        else read_only(np.resize(world.targets, WIDE)),
        samples=_samples(world, packing.lookahead and world.n_topics <= _SMALL),
        embeddings=embeddings,
        prior=prior,
        likings=likings,
        rough_embeddings=rough,
        rough_likings=rough if likings is embeddings else _rough(likings, has_hubs),
        users=users,
        crowd=crowd,
        covariance=_widened(world.covariance, width),
        distances=world.distances,
        other_distances=read_only(np.empty((0, world.n_topics), np.uint8)),
        tasks=np.column_stack([pairs, rows]).astype(np.int32, order="C"),
        log_degrees=(np.log(degrees) / 10).astype(np.float32),
        log_degree=math.log(len(world.targets) / world.n_topics) / 10,
        dimensions=vectors.shape[1],
        variance=variance,
        unit=1.0 if world.prior and packing.prior else SPREAD**2 / variance,
        likeness=_edge_product(world, vectors) / variance,
    )


def pack_rules(settings: Settings) -> Rules:
    user = settings.traits
    reward = settings.reward if isinstance(settings.reward, Reward) else Reward()
    return Rules(
        tolerances=np.array(settings.tolerances),
        tolerance_is_range=settings.tolerance_is_range,
        decay=np.exp(-TIME_DECAY * np.arange(settings.max_turns + 1)),
        cooperation_threshold=user.cooperation_threshold,
        quit_threshold=user.quit_threshold,
        quitting=user.quitting,
        walks=user.derail == "walk",
        stale=user.repeats == "stale",
        fatigue=user.fatigue,
        noise=user.noise,
        drift=user.drift,
        initiative=user.initiative,
        max_hops=user.max_hops,
        inference=settings.inference and not settings.true_preferences,
        lookahead=settings.lookahead,
        true_preferences=settings.true_preferences,
        python_user=settings.has_python_user,
        satisfaction_weight=reward.satisfaction,
        distance_weight=reward.distance,
        success_reward=reward.success,
        quit_reward=reward.quit,
        timeout_reward=reward.timeout,
    )
