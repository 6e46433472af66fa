"""Stored observations that take room for their filled slots only."""

from collections.abc import Iterable

import numpy as np
from gymnasium import spaces

from proactive_agents.agent import Batch
from proactive_gym.settings import SLOT_KEYS

_NARROW = 32  # Up to this many slots, the padding costs less than leaving it out.


class ObservationStore:
    """`size` observations, by row. With every neighbour listed, nearly all slots are padding."""

    def __init__(self, size: int, space: spaces.Dict, keys: Iterable[str]) -> None:
        kept = [key for key in keys if key != "action_mask"]
        self.counts = np.zeros(size, np.int64)
        narrow = (space["action_mask"].shape or (0,))[0] <= _NARROW
        self.ragged = {k: np.empty(size, object) for k in kept if k in SLOT_KEYS and not narrow}
        self.fixed = {
            key: np.zeros((size, *(space[key].shape or ())), space[key].dtype)
            for key in kept
            if key not in self.ragged
        }

    def put(self, rows: np.ndarray, batch: Batch) -> None:
        counts = np.count_nonzero(batch["action_mask"], axis=1)
        self.counts[rows] = counts
        for key, store in self.fixed.items():
            store[rows] = batch[key]
        for key, store in self.ragged.items():
            for row, slots, count in zip(rows, batch[key], counts, strict=True):
                store[row] = slots[:count].copy()

    def get(self, rows: np.ndarray) -> Batch:
        """The observations, as wide as the fullest of them."""
        counts = self.counts[rows]
        filled = np.arange(counts.max()) < counts[:, None]
        batch = {
            key: store[rows, : filled.shape[1]] if key in SLOT_KEYS else store[rows]
            for key, store in self.fixed.items()
        }
        batch["action_mask"] = filled.astype(np.int8)
        for key, store in self.ragged.items():
            slots = np.concatenate(list(store[rows]))
            batch[key] = np.zeros(filled.shape + slots.shape[1:], slots.dtype)
            batch[key][filled] = slots
        return batch
