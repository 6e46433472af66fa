"""`topic_ids=True`: the candidates' ids and all that has been said, with nothing hidden in it."""

import numpy as np

from proactive_gym.backend import Kernel
from proactive_gym.features import Key, OptionalObservation, Sizes
from proactive_gym.rules.constants import NOTHING, TURN_WIDTH
from proactive_gym.rules.state import Shard


def keys(sizes: Sizes) -> dict[str, Key]:
    last, history = sizes.topics - 1, (TURN_WIDTH * sizes.turns,)
    return {
        "candidate_ids": Key(NOTHING, last, dtype=np.int32, per_slot=True),
        **dict.fromkeys(("start_id", "current_id", "goal_id"), Key(0, last, (1,), np.int32)),
        "history_ids": Key(NOTHING, last, history, np.int32),
        "history_preferences": Key(NOTHING, 1, history),
    }


@Kernel
def write(
    shard: Shard,
    workspace: None,
    skipped: np.ndarray,
    candidates: np.ndarray,
    start: np.ndarray,
    current: np.ndarray,
    goal: np.ndarray,
    topics: np.ndarray,
    revealed: np.ndarray,
) -> None:
    state = shard.state
    for i in range(shard.first, shard.last):
        now = state.dialogues[i]
        for slot in range(candidates.shape[1]):
            candidates[i, slot] = state.slots[i, slot] if slot < now.n_slots else NOTHING
        start[i, 0], current[i, 0], goal[i, 0] = now.start, now.current, now.goal
        topics[i], revealed[i] = NOTHING, NOTHING
        for t in range(now.turn):
            turn = state.turns[i, t]
            for j in range(TURN_WIDTH):
                is_named = j < turn.n_topics
                topics[i, t * TURN_WIDTH + j] = turn.topics[j] if is_named else NOTHING
                revealed[i, t * TURN_WIDTH + j] = turn.revealed[j] if is_named else NOTHING


OBSERVATION = OptionalObservation("ids", keys, write)
