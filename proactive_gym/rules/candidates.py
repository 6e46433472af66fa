"""The topics on offer this turn, and what the agent is told about them."""

import numpy as np

from proactive_gym.backend import top_k
from proactive_gym.backend.streams import draw_bits, integer_below
from proactive_gym.rules.constants import CANDIDATE, NOW, SHUFFLE_STREAM
from proactive_gym.rules.dialogue import (
    Dialogue,
    candidates,
    goal_distances,
    mention_of,
    neighbours,
)
from proactive_gym.rules.estimate import (
    estimated_preference,
    estimated_preferences,
)
from proactive_gym.rules.satisfaction import satisfaction
from proactive_gym.rules.shortcuts import contenders
from proactive_gym.worlds import MAX_DISTANCE

_PER_HOP = np.float32(1 / MAX_DISTANCE)


def offer(d: Dialogue) -> None:
    """Fill the slots with neighbours, in random order so that a slot's number says nothing."""
    options, slots = neighbours(d, d.now.current), d.slots
    d.now.n_slots = min(len(options), len(slots))
    if len(options) > len(slots):
        _shortlist(d, options)
    else:
        for j in range(len(options)):
            slots[j] = options[j]
    for j in range(1, d.now.n_slots):
        other = integer_below(d.now.streams, SHUFFLE_STREAM, j + 1)
        slots[j], slots[other] = slots[other], slots[j]


def _shortlist(d: Dialogue, options: np.ndarray) -> None:
    """The neighbours closer to the goal, as far, and further take turns to add their best."""
    groups = _groups(d, options)
    quotas = _take_turns(groups, len(d.slots))
    ties = draw_bits(d.now.streams, SHUFFLE_STREAM), len(options)
    topics = contenders(d, options, d.world.quantised_embeddings, d.estimate, groups, quotas)
    if len(topics) < len(options):
        groups = _groups(d, topics)
    preferences = estimated_preferences(d, topics, d.scratch.products)
    top_k(topics, preferences, groups, quotas, ties, d.slots, d.scratch.sort_keys)


def _groups(d: Dialogue, topics: np.ndarray) -> np.ndarray:
    """0 for each neighbour that is closer to the goal, 1 if as far, and 2 if further."""
    distances, groups = goal_distances(d), d.scratch.groups[: len(topics)]
    here = np.int64(distances[d.now.current])
    for j in range(len(topics)):
        groups[j] = np.int64(distances[topics[j]]) - here + 1
    return groups


def _take_turns(groups: np.ndarray, n_slots: int) -> tuple[int, int, int]:
    """How many slots each group gets, when each takes one in turn for as long as it can."""
    n_closer = n_further = 0
    for j in range(len(groups)):
        n_closer += groups[j] == 0
        n_further += groups[j] == 2
    n_level = len(groups) - n_closer - n_further
    closer = level = further = 0
    while closer + level + further < n_slots:
        closer += closer < n_closer
        level += (level < n_level) & (closer + level + further < n_slots)
        further += (further < n_further) & (closer + level + further < n_slots)
    return closer, level, further


def describe(d: Dialogue, mask: np.ndarray, rows: np.ndarray, overall: np.ndarray) -> None:
    """Write the observation's `action_mask`, `candidates` and `dialogue`.

    They hold zeros or the last observation, so only the slots that it filled need clearing.
    """
    topics, distances = candidates(d), goal_distances(d)
    here = np.float32(distances[d.now.current])
    mask[: len(topics)] = 1
    slot = len(topics)
    while slot < len(mask) and mask[slot]:
        mask[slot] = 0
        for column in range(len(CANDIDATE)):
            rows[slot, column] = 0
        slot += 1

    preferences = estimated_preferences(d, topics, d.scratch.products)
    for slot in range(len(topics)):
        topic, row = topics[slot], rows[slot]
        distance, count = np.float32(distances[topic]), np.float32(mention_of(d, topic).count)
        row[CANDIDATE.distance] = min(distance * _PER_HOP, np.float32(1))
        row[CANDIDATE.progress] = here - distance
        row[CANDIDATE.preference] = preferences[slot]
        row[CANDIDATE.mentions] = count / (count + np.float32(1))
        row[CANDIDATE.is_goal] = topic == d.now.goal
        degree = d.world.offsets[topic + 1] - d.world.offsets[topic]
        row[CANDIDATE.log_degree] = d.world.log_degrees[degree]

    overall[NOW.turn] = d.now.turn / len(d.turns)
    overall[NOW.distance] = min(here * _PER_HOP, np.float32(1))
    overall[NOW.satisfaction] = satisfaction(d.now.revealed_sum, d.now.turn)
    overall[NOW.goal_preference] = estimated_preference(d, d.now.goal)
