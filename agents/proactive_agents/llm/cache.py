"""Answers on disk, a file each, so that processes and machines can share them without locks."""

import hashlib
import json
from pathlib import Path
from typing import Any

from proactive_agents.llm.questions import Answer
from proactive_gym.utils.files import cache_dir
from proactive_gym.utils.records import DamagedError, Format

_FORMAT = Format(1, "delete it")


def place(key: Any) -> Path:
    name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
    return cache_dir() / "answers" / name[:2] / f"{name[2:]}.json"


def read(path: Path) -> Answer | None:
    try:
        return Answer(**_FORMAT.read(path))
    except (FileNotFoundError, DamagedError, TypeError):
        return None


def keep(path: Path, answer: Answer) -> Answer:
    """The answer that stands: another process may have got one first."""
    if earlier := read(path):
        return earlier
    _FORMAT.write(path, answer._asdict())
    return answer
