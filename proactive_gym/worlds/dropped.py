"""The record of what a build left out, compressed because it can run to millions of rows."""

import gzip
import io
import json
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_BATCH = 4096
_MAX_TEXT = 500


class Dropped(NamedTuple):
    kind: str  # "topic", "row" or "pair"
    place: str  # where in the input, such as "triples line 7"; empty for a topic
    text: str  # its first 500 characters
    reason: str


class DropLog:
    def __init__(self) -> None:
        self.caveats: list[str] = []  # what the user should hear of without asking
        self._packed = bytearray()  # Gzip streams, one after the other, are one.
        self._pending: list[tuple[str, str, str, str]] = []

    def add(self, kind: str, place: str, text: str, reason: str) -> None:
        self._pending.append((kind, place, text[:_MAX_TEXT], reason))
        if len(self._pending) == _BATCH:
            self._flush()

    def finish(self) -> np.ndarray:
        self._flush()
        return np.frombuffer(self._packed, np.uint8)

    def _flush(self) -> None:
        self._packed += gzip.compress(json.dumps(self._pending).encode() + b"\n", 1, mtime=0)
        self._pending.clear()


def read_dropped(packed: np.ndarray) -> Iterator[Dropped]:
    with gzip.open(io.BytesIO(packed.tobytes())) as file:
        for line in file:
            yield from map(Dropped._make, json.loads(line))
