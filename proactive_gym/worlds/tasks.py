"""Start-goal pairs, sampled or given, and their split by goal."""

import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from proactive_gym.worlds import limits
from proactive_gym.worlds.distances import MAX_DISTANCE, farthest_hops, soft_distances
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.graph import OUTSIDE, Graph
from proactive_gym.worlds.names import name_index
from proactive_gym.worlds.world import SPLITS

MAX_GOALS = 500
STARTS_PER_GOAL = 10
MIN_HOPS = 3
# Proving that a graph has no distant pair takes a search from every topic, which is quadratic.
MAX_GOALS_EXAMINED = 4096


class Tasks(NamedTuple):
    goals: np.ndarray
    distances: np.ndarray
    splits: dict[str, np.ndarray]
    caveats: list[str]


class Pair(NamedTuple):
    start: str
    goal: str
    split: str  # empty to have the goals split 70/10/20
    place: str


def sample_tasks(graph: Graph, seed: int, no_goals: Sequence[int] = ()) -> Tasks:
    """Up to 500 goals, each with up to 10 starts 3 to 6 hops away."""
    if len(graph.names) < len(SPLITS):
        raise ValueError(
            "The graph's largest component is a single edge, and train, valid and test need "
            "a goal each. Give a larger graph, or a pairs file with a split column."
        )
    rng = random.Random(seed)
    goals, min_hops = _choose_goals(graph, rng, no_goals)
    distances = soft_distances(graph.offsets, graph.targets, goals)
    pairs = []
    for goal, hops in zip(goals, distances, strict=True):
        starts = np.flatnonzero((hops >= min_hops) & (hops < MAX_DISTANCE))
        chosen = rng.sample(range(len(starts)), min(len(starts), STARTS_PER_GOAL))
        pairs += [(starts[i], goal) for i in sorted(chosen)]
    caveats = []
    if min_hops < MIN_HOPS:
        caveats.append(
            f"too few topics are {MIN_HOPS} or more hops apart, so the tasks are the farthest "
            f"pairs, from {min_hops} hop{'s' * (min_hops > 1)} apart"
        )
    return Tasks(goals, distances, _split_by_goal(np.array(pairs, np.int32), rng), caveats)


def _choose_goals(
    graph: Graph, rng: random.Random, no_goals: Sequence[int]
) -> tuple[np.ndarray, int]:
    """Goals, and the largest distance up to MIN_HOPS at which every split can have one."""
    n_topics = len(graph.names)
    candidates = np.array(rng.sample(range(n_topics), min(n_topics, MAX_GOALS_EXAMINED)), np.int32)
    candidates = candidates[~np.isin(candidates, no_goals)]
    reach, suitable = [], 0
    for hops in farthest_hops(graph.offsets, graph.targets, candidates):
        reach.append(hops)
        suitable += hops >= MIN_HOPS
        if suitable == MAX_GOALS:
            break
    min_hops = min(MIN_HOPS, sorted(reach)[-len(SPLITS)])
    goals = candidates[: len(reach)][np.array(reach) >= min_hops]
    return np.sort(goals[:MAX_GOALS]), min_hops


def given_tasks(
    graph: Graph,
    pairs: Iterable[Pair],
    log: DropLog,
    seed: int,
    *,
    aliases: Iterable[str] = (),
    from_dialogues: bool = False,
) -> Tasks:
    """The usable ones of `pairs`, which name topics as the graph does or by their `aliases`.

    Dialogues are expected to give unusable pairs, and also lose those that are only 1 hop apart.
    """
    ids = name_index(aliases, graph.names)
    outside = set(graph.outside)
    kept: set[tuple[int, int, str]] = set()
    dropped, problem = 0, ""
    for pair in pairs:
        start, goal = ids.get(pair.start, -1), ids.get(pair.goal, -1)
        if min(start, goal) < 0:
            end, name = ("start", pair.start) if start < 0 else ("goal", pair.goal)
            reason = f"the {end} is {OUTSIDE if name in outside else 'not a topic'}"
        elif start == goal:
            reason = "the start is the goal"
        elif from_dialogues and goal in graph.targets[slice(*graph.offsets[start : start + 2])]:
            reason = "the goal is only 1 hop away"
        elif (goal, start, pair.split) in kept:
            reason = "repeats another pair"
        else:
            kept.add((goal, start, pair.split))
            continue
        log.add("pair", pair.place, f"{pair.start} | {pair.goal}", reason)
        dropped += 1
        problem = problem or f"in {pair.place} ({pair.start!r}, {pair.goal!r}), {reason}"
    if not kept:
        raise ValueError(f"No start-goal pair can be used: {problem or 'there are none'}")
    if dropped and not from_dialogues:
        log.caveats.append(f"{dropped:,} pair(s) were dropped: {problem}")

    ordered = sorted(kept)
    rows = np.array([(start, goal) for goal, start, _ in ordered], np.int32)
    labels = np.array([split for _, _, split in ordered])
    goals = np.unique(rows[:, 1])
    limits.check_limit(
        len(goals),
        limits.MAX_DISTANCE_BYTES // len(graph.names),
        f"different goals for a graph of {len(graph.names):,} topics",
        "pairs",
    )
    if labels[0]:
        splits = {split: rows[labels == split] for split in SPLITS}
    else:
        splits = _split_by_goal(rows, random.Random(seed))
    distances = soft_distances(graph.offsets, graph.targets, goals)
    hops = distances[np.searchsorted(goals, rows[:, 1]), rows[:, 0]]
    return Tasks(goals, distances, splits, _caveats(splits, hops))


def _caveats(splits: dict[str, np.ndarray], hops: np.ndarray) -> list[str]:
    caveats = []
    goals = np.concatenate([np.unique(rows[:, 1]) for rows in splits.values()])
    if shared := int((np.bincount(goals) > 1).sum()):
        caveats.append(
            f"the split column puts {shared:,} of the goals in more than one split, "
            "so results are not on unseen goals"
        )
    if far := int((hops == MAX_DISTANCE).sum()):
        caveats.append(
            f"{far:,} of {len(hops):,} pairs are more than {MAX_DISTANCE - 1} hops apart, "
            "where an agent sees no direction to the goal"
        )
    return caveats


def _split_by_goal(pairs: np.ndarray, rng: random.Random) -> dict[str, np.ndarray]:
    goals = np.unique(pairs[:, 1]).tolist()
    if len(goals) < len(SPLITS):
        raise ValueError(
            f"The usable pairs have {len(goals)} different goal(s), and train, valid and test "
            "need one each. Give more pairs, or a split column."
        )
    rng.shuffle(goals)
    valid, test = max(1, round(0.1 * len(goals))), max(1, round(0.2 * len(goals)))
    groups = goals[valid + test :], goals[:valid], goals[valid : valid + test]
    return {
        split: pairs[np.isin(pairs[:, 1], group)]
        for split, group in zip(SPLITS, groups, strict=True)
    }
