"""Opens users' files, gzipped or not, within the limits."""

import gzip
import hashlib
import io
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from proactive_gym.utils.files import file_digest
from proactive_gym.worlds import limits
from proactive_gym.worlds.names import tidy

RDF = (".nt", ".nq", ".ttl", ".trig", ".n3")


def existing_file(path: str | os.PathLike[str], option: str) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise FileNotFoundError(
            f"{option}: {file} {'is not a file' if file.exists() else 'does not exist'}"
        )
    limits.check_limit(file.stat().st_size, limits.MAX_FILE_BYTES, "bytes", str(file))
    return file


def content(given: object) -> str:
    """Stands for an input in a recipe: what a file holds counts, and where it lies doesn't."""
    if isinstance(given, Path):
        return file_digest(given) + (kind(given) if kind(given) in (".json", ".xlsx", *RDF) else "")
    return hashlib.sha256(json.dumps(given).encode()).hexdigest()


def kind(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_json(path: Path) -> bool:
    return kind(path) == ".json"


def check_size(paths: Iterable[Path]) -> None:
    """Refuse too much text before any is parsed or kept, as a small gzip file can hold a lot."""
    lines = size = 0
    for path in (path for path in paths if kind(path) != ".xlsx"):  # A workbook has its own check.
        line_bytes = 0
        most = max(limits.GZIP_RATIO_FROM_BYTES, limits.MAX_GZIP_RATIO * path.stat().st_size)
        with open_bytes(path) as file:
            while block := file.read(limits.MAX_LINE_BYTES):
                ends = [end for end in (block.find(b"\n"), block.find(b"\r")) if end >= 0]
                line_bytes += min(ends, default=len(block))
                limits.check_limit(line_bytes, limits.MAX_LINE_BYTES, "bytes in a line", str(path))
                if ends:
                    line_bytes = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r"))
                    lines += max(block.count(b"\n"), block.count(b"\r"))
                size += len(block)
                limits.check_limit(lines, limits.MAX_ROWS, "lines", str(path))
                limits.check_limit(size, limits.MAX_FILE_BYTES, "bytes of text", str(path))
                limits.check_limit(file.tell(), most, "bytes from so small a gzip file", str(path))


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered, tidied lines of a file that has passed `check_size`."""
    number = 0
    with (
        open_bytes(path) as file,
        io.TextIOWrapper(file, "utf-8-sig") as text,
        _naming_the_line(path, lambda: number),
    ):
        for number, line in enumerate(text, 1):
            if "\0" in line:  # UTF-16 without a byte-order mark decodes, but to this.
                raise UnicodeDecodeError("utf-8", b"", 0, 0, "")
            # Files joined with `cat` have byte-order marks inside.
            yield number, line if line.isascii() else tidy(line).removeprefix("\ufeff")


def read_json(path: Path) -> Any:
    """Numbers are left as text, since 1984 and 1.50 can be names."""
    with open_bytes(path) as file:
        data = file.read(limits.MAX_JSON_BYTES + 1)
    limits.check_limit(len(data), limits.MAX_JSON_BYTES, "bytes of JSON", str(path))
    try:
        with _naming_the_line(path, lambda: 0):
            text = data.decode("utf-8-sig")
        return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_merge_repeats)
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ValueError(f"{path}: the JSON is nested too deeply") from None


def _merge_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that is written twice keeps both of its lists."""
    merged: dict[str, Any] = {}
    for key, value in members:
        if isinstance(value, list) and isinstance(merged.get(key), list):
            merged[key] += value
        else:
            merged[key] = value
    return merged


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}") from None


@contextmanager
def _naming_the_line(path: Path, lines_read: Callable[[], int]) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        line = lines_read() + error.object.count(b"\n", 0, error.start) + bool(error.object)
        raise ValueError(
            f'{path}, line {line}: not UTF-8 text. Save it as UTF-8 ("CSV UTF-8" in a '
            "spreadsheet) or as .xlsx; a gzipped file's name must end in .gz."
        ) from None
