"""What goes beyond the default observation: a module for each optional one, and for forks.

An optional observation's module is named after its setting, and defines `OBSERVATION`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.backend import Kernel
from proactive_gym.rules.state import WorldArrays
from proactive_gym.worlds import World


class Sizes(NamedTuple):
    """What an observation's shapes and limits may depend on. Of several worlds, the largest."""

    turns: int = 1
    topics: int = 1
    relations: int = 1
    dimensions: int = 1


class Key(NamedTuple):
    """The space of one key of the observation."""

    low: float
    high: float
    shape: tuple[int, ...] = ()
    dtype: Any = np.float32
    per_slot: bool = False  # Whether `shape` is that of each slot's row.

    def full_shape(self, n_slots: int) -> tuple[int, ...]:
        return (n_slots, *self.shape) if self.per_slot else self.shape


class OptionalObservation(NamedTuple):
    """Spaces, batches, limits, leaderboards and `evaluate` all work from this."""

    label: str  # What a leaderboard calls it.
    keys: Callable[[Sizes], dict[str, Key]]
    # Takes a `Shard`, its workspace, whether each member may be skipped, and an array for each key
    # with a row for each member. It must write every number of the rows that it doesn't skip.
    write: Kernel
    # Makes a named tuple of what else `write` needs. Each shard gets its own.
    workspace: Callable[[World, WorldArrays], tuple] | None = None
    cost: int = 0  # In default steps, roughly. It decides how many members are worth a thread.
