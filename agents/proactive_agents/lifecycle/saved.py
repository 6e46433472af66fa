"""A saved run: `agent.json` and `weights.safetensors` in one folder. Nothing is pickled."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from proactive_gym._support.files import atomic_path, write_text

FORMAT_VERSION = 1
RECORD = "agent.json"
WEIGHTS = "weights.safetensors"
_FIELDS = {"agent": str, "options": dict, "env_kwargs": dict, "world": dict, "weights_sha256": str}


def is_saved(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def save(folder: Path, record: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> None:
    """Write a run. The record goes last, so a folder that has one is complete."""
    data = safetensors.numpy.save({k: np.array(v, order="C") for k, v in weights.items()})
    with atomic_path(folder / WEIGHTS) as scratch:
        scratch.write_bytes(data)
    checksum = hashlib.sha256(data).hexdigest()
    full = {"format_version": FORMAT_VERSION, **record, "weights_sha256": checksum}
    write_text(folder / RECORD, json.dumps(full, indent=2, ensure_ascii=False) + "\n")


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    if not path.is_file():
        raise ValueError(f"{folder} is not a finished training run: it has no {RECORD}")
    try:
        record = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from error
    if not isinstance(record, dict) or not isinstance(record.get("format_version"), int):
        raise ValueError(f"{path} is not a saved agent: it has no format_version")
    if record["format_version"] > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {record['format_version']}, and this release reads "
            f"version {FORMAT_VERSION}: upgrade proactive-gym"
        )
    for field, kind in _FIELDS.items():
        if not isinstance(record.get(field), kind):
            raise ValueError(f"{path} is damaged: {field!r} is missing or not a {kind.__name__}")
    return record


def read_weights(folder: Path, record: Mapping[str, Any]) -> dict[str, np.ndarray]:
    data = (folder / WEIGHTS).read_bytes()
    if hashlib.sha256(data).hexdigest() != record["weights_sha256"]:
        raise ValueError(f"{folder / WEIGHTS} is damaged, or is not the file that {RECORD} names")
    return safetensors.numpy.load(data)
