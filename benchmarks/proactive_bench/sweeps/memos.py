"""Small answers, kept in the cache, that would take seconds of imports and reading to work out.

A memo holds only for the very code that wrote it, so its format needs no version.
"""

import json
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from proactive_agents.lifecycle import keys, sources
from proactive_gym.utils.files import cache_dir, file_digest, write_text

_CODE = [
    sources.DIGEST,
    *map(file_digest, sorted(Path(__file__).parents[1].rglob("*.py"))),
    *map(version, ("proactive-gym", "numpy", "pandas", "scipy")),
]


class Memo:
    """The latest answer about `subject`, which holds while `inputs` are equal. All is JSON data."""

    def __init__(self, subject: Any, inputs: Any) -> None:
        self._path = cache_dir() / "memos" / f"{keys.short_hash(subject)}.json"
        self._key = keys.short_hash([subject, inputs, _CODE])

    def read(self) -> Any:
        """None, if there is no answer that holds."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads(self._path.read_bytes())[self._key]
        return None

    def write(self, answer: Any) -> None:
        with suppress(OSError):  # It will be worked out again.
            write_text(self._path, json.dumps({self._key: answer}))
