"""`lookahead=True`: what lies past each candidate, and what the turns so far imply.

All of it comes from the public world and the replies. docs/reference/observations.md defines each
column.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from proactive_gym.backend import Kernel, argmax_and_sum, dot, dot_rows
from proactive_gym.backend.arrays import aligned
from proactive_gym.backend.operations import SPARE, Number
from proactive_gym.features import Key, OptionalObservation, Sizes
from proactive_gym.rules.constants import NOTHING, column_indices
from proactive_gym.rules.dialogue import (
    Dialogue,
    candidates,
    distance,
    goal_distances,
    mention_of,
    neighbours,
    open_dialogue,
)
from proactive_gym.rules.estimate import estimated_preference, estimated_preferences, estimated_turn
from proactive_gym.rules.satisfaction import add_turn, satisfaction
from proactive_gym.rules.shortcuts import prefetch_member
from proactive_gym.rules.state import Shard, WorldArrays
from proactive_gym.worlds import MAX_DISTANCE, World

LOOKAHEAD_COLUMNS = (
    "uncertainty",
    "is_revealed",
    "best_next",
    "best_next_progress",
    "mean_next",
    "best_closer",
    "route_preference",
    "likeness_to_next",
    "size_of_next",
    "likeness_to_goal",
)
HINDSIGHT_COLUMNS = (
    "satisfaction",
    "lowest_endured",
    "lowest_accepted",
    "highest_refused",
    "current_preference",
    "best_revealed",
    "goal_uncertainty",
    "world_log_degree",
    "world_likeness",
)
AHEAD, PAST = column_indices(LOOKAHEAD_COLUMNS), column_indices(HINDSIGHT_COLUMNS)
BOUND = 4.0  # Every column is clipped to this, in size.
SAMPLE, SMALL_SAMPLE = 256, 12  # How many neighbours are read, so that hubs cost little more.


class Workspace(NamedTuple):
    log_degree: float
    likeness: float
    # Candidates share neighbours and routes, so each member works these out once a topic.
    estimates: np.ndarray  # By topic, or NOTHING.
    next_hops: np.ndarray  # By topic, the best-liked neighbour closer to the goal, or NOTHING.
    estimated: np.ndarray  # The topics that have an estimate,
    n_estimated: np.ndarray  # and how many they are.
    # By topic, and kept from member to member: likeness_to_next, size_of_next and e·e.
    geometry: np.ndarray
    # Working space.
    topics: np.ndarray
    numbers: np.ndarray


def keys(sizes: Sizes) -> dict[str, Key]:
    return {
        "lookahead": Key(-BOUND, BOUND, (len(LOOKAHEAD_COLUMNS),), per_slot=True),
        "hindsight": Key(-BOUND, BOUND, (len(HINDSIGHT_COLUMNS),)),
    }


def workspace(world: World, arrays: WorldArrays) -> Workspace:
    return Workspace(
        log_degree=math.log(len(world.targets) / world.n_topics) / 10,
        likeness=_bounded(_mean_edge_product(world, arrays.prior.any()) / arrays.variance),
        estimates=np.full(world.n_topics, NOTHING, np.float32),
        next_hops=np.full(world.n_topics, NOTHING, np.int32),
        estimated=np.zeros(world.n_topics + 1, np.uint32),
        n_estimated=aligned((1,), np.int64),
        geometry=np.full((world.n_topics, 3), NOTHING, np.float32),
        topics=np.zeros(world.max_degree + 1, np.uint32),
        numbers=np.zeros(world.n_topics + SPARE, np.float32),
    )


@functools.lru_cache(maxsize=64)  # Forks ask again and again.
def _mean_edge_product(world: World, uses_prior: bool) -> float:
    """The mean dot product of neighbours' embeddings, over evenly spaced edges."""
    vectors = world.prior.factors if world.prior and uses_prior else world.embeddings
    edges = np.linspace(0, len(world.targets) - 1, 2048).astype(np.int64)
    heads = vectors[np.searchsorted(world.offsets, edges, side="right") - 1]
    return float((heads * vectors[world.targets[edges]]).sum(dtype=np.float64)) / len(edges)


