"""The traits of the persuasion suite: `influence`, `acceptance` and `leaving`.

Influence adds up in a vector: a preference has moved by that vector · the topic's direction.
"""

from typing import Any

import numpy as np

from proactive_gym.backend import axpby, dot
from proactive_gym.backend.operations import Number
from proactive_gym.rules.constants import (
    LEAVING_AFTER_DISLIKE,
    LEAVING_OTHERWISE,
    NEUTRAL,
    NOTHING,
    REFUSED,
    SUCCESS,
)
from proactive_gym.rules.dialogue import Dialogue, mention_of
from proactive_gym.rules.state import Record


def influence_of(traits: Any, preference: Number) -> Number:
    """How far a new topic, liked that much, moves a preference at a cosine of 1."""
    return traits.influence * (preference - NEUTRAL)


def add_influence(d: Dialogue, turn: Record, preferences: np.ndarray, total: np.ndarray) -> None:
    """Add to `total` that of each topic which `turn` has named for the first time, and revealed."""
    for j in range(turn.n_topics if d.traits.influence else 0):
        if mention_of(d, turn.topics[j]).count == 1 and turn.revealed[j] != NOTHING:
            direction = d.world.directions[turn.topics[j]]
            axpby(influence_of(d.traits, preferences[j]), direction, 1.0, total)


def moved_by(d: Dialogue, total: np.ndarray, topic: Number) -> Number:
    """How far the influence in `total` has moved the preference for `topic`."""
    return dot(d.world.directions[topic], total) if d.traits.influence else np.float32(0)


def add_moves(d: Dialogue, total: np.ndarray, topics: np.ndarray, products: np.ndarray) -> None:
    """Add `moved_by` to the product of each of `topics`."""
    for j in range(len(topics) if d.traits.influence else 0):
        products[j] += moved_by(d, total, topics[j])


def verdict_on_goal(traits: Any, goal_preference: Number) -> int:
    return SUCCESS if goal_preference >= traits.acceptance else REFUSED


def leaving_chance(traits: Any, worth: Number) -> Number:
    """After a turn on which the agent's topic had this worth."""
    return traits.leaving * (LEAVING_AFTER_DISLIKE if worth < NEUTRAL else LEAVING_OTHERWISE)
