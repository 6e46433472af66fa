"""A saved run: `agent.json` and `weights.safetensors` in one folder. Nothing is pickled."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

import proactive_gym
from proactive_gym.utils.files import file_digest, write_bytes
from proactive_gym.utils.records import Format

FORMAT = Format(1, "restore it, or train the agent again")
RECORD = "agent.json"
WEIGHTS = "weights.safetensors"
FILES = (RECORD, WEIGHTS)
_FIELDS = {"agent": str, "options": dict, "env_kwargs": dict, "world": dict, "weights_sha256": str}


def is_saved(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def identify(world: proactive_gym.World) -> dict[str, str]:
    return {name: getattr(world, name) for name in ("label", "fingerprint", "embedding_checksum")}


def is_intact(folder: Path) -> bool:
    try:
        return file_digest(folder / WEIGHTS) == read_record(folder)["weights_sha256"]
    except (ValueError, OSError):
        return False


def save(folder: Path, record: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
    """Write a run. The record goes last, so a folder that has one is complete."""
    data = safetensors.numpy.save({k: np.array(v, order="C") for k, v in weights.items()})
    write_bytes(folder / WEIGHTS, data)
    FORMAT.write(folder / RECORD, {**record, "weights_sha256": hashlib.sha256(data).hexdigest()})


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    if not path.is_file():
        raise ValueError(f"{folder} is not a finished training run: it has no {RECORD}")
    record = FORMAT.read(path)
    for field, kind in _FIELDS.items():
        if not isinstance(record.get(field), kind):
            raise FORMAT.damaged(path, f"{field!r} is missing or not a {kind.__name__}")
    return record


def read_weights(folder: Path, record: Mapping[str, Any]) -> dict[str, np.ndarray]:
    data = (folder / WEIGHTS).read_bytes()
    if hashlib.sha256(data).hexdigest() != record["weights_sha256"]:
        raise FORMAT.damaged(folder / WEIGHTS, f"it is not the file that {RECORD} names")
    return safetensors.numpy.load(data)


def plain(value: Any, describe: bool = False) -> Any:
    """`value` in JSON's types. Anything else raises TypeError or, with `describe`, is named."""

    def convert(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if isinstance(item, np.generic):
            return item.item()
        if type(item) is proactive_gym.Reward:
            return dataclasses.asdict(item)
        kind = item if hasattr(item, "__qualname__") else type(item)
        if describe:
            return f"<{kind.__module__}.{kind.__qualname__}>"
        raise TypeError(f"{kind.__qualname__} is not a number, text, list or dict")

    return json.loads(json.dumps(value, default=convert))
