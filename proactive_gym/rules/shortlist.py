"""The topics on offer this turn, and what the agent is told about them."""

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.constants import NEUTRAL
from proactive_gym.rules.estimate import estimated, known_or, recall
from proactive_gym.rules.graph import goal_distances, neighbours, project
from proactive_gym.rules.simd import LANES, largest_below
from proactive_gym.rules.state import Graph, Output, Scratch, State
from proactive_gym.rules.streams import SHUFFLES, below, draw_bits, scramble
from proactive_gym.worlds import MAX_DISTANCE

_TOP = 2**62
_PER_HOP = np.float32(1 / MAX_DISTANCE)


@rule
def _shares(closer: int, level: int, further: int, n_slots: int) -> tuple[int, int, int]:
    """How many slots each class gets, when classes of these sizes fill them in turn."""
    a = b = c = 0
    while a + b + c < n_slots:
        a += a < closer
        b += (b < level) & (a + b + c < n_slots)
        c += (c < further) & (a + b + c < n_slots)
    return a, b, c


@rule
def _rank(
    graph: Graph, state: State, scratch: Scratch, i: int, options: np.ndarray, place: int
) -> tuple[int, int, int]:
    """Sort `options` into the three classes' rows of `scratch.keys`, and count each.

    From its high bits down, a key holds the estimated preference, a random number that breaks
    ties, and under the mask `place` the option's position.
    """
    dialogue, scores = state.dialogues[i], scratch.scores
    project(graph, options, state.estimate[i], scores)
    for j in range(len(options)):
        scratch.revealed[j] = recall(state, scratch, i, options[j]).revealed

    distances = goal_distances(graph, dialogue)
    here, salt = distances[dialogue.current], draw_bits(dialogue.streams, SHUFFLES)
    keys = scratch.keys[3]
    for j in range(len(options)):
        grade = np.int64(np.int32(known_or(scratch.revealed[j], scores[j]) * np.float32(2**24)))
        keys[j] = _TOP // 2 | grade << 36 | np.int64(scramble(salt, options[j])) << 4 & ~place | j
    closer = level = further = np.uint32(0)
    for j in range(len(options)):
        distance = distances[np.uint32(options[j])]
        # Written to all three and kept by one, since a branch here would often be mispredicted.
        scratch.keys[0, closer] = scratch.keys[1, level] = scratch.keys[2, further] = keys[j]
        closer += np.uint32(distance < here)
        level += np.uint32(distance == here)
        further += np.uint32(distance > here)
    return np.int64(closer), np.int64(level), np.int64(further)


@rule
def _select(graph: Graph, state: State, scratch: Scratch, i: int, options: np.ndarray) -> None:
    """Fill the slots with the best-liked of the closer, the level and the further `options`."""
    place = len(options)
    for shift in (1, 2, 4, 8, 16):
        place |= place >> shift
    sizes = _rank(graph, state, scratch, i, options, place)
    shares = _shares(sizes[0], sizes[1], sizes[2], state.slots.shape[1])
    filled = 0
    for kind in range(3):
        for j in range(LANES):
            scratch.keys[kind, np.uint64(sizes[kind] + j)] = 0
        keys, key = scratch.keys[kind, : sizes[kind] + LANES - 1], _TOP
        for _ in range(shares[kind]):
            key = largest_below(keys, key)
            state.slots[i, filled] = options[key & place]
            filled += 1


@rule
def offer(graph: Graph, state: State, scratch: Scratch, i: int) -> None:
    """Draw up the shortlist, in random order so that a slot's number says nothing."""
    dialogue, slots = state.dialogues[i], state.slots[i]
    options = neighbours(graph, dialogue.current)
    dialogue.n_slots = min(len(options), len(slots))
    if len(options) > len(slots):
        _select(graph, state, scratch, i, options)
    else:
        for j in range(len(options)):
            slots[j] = options[j]
    for j in range(1, dialogue.n_slots):
        other = below(dialogue.streams, SHUFFLES, j + 1)
        slots[j], slots[other] = slots[other], slots[j]


@rule
def describe(graph: Graph, state: State, scratch: Scratch, out: Output, i: int) -> None:
    """Write the observation, in the order of CANDIDATE_COLUMNS and DIALOGUE_COLUMNS."""
    dialogue = state.dialogues[i]
    distances = goal_distances(graph, dialogue)
    here = np.float32(distances[dialogue.current])
    mask, rows, topics = out.action_mask[i], out.candidates[i], state.slots[i, : dialogue.n_slots]
    for slot in range(len(mask)):
        mask[slot] = slot < len(topics)
    cells = rows.reshape(rows.size)
    for cell in range(len(cells)):
        cells[cell] = 0

    project(graph, topics, state.estimate[i], scratch.scores)
    for slot in range(len(topics)):
        topic, row = np.uint32(topics[slot]), rows[slot]
        entry, distance = recall(state, scratch, i, topic), np.float32(distances[topic])
        row[0] = min(distance * _PER_HOP, np.float32(1))
        row[1] = here - distance
        row[2] = known_or(entry.revealed, scratch.scores[slot])
        row[3] = np.float32(entry.count) / np.float32(entry.count + 1)
        row[4] = topic == dialogue.goal
        row[5] = graph.log_degrees[np.uint64(graph.offsets[topic + 1] - graph.offsets[topic])]

    row = out.dialogue[i]
    row[0] = dialogue.turn / state.turns.shape[1]
    row[1] = min(here * _PER_HOP, np.float32(1))
    row[2] = dialogue.revealed_sum / dialogue.turn if dialogue.turn else NEUTRAL
    row[3] = estimated(graph, state, scratch, i, dialogue.goal)
