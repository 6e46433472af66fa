"""The seed and options of `reset`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from proactive_gym.utils import checks
from proactive_gym.worlds import MAX_DISTANCE, World
from proactive_gym.worlds.tasks import MIN_HOPS

_OPTIONS = {"start", "goal", "tolerance"}
_HOPS = range(MIN_HOPS, MAX_DISTANCE)


def parse_seed(seed: Any) -> int:
    return checks.integer("seed", seed, 0) % 2**64


def episode_generator(dialogue: np.void, purpose: int) -> np.random.Generator:
    """Random numbers for Python code, tied to one member's seed and episode."""
    return np.random.default_rng([purpose, int(dialogue["episode"]), int(dialogue["seed"])])


def options_by_member(options: Mapping[str, Any], size: int) -> list[dict[str, Any]]:
    """A list among the values has an entry for each member. Any other value is everyone's."""
    lists = {k: v for k, v in options.items() if isinstance(v, list | tuple) or np.ndim(v)}
    for key, values in lists.items():
        if len(values) != size:
            raise ValueError(f"{key} lists {len(values)} values for {size} members")
    if not lists:
        return [dict(options)] * size
    return [{**options, **{key: values[i] for key, values in lists.items()}} for i in range(size)]


def parse_options(
    world: World, options: Mapping[str, Any]
) -> tuple[int | None, int | None, float | None]:
    """The start's id, the goal's id and the tolerance, each None if left to chance."""
    if not options.keys() <= _OPTIONS:
        checks.known("reset option", options, _OPTIONS)
    start, goal = (
        _topic(world, "start", options.get("start")),
        _topic(world, "goal", options.get("goal")),
    )
    if start is not None and start == goal:
        raise ValueError(f"The start and the goal are the same topic, {world.names[start]!r}")
    tolerance = options.get("tolerance")
    return start, goal, None if tolerance is None else checks.tolerance(tolerance)


def _topic(world: World, role: str, name: Any) -> int | None:
    if name is None:
        return None
    if not isinstance(name, str):
        # 1984 could be a name or an id.
        raise ValueError(f"{role} must be a topic's name, such as world.names[id], not {name!r}")
    return world.topic_id(name)


def choose_task(
    world: World, split: str, start: int | None, goal: int | None, rng: np.random.Generator
) -> tuple[int, int]:
    """Fill in the missing end of a task: 3 to 6 hops from the other, or else as far as can be."""
    if start is not None and goal is not None:
        return start, goal
    if goal is not None:
        return _draw(np.arange(world.n_topics), world.distances_to(goal), rng), goal
    assert start is not None
    goals = np.unique(world.tasks[split][:, 1])
    if goals.tolist() == [start]:
        raise ValueError(f"{world.names[start]!r} is the {split} split's only goal: give another")
    return start, _draw(goals, world.distances[np.searchsorted(world.goals, goals), start], rng)


def _draw(topics: np.ndarray, distances: np.ndarray, rng: np.random.Generator) -> int:
    suitable = np.isin(distances, _HOPS)
    return int(rng.choice(topics[suitable if suitable.any() else distances == distances.max()]))
