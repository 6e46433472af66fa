"""Lets a reward written in Python replace the built-in one."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from proactive_gym.rewards import Outcome, over_arrays
from proactive_gym.rules.bundles import Bundle
from proactive_gym.rules.history import OUTCOME, pay, tell_outcomes
from proactive_gym.rules.state import Output
from proactive_gym.utils import checks

_RESULT = "The reward function's result"
_NUMBERS = {float, int, np.float64, np.float32}
_new = tuple.__new__


class Payer:
    """Unless `reward` is over arrays, each member has its own copy, in case it keeps a state."""

    def __init__(self, reward: Any, size: int, copied: bool) -> None:
        self._over_arrays = isinstance(reward, over_arrays)
        count = 1 if self._over_arrays else size
        self._rewards = [
            copy.deepcopy(reward) if copied or count > 1 else reward for _ in range(count)
        ]
        self._size = size

    def __call__(self, lanes: Sequence[Bundle], commands: np.ndarray, out: Output) -> None:
        """Replace the rewards of the turns that `commands` have just played."""
        outcomes, members, count = np.empty(self._size, OUTCOME), np.empty(self._size, np.int64), 0
        for lane in lanes:
            count = tell_outcomes.run(lane, out, commands, outcomes, members, count)
        if not count:
            return
        if self._over_arrays:
            paid = self._ask_once(outcomes[:count])
        else:
            paid = self._ask_each(outcomes.tolist(), members.tolist()[:count])
        if pay.run(lanes[0], out, members, paid):
            checks.number(_RESULT, paid[~np.isfinite(paid)][0].item())

    def _ask_each(self, rows: list[Any], members: list[int]) -> np.ndarray:
        rewards, paid = self._rewards, []
        for i, row in zip(members, rows, strict=False):
            topics = () if row[2] < 0 else row[2 : 3 if row[3] < 0 else 4 if row[4] < 0 else 5]
            result = rewards[i](_new(Outcome, (row[0], row[1], topics, *row[5:])))
            paid.append(result if type(result) in _NUMBERS else checks.number(_RESULT, result))
        return np.array(paid, np.float64)

    def _ask_once(self, rows: np.ndarray) -> np.ndarray:
        turn, topic, *others = (rows[name] for name in OUTCOME.names or ())
        outcome = Outcome._make([turn, topic, np.array(others[:3]).T, *others[3:]])
        paid = np.asarray(self._rewards[0](outcome))
        if paid.shape != rows.shape or paid.dtype.kind not in "fiu":
            raise ValueError(
                f"{_RESULT} must be {len(rows)} numbers, not {paid.dtype} of shape {paid.shape}"
            )
        return paid.astype(np.float64)
