"""One dialogue of a batch, as every rule is handed it, and what can be looked up in it."""

from typing import NamedTuple

import numpy as np

from proactive_gym.backend.operations import Number
from proactive_gym.rules.constants import NOTHING
from proactive_gym.rules.state import Record, Rules, Scratch, Shard, WorldArrays


class Dialogue(NamedTuple):
    """Views of one member's rows of `State`. The rules call it `d`."""

    world: WorldArrays
    rules: Rules
    traits: Record  # The fields of `SimulatedUser`.
    scratch: Scratch
    now: Record  # The fields of DIALOGUE.
    turns: np.ndarray
    slots: np.ndarray
    taste: np.ndarray
    estimate: np.ndarray
    influence: np.ndarray
    known_influence: np.ndarray  # Noise in what is revealed makes it differ from the true one.
    basis: np.ndarray
    mentions: np.ndarray
    index_offset: int


def open_dialogue(shard: Shard, i: int) -> Dialogue:
    """Member `i`'s dialogue. It is valid until the shard's next one is opened.

    The members share one index from topics to mentions. Each adds a larger offset to its entries,
    so that those of earlier ones needn't be cleared. The last element keeps the offset.
    """
    state, index = shard.state, shard.scratch.mention_index
    index[-1] += state.mentions.shape[1]
    d = Dialogue(
        shard.world,
        shard.rules,
        shard.rules.traits,
        shard.scratch,
        state.dialogues[i],
        state.turns[i],
        state.slots[i],
        state.taste[i],
        state.estimate[i],
        state.influences[i, 0],
        state.influences[i, 1],
        state.basis[i],
        state.mentions[i],
        index[-1],
    )
    for entry in range(1, d.now.n_mentioned + 1):
        index[d.mentions[entry].topic] = d.index_offset + entry
    return d


def neighbours(d: Dialogue, topic: Number) -> np.ndarray:
    """In ascending order."""
    return d.world.targets[d.world.offsets[topic] : d.world.offsets[topic + 1]]


def goal_distances(d: Dialogue) -> np.ndarray:
    """Eq. 1: the soft distance from every topic to the goal, as uint8."""
    if d.now.goal_row >= 0:
        return d.world.distances[d.now.goal_row]
    return d.world.other_distances[~d.now.goal_row]


def distance(d: Dialogue, topic: Number) -> Number:
    return np.int64(goal_distances(d)[topic])


def candidates(d: Dialogue) -> np.ndarray:
    return d.slots[: d.now.n_slots]


def mentioned(d: Dialogue) -> np.ndarray:
    """A MENTION for each topic that either side has named, and for the start."""
    return d.mentions[1 : d.now.n_mentioned + 1]


def mention_of(d: Dialogue, topic: Number) -> Record:
    """The MENTION of `topic`. If it hasn't come up, a blank one that must not be changed."""
    return d.mentions[max(d.scratch.mention_index[topic] - d.index_offset, 0)]


def add_mention(d: Dialogue, topic: Number) -> None:
    if mention_of(d, topic).count == 0:
        d.now.n_mentioned += 1
        d.scratch.mention_index[topic] = d.index_offset + d.now.n_mentioned
        new = d.mentions[d.now.n_mentioned]
        new.topic, new.count, new.revealed, new.shown = topic, 0, NOTHING, NOTHING
        new.moved = 0
    mention_of(d, topic).count += 1


def clear_mentions(d: Dialogue) -> None:
    for mention in mentioned(d):
        d.scratch.mention_index[mention.topic] = 0
    d.now.n_mentioned = 0