@Kernel
def write(
    shard: Shard, work: Workspace, skipped: np.ndarray, lookahead: np.ndarray, hindsight: np.ndarray
) -> None:
    for i in range(shard.first, shard.last):
        if skipped[i]:
            continue
        if i + 1 < shard.last:
            prefetch_member(shard.state, i + 1)
        d, rows = open_dialogue(shard, i), lookahead[i]
        topics = candidates(d)
        rows[len(topics) :] = 0
        _estimate_nearby(d, work)
        for slot in range(len(topics)):
            _describe_next(d, work, topics[slot], rows[slot])
        for slot in range(len(topics)):
            _describe_route(d, work, topics[slot], rows[slot])
        _describe_knowledge(d, work, rows, hindsight[i])
        _look_back(d, hindsight[i])
        hindsight[i, PAST.world_log_degree] = work.log_degree
        hindsight[i, PAST.world_likeness] = work.likeness


def _bounded(value: float) -> float:
    return min(max(value, -BOUND), BOUND)


def _sample(d: Dialogue, topic: Number) -> np.ndarray:
    return neighbours(d, topic)[:SAMPLE]


def _estimate_nearby(d: Dialogue, work: Workspace) -> None:
    """Replace the last member's estimates: of the goal, the candidates and their samples."""
    for topic in work.estimated[: work.n_estimated[0]]:
        work.estimates[topic] = work.next_hops[topic] = NOTHING
    work.estimated[0], work.estimates[d.now.goal] = d.now.goal, 0
    count = _list_new(work, candidates(d), 1)
    for topic in candidates(d):
        count = _list_new(work, _sample(d, topic), count)
    topics, work.n_estimated[0] = work.estimated[:count], count
    found = estimated_preferences(d, topics, work.numbers)
    for j in range(count):
        work.estimates[topics[j]] = found[j]


def _list_new(work: Workspace, topics: np.ndarray, count: int) -> int:
    """Add to the first `count` of `work.estimated` those of `topics` that aren't there yet."""
    for j in range(len(topics)):
        topic = work.estimated[np.uint64(count)] = topics[j]
        count += work.estimates[topic] < 0
        work.estimates[topic] = 0
    return count


def _describe_next(d: Dialogue, work: Workspace, topic: Number, row: np.ndarray) -> None:
    """The candidate's own neighbours."""
    options, geometry = _sample(d, topic), work.geometry[topic]
    best, total = argmax_and_sum(work.estimates, options)
    row[AHEAD.best_next], row[AHEAD.mean_next] = work.estimates[best], total / len(options)
    row[AHEAD.best_next_progress] = distance(d, topic) - distance(d, best)
    if geometry[2] == NOTHING:
        embeddings, few = d.world.embeddings, options[:SMALL_SAMPLE]
        likeness = size = np.float64(0)
        for option in few:
            likeness += dot(embeddings[option], embeddings[topic])
            size += dot(embeddings[option], embeddings[option])
        geometry[0] = _bounded(likeness / len(few) / d.world.variance)
        geometry[1] = _bounded(math.sqrt(size / len(few) / d.world.variance))
        geometry[2] = dot(embeddings[topic], embeddings[topic])
    row[AHEAD.likeness_to_next], row[AHEAD.size_of_next] = geometry[0], geometry[1]


def _describe_route(d: Dialogue, work: Workspace, topic: Number, row: np.ndarray) -> None:
    """The shortest route to the goal that takes the best-liked neighbour on every hop."""
    hops, estimates = distance(d, topic), work.estimates
    if hops in (0, MAX_DISTANCE):
        row[AHEAD.best_closer] = row[AHEAD.route_preference] = estimates[topic]
        return
    total, row[AHEAD.best_closer] = np.float64(0), estimates[d.now.goal]
    for hop in range(hops - 1):
        if work.next_hops[topic] == NOTHING:
            work.next_hops[topic] = _best_closer(d, work, topic)
        topic = np.uint32(work.next_hops[topic])
        total += estimates[topic]
        if hop == 0:
            row[AHEAD.best_closer] = total
    row[AHEAD.route_preference] = (total + estimates[d.now.goal]) / hops


