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
    ids, likings, turns = observation["history_ids"], observation["history_preferences"], []
    for start in range(first * TURN_WIDTH, len(ids), TURN_WIDTH):
        topics = ids[start : start + TURN_WIDTH].tolist()
        if topics[0] == NOTHING:
            break
        end = start + TURN_WIDTH - topics.count(NOTHING)
        turns.append([*zip(topics, likings[start:end].tolist(), strict=False)])
    return turns
