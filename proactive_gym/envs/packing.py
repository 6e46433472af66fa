"""Turns a world and settings into the tuples that the compiled rules take."""

from functools import lru_cache

import numpy as np

from proactive_gym.rewards import Reward
from proactive_gym.rules.constants import TIME_DECAY
from proactive_gym.rules.state import Graph, Rules
from proactive_gym.settings import Settings
from proactive_gym.worlds.world import World, read_only


def _edge_product(world: World) -> float:
    """The mean dot product of neighbours' embeddings, over evenly spaced edges."""
    edges = np.linspace(0, len(world.targets) - 1, 2048).astype(np.int64)
    heads = world.embeddings[np.searchsorted(world.offsets, edges, side="right") - 1]
    return float((heads * world.embeddings[world.targets[edges]]).sum(dtype=np.float64)) / len(
        edges
    )


def _widened(array: np.ndarray, width: int) -> np.ndarray:
    """Read-only like a world's own arrays, as the kernels are compiled for that one type."""
    missing = width - array.shape[1]
    return read_only(np.pad(array, ((0, 0), (0, missing)))) if missing else array


@lru_cache(maxsize=64)  # Forks ask again and again.
def pack_graph(world: World, split: str, width: int) -> Graph:
    """`width` is that of the batch's widest embeddings."""
    pairs = world.tasks[split]
    if not len(pairs):
        raise ValueError(f"{world.label} has no task in the {split} split")
    rows = np.searchsorted(world.goals, pairs[:, 1])
    degrees = np.arange(world.max_degree + 1).clip(1)
    variance = float(world.covariance.trace(dtype=np.float64))
    return Graph(
        offsets=world.offsets,
        targets=world.targets,
        embeddings=_widened(world.padded_embeddings, width),
        covariance=_widened(world.covariance, width),
        distances=world.distances,
        other_distances=read_only(np.empty((0, world.n_topics), np.uint8)),
        tasks=np.column_stack([pairs, rows]).astype(np.int32, order="C"),
        log_degrees=(np.log(degrees) / 10).astype(np.float32),
        dimensions=world.embeddings.shape[1],
        variance=variance,
        likeness=_edge_product(world) / variance,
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
        true_preferences=settings.true_preferences,
        python_user=settings.has_python_user,
        satisfaction_weight=reward.satisfaction,
        distance_weight=reward.distance,
        success_reward=reward.success,
        quit_reward=reward.quit,
        timeout_reward=reward.timeout,
    )
