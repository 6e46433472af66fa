"""A beam search over walks, on the agent's estimates and the public rule of influence.

A walk's value is the chance that the user stays, times the chance that they accept the goal if the
agent then goes straight there. It assumes that the user follows, and likes each topic as estimated.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from proactive_agents.agent import Batch
from proactive_agents.scripted import PREFERENCE, TURN
from proactive_gym import ACCEPTANCE_COLUMNS, MAX_DISTANCE, Settings, World
from proactive_gym.backend import Kernel, axpby, dot
from proactive_gym.rules.constants import NEUTRAL, NOTHING, column_indices
from proactive_gym.rules.persuasion import influence_of, leaving_chance
from proactive_gym.rules.satisfaction import as_preference, stale

#: Of the best walk through each candidate: its value, the goal's margin at its end, and its turns.
PLAN_COLUMNS = ("value", "margin", "turns")
PLAN, GOAL = column_indices(PLAN_COLUMNS), column_indices(ACCEPTANCE_COLUMNS)
NEEDS = ("candidate_ids", "taste_estimate", "acceptance")
_LOGISTIC = 1.702  # The logistic function at this times z is within 0.01 of the normal's integral.


class Options(NamedTuple):
    """The last two were chosen on the valid split."""

    depth: int
    width: int
    per_candidate: bool  # Whether each candidate has a beam of its own, or all share one.
    # A beam keeps the walks that raise the goal most, with these for:
    liking_bonus: float = 0.1  # the last topic's liking, which promises more like it,
    hop_cost: float = 0.01  # and each hop that is left.


class _Graph(NamedTuple):
    offsets: np.ndarray
    targets: np.ndarray
    means: np.ndarray  # A preference is about 0.5 + means + features · taste_estimate.
    features: np.ndarray
    directions: np.ndarray


class _Traits(NamedTuple):
    influence: float
    leaving: float


class _Dialogues(NamedTuple):
    """A row for each."""

    tastes: np.ndarray
    starts: np.ndarray
    goals: np.ndarray
    distances: np.ndarray
    history: np.ndarray
    revealed: np.ndarray
    candidates: np.ndarray
    preferences: np.ndarray
    acceptance: np.ndarray
    turns_left: np.ndarray


_WALK = np.dtype(
    [
        ("topic", np.int32),  # Its last.
        ("parent", np.int32),  # Its place in the beam before.
        ("slot", np.int32),  # Its first move.
        ("push", np.float32),  # How far its last topic moves the preferences.
        ("margin", np.float32),
        ("stay", np.float32),
        ("rank", np.float32),
    ]
)
_TOPIC = np.dtype(
    [("row", np.int32), ("mentions", np.int32), ("base", np.float32), ("similarity", np.float32)]
)


class _Work(NamedTuple):
    topics: np.ndarray  # Estimated when a dialogue's search first meets them.
    beams: np.ndarray  # By depth.
    sizes: np.ndarray
    moves: np.ndarray  # Each walk's influence, for two depths in turn.
    moved: np.ndarray  # The influence of the dialogue so far.


class _Search(NamedTuple):
    graph: _Graph
    traits: _Traits
    options: Options
    seen: _Dialogues
    work: _Work
    row: int
    plans: np.ndarray


@lru_cache(64)  # Each open `Conversation` has a searcher.
def _graph_of(world: World, uses_prior: bool) -> _Graph:
    means, features = np.zeros(world.n_topics, np.float32), world.embeddings
    if world.prior and uses_prior:
        means, features = world.prior.mean - np.float32(NEUTRAL), world.prior.factors
    features = np.pad(features, ((0, 0), (0, -features.shape[1] % 8)))
    arrays = (world.offsets, world.targets, means, features, world.directions)
    graph = _Graph(*(np.ascontiguousarray(each).view() for each in arrays))
    for each in graph:
        each.flags.writeable = False  # A kernel's arguments must always have the same types.
    return graph


class Searcher:
    """Searches in one world, under the public rules of `settings`."""

    def __init__(self, world: World, settings: Settings, options: Options) -> None:
        self._world, self._options = world, options
        self._traits = _Traits(settings.traits.influence, settings.traits.leaving)
        self._graph = _graph_of(world, settings.prior or settings.true_preferences)

    def plans(self, batch: Batch) -> np.ndarray:
        """[rows, slots, PLAN_COLUMNS]. A candidate from which no walk arrives in time has zeros."""
        graph, options, seen = self._graph, self._options, self._read(batch)
        width = graph.directions.shape[1]
        work = _Work(
            np.zeros(len(graph.means), _TOPIC),
            np.zeros((options.depth, options.width), _WALK),
            np.zeros(options.depth, np.int64),
            np.zeros((2, options.width, width), np.float32),
            np.zeros(width, np.float32),
        )
        plans = np.zeros((*seen.candidates.shape, len(PLAN_COLUMNS)), np.float32)
        _search_all.run(graph, self._traits, options, seen, work, plans)
        return plans

    def _read(self, batch: Batch) -> _Dialogues:
        """Checked copies, since the kernel checks no index."""
        world, rows = self._world, len(batch["action_mask"])
        ids = [batch[key] for key in ("start_id", "goal_id", "history_ids", "candidate_ids")]
        starts, goals, history, candidates = (np.array(each, np.int32, order="C") for each in ids)
        tastes = np.zeros((rows, self._graph.features.shape[1]), np.float32)
        given = batch["taste_estimate"][:, : tastes.shape[1]]
        tastes[:, : given.shape[1]] = given
        floats = (batch["history_preferences"], batch["candidates"][..., PREFERENCE])
        revealed, preferences, acceptance = (
            np.array(each, np.float32, order="C") for each in (*floats, batch["acceptance"])
        )
        left = np.rint((1 - batch["dialogue"][:, TURN]) * batch["derailed"].shape[1])
        shapes = [each.shape for each in (starts, goals, revealed, preferences, acceptance)]
        if (
            shapes != [(rows, 1), (rows, 1), history.shape, candidates.shape, (rows, len(GOAL))]
            or {len(history), len(candidates), len(left)} != {rows}
            or max(each.max() for each in ids) >= world.n_topics
            or min(starts.min(), goals.min()) < 0
        ):
            raise ValueError(f"This observation is not one of {world.label}")
        distinct, which = np.unique(goals[:, 0], return_inverse=True)
        known = world.goals.searchsorted(distinct).clip(max=len(world.goals) - 1)
        distances = world.distances[known]
        for place in np.flatnonzero(world.goals[known] != distinct):
            distances[place] = world.distances_to(distinct[place])
        parts = (
            starts,
            goals,
            distances[which],
            history,
            revealed,
            candidates,
            preferences,
            acceptance,
        )
        return _Dialogues(tastes, *parts, left.astype(np.int64))


@Kernel
def _search_all(
    graph: _Graph,
    traits: _Traits,
    options: Options,
    seen: _Dialogues,
    work: _Work,
    plans: np.ndarray,
) -> None:
    for row in range(len(plans)):
        s = _Search(graph, traits, options, seen, work, row, plans[row])
        _recall(s)
        n_slots = 0
        for topic in seen.candidates[row]:
            n_slots += topic >= 0
        step = 1 if options.per_candidate else max(n_slots, 1)
        for first in range(0, n_slots, step):
            _search_from(s, first, first + step)
        for topic in seen.history[row]:
            work.topics[max(topic, 0)].mentions = 0
        work.topics[seen.starts[row, 0]].mentions = 0


def _recall(s: _Search) -> None:
    """Count the dialogue's mentions, and add up its influence."""
    topics, history, revealed = s.work.topics, s.seen.history[s.row], s.seen.revealed[s.row]
    s.work.moved[:] = 0
    topics[s.seen.starts[s.row, 0]].mentions = 1
    for j in range(len(history)):
        if history[j] >= 0:
            if topics[history[j]].mentions == 0 and revealed[j] != NOTHING:
                push = influence_of(s.traits, revealed[j])
                axpby(push, s.graph.directions[history[j]], 1.0, s.work.moved)
            topics[history[j]].mentions += 1


