"""Opens users' files, gzipped or not, within the limits."""

import gzip
import io
import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from proactive_gym.utils import checks
from proactive_gym.utils.files import file_digest
from proactive_gym.worlds import limits

Encoding = str | Mapping[str, str]  # of every file, or of those of the options that it names
_FILE_OPTIONS = ("triples", "names", "embeddings", "pairs", "ratings", "links")


class File(NamedTuple):
    path: Path
    encoding: str = "utf-8"

    def __str__(self) -> str:
        return str(self.path)

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    def digest(self) -> str:
        """Of all that decides how it is read. Where it lies doesn't count."""
        suffix = "" if self.suffix in (".csv", ".tsv", ".txt") else self.suffix
        return f"{file_digest(self.path)} {suffix} {self.encoding}"

    @contextmanager
    def open_bytes(self) -> Iterator[IO[bytes]]:
        opener = gzip.open if self.path.suffix.lower() == ".gz" else open
        try:
            with opener(self.path, "rb") as stream:
                yield cast(IO[bytes], stream)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{self} is not a whole gzip file: {error}") from None

    def lines(self, longest: int = -1) -> Iterator[tuple[int, str]]:
        """Numbered lines. A line of more than `longest` characters comes in parts."""
        number = 0
        try:
            with self.open_bytes() as stream, io.TextIOWrapper(stream, self.encoding) as text:
                lines = text if longest < 0 else iter(lambda: text.readline(longest), "")
                for number, line in enumerate(lines, 1):
                    if "\0" in line:  # UTF-16 without a byte-order mark decodes, but to this.
                        raise UnicodeDecodeError("", b"", 0, 0, "")
                    yield number, line.removeprefix("\ufeff")  # Joined files have several marks.
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start) + bool(error.object)
            raise ValueError(
                f"{self}, line {number}: not {self.encoding.upper()} text. Give its encoding, such "
                'as encoding="latin-1" for MovieLens 100k, or save it as UTF-8 ("CSV UTF-8" in a '
                "spreadsheet) or as .xlsx. A gzipped file's name must end in .gz."
            ) from None

    def document(self) -> str:
        """All the text, for a format that is parsed whole."""
        with self.open_bytes() as stream:
            size = len(stream.read(limits.MAX_DOCUMENT_BYTES + 1))
        limits.check_limit(size, limits.MAX_DOCUMENT_BYTES, "bytes in this format", str(self))
        return "".join(line for _, line in self.lines())

    def json(self) -> Any:
        """Numbers are left as text, since 1984 and 1.50 can be names."""
        text = self.document()
        try:
            return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_merge_keys)
        except json.JSONDecodeError as error:
            raise ValueError(f"{self}, line {error.lineno}: not valid JSON: {error.msg}") from None
        except RecursionError:
            raise ValueError(f"{self}: the JSON is nested too deeply") from None


def existing_file(path: str | os.PathLike[str], option: str, encoding: Encoding) -> File:
    file = Path(path).expanduser()
    if not file.is_file():
        cause = "is not a file" if file.exists() else "does not exist"
        raise FileNotFoundError(f"{option}: {file} {cause}")
    limits.check_limit(file.stat().st_size, limits.MAX_FILE_BYTES, "bytes", str(file))
    if isinstance(encoding, Mapping):
        checks.known("key of encoding", encoding, _FILE_OPTIONS)
        encoding = encoding.get(option, "utf-8")
    try:
        "".encode(str(encoding))
    except LookupError:
        raise ValueError(f"encoding must name one, such as 'latin-1', not {encoding!r}") from None
    return File(file, str(encoding))


def check_size(files: Iterable[File]) -> None:
    """Refuse too much text before any is parsed or kept, as a small gzip file can hold a lot."""
    lines = size = 0
    for file in (file for file in files if file.suffix != ".xlsx"):  # A workbook has its own check.
        line_bytes, where = 0, str(file)
        most = max(limits.GZIP_RATIO_FROM_BYTES, limits.MAX_GZIP_RATIO * file.path.stat().st_size)
        with file.open_bytes() as stream:
            while block := stream.read(limits.MAX_LINE_BYTES):
                ends = [end for end in (block.find(b"\n"), block.find(b"\r")) if end >= 0]
                line_bytes += min(ends, default=len(block))
                limits.check_limit(line_bytes, limits.MAX_LINE_BYTES, "bytes in a line", where)
                if ends:
                    line_bytes = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r"))
                    lines += max(block.count(b"\n"), block.count(b"\r"))
                size += len(block)
                limits.check_limit(lines, limits.MAX_ROWS, "lines", where)
                limits.check_limit(size, limits.MAX_FILE_BYTES, "bytes of text", where)
                limits.check_limit(stream.tell(), most, "bytes from so small a gzip file", where)


def _merge_keys(members: list[tuple[str, Any]]) -> dict[str, Any]:
    """A key that is written twice keeps both of its lists."""
    merged: dict[str, Any] = {}
    for key, value in members:
        if isinstance(value, list) and isinstance(merged.get(key), list):
            merged[key] += value
        else:
            merged[key] = value
    return merged
