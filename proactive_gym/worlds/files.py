"""Opens users' files, gzipped or not, within the limits."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from proactive_gym.worlds import limits


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}") from None


def read_json(path: Path) -> Any:
    with open_bytes(path) as file:
        data = file.read(limits.MAX_JSON_BYTES + 1)
    limits.check_limit(len(data), limits.MAX_JSON_BYTES, "bytes of JSON", str(path))
    return json.loads(data.decode("utf-8-sig"))