def _estimate(s: _Search, topic: int) -> Any:
    known, graph = s.work.topics[topic], s.graph
    if known.row != s.row + 1:
        direction = graph.directions[topic]
        known.row = s.row + 1
        known.base = graph.means[topic] + dot(graph.features[topic], s.seen.tastes[s.row])
        known.base += dot(direction, s.work.moved)
        known.similarity = dot(direction, graph.directions[s.seen.goals[s.row, 0]])
    return known


def _search_from(s: _Search, first: int, last: int) -> None:
    """Search the walks that begin with these slots."""
    graph, work, goal = s.graph, s.work, s.seen.goals[s.row, 0]
    margin = s.seen.acceptance[s.row, GOAL.margin]
    work.sizes[:] = 0
    for slot in range(first, last):
        topic, liking = s.seen.candidates[s.row, slot], s.seen.preferences[s.row, slot]
        if topic == goal:
            _record(s, slot, 1.0, margin, 1)
        elif topic >= 0:
            _consider(s, 0, NOTHING, slot, topic, liking, work.topics[topic].mentions, margin, 1.0)
    for depth in range(1, len(work.sizes)):
        before, now = work.moves[depth % 2], work.moves[1 - depth % 2]
        for place in range(work.sizes[depth - 1]):
            walk, moves = work.beams[depth - 1, place], now[place]
            axpby(1.0 * (depth > 1), before[max(walk.parent, 0)], 0.0, moves)
            axpby(walk.push, graph.directions[walk.topic], 1.0, moves)
            _count_mentions(s, depth - 1, place, 1)
            for topic in graph.targets[graph.offsets[walk.topic] : graph.offsets[walk.topic + 1]]:
                if topic != goal:
                    known = _estimate(s, topic)
                    liking = as_preference(known.base + dot(graph.directions[topic], moves))
                    worth = stale(liking, known.mentions) if known.mentions else liking
                    _consider(
                        s,
                        depth,
                        place,
                        walk.slot,
                        topic,
                        worth,
                        known.mentions,
                        walk.margin,
                        walk.stay,
                    )
            _count_mentions(s, depth - 1, place, -1)


