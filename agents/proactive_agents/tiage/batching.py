"""Rows of token ids as batches for a network."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import torch

from proactive_agents.tiage.fitting import device

T = TypeVar("T")
Row = TypeVar("Row")


def padded(rows: Sequence[Sequence[int]], fill: int, *, left: bool = False) -> torch.Tensor:
    return torch.nn.utils.rnn.pad_sequence(
        [torch.tensor(row, dtype=torch.long) for row in rows],
        batch_first=True,
        padding_value=fill,
        padding_side="left" if left else "right",
    ).to(device())


def inputs(rows: Sequence[Sequence[int]], *, left: bool = False) -> dict[str, torch.Tensor]:
    """Token ids as a network's arguments. The padding's id is arbitrary, since it is masked."""
    ids = padded(rows, -1, left=left)
    return {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}


def map_batches(
    function: Callable[[list[Row]], Sequence[T]],
    rows: Sequence[Row],
    length: Callable[[Any], int] = len,
    size: int = 64,
) -> list[T]:
    """`function`'s result for each row, computed on batches of like lengths."""
    order = sorted(range(len(rows)), key=lambda index: length(rows[index]))
    results: dict[int, T] = {}
    with torch.inference_mode():
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            results.update(zip(batch, function([rows[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(rows))]


class Remembering(Generic[Row, T]):
    """`map_batches`, skipping the rows of the call before.

    A conversation is scored again after every turn, and only its last rows are new.
    """

    def __init__(
        self, function: Callable[[list[Row]], Sequence[T]], length: Callable[[Any], int] = len
    ) -> None:
        self.function, self.length = function, length
        self.results: dict[Row, T] = {}

    def __call__(self, rows: Sequence[Row]) -> list[T]:
        known = {row: self.results[row] for row in rows if row in self.results}
        new = [row for row in dict.fromkeys(rows) if row not in known]
        known.update(zip(new, map_batches(self.function, new, self.length), strict=True))
        self.results = known
        return [known[row] for row in rows]
