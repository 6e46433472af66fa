"""Reads the topics out of one observation that has their ids."""

from collections.abc import Mapping
from typing import Any

from proactive_gym.rules.constants import NOTHING, TURN_WIDTH
from proactive_gym.text.conversations import Said

NEEDS_IDS = "a text view needs the topics' ids: make the environment with topic_ids=True"

Observation = Mapping[str, Any]


def options_in(observation: Observation) -> list[int]:
    """The topics in the filled slots, which come first."""
    if "candidate_ids" not in observation:
        raise ValueError(NEEDS_IDS)
    ids = observation["candidate_ids"].tolist()
    return ids[: ids.index(NOTHING)] if ids[-1] == NOTHING else ids


def turns_in(observation: Observation, first: int = 0) -> list[Said]:
    """What was said on each turn, from the `first` on."""
    ids, likings = observation["history_ids"].tolist(), observation["history_preferences"].tolist()
    turns = []
    for start in range(first * TURN_WIDTH, len(ids), TURN_WIDTH):
        if ids[start] == NOTHING:
            break
        places = range(start, start + TURN_WIDTH)
        turns.append([(ids[at], likings[at]) for at in places if ids[at] != NOTHING])
    return turns
