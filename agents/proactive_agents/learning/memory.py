"""Stored observations that take room for their filled slots only."""

from collections.abc import Iterable

import numpy as np
from gymnasium import spaces

from proactive_agents.agent import SLOT_KEYS, Batch


class ObservationStore:
    """`size` observations, by row. With every neighbour listed, nearly all slots are padding."""

    def __init__(self, size: int, space: spaces.Dict, keys: Iterable[str]) -> None:
        kept = [key for key in keys if key != "action_mask"]
        self.counts = np.zeros(size, np.int64)
        self.ragged = {key: np.empty(size, object) for key in kept if key in SLOT_KEYS}
        self.fixed = {
            key: np.zeros((size, *(space[key].shape or ())), space[key].dtype)
            for key in kept
            if key not in SLOT_KEYS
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
        """The observations, as wide as the fullest of them, padded with zeros."""
        counts = self.counts[rows]
        filled = np.arange(counts.max()) < counts[:, None]
        batch = {key: store[rows] for key, store in self.fixed.items()}
        batch["action_mask"] = filled.astype(np.int8)
        for key, store in self.ragged.items():
            slots = np.concatenate(list(store[rows]))
            batch[key] = np.zeros(filled.shape + slots.shape[1:], slots.dtype)
            batch[key][filled] = slots
        return batch
