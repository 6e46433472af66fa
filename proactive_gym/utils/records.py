"""JSON records that carry the version of their format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from proactive_gym.utils.files import write_text


class DamagedError(ValueError):
    """A stored file is not what was written."""


class Format(NamedTuple):
    """`remedy` is what to do about a damaged file, and `key` where a record holds its version."""

    version: int
    remedy: str
    key: str = "format_version"

    def stamp(self, record: Mapping[str, Any]) -> dict[str, Any]:
        return {self.key: self.version, **record}

    def check(self, record: Any, where: object) -> dict[str, Any]:
        """`record` less its version, if this release can read it."""
        if not isinstance(record, dict) or type(record.get(self.key)) is not int:
            raise self.damaged(where, f"it has no {self.key}")
        if record[self.key] > self.version:
            raise ValueError(
                f"{where} has format version {record[self.key]}, which is newer than this "
                f"release's {self.version}: upgrade proactive-gym"
            )
        return {key: value for key, value in record.items() if key != self.key}

    def damaged(self, where: object, cause: object) -> DamagedError:
        return DamagedError(f"{where} is damaged, or is not ours ({cause}): {self.remedy}")

    def read(self, path: Path) -> dict[str, Any]:
        try:
            record = json.loads(path.read_bytes())
        except ValueError as error:
            raise self.damaged(path, error) from None
        return self.check(record, path)

    def text(self, record: Mapping[str, Any]) -> str:
        return json.dumps(self.stamp(record), indent=1, ensure_ascii=False) + "\n"

    def write(self, path: Path, record: Mapping[str, Any]) -> None:
        write_text(path, self.text(record))
