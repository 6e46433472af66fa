"""The arrays that a batch's step returns, and Gymnasium's `info` of them."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from proactive_gym.rules.constants import (
    CANDIDATE_COLUMNS,
    FLAGS,
    INVALID_ACTION,
    SATISFACTION,
    SATISFACTION_GAIN,
    VALUES,
)
from proactive_gym.rules.state import Output, new_output

# One kept array keeps its block alive, so blocks are small.
_BLOCK_BYTES, _BLOCK_STEPS = 2**18, 64


def as_info(
    mask: np.ndarray, present: np.ndarray, flags: Any, values: Any, can_refuse: bool
) -> dict[str, Any]:
    """Beside each key, `_key` says which members it holds for. A loop would take twice as long."""
    _, invalid, derailed, quits, success, refused = flags
    _, satisfaction, completion, for_satisfaction, for_distance, for_ending, _ = values
    info = {
        "_action_mask": present,
        "_invalid_action": present,
        "_user_derailed": present,
        "_user_quit": present,
        "_is_success": present,
        "_satisfaction": present,
        "_goal_completion": present,
        "_reward_satisfaction": present,
        "_reward_distance": present,
        "_reward_ending": present,
        "action_mask": mask,
        "invalid_action": invalid,
        "user_derailed": derailed,
        "user_quit": quits,
        "is_success": success,
        "satisfaction": satisfaction,
        "goal_completion": completion,
        "reward_satisfaction": for_satisfaction,
        "reward_distance": for_distance,
        "reward_ending": for_ending,
    }
    if can_refuse:
        info["goal_refused"], info["_goal_refused"] = refused, present
    return info


def member_infos(out: Output, blank: dict[str, Any]) -> list[dict[str, Any]]:
    """A single environment's info for each member, from a `blank` one whose flags are all False.

    Copying a dict takes a fraction of the time of building one.
    """
    infos = list(map(dict.copy, repeat(blank, len(out.action_mask))))
    columns = [out.action_mask.copy(), *out.values[SATISFACTION:SATISFACTION_GAIN].tolist()]
    for key, column in zip(("action_mask", *VALUES[SATISFACTION:]), columns):  # noqa: B905
        for info, value in zip(infos, column):  # noqa: B905
            info[key] = value
    flags, members = out.flags[INVALID_ACTION:].nonzero()
    for flag, member in zip(flags.tolist(), members.tolist()):  # noqa: B905
        infos[member][FLAGS[INVALID_ACTION + flag]] = True
    return infos


class OutputPool:
    """New arrays for each step, cut from blocks, which in a small batch is much the quicker way.

    An item has an `Output`, its flags and its values row by row, and two rows: False, and True.
    No memory is handed out twice, so callers may keep or change what they get.
    """

    def __init__(self, size: int, n_slots: int) -> None:
        self._shape = size, n_slots
        self.ready: Iterator[tuple[Any, ...]] = iter(())

    def __reduce__(self) -> tuple[type, tuple]:
        return OutputPool, self._shape  # In a copy, the rows would no longer be their `Output`'s.

    def refill(self) -> tuple[Any, ...]:
        """Start another block, and return its first item."""
        size, n_slots = self._shape
        steps = _BLOCK_BYTES // (size * n_slots * 4 * len(CANDIDATE_COLUMNS))
        if steps < 4:  # Cutting up so short a block would take longer.
            out = new_output(size, n_slots)
            return out, out.flags, out.values, np.zeros(size, np.bool_), np.ones(size, np.bool_)
        steps = min(steps, _BLOCK_STEPS)
        block = new_output(size, n_slots, (steps,))
        self.ready = zip(  # noqa: B905
            map(tuple.__new__, repeat(Output), zip(*block)),  # noqa: B905
            zip(*block.flags.swapaxes(0, 1)),  # noqa: B905
            zip(*block.values.swapaxes(0, 1)),  # noqa: B905
            np.zeros((steps, size), np.bool_),
            np.ones((steps, size), np.bool_),
        )
        return next(self.ready)
