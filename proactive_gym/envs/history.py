"""Reads a dialogue back from an observation, and refuses one that this world couldn't give."""

from typing import NamedTuple

import numpy as np

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import Observation, raw_state
from proactive_gym.rules.constants import NOTHING, TURN_WIDTH
from proactive_gym.worlds import World

FOREIGN = (
    "The observation is from another world, max_candidates, max_turns or repeats, or was altered"
)
_HISTORY_KEYS = ("history_ids", "history_preferences")
_ID_KEYS = ("start_id", "current_id", "goal_id", "candidate_ids", "history_ids")


class History(NamedTuple):
    start: int
    goal: int
    slots: np.ndarray  # The filled ones.
    # Arrays of turns by TURN_WIDTH.
    topics: np.ndarray
    revealed: np.ndarray
    candidates: np.ndarray | None = None  # As observed, to check a fork against.


def own_history(batch: Dialogues) -> History:
    """That of a single environment's dialogue, which needs no checking."""
    seen, row = raw_state(batch), batch.state.dialogues[0]
    topics, revealed = (seen[key].reshape(-1, TURN_WIDTH)[: row["turn"]] for key in _HISTORY_KEYS)
    start, slots = int(row["start"]), seen["candidate_ids"][0, : row["n_slots"]]
    return History(start, int(row["goal"]), slots, topics, revealed.astype(np.float64))


def read_history(like: Dialogues, seen: Observation) -> History:
    keys = (*_ID_KEYS, "history_preferences")
    if any(key not in seen or np.ndim(seen[key]) != 1 for key in keys):
        raise ValueError("Forking needs one observation, from an environment with topic_ids=True")
    # Copies, so that what is checked is what is used.
    *ids, revealed = (np.array(seen[key]) for key in keys)
    width = TURN_WIDTH * like.settings.max_turns
    _require([*map(len, ids), len(revealed)] == [1, 1, 1, like.n_slots, width, width], "its shapes")
    every = np.concatenate(ids)
    in_world = every.min() >= NOTHING and every.max() < like.setup.world.n_topics
    _require(every.dtype.kind == "i" and in_world and every[:3].min() >= 0, "its topic ids")

    start, current, goal = every[:3].tolist()
    topics = ids[4].reshape(-1, TURN_WIDTH)
    played = np.count_nonzero(topics[:, 0] != NOTHING)
    _require((topics[played:] == NOTHING).all(), "its history")
    topics, revealed = topics[:played], revealed.reshape(-1, TURN_WIDTH)[:played].astype(np.float64)
    _require(_follow(like.setup.world, start, topics) == current, "its history")
    if played == like.settings.max_turns or goal == start or (topics == goal).any():
        raise ValueError("The observation's dialogue has ended, so there is nothing to fork")

    told = topics != NOTHING
    told[:, 0] &= ~told[:, 1]
    fitting = np.where(told, (revealed >= 0) & (revealed <= 1), revealed == NOTHING)
    _require(fitting.all(), "its preferences")
    neighbours = like.setup.world.neighbours(current)
    slots = ids[3][: len(neighbours)]
    offered = len(set(slots.tolist()).intersection(neighbours.tolist())) == len(slots)
    _require(offered and (ids[3][len(slots) :] == NOTHING).all(), "its candidates")
    topics = topics.astype(np.int32)  # The kernel takes no other type.
    return History(start, goal, slots, topics, revealed, seen.get("candidates"))


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{FOREIGN}: {what} can't be this environment's")


def _follow(world: World, current: int, topics: np.ndarray) -> int | None:
    """Where these turns lead, or None if they break the rules."""
    for turn in topics.tolist():
        said = turn[: TURN_WIDTH - turn.count(NOTHING)]
        if (
            NOTHING in said
            or len(set(said)) < len(said)
            or turn[0] not in world.neighbours(current)
        ):
            return None
        current = said[-1]
    return current
