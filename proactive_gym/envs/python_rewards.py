"""Lets a reward written in Python replace the built-in one."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from proactive_gym.backend import Kernel
from proactive_gym.rewards import Outcome, over_arrays
from proactive_gym.rules.commands import REPLIED
from proactive_gym.rules.constants import (
    MAX_USER_TOPICS,
    NOTHING,
    QUIT,
    REWARD,
    SUCCESS,
    UNFINISHED,
)
from proactive_gym.rules.dialogue import goal_distances, open_dialogue
from proactive_gym.rules.satisfaction import satisfaction
from proactive_gym.rules.state import Output, Shard
from proactive_gym.utils import checks

_RESULT = "The reward function's result"
_NUMBERS = {float, int, np.float64, np.float32}
_new = tuple.__new__

# The fields of `Outcome`, with the user's topics padded by NOTHING.
_OUTCOME = np.dtype(
    [
        ("turn", np.int32),
        ("topic", np.int32),
        *((f"user_topic_{j}", np.int32) for j in range(MAX_USER_TOPICS)),
        ("is_repeat", np.bool_),
        ("satisfaction", np.float64),
        ("previous_satisfaction", np.float64),
        ("distance", np.int32),
        ("previous_distance", np.int32),
        ("is_success", np.bool_),
        ("user_quit", np.bool_),
        ("terminated", np.bool_),
        ("default_reward", np.float64),
    ],
    align=True,
)


@Kernel
def _list_outcomes(
    shard: Shard, commands: np.ndarray, outcomes: np.ndarray, members: np.ndarray, count: int
) -> int:
    """From row `count` on, list the members that `commands` made play, and their turns."""
    for i in range(shard.first, shard.last):
        d = open_dialogue(shard, i)
        if (commands[i] < 0 and commands[i] != REPLIED) or d.now.turn == 0:
            continue
        row, earlier = outcomes[count], d.now.turn - 1
        members[count], turn, previous, total = i, d.turns[earlier], d.now.start, 0.0
        count += 1
        if earlier:
            before = d.turns[earlier - 1]
            previous, total = before.topics[before.n_topics - 1], before.satisfaction * earlier
        row.turn, row.topic, row.is_repeat = d.now.turn, turn.topics[0], turn.earlier_mentions > 0
        row.user_topic_0 = turn.topics[1] if turn.n_topics > 1 else NOTHING
        row.user_topic_1 = turn.topics[2] if turn.n_topics > 2 else NOTHING
        row.user_topic_2 = turn.topics[3] if turn.n_topics > 3 else NOTHING
        row.satisfaction, row.default_reward = turn.satisfaction, turn.reward
        row.previous_satisfaction = satisfaction(total, earlier)
        distances = goal_distances(d)
        row.distance, row.previous_distance = distances[d.now.current], distances[previous]
        row.is_success, row.user_quit = d.now.ending == SUCCESS, d.now.ending == QUIT
        row.terminated = d.now.ending != UNFINISHED
    return count


@Kernel
def _replace_rewards(shard: Shard, out: Output, members: np.ndarray, rewards: np.ndarray) -> int:
    """Those that aren't finite are only counted."""
    state, bad = shard.state, 0
    for row in range(len(rewards)):
        i = members[row]
        if np.isfinite(rewards[row]):
            out.values[REWARD, i] = state.turns[i, state.dialogues[i].turn - 1].reward = rewards[
                row
            ]
        else:
            bad += 1
    return bad


class PythonRewards:
    """Unless `reward` is over arrays, each member has its own copy, in case it keeps a state."""

    def __init__(self, reward: Any, size: int, copied: bool) -> None:
        self._over_arrays = isinstance(reward, over_arrays)
        count = 1 if self._over_arrays else size
        self._rewards = [
            copy.deepcopy(reward) if copied or count > 1 else reward for _ in range(count)
        ]
        self._size = size

    def __call__(self, shards: Sequence[Shard], commands: np.ndarray, out: Output) -> None:
        """Replace the rewards of the turns that `commands` have just played."""
        outcomes, members, count = np.empty(self._size, _OUTCOME), np.empty(self._size, np.int64), 0
        for shard in shards:
            count = _list_outcomes.run(shard, commands, outcomes, members, count)
        if not count:
            return
        if self._over_arrays:
            paid = self._ask_once(outcomes[:count])
        else:
            paid = self._ask_each(outcomes.tolist(), members.tolist()[:count])
        if _replace_rewards.run(shards[0], out, members, paid):
            checks.number(_RESULT, paid[~np.isfinite(paid)][0].item())

    def _ask_each(self, rows: list[Any], members: list[int]) -> np.ndarray:
        rewards, paid = self._rewards, []
        for i, row in zip(members, rows, strict=False):
            topics = () if row[2] < 0 else row[2 : 3 if row[3] < 0 else 4 if row[4] < 0 else 5]
            result = rewards[i](_new(Outcome, (row[0], row[1], topics, *row[5:])))
            paid.append(result if type(result) in _NUMBERS else checks.number(_RESULT, result))
        return np.array(paid, np.float64)

    def _ask_once(self, rows: np.ndarray) -> np.ndarray:
        turn, topic, *others = (rows[name] for name in _OUTCOME.names or ())
        outcome = Outcome._make([turn, topic, np.array(others[:3]).T, *others[3:]])
        paid = np.asarray(self._rewards[0](outcome))
        if paid.shape != rows.shape or paid.dtype.kind not in "fiu":
            raise ValueError(
                f"{_RESULT} must be {len(rows)} numbers, not {paid.dtype} of shape {paid.shape}"
            )
        return paid.astype(np.float64)