def _best_closer(d: Dialogue, work: Workspace, topic: Number) -> int:
    options = _closer_neighbours(d, work, topic)
    for option in options:
        if work.estimates[option] == NOTHING:
            work.estimates[option] = estimated_preference(d, option)
            work.estimated[work.n_estimated[0]] = option
            work.n_estimated[0] += 1
    return argmax_and_sum(work.estimates, options)[0]


def _closer_neighbours(d: Dialogue, work: Workspace, topic: Number) -> np.ndarray:
    """The first few neighbours that are closer to the goal."""
    options, distances, count = neighbours(d, topic), goal_distances(d), 0
    here = distances[topic]
    for j in range(len(options)):
        work.topics[np.uint64(count)] = options[j]
        count += distances[options[j]] < here
        if count == SMALL_SAMPLE:
            break
    return work.topics[:count]


def _describe_knowledge(d: Dialogue, work: Workspace, rows: np.ndarray, past: np.ndarray) -> None:
    """How well the candidates and the goal are known, and how alike they are."""
    embeddings, products, variances = d.world.embeddings, d.scratch.products, work.numbers
    topics = work.topics[: d.now.n_slots + 1]
    for j in range(d.now.n_slots):
        topics[j], variances[j] = d.slots[j], work.geometry[d.slots[j], 2]
    topics[-1], goal = d.now.goal, embeddings[d.now.goal]
    variances[d.now.n_slots] = dot(goal, goal)
    for k in range(d.now.n_basis):  # eᵀ (I - Σ b bᵀ) e
        dot_rows(embeddings, topics, d.basis[k], products)
        for j in range(len(topics)):
            variances[j] -= products[j] * products[j]
    dot_rows(embeddings, topics, goal, products)
    for slot in range(d.now.n_slots):
        row = rows[slot]
        row[AHEAD.uncertainty] = _uncertainty(d, variances[slot])
        row[AHEAD.is_revealed] = mention_of(d, topics[slot]).revealed != NOTHING
        row[AHEAD.likeness_to_goal] = _bounded(np.float64(products[slot]) / d.world.variance)
    past[PAST.goal_uncertainty] = _uncertainty(d, variances[d.now.n_slots])


def _uncertainty(d: Dialogue, variance: Number) -> float:
    """The estimate's standard deviation, as a share of a typical topic's before any reply."""
    return _bounded(math.sqrt(max(np.float64(variance), 0.0) / d.world.variance))


def _look_back(d: Dialogue, row: np.ndarray) -> None:
    """Estimate US turn by turn. Where the user stayed or derailed hints at their tolerance."""
    total, endured, accepted, refused, best = 0.0, 1.0, 1.0, 0.0, 0.0
    for t in range(d.now.turn):
        turn = d.turns[t]
        preferences = estimated_turn(d, turn)
        on_hearing = satisfaction(add_turn(total, t, preferences[:1]), t + 1)
        if turn.n_topics > 1:
            refused = max(refused, on_hearing)
        else:
            accepted = min(accepted, on_hearing)
        total = add_turn(total, t, preferences)
        endured = min(endured, satisfaction(total, t + 1))
        for j in range(turn.n_topics):
            best = max(best, turn.revealed[j])
    row[PAST.satisfaction] = satisfaction(total, d.now.turn)
    row[PAST.lowest_endured] = endured
    row[PAST.lowest_accepted] = accepted
    row[PAST.highest_refused] = refused
    row[PAST.current_preference] = estimated_preference(d, d.now.current)
    row[PAST.best_revealed] = best


OBSERVATION = OptionalObservation("lookahead", keys, write, workspace, cost=3)
