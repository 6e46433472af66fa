"""The state of an unfinished training, in one file. It goes when the training ends."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from proactive_gym.utils.files import write_bytes
from proactive_gym.utils.records import Format

FILE = "checkpoint.safetensors"
_FORMAT = Format(1, "delete it")
Arrays = Mapping[str, np.ndarray]


class Checkpoint(NamedTuple):
    progress: dict[str, Any]
    weights: Arrays
    best_weights: Arrays
    extra: Arrays


def save(folder: Path, identity: str, checkpoint: Checkpoint) -> None:
    arrays = {
        f"{part}/{name}": np.array(value, order="C")
        for part in Checkpoint._fields[1:]
        for name, value in getattr(checkpoint, part).items()
    }
    record = _FORMAT.text({"identity": identity, "progress": checkpoint.progress})
    write_bytes(folder / FILE, safetensors.numpy.save(arrays, {"record": record}))


def load(folder: Path, identity: str) -> Checkpoint | str:
    """The checkpoint in `folder`, or why this training can't go on from it."""
    try:
        with safetensors.safe_open(folder / FILE, "numpy") as file:
            record = _FORMAT.check(json.loads(file.metadata()["record"]), folder / FILE)
            parts: dict[str, dict] = {part: {} for part in Checkpoint._fields[1:]}
            for key in file.keys():  # noqa: SIM118
                part, _, name = key.partition("/")
                parts[part][name] = file.get_tensor(key)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError):
        return "its checkpoint can't be read"
    if record["identity"] != identity:
        return "its checkpoint is of other code, options or settings"
    return Checkpoint(record["progress"], **parts)
