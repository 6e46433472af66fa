"""Answers on disk, a file each, so that processes and machines can share them without locks."""

import hashlib
import json
from pathlib import Path
from typing import Any

from proactive_agents.lifecycle import migrations
from proactive_agents.llm.completions import (
    Completion,
    NoAnswerError,
    answer_of,
    is_evidently_whole,
)
from proactive_agents.llm.questions import Answer
from proactive_gym.utils.files import cache_dir
from proactive_gym.utils.records import DamagedError, Format

FORMAT = Format(2, "delete it")
_FIELDS = ("text", "prompt_tokens", "completion_tokens")


def root() -> Path:
    return cache_dir() / "answers"


def digest(key: Any) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()


def path_of(key: Any) -> Path:
    name = digest(key)
    return root() / name[:2] / f"{name[2:]}.json"


def read(path: Path) -> Answer | None:
    try:
        record = FORMAT.read(path)
        stored = Completion(**{name: record[name] for name in _FIELDS})
        if migrations.answer_is_finished(record, is_evidently_whole):
            return answer_of(stored)._replace(cached=True)
    except (FileNotFoundError, DamagedError, KeyError, AttributeError, NoAnswerError):
        pass
    return None


def write(path: Path, answer: Answer, replace: bool) -> Answer:
    """Returns the answer that is now cached: another process may have got one first."""
    if not replace and (earlier := read(path)):
        return earlier._replace(cached=False)
    FORMAT.write(path, {name: getattr(answer, name) for name in _FIELDS} | {"finished": True})
    return answer