def _count_mentions(s: _Search, last: int, place: int, change: int) -> None:
    for depth in range(last, -1, -1):
        walk = s.work.beams[depth, place]
        s.work.topics[walk.topic].mentions += change
        place = walk.parent


def _consider(
    s: _Search,
    depth: int,
    parent: int,
    slot: int,
    topic: int,
    worth: float,
    mentions: int,
    margin: float,
    stay: float,
) -> None:
    """Value the walk that adds `topic`, and keep it if it is among the beam's best."""
    hops: Any = np.int64(s.seen.distances[s.row, topic])
    options = s.options
    if depth + 1 + hops > s.seen.turns_left[s.row] or (depth and hops == MAX_DISTANCE):
        return
    push = 0.0 if mentions else influence_of(s.traits, worth)
    margin += push * _estimate(s, topic).similarity
    rank = margin + options.liking_bonus * (worth - NEUTRAL) - options.hop_cost * hops
    beam, size = s.work.beams[depth], s.work.sizes[depth]
    is_kept = size < len(beam) or rank > beam[size - 1].rank
    if is_kept or depth == 0:
        stay *= 1 - leaving_chance(s.traits, worth)
        on_the_way = (1 - s.traits.leaving) ** (hops - 1)
        _record(s, slot, stay * on_the_way, margin, depth + 1 + hops)
    if is_kept:
        place = min(size, len(beam) - 1)
        s.work.sizes[depth] = place + 1
        while place and beam[place - 1].rank < rank:
            beam[place] = beam[place - 1]
            place -= 1
        walk = beam[place]
        walk.topic, walk.parent, walk.slot = topic, parent, slot
        walk.push, walk.margin, walk.stay, walk.rank = push, margin, stay, rank


def _record(s: _Search, slot: int, stay: float, margin: float, turns: int) -> None:
    plan = s.plans[slot]
    if stay > plan[PLAN.value]:
        deviation = np.float64(s.seen.acceptance[s.row, GOAL.deviation])
        z = max(margin / max(deviation, 0.01), -20.0)
        value = stay / (1 + math.exp(-_LOGISTIC * z))
        if value > plan[PLAN.value]:
            plan[PLAN.value], plan[PLAN.margin], plan[PLAN.turns] = value, margin, turns
