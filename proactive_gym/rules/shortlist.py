"""The topics on offer this turn, and what the agent is told about them."""

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.constants import CANDIDATE, NEUTRAL, NOW
from proactive_gym.rules.estimate import estimated, known_or, recall
from proactive_gym.rules.graph import goal_distances, neighbours
from proactive_gym.rules.products import project
from proactive_gym.rules.scratch import Scratch
from proactive_gym.rules.selection import select
from proactive_gym.rules.simd import flat
from proactive_gym.rules.state import Graph, Output, State
from proactive_gym.rules.streams import SHUFFLES, below
from proactive_gym.worlds import MAX_DISTANCE

_PER_HOP = np.float32(1 / MAX_DISTANCE)


@rule
def offer(graph: Graph, state: State, scratch: Scratch, i: int) -> None:
    """Draw up the shortlist, in random order so that a slot's number says nothing."""
    dialogue, slots = state.dialogues[i], state.slots[i]
    options = neighbours(graph, dialogue.current)
    dialogue.n_slots = min(len(options), len(slots))
    if len(options) > len(slots):
        select(graph, state, scratch, i, options)
    else:
        for j in range(len(options)):
            slots[j] = options[j]
    for j in range(1, dialogue.n_slots):
        other = below(dialogue.streams, SHUFFLES, j + 1)
        slots[j], slots[other] = slots[other], slots[j]


@rule
def describe(graph: Graph, state: State, scratch: Scratch, out: Output, i: int) -> None:
    """Write the observation."""
    dialogue = state.dialogues[i]
    distances = goal_distances(graph, dialogue)
    here = np.float32(distances[dialogue.current])
    mask, rows, topics = out.action_mask[i], out.candidates[i], state.slots[i, : dialogue.n_slots]
    for slot in range(len(mask)):
        mask[slot] = slot < len(topics)
    cells = flat(rows)
    for cell in range(len(cells)):
        cells[cell] = 0

    project(graph.embeddings, topics, state.estimate[i], scratch.scores)
    for slot in range(len(topics)):
        topic, row = np.uint32(topics[slot]), rows[slot]
        entry, distance = recall(state, scratch, i, topic), np.float32(distances[topic])
        row[CANDIDATE.distance] = min(distance * _PER_HOP, np.float32(1))
        row[CANDIDATE.progress] = here - distance
        row[CANDIDATE.preference] = known_or(entry.shown, scratch.scores[slot])
        row[CANDIDATE.mentions] = np.float32(entry.count) / np.float32(entry.count + 1)
        row[CANDIDATE.is_goal] = topic == dialogue.goal
        row[CANDIDATE.log_degree] = graph.log_degrees[
            np.uint64(graph.offsets[topic + 1] - graph.offsets[topic])
        ]

    row = out.dialogue[i]
    row[NOW.turn] = dialogue.turn / state.turns.shape[1]
    row[NOW.distance] = min(here * _PER_HOP, np.float32(1))
    row[NOW.satisfaction] = dialogue.revealed_sum / dialogue.turn if dialogue.turn else NEUTRAL
    row[NOW.goal_preference] = estimated(graph, state, scratch, i, dialogue.goal)
